"""Whether a model fades: its recent dates against its earlier ones."""

from dataclasses import replace

import numpy as np

from metricforge.arrays import Array
from metricforge.engine.finish.track import TrackSummary
from metricforge.engine.finish.views import Windows
from metricforge.engine.job import View
from metricforge.errors import MetricForgeError, at_least
from metricforge.inference.blocks import scheme_for
from metricforge.inference.differences import Difference
from metricforge.inference.resampling import resample
from metricforge.study.comparison import Records
from metricforge.study.models import Model
from metricforge.study.recency import date_before_last
from metricforge.study.study import Study

STOPPED = "no recent row is scored"


def degradation(study: Study, recent: int | None) -> Records:
    recent = None if recent is None else at_least("recent", recent, 1)
    plan = study.plan(resampled=True)
    scans = study.scan(plan)
    scheme, records = scheme_for(study.settings, scans), []
    for model, scanned in zip(study.models, scans, strict=True):
        window = recent or study.window(model)
        first, split = _split(study, model, scanned, window)
        last = len(scanned.live) - 1
        edges = np.array([first, min(split, last)]), np.array([split - 1, last])
        halves = Windows(scanned.job, scanned.summary, scanned.number, View("halves"), *edges)
        earlier, later = (
            resample(halves, np.array([half]), scheme, stream=half) for half in (0, 1)
        )
        if not scanned.scored[split:].any():
            values = later.values * (np.nan if split > last else 1)
            later = replace(later, values=values, withheld=np.full(values.shape, STOPPED, object))
        change = Difference.between(later, earlier, paired=False)
        low, high = change.interval(scheme.level)
        columns: dict[str, Array | list[str]] = {
            "earlier": earlier.values[:, 0],
            "recent": later.values[:, 0],
            "change": change.value,
            "low": low,
            "high": high,
            "p_value": change.p_value(),
            "note": [reason and f"no interval: {reason}" for reason in change.withheld],
        }
        records += [
            {"model": model.name, "metric": metric.name} | {k: v[i] for k, v in columns.items()}
            for i, metric in enumerate(plan.metrics)
        ]
    return records


def _split(
    study: Study, model: Model, scanned: TrackSummary, window: int | None
) -> tuple[int, int]:
    """Among the live dates, the places of the first scored one and of the first recent one."""
    scored = np.flatnonzero(scanned.scored)
    if window is None or model.rows.columns.date is None:
        quarter = scored[-(len(scored) // 4)] if len(scored) >= 4 else 0
        split = len(scanned.live) - window if window else quarter
    else:
        before = date_before_last(model, window, study.classes)
        split = 0 if before is None else len(scanned.live) - len(scanned.after(before).live)
    if not len(scored) or split <= scored[0]:
        raise MetricForgeError(
            f"{model.name} has {len(scored):,} scored dates, so a recent window of "
            f"{window or len(scored) // 4:,} cannot be compared with an earlier history. "
            "Pass recent=."
        )
    return int(scored[0]), int(split)
