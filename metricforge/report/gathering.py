"""Collecting a report's evidence, reading the data again for what the result lacks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from metricforge.engine.finish.track import TrackSummary
from metricforge.engine.job import OVERALL, View
from metricforge.inference.blocks import Scheme, scheme_for
from metricforge.report import focus
from metricforge.report.evidence import Evidence, Grid
from metricforge.results.record import Record, ViewValues
from metricforge.study.study import Study, by_rows
from metricforge.study.viewing import view_values

LEVEL = 0.95
YEARS = View("year", ("year",))


def gather(record: Record, study: Study | None, with_symbols: bool = True) -> Evidence:
    headlines = focus.headlines(record)
    models, omissions = focus.leading_models(record, headlines)
    views = {
        name: Grid(record.metrics, {model: by_model[model] for model in models})
        for name, by_model in record.views.items()
    }
    overall, level = views.pop("all"), record.options.get("ci")
    evidence = Evidence(record, models, headlines, overall, level, views, omissions)
    evidence.intervals = overall if level else None
    if study is None:
        omissions.append("This result was saved without its data, so only its own views are shown.")
        return evidence
    study = replace(study, models=[study.model(name) for name in models])
    with np.errstate(all="ignore"):
        _add_years_and_intervals(evidence, study)
        if with_symbols:
            _add_symbols(evidence, study)
    return evidence


def _grid(scans: list[TrackSummary], view: View, scheme: Scheme | None = None) -> Grid:
    by_model = {scanned.track.name: view_values(scanned, view, scheme) for scanned in scans}
    return Grid(scans[0].job.plan.metrics, by_model)


def _only(scans: list[TrackSummary], names: Sequence[str]) -> list[TrackSummary]:
    """The same scans, with only these metrics left to finish."""
    plan = scans[0].job.plan.only(*names)
    return [replace(scanned, job=replace(scanned.job, plan=plan)) for scanned in scans]


def _add_years_and_intervals(evidence: Evidence, study: Study) -> None:
    """Both are made from each date's states, so one scan serves them."""
    if "year" in evidence.views and evidence.intervals is not None:
        return
    scans = study.scan(study.plan(resampled=True))
    if "year" not in evidence.views:
        if dated := [scanned for scanned in scans if scanned.summary.dates.dtype.kind == "M"]:
            evidence.views["year"] = _grid(dated, YEARS)
        elif scans[0].job.date is not None:
            evidence.omissions.append("The dates are eras, so there is no heat map by year.")
    if evidence.intervals is None:
        _add_intervals(evidence, study, scans)


def _add_intervals(evidence: Evidence, study: Study, scans: list[TrackSummary]) -> None:
    # Resampling a metric of whole rows reads every row a thousand times: too slow to do unasked.
    slow = [metric.name for metric in evidence.headlines if metric.keeps_rows]
    if slow:
        evidence.omissions.append(f"Intervals for {', '.join(slow)} take long: ask with ci=.")
    if quick := [metric.name for metric in evidence.headlines if metric.name not in slow]:
        evidence.level = LEVEL
        evidence.intervals = _grid(
            _only(scans, quick), OVERALL, scheme_for(study.settings, scans, LEVEL)
        )


def _add_symbols(evidence: Evidence, study: Study) -> None:
    """Without the metrics that rank a date's symbols: costly, and empty for a symbol alone."""
    whole = study.plan()
    names = [metric.name for metric in whole.metrics if not metric.compares_symbols]
    if "symbol" in evidence.views or not names:
        return
    plan = whole.only(*names)
    by_model: dict[str, ViewValues] = {}
    for rows, models in by_rows(study.models).items():
        if symbol := rows.columns.symbol:
            view = View("symbol", (symbol,), (symbol,))
            tracks = [study.track(whole, model) for model in models]  # on the whole card's rows
            scans = study.run(study.job(plan, models[0], tracks, [view]), rows.backend)
            by_model |= _grid(scans, view).by_model
    if any(len(scores.groups) > 1 for scores in by_model.values()):
        evidence.views["symbol"] = Grid(plan.metrics, by_model)
