"""Many models on one metric: their leaderboard, and the ends that gates test."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from metricforge.arrays import Array
from metricforge.engine.finish.track import TrackSummary
from metricforge.errors import MetricForgeError, at_least
from metricforge.inference.blocks import Scheme, scheme_for
from metricforge.inference.ends import ends
from metricforge.inference.multiplicity import Estimates, false_discovery_rates
from metricforge.inference.resampling import Spread, student_quantile
from metricforge.plan.plan import Plan
from metricforge.study.common_rows import on_common_rows, overall_spread
from metricforge.study.models import Model
from metricforge.study.study import Study


def narrowed(scans: Sequence[TrackSummary], metric: str) -> list[TrackSummary]:
    plan = scans[0].job.plan.only(metric)
    jobs = {job: replace(job, plan=plan) for job in {scan.job for scan in scans}}
    return [replace(scan, job=jobs[scan.job]) for scan in scans]


def _estimates(spreads: Sequence[Spread], unseen: int = 0) -> Estimates:
    draws = [s.draws[0, :, 0] * (np.nan if s.withheld[0, 0] else 1) for s in spreads]
    return Estimates(
        np.array([spread.values[0, 0] for spread in spreads]),
        np.stack(draws, axis=1),
        np.array([spread.factor[0, 0] for spread in spreads]),
        np.array([spread.freedom[0, 0] for spread in spreads]),
        unseen,
    )


def joint_ends(scans: Sequence[TrackSummary], scheme: Scheme) -> tuple[Array, Array]:
    """For scans of one metric: each model's reach, and how many times its own that is."""
    estimates = _estimates([overall_spread(scan, scheme) for scan in scans])
    reach = estimates.reach(scheme.level)
    alone = student_quantile(estimates.freedom, scheme.level) * estimates.errors
    return reach, np.fmax(reach / alone, 1)


def leaderboard(
    study: Study, scans: list[TrackSummary], baseline: str | None, trials: int | None
) -> dict[str, Any]:
    """Its columns, best model first."""
    metric, own = scans[0].job.plan.metrics[0], dict(zip(study.models, scans, strict=True))
    rival = None if baseline is None else study.model(baseline)
    models = [model for model in study.models if model != rival and not model.naive]
    if reason := scans[0].job.plan.outputs[0].no_interval:
        raise MetricForgeError(f"{metric.name} cannot be tested: {reason}.")
    if rival is None and metric.chance is None:
        raise MetricForgeError(
            f"{metric.name} does not say what it scores by chance, so there is nothing to test it "
            "against. Pass baseline=, or give the metric a chance=."
        )
    if not models:
        raise MetricForgeError("The baseline is the only model.")
    trials = len(models) if trials is None else at_least("trials", trials, len(models))
    scheme = scheme_for(study.settings, scans)
    spreads = [overall_spread(own[model], scheme) for model in models]
    tested = values = _estimates(spreads, trials - len(models))
    if rival is not None:
        gaps = [_less(study, own[model].job.plan, model, rival, scheme) for model in models]
        tested = _estimates(gaps, values.unseen)
    p_values = tested.p_values(0 if rival else metric.chance or 0)
    bounds = metric.bounds or (-np.inf, np.inf)
    reach = values.reach(scheme.level) if trials > 1 else 0  # a lone model keeps its own interval
    # A share or a risk may reach further on its own than its resamples' spread says.
    low, high = np.stack([ends(s, scans[0].job.plan, scheme.level)[:, 0, 0] for s in spreads]).T
    columns = {
        "model": np.array([model.name for model in models], dtype=object),
        "value": values.values,
        "low": np.clip(np.minimum(values.values - reach, low), *bounds),
        "high": np.clip(np.maximum(values.values + reach, high), *bounds),
        "p_value": p_values,
        "p_adjusted": tested.stepdown(p_values),
        "q_value": false_discovery_rates(p_values, trials),
    } | ({"difference": tested.values} if rival else {})
    order = np.argsort(metric.loss(values.values), kind="stable")
    return {name: column[order] for name, column in columns.items()}


def _less(study: Study, plan: Plan, model: Model, rival: Model, scheme: Scheme) -> Spread:
    """The model less the baseline, on the rows that both scored."""
    pair = on_common_rows(study, plan, [model, rival])
    if pair is None:
        raise MetricForgeError(f"{model.name} and {rival.name} have no scored rows in common.")
    own, theirs = (overall_spread(scan, scheme, paired=True) for scan in pair)
    withheld = own.withheld if own.withheld[0, 0] else theirs.withheld
    return replace(
        own, values=own.values - theirs.values, draws=own.draws - theirs.draws, withheld=withheld
    )
