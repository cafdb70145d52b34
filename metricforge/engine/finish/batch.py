"""Computes the metrics of some groups of a view, or of their resamples, from a summary."""

from typing import Any

import numpy as np

from metricforge.arrays import Array, Index, has_nan, pick, read_only, run_bounds
from metricforge.engine.calls import call
from metricforge.engine.finish.draws import Draws, Resampled
from metricforge.engine.finish.views import Layout
from metricforge.engine.groups import Segments
from metricforge.engine.paths import Paths
from metricforge.engine.runs import Runs
from metricforge.engine.sorting import SortedRows
from metricforge.engine.states import reducers
from metricforge.engine.states.reducers import Once, State
from metricforge.engine.states.sample import Sample
from metricforge.engine.states.summary import WEIGHTS, Arrays, Parts
from metricforge.plan import inputs
from metricforge.plan.nodes import (
    Call,
    Finish,
    Gathering,
    Level,
    Node,
    PathsOf,
    Reduction,
    RunsOf,
    Series,
    Setting,
    Sorted,
    number_of,
)
from metricforge.threads import lazy


class GroupParts:
    """The parts of one table that belong to a batch's groups."""

    def __init__(self, layout: Layout, parts: Parts, groups: Index) -> None:
        self.parts = parts
        self.index, self.groups = layout.members(parts).of(groups)
        self.size = int(self.groups.bounds[-1])
        self._taken: Arrays = {}

    def __getitem__(self, number: int | str) -> State:
        if number not in self._taken:
            self._taken[number] = tuple(pick(a, self.index) for a in self.parts.columns[number])
        return self._taken[number]


class Batch:
    """The groups have one horizon. `merged` has the states of all the view's groups, if known."""

    def __init__(
        self,
        layout: Layout,
        groups: Index,
        merged: dict[Node, State] | None = None,
    ) -> None:
        self.layout, self.chosen = layout, groups
        self.periods_per_year = layout.pace.periods_per_year[groups]
        self.size = len(range(layout.size)[groups] if isinstance(groups, slice) else groups)
        self._known: dict[Node, Any] = {
            node: tuple(pick(array, groups) for array in state)
            for node, state in (merged or {}).items()
        }
        self._days: dict[Node, Array] = {}

    def value(self, node: Node) -> Any:
        if node not in self._known:
            self._known[node] = self._compute(node)
        return self._known[node]

    def know(self, node: Node, value: Any) -> None:
        self._known[node] = value

    def forget(self, node: Node) -> None:
        """Free a large value. It is computed again if anything still asks for it."""
        self._known.pop(node, None)

    def numbers(self, nodes: list[Node]) -> Array:
        """Nodes by groups, with NaN for whatever is not finite."""
        table = np.empty((len(nodes), self.size))
        for row, node in zip(table, nodes, strict=True):
            row[:] = np.nan if self.layout.track.why_undefined(node) else self.value(node)
        table[np.isinf(table)] = np.nan
        table += 0.0  # no negative zeros
        return table

    def _compute(self, node: Node) -> Any:
        match node:
            case Call():
                return call(node, [self.value(arg) for arg in node.args], self.size)
            case Finish():
                return read_only(reducers.finish(node, self.value(node.reduction)))
            case Reduction():
                return self._state(node)
            case Series():
                table = read_only(_closed_up(self._series(node.args[0])))
                return Runs(table) if isinstance(node, RunsOf) else table
            case Sorted():
                return self._sorted(node)
            case PathsOf():
                return Paths(self.value(node.args[0]))
            case Setting(label=inputs.STALE):
                return read_only(self._stale_for())
            case Setting(level=Level.GROUP):
                return read_only(self.periods_per_year)
            case Setting(label="horizon"):
                return self.layout.pace.horizon_of(self.chosen)
            case Setting():
                return self.layout.track.setting(node.label)
        return number_of(node)

    def parts(self, node: Reduction) -> State:
        """A state before merging; over a daily series, one for each date."""
        if node.over is Level.DAILY:
            return reducers.start(node, Segments.each_alone(self.daily.size), self.sample(node))
        return self.states[node.number]

    def _state(self, node: Reduction) -> State:
        if node.over is Level.DAILY:
            if self.daily.parts.columns.get(node.args[0].number) == ():  # undefined throughout
                nothing = Sample.of(node, [np.empty(0)] * len(node.args), None)
                return reducers.start(node, Segments.of(np.zeros(self.size, np.intp)), nothing)
            return reducers.start(node, self.daily.groups, self.sample(node))
        if self.states.groups.singletons:
            return self.states[node.number]
        return reducers.merge(node, Once(self.states.groups), self.states[node.number])

    @lazy
    def states(self) -> GroupParts:
        return GroupParts(self.layout, self.layout.kept.states, self.chosen)

    @lazy
    def daily(self) -> GroupParts:
        assert self.layout.kept.daily is not None
        return GroupParts(self.layout, self.layout.kept.daily, self.chosen)

    @lazy
    def rows(self) -> GroupParts:
        assert self.layout.kept.rows is not None
        return GroupParts(self.layout, self.layout.kept.rows, self.chosen)

    @lazy
    def _unscored_ends(self) -> Array:
        """The dates before a group's first scored date and after its last."""
        scored, groups = self.daily[self.layout.job.plan.scored_rows.number][0], self.daily.groups
        if scored.all():
            return np.arange(0)
        places = np.where(scored, groups.positions, np.nan)
        first, last = -groups.maximum(-places), groups.maximum(places)
        inside = (groups.positions >= groups.spread(first)) & (
            groups.positions <= groups.spread(last)
        )
        return np.flatnonzero(~inside)

    def _stale_for(self) -> Array:
        groups, dates = self.daily.groups, pick(self.daily.parts.date, self.daily.index) + 0.0
        scored = groups.maximum(np.where(self.daily[inputs.STALE][0], dates, np.nan))
        before_all = -groups.maximum(-dates) - 1
        return np.asarray(self.layout.ends[self.chosen] - np.fmax(scored, before_all))

    @property
    def dates(self) -> Array:
        """The date of each value that `days` gives."""
        return self.layout.summary.dates.take(pick(self.daily.parts.date, self.daily.index))

    def days(self, node: Node) -> Array:
        """A daily node's values for each date of each group."""
        if node not in self._days:
            (values,) = self.daily[node.number] or (np.full(self.daily.size, np.nan),)
            values = values.astype(np.float64, copy=False)
            if len(self._unscored_ends):
                values = values.copy()
                values[self._unscored_ends] = np.nan
            self._days[node] = values
        return self._days[node]

    def sample(self, node: Gathering) -> Sample:
        """What a state over dates, or a sort, takes in."""
        daily = node.over is Level.DAILY
        stretch = self.daily if daily else self.rows
        args = [
            np.full(stretch.size, float(self.value(arg)))
            if arg.level is Level.CONSTANT
            else self.days(arg)
            if daily
            else stretch[arg.number][0]
            for arg in node.args
        ]
        weights = stretch[WEIGHTS][0] if WEIGHTS in stretch.parts.columns else None
        sample = Sample.of(node, args, weights)
        if isinstance(node, Sorted) and has_nan(args[0]):  # a missing carried value keeps its row
            present = args[0] == args[0]
            sample.mask = present if sample.mask is None else present & sample.mask
        return sample

    def _series(self, node: Node) -> Array:
        values, groups = self.days(node), self.daily.groups
        if groups.shortest == groups.longest:
            return values.reshape(groups.size, groups.longest)
        table = np.full((groups.size, groups.longest), np.nan)
        table[groups.filled] = values
        return table

    def _sorted(self, node: Sorted) -> SortedRows:
        sample = self.sample(node)
        groups = (self.daily if node.over is Level.DAILY else self.rows).groups
        columns, weights = sample.operands, sample.weights
        if sample.mask is not None:
            index = np.flatnonzero(sample.mask)
            groups, columns = groups.subset(index), [column.take(index) for column in columns]
            weights = None if weights is None else weights.take(index)
        return SortedRows(columns, groups, weights)


