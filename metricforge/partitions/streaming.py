"""Scoring partitions in this process, a stretch of dates at a time."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from metricforge.data.table import Table
from metricforge.engine.history import History
from metricforge.engine.job import Job
from metricforge.engine.summary import Summaries, Summary
from metricforge.partitions.feed import PartitionFeed, scan_stretch
from metricforge.partitions.runner import Runner, Threads
from metricforge.partitions.stretches import (
    BATCH_BLOCKS,
    MOST_HELD_BLOCKS,
    Batch,
    Stretch,
    stretches_of,
)
from metricforge.partitions.survey import DatedReader
from metricforge.partitions.tables import cut_at, joined
from metricforge.progress import progress


class StreamFeed(PartitionFeed):
    def _runner(self, threads: int) -> Runner:
        return Threads(threads)

    def _summarise(self, job: Job, reader: DatedReader, batches: list[Batch]) -> Summary | None:
        # A stretch has enough blocks to keep every thread busy.
        rows = job.block_rows * min(max(BATCH_BLOCKS, 2 * job.threads), MOST_HELD_BLOCKS // 2)
        stretches = stretches_of(batches, rows, MOST_HELD_BLOCKS * job.block_rows)
        history, summaries = History(), Summaries(job)
        with ExitStack() as stack:
            if stretches is None:
                from metricforge.partitions.regroup import regrouped

                tables = stack.enter_context(regrouped(reader, batches, job.kinds, rows))
            else:
                tables = _in_date_order(job, reader, batches, stretches)
            if job.threads > 1:
                tables = stack.enter_context(_read_ahead(tables))
            advance = stack.enter_context(progress("Scoring", sum(b.rows for b in batches)))
            for table in tables:
                summaries.add(scan_stretch(job, reader.reader, table, history))
                advance(len(table))
        return summaries.merged()


def _in_date_order(
    job: Job, reader: DatedReader, batches: list[Batch], stretches: list[Stretch]
) -> Iterator[Table]:
    """Each batch is read once. What it holds of later stretches waits for them."""
    waiting: dict[int, Table] = {}

    def share_of(number: int, stretch: Stretch) -> Table:
        batch = batches[number]
        if (table := waiting.pop(number, None)) is None:
            table = reader.read(batch.handles, batch.ends, job.kinds)
        if stretch.stop is not None and batch.ends[1] >= stretch.stop:
            table, waiting[number] = cut_at(table, reader.key, [stretch.stop])
        return table

    for stretch in stretches:
        yield joined([share_of(number, stretch) for number in stretch.batches])


@contextmanager
def _read_ahead(tables: Iterator[Table]) -> Iterator[Iterator[Table]]:
    """The next table is read on a thread while this one is scored."""
    with ThreadPoolExecutor(1) as pool:

        def ahead() -> Iterator[Table]:
            coming = pool.submit(next, tables, None)
            while (table := coming.result()) is not None:
                coming = pool.submit(next, tables, None)
                yield table

        yield ahead()
