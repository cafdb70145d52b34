"""Looking back at a symbol's earlier rows, across the edges of blocks and of partitions."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from metricforge.arrays import Array, Index, pick
from metricforge.data.keys import symbol_labels
from metricforge.engine.groups import Segments
from metricforge.engine.scan.stints import Stints
from metricforge.io.stacking import joined
from metricforge.io.table import Table


@dataclass(frozen=True)
class LastRows:
    """One row for each symbol, in date order."""

    table: Table
    symbol: str

    @property
    def names(self) -> list[str]:
        labels = symbol_labels(self.table, self.symbol)
        return [labels.names[code] for code in labels.codes.tolist()]

    def after(self, earlier: "LastRows | None") -> "LastRows":
        if earlier is None:
            return self
        renewed = set(self.names)
        others = np.flatnonzero([name not in renewed for name in earlier.names])
        return LastRows(joined([earlier.table.only(others), self.table]), self.symbol)


@dataclass(frozen=True)
class ScoredDates:
    """Dates and their `weekend_bits`. An exit looks back over `steps` of them at most."""

    keys: Array
    bits: Array
    steps: int

    def after(self, earlier: "ScoredDates | None") -> "ScoredDates":
        if earlier is None:
            return self
        keys, bits = np.append(earlier.keys, self.keys), np.append(earlier.bits, self.bits)
        return ScoredDates(keys, bits, self.steps)

    def latest(self) -> "ScoredDates":
        each = [np.flatnonzero(self.bits == bit)[-self.steps :] for bit in range(3)]
        kept = np.sort(np.concatenate(each))
        return ScoredDates(self.keys[kept], self.bits[kept], self.steps)


@dataclass(frozen=True)
class Snapshot:
    """The key of an entry that is one date's values. A later one replaces it whole."""

    key: Hashable


@dataclass
class History:
    """What the rows so far leave for later ones.

    `recent` has, for each look-back, every symbol's latest values: steps by symbols, oldest first.
    `rows_seen` has, for each look-back, how many values each symbol has had.
    `dates_seen` has, for each `date_number`, how many dates have passed.
    `last_rows` has each symbol's latest row, and `scored_dates` each track's latest dates: these
    tell which symbols have left.
    """

    symbols: list[str] = field(default_factory=list)
    recent: dict[Hashable, Array] = field(default_factory=dict)
    rows_seen: dict[Hashable, Array] = field(default_factory=dict)
    dates_seen: dict[Hashable, int] = field(default_factory=dict)
    last_rows: dict[Hashable, LastRows] = field(default_factory=dict)
    scored_dates: dict[Hashable, ScoredDates] = field(default_factory=dict)

    def lead_with(self, symbols: list[str]) -> None:
        """Put these symbols first and in this order, so that a panel's codes index the arrays."""
        if self.symbols[: len(symbols)] == symbols:
            return
        if self.symbols:
            places = {symbol: i for i, symbol in enumerate(self.symbols)}
            leading = set(symbols)
            symbols = [*symbols, *(symbol for symbol in self.symbols if symbol not in leading)]
            old = np.array([places.get(symbol, -1) for symbol in symbols])
            for key, values in self.recent.items():
                self.recent[key] = np.where(old < 0, np.nan, values.take(old, axis=1))
                self.rows_seen[key] = np.where(old < 0, 0, self.rows_seen[key].take(old))
        self.symbols = symbols

    def recent_values(self, key: Hashable, steps: int) -> Array:
        if key not in self.recent:
            self.recent[key] = np.full((steps, len(self.symbols)), np.nan)
            self.rows_seen[key] = np.zeros(len(self.symbols), dtype=np.int64)
        return self.recent[key]

    def snapshot(self, key: Snapshot) -> Array:
        """Each symbol's value; NaN if none is known."""
        return self.recent[key][0] if key in self.recent else np.full(len(self.symbols), np.nan)

    def take_snapshot(self, key: Snapshot, values: Array) -> None:
        self.recent[key], self.rows_seen[key] = values[None], np.ones(len(values), np.int64)

    @property
    def entries(self) -> set[Hashable]:
        return {*self.recent, *self.dates_seen, *self.last_rows, *self.scored_dates}

    def without(self, entries: set[Hashable]) -> "History":
        """A history of its own, though it shares the arrays of the entries that stay."""

        def others(table: dict[Hashable, Any]) -> dict[Hashable, Any]:
            return {key: value for key, value in table.items() if key not in entries}

        looked = others(self.recent), others(self.rows_seen), others(self.dates_seen)
        return History(self.symbols, *looked, others(self.last_rows), others(self.scored_dates))

    def followed_by(self, later: "History") -> "History":
        """The history after these rows and then `later`'s, which were scanned without it."""
        both, later = self.without(set()), later.without(set())
        both.lead_with(later.symbols)
        later.lead_with(both.symbols)
        for key, values in later.recent.items():
            if isinstance(key, Snapshot):
                both.take_snapshot(key, values[0])
                continue
            steps = len(values)
            # A value may itself be NaN, so only the counts tell which of `later`'s are real.
            own = np.minimum(later.rows_seen[key], steps)
            reach = np.arange(steps)[:, None] + own
            kept = np.take_along_axis(both.recent_values(key, steps), reach % steps, axis=0)
            both.recent[key] = np.where(reach < steps, kept, values)
            both.rows_seen[key] = both.rows_seen[key] + later.rows_seen[key]
        for key, count in later.dates_seen.items():
            both.dates_seen[key] = both.dates_seen.get(key, 0) + count
        for key, rows in later.last_rows.items():
            both.last_rows[key] = rows.after(both.last_rows.get(key))
        for key, dates in later.scored_dates.items():
            both.scored_dates[key] = dates.after(both.scored_dates.get(key)).latest()
        return both


