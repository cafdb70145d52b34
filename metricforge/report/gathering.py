"""Collecting a report's evidence, with one more scan of the data for what the result lacks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from metricforge.cards.settings import UNIT_RULE
from metricforge.engine.finish.track import TrackSummary
from metricforge.engine.job import OVERALL, View
from metricforge.errors import MetricForgeError
from metricforge.inference.blocks import USUAL_LEVEL, Scheme, scheme_for
from metricforge.plan.plan import first_paragraph
from metricforge.plugin.registry import chosen
from metricforge.report import focus
from metricforge.report.evidence import Evidence, Grid
from metricforge.results.record import Record
from metricforge.study.comparison import clear_leaders
from metricforge.study.looking import SYMBOLS, look, seen
from metricforge.study.opening import Given
from metricforge.study.study import Study
from metricforge.study.viewing import view_values

YEARS = View("year", ("year",))


def gather(record: Record, study: Study | None, given: Given | None, needs: list[Any]) -> Evidence:
    """`needs` are those of the charts and findings, which share the scan."""
    headlines = focus.headlines(record)
    models, omissions = focus.leading_models(record, headlines)
    views = {
        name: Grid(record.metrics, {model: by_model[model] for model in models})
        for name, by_model in record.views.items()
    }
    overall, level = views.pop("all"), record.options.get("ci")
    evidence = Evidence(record, models, headlines, overall, level, views, omissions)
    evidence.intervals = overall if level else None
    if study is None or given is None:
        omissions.append("This result was saved without its data, so only its own views are shown.")
        return evidence
    evidence.position_rule = _position_rule(study)
    study = replace(study, models=[study.model(name) for name in models])
    own = [metric.name for metric in record.metrics]
    with np.errstate(all="ignore"):
        with suppress(MetricForgeError):
            look(study, given, needs, own)
        look(study, given, (), own)
        scans = [each.scan for each in seen(study, own) or ()]
        _add_years(evidence, scans)
        _add_symbols(evidence, scans)
        _add_luck(evidence, scans, scheme_for(study.settings, scans, level or USUAL_LEVEL))
    return evidence


def _position_rule(study: Study) -> str:
    name = study.settings.position or UNIT_RULE
    with suppress(KeyError, MetricForgeError):  # a formula or a column speaks for itself
        rule = chosen(name, study.registry.positions[name])[0]
        return first_paragraph(rule.description).replace("`", "")
    return ""


def _grid(
    evidence: Evidence,
    scans: list[TrackSummary],
    views: Sequence[View],
    scheme: Scheme | None = None,
) -> Grid:
    by_model = {s.track.name: view_values(s, v, scheme) for s, v in zip(scans, views, strict=False)}
    shown = {metric.name: metric for metric in evidence.record.metrics}
    return Grid([shown[metric.name] for metric in scans[0].job.plan.metrics], by_model)


def _only(scans: list[TrackSummary], names: Sequence[str]) -> list[TrackSummary]:
    """The same scans, with only these metrics left to finish."""
    plan = scans[0].job.plan.only(*names)
    return [replace(scanned, job=replace(scanned.job, plan=plan)) for scanned in scans]


def _add_years(evidence: Evidence, scans: list[TrackSummary]) -> None:
    if "year" in evidence.views:
        return
    if dated := [scanned for scanned in scans if scanned.summary.dates.dtype.kind == "M"]:
        evidence.views["year"] = _grid(evidence, dated, [YEARS] * len(dated))
    elif scans[0].job.date is not None:
        evidence.omissions.append("The dates are eras, so there is no table by year.")


def _add_symbols(evidence: Evidence, scans: list[TrackSummary]) -> None:
    """Without the metrics that rank a date's symbols, which are empty for a symbol alone."""
    names = [metric.name for metric in evidence.record.metrics if not metric.compares_symbols]
    scans = [scanned for scanned in scans if scanned.job.symbol]
    if SYMBOLS not in evidence.views and names and scans:
        grid = _grid(evidence, _only(scans, names), [scanned.job.views[-1] for scanned in scans])
        if any(len(scores.groups) > 1 for scores in grid.by_model.values()):
            evidence.views[SYMBOLS] = grid


def _add_luck(evidence: Evidence, scans: list[TrackSummary], scheme: Scheme) -> None:
    """The headlines' intervals, and the leads that are more than luck."""
    if len(scans) > 1:
        tried = len(evidence.record.models)
        evidence.leaders = clear_leaders(scans, scheme, tried)
        for name, model in [*evidence.leaders.items()]:  # a model that is not shown may be better
            metric = next(metric for metric in evidence.record.metrics if metric.name == name)
            losses = metric.loss(focus.overall(evidence.record, metric, evidence.record.models))
            if evidence.record.models[losses.argmin()] != model:
                del evidence.leaders[name]
    if evidence.intervals is None and (names := [metric.name for metric in evidence.headlines]):
        evidence.level = scheme.level
        evidence.intervals = _grid(evidence, _only(scans, names), [OVERALL] * len(scans), scheme)
