"""Return and risk of the daily result: one unit, spread evenly over each date's bets."""

from typing import Annotated

import numpy as np
from pydantic import Field

import metricforge as mf
from metricforge import Array, SortedRows

Tail = Annotated[float, Field(gt=0, lt=1)]
STEADY = "it needs two or more dates with differing results"
PATH = "a drawdown depends on the order of the dates, which resampling breaks"


@mf.statistic
def annualiser(periods_per_year: Array, horizon: int) -> Array:
    """The root of how many outcomes fit end to end in a year."""
    return np.sqrt(periods_per_year / horizon)


@mf.metric(better="higher", undefined=STEADY)
def sharpe(
    annualiser: Array, mean: Array = mf.mean("daily_result"), std: Array = mf.std("daily_result")
) -> Array:
    """The annualised Sharpe ratio of the daily result, before costs.

    mean / standard deviation × √(periods_per_year / horizon).
    """
    return mf.ratio(mean, std) * annualiser


@mf.metric(better="higher", undefined="it needs two or more dates, one of them with a loss")
def sortino(
    annualiser: Array,
    mean: Array = mf.mean("daily_result"),
    dates: Array = mf.count("daily_result"),
    downside: Array = mf.mean("minimum(daily_result, 0) ** 2"),
) -> Array:
    """Like sharpe, but only losses count as risk.

    mean / √mean(min(daily result, 0)²) × √(periods_per_year / horizon).
    """
    return np.where(dates > 1, mf.ratio(mean, np.sqrt(downside)) * annualiser, np.nan)


@mf.metric(better="lower", unit="return", bounds=(0, np.inf), undefined="it needs two dates")
def volatility(annualiser: Array, std: Array = mf.std("daily_result")) -> Array:
    """The annualised standard deviation of the daily result."""
    return std * annualiser


def _running(daily: Array, horizon: int, compound: bool) -> Array:
    """What one unit has gained by each date or, compounded, what it is worth."""
    steps = np.where(np.isnan(daily), 0, daily) if np.isnan(daily[:, -1]).any() else daily
    if compound:  # a loss of everything is final
        return np.cumprod(np.maximum(1 + steps / horizon, 0), axis=1)
    return np.cumsum(steps if horizon == 1 else steps / horizon, axis=1)


@mf.metric(better="higher", unit="return", no_interval=PATH)
def max_drawdown(daily_result: Array, horizon: int, *, compound: bool = False) -> Array:
    """The deepest fall from a peak of the running result.

    The running sum of daily result / horizon starts from 0, so the value is 0 or negative. With
    `compound` the results multiply, and the fall is a share of the peak, as in empyrical.
    """
    running = _running(daily_result, horizon, compound)
    peaks = np.maximum.accumulate(running, axis=1)
    np.maximum(peaks, float(compound), out=peaks)
    deepest = (np.divide if compound else np.subtract)(running, peaks, out=peaks).min(axis=1)
    return np.where(np.isnan(daily_result[:, 0]), np.nan, deepest - compound)


@mf.metric(better="higher", undefined="there was no drawdown")
def calmar(
    daily_result: Array,
    max_drawdown: Array,
    periods_per_year: Array,
    horizon: int,
    dates: Array = mf.count("daily_result"),
    *,
    compound: bool = False,
) -> Array:
    """A year's return for each unit of the deepest drawdown.

    mean daily result × periods_per_year / horizon / |max_drawdown|. With `compound` both parts
    compound, as in empyrical.
    """
    final, years = _running(daily_result, horizon, compound)[:, -1], dates / periods_per_year
    return mf.ratio(final ** (1 / years) - 1 if compound else final / years, -max_drawdown)


@mf.metric(better="higher", unit="%", bounds=(0, 100), undefined="every date's result is 0")
def win_dates(
    wins: Array = mf.sum("daily_result > 0"), losses: Array = mf.sum("daily_result < 0")
) -> Array:
    """How many dates made money.

    100 × dates with a profit / dates with a profit or a loss.
    """
    return 100 * mf.ratio(wins, wins + losses)


@mf.metric(better="higher", unit="return")
def value_at_risk(
    dates: SortedRows = mf.sorted_rows("daily_result"), *, tail: Tail = 0.05
) -> Array:
    """The daily result that the worst 5% of dates fall below. A loss is negative.

    The historical `tail` quantile, interpolated between dates.
    """
    position = (dates.total - 1) * tail
    below = np.floor(position)
    low, high = dates.at(below + 0.5), dates.at(below + 1.5)
    return np.asarray(low + (high - low) * (position - below))


@mf.metric(better="higher", unit="return")
def expected_shortfall(
    dates: SortedRows = mf.sorted_rows("daily_result"), *, tail: Tail = 0.05
) -> Array:
    """The mean daily result of the worst 5% of dates. A loss is negative.

    Of T dates it takes the lowest floor((T - 1) × `tail`) + 1.
    """
    worst = np.floor((dates.total - 1) * tail) + 1
    share = np.clip((dates.spread(worst) - dates.before) / dates.weights, 0, 1)
    return mf.ratio(dates.sum(share * dates.values), worst)
