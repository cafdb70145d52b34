"""Rows as the cells of a grid of dates by symbols, which lets two tables meet without hashing.

Each axis is mapped once. The rows then go through in pieces that stay in the processor's cache.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from metricforge.arrays import Array, Index, counting, run_bounds, stable_sort
from metricforge.threads import all_threads, in_order

R = TypeVar("R")

PIECE_CELLS = 100_000
MOST_CELLS_A_ROW = 8  # a table of every cell would be huge for tick data
_NOWHERE = -(2**61)  # still negative when any offset is added, and twice it fits


@dataclass(frozen=True, eq=False)
class Cells:
    """Each row's date and symbol, as two arrays of codes that broadcast to the rows in order.

    Where the rows are each date with each symbol, one array is a column and the other a line. Work
    on one axis alone then costs next to nothing, and is written no differently.
    """

    dates: Array
    symbols: Array
    maps: tuple[Array, Array] | None = None

    @classmethod
    def of(cls, dates: Array, symbols: Array) -> "Cells":
        if by_date := _crossed(dates, symbols):
            return cls(*by_date)
        if by_symbol := _crossed(symbols, dates):
            return cls(*by_symbol[::-1])
        return cls(dates[:, None], symbols[:, None])

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(self.dates.shape, self.symbols.shape)

    def __len__(self) -> int:
        return self.shape[0] * self.shape[1]

    def recoded(self, dates: Array, symbols: Array) -> "Cells":
        """The same rows, whose pieces have `dates[code]` and `symbols[code]` as their codes."""
        return replace(self, maps=(dates, symbols))

    def in_pieces(self, work: Callable[[slice, Array, Array], R], fewest: int = 0) -> Iterator[R]:
        """`work(rows, dates, symbols)` on threads, for pieces of about `fewest` rows or more."""
        lines, width = self.shape
        step = max(1, max(PIECE_CELLS, fewest) // width)

        def piece(first: int) -> R:
            dates, symbols = (
                (codes if len(codes) == 1 else codes[first : first + step]).astype(np.intp)
                for codes in (self.dates, self.symbols)
            )
            if self.maps:
                dates, symbols = self.maps[0].take(dates), self.maps[1].take(symbols)
            return work(slice(first * width, min(first + step, lines) * width), dates, symbols)

        return in_order(piece, range(0, lines, step), all_threads())

    def each(self, value_of: Callable[[Array, Array], Array], dtype: Any) -> Array:
        """A value for each row, from its date and its symbol."""
        values = np.empty(len(self), dtype)

        def fill(rows: slice, dates: Array, symbols: Array) -> None:
            values[rows] = value_of(dates, symbols).ravel()

        list(self.in_pieces(fill))
        return values


def _crossed(outer: Array, inner: Array) -> tuple[Array, Array] | None:
    """A column of `outer` and a line of `inner`, if the rows are each of those with each."""
    if not len(outer):
        return None
    width = int(np.argmax(outer != outer[0])) or len(outer)
    if len(outer) % width or not np.array_equal(inner[:width], inner[-width:]):
        return None
    outer, inner = outer.reshape(-1, width), inner.reshape(-1, width)
    if np.array_equal(inner[1:], inner[:-1]) and (outer == outer[:, :1]).all():
        return outer[:, :1], inner[:1]
    return None


class RowFinder:
    """Finds a table's rows by the codes of their keys. `repeats` pairs rows with the same keys.

    A cell's number is its date's offset plus its symbol's. In a full grid that is its row. Else a
    table holds each cell's row or, if most cells are empty, the rows are sorted by their cells.
    """

    def __init__(self, cells: Cells, dates: int, symbols: int) -> None:
        self.repeats: Array = np.empty((0, 2), np.intp)
        self._dtype = np.int32 if len(cells) < 2**31 else np.int64
        self._rows: Array | None = None
        self._sorted: Array | None = None
        if cells.dates.size * cells.symbols.size == len(cells) > 0:
            self._offsets = [
                _offsets(codes.ravel(), count, cells.shape[1] if len(codes) > 1 else 1)
                for codes, count in ((cells.dates, dates), (cells.symbols, symbols))
            ]
            distinct = [np.count_nonzero(offsets >= 0) for offsets in self._offsets]
            if distinct == [cells.dates.size, cells.symbols.size]:
                return
        # Cell 0 stays empty, for the keys that are unknown.
        self._offsets = [
            _offsets(np.arange(dates), dates, symbols),
            _offsets(np.arange(symbols), symbols, 1) + 1,
        ]
        count = dates * symbols + 1
        if count <= MOST_CELLS_A_ROW * len(cells) + 1:
            self._rows = self._placed(cells, count)
        if self._rows is None:
            self._rows, numbers = stable_sort(cells.each(self._numbers, np.intp), count)
            self._sorted = numbers.astype(np.intp, copy=False)
            again = np.flatnonzero(numbers[1:] == numbers[:-1])
            self.repeats = np.stack([self._rows[again], self._rows[again + 1]], axis=1)

    def offsets(self, dates: Array, symbols: Array) -> tuple[Array, Array]:
        """For each of these dates, and each of these symbols, its part of a cell's number."""
        return self._offsets[0].take(dates), self._offsets[1].take(symbols)

    def _numbers(self, dates: Array, symbols: Array) -> Array:
        return np.asarray(np.add(*self.offsets(dates, symbols)))

    def _placed(self, cells: Cells, count: int) -> Array | None:
        """Each cell's row or -1. None if keys repeat."""
        table: Array = np.full(count, -1, self._dtype)

        def place(rows: slice, dates: Array, symbols: Array) -> None:
            own = np.arange(rows.start, rows.stop, dtype=self._dtype)
            table[self._numbers(dates, symbols).ravel()] = own

        list(cells.in_pieces(place))
        return table if np.count_nonzero(table >= 0) == len(cells) else None

    def rows(self, wanted: Array) -> Array:
        """The rows of the cells with these numbers. Negative where none is, or a code was -1."""
        if self._rows is None:
            return wanted
        if self._sorted is None:
            return self._rows.take(wanted, mode="clip")
        places = self._sorted.searchsorted(wanted)
        is_there = self._sorted.take(places, mode="clip") == wanted
        return np.where(is_there, self._rows.take(places, mode="clip"), -1)

    def in_order(self) -> tuple[Array, Array]:
        """Every row, by its date's code and then its symbol's, and how many each date has."""
        dates, symbols = (offsets[:-1] for offsets in self._offsets)
        if self._rows is None:
            across = np.flatnonzero(symbols >= 0)
            grid = Cells(np.flatnonzero(dates >= 0)[:, None], across[None])
            return grid.each(self._numbers, self._dtype), (dates >= 0) * len(across)
        if self._sorted is not None:
            return self._rows, np.diff(self._sorted.searchsorted(dates + 1), append=len(self._rows))
        taken = self._rows[1:] >= 0
        sizes = taken.reshape(len(dates), -1).sum(axis=1, dtype=np.int32)
        return self._rows[1:] if taken.all() else self._rows[1:][taken], sizes

    def find(self, cells: Cells) -> Index:
        """The row for each of these recoded cells, or -1. Consecutive rows are a slice."""
        assert cells.maps is not None
        cells = cells.recoded(*self.offsets(*cells.maps))
        return self._run(cells) or cells.each(
            lambda dates, symbols: np.maximum(self.rows(dates + symbols), -1), self._dtype
        )

    def _run(self, cells: Cells) -> slice | None:
        def start(rows: slice, dates: Array, symbols: Array) -> int:
            """Where the run would start, going by this piece."""
            found = self.rows(dates + symbols).ravel()
            is_run = (found - counting(len(found)) == found[0]).all()
            return int(found[0] - rows.start) if is_run else -1

        starts = cells.in_pieces(start)
        if (first := next(starts, -1)) >= 0 and all(other == first for other in starts):
            return slice(first, first + len(cells))
        return None


