"""Containers whose columns have types: pandas, Polars and Arrow, and Feather files."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from metricforge.arrays import Array, look_up
from metricforge.errors import refusing_damage
from metricforge.io.arrow import from_arrow
from metricforge.io.container import HEAD_ROWS, Container, StoredColumns, positions_of
from metricforge.io.header import LEVEL_JOINER
from metricforge.io.options import ReadOptions
from metricforge.io.table import Column, Kind
from metricforge.threads import lazy

UNNAMED_LEVEL = "__index_level_{}__"  # as Arrow names it
MANY_COLUMNS, SHORT_ROWS = 16, 20_000
_TWO_LEVELS = re.compile(r"\('([^']*)', '([^']*)'\)")  # as pandas saves such a column's name


class PandasFrame(Container):
    """The levels of its index follow its columns."""

    def __init__(self, frame: Any, label: str, options: ReadOptions) -> None:
        import pandas as pd

        # From pandas 3, copy-on-write shields a shallow copy from the caller's later edits.
        self._frame = frame.copy(deep=pd.__version__.startswith("2."))
        self.label, self.options = label, options
        self._columns = [
            LEVEL_JOINER.join(filter(None, map(str, name)))
            if isinstance(name, tuple)
            else str(name)
            for name in frame.columns
        ]
        levels = [
            UNNAMED_LEVEL.format(at) if name in (None, "") else str(name)
            for at, name in enumerate(frame.index.names)
        ]
        self._levels = [(name, at) for at, name in enumerate(levels) if name not in self._columns]

    @property
    def names(self) -> list[str]:
        return [*self._columns, *self.index]

    @property
    def index(self) -> list[str]:
        return [name for name, _ in self._levels]

    def head(self, name: str) -> Sequence[object]:
        at, first = self._places[name], self._first_rows
        return list(
            first.iloc[:, at] if at < 0 else first.index.get_level_values(self._levels[at][1])
        )

    @lazy
    def _first_rows(self) -> Any:
        return self._frame.iloc[:HEAD_ROWS]

    @lazy
    def _places(self) -> dict[str, int]:
        """Each name's first place, counted from the first level: a column's is negative."""
        return dict(reversed([(n, at) for at, n in enumerate(self.names, -len(self._columns))]))

    def stored(self, kinds: Mapping[str, Kind]) -> StoredColumns:
        positions = positions_of(kinds, self.names, self.label)
        floats, count = self._short_floats(positions.values()), len(self._columns)
        return StoredColumns(
            {
                n: floats[at] if at in floats else self._read(at - count)
                for n, at in positions.items()
            }
        )

    def holds_text(self, name: str) -> bool:
        at = self._places[name]
        is_category = at < 0 and self._frame.dtypes.iloc[at].name == "category"
        return is_category or super().holds_text(name)

    def _short_floats(self, positions: Collection[int]) -> dict[int, Column]:
        """A wide table's numbers in one call. To take a short column costs more than to copy it."""
        if len(positions) < MANY_COLUMNS or len(self._frame) > SHORT_ROWS:
            return {}
        dtypes = self._frame.dtypes.tolist()
        places = [at for at in positions if at < len(dtypes) and dtypes[at] == np.float64]
        values = self._frame.iloc[:, places].to_numpy()
        return dict(zip(places, map(Column, values.T), strict=True))

    def _read(self, at: int) -> Any:
        index = self._frame.index
        if at < 0 or not hasattr(index, "levels"):
            return _from_pandas(self._frame.iloc[:, at] if at < 0 else index)
        level = self._levels[at][1]
        return _with_codes(index.levels[level], index.codes[level])


def _with_codes(distinct: Any, codes: Array, ordered: bool = False) -> Column:
    if distinct.inferred_type in ("string", "interval"):
        return Column(distinct.astype(str).to_numpy(object), np.asarray(codes), None, ordered)
    raw = _from_pandas(distinct)
    column = raw if isinstance(raw, Column) else from_arrow(raw)
    codes = np.asarray(codes) if column.codes is None else look_up(column.codes, codes)
    return replace(column, codes=codes, ordered=ordered)


def _from_pandas(values: Any) -> Any:
    """A Series or an Index as a stored column."""
    import pandas as pd

    dtype = values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return Column(values.to_numpy())
    if isinstance(dtype, pd.PeriodDtype):
        return Column(values.array.to_timestamp().to_numpy())
    if isinstance(dtype, pd.CategoricalDtype):
        return _with_codes(dtype.categories, values.array.codes, bool(dtype.ordered))
    # Arrow would move Python's datetimes all to the first one's offset, and naive ones to UTC.
    kind = pd.api.types.infer_dtype(values)
    if isinstance(dtype, np.dtype) and kind not in ("string", "floating", "boolean", "decimal"):
        codes, distinct = pd.factorize(values.to_numpy())
        return Column(distinct, codes)
    if isinstance(dtype, pd.SparseDtype | pd.IntervalDtype):
        return _from_pandas(pd.Series(np.asarray(values)))
    return pa.array(values, from_pandas=True)


