"""The book's return over a year, what it holds, and what it owes to a benchmark."""

import numpy as np

import metricforge as mf
from metricforge import Array
from metricforge_metrics.significance import ALREADY_A_TEST, TOO_FEW, newey_west

FLAT = "it needs two or more dates on which the benchmark's returns differ"


@mf.metric(better="higher", chance=0, unit="return")
def annual_return(
    periods_per_year: Array, horizon: float, mean: Array = mf.mean("daily_result")
) -> Array:
    """A year's return before costs, not compounded.

    mean daily result × periods_per_year / horizon.
    """
    return np.asarray(mean * periods_per_year / horizon)


@mf.metric(better="higher", chance=0, unit="return")
def net_annual_return(
    periods_per_year: Array, horizon: float, mean: Array = mf.mean("daily_net_result")
) -> Array:
    """A year's return after paying `cost` for each unit traded, not compounded."""
    return np.asarray(mean * periods_per_year / horizon)


@mf.metric(unit="dates", bounds=(0, np.inf), outcomes="any", undefined="nothing was traded")
def holding_period(
    horizon: float, held: Array = mf.sum("abs(position)"), units: Array = mf.sum("traded")
) -> Array:
    """For how many dates a position is held, on average.

    2 × sum(|position|) / sum(traded) × horizon, since each unit is traded in and then out.
    """
    return 2 * horizon * mf.ratio(held, units)


@mf.daily(outcomes="any")
def daily_net_exposure(daily_capital: Array, net: Array = mf.sum("position")) -> Array:
    """Each date's longs less its shorts, as a share of the capital."""
    return np.asarray(np.round(net / np.maximum(daily_capital, np.finfo(float).tiny), 14))


@mf.metric()
def net_exposure(mean: Array = mf.mean("daily_net_exposure")) -> Array:
    """The longs less the shorts as a share of the capital, averaged over dates.

    0 is neutral, and 1 is fully long. It counts the rows that have an outcome, as the results do.
    """
    return mean


@mf.primitive(outcomes="returns")
def benchmark_outcome(y_true: Array, *, benchmark: float | mf.Column = 0.0) -> Array:
    """The column that `benchmark` names, or else the outcome."""
    return benchmark if isinstance(benchmark, np.ndarray) else y_true


@mf.daily
def daily_benchmark(mean: Array = mf.mean("benchmark_outcome", rows="live")) -> Array:
    """Each date's return of the `benchmark` column, or else of the equal-weighted universe."""
    return mean


@mf.daily
def daily_matched_result(daily_result: Array, daily_benchmark: Array) -> Array:
    """The daily result, on the dates that have a benchmark."""
    return np.asarray(daily_result + 0 * daily_benchmark)


@mf.metric(undefined=FLAT)
def beta(
    joint: Array = mf.covariance("daily_result", "daily_benchmark"),
    own: Array = mf.variance("daily_benchmark"),
) -> Array:
    """The slope of the daily result on the benchmark's return.

    The benchmark is the equal-weighted universe, unless `benchmark` names a column.
    """
    return mf.ratio(joint, own)


@mf.statistic
def intercept_on_benchmark(
    beta: Array,
    result: Array = mf.mean("daily_matched_result"),
    market: Array = mf.mean("daily_benchmark"),
) -> Array:
    """The mean daily result that beta does not explain."""
    return np.asarray(result - beta * market)


@mf.metric(better="higher", chance=0, unit="return")
def alpha(intercept_on_benchmark: Array, periods_per_year: Array, horizon: float) -> Array:
    """A year's return beyond what beta explains, before costs.

    The regression's intercept × periods_per_year / horizon. alphalens compounds it.
    """
    return np.asarray(intercept_on_benchmark * periods_per_year / horizon)


@mf.metric(better="higher", undefined=TOO_FEW, no_interval=ALREADY_A_TEST)
def alpha_tstat(
    daily_matched_result: Array,
    daily_benchmark: Array,
    intercept_on_benchmark: Array,
    beta: Array,
    horizon: float,
    market: Array = mf.mean("daily_benchmark"),
    spread: Array = mf.variance("daily_benchmark", ddof=0),
    risk: Array = mf.std("daily_matched_result"),
    dates: Array = mf.count("daily_benchmark"),
) -> Array:
    """How many standard errors alpha lies above 0.

    Newey-West, with the lags of edge_tstat. It allows for the error in beta.
    """
    intercept = intercept_on_benchmark[:, None]
    errors = daily_matched_result - intercept - beta[:, None] * daily_benchmark
    leverage = 1 - (market / spread)[:, None] * (daily_benchmark - market[:, None])
    size = np.sqrt(np.nansum(errors * errors, axis=1) / dates)
    size *= size > 1e-9 * risk  # a book that is the benchmark leaves only rounding
    parts = mf.Runs(intercept + errors * leverage)
    return newey_west(parts, intercept_on_benchmark, size, dates, horizon)
