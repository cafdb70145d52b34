"""How sure a share of rows is, when the rows of a date are right or wrong together."""

from numbers import Real
from statistics import NormalDist

import numpy as np

import metricforge as mf
from metricforge import Array


def independent_rows(flags: Array, dates: Array, weights: Array) -> Array:
    """How many independent rows the first one, two, three and so on are worth: Kish's measure."""
    dates = dates.astype(np.intp)
    order = np.argsort(dates.astype(np.min_scalar_type(dates.max())), kind="stable")  # by radix
    totals = np.bincount(dates, weights)
    earlier = np.empty(len(dates))  # the weight of the same date's rows before each
    earlier[order] = np.cumsum(weights[order]) - weights[order]
    earlier -= (np.cumsum(totals) - totals).take(dates)
    pairs = weights * (weights + 2 * _likeness(flags, dates, weights) * earlier)
    return np.asarray(np.cumsum(weights) ** 2 / np.cumsum(pairs))


def _likeness(flags: Array, dates: Array, weights: Array) -> float:
    """The correlation of two rows of one date, or 0 if it is less."""
    share = np.average(flags, weights=weights)

    def over_pairs(values: Array) -> float:
        return float((np.bincount(dates, values) ** 2).sum() - values @ values)

    scale = over_pairs(weights + 0.0) * share * (1 - share)
    return min(max(over_pairs(weights * (flags - share)) / scale, 0), 1) if scale > 1e-12 else 0.0


def wilson_low(shares: Array, rows: Array, level: float) -> Array:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise mf.MetricForgeError(f"level must be a number between 0 and 1; got {level!r}.")
    pull = NormalDist().inv_cdf((1 + level) / 2) ** 2 / rows
    reach = np.sqrt(pull * np.maximum(shares * (1 - shares), 0) + pull * pull / 4)
    return np.asarray(np.maximum((shares + pull / 2 - reach) / (1 + pull), 0))