class Resamples(Batch):
    """Resamples of a batch whose groups have equally many dates. Resamples vary slowest."""

    def __init__(self, original: Batch, draws: Draws, slots: dict[Node, Array]) -> None:
        self.layout, self.chosen = original.layout, original.chosen
        self.periods_per_year = np.tile(original.periods_per_year, len(draws))
        self.size = original.size * len(draws)
        self._original, self._draws, self._slots = original, draws, slots
        self._merger = Resampled(original.states.groups, draws)
        self._known = {}

    def _state(self, node: Reduction) -> State:
        return reducers.merge(node, self._merger, self._original.parts(node))

    def _series(self, node: Node) -> Array:
        table = self._original._series(node).take(self._draws.picks(), axis=1)
        return table.transpose(1, 0, 2).reshape(self.size, -1)

    @lazy
    def _counts(self) -> Array:
        counts = self._draws.counts()
        return counts.astype(np.min_scalar_type(counts.max()))

    def _sorted(self, node: Sorted) -> SortedRows:
        """The original's sort, with each row weighted by how often its date was drawn."""
        rows: SortedRows = self._original.value(node)
        count = len(rows.order)
        times = self._counts.take(self._date_slots(node, rows), axis=1)
        drawn = np.flatnonzero(times > 0)
        starts = (np.arange(len(self._draws))[:, None] * count + rows.groups.starts).ravel()
        groups = Segments(np.append(np.searchsorted(drawn, starts), len(drawn)))
        places = drawn if len(self._draws) == 1 else drawn - drawn // max(count, 1) * count
        weights = times.take(drawn).astype(np.float64)
        if rows.has_weights:
            weights *= rows.weights.take(places)
        return rows.regrouped(places, groups, weights)

    def _date_slots(self, node: Sorted, rows: SortedRows) -> Array:
        """For each sorted row, the place of its date among its group's dates."""
        if node not in self._slots:
            original = self._original
            source = original.daily if node.over is Level.DAILY else original.rows
            known = original.states
            own, known_dates = (pick(s.parts.date, s.index) for s in (source, known))
            if original.size > 1:
                span = len(self.layout.summary.dates)
                own, known_dates = (
                    source.groups.codes * span + own,
                    known.groups.codes * span + known_dates,
                )
            runs = run_bounds(own)
            slots = np.repeat(
                known_dates.searchsorted(own[runs[:-1]]) % self._draws.dates, np.diff(runs)
            )
            mask = original.sample(node).mask
            self._slots[node] = (slots if mask is None else slots[mask]).take(rows.order)
        return self._slots[node]


def _closed_up(table: Array) -> Array:
    """Each row's values moved to its front, so that NaN only ever pads the end."""
    if not has_nan(table):
        return table
    present = ~np.isnan(table)
    lengths = present.sum(axis=1)
    closed = np.full((len(table), max(1, int(lengths.max()))), np.nan)
    closed[np.arange(closed.shape[1]) < lengths[:, None]] = table[present]
    return closed