def _offsets(codes: Array, count: int, step: int) -> Array:
    """For each code, and last for -1, its place among these times `step`."""
    offsets = np.full(count + 1, _NOWHERE, np.int64)
    offsets[codes] = np.arange(0, len(codes) * step, step)
    return offsets


def stints(cells: Cells, is_there: Array, dates: int, symbols: int) -> tuple[Array, Array, Array]:
    """The symbol, first date and stop of each run of dates on which a symbol has such a row.

    They stand by symbol and then date. No cell may have two rows.
    """
    span = dates + 1  # an empty date keeps one symbol's runs from the next one's
    numbered = cells.recoded(np.arange(dates), np.arange(symbols) * span)
    if span * symbols <= MOST_CELLS_A_ROW**2 * len(cells):
        grid = np.zeros(span * symbols + 1, bool)

        def mark(rows: slice, dates: Array, symbols: Array) -> None:
            grid[1:][(dates + symbols).ravel()] = is_there[rows]

        list(numbered.in_pieces(mark))
        starts, stops = np.flatnonzero(grid[1:] != grid[:-1]).reshape(-1, 2).T
    else:
        numbers = np.sort(numbered.each(np.add, np.intp)[is_there])
        bounds = run_bounds(numbers - counting(len(numbers)))
        starts, stops = numbers[bounds[:-1]], numbers[bounds[1:] - 1] + 1
    symbol = starts // span
    return symbol, starts - symbol * span, stops - symbol * span


def at_rows(values: Array, rows: Array, missing: float, out: Array | None = None) -> Array:
    """`values[rows]`, and `missing` where a row is negative."""
    found: Array = values.take(rows, mode="clip", out=out)
    if rows.min() < 0:
        np.putmask(found, rows < 0, missing)
    return found


def gathered(values: Array, rows: Index, missing: float) -> Array:
    """`at_rows` for all that `RowFinder.find` gave."""
    if isinstance(rows, slice):
        return values[rows]
    found = np.empty(len(rows), values.dtype)
    _in_slices(lambda piece: at_rows(values, rows[piece], missing, found[piece]), len(rows))
    return found


def count_found(rows: Index, others: int) -> tuple[int, int]:
    """How many of these rows were found, and how many of the `others` are among them."""
    if isinstance(rows, slice):
        return rows.stop - rows.start, rows.stop - rows.start
    used = np.zeros(others + 1, dtype=bool)

    def mark(piece: slice) -> int:
        used[rows[piece].astype(np.intp)] = True
        return int(np.count_nonzero(rows[piece] >= 0))

    return sum(_in_slices(mark, len(rows))), int(np.count_nonzero(used[:-1]))


def _in_slices(work: Callable[[slice], R], count: int) -> list[R]:
    """`work` on threads, for each piece of this many rows."""
    pieces = [slice(first, first + PIECE_CELLS) for first in range(0, count, PIECE_CELLS)]
    return list(in_order(work, pieces, all_threads()))
