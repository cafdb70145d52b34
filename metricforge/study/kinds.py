"""Telling returns from classes, prices and scores."""

import numpy as np

from metricforge.arrays import Array
from metricforge.cards.settings import OutcomeKind
from metricforge.study.overlap import OutcomeSeries
from metricforge.study.survey import Extent

FEWEST_ROWS = 20  # fewer returns may all be gains


def are_plainly_returns(values: Array) -> bool:
    """Whether these values settle it, whatever the rest of their column holds."""
    return bool(((values < 0) & (values != -1)).any())


def are_fractions(returns: Array) -> bool:
    """Returns in percent, in money or in standard deviations are larger, and lose more than all."""
    return bool(len(returns) and np.abs(returns).mean() < 0.25 and np.mean(returns < -1) < 0.002)


def kind_of(extent: Extent) -> OutcomeKind:
    """What a column is, except that prices pass for scores."""
    if extent.is_whole and -1 <= extent.low <= extent.high <= 1 and (extent.low or extent.high):
        return "class"
    is_constant = extent.high - extent.low <= 1e-9 * extent.high
    return (
        "score" if extent.low >= 0 and extent.count >= FEWEST_ROWS and not is_constant else "return"
    )


def are_in_order(series: OutcomeSeries) -> bool:
    """Levels in order take steps that are small beside their spread. A few cannot show that."""
    known = series.values[series.values == series.values]
    steps = np.diff(series.by_row().values, axis=1)
    return len(known) < FEWEST_ROWS or bool(np.nansum(steps * steps) < known.var() * len(known))


def wander_like_prices(series: OutcomeSeries) -> bool:
    """Small relative steps, with no pull back to a mean. Volatility has such a pull."""
    levels = series.by_row().values
    levels = levels[(levels == levels).sum(axis=1) > 2]
    if not len(levels) or np.nanmin(levels) <= 0:
        return False
    steps = np.diff(levels, axis=1)
    pull = np.nansum(steps * steps, axis=1) / (2 * np.nanvar(levels, axis=1))  # Dickey and Fuller's
    step = np.nanmean(np.abs(steps) / levels[:, 1:])
    # A level below 1 is more often a volatility, unless it moves as little as a currency does.
    is_small = step < (0.15 if np.nanmedian(levels) >= 1 else 0.01)
    is_window = step > 0.02 and series.dip() is not None  # as of a rolling volatility
    return bool(are_in_order(series) and is_small and np.median(pull) < 50 and not is_window)
