"""Dates and labels as dense, ordered codes."""

import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from metricforge.arrays import Array, Index, pick
from metricforge.data.periods import date_names
from metricforge.errors import MetricForgeError
from metricforge.io.arrow import coded, wall_clock
from metricforge.io.table import Column, Table, label_text

MISSING = "(missing)"


@dataclass(frozen=True)
class Labels:
    """A code for each row, and what each code stands for."""

    codes: Array
    values: Array
    ordered: bool = False

    @cached_property
    def names(self) -> list[str]:
        if self.values.dtype.kind == "M":
            return date_names(self.values)
        values = self.values.tolist()
        return values if set(map(type, values)) == {str} else [*map(label_text, values)]

    def ranks(self) -> Array:
        """Each label's place in a table: numbers by size, words by alphabet, the missing last."""
        names: list[Any] = self.names
        if self.ordered:
            return np.arange(len(names))
        try:
            keys = [np.inf if name == MISSING else float(name) for name in names]
        except ValueError:
            keys = names.copy()
            if MISSING in names:
                keys[names.index(MISSING)] = chr(sys.maxunicode)  # type: ignore[call-overload]
        return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))

    def take(self, rows: Index) -> Array:
        return pick(self.codes, rows)

    def in_use(self) -> "Labels":
        """Without those that no row has, which a filtered index or category still lists."""
        column = Column(self.values, self.codes).in_use()
        assert column.codes is not None
        return Labels(column.codes, column.values, self.ordered)


def group_labels(column: Column) -> Labels:
    """Labels for a view: rows without one form a group of their own."""
    column = coded(column)
    assert column.codes is not None
    labels = Labels(column.codes, wall_clock(column.values, column.zone), column.ordered)
    if len(column) == 0 or column.codes.min() >= 0:
        return labels
    values = np.array([*labels.names, MISSING], dtype=object)
    return Labels(column.codes.astype(np.intp) % len(values), values, column.ordered)


def symbol_labels(table: Table, name: str) -> Labels:
    column = coded(table.columns[name])
    assert column.codes is not None
    if len(column) and column.codes.min() < 0:
        mend = "Fill them in or drop those rows. (pandas reads the symbol NA as missing.)"
        raise table.refuse(name, "no symbol", np.flatnonzero(column.codes < 0), mend)
    return Labels(column.codes, column.values)


def ordered_dates(table: Table, name: str) -> Labels:
    """The dates as codes that rise with time. Aware dates stay in UTC."""
    column = coded(table.columns[name])
    assert column.codes is not None
    if column.codes.min() < 0:
        raise missing_dates(table, name)
    if (column.values[1:] > column.values[:-1]).all():
        return Labels(column.codes, column.values)
    values, places = np.unique(column.values, return_inverse=True)
    return Labels(places.astype(np.int32).take(column.codes), values)


def missing_dates(table: Table, name: str) -> MetricForgeError:
    codes = coded(table.columns[name]).codes
    assert codes is not None
    return table.refuse(
        name, "no date", np.flatnonzero(codes < 0), "Fill them in or drop those rows."
    )
