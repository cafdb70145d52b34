"""The values behind the metrics, for analyses: statistics, daily series and resamples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from metricforge.arrays import Array
from metricforge.engine.finish.track import TrackSummary
from metricforge.errors import MetricForgeError
from metricforge.inference.blocks import scheme_for
from metricforge.inference.resampling import Spread
from metricforge.plan.nodes import Level
from metricforge.plan.plan import MetricInfo, Plan
from metricforge.study.common_rows import on_common_rows, overall_spread
from metricforge.study.looking import is_formula, seen, study_of
from metricforge.study.opening import Given
from metricforge.study.screening import narrowed
from metricforge.study.setup import study_again
from metricforge.study.study import Study


class Undefined(MetricForgeError):
    """What was asked for has no meaning for this data, and `reason` says why."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.name, self.reason = name, reason

    def __str__(self) -> str:
        return f"{self.name} is undefined: {self.reason}."


def computed(
    study: Study, given: Given, wanted: Sequence[Any], arguments: Mapping[str, Any], as_frame: bool
) -> dict[str, dict[str, Any]]:
    """For each model, the overall value of each name or formula, whatever its shape."""
    if looks := not arguments and seen(study, wanted):
        scans = [own.scan for own in looks]
        texts = [each for each in wanted if is_formula(each, study)]
        formulas = [{own.titles[text][0]: text for text in texts} for own in looks]
    else:
        again, listed = study_of(study, given, wanted, arguments)
        scans = again.scan(again.plan(any_shape=True))
        formulas = [{listed[each]: each for each in listed if is_formula(each, study)}] * len(scans)
    found: dict[str, dict[str, Any]] = {}
    for scanned, titles in zip(scans, formulas, strict=True):
        plan = scanned.job.plan
        batch, values = scanned.overall(), found.setdefault(scanned.track.name, {})
        for metric, node in zip(plan.metrics, plan.outputs, strict=True):
            name = titles.get(metric.name, metric.name)
            if why := scanned.track.why_undefined(node):
                raise Undefined(name, why)
            if node.level is Level.DAILY:
                days = batch.dates, batch.days(node)
                values[name] = _series(*days) if as_frame else days
            else:
                values[name] = (
                    batch.value(node) if node.any_shape else float(batch.numbers([node])[0, 0])
                )
    return found


def _series(dates: Array, values: Array) -> Any:
    import pandas as pd

    return pd.Series(values, pd.Index(dates, name="date"))


@dataclass(frozen=True)
class Resampling:
    """One metric of each model, on the rows that all scored, and on the same resamples of dates.

    `draws` is resamples by models. Few long blocks understate the spread, so multiply it by
    `factor`, and read it against Student's t with `freedom` degrees of freedom.
    """

    metric: MetricInfo
    models: list[str]
    values: Array
    draws: Array
    factor: float
    freedom: float


def resampling(study: Study) -> Resampling:
    plan = _plan_of_one_metric(study)
    scans = on_common_rows(study, plan, study.models)
    if scans is None:
        raise MetricForgeError(
            "The models have no scored rows in common, so they cannot be ranked."
        )
    scheme = scheme_for(study.settings, scans)
    spreads: Sequence[Spread] = [overall_spread(scanned, scheme) for scanned in scans]
    for model, spread in zip(study.models, spreads, strict=True):
        if reason := spread.withheld[0, 0]:
            raise MetricForgeError(
                f"Cannot resample the {plan.metrics[0].name} of {model.name}: {reason}."
            )
    return Resampling(
        plan.metrics[0],
        [model.name for model in study.models],
        np.array([spread.values[0, 0] for spread in spreads]),
        np.stack([spread.draws[0, :, 0] for spread in spreads], axis=1),
        float(spreads[0].factor[0, 0]),
        float(spreads[0].freedom[0, 0]),
    )


def for_metric(study: Study, given: Given, metric: Any) -> tuple[Study, list[TrackSummary]]:
    """A study of one metric, and each model's scan by date: the card's own, if it was kept."""
    if study.scans.keys() >= set(study.models):
        scans = [study.scans[model] for model in study.models]
        for info, node in zip(scans[0].job.plan.metrics, scans[0].job.plan.outputs, strict=True):
            if metric in (info.name, getattr(node, "function", None)):
                return study, narrowed(scans, info.name)
    if (looks := seen(study, [metric])) and len(looks[0].titles[metric]) == 1:
        return study, [own.scan for own in looks]
    again = study_again(study, given, [metric], {})
    return again, again.scan(_plan_of_one_metric(again))


def _plan_of_one_metric(study: Study) -> Plan:
    plan = study.plan(resampled=True)
    if len(plan.metrics) > 1:
        raise MetricForgeError(f"That is a family. Choose one, such as {plan.metrics[0].name}.")
    return plan
