"""Which parts of a summary make up each group of a view."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from metricforge.arrays import Array, Index, is_sorted, pick, ranges, renumber, stable_sort
from metricforge.data.periods import joint_periods, period_names, periods
from metricforge.engine.finish.closing import with_exits_booked
from metricforge.engine.finish.pacing import Pace, own_pace
from metricforge.engine.groups import Segments
from metricforge.engine.job import OVERALL, Job, View
from metricforge.engine.states.summary import Kept, Parts, Summary
from metricforge.errors import MetricForgeError

MAX_VALUES = 200_000_000


@dataclass(frozen=True)
class Members:
    """Group g has the parts `order[starts[g]:stops[g]]`, in date order. Groups may overlap."""

    order: Array | None
    starts: Array
    stops: Array

    @cached_property
    def sizes(self) -> Array:
        sizes: Array = self.stops - self.starts
        return sizes

    def of(self, groups: Index) -> tuple[Index, Segments]:
        """The parts of these groups end to end, and where each group's lie."""
        index = ranges(self.starts[groups], self.stops[groups])
        return index if self.order is None else pick(self.order, index), Segments.of(
            self.sizes[groups]
        )


class Layout:
    """The groups of one view for one track."""

    size: int

    def __init__(self, job: Job, summary: Summary, track: int, view: View) -> None:
        self.job, self.summary, self.view = job, summary, view
        self._track_number, self.track = track, job.tracks[track]
        self.kept: Kept = summary.kept[track, view.columns]
        self._members: dict[int, Members] = {}

    def everything(self) -> "Layout":
        """The same track as one group."""
        return Everything(self.job, self.summary, self._track_number, OVERALL)

    @property
    def is_explained(self) -> bool:
        """Whether neutralising left nothing of the signal."""
        return (
            bool(self.job.plan.stages.neutral)
            and not self.summary.extents[self._track_number].any()
        )

    @cached_property
    def pace(self) -> Pace:
        """A universe may keep only some of the dates, such as Mondays."""
        overall = self.summary.kept[self._track_number, ()].daily
        if self.job.plan.stages.where and overall is not None and self._has_own_pace:
            whole = own_pace(
                self.track, self.summary.dates, overall.date, Segments.of(np.array([len(overall)]))
            )
            return Pace(
                *(np.broadcast_to(v, self.size) for v in (whole.periods_per_year, whole.horizon))
            )
        return Pace.shared(self.track, self.size)

    @property
    def _has_own_pace(self) -> bool:
        needed = self.job.plan.inputs & {"horizon", "periods_per_year"}
        return bool(needed) and self.track.own_calendars and self.summary.dates.dtype.kind == "M"

    @property
    def ends(self) -> Array:
        """The place of the last date that each group could have."""
        return np.full(self.size, len(self.summary.dates) - 1 + self.track.later_dates)

    def members(self, parts: Parts) -> Members:
        if id(parts) not in self._members:
            self._members[id(parts)] = self._find(parts)
        return self._members[id(parts)]

    def _find(self, parts: Parts) -> Members:
        raise NotImplementedError

    def named(self) -> tuple[list[str], Index]:
        """The groups' names as a table lists them, and the groups in that order."""
        raise NotImplementedError


class Everything(Layout):
    size = 1

    def _find(self, parts: Parts) -> Members:
        return Members(None, np.array([0]), np.array([len(parts)]))

    def named(self) -> tuple[list[str], Index]:
        return ["all"], slice(None)


class Windows(Layout):
    """Stretches of the live dates, given as places among them. Each is named by its last date."""

    def __init__(
        self, job: Job, summary: Summary, track: int, view: View, first: Array, last: Array
    ) -> None:
        super().__init__(job, summary, track, view)
        dates = self.kept.states.date
        self._first, self._last, self.size = dates[first], dates[last], len(first)

    @property
    def ends(self) -> Array:
        return self._last

    def _find(self, parts: Parts) -> Members:
        first, last = (edge.astype(parts.date.dtype) for edge in (self._first, self._last))
        return Members(None, parts.date.searchsorted(first), parts.date.searchsorted(last, "right"))

    def named(self) -> tuple[list[str], Index]:
        return period_names(self.summary.dates, "date", self._last), slice(None)


