"""From a summary to a view's table of values, with the reason for each undefined one."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from metricforge.arrays import Array, Index, run_bounds
from metricforge.engine.finish.batch import Batch
from metricforge.engine.finish.track import TrackSummary
from metricforge.engine.finish.views import Layout, Windows
from metricforge.engine.finish.windows import Rolling
from metricforge.engine.job import View
from metricforge.engine.states import reducers
from metricforge.engine.states.reducers import State
from metricforge.errors import counted
from metricforge.plan.graph import below, of_kind
from metricforge.plan.inputs import POSITION, SIGNAL, STALE
from metricforge.plan.nodes import Gathering, Level, Node, RunsOf, Series, Sorted
from metricforge.threads import in_order

BATCH_PARTS = 131_072
NO_ROWS = "no scored rows"
NO_CALENDAR = "the dates do not say how many make a year: pass periods_per_year"
EXPLAINED = (
    "the exposures explain the signal fully on every date, as they do when there are no more "
    "symbols than exposures"
)
NO_REASON = "no rows qualify, or it would divide by zero"


@dataclass
class Finished:
    """`values` and `notes` are metrics by groups. A note is a place in `texts`; 0 is none."""

    values: Array
    scored: Array
    notes: Array
    texts: list[str]


def finish_view(layout: Layout, merged: dict[Node, State] | None = None) -> Finished:
    """`merged` has the groups' states, where those are known."""
    plan = layout.job.plan
    declared = [node.declared.undefined for node in plan.nodes if node.declared.undefined]
    texts = ["", NO_ROWS, NO_CALENDAR, EXPLAINED, NO_REASON, *declared]
    texts += [*layout.track.absent.values(), *layout.track.unfit.values()]
    shape = (len(plan.outputs), layout.size)
    scored = np.zeros(layout.size, dtype=np.int64)
    done = Finished(np.empty(shape), scored, np.zeros(shape, np.int16), texts)

    rolling = Rolling(layout, layout.view.window) if layout.view.window and layout.size else None
    skipped = {
        row: scored.copy() for row, node in enumerate(plan.outputs) if plan.skipped.get(node)
    }

    def work(groups: Index) -> None:
        with np.errstate(all="ignore"):
            batch = (
                rolling.batch(groups)
                if rolling and isinstance(groups, slice)
                else Batch(layout, groups, merged)
            )
            if layout.size == 1:
                _side_by_side(batch)
            values = done.values[:, groups] = batch.numbers(plan.outputs)
            done.scored[groups] = batch.value(plan.scored_rows)[0]
            for row, counts in skipped.items():
                states = map(batch.value, plan.skipped[plan.outputs[row]])
                counts[groups] = np.max([total for _, total in states], axis=0)
        for row in np.flatnonzero(np.isnan(values).any(axis=1)).tolist():
            notes = done.notes[row, groups]
            unexplained = np.isnan(values[row])
            for text, applies in _reasons(batch, plan.outputs[row]):
                notes[unexplained & applies] = texts.index(text)
                unexplained &= ~applies
            done.notes[row, groups] = notes

    runs = _batches(layout, merged or {}, rolling)
    batches = [alike for run in runs for alike in layout.pace.alike(run)]
    for _ in in_order(work, batches, layout.job.threads):
        pass
    for row, counts in skipped.items():
        _note_skipped(done, row, counts)
    return done


def _note_skipped(done: Finished, row: int, counts: Array) -> None:
    groups = np.flatnonzero(counts)
    distinct, places = np.unique(counts[groups], return_inverse=True)
    done.notes = done.notes.astype(np.int32, copy=False)
    done.notes[row, groups] = len(done.texts) + places
    done.texts += [
        f"left out {counted(n, 'row')} that its formula made NaN" for n in distinct.tolist()
    ]


