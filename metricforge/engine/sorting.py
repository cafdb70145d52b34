"""The values of many groups, each in ascending order."""

from collections.abc import Sequence

import numpy as np

from metricforge.arrays import Array, Index, counting, ranges, read_only
from metricforge.engine.groups import Groups, Segments
from metricforge.engine.selecting import Selector
from metricforge.threads import lazy

# Fractional weights that should meet exactly at a quantile miss it by their rounding.
BOUNDARY_ROUNDING = 1e-10
SORTED_AT_ONCE = 16_384


class SortedRows:
    """Whole rows of many groups, one group after another, ascending within each.

    Arrays such as `values` have an element for each row; reductions give one for each group.
    """

    def __init__(
        self,
        columns: Sequence[Array],
        groups: Groups,
        weights: Array | None,
        arrangement: tuple[Array, Array | None] | None = None,
    ) -> None:
        """Sorts by the first column, which holds no NaN, once something asks for the order.

        Rows that are already sorted bring their `arrangement`, and weights in that order.
        """
        self._columns, self._unsorted = columns, (groups, weights)
        self.groups = groups if isinstance(groups, Segments) else Segments.of(groups.sizes)
        self._weighted, self._arrangement = weights is not None, arrangement
        self._sorted_weights = None if arrangement is None else weights
        self.has_weights = weights is not None  # of the data's own, and not only a resample's

    def _arranged(self) -> tuple[Array, Array | None]:
        if self._arrangement is None:
            groups, weights = self._unsorted
            order, ties = _sort_within(self._columns[0].astype(np.float64, copy=False), groups)
            self._sorted_weights = None if weights is None else weights.take(order)
            self._arrangement = order, ties
        return self._arrangement

    @property
    def order(self) -> Array:
        """Where each row stands in the columns."""
        return self._arranged()[0]

    @property
    def _ties(self) -> Array | None:
        """Whether each row's value equals the next row's; None if none does."""
        return self._arranged()[1]

    @property
    def _weights(self) -> Array | None:
        if self._weighted:
            self._arranged()
        return self._sorted_weights

    @lazy
    def values(self) -> Array:
        return read_only(self._columns[0].take(self.order))

    @lazy
    def carried(self) -> tuple[Array, ...]:
        """The further operands of `sorted_rows`, in the same order."""
        return tuple(read_only(column.take(self.order)) for column in self._columns[1:])

    @property
    def weights(self) -> Array:
        return np.broadcast_to(1.0, len(self.order)) if self._weights is None else self._weights

    @property
    def has_ties(self) -> bool:
        return self._ties is not None

    @lazy
    def total(self) -> Array:
        """The weight of each group."""
        if self._weights is None:
            return read_only(self.groups.counts)
        return read_only(self.groups.sum(self._weights))

    def sum(self, values: Array) -> Array:
        """Each group's weighted sum."""
        return self.groups.sum(values if self._weights is None else values * self._weights)

    def spread(self, per_group: Array) -> Array:
        """For each row, its group's value."""
        return self.groups.spread(per_group)

    @lazy
    def before(self) -> Array:
        """The weight of the group's rows that stand before each row."""
        if self._weights is None:
            return read_only(self.groups.positions)
        return read_only(self.groups.cumsum(self._weights) - self._weights)

    @lazy
    def span(self) -> tuple[Array, Array]:
        """For each row, the weight of the lower values, and of the equal ones, its own included."""
        if self._ties is None:
            return self.before, self.weights
        if np.count_nonzero(self._ties) > len(self._ties) // 4:
            runs = Segments(np.append(0, np.flatnonzero(~self._ties) + 1))
            equal = runs.sizes + 0.0 if self._weights is None else runs.sum(self._weights)
            return read_only(runs.spread(self.before[runs.starts])), read_only(runs.spread(equal))
        first, stop = _runs(self._ties)  # few enough to patch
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
        ties = None
        if self._ties is not None and len(rows):
            lower = self.span[0].take(rows)
            ties = np.append(lower[1:] == lower[:-1], False)
            ties[groups.bounds[1:] - 1] = False
            ties = ties if ties.any() else None
        chosen = SortedRows(self._columns, groups, weights, (self.order.take(rows), ties))
        chosen.has_weights = self.has_weights
        return chosen

    @lazy
    def _selector(self) -> Selector:
        return Selector(self._columns[0])

    def at(self, position: Array) -> Array:
        """Each group's value at a position on the line from 0 to its total weight."""
        groups = self.groups
        if self._arrangement is None and not self._weighted and groups.size == 1 < groups.longest:
            # One value of one group needs no sort.
            place = int(np.clip(np.nan_to_num(position[0]), 0, groups.longest - 1))
            return np.array([self._selector.nth(place)])
        if self._weights is None:
            steps = np.floor(position)
        elif groups.size == 1:
            steps = self.before.searchsorted(position, "right") - 1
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


