"""The whole graph on one block, for every track and view."""

from itertools import product

import numpy as np

from metricforge.arrays import Array, is_uniform
from metricforge.engine.job import Job, RowKey
from metricforge.engine.scan.arrangement import Cut
from metricforge.engine.scan.block import Block
from metricforge.engine.scan.evaluator import Evaluator
from metricforge.engine.scan.exits import Exits, Register
from metricforge.engine.states.reducers import State
from metricforge.engine.states.summary import WEIGHTS, Arrays, Kept, Parts
from metricforge.plan.inputs import STALE
from metricforge.plan.nodes import CrossSection, LookBack
from metricforge.plan.plan import Plan

BlockResult = tuple[dict[tuple[int, RowKey], Kept], Array, int]


def reduce_block(block: Block, register: Register | None) -> BlockResult:
    """What is kept, each track's lowest and highest prediction, and the number of rows."""
    job = block.data.job
    kept, extents = {}, np.full((len(job.tracks), 2), np.nan)
    before, exits = None, None if register is None else Exits(block, register)
    for number, track in enumerate(job.tracks):
        evaluator = _evaluator(block, number, exits)
        if before is not None:
            evaluator.inherit(before)
        before = evaluator
        following = job.tracks[number + 1 : number + 2]
        _reduce(
            job, evaluator, job.keys_of(track), track.differences(*following) if following else None
        )
        for key in job.keys_of(track):
            kept[number, key] = _keep(job.plans[key], evaluator, key)
        extents[number] = block.extents.get(track.prediction, np.nan)
        if track.given:
            signal = block.read(track.prediction)
            extents[number] = np.fmin.reduce(signal), np.fmax.reduce(signal)
        block.forget(job.spent_after[number] if following else [])
        if evaluator.book:  # it and the live rows' evaluator refer to each other
            evaluator.book.live = None
    block.release()
    return kept, extents, block.size


def _evaluator(block: Block, number: int, exits: Exits | None) -> Evaluator:
    """The evaluator of a track's scored rows."""
    job = block.data.job
    track = job.tracks[number]
    live = block.rows_with(track.required)
    live.check_keys()
    if job.weight:
        live.require(job.weight, "no weight", "Give every row a weight; 0 leaves a row out.")
    scored = block.rows_with((*track.required, track.prediction))
    for binding in job.carried[number]:  # later blocks need its history, even if no row is live
        block.read(binding)
    for score in track.expected:
        scored.require(score, "no score", "Give each called row its scores, or blank its call.")
    book = exits.book(live, live if job.plan.stages.carries else scored, number) if exits else None
    of_live = of_scored = Evaluator(book.beside(live) if book else live, track, number)
    if book is not None:
        of_live.book = Evaluator(book, track, number)
        of_live.book.live = of_live
    if scored is not live:
        of_scored = Evaluator(book.beside(scored) if book else scored, track, number)
        of_scored.live, of_scored.book = of_live, of_live.book
    if not scored.size:  # nothing will ask, but later blocks look back at these rows
        for node in job.plan.nodes:
            if node.live and isinstance(node, LookBack):
                for key in job.keys_of(track):
                    of_live.value(node, key)
    return of_scored


def _reduce(job: Job, evaluator: Evaluator, keys: list[RowKey], changing: set[str] | None) -> None:
    """Each reduction for every view, while its operands are still in cache.

    What needs none of the `changing` inputs is kept for the next track, if there is one.
    """
    plan, rows = job.plan, evaluator.rows
    for node, key in product(plan.forced, keys):
        evaluator.value(node, key)
    for state, spent in plan.spent_after.items():
        for key in reversed(keys):  # the finest parts first, since they add up to the whole
            own = job.plans[key]
            if state in own.daily_states and (
                own.daily_states[state] or evaluator.peers(key).any()
            ):
                evaluator.state(state, key, rows.cut(key, each_date=True))
            if key and state in own.bundles:
                evaluator.bundle(own.bundles[state], key, rows.cut(key, each_date=False))
            if state in own.group_states:
                evaluator.state(state, key, rows.cut(key, each_date=False))
        done = [
            n
            for n in spent
            if changing is None or n.inputs & changing or isinstance(n, CrossSection)
        ]
        evaluator.forget([state, *done], keys)


def _keep(plan: Plan, evaluator: Evaluator, key: RowKey) -> Kept:
    rows = evaluator.rows
    cut = rows.cut(key, each_date=False)
    columns: Arrays = {node.number: evaluator.state(node, key, cut) for node in plan.group_states}
    states, daily, whole = Parts(cut.date, cut.group, columns), None, None
    if "date" in rows.block.data.job.grains[key]:
        states = _with_rows(states, evaluator, cut)
    if plan.keeps_dates:
        dated = rows.cut(key, each_date=True)
        values: Arrays = {
            n.number: _unless_undefined(evaluator.value(n, key)) for n in plan.daily_series
        }
        is_active = evaluator.state(plan.scored_rows, key, dated)[0] > 0
        values |= {STALE: (is_active,)} if STALE in plan.inputs else {}
        if plan.held_rows:
            is_active = is_active | (evaluator.state(plan.held_rows, key, dated)[1] > 0)
        values[plan.scored_rows.number] = (is_active,)
        if key and rows.block.data.job.has_exits:
            values[plan.live_rows.number] = (evaluator.state(plan.live_rows, key, dated)[0] > 0,)
        daily = _with_rows(Parts(dated.date, dated.group, values), evaluator, dated)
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


def _with_rows(parts: Parts, evaluator: Evaluator, cut: Cut) -> Parts:
    """The parts that have a live row or an exit."""
    groups = (evaluator.book or evaluator.live or evaluator).rows.within(cut.groups)
    return parts if groups.shortest or groups.sizes.all() else parts.take(groups.sizes.nonzero()[0])
