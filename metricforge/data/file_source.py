"""One file as a source."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from metricforge.data.arrow import from_arrow
from metricforge.data.table import Table
from metricforge.errors import about_column
from metricforge.files.opening import open_table
from metricforge.files.source import Kind, ReadOptions, TableFile


class FileSource:
    def __init__(self, path: str | os.PathLike[str], options: ReadOptions) -> None:
        self._path, self._options = path, options
        self.label = "standard input" if path == "-" else str(path)

    @cached_property
    def _file(self) -> TableFile:
        return open_table(self._path, self._options)

    @property
    def names(self) -> list[str]:
        return self._file.names

    def load(self, kinds: Mapping[str, Kind]) -> Table:
        loaded = self._file.read(kinds)
        table = arrow_table(
            loaded.table, kinds, self.label, loaded.place, self._options.date_format
        )
        table.notes.extend(loaded.notes)
        return table


def arrow_table(
    arrow: Any,
    kinds: Mapping[str, Kind],
    label: str,
    place: Callable[[int], str],
    date_format: str | None,
) -> Table:
    columns = {}
    for name, kind in kinds.items():
        with about_column(name, label):
            columns[name] = from_arrow(arrow.column(name), kind, place, date_format)
    return Table(label, columns, place)
