"""Dates that are written as text. Whether 01/02 is in January is decided once, for all parts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from metricforge.arrays import Array
from metricforge.data.arrow import from_arrow
from metricforge.data.table import Column, Table, Zone
from metricforge.errors import MetricForgeError
from metricforge.files.source import Kind
from metricforge.partitions.source import changed


def as_stored(kinds: Mapping[str, Kind]) -> dict[str, Kind]:
    """The same columns, with dates left as text where they are text."""
    return {name: "text" if kind == "date" else kind for name, kind in kinds.items()}


def holds_text(column: Column) -> bool:
    return column.codes is not None and column.values.dtype.kind == "O"


@dataclass(frozen=True)
class TextDates:
    """The date that each text stands for."""

    places: dict[object, int]
    dates: Array
    zone: Zone | None

    @classmethod
    def parse(
        cls, texts: Array, where: str, place: Callable[[int], str], date_format: str | None
    ) -> "TextDates":
        """`texts` are distinct, and `place(i)` is where the i-th stands."""
        encoded = [str(text).encode() for text in texts]  # `pa.array` would import pandas
        ends = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
        buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
        array = pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)
        try:
            column = from_arrow(array, "date", place, date_format)
        except MetricForgeError as error:
            raise MetricForgeError(f"{where}: {error}") from None
        places = {text: at for at, text in enumerate(texts)}
        return cls(places, column.values[column.codes], column.zone)

    def applied(self, table: Table, name: str) -> Table:
        if not holds_text(table.columns[name]):
            return table
        column = table.columns[name].in_use()
        try:
            dates = self.dates[[self.places[text] for text in column.values]]
        except KeyError as error:
            raise changed(table.label, f"the date {error} is new") from None
        return replace(
            table, columns=table.columns | {name: Column(dates, column.codes, self.zone)}
        )


def described(name: str, label: str) -> str:
    return f"Column {name!r} of {label}"


def parsed_whole(table: Table, kinds: Mapping[str, Kind], date_format: str | None) -> Table:
    """A table of all the rows, read `as_stored`, with its dates parsed."""
    for name in kinds:
        if kinds[name] == "date" and holds_text(table.columns[name]):
            return _parsed(table, name, date_format)
    return table


def _parsed(table: Table, name: str, date_format: str | None) -> Table:
    column = table.columns[name].in_use()
    return TextDates.parse(
        column.values,
        described(name, table.label),
        lambda code: table.place(int(np.argmax(column.codes == code))),
        date_format,
    ).applied(table, name)
