"""Stints: a symbol's rows on consecutive dates of a block."""

from dataclasses import dataclass

import numpy as np

from metricforge.arrays import Array, renumber, run_bounds, stable_sort
from metricforge.engine.groups import Groups
from metricforge.threads import lazy

CELLS_A_ROW = 4  # in an emptier grid of dates by symbols, sorting the rows is faster


@dataclass(frozen=True)
class Stints:
    """They stand by symbol and then date. Each runs from the date `starts` up to `stops`.

    `before` has, for each row but a stint's first, its symbol's row on the date before.
    """

    symbols: Array
    starts: Array
    stops: Array
    first_rows: Array
    last_rows: Array
    before: Array

    @classmethod
    def of(cls, dates: Groups, symbols: Array, symbol_count: int) -> "Stints":
        """Of rows in date order. Where there is no grid to lay them on, each is a stint."""
        if (laid := cls._on_grid(dates, symbols, symbol_count)) is not None:
            return laid
        order, ordered = stable_sort(symbols, symbol_count)
        starts = dates.codes.take(order)
        return cls(ordered.astype(np.intp), starts, starts + 1, order, order, np.zeros_like(order))

    @classmethod
    def _on_grid(cls, dates: Groups, symbols: Array, width: int) -> "Stints | None":
        """None if it would be too empty, or if two rows have one cell."""
        count, height, named = len(symbols), dates.size, np.arange(width)
        if height * width > 2 * count:
            named, symbols = renumber(symbols, width)
            width = len(named)
        if not 0 < height * width <= CELLS_A_ROW * count:
            return None
        cells = dates.spread(np.arange(height) * width) + symbols
        narrow = np.min_scalar_type(-count - 1)
        grid = np.full((height + 2) * width, -1, narrow)  # with an empty date at each end
        grid[width:][cells] = np.arange(count, dtype=narrow)
        there = grid >= 0
        if np.count_nonzero(there) < count:
            return None
        changes = np.flatnonzero((there[width:] != there[:-width]).reshape(-1, width).T)
        column = changes[::2] // (height + 1)
        starts, stops = (changes[side::2] - column * (height + 1) for side in (0, 1))
        first, last = (grid.take(d * width + column).astype(np.intp) for d in (starts + 1, stops))
        return cls(named.take(column), starts, stops, first, last, grid.take(cells))

    @lazy
    def bounds(self) -> Array:
        """Where each symbol's stints start, and then their number."""
        return run_bounds(self.symbols)
