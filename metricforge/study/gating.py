"""A card's gates over all its models. An interval's end must hold for all of them at once."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from metricforge.cards.format import BASELINE, Gate
from metricforge.engine.finish.values import NO_ROWS
from metricforge.inference.blocks import USUAL_LEVEL, Scheme
from metricforge.plan.plan import MetricInfo
from metricforge.results import gates, storage
from metricforge.results.record import Record, ViewValues
from metricforge.results.tables import interval, number
from metricforge.study.comparison import Records, compare
from metricforge.study.models import Model
from metricforge.study.opening import Given
from metricforge.study.recency import date_before_last
from metricforge.study.releases import less_saved
from metricforge.study.screening import joint_ends, narrowed
from metricforge.study.setup import study_again
from metricforge.study.study import Study
from metricforge.study.viewing import Scans, Views, scan_outcomes, views_of
from metricforge.study.watching import Watched, starting, watched


@dataclass(frozen=True)
class Scored:
    """What an evaluation has found so far."""

    study: Study
    scans: Scans
    views: Views
    scheme: Scheme | None
    comparison: Records
    _ends: dict[str, dict[Model, tuple[float, float]]] = field(default_factory=dict)

    @cached_property
    def _models(self) -> list[Model]:
        return _gated(self.study)

    @cached_property
    def _gaps(self) -> dict[tuple[str, str], dict[str, Any]]:
        return {(gap["model"], gap["metric"]): gap for gap in self.comparison}

    def values(self, gate: Gate, model: Model) -> ViewValues:
        """Of the gate's metric alone."""
        metrics = self.scans[model][0].job.plan.metrics
        place = gates.metric_place(metrics, gate.metric)
        metric, gated = metrics[place], self._models
        if gate.against == BASELINE:
            return self._gap(model, metric)
        values = self.views[",".join(gate.view) or "all"][model.name].row(place)
        if gate.on == "value" or len(gated) == 1:
            return values
        if metric.name not in self._ends:
            assert self.scheme is not None
            scans = narrowed([self.scans[each][0] for each in gated], metric.name)
            ends = zip(*joint_ends(scans, self.scheme), strict=True)
            self._ends[metric.name] = dict(zip(gated, ends, strict=True))
        reach, stretch = self._ends[metric.name][model]
        return _widened(values, metric, np.nan if gate.by else reach, stretch)

    def _gap(self, model: Model, metric: MetricInfo) -> ViewValues:
        gap = self._gaps[model.name, metric.name]
        why = "it is undefined" if np.isnan(gap["difference"]) else "it has no interval"
        return ViewValues.of_one(gap["difference"], gap["low"], gap["high"], why)


def judged(whole: Scored, given: Given, metrics: list[MetricInfo]) -> Records:
    study, by_gate = whole.study, []
    for gate in study.card.card.gates:
        own = _narrowed(study, given, gate) if gate.narrows else study
        metric = metrics[gates.metric_place(metrics, gate.metric)]
        by_gate.append(_test(whole, own, gate) if gate.since is None else _watch(own, gate, metric))
    return [verdict for of_one_model in zip(*by_gate, strict=True) for verdict in of_one_model]


def _gated(study: Study) -> list[Model]:
    return [model for model in study.models if model.name != study.settings.baseline]


def _saved(gate: Gate) -> Record | None:
    return storage.load(str(gate.saved)) if gate.saved else None


def _narrowed(study: Study, given: Given, gate: Gate) -> Study:
    """A study of the gate's metric, on the gate's rows."""
    settings, conditions = study.settings, [*filter(None, [study.settings.where, gate.where])]
    arguments: dict[str, Any] = {
        "where": " and ".join(f"({condition})" for condition in conditions) or None,
        "by": None if gate.view in ([], ["rolling"], ["decay"]) else [gate.view],
        "rolling": settings.rolling if gate.view == ["rolling"] else None,
        "ci": None if gate.on == "value" and gate.since is None else settings.ci or USUAL_LEVEL,
        "baseline": settings.baseline,
    }
    study = starting(study_again(study, given, [gate.metric], arguments), gate.since)
    if gate.last is None:
        return study
    before = {
        m.name: date_before_last(m, m.dates_in(gate.last, "last"), study.classes)
        for m in study.models
    }
    return replace(study, skipped_until={n: date for n, date in before.items() if date is not None})


