"""The values of many groups, each in ascending order."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from metricforge.arrays import Array, ranges, read_only, run_bounds
from metricforge.engine.groups import Groups, Segments

# Fractional weights that should meet exactly at a quantile miss it by their rounding.
BOUNDARY_ROUNDING = 1e-10


class SortedRows:
    """Whole rows of many groups, one group after another, ascending within each.

    Arrays such as `values` have an element for each row; reductions give one for each group.
    """

    def __init__(
        self,
        columns: Sequence[Array],
        order: Array,
        ties: Array,
        groups: Segments,
        weights: Array | None,
    ) -> None:
        self._columns = columns
        self.order = order  # where each row stands in `columns`
        self._ties = ties  # the rows whose value equals the next row's
        self.groups = groups
        self._weights = weights

    @classmethod
    def sort(cls, columns: Sequence[Array], groups: Groups, weights: Array | None) -> "SortedRows":
        """Sorts by the first column, which holds no NaN."""
        order, ties = _sort_within(columns[0].astype(np.float64, copy=False), groups)
        segments = groups if isinstance(groups, Segments) else Segments.of(groups.sizes)
        return cls(columns, order, ties, segments, None if weights is None else weights.take(order))

    @cached_property
    def values(self) -> Array:
        return read_only(self._columns[0].take(self.order))

    @cached_property
    def carried(self) -> tuple[Array, ...]:
        """The further operands of `sorted_rows`, in the same order."""
        return tuple(read_only(column.take(self.order)) for column in self._columns[1:])

    @property
    def weights(self) -> Array:
        return np.broadcast_to(1.0, len(self.order)) if self._weights is None else self._weights

    @property
    def has_ties(self) -> bool:
        return len(self._ties) > 0

    @cached_property
    def total(self) -> Array:
        """The weight of each group."""
        if self._weights is None:
            return read_only(self.groups.sizes.astype(np.float64))
        return read_only(self.groups.sum(self._weights))

    def sum(self, values: Array) -> Array:
        """Each group's weighted sum."""
        return self.groups.sum(values if self._weights is None else values * self._weights)

    def spread(self, per_group: Array) -> Array:
        """For each row, its group's value."""
        return self.groups.spread(per_group)

    @cached_property
    def before(self) -> Array:
        """The weight of the group's rows that stand before each row."""
        if self._weights is None:
            return read_only(self.groups.positions)
        return read_only(self.groups.cumsum(self._weights) - self._weights)

    @cached_property
    def span(self) -> tuple[Array, Array]:
        """For each row, the weight of the lower values, and of the equal ones, its own included."""
        if not len(self._ties):
            return self.before, self.weights
        first, stop = _runs(self._ties)
        rows, tied = ranges(first, stop), Segments.of(stop - first)
        lower, equal = self.before.copy(), self.weights.copy()
        lower[rows] = tied.spread(lower[first])
        equal[rows] = tied.spread(tied.sizes if self._weights is None else tied.sum(equal[rows]))
        return read_only(lower), read_only(equal)

    def take(self, rows: Array) -> "SortedRows":
        """Only the rows at these ascending positions."""
        weights = None if self._weights is None else self._weights.take(rows)
        return self.regrouped(rows, self.groups.subset(rows), weights)

    def regrouped(self, rows: Array, groups: Segments, weights: Array | None) -> "SortedRows":
        """These rows, ascending within each new group, without sorting again."""
        ties = self._ties
        if len(ties):
            lower = self.span[0].take(rows)
            same = np.append(lower[1:] == lower[:-1], False)
            same[groups.bounds[1:] - 1] = False
            ties = np.flatnonzero(same)
        return SortedRows(self._columns, self.order.take(rows), ties, groups, weights)

    def at(self, position: Array) -> Array:
        """Each group's value at a position on the line from 0 to its total weight."""
        groups = self.groups
        if self._weights is None:
            steps = np.floor(position)
        else:
            steps = groups.sum(self.before <= groups.spread(position)) - 1
        filled = np.flatnonzero(groups.sizes)
        rows = groups.starts[filled] + np.clip(steps[filled], 0, groups.sizes[filled] - 1)
        found = np.full(groups.size, np.nan)
        found[filled] = self._columns[0].take(self.order.take(rows.astype(np.intp)))
        return found

    def quantile(self, q: float) -> Array:
        """The value with a share `q` of the weight below it; on a boundary, the midpoint."""
        position = self.total * q
        sides = [self.at(position * (1 + side * BOUNDARY_ROUNDING)) for side in (-1, 1)]
        middle: Array = (sides[0] + sides[1]) / 2
        return middle


