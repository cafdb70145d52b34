"""Scoring partitions with Dask. Workers read and reduce their own dates; only states come back."""

import math
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

from metricforge.backends.dask.cluster import DaskRunner, client_for
from metricforge.backends.dask.shipping import Parcel
from metricforge.backends.dask.tails import tail_jobs
from metricforge.backends.dating import DatedReader
from metricforge.backends.partitioned import PartitionedBackend, read_stretches, scan_stretch
from metricforge.backends.stretches import (
    LOAD_BLOCKS,
    MOST_HELD_BLOCKS,
    Load,
    Stretch,
    stretches_of,
)
from metricforge.engine.job import Job
from metricforge.engine.scan.history import History
from metricforge.engine.states.summary import Summaries, Summary
from metricforge.io.table import Kind, Source, Table

SHUFFLED_BLOCKS = 12
ENOUGH_TASKS, MOST_STRETCHES_A_TASK = 16, 8

# A task's rows: loads to read and their stretches, or tables that the shuffle made.
Share = tuple[dict[int, Load], list[Stretch]] | list[Table]


class DaskBackend(PartitionedBackend):
    def __init__(self, source: Source, kinds: Mapping[str, Kind], client: Any) -> None:
        self._client = client_for(client)
        super().__init__(source, kinds)

    def _runner(self, threads: int) -> DaskRunner:
        return DaskRunner(self._client)

    def _summarise(self, job: Job, reader: DatedReader, loads: list[Load]) -> Summary | None:
        runner = self._runner(1)
        job = replace(job, threads=1)  # Dask decides how many tasks run at once
        shared = runner.share(reader)
        shares = _shares(runner, shared, job, loads)
        histories, kinds = [History() for _ in shares], job.kinds  # an exit copies every column

        def tasks(job: Job) -> list[tuple[Any, ...]]:
            parcel = runner.share(Parcel(job))
            return [
                (parcel, shared, share, kinds, runner.share(history))
                for share, history in zip(shares, histories, strict=True)
            ]

        for tail_job in tail_jobs(job) if len(shares) > 1 else ():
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


def _shares(runner: DaskRunner, reader: Any, job: Job, loads: list[Load]) -> list[Any]:
    """Each task's `Share`, earliest dates first."""
    block = job.block_rows
    stretches = stretches_of(loads, LOAD_BLOCKS * block, MOST_HELD_BLOCKS * block)
    if stretches is None:
        from metricforge.backends.dask.shuffle import shuffled

        return shuffled(runner, reader, loads, job.kinds, SHUFFLED_BLOCKS * block)
    # Two tasks both read the load at their border, so tasks are long where there are enough.
    size = min(MOST_STRETCHES_A_TASK, math.ceil(len(stretches) / ENOUGH_TASKS))
    runs = [stretches[at : at + size] for at in range(0, len(stretches), size)]
    return [({at: loads[at] for stretch in run for at in stretch.loads}, run) for run in runs]


def _summary(parcel: Parcel, *arguments: Any) -> Summary | None:
    return _scanned(parcel.open(), *arguments)[0]


def _tail(parcel: Parcel, *arguments: Any) -> History:
    return _scanned(parcel.open(), *arguments)[1]


def _scanned(
    job: Job, reader: DatedReader, share: Share, kinds: dict[str, Kind], history: History
) -> tuple[Summary | None, History]:
    history = deepcopy(history)  # a task may run again, and must find its arguments as they were
    summaries = Summaries(job)
    for table in read_stretches(reader, *share, kinds) if isinstance(share, tuple) else share:
        summaries.add(scan_stretch(job, reader.reader, table, history))
    return summaries.merged(), history