def running_values(scanned: TrackSummary) -> Array:
    """Metrics by scored dates: each one's value on all the dates up to that one."""
    plan, looks, whole = scanned.job.plan, np.flatnonzero(scanned.scored), scanned.overall()
    if not len(looks):
        return np.empty((len(plan.outputs), 0))
    merged: dict[Node, State] = {
        node: tuple(a.take(looks, axis=0) for a in reducers.accumulate(node, whole.parts(node)))
        for node in plan.date_reductions + plan.group_states
    }
    layout = Windows(scanned.job, scanned.summary, scanned.number, View("so far"), 0 * looks, looks)
    return finish_view(layout, merged).values


def _batches(layout: Layout, merged: dict[Node, State], rolling: Rolling | None) -> list[slice]:
    """Runs of groups that gather about as many parts as fit in cache."""
    if layout.size <= 1:
        return [slice(0, 1)] * layout.size
    costs, breaks = _costs(layout, rolling.of_rows if rolling else merged), np.arange(0)
    if rolling:
        shared = _costs(layout, {*rolling.of_all, *of_kind(RunsOf, layout.job.plan.nodes)})
        costs, breaks = np.where(rolling.is_plain, shared, costs), run_bounds(rolling.is_plain)
    totals = np.cumsum(costs + 4)
    edges = np.searchsorted(totals, np.arange(BATCH_PARTS, totals[-1], BATCH_PARTS), "right")
    return [
        slice(*pair) for pair in pairwise(np.unique([0, *edges, *breaks, layout.size]).tolist())
    ]


def _costs(layout: Layout, known: Collection[Node]) -> Array:
    """How many parts each group gathers for the nodes that are not known."""
    kept, plan = layout.kept, layout.job.plan
    gathering = [n for n in plan.nodes if isinstance(n, Gathering | Series) and n not in known]
    tables = [] if known else [kept.states]
    tables += [] if kept.rows is None else [kept.rows]
    costs = np.zeros(layout.size, dtype=np.intp)
    by_date = any(arg.level is Level.DAILY for node in gathering for arg in node.args)
    if kept.daily is not None and (by_date or STALE in plan.inputs):
        tables.append(kept.daily)
        costs += layout.members(kept.daily).sizes.max() // 16  # a series is padded to the longest
    for parts in tables:
        costs = np.maximum(costs, layout.members(parts).sizes)
    return costs


def _side_by_side(batch: Batch) -> None:
    """One large group is one batch, so there its costly nodes share the threads instead."""
    job, kept = batch.layout.job, batch.layout.kept
    if max(len(parts or ()) for parts in (kept.daily, kept.rows)) < BATCH_PARTS:
        return
    nodes = job.plan.nodes
    sorts = [n for n in nodes if isinstance(n, Sorted)]
    ordered = [n for n in nodes if of_kind(Series, n.args)]

    def work(node: Node) -> None:
        with np.errstate(all="ignore"):
            batch.value(node)
            if node in sorts:
                for user in (n for n in nodes if n.args == (node,)):
                    batch.value(user)
                if all(n.args == (node,) for n in nodes if node in n.args):
                    batch.forget(node)

    for stage in (sorts, [*ordered, *job.plan.date_reductions]):  # these may need the sorts
        for _ in in_order(work, stage, job.threads):
            pass


def _reasons(batch: Batch, metric: Node) -> list[tuple[str, Array]]:
    """Why a metric may be undefined, the deepest cause first, and in which groups each holds."""
    layout, everywhere = batch.layout, np.ones(batch.size, dtype=bool)
    reasons = [(NO_ROWS, batch.value(layout.job.plan.scored_rows)[0] == 0)]
    if why := layout.track.why_undefined(metric):
        return [*reasons, (why, everywhere)]
    if layout.is_explained and metric.inputs & {"y_pred", SIGNAL, POSITION}:
        reasons.append((EXPLAINED, everywhere))
    if "periods_per_year" in metric.inputs:
        reasons.append((NO_CALENDAR, np.isnan(batch.periods_per_year)))
    for node in below([metric]):
        if node.declared.undefined and node.level is Level.GROUP and not node.any_shape:
            reasons.append((node.declared.undefined, ~np.isfinite(batch.value(node))))
    return [*reasons, (NO_REASON, everywhere)]
