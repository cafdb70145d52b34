"""Joining and cutting the tables that partitions are read into."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from metricforge.arrays import Array, Index, is_sorted
from metricforge.data.arrow import coded
from metricforge.data.keys import date_values, missing_dates
from metricforge.data.table import Column, Table, Zone

# Each row carries its address, so that a message can point at it wherever it has been moved.
# Without a date column, the addresses are also the rows' order.
ADDRESS = "\0address"
_ROW_BITS = 40


def address(partition: int, row: int = 0) -> int:
    return (partition << _ROW_BITS) + row


def partition_and_row(address: int) -> tuple[int, int]:
    return divmod(address, 1 << _ROW_BITS)


class Vocabulary:
    """Gives the values of many columns one set of codes."""

    def __init__(self) -> None:
        self._places: dict[object, int] = {}
        self._values: Array = np.empty(0)
        self._zone: Zone | None = None
        self._ordered = False

    def encode(self, column: Column) -> Array:
        column = coded(column)
        assert column.codes is not None
        if len(column.values):  # a column with no values has no type either
            self._zone, self._ordered = column.zone, column.ordered
            self._learn(column.values)
        if np.array_equal(column.values, self._values[: len(column.values)]):
            return column.codes
        values = column.values.astype(self._values.dtype, copy=False).tolist()
        return np.array([*map(self._places.__getitem__, values), -1], np.int32).take(column.codes)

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


def joined(tables: Sequence[Table]) -> Table:
    """The rows of them all, end to end."""
    tables = [table for table in tables if len(table)] or tables[:1]
    if len(tables) == 1:
        return tables[0]
    columns = {name: _joined([t.columns[name] for t in tables]) for name in tables[0].columns}
    return replace(tables[0], columns=columns)


def _joined(columns: list[Column]) -> Column:
    kinds = {column.values.dtype.kind for column in columns}
    if all(c.codes is None for c in columns) and (len(kinds) == 1 or kinds <= set("fiub")):
        values = [column.values for column in columns]
        # A stretch with no labels reads as floats, which would round large integers beside it.
        if len(kinds) == 1 or not any(v.dtype.kind == "f" and np.isnan(v).all() for v in values):
            return replace(columns[0], values=np.concatenate(values))
    vocabulary = Vocabulary()
    return vocabulary.decode(np.concatenate([vocabulary.encode(column) for column in columns]))


def rows_of(table: Table, rows: Index) -> Table:
    """These rows. Unlike `Table.take`, the result holds no reference to the others."""
    return replace(table, columns={name: c.take(rows) for name, c in table.columns.items()})


def keys_of(table: Table, key: str) -> Array:
    """One value a row, by which the rows are ordered."""
    column = table.columns[key]
    if column.codes is not None and (column.codes < 0).any():
        raise missing_dates(table, key)
    keys = column.values if column.codes is None else column.values.take(column.codes)
    if keys.dtype.kind not in "iu" and len(keys):
        date_values(table, key, keys[:1] if keys.dtype.kind != "f" else np.zeros(1))
        if np.isnan(keys).any():
            raise missing_dates(table, key)
    return keys


def cut_at(table: Table, key: str, cuts: Sequence[Any] | Array) -> list[Table]:
    """The rows before the first cut, those from each cut to the next, and the rest."""
    if not len(cuts):
        return [table]
    keys = keys_of(table, key)
    if is_sorted(keys.view(np.int64) if keys.dtype.kind in "Mm" else keys):
        edges = [0, *np.searchsorted(keys, np.array(cuts)).tolist(), len(keys)]
    else:
        shares = np.searchsorted(np.array(cuts), keys, side="right")
        order = np.argsort(shares.astype(np.min_scalar_type(len(cuts))), kind="stable")
        edges = [0, *np.cumsum(np.bincount(shares, minlength=len(cuts) + 1)).tolist()]
        table = rows_of(table, order)
    return [rows_of(table, slice(edges[at], edges[at + 1])) for at in range(len(cuts) + 1)]
