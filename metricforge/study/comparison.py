"""Each model against a baseline."""

from functools import cache, partial
from typing import Any

import numpy as np

from metricforge.engine.finish.track import TrackSummary
from metricforge.errors import MetricForgeError, listing
from metricforge.inference.blocks import Scheme, scheme_for
from metricforge.inference.differences import Difference, holm
from metricforge.study.common_rows import on_common_rows, overall_spread
from metricforge.study.models import Model
from metricforge.study.study import Study

Records = list[dict[str, Any]]


def compare(
    study: Study, baseline_name: str, scans: list[TrackSummary] | None = None
) -> tuple[Records, list[str]]:
    """The records of `Result.comparison`, and notes. `scans` are the models' own, if at hand."""
    baseline = study.model(baseline_name)
    others = [model for model in study.models if model != baseline and not model.naive]
    if not others:
        raise MetricForgeError(
            f"The baseline {baseline.name!r} is the only model. Add another, or compare it with "
            f"one of {listing(study.registry.baselines)}."
        )
    plan = study.plan(resampled=True)
    if scans is None or not scans[0].job.plan.resampled:
        scans = study.scan(plan)
    own = dict(zip(study.models, scans, strict=True))
    scheme, notes, differences = scheme_for(study.settings, scans), [], []
    spread = cache(partial(overall_spread, scheme=scheme))
    for model in others:
        if model.rows is baseline.rows and _score_every_row(own, model, baseline):
            pair: list[TrackSummary] | None = [own[model], own[baseline]]
        else:
            pair = on_common_rows(study, plan, [model, baseline])
        if pair is not None:
            first, second = (spread(scanned, paired=True) for scanned in pair)
            differences.append(Difference.between(first, second, paired=True))
            continue
        alone = own.get(baseline) or study.scan(plan, [baseline])[0]
        differences.append(
            Difference.between(spread(own[model]), spread(alone, stream=1), paired=False)
        )
        notes.append(f"{model.name} and {baseline.name} share no rows, so their gap is not paired.")
    p_values = holm(np.stack([difference.p_value() for difference in differences]))
    level = 1 - (1 - scheme.level) / len(others)  # Bonferroni
    records = []
    for model, difference, p_value in zip(others, differences, p_values, strict=True):
        columns = (difference.value, *difference.interval(level), p_value)
        for metric, *numbers in zip(plan.metrics, *(c.tolist() for c in columns), strict=True):
            names = {"model": model.name, "baseline": baseline.name, "metric": metric.name}
            keys = ("difference", "low", "high", "p_value")
            records.append(names | dict(zip(keys, numbers, strict=True)))
    withheld: dict[str, dict[str, None]] = {}
    for difference in differences:
        for metric, value, why in zip(
            plan.metrics, difference.value, difference.withheld, strict=True
        ):
            if why and not np.isnan(value):
                withheld.setdefault(why, {})[metric.name] = None
    notes += [f"No test of {listing(names, 4)}: {why}." for why, names in withheld.items()]
    return records, notes


def clear_leaders(scans: list[TrackSummary], scheme: Scheme, tried: int) -> dict[str, str]:
    """By metric, the model that is beyond luck ahead of each other. All need the same dates."""
    alike = (
        np.array_equal(s.scored_dates, scans[0].scored_dates) and len(s.live) == len(scans[0].live)
        for s in scans
    )
    if not all(alike):
        return {}
    spreads, leaders = [overall_spread(scanned, scheme, paired=True) for scanned in scans], {}
    gaps = cache(lambda a, b: Difference.between(spreads[a], spreads[b], paired=True).p_value())
    for row, metric in enumerate(scans[0].job.plan.metrics):
        best = int(metric.loss(np.array([spread.values[row, 0] for spread in spreads])).argmin())
        # Any of the models tried could have come first, and each p-value counts both sides.
        chances = [
            gaps(best, other)[row] * tried / 2 for other in range(len(scans)) if other != best
        ]
        if metric.better is not None and all(chance < 1 - scheme.level for chance in chances):
            leaders[metric.name] = scans[best].track.name
    return leaders


def _score_every_row(scans: dict[Model, TrackSummary], *models: Model) -> bool:
    if not all(m in scans and scans[m].scored.sum() == scans[m].live.sum() for m in models):
        return False
    return len({scans[m].track.universe for m in models}) == 1
