"""Scoring partitions with Dask. Workers read and reduce their own dates; only states come back."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

from metricforge.data.table import Source, Table
from metricforge.engine.history import History
from metricforge.engine.job import Job
from metricforge.engine.summary import Summaries, Summary
from metricforge.files.source import Kind
from metricforge.partitions.cluster import DaskRunner, client_for
from metricforge.partitions.feed import PartitionFeed, scan_stretch
from metricforge.partitions.frames import InMemory
from metricforge.partitions.shipping import Parcel
from metricforge.partitions.source import Partitioned
from metricforge.partitions.stretches import MOST_HELD_BLOCKS, Batch, stretches_of
from metricforge.partitions.survey import DatedReader
from metricforge.partitions.tables import cut_at, joined
from metricforge.partitions.tails import tail_jobs

TASK_BLOCKS = 40

# A stretch's rows: a table that the shuffle made, or its limits and the batches to read.
Rows = Table | tuple[Any, Any, list[tuple[list[Any], tuple[Any, Any]]]] | None


class DaskFeed(PartitionFeed):
    def __init__(self, source: Source, kinds: Mapping[str, Kind], client: Any) -> None:
        self._client = client_for(client)
        super().__init__(
            source if isinstance(source, Partitioned) else InMemory(source, kinds), kinds
        )

    def _runner(self, threads: int) -> DaskRunner:
        return DaskRunner(self._client)

    def _summarise(self, job: Job, reader: DatedReader, batches: list[Batch]) -> Summary | None:
        runner = self._runner(1)
        job = replace(job, threads=1)  # Dask decides how many tasks run at once
        shared = runner.share(reader)
        stretches = _stretches(runner, shared, job, batches)
        histories = [History() for _ in stretches]

        def tasks(job: Job) -> list[tuple[Any, ...]]:
            parcel = runner.share(Parcel(job))
            return [
                (parcel, shared, rows, runner.share(history))
                for rows, history in zip(stretches, histories, strict=False)
            ]

        for tail_job in tail_jobs(job) if len(stretches) > 1 else ():
            tails = runner.map(_tail, tasks(tail_job)[:-1], "Looking back")
            settled = histories[-1].entries  # the lower levels
            so_far = History()
            for at, tail in enumerate(tails, start=1):
                so_far = so_far.followed_by(tail.without(settled))
                histories[at] = histories[at].followed_by(so_far)
        summaries = Summaries(job)
        for summary in runner.map(_summary, tasks(job), "Scoring"):
            summaries.add(summary)
        return summaries.merged()


def _stretches(runner: DaskRunner, reader: Any, job: Job, batches: list[Batch]) -> list[Any]:
    rows = TASK_BLOCKS * job.block_rows
    stretches = stretches_of(batches, rows, MOST_HELD_BLOCKS * job.block_rows)
    if stretches is None:
        from metricforge.partitions.shuffle import shuffled

        return shuffled(runner, reader, batches, job.kinds, rows)
    return [
        (s.start, s.stop, [(batches[at].handles, batches[at].ends) for at in s.batches])
        for s in stretches
    ]


def _summary(parcel: Parcel, reader: DatedReader, rows: Rows, history: History) -> Summary | None:
    return _scanned(parcel.open(), reader, rows, history)[0]


def _tail(parcel: Parcel, reader: DatedReader, rows: Rows, history: History) -> History:
    return _scanned(parcel.open(), reader, rows, history)[1]


def _scanned(
    job: Job, reader: DatedReader, rows: Rows, history: History
) -> tuple[Summary | None, History]:
    history = deepcopy(history)  # a task may run again, and must find its arguments as they were
    if isinstance(rows, tuple):
        start, stop, batches = rows
        shares = []
        for handles, (low, high) in batches:
            table = reader.read(handles, (low, high), job.kinds)
            if start is not None and low < start:
                table = cut_at(table, reader.key, [start])[1]
            if stop is not None and high >= stop:
                table = cut_at(table, reader.key, [stop])[0]
            shares.append(table)
        rows = joined(shares)
        del shares, table
    return None if rows is None else scan_stretch(job, reader.reader, rows, history), history
