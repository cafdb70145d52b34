"""What each stretch leaves for later ones, so that stretches can be scored side by side.

A look-back at a look-back needs the first to be right already, so each level takes a pass.
"""

from collections.abc import Iterator
from dataclasses import replace

from metricforge.engine.job import OVERALL, Earlier, Job, View
from metricforge.plan.graph import Graph, Level, Node


def tail_jobs(job: Job) -> Iterator[Job]:
    """For each level of look-backs in turn, a job that computes those and little else."""
    if any(isinstance(binding, Earlier) for binding in job.bindings):
        yield _only(job, [])  # these decide which rows are scored
    nodes = [node for node in job.plan.nodes if node.kind in ("previous", "date_number")]
    for level in sorted({node.look_backs for node in nodes}):
        yield _only(job, [node for node in nodes if node.look_backs == level])


def _only(job: Job, nodes: list[Node]) -> Job:
    outputs = [_total(job, node) for node in nodes]
    plan = replace(job.plan, metrics=[], outputs=outputs, gauge=None)
    tracks = tuple(
        replace(track, roles={r: b for r, b in track.roles.items() if r in plan.inputs})
        for track in job.tracks
    )
    # Ranks are taken within each view's groups, so each has its own history of them.
    keys = filter(None, job.grains) if any(node.cross_sectional for node in nodes) else ()
    views = (OVERALL, *(View(",".join(key), key, key) for key in keys))
    return replace(job, plan=plan, tracks=tracks, views=views, keep_dates=False)


def _total(job: Job, node: Node) -> Node:
    """The node's sum. Nobody reads it, but the scan has to compute the node to give it."""
    options = job.plan.scored_rows.options | {"operands": 1}
    state = Graph().add(Node("state", Level.GROUP, node.label, (node,), None, options, node.live))
    state.number = -2 - node.number  # apart from the plan's own
    return Graph().add(Node("finish", Level.GROUP, node.label, (state,), None, {"what": "sum"}))
