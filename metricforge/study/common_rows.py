"""Scanning several models on only the rows that all of them scored."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from metricforge.arrays import Array
from metricforge.data.join import Keys, match
from metricforge.data.panel import build_panel
from metricforge.data.readings import ClassNumber, Number
from metricforge.engine.bindings import Binding, on_dates_of, within
from metricforge.engine.finish.track import TrackSummary
from metricforge.engine.job import Job
from metricforge.engine.scan.scanning import scan
from metricforge.inference.blocks import Scheme
from metricforge.inference.resampling import Spread, resample
from metricforge.io.table import Table
from metricforge.plan.plan import Plan
from metricforge.study.models import Model
from metricforge.study.study import Study


def on_common_rows(study: Study, plan: Plan, models: Sequence[Model]) -> list[TrackSummary] | None:
    """None if the models have no scored row in common."""
    real = next(model for model in models if not model.naive)
    if skipped := [study.skipped_until[m.name] for m in models if m.name in study.skipped_until]:
        study = replace(study, skipped_until={model.name: max(skipped) for model in models})
    rows = real.rows
    models = [replace(real, name=m.name, naive=m.naive) if m.naive else m for m in models]
    tracks = [study.track(plan, model) for model in models]
    if all(model.rows is rows for model in models):
        # Books are compared whole, on common dates. Bets of one unit are paired row by row.
        every = tuple(b for track in tracks for b in (*track.universe, track.prediction))
        if plan.stages.book:
            kept = (b for track in tracks for b in track.universe)
            dates = tuple(map(on_dates_of, kept if plan.stages.carries else every))
            tracks = [replace(track, required=track.required + dates) for track in tracks]
        else:
            tracks = [replace(t, required=t.required + every, universe=every) for t in tracks]
        scans = study.run(study.job(plan, real, tracks, ()), rows.backend)
        return scans if scans[0].scored.any() else None
    if any(model.rows.columns.date is None for model in models):
        return None  # without keys, nothing says that two tables' rows are the same
    jobs = [study.job(plan, m, [track], ()) for m, track in zip(models, tracks, strict=True)]
    tables = [
        _predicted(j, m.rows.backend.table(j.only)) for m, j in zip(models, jobs, strict=True)
    ]
    if not all(map(len, tables)):
        return None
    keys = [Keys.of(t, str(job.date), job.symbol) for t, job in zip(tables, jobs, strict=True)]
    places = np.stack([np.r_[match(keys[0], *side)] for side in zip(keys, tables, strict=True)])
    places = places[:, (places >= 0).all(axis=0)]
    live = np.stack(
        [_has(t, j.tracks[0].required)[r] for j, t, r in zip(jobs, tables, places, strict=True)]
    )
    if not live.all(axis=0).any():
        return None
    places = places[:, live.all(axis=0) | ~live.any(axis=0)]  # without any outcome, it is held
    summaries = (
        scan(job, build_panel(table.take(own), job.date, job.symbol))
        for job, table, own in zip(jobs, tables, places, strict=True)
    )
    scans = [study.trimmed(TrackSummary(*each, 0)) for each in zip(jobs, summaries, strict=True)]
    return scans if scans[0].scored.any() else None


def _has(table: Table, bindings: Sequence[Binding]) -> Array:
    """Whether each row has every column that these are made from."""
    found: Array = np.ones(len(table), dtype=bool)
    for binding in within(bindings):
        if isinstance(binding, Number | ClassNumber):
            found &= ~np.isnan(binding.read(table).floats())
    return found


def _predicted(job: Job, table: Table) -> Table:
    keep = _has(table, job.tracks[0].given or [job.tracks[0].prediction])
    if job.weight is not None:
        keep &= table.columns[job.weight.column].floats() != 0
    return table.take(np.flatnonzero(keep))


def overall_spread(
    scanned: TrackSummary, scheme: Scheme, stream: int = 0, paired: bool = False
) -> Spread:
    only = np.zeros(1, dtype=np.intp)
    threads = scanned.job.threads
    return resample(scanned.layout(), only, scheme, stream, threads, paired)
