"""Choosing a class's threshold."""

from collections.abc import Callable
from functools import cache
from numbers import Real
from typing import Any, Literal

import numpy as np

import metricforge as mf
from metricforge import Array
from metricforge_metrics.analyses.curves import classes_of, thresholds

FEWEST_CALLS = 30  # to maximise on, unless the caller says otherwise
TRIED_FIRST, TRIED_NEARBY = 48, 12


@mf.analysis
def threshold_for(
    result: mf.Result,
    label: object,
    precision: float | None = None,
    model: str | None = None,
    *,
    on: Literal["low", "value"] = "low",
    level: float = 0.95,
    maximize: str | None = None,
    min_calls: int | None = None,
    **options: Any,
) -> float:
    """The lowest threshold that reaches a `precision`, or the one that is best for a metric.

    The low end of the precision's interval must reach it, unless `on` is "value". A threshold
    needs `min_calls` calls: to `maximize`, 30 by default. NaN means that none will do.
    `options` are the metric's, such as `cost`.
    """
    if precision is None and maximize is None:
        raise mf.MetricForgeError("Pass precision=, or a metric as in maximize='net_edge'.")
    if precision is not None and not (isinstance(precision, Real) and 0 <= precision <= 1):
        raise mf.MetricForgeError(f"precision must be a number from 0 to 1; got {precision!r}.")
    if on not in ("low", "value") or not isinstance(min_calls or 0, Real):
        raise mf.MetricForgeError("on is 'low' or 'value', and min_calls is a number of rows.")
    if options and maximize is None:
        raise mf.MetricForgeError(f"threshold_for has no {next(iter(options))}= without maximize=.")
    table = thresholds(result, label, model, level=level)
    allowed = table["calls"] >= (FEWEST_CALLS * bool(maximize) if min_calls is None else min_calls)
    allowed &= table["precision_low" if on == "low" else "precision"] >= (precision or 0)
    candidates = table["threshold"][allowed].to_numpy()
    if maximize is None or not len(candidates):
        return float(candidates[-1]) if len(candidates) else np.nan
    own = result.only(model or next(m for m in result.models if m not in result.naive_models))
    return _best(candidates, _loss_at(own, str(label), maximize, options))


def _loss_at(
    result: mf.Result, label: str, metric: str, options: dict[str, Any]
) -> Callable[[float], float]:
    """The other classes keep their thresholds."""
    if not result.has_labels:
        raise mf.MetricForgeError("maximize= needs a classifier's scores. Name them with proba=.")
    classes, given = classes_of(result), result.options.get("threshold", {})
    if not isinstance(given, dict):
        raise mf.MetricForgeError("To tune one class, give the others' thresholds by class.")
    others = {name: at for name, at in given.items() if classes.place(name) != classes.place(label)}

    @cache
    def loss(threshold: float) -> float:
        scored = result.evaluate([metric], threshold=others | {label: threshold}, **options)
        (name, info), *more = scored.metrics.items()
        if more or info.better is None:
            lack = f"is a family: choose one, such as {name}" if more else "has no better direction"
            raise mf.MetricForgeError(f"Cannot maximise {metric}, which {lack}.")
        return float(info.loss(np.array(scored[name])))

    return loss


def _best(candidates: Array, loss: Callable[[float], float]) -> float:
    """Tries some across the range, then some around the best, and so on down to neighbours."""
    # Few calls move a metric most, so the highest thresholds are tried more densely.
    places = np.linspace(0, 1, TRIED_FIRST) ** 2
    while True:
        count = len(candidates)
        some = np.unique((places * (count - 1)).astype(int))
        tried = np.arange(count) if count <= 4 * len(places) else some
        losses = np.array([loss(threshold) for threshold in candidates[tried].tolist()])
        best = int(losses.argmin())
        if len(tried) == count or np.isinf(losses[best]):
            return float(candidates[tried[best]]) if np.isfinite(losses[best]) else np.nan
        candidates = candidates[tried[max(best - 1, 0)] : tried[min(best + 1, len(tried) - 1)] + 1]
        places = np.linspace(0, 1, TRIED_NEARBY)
