"""What a scan keeps of the rows. Summaries of consecutive stretches of dates merge into one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from metricforge.arrays import Array, Index, bounds_of, end_to_end, pick, renumber
from metricforge.data.keys import group_labels
from metricforge.data.periods import joint_periods
from metricforge.engine.groups import Groups
from metricforge.engine.job import Job, RowKey
from metricforge.engine.states import reducers
from metricforge.engine.states.grouping import Grouping, cross
from metricforge.engine.states.reducers import Once, State
from metricforge.io.stacking import stacked
from metricforge.io.table import Column
from metricforge.plan.plan import Plan

WEIGHTS = "weights"  # where whole rows keep their weights, beside the nodes' numbers
Arrays: TypeAlias = dict[int | str, State]


@dataclass(frozen=True)
class Parts:
    """A table of arrays by node number. Each part has a group, and a date that stands for it."""

    date: Array
    group: Array
    columns: Arrays

    def __len__(self) -> int:
        return len(self.date)

    @property
    def nbytes(self) -> int:
        arrays = (array for state in self.columns.values() for array in state)
        return self.date.nbytes + self.group.nbytes + sum(array.nbytes for array in arrays)

    def take(self, index: Index) -> "Parts":
        columns = {n: tuple(pick(a, index) for a in state) for n, state in self.columns.items()}
        return Parts(pick(self.date, index), pick(self.group, index), columns)

    @staticmethod
    def joined(pieces: Sequence["Parts"]) -> "Parts":
        """The pieces are emptied column by column, so that they are never held twice."""
        if len(pieces) == 1:
            return pieces[0]

        def column(number: int | str) -> State:
            own = [piece.columns.pop(number) for piece in pieces]
            if any(own):  # a daily series is left out of the pieces where it is undefined
                own = [o or (np.full(len(p), np.nan),) for o, p in zip(own, pieces, strict=True)]
            return tuple(map(end_to_end, zip(*own, strict=True)))

        columns = {number: column(number) for number in list(pieces[0].columns)}
        date = np.concatenate([piece.date for piece in pieces])
        return Parts(date, np.concatenate([piece.group for piece in pieces]), columns)


@dataclass(frozen=True)
class Kept:
    """For one track and row key: states, and daily values and whole rows if the plan has any."""

    states: Parts
    daily: Parts | None
    rows: Parts | None


class Gatherer:
    """Collects `Kept` pieces in date order, merging states as they come so that they stay few."""

    def __init__(self, plan: Plan, groups: int, merges: bool) -> None:
        self._plan, self._groups, self._merges = plan, groups, merges
        self._states: list[Parts] = []
        self._daily: list[Parts] = []
        self._rows: list[Parts] = []

    def add(self, kept: Kept) -> None:
        tables = (self._states, self._daily, self._rows)
        for pieces, parts in zip(tables, (kept.states, kept.daily, kept.rows), strict=True):
            pieces += [] if parts is None else [replace(parts, columns=dict(parts.columns))]
        due = self._merges and len(self._states) % 16 == 0
        if due and sum(map(len, self._states)) > 2 * len(self._states[0]):
            self._states = [self._merged()]

    def _merged(self) -> Parts:
        pieces, first, nodes = self._states, self._states[0], self._plan.group_states
        if not self._merges or not any(map(len, pieces)):
            return Parts.joined(pieces)
        with np.errstate(all="ignore"):
            if all(
                np.array_equal(p.group, first.group) and np.array_equal(p.date, first.date)
                for p in pieces
            ):
                columns: Arrays = {
                    n.number: reducers.united(n, [p.columns[n.number] for p in pieces])
                    for n in nodes
                }
                return Parts(first.date, first.group, columns)
            every = Parts.joined(pieces)
            cells = every.date.astype(np.int64) * self._groups + every.group
            distinct, codes = renumber(cells, int(cells.max()) + 1)
            merger = Once(Groups(codes, len(distinct)))
            columns = {n.number: reducers.merge(n, merger, every.columns[n.number]) for n in nodes}
        date, group = np.divmod(distinct, self._groups)
        return Parts(date, group, columns)

    def gathered(self) -> Kept:
        daily, rows = (Parts.joined(p) if p else None for p in (self._daily, self._rows))
        self._daily, self._rows = [], []
        return Kept(self._merged(), daily, rows)


def gatherers(job: Job, groupings: dict[RowKey, Grouping]) -> dict[tuple[int, RowKey], Gatherer]:
    return {
        (number, key): Gatherer(
            job.plans[key], groupings[key].size, bool(key) and "date" not in job.grains[key]
        )
        for number, track in enumerate(job.tracks)
        for key in job.keys_of(track)
    }


@dataclass(frozen=True)
class Summary:
    dates: Array
    rows: int
    groupings: dict[RowKey, Grouping]
    kept: dict[tuple[int, RowKey], Kept]  # by track's number and row key
    extents: Array  # each track's lowest and highest prediction
    notes: list[str] = field(default_factory=list)

    @property
    def nbytes(self) -> int:
        every = (p for k in self.kept.values() for p in (k.states, k.daily, k.rows))
        return self.dates.nbytes + sum(parts.nbytes for parts in every if parts is not None)


def merge_summaries(job: Job, summaries: Sequence[Summary]) -> Summary:
    """One summary from those of consecutive stretches of whole dates, earliest first."""
    if len(summaries) == 1:
        return summaries[0]
    dates = np.concatenate([summary.dates for summary in summaries])
    dates = np.arange(len(dates)) if job.date is None else dates
    offsets = bounds_of(np.array([len(summary.dates) for summary in summaries]))
    groupings, recodings = {}, {}
    for key in job.grains:
        groupings[key], recodings[key] = _united([s.groupings[key] for s in summaries])
    periods = {key: joint_periods(dates, units) for key, units in job.grains.items()}
    kept = {}
    for (track, key), gatherer in gatherers(job, groupings).items():
        for summary, offset, codes in zip(summaries, offsets, recodings[key], strict=False):
            own = summary.kept[track, key]
            moved = [
                None if p is None else Parts(_later(p.date, offset), codes.take(p.group), p.columns)
                for p in (own.states, own.daily, own.rows)
            ]
            assert moved[0] is not None
            merged = Parts(periods[key].take(moved[0].date), moved[0].group, moved[0].columns)
            gatherer.add(Kept(merged, moved[1], moved[2]))
        kept[track, key] = gatherer.gathered()
    return Summary(
        dates,
        sum(summary.rows for summary in summaries),
        groupings,
        kept,
        widest([summary.extents for summary in summaries]),
        list(dict.fromkeys(note for summary in summaries for note in summary.notes)),
    )


class Summaries:
    """Collects the summaries of consecutive stretches, merging them so that they stay few."""

    FEW = 8

    def __init__(self, job: Job) -> None:
        self._job = job
        self._summaries: list[Summary] = []
        self._first_size = self._size = 0

    def add(self, summary: Summary | None) -> None:
        if summary is None:
            return
        self._summaries.append(summary)
        self._size += summary.nbytes
        # Waiting until the size has doubled keeps the copying linear where merging frees nothing.
        if len(self._summaries) >= self.FEW and self._size > 2 * self._first_size:
            self._summaries = [merge_summaries(self._job, self._summaries)]
            self._first_size = self._size = self._summaries[0].nbytes

    def merged(self) -> Summary | None:
        return merge_summaries(self._job, self._summaries) if self._summaries else None


def widest(extents: Sequence[Array]) -> Array:
    stacked = np.stack(extents)
    return np.stack([np.fmin.reduce(stacked[..., 0]), np.fmax.reduce(stacked[..., 1])], axis=-1)


def _later(dates: Array, offset: int) -> Array:
    return (dates + offset).astype(np.int32)


def _united(groupings: list[Grouping]) -> tuple[Grouping, list[Array]]:
    """The groups of all, and for each grouping its groups' new codes."""
    if not groupings[0].parts:
        return groupings[0], [np.zeros(1, np.int8)] * len(groupings)
    columns = []
    for pieces in zip(*(grouping.parts for grouping in groupings), strict=True):
        united = stacked([Column(p.values, p.codes, ordered=p.ordered) for p in pieces])
        columns.append(group_labels(united))
    joint, crossed = cross(columns)
    ends = np.cumsum([grouping.size for grouping in groupings])
    return crossed, np.split(joint.astype(np.int32), ends[:-1])