def _sort_within(values: Array, groups: Groups) -> tuple[Array, Array]:
    """The order by group and then value, and the positions whose value equals the next.

    Sorting integers is several times faster than `argsort`. So group, the value's leading bits and
    position share one integer, and the few rows that those bits cannot tell apart are mended after.
    """
    count = len(values)
    if count < 2 or (isinstance(groups, Segments) and groups.longest == 1):
        return np.arange(count), np.arange(0)
    # Groups of one length are sorted as the rows of a table, and need no bits of their own.
    even = isinstance(groups, Segments) and groups.shortest == groups.longest >= 64
    position_bits = (count - 1).bit_length()
    group_bits = 0 if even else (groups.size - 1).bit_length()
    positions = (1 << position_bits) - 1
    keys = _ordered_bits(values, group_bits)
    keys &= 2**64 - 1 - positions
    keys |= _counting(count)
    if group_bits:
        keys |= groups.spread(np.arange(groups.size, dtype=np.uint64) << 64 - group_bits)
    keys.reshape(groups.size if even else 1, -1).sort(axis=1)
    order = (keys & positions).view(np.intp)
    keys >>= position_bits
    alike = keys[1:] == keys[:-1]
    if even:
        alike[groups.shortest - 1 :: groups.shortest] = False
    near = np.flatnonzero(alike)
    if not len(near):
        return order, near
    this, following = values.take(order.take(near)), values.take(order[1:].take(near))
    misplaced = np.flatnonzero(this > following)
    if len(misplaced):
        first, stop = _runs(near)
        mended = np.unique(np.searchsorted(first, near[misplaced], side="right") - 1)
        rows, runs = ranges(first[mended], stop[mended]), Segments.of((stop - first)[mended])
        order[rows] = order[rows][np.lexsort((values.take(order[rows]), runs.codes))]
        this, following = values.take(order.take(near)), values.take(order[1:].take(near))
    tied = this == following
    return order, near if tied.all() else near[tied]


def _runs(joined: Array) -> tuple[Array, Array]:
    """Where each run of rows starts and stops, given the rows that are joined to the next."""
    bounds = run_bounds(joined - np.arange(len(joined)))
    return joined[bounds[:-1]], joined[bounds[1:] - 1] + 2


def _ordered_bits(values: Array, spare: int) -> Array:
    """Unsigned integers that never fall as the values rise, with `spare` leading bits left 0."""
    signed = (values + 0.0).view(np.int64)  # adding zero turns -0.0 into 0.0
    keys: Array = signed.view(np.uint64)
    lowest, used = int(signed.min()), 64
    if lowest < 0:  # negative floats count backwards, and belong before the others
        flips = signed >> 63
        flips |= -(2**63)
        signed ^= flips
    else:  # the bits that all share tell nothing
        signed -= lowest
        used = max(1, int(signed.max()).bit_length())
    if used + spare > 64:
        keys >>= used + spare - 64
    elif used + spare < 64:
        keys <<= 64 - used - spare
    return keys


def _counting(count: int) -> Array:
    return _COUNTING[:count] if count <= len(_COUNTING) else np.arange(count, dtype=np.uint64)


_COUNTING = read_only(np.arange(2**18, dtype=np.uint64))
