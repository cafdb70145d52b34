"""Arrow arrays as columns. Arrow's own `to_numpy` would import pandas, which takes a second."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from metricforge.arrays import Array, is_sorted, look_up, run_bounds
from metricforge.errors import MetricForgeError
from metricforge.io.table import Column, WrittenOffsets, Zone
from metricforge.threads import all_threads, in_order

PIECE_ROWS = 1_000_000
CYCLE_PROBE_ROWS = 200_000
UTC_SPELLINGS = ("+00:00", "-00:00", "Etc/UTC", "utc", "Z", "GMT", "Etc/GMT")


def from_arrow(data: Any, exact: bool = True) -> Column:
    """An array or chunked array as a column. Unless `exact`, integers with gaps become floats."""
    if data.null_count == len(data):
        return Column(np.full(len(data), np.nan))
    has_gaps = data.null_count and not pa.types.is_floating(data.type)
    if pa.types.is_dictionary(data.type) or is_text(data.type) or (exact and has_gaps):
        values, codes = encoded(data)
        ordered = getattr(data.type, "ordered", False)
        return Column(_to_numpy(values), codes, _zone(values.type), ordered)
    pieces = [_to_numpy(chunk) for chunk in _chunks(data)]
    return Column(np.concatenate(pieces) if pieces[1:] else pieces[0], zone=_zone(data.type))


def encoded(data: Any) -> tuple[Any, Array]:
    """The distinct values as an Arrow array, and each row's code."""
    chunks = _chunks(data)
    return (
        _unify(chunks) if pa.types.is_dictionary(data.type) else _encode(pa.chunked_array(chunks))
    )


def text_array(texts: Sequence[str]) -> Any:
    """`pa.array` would import pandas."""
    data = [text.encode(errors="replace") for text in texts]
    ends = np.cumsum([0, *map(len, data)], dtype=np.int64)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(data))]
    return pa.Array.from_buffers(pa.large_string(), len(data), buffers)


def taken(texts: Any, rows: Array) -> Any:
    return texts.cast(pa.large_string()).take(_bits(rows))


def _chunks(data: Any) -> list[Any]:
    return [c for c in data.chunks if len(c)] if isinstance(data, pa.ChunkedArray) else [data]


def coded(column: Column) -> Column:
    """The column as a list of values and a code for each row."""
    if column.codes is not None:
        return column
    values = column.values
    if values.dtype.kind == "b":
        return Column(np.array([False, True]), values.view(np.int8))
    if not len(values):
        return replace(column, codes=np.empty(0, np.int8))
    if values.dtype.kind in "iu":
        low, high = int(values.min()), int(values.max())
        if high - low < 1024 and high < 2**63 - 1:
            codes: Array = np.subtract(values, low, dtype=np.int64).astype(np.int16)
            return Column(np.arange(low, high + 1), codes)
    numbers = values.view(np.int64) if values.dtype.kind == "M" else values  # NaT is the lowest
    if numbers.dtype.kind in "iu" and is_sorted(numbers) and values[0] == values[0]:
        bounds = run_bounds(numbers)
        narrow = np.int16 if len(bounds) < 2**15 else np.int32
        codes = np.arange(len(bounds) - 1, dtype=narrow).repeat(np.diff(bounds))
        return Column(values[bounds[:-1]], codes, column.zone)
    if values.dtype.kind == "f":
        values = values + 0.0  # one zero, not two
    distinct, codes = _encode(pa.chunked_array([_bits(values)]))
    distinct = _to_numpy(distinct).view(values.dtype)
    missing = distinct != distinct
    if missing.any():
        codes = np.where(missing, -1, np.cumsum(~missing) - 1).take(codes)
    return Column(distinct[~missing], codes, column.zone)


def wall_clock(moments: Array, zone: Zone | None) -> Array:
    """UTC timestamps as the clock in `zone` showed them."""
    if zone is None:
        return moments
    if isinstance(zone, WrittenOffsets):
        return np.asarray(moments + zone.offsets[zone.since.searchsorted(moments, "right") - 1])
    import pyarrow.compute as pc

    unit = np.datetime_data(moments.dtype)[0]
    return _to_numpy(pc.local_timestamp(_bits(moments).view(pa.timestamp(unit, zone))))


