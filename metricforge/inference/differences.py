"""Whether two values of a metric differ by more than luck."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metricforge.arrays import Array
from metricforge.inference.resampling import Spread, student_quantile, variance
from metricforge.inference.scales import log_error_beside

# Two values this close, beside their size, are one value computed in two ways.
SAME = 1e-12


@dataclass(frozen=True)
class Difference:
    """One element for each metric."""

    value: Array
    error: Array
    freedom: Array
    withheld: Array

    @classmethod
    def between(cls, first: Spread, second: Spread, paired: bool) -> "Difference":
        """`first` less `second`, each of one group. Paired spreads share their draws."""
        with np.errstate(all="ignore"):
            if paired:
                error = np.sqrt(variance(first.draws - second.draws)) * first.factor
                freedom = first.freedom
            else:
                error, freedom = _unpaired(first, second)
        withheld = np.where(first.withheld == "", second.withheld, first.withheld)
        value, rounding = first.values - second.values, SAME * np.abs(first.values)
        value, error = (np.where(np.abs(x) <= rounding, 0, x) for x in (value, error))
        error = np.where(withheld == "", error, np.nan)
        return cls(value[:, 0], error[:, 0], freedom[:, 0], withheld[:, 0])

    def interval(self, level: float) -> tuple[Array, Array]:
        reach = student_quantile(self.freedom, level) * self.error
        return self.value - reach, self.value + reach

    def p_value(self) -> Array:
        return two_sided(self.value, self.error, self.freedom)


def two_sided(gap: Array, error: Array, freedom: Array) -> Array:
    """The p-value of Student's test that the gap is 0."""
    from scipy.special import stdtr

    with np.errstate(all="ignore"):
        statistic = np.where(gap == 0, 0 * error, gap / error)
    return np.asarray(2 * stdtr(freedom, -np.abs(statistic)))


def _welch(errors: Sequence[Array], freedoms: Sequence[Array]) -> tuple[Array, Array]:
    """The error of the gap between two independent values, and its degrees of freedom."""
    a, b = (error**2 for error in errors)
    freedom = (a + b) ** 2 / (a**2 / freedoms[0] + b**2 / freedoms[1])
    return np.sqrt(a + b), np.where(a + b > 0, freedom, 1)


def _unpaired(first: Spread, second: Spread) -> tuple[Array, Array]:
    """Two scales are compared by their ratio, unless the resamples leave more doubt."""
    errors = [np.sqrt(variance(s.draws)) * s.factor for s in (first, second)]
    error, freedom = _welch(errors, [first.freedom, second.freedom])
    each = log_error_beside(first, second), log_error_beside(second, first)
    in_logs, few = _welch(*zip(*each, strict=True))
    # The gap is the log of the ratio times this mean, so testing one is testing the other.
    ratio = first.values / second.values
    log_mean = np.abs(second.values) * np.where(ratio == 1, 1, (ratio - 1) / np.log(ratio))
    of_scales = in_logs * log_mean
    is_wider = of_scales > error
    return np.where(is_wider, of_scales, error), np.where(is_wider, few, freedom)


def holm(p_values: Array) -> Array:
    """Holm's adjustment down each column. NaN does not count as a test."""
    order = np.argsort(p_values, axis=0)
    remaining = (p_values == p_values).sum(axis=0) - np.arange(len(p_values))[:, None]
    stepped = np.maximum.accumulate(np.take_along_axis(p_values, order, 0) * remaining, axis=0)
    adjusted = np.empty_like(p_values)
    np.put_along_axis(adjusted, order, np.minimum(stepped, 1), axis=0)
    return adjusted
