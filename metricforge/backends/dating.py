"""Learning which dates each part holds. Whether 01/02 is in January is decided once, for all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from metricforge.arrays import Array, run_bounds
from metricforge.backends.cutting import keys_of
from metricforge.backends.runner import Runner
from metricforge.backends.stretches import READ_TOGETHER, runs_of
from metricforge.data.keys import missing_dates
from metricforge.errors import about_column
from metricforge.io.arrow import coded
from metricforge.io.container import read_dates
from metricforge.io.options import ReadOptions
from metricforge.io.partitions import ADDRESS, Partition, Reader, as_stored, changed
from metricforge.io.table import Column, Kind, Table, no_rows

FIRST_UNDATED = 10_000


@dataclass(frozen=True)
class DatedReader:
    """Reads rows whose `key` column orders them: the dates, or without dates the addresses.

    Where dates are text or numbers, `stored` has them all in order, and `meant` what each means.
    """

    reader: Reader
    key: str
    stored: Array | None = None
    meant: Column | None = None

    @property
    def undated(self) -> bool:
        return self.key == ADDRESS

    def read(self, handles: Sequence[Any], ends: tuple[Any, Any], kinds: dict[str, Kind]) -> Table:
        table = self.reader.read(handles, as_stored(kinds))
        if self.stored is not None and self.meant is not None:
            column = coded(table.columns[self.key]).in_use()
            places = self.stored.searchsorted(column.values).clip(max=len(self.stored) - 1)
            if not np.array_equal(self.stored[places], column.values):
                raise changed(table.label, "it has new dates")
            table.columns[self.key] = Column(
                self.meant.decoded(places), column.codes, self.meant.zone
            )
        low, high = _ends(keys_of(table, self.key))
        if low < ends[0] or high > ends[1]:  # such rows would land among the wrong dates
            raise changed(table.label, f"it has other dates from {table.place(0)} on")
        return table


@dataclass(frozen=True)
class DatedPartitions:
    """The parts that have rows, each with its first and last date, and the distinct dates."""

    reader: DatedReader
    parts: list[Partition]
    dates: Column


@dataclass(frozen=True)
class _Seen:
    """A part's distinct dates as they are stored, and the address of a row with each."""

    rows: int
    dates: Column
    addresses: Array


def dated_partitions(
    reader: Reader,
    parts: list[Partition],
    date: str | None,
    options: ReadOptions | None,
    runner: Runner,
) -> DatedPartitions:
    """Without `options`, the reader gives the dates as they are meant."""
    shared = runner.share(reader)
    tasks = [(shared, [p.handle for p in run], date) for run in runs_of(parts, READ_TOGETHER)]
    every = (seen for run in runner.map(_look, tasks, "Reading dates") for seen in run)
    filled = [(part, seen) for part, seen in zip(parts, every, strict=True) if seen.rows]
    if not filled:
        raise no_rows(reader.label)
    found = [seen.dates.values for _, seen in filled]
    stored, first, places = np.unique(np.concatenate(found), return_index=True, return_inverse=True)
    meant = as_it_is = Column(stored, zone=filled[0][1].dates.zone)
    if date is not None and options is not None:
        addresses = np.concatenate([seen.addresses for _, seen in filled])[first]
        with about_column(date, reader.label):
            meant = read_dates(meant, date, options, lambda at: reader.place(addresses[at]))
    dates, ends = meant.decoded(), np.cumsum([len(own) for own in found])[:-1]
    parts = [
        Partition(part.handle, seen.rows, *_ends(dates[own]))
        for (part, seen), own in zip(filled, np.split(places, ends), strict=True)
    ]
    if meant is as_it_is:
        return DatedPartitions(DatedReader(reader, date or ADDRESS), parts, meant)
    distinct = Column(np.unique(dates), zone=meant.zone)
    return DatedPartitions(DatedReader(reader, str(date), stored, meant), parts, distinct)


def _look(reader: Reader, handles: Sequence[Any], date: str | None) -> list[_Seen]:
    return [
        _seen(reader.read([handle], {date: "text"} if date else {}), date) for handle in handles
    ]


def _seen(table: Table, date: str | None) -> _Seen:
    addresses = table.columns[ADDRESS].values
    if date is None or not len(table):
        some = np.append(addresses[:FIRST_UNDATED], addresses[-1:])
        return _Seen(len(table), Column(some), some)
    column = table.columns[date]
    keys = column.values if column.codes is None else column.codes
    heads = run_bounds(keys.view(np.int64) if keys.dtype.kind in "Mm" else keys)[:-1]
    first = heads[np.unique(keys[heads], return_index=True)[1]]
    if keys[first[-1]] != keys[first[-1]] or (column.codes is not None and keys[first[0]] < 0):
        raise missing_dates(table, date)
    return _Seen(len(table), Column(column.decoded(first), zone=column.zone), addresses[first])


def _ends(keys: Array) -> Array:
    plain = keys.view(np.int64) if keys.dtype.kind in "Mm" else keys  # integers compare faster
    return np.array([plain.min(), plain.max()]).view(keys.dtype)
