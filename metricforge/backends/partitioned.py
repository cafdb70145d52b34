"""What the streamed backend and the Dask backend have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from metricforge.arrays import Array
from metricforge.backends.cutting import cut_at
from metricforge.backends.dating import DatedPartitions, DatedReader, dated_partitions
from metricforge.backends.memory import MemoryBackend, Selection
from metricforge.backends.runner import Runner
from metricforge.backends.stretches import (
    LOAD_BLOCKS,
    READ_TOGETHER,
    Load,
    Stretch,
    loads_of,
    runs_of,
)
from metricforge.data.labels import distinct_labels, select_model
from metricforge.data.panel import Panel, build_panel
from metricforge.engine.job import Job
from metricforge.engine.scan.history import History
from metricforge.engine.scan.scanning import scan
from metricforge.engine.states.summary import Summary
from metricforge.errors import MetricForgeError
from metricforge.io.partitions import Partitioned, Reader
from metricforge.io.stacking import joined
from metricforge.io.table import Column, Kind, Source, Table, label_text, no_rows
from metricforge.threads import all_threads

R = TypeVar("R")


class PartitionedBackend(ABC):
    def __init__(self, source: Source, kinds: Mapping[str, Kind]) -> None:
        self._source, self._kinds = source, kinds
        self._whole = MemoryBackend(partial(source.load, kinds))
        self._labels: dict[str, list[object]] = {}
        self._parts: dict[str | None, DatedPartitions] = {}
        self._shares: dict[Selection, _Share] = {}

    @abstractmethod
    def _runner(self, threads: int) -> Runner: ...

    @abstractmethod
    def _summarise(self, job: Job, reader: DatedReader, loads: list[Load]) -> Summary | None:
        """None if the job is about none of the rows."""

    def _check_unchanged(self) -> None:
        if isinstance(self._source, Partitioned):
            self._source.check_unchanged()

    def table(self, only: tuple[str, str] | None) -> Table:
        self._check_unchanged()
        return self._whole.table(only)

    def models(self, column: str) -> list[str]:
        return [*map(label_text, self.labels(column))]

    def labels(self, column: str) -> list[object]:
        if column not in self._labels:
            self._labels[column] = self._read_labels(column)
        return self._labels[column]

    def _read_labels(self, column: str) -> list[object]:
        if not isinstance(self._source, Partitioned):
            return self._whole.labels(column)
        kinds, runner = {column: self._kinds[column]}, self._runner(all_threads())
        runs = runs_of(self._source.parts(kinds), READ_TOGETHER)
        reader = runner.share(self._source.reader)
        tasks = [(reader, [part.handle for part in run], column, kinds[column]) for run in runs]
        if not tasks:
            raise no_rows(self._source.label)
        found = runner.map(_labels, tasks, f"Reading {column}")
        return list({label: None for labels in found for label in labels})

    def _dated(self, date: str | None) -> DatedPartitions:
        self._check_unchanged()
        if date not in self._parts and isinstance(self._source, Partitioned):
            source, runner = self._source, self._runner(all_threads())
            parts = source.parts(self._kinds)
            self._parts[date] = dated_partitions(source.reader, parts, date, source.options, runner)
        elif date not in self._parts:
            from metricforge.backends.dask.frames import dealt_out

            self._parts[date] = dealt_out(self._whole.table(None), date)
        return self._parts[date]

    def dates(self, rows: Selection) -> Column:
        if not isinstance(self._source, Partitioned):
            return self._whole.dates(rows)
        every = self._dated(rows.date).dates
        if rows.only is None:
            return every
        return replace(every, values=self._share(Selection(rows.date, None, rows.only)).keys)

    def _share(self, rows: Selection) -> "_Share":
        """One model's part of a long table."""
        if rows not in self._shares:
            found = self.survey(_share_of, rows)
            keys = np.unique(np.concatenate([share.keys for share in found]))
            self._shares[rows] = _Share(sum(share.rows for share in found), keys)
        return self._shares[rows]

    def survey(self, ask: Callable[[Panel], R], rows: Selection) -> list[R]:
        if not isinstance(self._source, Partitioned):
            return self._whole.survey(ask, rows)
        names = [rows.date, *rows.columns, *(rows.only or ())[:1]]
        kinds = {name: self._kinds[name] for name in names if name is not None}
        dated, runner = self._dated(rows.date), self._runner(all_threads())
        parts = [part for part in dated.parts if rows.until is None or part.low <= rows.until]
        shared, question = runner.share(dated.reader), runner.share((ask, rows, kinds))
        tasks = [(shared, b.handles, b.ends, question) for b in loads_of(parts, READ_TOGETHER)]
        return [answer for found in runner.map(_answer, tasks, "Surveying") for answer in found]

    def summarise(self, job: Job) -> Summary:
        dated, label = self._dated(job.date), self._source.label
        loads = loads_of(dated.parts, LOAD_BLOCKS * job.block_rows)
        summary, surveyed = (
            self._summarise(job, dated.reader, loads),
            sum(b.rows for b in loads),
        )
        self._check_unchanged()
        if summary is None:
            raise no_rows(label)
        if job.only is not None:
            surveyed = self._share(Selection(job.date, None, job.only)).rows
        if summary.rows != surveyed:
            raise MetricForgeError(
                f"{label} has {surveyed:,} rows, but {summary.rows:,} reached the scan. The data "
                "changed while it was read, or the cluster lost some of it. Score it again."
            )
        return replace(summary, notes=[*summary.notes, *getattr(self._source, "notes", ())])


class _Share(NamedTuple):
    rows: int
    keys: Array


def _share_of(panel: Panel) -> _Share:
    return _Share(len(panel.table), panel.keys)


def read_stretches(
    reader: DatedReader,
    loads: Mapping[int, Load],
    stretches: list[Stretch],
    kinds: dict[str, Kind],
) -> Iterator[Table]:
    """Consecutive stretches. Each load is read once, and its later dates wait for their turn."""
    waiting: dict[int, Table] = {}

    def share_of(number: int, stretch: Stretch) -> Table:
        load = loads[number]
        if (table := waiting.pop(number, None)) is None:
            table = reader.read(load.handles, load.ends, kinds)
            if stretch.start is not None and load.ends[0] < stretch.start:
                table = cut_at(table, reader.key, [stretch.start])[1]
        if stretch.stop is not None and load.ends[1] >= stretch.stop:
            table, waiting[number] = cut_at(table, reader.key, [stretch.stop])
        return table

    for stretch in stretches:
        yield joined([share_of(number, stretch) for number in stretch.loads])


def scan_stretch(job: Job, reader: Reader, table: Table, history: History) -> Summary | None:
    """None if the stretch has none of the job's rows."""
    table = select_model(reader.addressed(table), job.only)
    return scan(job, build_panel(table, job.date, job.symbol), history) if len(table) else None


def _answer(
    reader: DatedReader,
    handles: Sequence[Any],
    ends: tuple[Any, Any],
    question: tuple[Callable[[Panel], R], Selection, dict[str, Kind]],
) -> list[R]:
    ask, rows, kinds = question
    table = select_model(reader.read(handles, ends, kinds), rows.only)
    symbol = rows.symbol if rows.symbol in kinds else None
    return [ask(build_panel(table, reader.key, symbol))] if len(table) else []


def _labels(reader: Reader, handles: Sequence[Any], column: str, kind: Kind) -> list[object]:
    table = reader.read(handles, {column: kind})
    return distinct_labels(table, column) if len(table) else []
