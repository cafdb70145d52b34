"""Whether a daily series' mean could be luck."""

from typing import Annotated

import numpy as np
from pydantic import Field

import metricforge as mf
from metricforge import Array, Runs

Hurdle = Annotated[float | str, Field(union_mode="left_to_right")]
FEWEST_DATES = 8
TOO_FEW = f"it needs {FEWEST_DATES} or more dates with differing values"
ALREADY_A_TEST = "it already measures uncertainty"


def _lags(dates: Array, horizon: float) -> Array:
    wanted = np.maximum(np.ceil(1.3 * np.sqrt(dates)), 3 * (np.ceil(horizon) - 1))
    return np.asarray(np.minimum(wanted, dates // 2))


def newey_west(runs: Runs, mean: Array, std: Array, dates: Array, horizon: float) -> Array:
    """The t-statistic of each group's mean.

    Bartlett's weighted sum of autocovariances equals the mean square of the sums of L + 1
    neighbours, with zeros beyond both ends. That takes one pass, however many lags there are.
    """
    usable = (dates >= FEWEST_DATES) & (std > 0)
    if not usable.any():
        return np.full(len(mean), np.nan)
    width = _lags(dates, horizon).astype(np.intp) + 1
    means, widths, lengths = runs.by_row(mean), runs.by_row(width)[:, :1], runs.by_row(dates)[:, :1]
    reach, span = int(widths.max()), runs.table.shape[1]
    running = np.zeros((len(means), span + 2 * reach))
    centred = running[:, reach : reach + span]
    np.subtract(runs.table, means[:, :1], out=centred)
    if lengths.min() < runs.length:
        centred[np.isnan(centred)] = 0
    np.cumsum(running, axis=1, out=running)
    shifted = np.lib.stride_tricks.sliding_window_view(running, span + reach, axis=1)
    which = np.s_[:, 0] if widths.min() == reach else (np.arange(len(means)), reach - widths[:, 0])
    sums = running[:, reach:] - shifted[which]
    if runs.count == 1:
        squares = np.einsum("ij,ij->i", sums, sums)
    else:
        totals = running[:, reach - 1 : reach + span]
        squares = runs.by_group(_of_windows(sums, totals, means - means[:, :1], reach))
    variance = squares / (width * (dates - width))
    return np.where(usable, mf.ratio(mean, np.sqrt(variance / dates)), np.nan)


def _of_windows(sums: Array, totals: Array, offsets: Array, width: int) -> Array:
    """Each window's share of a row's squared sums, about a mean that is `offsets` from the row's.

    `totals` are the row's running totals, from 0. They give the sums cut short at its ends.
    """
    count = offsets.shape[1]
    whole = sums[:, width - 1 : totals.shape[1] - 1]
    inside = whole.shape[1] - count + 1
    squares = _sliding(whole**2, inside) - 2 * width * offsets * _sliding(whole, inside)
    squares += inside * (width * offsets) ** 2
    last = _cut_short(-totals[:, ::-1], offsets[:, ::-1], width)[:, ::-1]
    return np.asarray(squares + _cut_short(totals, offsets, width) + last)


def _cut_short(totals: Array, offsets: Array, width: int) -> Array:
    """The squares of the sums of each window's first 1 to `width - 1` values, less their mean."""
    count, steps = offsets.shape[1], np.arange(1.0, width)
    start, later = totals[:, :count], totals[:, 1 : count + width - 1]
    plain, squared, placed = (
        _sliding(terms, width - 1)
        for terms in (later, later**2, later * np.arange(1, count + width - 1))
    )
    stepped = placed - np.arange(count) * plain - start * steps.sum()
    about_start = squared - 2 * start * plain + (width - 1) * start**2
    return np.asarray(about_start - 2 * offsets * stepped + offsets**2 * (steps @ steps))


def _sliding(table: Array, length: int) -> Array:
    running = np.pad(np.cumsum(table, axis=1), [(0, 0), (1, 0)])
    return np.asarray(running[:, length:] - running[:, :-length])


@mf.metric(better="higher", undefined=TOO_FEW, no_interval=ALREADY_A_TEST)
def edge_tstat(
    horizon: float,
    results: Runs = mf.runs("daily_result"),
    mean: Array = mf.mean("daily_result"),
    std: Array = mf.std("daily_result"),
    dates: Array = mf.count("daily_result"),
) -> Array:
    """How many standard errors the mean daily result lies above 0. About 2 starts to convince.

    Newey-West, so overlapping outcomes do not inflate it. On T dates it uses Bartlett weights and
    L = min(max(ceil(1.3 √T), 3 (ceil(horizon) - 1)), T // 2) lags, and scales the variance by
    T / (T - L - 1).
    """
    return newey_west(results, mean, std, dates, horizon)


@mf.metric(better="higher", undefined=TOO_FEW, no_interval=ALREADY_A_TEST)
def rank_ic_tstat(
    horizon: float,
    rank_ic: Array,
    ics: Runs = mf.runs("daily_rank_ic"),
    std: Array = mf.std("daily_rank_ic"),
    dates: Array = mf.count("daily_rank_ic"),
) -> Array:
    """How many standard errors rank_ic lies above 0.

    Newey-West, as for edge_tstat. alphalens uses the plain t-test, which overlap inflates.
    """
    return newey_west(ics, rank_ic, std, dates, horizon)


@mf.metric(better="lower", bounds=(0, 1))
def edge_pvalue(
    edge_tstat: Array, horizon: float, dates: Array = mf.count("daily_result")
) -> Array:
    """The chance of an edge_tstat this far from 0, either way, if there were no edge.

    From Student's t with 1.5 T / L - 1 degrees of freedom.
    """
    from scipy.special import stdtr

    return np.asarray(2 * stdtr(1.5 * dates / _lags(dates, horizon) - 1, -np.abs(edge_tstat)))


@mf.metric(
    better="higher",
    bounds=(0, 1),
    undefined="it needs two or more dates with differing results",
    no_interval=ALREADY_A_TEST,
)
def probabilistic_sharpe(
    daily_result: Array,
    horizon: float,
    mean: Array = mf.mean("daily_result"),
    std: Array = mf.std("daily_result"),
    dates: Array = mf.count("daily_result"),
    *,
    benchmark: Hurdle = 0.0,
) -> Array:
    """The confidence that the true Sharpe ratio is above 0, allowing for skew and fat tails.

    Bailey and López de Prado's statistic, counting dates / horizon independent outcomes.
    `benchmark` is a Sharpe ratio per outcome, not annualised, to test against instead of 0.
    """
    from scipy.special import ndtr

    ratio = mf.ratio(mean, std)
    hurdle = 0.0 if isinstance(benchmark, str) else benchmark  # a name is alpha's column
    scores = (daily_result - mean[:, None]) / (std * np.sqrt(1 - 1 / dates))[:, None]
    squares = scores * scores
    skew, kurtosis = (np.nansum(squares * by, axis=1) / dates for by in (scores, squares))
    variance = 1 - skew * ratio + (kurtosis - 1) / 4 * ratio**2
    return np.asarray(ndtr((ratio - hurdle) * np.sqrt(mf.ratio(dates / horizon - 1, variance))))
