"""Mergeable states. Each is a tuple of arrays with one element for each group.

`start` makes them from values, `merge` unites groups, and `finish` gives the reduction's value.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from metricforge.arrays import Array, has_nan
from metricforge.engine.groups import GridColumns, Groups
from metricforge.engine.states.sample import Sample
from metricforge.errors import MetricForgeError
from metricforge.plan.nodes import Finish, Level, Reduction
from metricforge.plugin.requests import ratio

State: TypeAlias = tuple[Array, ...]

# A spread this small beside the numbers that it came from is their rounding, not a signal.
CANCELLATION = 1e-14
DAILY_ROUNDING = 1e-13
# While the squared mean is at most this share of the mean square, centring gains under two digits.
NEAR_ZERO = 0.99
FEW_VALUES = 8


class Merger(Protocol):
    """Unites parts. Each part belongs to one of `groups`, which may have many outputs."""

    @property
    def groups(self) -> Groups: ...
    @property
    def rounding(self) -> float:
        """How far its sums may be off, as a share of the sum of all the group's parts."""

    def sum(self, values: Array) -> Array: ...
    def repeat(self, per_group: Array) -> Array: ...


@dataclass(frozen=True)
class Once:
    """Takes each part once."""

    groups: Groups
    rounding = 0.0

    def sum(self, values: Array) -> Array:
        return self.groups.sum(values)

    def repeat(self, per_group: Array) -> Array:
        return per_group


class Sums:
    """(count, total), or the count alone."""

    def start(self, node: Reduction, groups: Groups, sample: Sample) -> State:
        count = sample.count(groups)
        return (count, sample.total(groups)) if sample.operands else (count,)

    def met_nan(self, node: Reduction, state: State) -> bool:
        return has_nan(state[-1])

    def merge(self, node: Reduction, merger: Merger, state: State) -> State:
        return tuple(merger.sum(part) for part in state)

    def finish(self, node: Finish, state: State) -> Array:
        what = node.what
        return state[0] if what == "count" else state[1] if what == "sum" else ratio(*state[::-1])


class Tally(Sums):
    """(counts by bin,) or, with a second operand, (its totals by bin,)"""

    def start(self, node: Reduction, groups: Groups, sample: Sample) -> State:
        bins = node.bins
        groups, (values, *added), weights = sample.without_nan.kept(groups)
        if added:
            weights = added[0] if weights is None else added[0] * weights
        if len(values) and not 0 <= values.min() <= values.max() < bins:
            raise MetricForgeError(f"{node.label} has a value outside its {bins} bins.")
        cells = values.astype(np.intp)
        if groups.size > 1:
            cells += groups.spread(np.arange(groups.size) * bins)
        counts = np.bincount(cells, weights, groups.size * bins)
        return (counts.reshape(groups.size, bins).astype(np.float64, copy=False),)

    def finish(self, node: Finish, state: State) -> Array:
        return state[0]


class Extremes(Sums):
    """(highest, highest of the negatives)"""

    def start(self, node: Reduction, groups: Groups, sample: Sample) -> State:
        groups, (values,), _ = sample.kept(groups)
        return groups.maximum(values), groups.maximum(-values)

    def merge(self, node: Reduction, merger: Merger, state: State) -> State:
        return tuple(merger.repeat(merger.groups.maximum(part)) for part in state)

    def finish(self, node: Finish, state: State) -> Array:
        return state[0] if node.what == "max" else -state[1]


class Spreads(NamedTuple):
    """The state of `Moments`, by name. `products` has one array for each pair of operands."""

    counts: Array
    centres: State
    sums: State
    products: State

    @classmethod
    def of(cls, node: Reduction, state: State) -> "Spreads":
        k = node.operands
        return cls(state[0], state[1 : 1 + k], state[1 + k : 1 + 2 * k], state[1 + 2 * k :])