def is_text(dtype: Any) -> bool:
    """Dictionary-encoded or not."""
    dtype = dtype.value_type if pa.types.is_dictionary(dtype) else dtype
    return dtype in (pa.string(), pa.large_string(), pa.string_view())


def _zone(dtype: Any) -> str | None:
    zone: str | None = getattr(dtype, "tz", None)
    return "UTC" if zone in UTC_SPELLINGS else zone


def _bits(values: Array) -> Any:
    buffer = pa.py_buffer(np.ascontiguousarray(values).view(np.uint8))
    return pa.Array.from_buffers(
        pa.type_for_alias(f"int{8 * values.itemsize}"), len(values), [None, buffer]
    )


def _to_numpy(array: Any, missing: float = np.nan) -> Array:
    dtype = array.type
    if pa.types.is_timestamp(dtype):
        return _to_numpy(array.view(pa.int64())).view(f"M8[{dtype.unit}]")
    if pa.types.is_date(dtype):
        return _to_numpy(array.cast(pa.timestamp("s")))
    if pa.types.is_decimal(dtype):
        return _to_numpy(array.cast(pa.float64()))
    if pa.types.is_boolean(dtype):
        flags = _to_numpy(array.cast(pa.int8()))
        return flags if array.null_count else flags.view(bool)
    if pa.types.is_nested(dtype):
        raise MetricForgeError(f"it holds {dtype}, where one plain value a row is needed")
    if not (pa.types.is_integer(dtype) or pa.types.is_floating(dtype)):
        return np.array(array.to_pylist(), dtype=object)
    bare = pa.Array.from_buffers(dtype, len(array), [None, array.buffers()[1]], 0, array.offset)
    values: Array = np.from_dlpack(bare)
    if array.null_count:
        values = values.astype(np.float64 if np.isnan(missing) else np.int64)
        values[np.flatnonzero(_to_numpy(array.is_null()))] = missing
    return values


def _unify(chunks: list[Any]) -> tuple[Any, Array]:
    """Dictionary arrays as one dictionary, and codes into it."""
    dictionaries = [chunk.dictionary for chunk in chunks]
    codes = [_to_numpy(chunk.indices, missing=-1) for chunk in chunks]
    codes = [c.view(np.int32) if c.dtype == np.uint32 else c for c in codes]
    codes = [c.astype(np.int32) if c.dtype.kind == "u" else c for c in codes]
    first = dictionaries[0]
    if not first.null_count and all(first.equals(other) for other in dictionaries[1:]):
        return first, np.concatenate(codes) if codes[1:] else codes[0]
    united = pa.concat_arrays(dictionaries).dictionary_encode()
    narrow = np.min_scalar_type(-len(united.dictionary) - 1)
    ends = np.cumsum([len(dictionary) for dictionary in dictionaries])
    places = np.split(_to_numpy(united.indices, missing=-1).astype(narrow), ends[:-1])
    return united.dictionary, np.concatenate([*map(look_up, places, codes)])


def _encode(array: Any) -> tuple[Any, Array]:
    """Distinct values and codes. Comparing is far cheaper than hashing, so look for a cycle."""
    values, codes = _unify(array[:CYCLE_PROBE_ROWS].dictionary_encode().chunks)
    if len(array) <= CYCLE_PROBE_ROWS:
        return values, codes
    cycle = len(values)
    if 0 < cycle < CYCLE_PROBE_ROWS and array[cycle:].equals(array[:-cycle]):
        first = codes[:cycle].astype(np.min_scalar_type(-cycle))
        return values, np.tile(first, -(-len(array) // cycle))[: len(array)]
    pieces = [array[start : start + PIECE_ROWS] for start in range(0, len(array), PIECE_ROWS)]
    encoded = in_order(
        lambda piece: piece.dictionary_encode().combine_chunks(), pieces, all_threads()
    )
    return _unify(list(encoded))
