"""A live model's value after each date, with ends that may be looked at every night."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metricforge.arrays import Array
from metricforge.engine.finish.track import TrackSummary
from metricforge.engine.finish.values import running_values
from metricforge.errors import MetricForgeError
from metricforge.inference.sequential import first_look, sequential_reach
from metricforge.study.common_rows import on_common_rows
from metricforge.study.models import Model
from metricforge.study.recency import date_before
from metricforge.study.study import Study


@dataclass(frozen=True)
class Watched:
    """An element for each scored date. `due` counts the dates that had outcomes."""

    dates: Array
    values: Array
    low: Array
    high: Array
    due: int
    needed: int  # how many dates pass before there are ends


def starting(study: Study, since: str | int | None) -> Study:
    """The study without the dates before `since`."""
    before = {m.name: date_before(m, since) for m in study.models} if since is not None else {}
    return replace(study, skipped_until={n: d for n, d in before.items() if d is not None})


def watched(study: Study, level: float, rival: Model | None = None) -> dict[Model, Watched]:
    """For a study of one metric: each model, or its lead over a rival on their common rows."""
    plan = study.plan(resampled=True)
    (metric, *more), node = plan.metrics, plan.outputs[0]
    why = node.no_interval or "it grows with every date" * (metric.unit == "rows")
    if why or more:
        why = why or f"it is a family: choose one, such as {metric.name}"
        raise MetricForgeError(f"{metric.name.partition('[')[0]} cannot be watched: {why}.")
    found = {}
    for model, scanned in zip(study.models, study.scan(plan), strict=True):
        if model != rival:
            pair = [scanned] if rival is None else on_common_rows(study, plan, [model, rival])
            bounds = metric.bounds if rival is None else None
            found[model] = _watched(scanned, pair, level, bounds or (-np.inf, np.inf))
    return found


def _watched(
    own: TrackSummary, pair: list[TrackSummary] | None, level: float, bounds: tuple[float, float]
) -> Watched:
    track, dates, values = own.track, own.scored_dates[:0], np.empty(0)
    if pair is not None:
        dates, values = pair[0].scored_dates, running_values(pair[0])[0]
        values = values - running_values(pair[1])[0] if pair[1:] else values
    if why := track.absent.get("horizon"):
        raise MetricForgeError(f"{track.name} cannot be watched: {why}.")
    reach = sequential_reach(values, track.horizon, track.periods_per_year, level)
    low, high = np.clip([values - reach, values + reach], *bounds)
    return Watched(dates, values, low, high, len(own.live), first_look(track.horizon))


def monitor_columns(found: Mapping[Model, Watched]) -> dict[str, Any]:
    names = np.array([model.name for model in found], dtype=object)
    columns = {"date": "dates", "value": "values", "low": "low", "high": "high"}
    return {"model": names.repeat([len(own.dates) for own in found.values()])} | {
        name: np.concatenate([getattr(own, field) for own in found.values()])
        for name, field in columns.items()
    }
