"""Whether probabilities can be taken at their word."""

from typing import Annotated

import numpy as np
from pydantic import Field

import metricforge as mf
from metricforge import Array

Bins = Annotated[int, Field(ge=1, le=1000)]
NOISE_ADDS = "noise alone adds to it, so resamples overstate it"


@mf.primitive
def probability_bin(class_probability: Array, *, bins: Bins = 10) -> Array:
    """Which of `bins` equal steps holds the class's probability. An edge is in the lower one."""
    return np.linspace(0, 1, bins + 1)[1:-1].searchsorted(class_probability)


@mf.metric(each=mf.CLASSES, better="lower", bounds=(0, 1), no_interval=NOISE_ADDS)
def ece(
    gaps: Array = mf.tally("probability_bin", bins="bins", adding="class_probability - is_class"),
    rows: Array = mf.count(),
) -> Array:
    """The expected calibration error: how far the class's probabilities are from what happens.

    |mean probability - share of the class| in each of `bins` equal steps, averaged over the rows.
    """
    return mf.ratio(np.abs(gaps).sum(axis=1), rows)


@mf.metric(better="higher", bounds=(-np.inf, 1), undefined="only one class occurs")
def brier_skill(
    error: Array = mf.mean("probability_error"),
    rows: Array = mf.tally("class_true", bins="class_count"),
) -> Array:
    """How much better the probabilities are than always giving each class its share of the rows.

    1 - brier / the brier of those shares. Above 0 is skill, and 1 is perfect.
    """
    shares = rows / rows.sum(axis=1, keepdims=True)
    return 1 - mf.ratio(error, (shares * (1 - shares)).sum(axis=1))