class ByKeys(Layout):
    """One group for each combination of periods and labels that has a live row."""

    def __init__(self, job: Job, summary: Summary, track: int, view: View) -> None:
        super().__init__(job, summary, track, view)
        self._grouping = summary.groupings[view.columns]
        self._periods = joint_periods(summary.dates, view.units) if view.units else None
        self._limit = self._grouping.size * (len(summary.dates) if view.units else 1)
        states = self.kept.states
        live = states.columns[job.plan.live_rows.number][0] > 0
        self._cells = renumber(self._cells_of(states)[live], self._limit)[0]
        self.size = len(self._cells)
        if job.has_exits and view.columns:
            daily = self.kept.daily and self._booked(self.kept.daily, daily=True)
            if "date" in job.grains[view.columns]:
                states = self._booked(states, daily=False)
            self.kept = replace(self.kept, states=states, daily=daily)

    def _booked(self, parts: Parts, daily: bool) -> Parts:
        return with_exits_booked(self.job.plan, parts, self._cells_of(parts), self._limit, daily)

    @cached_property
    def pace(self) -> Pace:
        track, daily, dates = self.track, self.kept.daily, self.summary.dates
        every = self.summary.kept[self._track_number, ()].daily
        if every is None or daily is None or not self._has_own_pace:
            return super().pace
        members = self.members(daily)
        if (members.sizes == len(every)).all():
            return super().pace
        index, groups = members.of(slice(None))
        places = pick(daily.date, index)
        if len(every) < len(dates) and not self.job.plan.stages.where:
            dates, places = dates[every.date], every.date.searchsorted(places)
        return own_pace(track, dates, places, groups)

    @property
    def ends(self) -> Array:
        if self._periods is None:
            return super().ends
        last = np.zeros(len(self.summary.dates), np.intp)
        np.maximum.at(last, self._periods.firsts, self._periods.bounds[1:] - 1)
        return last.take(self._cells // self._grouping.size)

    def _cells_of(self, parts: Parts) -> Array:
        if self._periods is None:
            return parts.group
        cells: Array = self._periods.take(parts.date)
        return cells * self._grouping.size + parts.group if self.view.columns else cells

    def _find(self, parts: Parts) -> Members:
        cells, order = self._cells_of(parts), None
        if not is_sorted(cells):
            order, cells = stable_sort(cells, self._limit)
        wanted = self._cells.astype(cells.dtype) if order is not None else self._cells
        return Members(order, cells.searchsorted(wanted), cells.searchsorted(wanted, "right"))

    def named(self) -> tuple[list[str], Index]:
        date, group = np.divmod(self._cells, self._grouping.size)
        dates, ranks, names = self.summary.dates, [], []
        for key in self.view.keys:
            if key in self.view.columns:
                labels = self._grouping.parts[self.view.columns.index(key)]
                codes = labels.codes[group]
                ranks.append(labels.ranks()[codes])
                names.append(np.array(labels.names, dtype=object)[codes])
            else:
                numbers = date if key == "date" else periods(dates[date], key)
                distinct, places = np.unique(numbers, return_inverse=True)
                ranks.append(places)
                names.append(np.array(period_names(dates, key, distinct), object)[places])
        order = np.lexsort(ranks[::-1])
        shown = [column[order].tolist() for column in names]
        return shown[0] if len(shown) == 1 else list(map(",".join, zip(*shown, strict=True))), order


def layout_of(job: Job, summary: Summary, track: int, view: View) -> Layout:
    layout: Layout
    if view.window is not None:
        dates = len(summary.kept[track, ()].states)
        last = np.arange(view.window - 1, dates)
        layout = Windows(job, summary, track, view, last - (view.window - 1), last)
    else:
        layout = (ByKeys if view.keys else Everything)(job, summary, track, view)
    if layout.size * len(job.plan.outputs) > MAX_VALUES:
        raise MetricForgeError(
            f"The view {view.name!r} has {layout.size:,} groups, which is over the limit of "
            f"{MAX_VALUES:,} values. Use a coarser view, or fewer metrics."
        )
    return layout
