"""How close the predictions come in size. They agree with scikit-learn."""

import numpy as np

import metricforge as mf
from metricforge import Array

CONSTANT_OUTCOMES = "the outcomes are constant"
NOT_NEGATIVE = (0, np.inf)


@mf.primitive
def prediction_error(y_pred: Array, y_true: Array) -> Array:
    """The prediction less the outcome."""
    return y_pred - y_true


@mf.metric(
    better="higher", chance=0, bounds=(-1, 1), undefined="predictions or outcomes are constant"
)
def correlation(pearson: Array = mf.correlation("y_pred", "y_true")) -> Array:
    """Pearson's correlation of predictions and outcomes over all rows.

    From -1 to 1.
    """
    return pearson


@mf.metric(better="higher", bounds=(-np.inf, 1), undefined=CONSTANT_OUTCOMES)
def r2(mse: Array, variance: Array = mf.variance("y_true", ddof=0)) -> Array:
    """The share of the outcomes' variance that the predictions account for.

    1 - mse / variance(y_true). At most 1, and often below 0 for a model that still trades well.
    """
    return 1 - mf.ratio(mse, variance)


@mf.metric(better="higher", bounds=(-np.inf, 1), undefined=CONSTANT_OUTCOMES)
def explained_variance(
    left: Array = mf.variance("prediction_error", ddof=0),
    variance: Array = mf.variance("y_true", ddof=0),
) -> Array:
    """Like r2, but blind to a constant bias.

    1 - variance(y_pred - y_true) / variance(y_true).
    """
    return 1 - mf.ratio(left, variance)


@mf.metric(better="lower", unit="return", bounds=NOT_NEGATIVE, interval="scale")
def mae(mean: Array = mf.mean("abs(prediction_error)")) -> Array:
    """The mean absolute error."""
    return mean


@mf.metric(better="lower", unit="return²", bounds=NOT_NEGATIVE, interval="scale")
def mse(mean: Array = mf.mean("prediction_error ** 2")) -> Array:
    """The mean squared error."""
    return mean


@mf.metric(better="lower", unit="return", bounds=NOT_NEGATIVE, interval="scale")
def rmse(mse: Array) -> Array:
    """The root of the mean squared error."""
    return np.sqrt(mse)


@mf.metric(better="lower", unit="return", bounds=NOT_NEGATIVE, interval="scale")
def medae(median: Array = mf.median("abs(prediction_error)")) -> Array:
    """The median absolute error."""
    return median


@mf.metric(better=0.0, unit="return")
def bias(mean: Array = mf.mean("prediction_error")) -> Array:
    """How far the predictions lie above the outcomes on average.

    mean(y_pred - y_true).
    """
    return mean


@mf.metric(better="higher", chance=0, undefined="the predictions never change")
def edge_to_noise(edge: Array, noise: Array) -> Array:
    """Edge for each unit of noise.

    edge / noise.
    """
    return mf.ratio(edge, noise)


@mf.metric(better="higher", chance=0, undefined="every prediction is exact")
def edge_to_mae(edge: Array, mae: Array) -> Array:
    """Edge for each unit of error.

    edge / mae.
    """
    return mf.ratio(edge, mae)
