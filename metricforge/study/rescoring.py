"""Scoring new predictions for the same rows, whose keys and meaning are settled once."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from metricforge.arrays import Array
from metricforge.backends.memory import MemoryBackend
from metricforge.engine.finish.track import TrackSummary
from metricforge.engine.scan.scanning import scan
from metricforge.errors import MetricForgeError
from metricforge.io.table import Column
from metricforge.plan.plan import Plan
from metricforge.study.study import Study


class Rescorer:
    """For a study of one model in memory, and a plan of one metric."""

    def __init__(self, study: Study, plan: Plan) -> None:
        model = study.models[0]
        assert isinstance(model.rows.backend, MemoryBackend)
        track, self.metric = study.track(plan, model), plan.metrics[0]
        if why := track.why_undefined(plan.outputs[0]):
            raise MetricForgeError(f"{self.metric.name} is undefined: {why}.")
        self._job = study.job(plan, model, [track], ())
        self._panel = model.rows.backend.panel(self._job)

    def value(self, numbers: Mapping[str, Array]) -> float:
        """The metric, with these in place of the columns of their names."""
        table = self._panel.table
        columns = table.columns | {name: Column(values) for name, values in numbers.items()}
        panel = replace(self._panel, table=replace(table, columns=columns))
        with np.errstate(all="ignore"):
            scanned = TrackSummary(self._job, scan(self._job, panel), 0)
            return float(scanned.overall().numbers(self._job.plan.outputs)[0, 0])
