"""What is read before the scan: the dates, a sample of the outcomes, and seldom more.

Each question is put to panels that hold the rows in any split, and their answers are merged. So
what is learnt depends on the rows alone.
"""

import heapq
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from metricforge.arrays import Array, has_nan, pick, ranges
from metricforge.backends.memory import Backend, Selection
from metricforge.data.calendar import weekend_bits
from metricforge.data.panel import Panel
from metricforge.data.readings import ClassNumber, Number
from metricforge.io.arrow import PIECE_ROWS, wall_clock
from metricforge.io.table import Column, Zone
from metricforge.threads import lazy

Values: TypeAlias = Number | ClassNumber

# The first dates, and the rows to take from them. Most outcomes are settled at a glance.
GLANCE, LOOK = (256, 2_000), (5_000, 60_000)


@dataclass(frozen=True)
class OutcomeSample:
    """Some symbols' rows: each one's place among the symbols and among the dates, and its value."""

    symbols: Array
    dates: Array
    values: Array


@dataclass(frozen=True)
class Extent:
    """What a whole column of numbers is like."""

    count: int
    low: float
    high: float
    is_whole: bool


@dataclass(frozen=True, eq=False)
class Survey:
    """`only` picks one model's rows from a long table."""

    backend: Backend
    date: str | None
    symbol: str | None
    only: tuple[str, str] | None = None

    def _ask(self, question: Any, *columns: str | None, dates: int | None = None) -> list[Any]:
        until = self.keys[dates - 1] if dates and dates < len(self.keys) else None
        rows = Selection(self.date, self.symbol, self.only, tuple(filter(None, columns)), until)
        return self.backend.survey(partial(question, until=until), rows)

    @lazy
    def _dates(self) -> Column:
        return self.backend.dates(Selection(self.date, self.symbol, self.only))

    @property
    def keys(self) -> Array:
        """The distinct dates in order, in UTC if aware. Without dates, the first rows."""
        return self._dates.values[: None if self.date else LOOK[0] + 1]

    @property
    def zone(self) -> Zone | None:
        return self._dates.zone

    @lazy
    def dates(self) -> Array:
        """The same dates on the local clock."""
        if self.date is None:
            return np.arange(len(self.keys))
        return wall_clock(self.keys, self.zone)

    @lazy
    def weekend_bits(self) -> Array:
        return weekend_bits(self.dates)

    def dates_with(self, columns: list[Values], dates: int | None = None) -> Array:
        """Whether any row has a value: columns by the first `dates` dates, or by all."""
        dates = dates or (None if self.date else LOOK[0])
        found = np.zeros((len(columns), len(self.keys[:dates])), bool)
        question = partial(_dates_with, columns=columns)
        for keys, flags in self._ask(question, *(c.column for c in columns), dates=dates):
            whole = len(keys) == found.shape[1]
            found[:, slice(None) if whole else self.keys.searchsorted(keys)] |= flags
        return found

    def sample(self, column: Values, size: tuple[int, int]) -> OutcomeSample:
        """The first symbols by name, as many as it takes to have enough rows in the first dates."""
        dates, rows = size
        question = partial(_sample, column=column, rows=rows)
        answers = self._ask(question, self.symbol, column.column, dates=dates)
        names = sorted({name for answer in answers for name in answer[0]})
        place = {name: at for at, name in enumerate(names)}
        pieces = [(np.array([place[n] for n in own], int)[of], *rest) for own, of, *rest in answers]
        symbols, keys, values = map(np.concatenate, zip(*pieces, strict=True))
        kept = symbols < _enough(symbols, rows)
        return OutcomeSample(symbols[kept], self.keys.searchsorted(keys[kept]), values[kept])

    def date_means(self, column: Values) -> tuple[OutcomeSample, bool]:
        """The first dates' means as one symbol, and whether they vary less than chance allows."""
        totals = np.zeros((3, len(self.keys[: LOOK[0]])))
        for keys, own in self._ask(partial(_totals, column=column), column.column, dates=LOOK[0]):
            totals[:, self.keys.searchsorted(keys)] += own
        dates = np.flatnonzero(totals[0])
        count = totals[0, dates]
        mean, square = totals[1, dates] / count, totals[2, dates] / count
        sample = OutcomeSample(np.zeros(len(dates), int), dates, mean)
        return sample, len(dates) > 20 and mean.var() < 0.1 * np.mean((square - mean**2) / count)

    def extent(self, column: Values) -> Extent:
        pieces = [
            p for own in self._ask(partial(_extents, column=column), column.column) for p in own
        ]
        return Extent(
            sum(piece.count for piece in pieces),
            min((piece.low for piece in pieces), default=np.nan),
            max((piece.high for piece in pieces), default=np.nan),
            all(piece.is_whole for piece in pieces),
        )

    def filled_alike(self, one: Values, other: Values) -> bool:
        """Whether two columns have values on the same rows."""
        question = partial(_filled_alike, columns=(one, other))
        return all(self._ask(question, one.column, other.column))

    def weekends(self, column: Values) -> dict[str, int]:
        """The `weekend_bits` of the days on which each symbol has a value."""
        found: dict[str, int] = {}
        for answer in self._ask(partial(_weekends, column=column), self.symbol, column.column):
            found |= {name: bits | found.get(name, 0) for name, bits in answer.items()}
        return found


