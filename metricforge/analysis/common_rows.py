"""Scanning several models on only the rows that all of them scored."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from metricforge.arrays import Array
from metricforge.data.join import Keyed, match
from metricforge.data.labels import class_numbers
from metricforge.data.table import Table
from metricforge.engine.job import ClassNumber, Job, Number, within
from metricforge.engine.prepared import select_model
from metricforge.engine.scan import scan
from metricforge.inference.blocks import Scheme
from metricforge.inference.resampling import Spread, resample
from metricforge.plan.plan import Plan
from metricforge.study.study import Model, Scanned, Study


def on_common_rows(study: Study, plan: Plan, models: Sequence[Model]) -> list[Scanned] | None:
    """None if the models have no scored row in common."""
    origin = next(model.origin for model in models if not model.naive)
    models = [replace(model, origin=origin) if model.naive else model for model in models]
    tracks = [study.track(plan, model) for model in models]
    if all(model.origin is origin for model in models):
        every = tuple(track.prediction for track in tracks)
        tracks = [replace(track, required=track.required + every) for track in tracks]
        scans = study.run(study.job(plan, origin, tracks, ()), origin.feed)
        return scans if len(scans[0].summary.kept[0, ()].states) else None
    if any(model.origin.columns.date is None for model in models):
        return None  # without keys, nothing says that two tables' rows are the same
    jobs = [study.job(plan, m.origin, [track], ()) for m, track in zip(models, tracks, strict=True)]
    sides = [
        Keyed(_scored(job, model.origin.feed.table), job.date, job.symbol)
        for model, job in zip(models, jobs, strict=True)
    ]
    if not all(len(side.table) for side in sides):
        return None
    rows = np.stack([match(sides[0], side) for side in sides])
    rows = rows[:, (rows >= 0).all(axis=0)]
    periods = study.settings.periods_per_year
    return [
        Scanned(job, scan(job, side.table.take(own)), 0, periods)
        for job, side, own in zip(jobs, sides, rows, strict=True)
        if len(own)
    ] or None


def _scored(job: Job, table: Table) -> Table:
    table, (track,) = select_model(job, table), job.tracks
    keep: Array = np.ones(len(table), dtype=bool)
    for binding in (b for root in (*track.required, track.prediction) for b in within(root)):
        if isinstance(binding, Number):
            keep &= ~np.isnan(table.numbers(binding.column).floats())
        elif isinstance(binding, ClassNumber):
            keep &= ~np.isnan(class_numbers(table, binding.column, binding.labels).floats())
    if job.weight is not None:
        keep &= table.numbers(job.weight.column).floats() > 0
    return table.take(np.flatnonzero(keep))


def overall_spread(scanned: Scanned, scheme: Scheme, stream: int = 0) -> Spread:
    only = np.zeros(1, dtype=np.intp)
    threads = scanned.job.threads
    return resample(scanned.layout(), only, scanned.periods_per_year, scheme, stream, threads)
