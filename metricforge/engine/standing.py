"""Where each row stands among the values of its group."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metricforge.arrays import Array, has_nan, read_only
from metricforge.engine.groups import Groups, Segments
from metricforge.engine.ordering import Ties, sort_within
from metricforge.engine.sorting import SortedRows
from metricforge.engine.states.sample import Sample


@dataclass(frozen=True)
class _Levels:
    """Some values' places: the weight of the group's lower values, and of the equal ones."""

    lower: Array
    equal: Array | None  # None where each is 1
    groups: Groups
    total: Array  # for each group

    def middle(self, offset: float) -> Array:
        middle = self.lower.astype(np.float64)
        middle += 0.5 + offset if self.equal is None else self.equal * 0.5 + offset
        return middle

    def share_below(self) -> Array:
        middle = self.middle(0)
        middle /= self._spread(self.total)
        return middle

    def top(self, share: float, count: float) -> Array:
        cut, above = self.total - self.total * share - count, self.lower.astype(np.float64)
        above -= self._spread(cut - (self.equal is None))
        if self.equal is not None:
            above /= self.equal
            above += 1
        return np.asarray(above.clip(0, 1, out=above))

    def _spread(self, per_group: Array) -> Array:
        """Groups of one size have one number, which needs no spreading."""
        return per_group[0] if (per_group == per_group[0]).all() else self.groups.spread(per_group)


class Standing:
    """Rows are first taken as if none were tied, and each run of ties then gets its own value.

    Where ties are many, only the runs are worked out.
    """

    def __init__(self, values: Array, groups: Groups, weights: Array | None) -> None:
        self.values = values
        self._tops: dict[tuple[float, float], Array] = {}
        sample = Sample([values], None, weights)
        sample = sample.without_nan if has_nan(values) else sample
        kept_groups, (kept,), kept_weights = sample.kept(groups)
        order, joined = sort_within(kept, kept_groups, stable=False)
        ordered = None if kept_weights is None else kept_weights.take(order)
        rows = SortedRows([kept], kept_groups, ordered, (order, joined))
        places = order if sample.mask is None else np.flatnonzero(sample.mask).take(order)
        before = rows.groups.positions if ordered is None else rows.before

        def unsorted(own: Array, for_nan: float) -> Array:
            size = len(values)
            found = np.empty(size, own.dtype) if sample.mask is None else np.full(size, for_nan)
            found[places] = own
            return found

        ties = None if joined is None else Ties(joined)
        self._rows = self._runs = None
        if ties is None or ties.rows is not None:
            self._rows = _Levels(unsorted(before, np.nan), weights, groups, rows.total)
        if ties is not None:
            count = ties.runs.size  # one more run, in the last group, stands for NaN
            self._runs = _Levels(
                np.append(before[ties.firsts], np.nan),
                np.append(ties.weigh(ordered), np.nan),
                Segments(np.append(ties.firsts.searchsorted(rows.groups.starts), count + 1)),
                rows.total,
            )
            runs = ties.runs.spread(np.arange(count, dtype=np.min_scalar_type(count)))
            self._tied = None if ties.rows is None else places[ties.rows]
            self._run = (unsorted(runs, count) if ties.rows is None else runs).astype(np.intp)

    def _for_rows(self, value_of: Callable[[_Levels], Array]) -> Array:
        tied = None if self._runs is None else value_of(self._runs).take(self._run)
        if self._rows is None:
            return np.asarray(tied)
        values = value_of(self._rows)
        if tied is not None:
            values[self._tied] = tied
        return values

    def rank(self) -> Array:
        return self._for_rows(lambda levels: levels.middle(0.5))

    def share_below(self) -> Array:
        return self._for_rows(_Levels.share_below)

    def top(self, share: float, count: float) -> Array:
        if (share, count) not in self._tops:
            found = self._for_rows(lambda levels: levels.top(share, count))
            self._tops[share, count] = read_only(found)
        return self._tops[share, count]
