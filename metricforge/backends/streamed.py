"""Scoring partitions in this process, a stretch of dates at a time."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from metricforge.backends.dating import DatedReader
from metricforge.backends.partitioned import PartitionedBackend, read_stretches, scan_stretch
from metricforge.backends.runner import Runner, Threads
from metricforge.backends.stretches import (
    LOAD_BLOCKS,
    MOST_HELD_BLOCKS,
    Load,
    stretches_of,
)
from metricforge.engine.job import Job
from metricforge.engine.scan.history import History
from metricforge.engine.states.summary import Summaries, Summary
from metricforge.io.table import Table
from metricforge.progress import progress


class StreamedBackend(PartitionedBackend):
    def _runner(self, threads: int) -> Runner:
        return Threads(threads)

    def _summarise(self, job: Job, reader: DatedReader, loads: list[Load]) -> Summary | None:
        # A stretch has enough blocks to keep every thread busy.
        rows = job.block_rows * min(max(LOAD_BLOCKS, 2 * job.threads), MOST_HELD_BLOCKS // 2)
        stretches = stretches_of(loads, rows, MOST_HELD_BLOCKS * job.block_rows)
        history, summaries = History(), Summaries(job)
        with ExitStack() as stack:
            if stretches is None:
                from metricforge.backends.regroup import regrouped

                tables = stack.enter_context(regrouped(reader, loads, job.kinds, rows))
            else:
                tables = read_stretches(reader, dict(enumerate(loads)), stretches, job.kinds)
            if job.threads > 1:
                tables = stack.enter_context(read_ahead(tables))
            advance = stack.enter_context(progress("Scoring", sum(b.rows for b in loads)))
            for table in tables:
                summaries.add(scan_stretch(job, reader.reader, table, history))
                advance(len(table))
        return summaries.merged()


@contextmanager
def read_ahead(tables: Iterator[Table]) -> Iterator[Iterator[Table]]:
    """The next table is read on a thread while this one is scored."""
    with ThreadPoolExecutor(1) as pool:

        def ahead() -> Iterator[Table]:
            coming = pool.submit(next, tables, None)
            while (table := coming.result()) is not None:
                coming = pool.submit(next, tables, None)
                yield table

        yield ahead()
