"""The one pass over the rows: blocks of whole dates, spread over threads."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from metricforge.data.panel import Panel
from metricforge.engine.job import Job
from metricforge.engine.scan.arrangement import Arrangement
from metricforge.engine.scan.block import Block
from metricforge.engine.scan.exits import Register
from metricforge.engine.scan.history import History, Relay
from metricforge.engine.scan.prepared import Prepared, prepare
from metricforge.engine.scan.reducing import BlockResult, reduce_block
from metricforge.engine.states.summary import Summary, gatherers, widest
from metricforge.errors import MetricForgeError
from metricforge.threads import in_order

MAX_TALLY_CELLS = 200_000_000
# More than a few classes' worth for each row is nearly all zeros, and gets a lower limit.
TALLY_CELLS_A_ROW, MAX_SPARSE_CELLS = 25, 20_000_000
BLOCK_VALUES = 8_000_000  # so that a block of a thousand features still fits in memory

Progress = Callable[[int], None]


def scan(
    job: Job, panel: Panel, history: History | None = None, progress: Progress | None = None
) -> Summary:
    """Summarise a panel of whole dates. `history` comes from earlier dates, and is brought on."""
    table, is_last = panel.table, history is None
    history = History() if history is None else history
    register = Register(job, panel, history) if job.has_exits else None
    panel = register.panel if register else panel
    data = prepare(job, panel)
    _check_tallies(data)
    history.lead_with(panel.symbols.names if panel.symbols else [""])
    relay = Relay(history)
    edges = _block_edges(data)

    def work(number: int) -> BlockResult:
        try:
            with np.errstate(all="ignore"):
                rows = Arrangement.of_dates(data, edges[number], edges[number + 1])
                return reduce_block(Block(rows, number, relay), register)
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
    if register and job.date and not is_last:
        register.close(job.date)
    gathered = {name: gatherer.gathered() for name, gatherer in gathering.items()}
    return Summary(
        panel.dates,
        len(table),
        data.groupings,
        gathered,
        widest(extents),
        table.notes,
    )


def _check_tallies(data: Prepared) -> None:
    """A tally for each date is the one state that can outgrow the rows many times over."""
    job, panel = data.job, data.panel
    bins = sum(state.bins for state in job.plan.group_states)
    most = min(MAX_TALLY_CELLS, max(MAX_SPARSE_CELLS, TALLY_CELLS_A_ROW * len(panel.table)))
    for key, units in job.grains.items():
        parts = min(len(panel.dates) * data.groupings[key].size, len(panel.table))
        if "date" in units and parts * bins > most:
            raise MetricForgeError(
                f"Keeping {bins:,} counts for each of {parts:,} dates and groups is over the limit "
                f"of {most:,}. Use fewer classes, or leave out ci, baseline or rolling."
            )


def _block_edges(data: Prepared) -> list[int]:
    """Equally many blocks for each thread, unless that would make them very small.

    Long periods are cut one by one, since a block within a single period is reduced fastest.
    """
    job, panel, periods = data.job, data.panel, data.periods[()].bounds
    rows = min(job.block_rows, BLOCK_VALUES // job.columns_at_once)
    blocks = panel.size / rows
    count = max(1, min(job.threads * max(1, round(blocks / job.threads)), int(4 * blocks)))
    if len(periods) == 2 or count < max(0.8 * len(periods), 3 * job.threads):
        return _even_edges(panel, count)
    edges = [0]
    for first, stop in pairwise(periods.tolist()):
        own = panel.between(first, stop)
        edges += [first + edge for edge in _even_edges(own, max(1, round(own.size / rows)))[1:]]
    return edges


def _even_edges(panel: Panel, count: int) -> list[int]:
    edges: list[int] = panel.dates_from(np.arange(count + 1) * panel.size // count).tolist()
    return list(dict.fromkeys(edges))


def _keep_freed_memory() -> None:
    """Stop glibc from returning each block's temporaries to the system, to fault them in again.

    Freeing one large, untouched allocation raises its thresholds (see mallopt(3)).
    """
    np.empty(32_000_000, dtype=np.uint8)
