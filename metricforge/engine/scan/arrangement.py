"""Which date and symbol each row of a block has, and how the rows fall into a view's parts."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from metricforge.arrays import Array, Index, pick, renumber
from metricforge.engine.groups import GridColumns, Groups, Segments
from metricforge.engine.job import RowKey
from metricforge.engine.scan.prepared import Prepared
from metricforge.threads import lazy

WIDE_DATE = 256  # rows


@dataclass(frozen=True, eq=False)
class Cut:
    """A block's rows in parts, with the date that stands for each part and its group."""

    groups: Groups
    date: Array
    group: Array


class Arrangement:
    """`table_rows` stand in date order, and `dates` marks off each date from `first_date` on."""

    def __init__(self, data: Prepared, first_date: int, dates: Segments, table_rows: Index) -> None:
        self.data, self.first_date, self.dates = data, first_date, dates
        self.table_rows, self.size = table_rows, int(dates.bounds[-1])
        symbols = data.panel.symbols
        self.symbols = symbols.take(table_rows) if symbols else np.zeros(self.size, np.int8)
        self.symbol_count = len(symbols.values) if symbols else 1
        self._cuts: dict[tuple[RowKey, bool], Cut] = {}

    @classmethod
    def of_dates(cls, data: Prepared, first: int, stop: int) -> "Arrangement":
        own = data.panel.between(first, stop)
        alone = own.size == stop - first
        dates = Segments.each_alone(own.size) if alone else Segments(own.bounds - own.bounds[0])
        return cls(data, first, dates, own.rows(0, stop - first))

    def in_table(self, rows: Array) -> Array:
        if isinstance(self.table_rows, slice):
            return np.asarray(rows + self.table_rows.start)
        return self.table_rows.take(rows)

    @lazy
    def width(self) -> int | None:
        """How many symbols each date has, if all have the same ones in the same order."""
        width, symbols = self.dates.longest, self.symbols
        if self.dates.shortest < width or not np.array_equal(symbols[width:], symbols[:-width]):
            return None
        first = symbols[:width]
        distinct = (first[1:] > first[:-1]).all() or np.bincount(first).max() == 1
        return width if distinct else None

    @property
    def cuts(self) -> Iterable[Cut]:
        """Those made so far."""
        return self._cuts.values()

    def cut(self, key: RowKey, each_date: bool) -> Cut:
        if (key, each_date) not in self._cuts:
            self._cuts[key, each_date] = self._cut(key, each_date)
        return self._cuts[key, each_date]

    def _cut(self, key: RowKey, each_date: bool) -> Cut:
        grains = self.data.job.grains
        if not each_date and "date" in grains[key]:
            return self.cut(key, each_date=True)
        start, stop = self.first_date, self.first_date + self.dates.size
        if each_date:
            periods = np.arange(start, stop, dtype=np.int32)
            if not key:
                return Cut(self.dates, periods, np.zeros(len(periods), np.int8))
        else:
            runs = self.data.periods[key].between(start, stop)
            if not key:
                # Another view's parts add up to a single one. Otherwise a state for each large
                # date costs little, and serves the daily series too.
                adds_up = len(runs.firsts) == 1 and len(grains) > 1
                if not adds_up and self.size >= WIDE_DATE * self.dates.size:
                    return self.cut(key, each_date=True)
                groups = Segments(self.dates.bounds[runs.bounds])
                return Cut(groups, runs.firsts, np.zeros(groups.size, np.int8))
            periods = np.repeat(runs.firsts, np.diff(runs.bounds))
        symbol = self.data.job.symbol
        codes = (
            self.symbols if key == (symbol,) else pick(self.data.group_codes[key], self.table_rows)
        )
        if each_date and symbol in key:
            singles = Segments.each_alone(self.size)
            return Cut(singles, self.dates.spread(periods), codes)
        low = periods.min()
        firsts, places = renumber(periods - low, int(periods.max() - low) + 1)
        if len(firsts) == 1 and key == (symbol,) and (width := self.width):
            return Cut(GridColumns(self.dates.size, width), np.full(width, low), codes[:width])
        count = self.data.groupings[key].size
        cells = codes if len(firsts) == 1 else self.dates.spread(places * count) + codes
        if len(firsts) * count <= self.size:
            kept = np.arange(len(firsts) * count)
        else:
            kept, cells = renumber(cells, len(firsts) * count)
        return Cut(Groups(cells, len(kept)), firsts[kept // count] + low, kept % count)