def _test(whole: Scored, study: Study, gate: Gate) -> Records:
    models, scored, saved = _gated(study), whole, _saved(gate)
    if gate.narrows:
        every = scan_outcomes(study, study.plan(resampled=True))
        scans = {model: own for model, own in every.items() if own[0].scored.any()}
        study = replace(study, models=[*scans])
        views, scheme = views_of(study, scans) if scans else ({}, None)
        is_paired = gate.against == BASELINE and len(scans) > len(_gated(study)) > 0
        main = [own[0] for own in scans.values()]
        gaps = compare(study, str(study.settings.baseline), main)[0] if is_paired else []
        scored = Scored(study, scans, views, scheme, gaps)

    def verdict(model: Model) -> gates.Verdict:
        if model not in scored.scans or (gate.against == BASELINE and not scored.comparison):
            return gates.verdict(gate, model.name, np.nan, 0, NO_ROWS)
        values = scored.values(gate, model)
        values = less_saved(whole.study, gate, model, values, saved) if saved else values
        return gates.judge(gate, model.name, values)

    return [*map(verdict, models)]


def _watch(study: Study, gate: Gate, metric: MetricInfo) -> Records:
    models, rival = _gated(study), study.settings.baseline if gate.against == BASELINE else None
    level = 1 - (1 - (study.settings.ci or USUAL_LEVEL)) / len(models)  # Bonferroni
    found = watched(study, level, None if rival is None else study.model(rival))
    saved = _saved(gate)
    return [_verdict_so_far(study, gate, model, found[model], metric, saved) for model in models]


def _verdict_so_far(
    study: Study, gate: Gate, model: Model, seen: Watched, metric: MetricInfo, saved: Record | None
) -> gates.Verdict:
    """Until the ends leave out the gate's range, the model has the benefit of the doubt."""
    value, low, high = (np.append(np.nan, own)[-1] for own in (seen.values, seen.low, seen.high))
    values = ViewValues.of_one(value, low, high, "")
    values = less_saved(study, gate, model, values, saved) if saved else values
    value, low, high = (float(getattr(values, end)[0, 0]) for end in ("values", "low", "high"))
    least, most = gates.limits(gate)
    if np.isnan(low):
        last_left_out = study.skipped_until.get(model.name)
        has_begun = last_left_out is None or last_left_out < model.rows.survey.dates[-1]
        if not has_begun or (np.isnan(value) and seen.due >= seen.needed):
            return gates.verdict(
                gate, model.name, np.nan, 0, "it is undefined" if len(seen.dates) else NO_ROWS
            )
        low, high, detail = (
            -np.inf,
            np.inf,
            f"too early to tell, after {len(seen.dates):,} scored dates",
        )
    else:
        detail = f"{number(value, metric)} {interval(low, high, metric)}"
        detail += f" after {len(seen.dates):,} dates"
    tested = {"value": value, "low": low, "high": high}[gate.on]
    passes = high >= least and low <= most if gate.on == "value" else least <= tested <= most
    return gates.verdict(
        gate, model.name, tested if np.isfinite(tested) else np.nan, float(passes), detail
    )


def _widened(view: ViewValues, metric: MetricInfo, reach: float, stretch: float) -> ViewValues:
    """To the overall `reach` if there is one, and otherwise each group's ends by its `stretch`."""
    assert view.low is not None and view.high is not None
    sides = [np.abs(end - view.values) for end in (view.low, view.high)]
    down, up = (side * stretch if np.isnan(reach) else np.maximum(side, reach) for side in sides)
    bounds = metric.bounds or (-np.inf, np.inf)
    return replace(
        view, low=np.clip(view.values - down, *bounds), high=np.clip(view.values + up, *bounds)
    )