def _up_to(panel: Panel, until: Any) -> Panel:
    return (
        panel if until is None else panel.between(0, int(panel.keys.searchsorted(until, "right")))
    )


def _filled_alike(panel: Panel, until: Any, columns: tuple[Values, Values]) -> bool:
    one, other = (np.isnan(column.read(panel.table).floats()) for column in columns)
    return np.array_equal(one, other)


def _dates_with(panel: Panel, until: Any, columns: list[Values]) -> tuple[Array, Array]:
    panel = _up_to(panel, until)
    flags = np.ones((len(columns), len(panel.dates)), bool)
    for found, column in zip(flags, (c.read(panel.table) for c in columns), strict=True):
        first = column.floats(panel.first_rows)  # which settles most dates
        if has_nan(first):
            found[:] = first == first
            rows, dates = _rows_on(panel, np.flatnonzero(~found))
            found[dates[~np.isnan(column.floats(rows))]] = True
    return panel.keys, flags


def _rows_on(panel: Panel, dates: Array) -> tuple[Any, Array]:
    """The rows of these dates, and the date of each."""
    starts, stops = panel.bounds[dates], panel.bounds[dates + 1]
    places = ranges(starts, stops)
    return places if panel.order is None else pick(panel.order, places), dates.repeat(
        stops - starts
    )


def _sample(
    panel: Panel, until: Any, column: Values, rows: int
) -> tuple[list[str], Array, Array, Array]:
    """Symbols' names and, for each of their rows with a value, its symbol, date and value."""
    panel = _up_to(panel, until)
    window, values = panel.rows(0, len(panel.dates)), column.read(panel.table)
    names = panel.symbols.names if panel.symbols else [""]
    codes = panel.symbols.take(window) if panel.symbols else np.zeros(panel.size, np.int8)
    count = 1 + 2 * rows // max(1, len(panel.dates))
    while True:
        chosen = heapq.nsmallest(count, range(len(names)), key=names.__getitem__)
        ranks = np.full(len(names), -1)
        ranks[chosen] = np.arange(len(chosen))
        places = np.flatnonzero((codes >= min(chosen)) & (codes <= max(chosen)))
        places = places[ranks.take(codes[places]) >= 0]
        own = values.floats(places if isinstance(window, slice) else window[places])
        places, own = places[own == own], own[own == own]
        if len(own) >= rows or count >= len(names):
            dates = panel.keys[panel.bounds.searchsorted(places, "right") - 1]
            return [names[code] for code in chosen], ranks[codes[places]], dates, own
        count *= 8


def _totals(panel: Panel, until: Any, column: Values) -> tuple[Array, Array]:
    """Each date's count, sum and sum of squares."""
    panel = _up_to(panel, until)
    values = column.read(panel.table).floats(panel.rows(0, len(panel.dates)))
    terms = np.nan_to_num([values == values, values, values * values])
    return panel.keys, np.add.reduceat(terms, panel.bounds[:-1], axis=1) if len(values) else terms


def _enough(symbols: Array, rows: int) -> int:
    """How many of the first symbols it takes to have this many rows."""
    return int(np.cumsum(np.bincount(symbols)).searchsorted(rows)) + 1


def _extents(panel: Panel, until: None, column: Values) -> list[Extent]:
    values, found = column.read(panel.table), list[Extent]()
    for start in range(0, len(values), PIECE_ROWS):
        piece = values.floats(slice(start, start + PIECE_ROWS))
        piece = piece[piece == piece] if np.isnan(piece.min()) else piece
        if len(piece):
            is_whole = all((part == np.floor(part)).all() for part in (piece[:100], piece))
            found.append(Extent(len(piece), piece.min(), piece.max(), is_whole))
    return found


def _weekends(panel: Panel, until: None, column: Values) -> dict[str, int]:
    assert panel.symbols is not None
    values, date_bits = column.read(panel.table), weekend_bits(panel.dates)
    found = np.zeros(len(panel.symbols.values), np.int8)
    for bit in (1, 2):
        dates = np.flatnonzero(date_bits == bit)
        for some in (dates[:1], dates[1:]):  # on a full panel the first settles it
            if len(some) and not (found & bit).all():
                rows = _rows_on(panel, some)[0]
                found[panel.symbols.take(rows)[~np.isnan(values.floats(rows))]] |= bit
    return {panel.symbols.names[code]: int(found[code]) for code in np.flatnonzero(found)}
