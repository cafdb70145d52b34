"""Ways in which the elements of an array fall into groups, each with its fastest reduction."""

from functools import lru_cache

import numpy as np

from metricforge.arrays import Array, as_floats, bounds_of, counting, is_uniform, repeated
from metricforge.threads import lazy

SHORT = 16  # so few elements are not worth a loop of their own
# NumPy keeps the interpreter's lock through up to 500 dot products, however long they are.
DOTS_AT_ONCE = 512
ADDED_IN_TURN = 8192  # longer sums are added in pairs, which is slower but rounds less


class Groups:
    """Any assignment: element i is in group `codes[i]`. The subclasses are special cases."""

    singletons = False  # element i is alone in group i
    is_table = False  # the groups are its rows or its columns, so a dot needs no products
    scatters = True  # each element is added on its own, as a float
    shortest = 0  # no group is smaller, as far as is known without counting

    def __init__(self, codes: Array, size: int) -> None:
        self.codes = codes.astype(np.intp, copy=False)
        self.size = size

    @lazy
    def sizes(self) -> Array:
        return np.bincount(self.codes, minlength=self.size)

    @lazy
    def counts(self) -> Array:
        """The sizes as float64, shared by every state that counts all rows."""
        return np.broadcast_to(1.0, self.size) if self.singletons else self.sizes + 0.0

    def sum(self, values: Array) -> Array:
        """Each group's total, as float64."""
        totals = np.zeros((self.size, *values.shape[1:]))
        np.add.at(totals, self.codes, as_floats(values))
        return totals

    def dot(self, first: Array, second: Array) -> Array:
        """Each group's sum of products."""
        return self.sum(first * second)

    def maximum(self, values: Array) -> Array:
        """Each group's highest value that is not NaN; NaN if it has none."""
        highest = np.full(self.size, np.nan)
        np.fmax.at(highest, self.codes, values)
        return highest

    def spread(self, per_group: Array) -> Array:
        """For each element, its group's value."""
        return per_group.take(self.codes)

    def subset(self, index: Array) -> "Groups":
        """The same groups, with only the elements at these ascending positions."""
        return Groups(self.codes.take(index), self.size)


