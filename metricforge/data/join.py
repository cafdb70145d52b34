"""Matching the rows of two tables on their keys."""

from dataclasses import dataclass, replace

import numpy as np

from metricforge.arrays import Array, Index
from metricforge.data.keys import Labels, ordered_dates, symbol_labels
from metricforge.data.periods import date_names
from metricforge.errors import MetricForgeError
from metricforge.io.arrow import wall_clock
from metricforge.io.grid import Cells, RowFinder, gathered
from metricforge.io.table import OFFENDERS_SHOWN, Column, Table, Zone
from metricforge.threads import lazy


@dataclass(frozen=True)
class Keys:
    """Each row's date and symbol. Aware dates are in UTC, beside their `zone`."""

    label: str
    dates: Labels
    zone: Zone | None
    symbols: Labels | None

    @classmethod
    def of(cls, table: Table, date: str | None, symbol: str | None) -> "Keys":
        """Without a date, all rows have the same."""
        symbols = None if symbol is None else symbol_labels(table, symbol).in_use()
        if date is None:
            return cls(
                table.label, Labels(np.zeros(len(table), np.int8), np.zeros(1)), None, symbols
            )
        dates = ordered_dates(table, date).in_use()
        return cls(table.label, dates, table.columns[date].zone, symbols)

    @property
    def width(self) -> int:
        return len(self.symbols.values) if self.symbols else 1

    @property
    def symbol_codes(self) -> Array:
        return self.symbols.codes if self.symbols else np.zeros(len(self.dates.codes), np.int8)

    @lazy
    def cells(self) -> Cells:
        return Cells.of(self.dates.codes, self.symbol_codes)

    @lazy
    def finder(self) -> RowFinder:
        return RowFinder(self.cells, len(self.dates.values), self.width)

    def on_the_clock(self) -> "Keys":
        """With naive dates, as the local clock showed them."""
        dates = Labels(self.dates.codes, wall_clock(self.dates.values, self.zone))
        return replace(self, dates=dates, zone=None)

    def describe(self, row: int) -> str:
        parts = date_names(wall_clock(self.dates.values[self.dates.codes[[row]]], self.zone))
        parts += [self.symbols.names[self.symbols.codes[row]]] if self.symbols else []
        return f"({', '.join(parts)})"

    def codes_in(self, other: "Keys") -> tuple[Array, Array]:
        """For each of these dates, and each of these symbols, the other's code; or else -1."""
        if (self.symbols is None) != (other.symbols is None):
            has, lacks = (other, self) if self.symbols is None else (self, other)
            raise MetricForgeError(
                f"Cannot match rows: {has.label} has a symbol column, and {lacks.label} has none."
            )
        if self._form != other._form:
            raise MetricForgeError(
                f"The dates of {self.label} are {self._form}, and those of {other.label} are "
                f"{other._form}, so they cannot be matched. "
                "Convert one side, for a time zone with tz_localize."
            )
        own, theirs = self.dates.values, other.dates.values
        places = np.minimum(np.searchsorted(theirs, own), len(theirs) - 1)
        dates = np.where(theirs[places] == own, places, -1)
        if self.symbols is None or other.symbols is None:
            return dates, np.zeros(1, np.intp)
        known = {name: code for code, name in enumerate(other.symbols.names)}
        return dates, np.array([known.get(name, -1) for name in self.symbols.names])

    @property
    def _form(self) -> str:
        if self.dates.values.dtype.kind != "M":
            return "eras"
        return "timezone-aware" if self.zone else "naive"


def match(left: Keys, right: Keys, right_table: Table) -> Index:
    """For each row on the left, the row on the right with the same keys, or -1."""
    dates, symbols = left.codes_in(right)
    if repeats := right.finder.repeats[:OFFENDERS_SHOWN, 1].tolist():
        shown = ", ".join(f"{right.describe(r)} again at {right_table.place(r)}" for r in repeats)
        raise MetricForgeError(f"Repeated keys in {right.label}: {shown}. Keep one of each.")
    return right.finder.find(left.cells.recoded(dates, symbols))


def no_overlap(left: Keys, right: Keys) -> MetricForgeError:
    return MetricForgeError(
        f"No rows overlap: the keys of {left.label} start with {left.describe(0)}, and "
        f"those of {right.label} with {right.describe(0)}. "
        "Check that both spell their dates and symbols alike and cover the same period."
    )


def matched(column: Column, rows: Index) -> Column:
    """The column at the rows that `match` found, and missing where it found none."""
    if column.codes is None:
        return replace(column, values=gathered(column.floats(), rows, np.nan))
    return replace(column, codes=gathered(column.codes, rows, -1))
