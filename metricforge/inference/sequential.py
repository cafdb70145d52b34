"""Ends that hold however often one looks: Robbins' normal mixture, as in Waudby-Smith et al."""

import math

import numpy as np

from metricforge.arrays import Array
from metricforge.inference.blocks import FEWEST_BLOCKS, FEWEST_DATES, uncut

USUAL_YEAR = 252
UNSETTLED = 4  # a ratio swings wildly over its first few dates
# A share of rare rows shows no spread until it has moved a few times, or stood for long.
FEWEST_MOVES, LONG_STILL = 10, 100


def first_look(horizon: float) -> int:
    return max(FEWEST_DATES, math.ceil(FEWEST_BLOCKS * horizon))


def sequential_reach(running: Array, horizon: float, year: float, level: float) -> Array:
    """How far each way the ends lie from a value after each date; NaN where it is too early.

    Each uses only the dates up to its own. The ends are tightest after about a `year` of dates.
    """
    from scipy.special import ndtr, stdtrit

    dates, risk = np.arange(1, len(running) + 1), 1 - level
    moves = np.diff(running, prepend=np.nan)
    moves[:UNSETTLED] = np.nan
    # What each date adds: for a mean, just its own value.
    variance, freedom = _long_run(running + (dates - 1) * moves, math.ceil(horizon))
    tuning = math.log(1 / risk**2) + math.log(1 + math.log(1 / risk**2))
    grown = dates * tuning / (year if year >= FEWEST_DATES else USUAL_YEAR)
    errors = np.sqrt(2 * (grown + 1) / grown * np.log(np.sqrt(grown + 1) / risk))
    reach = -stdtrit(freedom, ndtr(-errors)) * np.sqrt(variance / dates)
    has_spread = (np.cumsum(np.abs(moves) > 0) >= FEWEST_MOVES) | (dates >= LONG_STILL)
    return np.where((dates >= first_look(horizon)) & has_spread, reach, np.nan)


def _long_run(series: Array, horizon: int) -> tuple[Array, Array]:
    """After each date, the long-run variance by overlapping blocks, and its degrees of freedom."""
    known = np.flatnonzero(series == series)
    variance, freedom = np.full((2, len(series)), np.nan)
    if not len(known):
        return variance, freedom
    totals = np.append(0, np.cumsum(series[known] - series[known[0]]))
    counts = np.arange(1, len(known) + 1)
    widths = np.maximum(2 ** np.rint(np.log2(counts) / 3), 2 * horizon - 1)
    widths = np.minimum(widths, 2 ** np.floor(np.log2(np.maximum(counts / 2, 1))))
    for width in np.unique(widths).astype(int).tolist():
        count = counts[widths == width]
        sums, blocks = totals[width:] - totals[:-width], count - width + 1
        first, second = (np.cumsum(terms)[blocks - 1] / blocks for terms in (sums, sums * sums))
        centre = width * totals[count] / count
        seen = uncut(horizon, width) / uncut(horizon, count) - width / count
        spread = np.maximum(second - 2 * centre * first + centre * centre, 0)
        variance[known[count - 1]] = spread / width / seen
        freedom[known[count - 1]] = 1.5 * count / math.hypot(width, horizon - 1) - 1
    return variance, freedom
