"""What a scan kept for one track."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metricforge.arrays import Array
from metricforge.engine.finish.batch import Batch
from metricforge.engine.finish.views import Layout, layout_of
from metricforge.engine.job import OVERALL, Job, Track, View
from metricforge.engine.states.reducers import State
from metricforge.engine.states.summary import Kept, Parts, Summary
from metricforge.plan.nodes import Node


@dataclass(frozen=True, eq=False)
class TrackSummary:
    """One track's summary."""

    job: Job
    summary: Summary
    number: int

    @property
    def track(self) -> Track:
        return self.job.tracks[self.number]

    def layout(self, view: View = OVERALL) -> Layout:
        return layout_of(self.job, self.summary, self.number, view)

    def after(self, date: Any) -> "TrackSummary":
        """Only the later dates of a resampled scan. What they looked back at stays as it was."""
        first = self.summary.dates.searchsorted(date, "right")

        def later(parts: Parts | None) -> Any:
            return None if parts is None else parts.take(np.flatnonzero(parts.date >= first))

        kept = {
            name: Kept(later(own.states), later(own.daily), later(own.rows))
            for name, own in self.summary.kept.items()
            if name[0] == self.number
        }
        return replace(self, summary=replace(self.summary, kept=kept))

    def overall(self) -> Batch:
        return Batch(self.layout(), slice(None))

    def by_date(self, reduction: Node) -> State:
        """A reduction's overall state on each live date, if the plan is resampled."""
        return self.summary.kept[self.number, ()].states.columns[reduction.number]

    @property
    def scored(self) -> Array:
        """How many rows each of those dates has scored."""
        return self.by_date(self.job.plan.scored_rows)[0]

    @property
    def scored_dates(self) -> Array:
        return self.summary.dates[self.summary.kept[self.number, ()].states.date[self.scored > 0]]

    @property
    def live(self) -> Array:
        return self.by_date(self.job.plan.live_rows)[0]
