"""Where each row stands among the values of its group."""

from collections.abc import Callable

import numpy as np

from metricforge.arrays import Array, has_nan, read_only
from metricforge.engine.groups import Groups, Segments
from metricforge.engine.ordering import Ties, sort_within
from metricforge.engine.sorting import SortedRows
from metricforge.engine.states.sample import Sample


class Standing:
    """The weight of the lower values and of the equal ones, and what follows from them.

    They are kept for each row or, where ties are many, only for each distinct value.
    """

    def __init__(self, values: Array, groups: Groups, weights: Array | None) -> None:
        self.values, self._groups = values, groups
        self._runs: Array | None = None  # each row's distinct value
        self._equal = weights  # None where every row stands alone, with a weight of 1
        self._tops: dict[tuple[float, float], Array] = {}
        sample = Sample([values], None, weights)
        sample = sample.without_nan if has_nan(values) else sample
        groups, (kept,), weights = sample.kept(groups)
        order, joined = sort_within(kept, groups, stable=False)
        weights = None if weights is None else weights.take(order)
        rows = SortedRows([kept], groups, weights, (order, joined))
        self._total, self._has_nan = rows.total, sample.mask is not None
        self._places = order if sample.mask is None else np.flatnonzero(sample.mask).take(order)
        before = rows.groups.positions if weights is None else rows.before
        ties = None if joined is None else Ties(joined)
        if ties is None:
            self._lower = self._unsorted(before, np.nan)
        elif ties.rows is None:
            self._by_value(ties, before, weights, rows.groups)
        else:
            self._lower, tied = self._unsorted(before, np.nan), self._places[ties.rows]
            self._equal = np.ones(len(values)) if self._equal is None else self._equal.copy()
            self._lower[tied] = ties.runs.spread(before[ties.firsts])
            self._equal[tied] = ties.runs.spread(ties.weigh(weights))
        del self._places

    def _by_value(self, ties: Ties, before: Array, weights: Array | None, groups: Segments) -> None:
        """One more value, in the last group, stands for NaN."""
        count = ties.runs.size
        numbers = np.arange(count, dtype=np.min_scalar_type(count))
        self._runs = self._unsorted(ties.runs.spread(numbers), count).astype(np.intp)
        self._lower = np.append(before[ties.firsts], np.nan)
        self._equal = np.append(ties.weigh(weights), np.nan)
        self._groups = Segments(np.append(ties.firsts.searchsorted(groups.starts), count + 1))

    def _unsorted(self, ordered: Array, for_nan: float) -> Array:
        size = len(self.values)
        own = np.full(size, for_nan) if self._has_nan else np.empty(size, ordered.dtype)
        own[self._places] = ordered
        return own

    def _for_rows(self, values: Array) -> Array:
        return values if self._runs is None else values.take(self._runs)

    def _with_group(self, ufunc: Callable[..., Array], values: Array, per_group: Array) -> Array:
        """Changes the values in place. Groups of one size have one number, which is faster."""
        same = (per_group == per_group[0]).all()
        return ufunc(values, per_group[0] if same else self._groups.spread(per_group), out=values)

    def _middle(self, offset: float) -> Array:
        middle = self._lower.astype(np.float64)
        middle += 0.5 + offset if self._equal is None else self._equal * 0.5 + offset
        return middle

    def rank(self) -> Array:
        return self._for_rows(self._middle(0.5))

    def share_below(self) -> Array:
        return self._for_rows(self._with_group(np.divide, self._middle(0), self._total))

    def top(self, share: float, count: float) -> Array:
        if (share, count) not in self._tops:
            cut, above = self._total - self._total * share - count, self._lower.astype(np.float64)
            self._with_group(np.subtract, above, cut - (self._equal is None))
            if self._equal is not None:
                above /= self._equal
                above += 1
            self._tops[share, count] = read_only(self._for_rows(above.clip(0, 1, out=above)))
        return self._tops[share, count]