class Moments(Sums):
    """The `Spreads` of one or two operands, measured from their centres.

    Where it matters, a centre starts as one of the group's own values. So constant input sums to
    exactly 0, and a large offset costs no digits.
    """

    def met_nan(self, node: Reduction, state: State) -> bool:
        return has_nan(Spreads.of(node, state).products[node.operands - 1])  # first by last

    def start(self, node: Reduction, groups: Groups, sample: Sample) -> State:
        count = sample.count(groups)
        groups, operands, weights = sample.kept(groups)
        if groups.singletons and not any(map(has_nan, operands)):
            zeros = [np.broadcast_to(0.0, groups.size)] * (
                len(operands) + len(_pairs(len(operands)))
            )
            return (count, *operands, *zeros)

        def about(centres: list[Array], offsets: list[Array]) -> State:
            weighted = offsets if weights is None else [offset * weights for offset in offsets]
            products = [groups.dot(weighted[a], offsets[b]) for a, b in _pairs(len(operands))]
            return (count, *centres, *map(groups.sum, weighted), *products)

        # Returns and ranks lie near enough to 0 for it to be their centre, unless they are few.
        if groups.shortest >= FEW_VALUES or not np.any((groups.sizes < FEW_VALUES) & (count > 0)):
            state = about([np.where(count > 0, 0, np.nan)] * len(operands), operands)
            _, _, sums, products = Spreads.of(node, state)
            pairs = zip(sums, products[::2], strict=True)
            if all((own * own <= NEAR_ZERO * count * square).all() for own, square in pairs):
                return state
        centres = [groups.maximum(values) for values in operands]
        return about(
            centres, [v - groups.spread(c) for v, c in zip(operands, centres, strict=True)]
        )

    def merge(self, node: Reduction, merger: Merger, state: State) -> State:
        count, centres, sums, products = Spreads.of(node, state)
        groups = merger.groups
        total, empty = groups.sum(count), np.flatnonzero(count == 0)

        def distance(centre: Array, target: Array) -> Array:
            shift: Array = centre - groups.spread(target)
            shift[empty] = 0
            return shift

        means, shifts = [], []
        for centre, own in zip(centres, sums, strict=True):
            top = groups.maximum(centre)
            means.append(top + groups.sum(count * distance(centre, top) + own) / total)
            shifts.append(distance(centre, means[-1]))
        moved = [own + count * shift for own, shift in zip(sums, shifts, strict=True)]
        crossed = [
            product + shifts[a] * moved[b] + shifts[b] * sums[a]
            for product, (a, b) in zip(products, _pairs(len(centres)), strict=True)
        ]
        if merger.rounding:  # which must not pass for the spread of values that are all equal
            for square in crossed[::2]:
                square -= count * groups.spread(merger.rounding * groups.sum(square) / total)
        return (merger.sum(count), *map(merger.repeat, means), *map(merger.sum, moved + crossed))

    def finish(self, node: Finish, state: State) -> Array:
        count, centres, sums, products = Spreads.of(node.reduction, state)
        rounding = DAILY_ROUNDING if node.reduction.over is Level.DAILY else 0.0
        spreads = []
        for centre, own, square in zip(centres, sums, products[::2], strict=True):
            spread = square - own * own / count
            noise = CANCELLATION * square
            if rounding:
                noise += count * (rounding * centre) ** 2
            spreads.append(spread * (spread > noise) + 0.0)
        what = node.what
        joint = spreads[0]
        if len(centres) == 2:
            scale = np.sqrt(spreads[0]) * np.sqrt(spreads[1])
            joint = (products[1] - sums[0] * sums[1] / count) * (scale > 0)
            if what == "correlation":
                return np.clip(ratio(joint, scale), -1, 1)
        variance = ratio(joint, np.maximum(count - node.ddof, 0))
        return np.sqrt(variance) if what == "std" else variance


def _pairs(operands: int) -> list[tuple[int, int]]:
    return list(combinations_with_replacement(range(operands), 2))


_KINDS = {"sums": Sums(), "tally": Tally(), "extremes": Extremes(), "moments": Moments()}


def start(node: Reduction, groups: Groups, sample: Sample) -> State:
    """Most operands hold no NaN, and one that does shows in the first sums. So look only then."""
    kind = _KINDS[node.reducer]
    state = kind.start(node, groups, sample.known)
    if not sample.is_checked and kind.met_nan(node, state):
        return kind.start(node, groups, sample.without_nan)
    sample.is_checked = True
    return state


def merge(node: Reduction, merger: Merger, state: State) -> State:
    return _KINDS[node.reducer].merge(node, merger, state)


def united(node: Reduction, states: Sequence[State]) -> State:
    """One state from several of the same groups."""
    if node.reducer in ("sums", "tally"):
        return tuple(reduce(np.add, parts) for parts in zip(*states, strict=True))
    every = tuple(map(np.concatenate, zip(*states, strict=True)))
    return merge(node, Once(GridColumns(len(states), len(states[0][0]))), every)


def finish(node: Finish, state: State) -> Array:
    return _KINDS[node.reduction.reducer].finish(node, state)


def slide(node: Reduction, state: State, window: int) -> State:
    """The state of every run of `window` parts. Doubling takes log(window) merges, not `window`."""
    runs, length = state, 1
    for digit in f"{window:b}"[1:]:
        runs, length = _with_later(node, runs, length, runs), 2 * length
        if digit == "1":
            runs, length = _with_later(node, runs, length, state), length + 1
    return runs


def accumulate(node: Reduction, state: State) -> State:
    """The state of the first part, of the first two, and so on."""
    length = 1
    while length < len(state[0]):
        pairs = zip(state, _with_later(node, state, length, state), strict=True)
        state, length = tuple(np.concatenate([a[:length], b]) for a, b in pairs), 2 * length
    return state


def _with_later(node: Reduction, first: State, offset: int, second: State) -> State:
    count = len(second[0]) - offset
    return united(node, [tuple(a[:count] for a in first), tuple(b[offset:] for b in second)])