class Relay:
    """Lets blocks on several threads use each entry of the history in date order."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._changed = threading.Condition()
        self._next: dict[Hashable, int] = {}
        self._finished: set[int] = set()

    @contextmanager
    def turn(self, key: Hashable, block: int) -> Iterator[History]:
        with self._changed:
            while (due := self._next.get(key, 0)) < block:
                if due in self._finished:  # it had no rows for this entry, or it failed
                    self._next[key] = due + 1
                else:
                    self._changed.wait()
        yield self.history
        with self._changed:
            self._next[key] = block + 1
            self._changed.notify_all()

    def finish(self, block: int) -> None:
        with self._changed:
            self._finished.add(block)
            self._changed.notify_all()


@dataclass(frozen=True)
class Links:
    """Where a block's rows find their earlier values.

    Lay the recent values of `symbols` before the block's own. Then `source` picks each row's
    earlier value from that array, and `latest` picks the new recent values.
    """

    steps: int
    symbols: Array
    source: Index
    latest: Index
    sizes: Array | int  # how many rows each symbol has

    @classmethod
    def of_grid(cls, first_date: Array, rows: int, steps: int) -> "Links":
        """Every date has the same symbols in the same order."""
        return cls(steps, first_date, slice(rows), slice(rows, None), rows // len(first_date))

    @classmethod
    def of_stints(cls, stints: Stints, steps: int) -> "Links":
        firsts, lasts = stints.bounds[:-1], stints.bounds[1:] - 1
        width = len(firsts)
        lead = steps * width
        back = np.empty(lead + len(stints.before), np.intp)  # one step, from anywhere in the array
        back[:lead] = np.arange(-width, lead - width).clip(min=0)
        own = back[lead:]
        np.add(stints.before, lead, out=own, dtype=np.intp)
        own[stints.first_rows[1:]] = stints.last_rows[:-1] + lead
        own[stints.first_rows[firsts]] = np.arange(lead - width, lead)
        latest = [stints.last_rows[lasts] + lead]
        while len(latest) < steps:
            latest.append(back.take(latest[-1]))
        source = back
        for digit in f"{steps:b}"[1:]:
            source = source.take(source) if digit == "0" else back.take(source.take(source))
        sizes = Segments(stints.bounds).sum(stints.stops - stints.starts).astype(np.intp)
        symbols = stints.symbols[firsts]
        return cls(steps, symbols, source[lead:], np.concatenate(latest[::-1]), sizes)

    def joined(self, values: Array, relay: Relay, key: Hashable, block: int) -> Array:
        """The recent values and then these. It moves the history on, so call it once."""
        lead = self.steps * len(self.symbols)
        joined = np.empty(lead + len(values))
        joined[lead:] = values
        with relay.turn(key, block) as history:
            recent = history.recent_values(key, self.steps)
            joined[:lead] = recent.take(self.symbols, axis=1).ravel()
            for step, latest in enumerate(pick(joined, self.latest).reshape(self.steps, -1)):
                recent[step][self.symbols] = latest
            history.rows_seen[key][self.symbols] += self.sizes
        return joined