class ArrowSchema:
    """The names of an Arrow schema, and what pandas noted of its columns."""

    def __init__(self, schema: Any) -> None:
        self.fields = list(schema)
        noted = json.loads((schema.metadata or {}).get(b"pandas", "{}"))
        self._noted = {c.get("field_name") or c["name"]: c for c in noted.get("columns", [])}
        levels = noted.get("index_columns", [])
        self._ranges = [at for at in levels if isinstance(at, dict) and at["name"] is not None]
        self.names = [
            LEVEL_JOINER.join(filter(None, two.groups()))
            if (two := _TWO_LEVELS.fullmatch(n))
            else n.strip()
            for n in schema.names
        ]
        ranges = [str(level["name"]) for level in self._ranges]
        self.index = [n for n in schema.names if n in levels or n.startswith("__index_level_")]
        self.index += [name for name in ranges if name not in self.names]
        self.names += [name for name in ranges if name not in self.names]

    def column(self, position: int, table: Any, rows: Array | None = None) -> Any:
        """A stored column from a table that has its field. `rows` are its places in the whole."""
        if position >= len(self.fields):  # a RangeIndex is noted, and not stored
            rows = np.arange(len(table)) if rows is None else rows
            return Column(self._ranges[0]["start"] + self._ranges[0]["step"] * rows)
        name = self.fields[position].name
        array, noted = table[name], self._noted.get(name, {})
        if period := re.fullmatch(r"period\[(.*)\]", str(noted.get("numpy_type"))):
            import pandas as pd

            ordinals = pa.chunked_array(
                [getattr(c, "storage", c) for c in array.chunks], pa.int64()
            )
            periods = pd.PeriodIndex.from_ordinals(ordinals.fill_null(pd.NaT.value), freq=period[1])
            return _from_pandas(periods)
        details = noted.get("metadata") or {}
        if details.get("ordered") or getattr(self.fields[position].type, "ordered", False):
            return replace(from_arrow(array), ordered=True)
        zone = details.get("timezone")
        if zone and pa.types.is_timestamp(array.type):  # fastparquet stores UTC, and notes the zone
            return array.cast(pa.timestamp(array.type.unit, zone))
        return array


class ArrowTable(Container):
    def __init__(self, table: Any, label: str, options: ReadOptions) -> None:
        self._table, self._schema = table, ArrowSchema(table.schema)
        self.label, self.options = label, options

    @property
    def names(self) -> list[str]:
        return self._schema.names

    @property
    def index(self) -> list[str]:
        return self._schema.index

    def head(self, name: str) -> Sequence[object]:
        first = self._table.slice(0, HEAD_ROWS)
        return python_values(self._schema.column(self.names.index(name), first))

    def stored(self, kinds: Mapping[str, Kind]) -> StoredColumns:
        positions = positions_of(kinds, self.names, self.label)
        return StoredColumns(
            {name: self._schema.column(at, self._table) for name, at in positions.items()}
        )


def python_values(raw: Any) -> Sequence[object]:
    """The values of a short stored column."""
    if not isinstance(raw, Column) and pa.types.is_nested(raw.type):
        return []
    column = raw if isinstance(raw, Column) else from_arrow(raw)
    return [column.at(row) for row in range(len(column))]


def feather_file(content: bytes, label: str, options: ReadOptions) -> ArrowTable:
    with refusing_damage(label, "Feather"):
        table = pa.ipc.open_file(pa.py_buffer(content)).read_all()
        table.validate(full=True)  # The format has no checksum, and damage can point anywhere.
    return ArrowTable(table, label, options)


class PolarsFrame(Container):
    def __init__(self, frame: Any, label: str, options: ReadOptions) -> None:
        self._frame = frame.collect() if hasattr(frame, "collect") else frame.clone()
        self.label, self.options = label, options

    @property
    def names(self) -> list[str]:
        return list(self._frame.columns)

    def head(self, name: str) -> Sequence[object]:
        return list(self._frame.get_column(name).head(HEAD_ROWS))

    def stored(self, kinds: Mapping[str, Kind]) -> StoredColumns:
        positions = positions_of(kinds, self.names, self.label)
        return StoredColumns(
            {name: _from_polars(self._frame.to_series(at)) for name, at in positions.items()}
        )


def _from_polars(series: Any) -> Any:
    import polars as pl

    dtype = series.dtype
    if dtype in (pl.Float64, pl.Float32):
        return Column(series.to_numpy())
    if dtype == pl.Object or "Int128" in str(dtype):  # Arrow has neither
        return Column(np.fromiter(series, object, len(series)))
    if isinstance(dtype, pl.Categorical) and hasattr(getattr(dtype, "categories", 0), "to_series"):
        words = dtype.categories.to_series().to_arrow()  # Polars' own export codes every row again
        return pa.DictionaryArray.from_arrays(series.to_physical().to_arrow(), words, safe=False)
    has_views = int(pa.__version__.split(".")[0]) >= 18  # before, Arrow could not cast them
    level = pl.CompatLevel.newest() if has_views else pl.CompatLevel.oldest()
    return series.to_frame().to_arrow(compat_level=level).column(0)
