"""Putting tables end to end, whose columns may code their values differently."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from metricforge.arrays import Array
from metricforge.io.arrow import coded
from metricforge.io.table import Column, Table, Zone, label_text


class Vocabulary:
    """Gives the values of many columns one set of codes. Beside text, a number is its text."""

    def __init__(self) -> None:
        self._places: dict[object, int] = {}
        self._values: Array = np.empty(0)
        self._zone: Zone | None = None
        self._ordered = False

    def encode(self, column: Column) -> Array:
        column = coded(column)
        if len(column.values):  # a column with no values has no type either
            self._zone, self._ordered = column.zone, column.ordered
            if self._places and (self._values.dtype.kind == "O") != (
                column.values.dtype.kind == "O"
            ):
                self._values, column = (
                    _as_text(self._values),
                    replace(column, values=_as_text(column.values)),
                )
                self._places = {value: place for place, value in enumerate(self._values)}
            self._learn(column.values)
        assert column.codes is not None
        if np.array_equal(column.values, self._values[: len(column.values)]):
            return column.codes
        values = column.values.astype(self._values.dtype, copy=False).tolist()
        return np.array([*map(self._places.__getitem__, values), -1], np.int32).take(column.codes)

    @property
    def values(self) -> Array:
        return self._values

    def decode(self, codes: Array) -> Column:
        return Column(self._values, codes, self._zone, self._ordered)

    def _learn(self, values: Array) -> None:
        known = self._values if self._places else values[:0]
        if np.array_equal(values, known[: len(values)]):
            return
        if (dtype := np.result_type(known, values)) != known.dtype:
            known = known.astype(dtype)
            self._places = {value: place for place, value in enumerate(known.tolist())}
        values, new = values.astype(dtype, copy=False), []
        for position, value in enumerate(values.tolist()):
            if value not in self._places:
                self._places[value] = len(self._places)
                new.append(position)
        self._values = np.concatenate([known, values[new]]) if new else known


def stacked(columns: Sequence[Column]) -> Column:
    """The rows of them all, end to end."""
    kinds = {column.values.dtype.kind for column in columns}
    if all(c.codes is None for c in columns) and (len(kinds) == 1 or kinds <= set("fiub")):
        values = [column.values for column in columns]
        # A stretch with no labels reads as floats, which would round large integers beside it.
        if len(kinds) == 1 or not any(v.dtype.kind == "f" and np.isnan(v).all() for v in values):
            return replace(columns[0], values=np.concatenate(values))
    vocabulary = Vocabulary()
    codes = [vocabulary.encode(column) for column in columns]
    return vocabulary.decode(np.concatenate(codes))


def joined(tables: Sequence[Table]) -> Table:
    """The rows of them all, end to end."""
    tables = [table for table in tables if len(table)] or tables[:1]
    if len(tables) == 1:
        return tables[0]
    columns = {name: stacked([t.columns[name] for t in tables]) for name in tables[0].columns}
    return replace(tables[0], columns=columns)


def _as_text(values: Array) -> Array:
    return np.array([*map(label_text, values.tolist())], object)
