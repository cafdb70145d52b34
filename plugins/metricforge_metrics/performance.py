"""Return and risk of the daily result."""

from typing import Annotated

import numpy as np
from pydantic import Field

import metricforge as mf
from metricforge import Array, Runs, SortedRows

Tail = Annotated[float, Field(gt=0, lt=1)]
STEADY = "it needs two or more dates with differing results"
PATH = "a drawdown depends on the order of the dates, which resampling breaks"


@mf.statistic
def annualiser(periods_per_year: Array, horizon: float) -> Array:
    """The root of how many outcomes fit end to end in a year."""
    return np.sqrt(periods_per_year / horizon)


@mf.metric(better="higher", chance=0, undefined=STEADY)
def sharpe(
    annualiser: Array, mean: Array = mf.mean("daily_result"), std: Array = mf.std("daily_result")
) -> Array:
    """The annualised Sharpe ratio of the daily result, before costs.

    mean / standard deviation × √(periods_per_year / horizon).
    """
    return mf.ratio(mean, std) * annualiser


@mf.metric(
    better="higher", chance=0, undefined="it needs two or more dates, one of them with a loss"
)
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


@mf.metric(
    better="lower",
    unit="return",
    bounds=(0, np.inf),
    undefined="it needs two dates",
    interval="scale",
)
def volatility(annualiser: Array, std: Array = mf.std("daily_result")) -> Array:
    """The annualised standard deviation of the daily result."""
    return std * annualiser


def _books(daily: Array, horizon: float, compound: bool) -> Array:
    """What each start date's book has gained or, compounded, is worth: groups by books by trades.

    A book trades on every `horizon`-th date. One that never gets to start is NaN.
    """
    books = round(horizon)
    steps = daily if books == horizon else daily * (books / horizon)
    books = min(books, daily.shape[1])
    if books > 1:
        padded = np.pad(steps, [(0, 0), (0, -steps.shape[1] % books)], constant_values=np.nan)
        steps = padded.reshape(len(daily), -1, books).transpose(0, 2, 1)
    else:
        steps = steps[:, None, :]
    if np.isnan(steps[..., -1]).any():
        steps = np.where(np.isnan(steps) & ~np.isnan(steps[..., :1]), 0, steps)
    if compound:  # a loss of everything is final
        return np.cumprod(np.maximum(1 + steps, 0), axis=2)
    return np.cumsum(steps, axis=2)


def _mean_of_books(values: Array) -> Array:
    return mf.ratio(np.nansum(values, axis=1), (values == values).sum(axis=1))


@mf.metric(better="higher", unit="return", no_interval=PATH)
def max_drawdown(
    horizon: float, results: Runs = mf.runs("daily_result"), *, compound: bool = False
) -> Array:
    """The deepest fall from a peak of the running result.

    The running sum starts from 0, so the value is 0 or negative. With overlapping outcomes it is
    the mean drawdown of the books that trade every `horizon` dates, one from each start. With
    `compound` the results multiply, and the fall is a share of the peak, as in empyrical.
    """
    if results.count == 1:
        deepest = _falls(_books(results.table, horizon, compound), compound).min(axis=2)
        return _mean_of_books(deepest) - compound
    return results.by_group(_deepest_in_windows(results, horizon, compound)) - compound


def _falls(running: Array, compound: bool) -> Array:
    peaks = np.maximum.accumulate(running, axis=2)
    np.maximum(peaks, float(compound), out=peaks)
    return np.asarray((np.divide if compound else np.subtract)(running, peaks, out=peaks))


def _deepest_in_windows(results: Runs, horizon: float, compound: bool) -> Array:
    """A window's fall lies before the column that all of a row's hold, after it, or across it.

    A fall is as deep when read backwards, so both sides are walked outwards from there.
    """
    count, books, flat = results.count, round(horizon), float(compound)
    starts, book = np.arange(count)[:, None], np.arange(books)

    def side(steps: Array, dates: Array, book: Array) -> tuple[Array, Array]:
        """The deepest fall and the lowest point within so many dates: rows by windows by books."""
        running = _books(np.pad(steps, [(0, 0), (books, 0)]), horizon, compound)
        trades = (dates - book + books - 1) // books
        lows = (np.minimum.accumulate(a, axis=2) for a in (_falls(running, compound), running))
        deepest, lowest = (low[:, book, trades] for low in lows)
        return deepest, lowest

    before = side(results.table[:, count - 1 :: -1], count - starts, books - 1 - book)
    after = side(results.table[:, count:], results.length - count + starts, book)
    across = (np.multiply if compound else np.add)(before[1], after[1])
    deepest = np.minimum(np.minimum(before[0], after[0]), across)
    # In a window shorter than the horizon, some books never start.
    return np.asarray((deepest - flat).sum(axis=2) / min(books, results.length) + flat)


@mf.metric(better="higher", undefined="there was no drawdown")
def calmar(
    daily_result: Array,
    max_drawdown: Array,
    periods_per_year: Array,
    horizon: float,
    dates: Array = mf.count("daily_result"),
    *,
    compound: bool = False,
) -> Array:
    """A year's return for each unit of the deepest drawdown.

    mean daily result × periods_per_year / horizon / |max_drawdown|. With `compound` both parts
    compound, as in empyrical.
    """
    final, years = _books(daily_result, horizon, compound)[..., -1], dates / periods_per_year
    if compound:
        return mf.ratio(_mean_of_books(final ** (1 / years[:, None])) - 1, -max_drawdown)
    return mf.ratio(np.nansum(final, axis=1) / round(horizon) / years, -max_drawdown)


@mf.metric(
    better="higher", chance=50, unit="%", bounds=(0, 100), undefined="every date's result is 0"
)
def win_dates(
    wins: Array = mf.sum("daily_result > 0"), losses: Array = mf.sum("daily_result < 0")
) -> Array:
    """How many dates made money.

    100 × dates with a profit / dates with a profit or a loss.
    """
    return 100 * mf.ratio(wins, wins + losses)


@mf.metric(better="higher", unit="return", interval="scale")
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


@mf.metric(better="higher", unit="return", interval="scale")
def expected_shortfall(
    dates: SortedRows = mf.sorted_rows("daily_result"), *, tail: Tail = 0.05
) -> Array:
    """The mean daily result of the worst 5% of dates. A loss is negative.

    Of T dates it takes the lowest floor((T - 1) × `tail`) + 1.
    """
    worst = np.floor((dates.total - 1) * tail) + 1
    share = np.clip((dates.spread(worst) - dates.before) / dates.weights, 0, 1)
    return mf.ratio(dates.sum(share * dates.values), worst)
