"""Collecting a report's evidence, reading the data again for what the result lacks."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from metricforge.analysis import curves, timing
from metricforge.arrays import pick
from metricforge.cards.scorecard import Entry, Scorecard
from metricforge.engine.job import OVERALL, View
from metricforge.errors import MetricForgeError, listing
from metricforge.inference.blocks import Scheme, scheme_for
from metricforge.plan.plan import Plan
from metricforge.report import focus
from metricforge.report.evidence import Curve, Evidence, Grid, Path
from metricforge.report.thinning import outline
from metricforge.results.scoring import scores_of
from metricforge.study.study import Scanned, Study, by_origin

if TYPE_CHECKING:
    from metricforge.results.result import Result

LEVEL = 0.95
QUARTER = 63
MOST_CURVES = 6
YEARS = View("year", ("year",))
ROLLING_METRICS = ("edge", "rank_ic", "correlation")


def gather(result: "Result") -> Evidence:
    findings = result.findings
    headlines = focus.headlines(findings)
    models, omissions = focus.leading_models(findings, headlines)
    views = {
        name: Grid(findings.metrics, {model: by_model[model] for model in models})
        for name, by_model in findings.views.items()
    }
    overall, level = views.pop("all"), findings.options.get("ci")
    evidence = Evidence(findings, models, headlines, overall, level, views, omissions)
    evidence.intervals = overall if level else None
    evidence.rolling, evidence.window = views.get("rolling"), findings.options.get("rolling")
    if any(metric.name.startswith("quantile_return[") for metric in findings.metrics):
        evidence.buckets = overall
    if not result.has_data:
        omissions.append("This result was saved without its data, so only its own views are shown.")
        return evidence
    with result._data() as whole, np.errstate(all="ignore"):
        study = replace(whole, models=[whole.model(name) for name in models])
        _add_intervals(evidence, study)
        _add_breakdowns(evidence, study)
        _add_history(evidence, study)
        _add_classes(evidence, study)
    return evidence


def _grid(scans: list[Scanned], view: View, scheme: Scheme | None = None) -> Grid:
    by_model = {scanned.track.name: scores_of(scanned, view, scheme) for scanned in scans}
    return Grid(scans[0].job.plan.metrics, by_model)


def _narrowed(plan: Plan, names: list[str]) -> Plan:
    rows = [row for row, metric in enumerate(plan.metrics) if metric.name in names]
    return replace(
        plan, metrics=[plan.metrics[r] for r in rows], outputs=[plan.outputs[r] for r in rows]
    )


def _add_intervals(evidence: Evidence, study: Study) -> None:
    if evidence.intervals is not None:
        return
    whole = study.plan(resampled=True)
    # Resampling a metric of whole rows reads every row a thousand times: too slow to do unasked.
    names = [m.name for m in evidence.headlines if not whole.only(m.name).whole_rows]
    if slow := [m.name for m in evidence.headlines if m.name not in names]:
        evidence.omissions.append(f"Intervals for {', '.join(slow)} are slow: ask with ci=.")
    if not names:
        return
    plan, scans = _narrowed(whole, names), []
    for origin, models in by_origin(study.models).items():
        tracks = [study.track(whole, model) for model in models]  # the whole card's rows
        scans += study.run(study.job(plan, origin, tracks, ()), origin.feed)
    evidence.level = LEVEL
    evidence.intervals = _grid(scans, OVERALL, scheme_for(study, scans, LEVEL))


def _add_breakdowns(evidence: Evidence, study: Study) -> None:
    """The card by year and by symbol, where it was not asked for."""
    plan = study.plan()
    found: dict[str, Grid] = {}
    for origin, models in by_origin(study.models).items():
        date, symbol = origin.columns.date, origin.columns.symbol
        views = [YEARS] if date else []
        views += [View("symbol", (symbol,), (symbol,))] if symbol else []
        views = [view for view in views if view.name not in evidence.views]
        if not views:
            continue
        try:
            grids = _grids(study.scan(plan, models, views), views)
        except MetricForgeError:  # only the scan tells eras from dates; another fault comes again
            if YEARS not in views:
                raise
            evidence.omissions.append("The dates are not calendar dates, so there are no years.")
            views.remove(YEARS)
            grids = _grids(study.scan(plan, models, views), views) if views else {}
        for name, grid in grids.items():
            found.setdefault(name, grid).by_model.update(grid.by_model)
    if "symbol" in found and all(len(s.groups) < 2 for s in found["symbol"].by_model.values()):
        del found["symbol"]
    evidence.views |= found


def _grids(scans: list[Scanned], views: list[View]) -> dict[str, Grid]:
    return {view.name: _grid(scans, view) for view in views}


def _add_history(evidence: Evidence, study: Study) -> None:
    """The running result, rolling metrics, quantile returns and alignment."""
    every = [model.origin.columns for model in study.models]
    if any(columns.date is None for columns in every):
        evidence.omissions.append("There are no dates, so nothing is drawn over time.")
        return
    has_sides = study.classes is not None and study.classes.has_sides()
    if any(columns.labelled and not (columns.returns and has_sides) for columns in every):
        evidence.omissions.append(
            "Charts of profit need a column of returns (returns=), and classes named buy and sell."
        )
        return
    options = {key: value for key, value in study.card.card.options.items() if key == "quantiles"}
    card = Scorecard(
        metrics=[Entry(use=name) for name in (*ROLLING_METRICS, "quantile_return")],
        formulas={"mean_gain": "mean(daily_result)"},
        options=options,
    )
    plan = study.plan(card)
    dates = min(evidence.findings.counts[model].dates for model in evidence.models)
    evidence.window = evidence.window or max(2, min(QUARTER, dates // 4))
    rolling = View("rolling", window=evidence.window)
    scans = study.scan(plan, views=[rolling])
    evidence.rolling = _grid(scans, rolling)
    evidence.buckets = evidence.buckets or _grid(scans, OVERALL)
    daily_result = plan.only("mean_gain").outputs[0].args[0].args[0]
    for scanned in scans:
        batch = scanned.overall()
        days = scanned.summary.dates[pick(batch.daily.parts.date, batch.daily.index)]
        gains = batch.days(daily_result) / scanned.track.horizon
        if (known := ~np.isnan(gains)).sum() > 1:
            evidence.paths[scanned.track.name] = Path(days[known], gains[known])
    evidence.alignment = timing.alignment(study)


def _add_classes(evidence: Evidence, study: Study) -> None:
    if study.classes is None:
        return
    evidence.classes = names = study.classes.names
    models = [model for model in study.models if not model.naive]
    plan = study.plan(["confusion_matrix"], any_shape=True)
    try:
        for model, scanned in zip(models, study.scan(plan, models), strict=True):
            evidence.confusion[model.name] = scanned.overall().value(plan.outputs[0])[0]
    except MetricForgeError as error:  # calls without true classes, or scores without calls
        evidence.omissions.append(f"There is no confusion matrix. {error}")
    unscored: dict[str, None] = {}
    for model in models:
        drawn = evidence.curves[model.name] = {}
        for name in names:
            if len(drawn) == MOST_CURVES:
                evidence.omissions.append(f"Curves show {MOST_CURVES} of {len(names)} classes.")
                break
            try:
                table = curves.thresholds(study, model, name)
            except MetricForgeError:
                table = {}
            if not table or not 0 < table["precision"][-1] < 1:
                unscored[name] = None
                continue
            recall, precision = table["recall"], table["precision"]
            false_rate = table["false_positive_rate"]
            roc, steps = outline(recall, false_rate), outline(precision, recall)
            drawn[name] = Curve(
                (np.append(0, false_rate[roc]), np.append(0, recall[roc])),
                (np.append(0, recall[steps]), np.append(precision[0], precision[steps])),
                float(precision[-1]),
            )
    if unscored:
        evidence.omissions.append(
            f"There are no PR or ROC curves for {listing(unscored)}: a curve needs the class's "
            "scores (proba=), and rows both of the class and of others."
        )
