"""A run of whole dates, small enough that its temporaries stay in the processor's cache."""

from dataclasses import dataclass

import numpy as np

from metricforge.arrays import Array, has_nan, pick, read_only, renumber
from metricforge.engine.groups import Columns, Groups, Segments
from metricforge.engine.history import Relay
from metricforge.engine.job import Binding, ClassNumber, Derived, Earlier, Number, RowKey
from metricforge.engine.prepared import Prepared
from metricforge.engine.rows import Rows
from metricforge.threads import lazy

WIDE_DATE = 256  # rows


@dataclass(frozen=True, eq=False)
class Cut:
    """A block's rows in parts, with the date that stands for each part and its group."""

    groups: Groups
    date: Array
    group: Array


class Block:
    def __init__(self, data: Prepared, number: int, first: int, stop: int, relay: Relay) -> None:
        self.data, self.number, self.relay = data, number, relay
        panel = data.panel
        self.first_date = first
        self.size = int(panel.bounds[stop] - panel.bounds[first])
        self.dates = (
            Segments.each_alone(self.size)
            if self.size == stop - first
            else Segments(panel.bounds[first : stop + 1] - panel.bounds[first])
        )
        self.table_rows = panel.rows(first, stop)
        symbols = panel.symbols
        self.symbols = symbols.take(self.table_rows) if symbols else np.zeros(self.size, np.int8)
        self.symbol_count = len(symbols.values) if symbols else 1
        self.extents: dict[Binding, tuple[float, float]] = {}
        self._values: dict[Binding, tuple[Array, bool]] = {}
        self._rows: dict[frozenset[Binding], Rows] = {}
        self._cuts: dict[tuple[RowKey, bool], Cut] = {}

    @lazy
    def width(self) -> int | None:
        """How many symbols each date has, if all have the same ones in the same order."""
        width, symbols = self.dates.longest, self.symbols
        if self.dates.shortest < width or not np.array_equal(symbols[width:], symbols[:-width]):
            return None
        first = symbols[:width]
        distinct = (first[1:] > first[:-1]).all() or np.bincount(first).max() == 1
        return width if distinct else None

    def read(self, binding: Binding) -> Array:
        return self._checked(binding)[0]

    def _checked(self, binding: Binding) -> tuple[Array, bool]:
        """A binding's values, and whether any is missing."""
        if binding not in self._values:
            values = read_only(self._compute(binding))
            missing = (
                self._check(binding, values) if isinstance(binding, Number) else has_nan(values)
            )
            self._values[binding] = values, missing
        return self._values[binding]

    def _compute(self, binding: Binding) -> Array:
        match binding:
            case Number() | ClassNumber():
                return self.data.columns[binding].floats(self.table_rows)
            case Derived(function, sources, parameters):
                return function(*map(self.read, sources), *parameters)
            case Earlier(source, steps):
                rows, values = self.rows_with((source,)), np.full(self.size, np.nan)
                if rows.size:
                    values[rows.index] = rows.look_back(rows.read(source), steps, binding)
                return values

    def _check(self, binding: Number, values: Array) -> bool:
        missing = bool(np.isnan(low := values.min()))
        low, high = np.fmin.reduce(values) if missing else low, np.fmax.reduce(values)
        self.extents[binding] = low, high
        if np.isinf(low) or np.isinf(high) or low < binding.low or high > binding.high:
            table, every = self.data.panel.table, self.data.columns[binding].floats()
            if np.isinf(every).any():
                mend = "Replace each with a number, or leave it empty."
                rows = np.flatnonzero(np.isinf(every))
                raise table.refuse(binding.column, "an infinite value", rows, mend)
            rows = np.flatnonzero((every < binding.low) | (every > binding.high))
            raise table.refuse(binding.column, binding.fault, rows, binding.mend)
        return missing

    def lacks(self, binding: Binding) -> bool:
        return self._checked(binding)[1]

    def rows_with(self, required: tuple[Binding, ...]) -> Rows:
        """The rows that have all of these, and some weight. Equal sets of rows are one object."""
        gaps = frozenset(binding for binding in required if self.lacks(binding))
        if gaps not in self._rows:
            masks = [~np.isnan(self.read(binding)) for binding in gaps]
            weight = self.data.job.weight
            if weight and (self.lacks(weight) or self.extents[weight][0] == 0):
                masks.append(self.read(weight) != 0)
            index = np.flatnonzero(np.logical_and.reduce(masks)) if masks else None
            self._rows[gaps] = Rows(self, index)
        return self._rows[gaps]

    def release(self) -> None:
        """Rows refer back to their block; without this its arrays would wait for the collector."""
        self._rows.clear()

    def cut(self, key: RowKey, each_date: bool) -> Cut:
        # Where dates are large, one state for each costs little and serves the daily series too.
        each_date = each_date or "date" in self.data.job.grains[key]
        each_date |= not key and self.size >= WIDE_DATE * self.dates.size
        if (key, each_date) not in self._cuts:
            self._cuts[key, each_date] = self._cut(key, each_date)
        return self._cuts[key, each_date]

    def _cut(self, key: RowKey, each_date: bool) -> Cut:
        start, stop = self.first_date, self.first_date + self.dates.size
        if each_date:
            periods = np.arange(start, stop, dtype=np.int32)
            if not key:
                return Cut(self.dates, periods, np.zeros(len(periods), np.int8))
        else:
            runs = self.data.periods[key].between(start, stop)
            if not key:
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
            return Cut(Columns(self.dates.size, width), np.full(width, low), codes[:width])
        count = self.data.groupings[key].size
        cells = codes if len(firsts) == 1 else self.dates.spread(places * count) + codes
        if len(firsts) * count <= self.size:
            kept = np.arange(len(firsts) * count)
        else:
            kept, cells = renumber(cells, len(firsts) * count)
        return Cut(Groups(cells, len(kept)), firsts[kept // count] + low, kept % count)
