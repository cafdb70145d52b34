"""Cross-sections: the rows that share a date and a group."""

import numpy as np

from metricforge.arrays import Array, has_nan, read_only
from metricforge.engine.groups import Groups
from metricforge.engine.sorting import SortedRows
from metricforge.engine.states import Sample, is_finite


class Section:
    """What a primitive gets for its `section` parameter.

    Every method takes and gives one value for each row, honours weights, and skips NaN.
    """

    def __init__(self, groups: Groups, weights: Array | None) -> None:
        self._groups = groups
        self._weights = weights
        self._spans: list[tuple[Array, tuple[Array, Array]]] = []

    @property
    def index(self) -> Array:
        """A number for each row, the same for the rows of one cross-section."""
        return read_only(self._groups.codes)

    @property
    def size(self) -> Array:
        """The weight of each row's cross-section: without weights, how many rows it has."""
        return self._groups.spread(Sample((), None, self._weights, True).count(self._groups))

    def sum(self, values: Array) -> Array:
        return self._groups.spread(self._groups.sum(self._sample(values).terms))

    def mean(self, values: Array) -> Array:
        sample = self._sample(values)
        return self._groups.spread(self._groups.sum(sample.terms) / sample.count(self._groups))

    def demean(self, values: Array) -> Array:
        """The values less their mean: exactly 0 where they are all equal."""
        offsets = values - self._groups.spread(self._groups.maximum(values.astype(np.float64)))
        centred: Array = offsets - self.mean(offsets)
        return centred

    def rank(self, values: Array) -> Array:
        """Ranks from 1, with ties at their average."""
        lower, equal = self.span(values)
        ranks: Array = lower + 1 if equal.strides == (0,) else lower + (equal + 1) / 2
        return ranks

    def span(self, values: Array) -> tuple[Array, Array]:
        """The weight of the lower values, and of the equal ones. An array is sorted only once."""
        for known, span in self._spans:
            if known is values:
                return span
        groups, (kept,), weights = self._sample(values, not has_nan(values)).kept(self._groups)
        rows = SortedRows.sort([kept], groups, weights)
        whole = len(kept) == len(values)
        places = rows.order if whole else np.flatnonzero(values == values).take(rows.order)

        def unsorted(ordered: Array) -> Array:
            if whole and ordered.strides == (0,):
                return ordered
            result = np.empty(len(values)) if whole else np.full(len(values), np.nan)
            result[places] = ordered
            return read_only(result)

        span = unsorted(rows.span[0]), unsorted(rows.span[1])
        if not values.flags.writeable:  # only shared arrays are sure to stay the same
            self._spans.append((values, span))
        return span

    def _sample(self, values: Array, whole: bool | None = None) -> Sample:
        whole = is_finite(values) if whole is None else whole
        return Sample([values], None if whole else values == values, self._weights, whole)
