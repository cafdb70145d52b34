"""Cross-sections: the rows that share a date and a group."""

from collections.abc import Sequence

import numpy as np

from metricforge.arrays import Array, read_only
from metricforge.engine.fitting import Fit
from metricforge.engine.groups import Groups
from metricforge.engine.standing import Standing
from metricforge.engine.states import reducers
from metricforge.engine.states.sample import Sample
from metricforge.plan.nodes import Finish, Level, Reduction
from metricforge.threads import lazy

_PAIR = Reduction(Level.GROUP, "pair", operands=2, over=Level.ROW, reducer="moments")
_CORRELATION = Finish(Level.DAILY, "correlation", (_PAIR,), what="correlation")


class Section:
    """What a primitive gets for its `section` parameter.

    Every method takes and gives one value for each row, honours weights, and skips NaN.
    """

    def __init__(self, groups: Groups, weights: Array | None) -> None:
        self._groups = groups
        self._weights = weights
        self._standings: list[Standing] = []

    @property
    def index(self) -> Array:
        """A number for each row, the same for the rows of one cross-section."""
        return read_only(self._groups.codes)

    @property
    def size(self) -> Array:
        """The weight of each row's cross-section: without weights, how many rows it has."""
        return self._groups.spread(Sample((), None, self._weights).count(self._groups))

    @property
    def weights(self) -> Array | float:
        """Each row's weight, or 1 if the data has none."""
        return 1.0 if self._weights is None else self._weights

    def fit(self, numbers: Sequence[Array], labels: Sequence[Array] = ()) -> Fit:
        """Least squares on a constant, the numbers and the labels' dummies. See its `residual`."""
        return Fit(self._groups, self._weights, numbers, labels)

    def sum(self, values: Array) -> Array:
        return self._groups.spread(self._sample(values).total(self._groups))

    def mean(self, values: Array) -> Array:
        sample = self._sample(values)
        return self._groups.spread(sample.total(self._groups) / sample.count(self._groups))

    def maximum(self, values: Array) -> Array:
        return self._groups.spread(self._groups.maximum(values.astype(np.float64, copy=False)))

    def demean(self, values: Array) -> Array:
        """The values less their mean: exactly 0 where they are all equal."""
        offsets = values - self.maximum(values)
        offsets -= self.mean(offsets)
        return np.asarray(offsets)

    def correlation(self, x: Array, y: Array) -> Array:
        """Pearson's, over the rows that have both; NaN where either is constant."""
        state = reducers.start(_PAIR, self._groups, Sample([x, y], None, self._weights))
        return self._groups.spread(reducers.finish(_CORRELATION, state))

    def rank(self, values: Array) -> Array:
        """Ranks from 1, with ties at their average."""
        return self._standing(values).rank()

    def rank_pct(self, values: Array) -> Array:
        """The share of the weight that is lower, with half of what is equal: between 0 and 1."""
        return self._standing(values).share_below()

    def top(self, values: Array, share: float = 0.0, count: float = 0.0) -> Array:
        """How much of each row, from 0 to 1, is among the highest `share`, or `count`, of values.

        Tied rows, and a row on the boundary, are split in proportion. A `share` is of the
        weight; a `count` is of rows, whatever they weigh.
        """
        if count and self._weights is not None:
            return self._unweighted.top(values, share, count)
        return self._standing(values).top(share, count)

    @lazy
    def _unweighted(self) -> "Section":
        return Section(self._groups, None)

    def _standing(self, values: Array) -> Standing:
        for known in self._standings:
            if known.values is values:
                return known
        found = Standing(values, self._groups, self._weights)
        if not values.flags.writeable:  # only shared arrays are sure to stay the same
            self._standings.append(found)
        return found

    def _sample(self, values: Array) -> Sample:
        return Sample([values], None, self._weights).without_nan
