"""Exits: a symbol with no row on a date that the model scored is no longer held.

Each of the next `steps` such dates gets a copy of the symbol's last row without its prediction, so
that every staggered book closes its position, in the groups that the symbol was last in.
"""

from dataclasses import dataclass, replace

import numpy as np

from metricforge.arrays import Array, ranges
from metricforge.data.panel import Panel, build_panel
from metricforge.engine.job import Job
from metricforge.engine.scan.block import Block
from metricforge.engine.scan.book import Book
from metricforge.engine.scan.history import History, LastRows, ScoredDates
from metricforge.engine.scan.rows import Rows
from metricforge.io.stacking import joined

LAST_ROWS = "last rows"


@dataclass(frozen=True)
class Absences:
    """Each runs from a symbol's row in the table up to `stop`, a date of the block."""

    symbols: Array
    rows: Array
    stop: Array


class Register:
    """Each symbol's latest row, through one scan. Rows from earlier scans join its table."""

    def __init__(self, job: Job, panel: Panel, history: History) -> None:
        assert job.symbol is not None and panel.symbols is not None
        self._symbol, self._history, self.panel = job.symbol, history, panel
        carried = history.last_rows.get(LAST_ROWS)
        if carried is not None and (
            job.weight or job.universe or not _all_open_with(panel, carried.names)
        ):
            count, own = len(carried.table), panel.table
            table = joined([carried.table, own])
            table = replace(table, place=lambda row: own.place(row - count))
            both = build_panel(table, job.date, job.symbol)
            self.panel = both.between(len(both.dates) - len(panel.dates), len(both.dates))
        assert self.panel.symbols is not None
        self._latest = np.full(len(self.panel.symbols.values), -1)
        count = len(self.panel.table) - len(panel.table)
        self._latest[self.panel.symbols.codes[:count]] = np.arange(count)

    def close(self, date: str) -> None:
        rows = self._latest[self._latest >= 0]
        table = self.panel.table
        rows = rows[np.argsort(table.columns[date].decoded(rows), kind="stable")]
        self._history.last_rows[LAST_ROWS] = LastRows(table.only(rows), self._symbol)

    def absences(self, block: Block) -> Absences:
        """A row without an outcome is no absence: its market was shut."""
        there, dates = block.rows_with(block.data.job.universe), block.arrangement.dates.size
        back = np.full(len(self._latest), dates)
        if there.width:
            symbols, last = there.symbols[: there.width], np.arange(-there.width, 0) + there.size
            back[symbols] = 0
            inside = Absences(*[np.arange(0)] * 3)
        else:
            stints = there.stints
            firsts, lasts = stints.bounds[:-1], stints.bounds[1:] - 1
            symbols, last = stints.symbols[firsts], stints.last_rows[lasts]
            back[symbols] = stints.starts[firsts]
            following = np.roll(stints.starts, -1)
            following[lasts] = dates
            gaps = np.flatnonzero(following > stints.stops)
            left = there.in_table(stints.last_rows[gaps])
            inside = Absences(stints.symbols[gaps], left, following[gaps])
        with block.relay.turn(LAST_ROWS, block.number):
            away = np.flatnonzero((self._latest >= 0) & (back > 0))
            rows = self._latest[away]
            self._latest[symbols] = there.in_table(last)
        return Absences(
            np.append(away, inside.symbols),
            np.append(rows, inside.rows),
            np.append(back[away], inside.stop),
        )


def _all_open_with(panel: Panel, names: list[str]) -> bool:
    assert panel.symbols is not None
    first = panel.symbols.take(panel.rows(0, 1)).tolist()
    return {panel.symbols.names[code] for code in first}.issuperset(names)


class Exits:
    """The exits of one block. Tracks with the same ones share a `Book`."""

    def __init__(self, block: Block, register: Register) -> None:
        self._block, self._absences = block, register.absences(block)
        self._books: dict[tuple[Rows, bytes], Book] = {}

    def book(self, live: Rows, scored: Rows, track_number: int) -> Book | None:
        """None if nothing exits."""
        rows, dates = self._find(scored, track_number)
        if not len(rows):
            return None
        key = (live, rows.tobytes() + dates.tobytes())
        if key not in self._books:
            self._books[key] = Book(live, rows, dates)
        return self._books[key]

    def _find(self, scored: Rows, track_number: int) -> tuple[Array, Array]:
        """Each exit's row in the table and its date in the block, in date order."""
        block, away = self._block, self._absences
        data, first = block.data, block.arrangement.first_date
        steps, (date_bits, symbol_bits) = data.job.tracks[track_number].steps, data.weekends
        own = np.flatnonzero(scored.dates.sizes)
        recent = ScoredDates(data.panel.keys[first + own], date_bits[first + own], steps)
        with block.relay.turn(("scored", track_number), block.number) as history:
            recent = recent.after(history.scored_dates.get(("scored", track_number)))
            history.scored_dates["scored", track_number] = recent.latest()
        if not len(away.rows) or not len(own):
            return np.arange(0), np.arange(0)
        in_block = np.append(np.full(len(recent.keys) - len(own), -1), own)
        assert data.job.date is not None
        since = data.panel.table.columns[data.job.shut_until or data.job.date].decoded(away.rows)
        markets, rows, dates = symbol_bits[away.symbols], [], []
        for market in np.unique(markets).tolist():
            those, is_open = np.flatnonzero(markets == market), (recent.bits & ~market) == 0
            start = recent.keys[is_open].searchsorted(since[those], "right")
            stop = np.minimum(start + steps, in_block[is_open].searchsorted(away.stop[those]))
            start = np.minimum(np.maximum(start, in_block[is_open].searchsorted(0)), stop)
            rows.append(np.repeat(away.rows[those], stop - start))
            dates.append(in_block[is_open][ranges(start, stop)])
        order = np.argsort(np.concatenate(dates), kind="stable")
        return np.concatenate(rows)[order], np.concatenate(dates)[order]
