"""The order of many groups' values.

Sorting plain numbers is several times faster than `argsort`. So a value's leading bits and its
position share one number, and the few rows that those bits cannot tell apart are mended after.
"""

import numpy as np

from metricforge.arrays import Array, Index, counting, ranges, run_bounds
from metricforge.engine.groups import Groups, Segments

SORTED_AT_ONCE = 16_384
LONG_GROUP = 64  # values, which are then worth a sort of their own
MOST_PADDED = 1.3  # cells for each value
MOST_POSITION_BITS = 20  # more leave a float too few of its own
# Added to zeros, so that -0.0 equals 0.0 and neither becomes a subnormal that may be flushed.
NEARLY_ZERO = 1e-300


def sort_within(values: Array, groups: Groups, stable: bool = True) -> tuple[Array, Array | None]:
    """The order by group and then value, and whether each row's value equals the next.

    Ties stay in their order only if `stable`.
    """
    count = len(values)
    if count < 2 or (isinstance(groups, Segments) and groups.longest == 1):
        return counting(count), None
    bits = (count - 1).bit_length()
    keys = None
    if isinstance(groups, Segments) and not stable and bits <= MOST_POSITION_BITS:
        keys = _sorted_floats(values, groups, bits)
    if keys is None:
        keys = _sorted_integers(values, groups, bits)
    order = (keys & (1 << bits) - 1).view(np.intp)
    keys >>= bits
    alike = np.zeros(count, dtype=bool)
    np.equal(keys[1:], keys[:-1], out=alike[:-1])
    if isinstance(groups, Segments):
        alike[groups.bounds[1:] - 1] = False
    return order, _mend(values, order, alike) if alike.any() else None


class Ties:
    """Runs of equal values, given whether each sorted row equals the next.

    Where ties are many, every row is in a run, if only of one, and `rows` is None. Where they are
    few, the runs have two or more rows, and `rows` are those rows.
    """

    def __init__(self, joined: Array) -> None:
        self.rows: Index | None = None
        if _are_many(joined):
            self.runs = Segments(np.append(0, np.flatnonzero(~joined) + 1))
            self.firsts = self.runs.starts
        else:
            self.firsts, stops = _joined_runs(joined)
            self.rows, self.runs = ranges(self.firsts, stops), Segments.of(stops - self.firsts)

    def weigh(self, weights: Array | None) -> Array:
        """The weight of each run."""
        if weights is None:
            return self.runs.counts
        return self.runs.sum(weights if self.rows is None else weights[self.rows])


def _are_many(joined: Array) -> bool:
    return bool(np.count_nonzero(joined) > len(joined) // 4)


def _with_positions(keys: Array, bits: int) -> Array:
    keys &= 2**64 - 2**bits
    keys |= counting(len(keys)).view(np.uint64)
    return keys


def _sorted_floats(values: Array, groups: Segments, bits: int) -> Array | None:
    """As the rows of a table, whose keys are quicker to make than integers.

    None if the groups fill no table, or a value is infinite: its position then makes it NaN.
    """
    shape = groups.size, groups.longest
    if groups.longest < LONG_GROUP or shape[0] * shape[1] > MOST_PADDED * len(values):
        return None
    keys = _with_positions((values + NEARLY_ZERO).view(np.uint64), bits).view(np.float64)
    if groups.is_table:
        table = keys.reshape(shape)
    else:
        table = np.full(shape, np.inf)
        table[groups.filled] = keys
    table.sort(axis=1)
    if np.isnan(table[:, -1]).any():
        return None
    return np.asarray(keys if groups.is_table else table[groups.filled]).view(np.uint64)


def _sorted_integers(values: Array, groups: Groups, bits: int) -> Array:
    # Groups of one length are sorted as the rows of a table, and need no bits of their own.
    even = isinstance(groups, Segments) and groups.shortest == groups.longest >= LONG_GROUP
    group_bits = 0 if even else (groups.size - 1).bit_length()
    keys = _with_positions(_ordered_bits(values, group_bits), bits)
    if group_bits:
        keys |= groups.spread(np.arange(groups.size, dtype=np.uint64) << 64 - group_bits)
    if even or not isinstance(groups, Segments):
        keys.reshape(groups.size if even else 1, -1).sort(axis=1)
    else:  # a few groups at a time, since short sorts take fewer steps for each row
        cuts = groups.bounds[groups.bounds.searchsorted(np.arange(0, len(keys), SORTED_AT_ONCE))]
        for piece in np.split(keys, np.unique(cuts)):
            piece.sort()
    return keys


def _mend(values: Array, order: Array, alike: Array) -> Array | None:
    """Order each run of rows that looked alike by its whole values, and return the true ties."""
    many = _are_many(alike)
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
        first, stop = _joined_runs(alike)
        mended = np.unique(np.searchsorted(first, misplaced, side="right") - 1)
        rows, runs = ranges(first[mended], stop[mended]), Segments.of((stop - first)[mended])
        order[rows] = order[rows][np.lexsort((values.take(order[rows]), runs.codes))]
        this, following = neighbours()
    alike[near] &= this == following
    return alike if alike.any() else None


def _joined_runs(joined: Array) -> tuple[Array, Array]:
    """Where each run of two or more rows starts and stops, given which are joined to the next."""
    rows = np.flatnonzero(joined)
    bounds = run_bounds(rows - counting(len(rows)))
    return rows[bounds[:-1]], rows[bounds[1:] - 1] + 2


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