def _sort_within(values: Array, groups: Groups) -> tuple[Array, Array | None]:
    """The order by group and then value, and whether each row's value equals the next.

    Sorting integers is several times faster than `argsort`. So group, the value's leading bits and
    position share one integer, and the few rows that those bits cannot tell apart are mended after.
    """
    count = len(values)
    if count < 2 or (isinstance(groups, Segments) and groups.longest == 1):
        return counting(count), None
    # Groups of one length are sorted as the rows of a table, and need no bits of their own.
    even = isinstance(groups, Segments) and groups.shortest == groups.longest >= 64
    position_bits = (count - 1).bit_length()
    group_bits = 0 if even else (groups.size - 1).bit_length()
    positions = (1 << position_bits) - 1
    keys = _ordered_bits(values, group_bits)
    keys &= 2**64 - 1 - positions
    keys |= counting(count).view(np.uint64)
    if group_bits:
        keys |= groups.spread(np.arange(groups.size, dtype=np.uint64) << 64 - group_bits)
    if even or not isinstance(groups, Segments):
        keys.reshape(groups.size if even else 1, -1).sort(axis=1)
    else:  # a few groups at a time, since short sorts take fewer steps for each row
        cuts = groups.bounds[groups.bounds.searchsorted(np.arange(0, count, SORTED_AT_ONCE))]
        for piece in np.split(keys, np.unique(cuts)):
            piece.sort()
    order = (keys & positions).view(np.intp)
    keys >>= position_bits
    alike = np.zeros(count, dtype=bool)
    np.equal(keys[1:], keys[:-1], out=alike[:-1])
    if even:
        alike[groups.shortest - 1 :: groups.shortest] = False
    return order, _mend(values, order, alike) if alike.any() else None


def _mend(values: Array, order: Array, alike: Array) -> Array | None:
    """Order each run of rows that looked alike by its whole values, and return the true ties."""
    many = np.count_nonzero(alike) > len(alike) // 4
    near: Index = slice(0, len(alike) - 1) if many else np.flatnonzero(alike)

    def neighbours() -> tuple[Array, Array]:
        if many:
            ordered = values.take(order)
            return ordered[:-1], ordered[1:]
        return values.take(order[near]), values.take(order[1:][near])

    this, following = neighbours()
    misplaced = np.flatnonzero((this > following) & alike[near])
    misplaced = misplaced if isinstance(near, slice) else near[misplaced]
    if len(misplaced):
        first, stop = _runs(alike)
        mended = np.unique(np.searchsorted(first, misplaced, side="right") - 1)
        rows, runs = ranges(first[mended], stop[mended]), Segments.of((stop - first)[mended])
        order[rows] = order[rows][np.lexsort((values.take(order[rows]), runs.codes))]
        this, following = neighbours()
    alike[near] &= this == following
    return alike if alike.any() else None


def _runs(joined: Array) -> tuple[Array, Array]:
    """Where each run of two or more rows starts and stops, given which are joined to the next."""
    edges = np.flatnonzero(np.diff(joined, prepend=False))
    return edges[::2], edges[1::2] + 1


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
