"""Returns by bucket of prediction.

Sorted by prediction, a date's rows cover the line from 0 to their total weight. Tied rows share
their stretch equally, so a row can lie partly in one bucket and partly in the next.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

import metricforge as mf
from metricforge import Array, Section

Quantiles = Annotated[int, Field(ge=2, le=100)]
Bucket = Annotated[int, Field(ge=1, le=100)]
ALONE = "no date has two or more symbols"
# Bucket returns closer than this share of the outcomes' size differ only by rounding.
TIED = 1e-11


def _buckets(quantiles: Quantiles = 5) -> range:
    return range(1, quantiles + 1)


@mf.primitive
def top_share(section: Section, signal: Array, *, quantiles: Quantiles = 5) -> Array:
    """How much of the row lies in the top bucket, from 0 to 1."""
    return section.top(signal, share=1 / quantiles)


@mf.primitive
def bucket_share(
    section: Section, signal: Array, *, bucket: Bucket, quantiles: Quantiles = 5
) -> Array:
    """How much of the row lies in a bucket, from 0 to 1. Bucket 1 has the lowest predictions."""
    higher = quantiles - bucket
    own_and_higher = 1 if bucket == 1 else section.top(signal, share=(higher + 1) / quantiles)
    return own_and_higher - section.top(signal, share=higher / quantiles)


@mf.daily(compares_symbols=True, each=mf.Family("bucket", _buckets))
def daily_quantile_return(
    weight: Array = mf.count(),
    total: Array = mf.sum("bucket_share * y_true"),
    *,
    quantiles: Quantiles = 5,
) -> Array:
    """Each date's mean outcome in a bucket."""
    return np.asarray(total * quantiles / weight)


@mf.metric(unit="return", each=mf.Family("bucket", _buckets), undefined=ALONE)
def quantile_return(mean: Array = mf.mean("daily_quantile_return")) -> Array:
    """The mean outcome of each bucket of predictions, averaged over dates.

    Bucket 1 has the lowest predictions. Outcomes are not demeaned. alphalens puts each row in one
    bucket and cannot bucket ties; here rows are split, which equals the average over all ways of
    breaking the ties. The two agree when the buckets divide a date's rows evenly.
    """
    return mean


@mf.primitive
def long_short(section: Section, signal: Array, *, quantiles: Quantiles = 5) -> Array:
    """The position that is long the top bucket and short the bottom one, from -1 to 1."""
    above_bottom = section.top(signal, share=(quantiles - 1) / quantiles)
    position: Array = section.top(signal, share=1 / quantiles) + above_bottom
    position -= 1
    return position


@mf.daily(compares_symbols=True)
def daily_quantile_spread(
    weight: Array = mf.count(),
    total: Array = mf.sum("long_short * y_true"),
    *,
    quantiles: Quantiles = 5,
) -> Array:
    """Each date's mean outcome in the top bucket less that in the bottom one."""
    return np.asarray(total * quantiles / weight)


@mf.metric(better="higher", chance=0, unit="return", undefined=ALONE)
def quantile_spread(mean: Array = mf.mean("daily_quantile_spread")) -> Array:
    """The top bucket's mean outcome less the bottom bucket's, averaged over dates.

    A bucket is a fifth unless `quantiles` says otherwise. This is the whole difference;
    alphalens-reloaded halves it.
    """
    return mean


@mf.metric(
    better="higher",
    bounds=(-1, 1),
    undefined="the buckets' returns do not differ",
    interval="ranks",
)
def monotonicity(y_true_chg: Array, returns: Array = mf.each("quantile_return")) -> Array:
    """Whether returns rise from each bucket to the next.

    Spearman's correlation of the buckets' numbers with their returns: 1 is a perfect staircase.
    """
    ranks = np.zeros(returns.shape)  # centred on 0
    for other in returns:
        ranks += np.sign(returns - other) * (np.abs(returns - other) > TIED * y_true_chg)
    steps = np.arange(len(returns))[:, None] - (len(returns) - 1) / 2
    return mf.ratio((ranks * steps).sum(axis=0), np.sqrt((ranks**2).sum(axis=0) * (steps**2).sum()))


@mf.primitive(waives={"copies": "k counts symbols, whatever their weight"})
def top_k_share(section: Section, signal: Array, *, k: Annotated[int, Field(ge=1)] = 10) -> Array:
    """How much of the row lies among the `k` highest predictions, from 0 to 1."""
    return section.top(signal, count=k)


@mf.daily(compares_symbols=True)
def daily_top_k_return(
    total: Array = mf.sum("top_k_share * y_true"),
    held: Array = mf.sum("top_k_share"),
) -> Array:
    """Each date's mean outcome of the `k` highest predictions."""
    return mf.ratio(total, held)


@mf.metric(better="higher", unit="return", undefined=ALONE)
def top_k_return(mean: Array = mf.mean("daily_top_k_return")) -> Array:
    """The mean outcome of each date's `k` highest predictions, averaged over dates.

    A date with fewer than `k` symbols holds them all. `k` counts symbols whatever their weight,
    which only weights their mean.
    """
    return mean


@mf.primitive
def top_entry(top_share: Array, before: Array = mf.earlier("top_share")) -> Array:
    """How much of the row is new to the top bucket since one horizon earlier."""
    return np.asarray(np.maximum(top_share - np.fmax(before, 0), 0))


@mf.daily(compares_symbols=True)
def daily_quantile_turnover(
    horizon: float,
    weight: Array = mf.count(),
    new: Array = mf.sum("top_entry"),
    date: Array = mf.mean("date_number"),
    *,
    quantiles: Quantiles = 5,
) -> Array:
    """The share of the top bucket that is new on each date after the first horizon."""
    return np.where(date > round(horizon) - 0.5, new * quantiles / weight, np.nan)


@mf.metric(
    better="lower",
    bounds=(0, 1),
    undefined="it needs symbols that recur, on dates with two or more of them",
)
def quantile_turnover(
    mean: Array = mf.mean("daily_quantile_turnover"),
    recurring: Array = mf.count("previous_prediction"),
) -> Array:
    """The share of the top bucket that was not in it one horizon earlier, averaged over dates.

    From 0 to 1.
    """
    return np.where(recurring > 0, mean, np.nan)