class Segments(Groups):
    """Group g is the stretch `bounds[g]:bounds[g + 1]`, which may be empty."""

    scatters = False

    def __init__(self, bounds: Array, sizes: Array | None = None) -> None:
        self.bounds = bounds
        self.starts = bounds[:-1]
        self.size = len(bounds) - 1
        self.sizes = bounds[1:] - bounds[:-1] if sizes is None else sizes
        distinct = self.sizes[:1] if is_uniform(self.sizes) else self.sizes
        self.shortest, self.longest = int(distinct.min()), int(distinct.max())
        self.singletons = self.shortest == self.longest == 1
        self.is_table = self.shortest == self.longest >= SHORT

    @classmethod
    def of(cls, sizes: Array) -> "Segments":
        return cls(bounds_of(sizes), sizes)

    @classmethod
    def each_alone(cls, count: int) -> "Segments":
        return cls(counting(count + 1), np.broadcast_to(1, count))

    @lazy
    def codes(self) -> Array:
        return self.spread(np.arange(self.size))

    @lazy
    def filled(self) -> Array:
        """Which cells have an element, in a table with a row for each group."""
        narrow = _counter(self.longest)
        return np.arange(self.longest, dtype=narrow) < self.sizes.astype(narrow)[:, None]

    @lazy
    def positions(self) -> Array:
        """Each element's place within its group, in the narrowest type that holds it."""
        narrow = _counter(self.longest)
        if self.shortest == self.longest:
            return np.tile(np.arange(self.longest, dtype=narrow), self.size)
        # Both wrap around, and their difference is still right.
        places: Array = counting(int(self.bounds[-1])).astype(narrow)
        places -= self.spread(self.starts.astype(narrow))
        return places

    def sum(self, values: Array) -> Array:
        if self.singletons:
            return as_floats(values)
        if values.dtype.kind == "b":
            return self._reduce(np.add, values.view(np.uint8), 0, _counter(self.longest))
        if self.is_table and self.longest <= ADDED_IN_TURN and values.ndim == 1:
            return np.asarray(np.einsum("ij->i", as_floats(values).reshape(self.size, -1)))
        return self._reduce(np.add, values, 0, np.float64)

    def dot(self, first: Array, second: Array) -> Array:
        if not self.is_table:
            return super().dot(first, second)
        if not (length := _dot_length(self.size, self.longest)):
            return _products("ij,ij->i", first, second, self.size)
        pieces = as_floats(first).reshape(-1, 1, length) @ as_floats(second).reshape(-1, length, 1)
        return np.asarray(np.add.reduce(pieces.reshape(self.size, -1), axis=1))

    def maximum(self, values: Array) -> Array:
        return values if self.singletons else self._reduce(np.fmax, values, np.nan, np.float64)

    def _reduce(self, ufunc: np.ufunc, values: Array, empty: float, dtype: type) -> Array:
        if self.shortest:
            return ufunc.reduceat(values, self.starts, dtype=dtype).astype(np.float64, copy=False)
        reduced = np.full((self.size, *values.shape[1:]), float(empty))
        filled = np.flatnonzero(self.sizes)  # reduceat gives an empty stretch its neighbour's value
        reduced[filled] = ufunc.reduceat(values, self.starts[filled], dtype=dtype)
        return reduced

    def spread(self, per_group: Array) -> Array:
        if self.is_table:
            return repeated(per_group, self.longest)
        return per_group if self.singletons else np.repeat(per_group, self.sizes)

    def subset(self, index: Array) -> "Segments":
        if self.size * 16 < len(index):
            return Segments(np.searchsorted(index, self.bounds))
        return Segments.of(np.bincount(self.codes.take(index), minlength=self.size))

    def cumsum(self, values: Array) -> Array:
        """The running total within each group."""
        if self.size == 1:
            return np.cumsum(values, dtype=np.float64)
        # One running total serves all groups. Scaling each by a power of two is exact, and keeps
        # a group of large values from swallowing the digits of the next.
        scale = self.spread(np.ldexp(1.0, np.frexp(self.sum(np.abs(values)))[1]))
        running = np.zeros(len(values) + 1)
        np.cumsum(values / scale, out=running[1:])
        totals: Array = (running[1:] - self.spread(running[self.starts])) * scale
        return totals


class GridColumns(Groups):
    """The elements form a table `size` wide, and each of its columns is a group."""

    is_table, scatters = True, False

    def __init__(self, height: int, size: int) -> None:
        self.height = self.shortest = height
        self.size = size
        self.sizes = np.full(size, height)

    @lazy
    def codes(self) -> Array:
        return self.spread(np.arange(self.size))

    def sum(self, values: Array) -> Array:
        table = values.reshape(self.height, self.size, *values.shape[1:])
        if values.dtype.kind == "b":
            counts: Array = table.view(np.uint8).sum(axis=0, dtype=_counter(self.height))
            return counts.astype(np.float64)
        totals: Array = table.sum(axis=0, dtype=np.float64)
        return totals

    def maximum(self, values: Array) -> Array:
        highest: Array = np.fmax.reduce(values.reshape(self.height, self.size), axis=0)
        return highest

    def dot(self, first: Array, second: Array) -> Array:
        return _products("ij,ij->j", first, second, self.height)

    def spread(self, per_group: Array) -> Array:
        return np.tile(per_group, self.height)


def _products(subscripts: str, first: Array, second: Array, rows: int) -> Array:
    tables = (as_floats(a).reshape(rows, -1) for a in (first, second))
    totals: Array = np.einsum(subscripts, *tables)
    return totals


@lru_cache(maxsize=64)
def _dot_length(rows: int, width: int) -> int:
    """The longest equal pieces of a table's rows that make enough dot products; 0 if none do.

    They are also too short for BLAS to start threads of its own.
    """
    longest = min(width, rows * width // DOTS_AT_ONCE, ADDED_IN_TURN)
    return next((length for length in range(longest, 4 * SHORT, -1) if width % length == 0), 0)


def _counter(most: int) -> type:
    """The narrowest type that can count this far: narrow sums are several times faster."""
    return np.min_scalar_type(most).type
