"""The values of many groups, each in ascending order."""

from collections.abc import Sequence

import numpy as np

from metricforge.arrays import Array, read_only
from metricforge.engine.groups import Groups, Segments
from metricforge.engine.ordering import Ties, sort_within
from metricforge.engine.selecting import Selector
from metricforge.threads import lazy

# Fractional weights that should meet exactly at a quantile miss it by their rounding.
BOUNDARY_ROUNDING = 1e-10
PIECE_ROWS = 1024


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
            order, ties = sort_within(self._columns[0].astype(np.float64, copy=False), groups)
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
            return read_only(self.groups.positions.astype(np.float64))
        return read_only(self.groups.cumsum(self._weights) - self._weights)

    @lazy
    def span(self) -> tuple[Array, Array]:
        """For each row, the weight of the lower values, and of the equal ones, its own included."""
        if self._ties is None:
            return self.before, self.weights
        ties = Ties(self._ties)
        lower = ties.runs.spread(self.before[ties.firsts])
        equal = ties.runs.spread(ties.weigh(self._weights))
        if ties.rows is not None:
            patches, lower, equal = (lower, equal), self.before.copy(), self.weights.copy()
            lower[ties.rows], equal[ties.rows] = patches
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
            steps = np.array([self._rows_within(position[0])])
        else:
            steps = groups.sum(self.before <= groups.spread(position)) - 1
        filled = np.flatnonzero(groups.sizes)
        rows = groups.starts[filled] + np.clip(steps[filled], 0, groups.sizes[filled] - 1)
        found = np.full(groups.size, np.nan)
        found[filled] = self._columns[0].take(self.order.take(rows.astype(np.intp)))
        return found

    def _rows_within(self, weight: float) -> int:
        """How many of the first rows fit in this weight. Only one piece needs a running total."""
        piece = int(self._weight_before_pieces.searchsorted(weight, "right").clip(min=1)) - 1
        running = np.cumsum(self.weights[piece * PIECE_ROWS : (piece + 1) * PIECE_ROWS])
        left = weight - self._weight_before_pieces[piece]
        return piece * PIECE_ROWS + int(running.searchsorted(left, "right"))

    @lazy
    def _weight_before_pieces(self) -> Array:
        totals = np.add.reduceat(self.weights, np.arange(0, len(self.weights), PIECE_ROWS))
        return np.append(0, np.cumsum(totals[:-1]))

    def quantile(self, q: float) -> Array:
        """The value with a share `q` of the weight below it; on a boundary, the midpoint."""
        position = self.total * q
        sides = [self.at(position * (1 + side * BOUNDARY_ROUNDING)) for side in (-1, 1)]
        middle: Array = (sides[0] + sides[1]) / 2
        return middle
