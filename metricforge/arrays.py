"""Array helpers that the data layer and the engine share."""

from collections.abc import Sequence
from functools import cache
from math import isnan
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Index: TypeAlias = Array | slice


def read_only(values: Array) -> Array:
    """A view that cannot be written through; the original stays as it was."""
    view = values.view()
    view.setflags(write=False)
    return view


def counting(count: int) -> Array:
    """0, 1, 2 and so on. Read-only, since blocks share it."""
    return _counting(count.bit_length())[:count] if count < 2**20 else np.arange(count)


@cache
def _counting(bits: int) -> Array:
    return read_only(np.arange(2**bits))


def pick(values: Array, index: Index) -> Array:
    """`values[index]` along the first axis, by the faster route for an array of positions."""
    if isinstance(index, slice):
        return values[index]
    if is_uniform(values):
        return np.broadcast_to(values[:1], len(index))
    # `take` would first copy the whole of a strided array.
    return values.take(index, axis=0) if values.flags.c_contiguous else values[index]


def is_uniform(values: Array) -> bool:
    """Whether it is one broadcast value, which takes no memory."""
    return values.strides == (0,) and len(values) > 0


def end_to_end(pieces: Sequence[Array]) -> Array:
    if all(is_uniform(piece) and piece[0] == pieces[0][0] for piece in pieces):
        return np.broadcast_to(pieces[0][0], sum(map(len, pieces)))
    return np.concatenate(pieces)


def look_up(table: Array, codes: Array, missing: float = -1) -> Array:
    """`table[codes]`, and `missing` where a code is -1."""
    return np.concatenate([table, np.full(1, missing, table.dtype)]).take(codes)


def as_floats(values: Array) -> Array:
    """As float64, and not copied if they are. Bytes convert faster than booleans do."""
    return (values.view(np.uint8) if values.dtype.kind == "b" else values).astype(
        np.float64, copy=False
    )


def has_nan(values: Array) -> bool:
    return values.dtype.kind == "f" and values.size > 0 and isnan(np.minimum.reduce(values, None))


def repeated(values: Array, times: int) -> Array:
    """Each value so many times. Unlike `np.repeat`, this lets other threads run."""
    table = np.empty((len(values), times), values.dtype)
    table[:] = values[:, None]
    return table.ravel()


def run_bounds(values: Array) -> Array:
    """Where each run of equal neighbours starts, and then the length."""
    starts = np.ones(len(values) + 1, dtype=bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:-1])
    return np.flatnonzero(starts)


def bounds_of(sizes: Array) -> Array:
    """0 and then the running total: where pieces of these sizes start and stop."""
    bounds = np.zeros(len(sizes) + 1, dtype=np.intp)
    np.cumsum(sizes, out=bounds[1:])
    return bounds


def ranges(starts: Array, stops: Array) -> Index:
    """The positions of every range, end to end."""
    if np.array_equal(starts[1:], stops[:-1]):
        return slice(int(starts[0]), int(stops[-1]))
    sizes = stops - starts
    bounds = bounds_of(sizes)
    positions: Array = np.repeat(starts - bounds[:-1], sizes) + np.arange(bounds[-1])
    return positions


def is_sorted(values: Array) -> bool:
    sample = values[:: max(1, len(values) // 64)]  # most unsorted input fails here, at no cost
    return bool((sample[1:] >= sample[:-1]).all() and (values[1:] >= values[:-1]).all())


def stable_sort(codes: Array, limit: int) -> tuple[Array, Array]:
    """The order that sorts whole numbers in `range(limit)`, ties in place, and them sorted.

    Sorting values is several times faster than `argsort`, so each position rides in the low bits.
    """
    position_bits = max(1, (len(codes) - 1).bit_length())
    bits = position_bits + int(limit - 1).bit_length()
    if bits > 63:
        order = np.argsort(codes, kind="stable")
        return order, codes[order]
    keys: Array = codes.astype(np.uint32 if bits <= 32 else np.int64)
    keys <<= position_bits
    keys |= np.arange(len(codes), dtype=keys.dtype)
    keys.sort()
    order = (keys & ((1 << position_bits) - 1)).astype(np.intp, copy=False)
    keys >>= position_bits
    return order, keys


def renumber(codes: Array, limit: int) -> tuple[Array, Array]:
    """The distinct numbers in ascending order, and the place of each of `codes` among them."""
    codes = codes.astype(np.intp, copy=False)  # callers multiply the places, which must not wrap
    if limit > 4 * len(codes) + 1024:
        return np.unique(codes, return_inverse=True)
    seen = np.zeros(limit, dtype=bool)
    seen[codes] = True
    distinct = np.flatnonzero(seen)
    return distinct, codes if len(distinct) == limit else (np.cumsum(seen) - 1).take(codes)


def whole_if_possible(number: float) -> float:
    """An int where the number is whole, so that it can count and index."""
    return round(number) if abs(number - round(number)) < 1e-9 else float(number)
