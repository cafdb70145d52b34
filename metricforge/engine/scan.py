"""The one pass over the rows: the whole graph on one block, then the next."""

from collections.abc import Callable

import numpy as np

from metricforge.arrays import Array, is_uniform
from metricforge.data.table import Table
from metricforge.engine.block import Block
from metricforge.engine.evaluator import Evaluator
from metricforge.engine.history import History, Relay
from metricforge.engine.job import Job, RowKey
from metricforge.engine.persistence import outcome_persistence
from metricforge.engine.prepared import Prepared, prepare
from metricforge.engine.states import State
from metricforge.engine.summary import WEIGHTS, Kept, Parts, Summary, gatherers, widest
from metricforge.errors import MetricForgeError
from metricforge.plan.plan import Plan
from metricforge.threads import in_order

MAX_TALLY_CELLS = 200_000_000

Progress = Callable[[int], None]
BlockResult = tuple[dict[tuple[int, RowKey], Kept], Array, int]


def scan(
    job: Job, table: Table, history: History | None = None, progress: Progress | None = None
) -> Summary:
    """Summarise a table of whole dates. `history` comes from earlier dates, and is brought on."""
    data = prepare(job, table)
    panel = data.panel
    _check_tallies(data)
    history = History() if history is None else history
    history.lead_with(panel.symbols.names if panel.symbols else [""])
    relay = Relay(history)
    edges = _block_edges(panel.bounds, job.block_rows, job.threads)

    def work(number: int) -> BlockResult:
        try:
            with np.errstate(all="ignore"):
                return _scan_block(Block(data, number, edges[number], edges[number + 1], relay))
        finally:
            relay.finish(number)

    _keep_freed_memory()
    gathering, extents = gatherers(job, data.groupings), []
    for kept, extent, rows in in_order(work, range(len(edges) - 1), job.threads):
        for name, piece in kept.items():
            gathering[name].add(piece)
        extents.append(extent)
        if progress is not None:
            progress(rows)
    gathered = {name: gatherer.gathered() for name, gatherer in gathering.items()}
    return Summary(
        panel.dates,
        len(table),
        data.groupings,
        gathered,
        widest(extents),
        outcome_persistence(data),
        table.notes,
    )


def _check_tallies(data: Prepared) -> None:
    """A tally for each date is the one state that can outgrow the rows many times over."""
    job, panel = data.job, data.panel
    bins = sum(state.options.get("bins", 0) for state in job.plan.group_states)
    for key, units in job.grains.items():
        parts = min(len(panel.dates) * data.groupings[key].size, len(panel.table))
        if "date" in units and parts * bins > MAX_TALLY_CELLS:
            raise MetricForgeError(
                f"Keeping {bins:,} counts for each of {parts:,} dates and groups is over the limit "
                f"of {MAX_TALLY_CELLS:,}. Use fewer classes, or leave out ci, baseline or rolling."
            )


def _block_edges(bounds: Array, block_rows: int, threads: int) -> list[int]:
    """Equally many blocks for each thread, unless that would make them very small."""
    blocks = int(bounds[-1]) / block_rows
    count = max(1, min(threads * max(1, round(blocks / threads)), int(4 * blocks)))
    edges: list[int] = np.searchsorted(bounds, np.arange(count + 1) * bounds[-1] // count).tolist()
    return list(dict.fromkeys(edges))


def _keep_freed_memory() -> None:
    """Stop glibc from returning each block's temporaries to the system, to fault them in again.

    Freeing one large, untouched allocation raises its thresholds (see mallopt(3)).
    """
    np.empty(32_000_000, dtype=np.uint8)


def _scan_block(block: Block) -> BlockResult:
    data: Prepared = block.data
    job = data.job
    kept, extents = {}, np.full((len(job.tracks), 2), np.nan)
    before = None
    for number, track in enumerate(job.tracks):
        live = block.rows_with(track.required)
        live.check_keys()
        scored = block.rows_with((*track.required, track.prediction))
        for score in track.expected:
            scored.require(score, "no score", "Give each called row its scores, or blank its call.")
        evaluator = Evaluator(live, track, number, None)
        if scored is not live:
            if not scored.size:  # nothing below will ask, but later blocks look back at these rows
                for node in job.plan.nodes:
                    if node.live and node.kind in ("previous", "date_number"):
                        for key in job.keys_of(track):
                            evaluator.value(node, key)
            evaluator = Evaluator(scored, track, number, evaluator)
        if before is not None:
            evaluator.inherit(before)
        before = evaluator
        following = job.tracks[number + 1 : number + 2]
        _reduce(job, evaluator, track.differences(*following) if following else None)
        for key in job.keys_of(track):
            kept[number, key] = _keep(job.plan, evaluator, key)
        extents[number] = block.extents.get(track.prediction, np.nan)
    block.release()
    return kept, extents, block.size


def _reduce(job: Job, evaluator: Evaluator, changing: set[str] | None) -> None:
    """Each reduction for every view, while its operands are still in cache.

    What needs none of the `changing` inputs is kept for the next track, if there is one.
    """
    plan, block, keys = job.plan, evaluator.rows.block, job.keys_of(evaluator.track)
    for state, spent in plan.spent_after.items():
        for key in keys:
            if state in plan.group_states:
                evaluator.state(state, key, block.cut(key, each_date=False))
            if state in plan.daily_states and (
                plan.daily_states[state] or evaluator.peers(key).any()
            ):
                evaluator.state(state, key, block.cut(key, each_date=True))
        done = [n for n in spent if changing is None or n.inputs & changing or n.kind == "section"]
        evaluator.forget([state, *done], keys)


def _keep(plan: Plan, evaluator: Evaluator, key: RowKey) -> Kept:
    rows = evaluator.rows
    cut = rows.block.cut(key, each_date=False)
    columns = {node.number: evaluator.state(node, key, cut) for node in plan.group_states}
    states, daily, whole = Parts(cut.date, cut.group, columns), None, None
    if "date" in rows.block.data.job.grains[key]:
        states = _with_rows(states, columns[plan.live_rows.number][0])
    if plan.daily_series:
        dated = rows.block.cut(key, each_date=True)
        values = {n.number: _unless_undefined(evaluator.value(n, key)) for n in plan.daily_series}
        values[plan.scored_rows.number] = (evaluator.state(plan.scored_rows, key, dated)[0] > 0,)
        live = evaluator.state(plan.live_rows, key, dated)[0]
        daily = _with_rows(Parts(dated.date, dated.group, values), live)
    if plan.whole_rows:
        values = {node.number: (evaluator.value(node, key),) for node in plan.whole_rows}
        values |= {} if rows.weights is None else {WEIGHTS: (rows.weights,)}
        groups = rows.within(cut.groups)
        date = groups.spread(cut.date.astype(np.int32))
        whole = Parts(date, groups.spread(cut.group.astype(np.int32 if key else np.int8)), values)
    return Kept(states, daily, whole)


def _unless_undefined(values: Array) -> State:
    """A series that is undefined throughout, like a rank IC by symbol, is not kept."""
    distinct = values[:1] if is_uniform(values) else values
    return () if np.isnan(values[0]) and np.isnan(np.fmax.reduce(distinct)) else (values,)


def _with_rows(parts: Parts, live: Array) -> Parts:
    return parts if live.all() else parts.take(np.flatnonzero(live))
