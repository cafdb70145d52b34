"""Parquet and Feather, whose columns have types of their own."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from metricforge.aliases import has_usual_name
from metricforge.errors import MetricForgeError, row_number
from metricforge.files.columns import is_text, with_numbers
from metricforge.files.decoding import Content
from metricforge.files.header import LEVEL_JOINER, name_columns, positions_of
from metricforge.files.source import Kind, Loaded, ReadOptions

# How pandas saves the name of a column with two levels.
_TWO_LEVELS = re.compile(r"\('([^']*)', '([^']*)'\)")


def column_names(schema: Any) -> list[str]:
    """The names in an Arrow schema, with pandas' unnamed index levels named by what they hold."""
    names = name_columns(
        [
            LEVEL_JOINER.join(filter(None, levels.groups()))
            if (levels := _TWO_LEVELS.fullmatch(name))
            else name
            for name in schema.names
        ]
    )
    unnamed = [at for at, name in enumerate(names) if name.startswith("__index_level_")]
    dated = [at for at in unnamed if pa.types.is_timestamp(schema[at].type)]
    dated += [at for at in unnamed if pa.types.is_date(schema[at].type)]
    worded = [at for at in unnamed if is_text(schema[at])]
    if len(dated) == 1 and not has_usual_name("date", names):
        names[dated[0]] = "date"
        if len(worded) == 1 and not has_usual_name("symbol", names):
            names[worded[0]] = "symbol"
    return names


@contextmanager
def refusing_damage(name: str, format_name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise MetricForgeError(
            f"{name} is damaged or not a {format_name} file ({error}). Copy or write it again."
        ) from error


class _ColumnarFile(ABC):
    _format: str

    def __init__(self, content: Content, name: str, options: ReadOptions) -> None:
        self._buffer, self._name, self._decimal = pa.py_buffer(content), name, options.decimal
        with refusing_damage(self._name, self._format):
            self._schema = self._read_schema()
            self.names = column_names(self._schema)

    def read(self, kinds: Mapping[str, Kind]) -> Loaded:
        """Only these columns, as they are stored, except that numbers in text are parsed."""
        positions = positions_of(kinds, self.names, self._name)
        fields = {name: self._schema[position] for name, position in positions.items()}
        with refusing_damage(self._name, self._format):
            table = self._read_fields({field.name: kinds[name] for name, field in fields.items()})
            columns = {name: table[field.name] for name, field in fields.items()}
        columns = with_numbers(
            columns, kinds, self._decimal, lambda row: f"{self._name}, {row_number(row)}"
        )
        return Loaded(pa.table(columns), [], row_number)

    @abstractmethod
    def _read_schema(self) -> Any: ...

    @abstractmethod
    def _read_fields(self, kinds: Mapping[str, Kind]) -> Any: ...


class ParquetFile(_ColumnarFile):
    """One Parquet file."""

    _format = "Parquet"

    def _read_schema(self) -> Any:
        import pyarrow.parquet

        return pyarrow.parquet.ParquetFile(pa.BufferReader(self._buffer)).schema_arrow

    def _read_fields(self, kinds: Mapping[str, Kind]) -> Any:
        import pyarrow.parquet

        words = [name for name in kinds if kinds[name] != "number"]
        file = pyarrow.parquet.ParquetFile(
            pa.BufferReader(self._buffer),
            read_dictionary=[name for name in words if is_text(self._schema.field(name))],
            page_checksum_verification=True,
        )
        return file.read(list(kinds))


class FeatherFile(_ColumnarFile):
    """One Feather (Arrow IPC) file."""

    _format = "Feather"

    def _read_schema(self) -> Any:
        return pa.ipc.open_file(self._buffer).schema

    def _read_fields(self, kinds: Mapping[str, Kind]) -> Any:
        wanted = [self._schema.get_field_index(name) for name in kinds]
        options = pa.ipc.IpcReadOptions(included_fields=wanted)
        table = pa.ipc.open_file(self._buffer, options=options).read_all()
        table.validate(full=True)  # The format has no checksum, and damage can point anywhere.
        return table
