"""Scanning a study's models, and finishing the tables of its views."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from metricforge.engine.finish.track import TrackSummary
from metricforge.engine.finish.values import finish_view
from metricforge.engine.job import OVERALL, View
from metricforge.inference.blocks import Scheme, scheme_for
from metricforge.inference.intervals import add_intervals
from metricforge.plan.plan import Plan
from metricforge.results.record import ViewValues
from metricforge.study.models import Model
from metricforge.study.study import Study, by_rows

Scans = dict[Model, list[TrackSummary]]
Views = dict[str, dict[str, ViewValues]]  # by view, then by model


def scan_outcomes(study: Study, plan: Plan, views: Sequence[View] = ()) -> Scans:
    """For each model, a scan against each outcome column. The rows are read once for all."""
    scans: Scans = {}
    for rows, models in by_rows(study.models).items():
        outcomes, window = len(models[0].meaning.outcomes), study.window(models[0])
        rolling = [View("rolling", window=window)] if window else []
        tracks = [
            replace(study.track(plan, model, outcome), overall_only=outcome > 0)
            for model in models
            for outcome in range(outcomes)
        ]
        job = study.job(plan, models[0], tracks, [*rows.columns.views, *rolling, *views])
        found = study.run(job, rows.backend)
        scans |= {model: found[i * outcomes : (i + 1) * outcomes] for i, model in enumerate(models)}
    return {model: scans[model] for model in study.models}


def views_of(study: Study, scans: Scans) -> tuple[Views, Scheme | None]:
    """Every view, and the scheme of the first outcome's intervals."""
    views: Views = {}
    schemes = [
        scheme_for(study.settings, same_outcome) if study.settings.ci else None
        for same_outcome in zip(*scans.values(), strict=True)
    ]
    for model, outcomes in scans.items():
        for view in outcomes[0].job.views:
            view = replace(view, window=study.window(model)) if view.window else view
            views.setdefault(view.name, {})[model.name] = view_values(outcomes[0], view, schemes[0])
        if outcomes[1:]:
            each = [
                view_values(s, OVERALL, scheme) for s, scheme in zip(outcomes, schemes, strict=True)
            ]
            views.setdefault("decay", {})[model.name] = _beside(each, model.rows.columns.y_true)
    return views, schemes[0]


def view_values(scanned: TrackSummary, view: View, scheme: Scheme | None) -> ViewValues:
    layout = scanned.layout(view)
    done = finish_view(layout)
    ends = () if scheme is None else add_intervals(layout, scheme, done)
    groups, order = layout.named()
    values, notes, *ends_in_order = (table[:, order] for table in (done.values, done.notes, *ends))
    return ViewValues(groups, values, done.scored[order], notes, done.texts, *ends_in_order)


def _beside(each: list[ViewValues], names: list[str]) -> ViewValues:
    """Overall scores as the groups of one view."""
    offsets = np.cumsum([0, *(len(scores.texts) for scores in each)])
    notes = [np.where(s.notes > 0, s.notes + at, 0) for s, at in zip(each, offsets, strict=False)]
    ends = [] if each[0].low is None else ["low", "high"]
    values, n, *both = (
        np.hstack([getattr(s, key) for s in each]) for key in ("values", "n", *ends)
    )
    return ViewValues(names, values, n, np.hstack(notes), [t for s in each for t in s.texts], *both)
