"""A table in date order, ready to be cut into blocks. Its columns are not copied."""

from dataclasses import dataclass, replace

import numpy as np

from metricforge.arrays import Array, Index, bounds_of, is_sorted, run_bounds
from metricforge.data.keys import (
    Labels,
    ordered_dates,
    symbol_labels,
)
from metricforge.data.periods import date_names
from metricforge.errors import MetricForgeError
from metricforge.io.arrow import wall_clock
from metricforge.io.grid import Cells, RowFinder
from metricforge.io.table import OFFENDERS_SHOWN, Table
from metricforge.threads import lazy


@dataclass(frozen=True)
class Panel:
    """`dates` are distinct, on the local clock; date i covers `starts[i]:starts[i + 1]` of `order`.

    Without a date column each row is a date of its own.
    """

    table: Table
    dates: Array
    starts: Array | range  # a range, which takes no memory, where each date has one row
    order: Array | None
    symbols: Labels | None
    date: str | None = None

    @property
    def size(self) -> int:
        """How many rows its dates have."""
        return int(self.starts[-1] - self.starts[0])

    @lazy
    def bounds(self) -> Array:
        """`starts` as an array."""
        starts = self.starts
        return np.arange(starts.start, starts.stop) if isinstance(starts, range) else starts

    def dates_from(self, rows: Array) -> Array:
        """The first date that starts after at least so many of its rows."""
        if self.size == len(self.dates):
            return rows
        return self.bounds.searchsorted(rows + self.starts[0])

    @lazy
    def keys(self) -> Array:
        """The dates as their column holds them. Unlike the local clock, these always rise."""
        if self.date is None:
            return self.dates
        return self.table.columns[self.date].decoded(self.first_rows)

    @property
    def first_rows(self) -> Index:
        """One row of each date."""
        if self.size == len(self.dates):
            return self.rows(0, len(self.dates))
        return self.bounds[:-1] if self.order is None else self.order[self.bounds[:-1]]

    def between(self, first_date: int, stop_date: int) -> "Panel":
        dates, starts = self.dates[first_date:stop_date], self.starts[first_date : stop_date + 1]
        return replace(self, dates=dates, starts=starts)

    def rows(self, first_date: int, stop_date: int) -> Index:
        """The table's rows for a range of dates."""
        span = slice(int(self.starts[first_date]), int(self.starts[stop_date]))
        return span if self.order is None else self.order[span].astype(np.intp, copy=False)

    def repeated_keys(self, rows: Array, dates: Array, mend: str) -> MetricForgeError:
        """The error for these rows, each of which has the key of an earlier one."""
        shown = []
        first = rows[:OFFENDERS_SHOWN].tolist()
        for row, key in zip(first, date_names(self.dates[dates[:OFFENDERS_SHOWN]]), strict=True):
            if self.symbols is not None:
                key = f"({key}, {self.symbols.names[self.symbols.codes[row]]})"
            shown.append(f"{key} again at {self.table.place(row)}")
        return MetricForgeError(f"Repeated keys in {self.table.label}: {', '.join(shown)}. {mend}")


def build_panel(table: Table, date: str | None, symbol: str | None) -> Panel:
    symbols = None if symbol is None else symbol_labels(table, symbol)
    if date is None:
        return Panel(table, np.arange(len(table)), range(len(table) + 1), None, symbols)
    zone = table.columns[date].zone
    dates, bounds, order = _in_given_order(table, date) or _sorted(table, date, symbols)
    return Panel(table, wall_clock(dates, zone), bounds, order, symbols, date)


def _in_given_order(table: Table, name: str) -> tuple[Array, Array | range, None] | None:
    column = table.columns[name]
    keys = column.values if column.codes is None else column.codes
    keys = keys.view(np.int64) if keys.dtype.kind in "Mm" else keys
    sample = keys[:: max(1, len(keys) // 64)]
    if not is_sorted(sample):
        return None
    bounds: Array | range
    if (keys[1:100] > keys[:99][: len(keys) - 1]).all() and (keys[1:] > keys[:-1]).all():
        bounds, heads = range(len(keys) + 1), column  # one instrument
    else:
        bounds = run_bounds(keys)
        heads = column.take(bounds[:-1])
    dates = heads.values if heads.codes is None else heads.values[heads.codes]
    rising = dates is column.values or (dates[1:] > dates[:-1]).all()
    if not rising or dates[0] != dates[0] or (heads.codes is not None and heads.codes.min() < 0):
        return None  # sorting also reports the missing dates
    return dates, bounds, None


def _sorted(table: Table, name: str, symbols: Labels | None) -> tuple[Array, Array, Array]:
    dates = ordered_dates(table, name)
    # Ordering symbols too makes a full panel a grid, which the engine reduces fastest.
    codes = np.zeros(len(table), np.int8) if symbols is None else symbols.codes
    width = 1 if symbols is None else len(symbols.values)
    order, sizes = RowFinder(Cells.of(dates.codes, codes), len(dates.values), width).in_order()
    return dates.values[sizes > 0], bounds_of(sizes[sizes > 0]), order
