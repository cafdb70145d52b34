"""A Parquet file, folder, glob or hive-partitioned dataset as a source."""

import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from metricforge.data.table import Column, Table
from metricforge.errors import MetricForgeError, listing
from metricforge.files.columns import is_text
from metricforge.files.source import Kind, ReadOptions
from metricforge.partitions.dates import as_stored, parsed_whole
from metricforge.partitions.listing import Location
from metricforge.partitions.parquet_reader import Footer, ParquetReader
from metricforge.partitions.source import Part, Partitioned, changed
from metricforge.partitions.tables import address
from metricforge.threads import all_threads, in_order

_UNITS = {"milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}


class ParquetDataset(Partitioned):
    def __init__(self, path: str, options: ReadOptions) -> None:
        options.check()
        self._location, self._options = Location(path), options
        self.label, self.date_format = self._location.label, options.date_format

    @cached_property
    def reader(self) -> ParquetReader:
        location = self._location
        return ParquetReader(location.filesystem, location.files(), self.label, self._options)

    def _footers(self) -> Iterator[Footer]:
        return in_order(self.reader.footer, range(len(self.reader.files)), all_threads())

    @cached_property
    def names(self) -> list[str]:
        """Those of every file, so that a column which the first one lacks is not overlooked."""
        footers = self._footers()
        names = list(next(footers).names)
        known = {name.casefold() for name in names}
        for footer in footers:
            names += [name for name in footer.names if name.casefold() not in known]
            known.update(name.casefold() for name in footer.names)
        return names

    def load(self, kinds: Mapping[str, Kind]) -> Table:
        self.check_unchanged()
        handles = [part.handle for part in self.parts(kinds, None)]
        if not handles:
            return Table(self.label, dict.fromkeys(kinds, Column(np.empty(0))))
        return parsed_whole(self.reader.read(handles, as_stored(kinds)), kinds, self.date_format)

    def parts(self, kinds: Mapping[str, Kind], date: str | None) -> list[Part]:
        parts: list[Part] = []
        first: dict[str, tuple[str, str]] = {}
        for number, footer in enumerate(self._footers()):
            if not footer.metadata.num_rows:
                continue
            fields = footer.fields(list(kinds))
            for name, field in fields.items():
                if family := _family(field):
                    usual, where = first.setdefault(name, (family, footer.label))
                    if family != usual:
                        raise MetricForgeError(
                            f"Column {name!r} holds {family} in {footer.label}, but {usual} in "
                            f"{where}. Write every file with one schema."
                        )
            parts += _row_groups(footer, number, fields[date] if date else None)
        return parts

    def check_unchanged(self) -> None:
        try:
            now = self._location.files()
        except MetricForgeError:
            if "reader" not in vars(self):
                raise
            now = []
        if differing := {file.path for file in {*now} ^ {*self.reader.files}}:
            raise changed(self.label, f"see {listing(sorted(differing), 3)}")


def _family(field: Any) -> str | None:
    """Files may differ in a type's width or encoding, not in its meaning."""
    if not isinstance(field, pa.Field) or is_text(field):
        return "text"
    dtype, types = field.type, pa.types
    dtype = dtype.value_type if types.is_dictionary(dtype) else dtype
    if types.is_integer(dtype) or types.is_floating(dtype) or types.is_decimal(dtype):
        return "numbers"
    if types.is_timestamp(dtype) or types.is_date(dtype):
        zone = getattr(dtype, "tz", None)
        return f"dates in the time zone {zone}" if zone else "dates"
    return None if types.is_null(dtype) else str(dtype)


def _row_groups(footer: Footer, number: int, date: Any) -> Iterator[Part]:
    metadata, start = footer.metadata, address(number)
    stored = [metadata.schema.column(at).path for at in range(metadata.num_columns)]
    column = stored.index(date.name) if getattr(date, "name", None) in stored else None
    for index in range(metadata.num_row_groups):
        group = metadata.row_group(index)
        stop = start + group.num_rows
        ends = () if column is None else _ends(group.column(column).statistics, date.type)
        if stop > start:
            yield Part((index, start, stop), group.num_rows, *ends)
        start = stop


def _ends(statistics: Any, dtype: Any) -> tuple[Any, ...]:
    """A row group's first and last date, where its statistics say. Text does not sort as dates."""
    if statistics is None or not statistics.has_min_max:
        return ()
    raw = statistics.min_raw, statistics.max_raw  # the converted ones would import pandas
    if pa.types.is_signed_integer(dtype) or dtype in (pa.float32(), pa.float64()):
        return tuple(np.array(raw))
    if pa.types.is_date32(dtype):
        return tuple(np.array(raw, "M8[D]").astype("M8[s]"))
    if pa.types.is_timestamp(dtype) and statistics.physical_type == "INT64":
        unit = _UNITS.get(json.loads(statistics.logical_type.to_json()).get("timeUnit"))
        return tuple(np.array(raw, f"M8[{unit}]")) if unit else ()
    return ()
