"""From a spread to the ends of its intervals, by the kind that each metric declares."""

import numpy as np

from metricforge.arrays import Array
from metricforge.inference.resampling import Spread, student_quantile, undefined, variance, widening
from metricforge.inference.scales import log_error
from metricforge.plan.plan import Plan

# Noise has scrambled the sample's order once already, and a resample only scrambles it again.
RANKS_WIDENING = 2


def ends(spread: Spread, plan: Plan, level: float) -> Array:
    """(low, high) by metrics by groups."""
    kinds = np.array([[node.declared.interval or ""] for node in plan.outputs])
    lowest, highest = np.array([m.bounds or (-np.inf, np.inf) for m in plan.metrics]).T[..., None]
    with np.errstate(all="ignore"):
        reach = _percentiles(spread, level) * np.where(kinds == "ranks", RANKS_WIDENING, 1)
        if "share" in kinds:
            reach = np.where(kinds == "share", _wilson(spread, level, highest - lowest), reach)
        if "scale" in kinds:
            reach = np.fmax(reach, _over_stretches(spread, level))
    found = np.clip([spread.values - reach[0], spread.values + reach[1]], lowest, highest)
    return np.where(spread.withheld == "", found, np.nan)


def _percentiles(spread: Spread, level: float) -> Array:
    """How far the resamples reach down and up from the value, with the scheme's correction."""
    wanted = spread.withheld == ""
    ordered = spread.draws.transpose(0, 2, 1)[wanted]
    ordered.sort()  # NaN goes last
    last = np.maximum(ordered.shape[1] - 1 - undefined(spread.draws)[wanted], 0)[:, None]
    places = np.rint(last * np.array([1 - level, 1 + level]) / 2).astype(np.intp)
    low, high = np.full((2, *wanted.shape), np.nan)
    low[wanted], high[wanted] = np.take_along_axis(ordered, places, axis=1).T
    reach = np.maximum([spread.values - low, high - spread.values], 0)
    return np.asarray(reach * widening(spread, level))


def _wilson(spread: Spread, level: float, span: Array) -> Array:
    """Wilson's interval, written in terms that any function of counts has.

    For a share p of n independent rows, the pulls are p and 1 - p times z² / (n + z²).
    """
    down, up = np.moveaxis(spread.pulls, 1, 0)
    error = np.sqrt(variance(spread.draws)) * spread.factor
    plain = student_quantile(spread.freedom, level) * error
    half = np.hypot(plain * np.maximum(1 - (down + up) / span, 0), (down + up) / 2)
    return np.stack([half + (down - up) / 2, half + (up - down) / 2])


def _over_stretches(spread: Spread, level: float) -> Array:
    """Student's interval for the logarithm. NaN for a metric without stretches."""
    error, freedom = log_error(spread)
    ratio = np.exp(student_quantile(freedom, level) * error)
    low, high = np.sort([spread.values / ratio, spread.values * ratio], axis=0)
    return np.stack([spread.values - low, high - spread.values])
