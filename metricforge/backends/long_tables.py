"""Streaming that reads a long table once, however many models it has."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

from metricforge.backends.dating import DatedPartitions, dated_partitions
from metricforge.backends.dealing import DealtTable, has_room
from metricforge.backends.memory import Backend, MemoryBackend, Selection
from metricforge.backends.streamed import StreamedBackend, read_ahead
from metricforge.backends.stretches import LOAD_BLOCKS, runs_of
from metricforge.data.panel import Panel
from metricforge.engine.job import Job
from metricforge.engine.states.summary import Summary
from metricforge.io.partitions import Partition, Partitioned, as_stored
from metricforge.io.table import Column, Kind, Table
from metricforge.progress import progress
from metricforge.threads import all_threads

R = TypeVar("R")
Request = TypeVar("Request", Selection, Job)
HELD_LOADS = 2  # a table or a model of up to so many is scored in memory
USUAL_COLUMNS = 8  # a load of more has fewer rows


class LongTableBackend:
    """Streams a source as it is stored, until it is asked for its models.

    From then on a small table is held in memory, and a large one is dealt out by model. If there is
    no room for that, each model's rows are picked from the source.
    """

    def __init__(self, source: Partitioned, kinds: Mapping[str, Kind], block_rows: int) -> None:
        self._source, self._kinds = source, kinds
        self._load_rows = LOAD_BLOCKS * block_rows * USUAL_COLUMNS // max(USUAL_COLUMNS, len(kinds))
        self._whole: Backend = StreamedBackend(source, kinds)
        self._dealt: dict[str, DealtTable] = {}
        self._kept: dict[tuple[str, str], Backend] = {}
        self._latest: dict[tuple[str, str], Backend] = {}
        self._room = self._most_held = HELD_LOADS * self._load_rows

    def models(self, column: str) -> list[str]:
        if column not in self._dealt and not isinstance(self._whole, MemoryBackend):
            parts = self._source.parts(self._kinds)
            rows = sum(part.rows or 0 for part in parts)
            if rows <= self._most_held:
                self._whole = MemoryBackend(partial(self._source.load, self._kinds))
            elif has_room(rows, len(self._kinds)):
                self._dealt[column] = self._deal(parts, column)
        return [*self._dealt[column].rows] if column in self._dealt else self._whole.models(column)

    def _deal(self, parts: list[Partition], column: str) -> DealtTable:
        source, runs = self._source, list(runs_of(parts, self._load_rows))
        source.check_unchanged()
        with progress("Splitting by model", len(runs)) as advance:

            def counted(table: Table) -> Table:
                advance(1)
                return table

            handles = ([part.handle for part in run] for run in runs)
            tables = (source.reader.read(own, as_stored(self._kinds)) for own in handles)
            with read_ahead(tables) as ahead:
                dealt = DealtTable(source, self._kinds, column, map(counted, ahead))
        source.check_unchanged()
        return dealt

    def _routed(self, request: Request) -> tuple[Backend, Request]:
        """The backend that has the rows, and the request as it must be put there."""
        only = request.only
        if only is None or only[0] not in self._dealt:
            return self._whole, request
        return self._of_model(only), replace(request, only=None)

    def _of_model(self, only: tuple[str, str]) -> Backend:
        """Models are asked for in turn, so the first ones stay in memory, and the latest."""
        if known := self._kept.get(only) or self._latest.get(only):
            return known
        dealt, model = self._dealt[only[0]], only[1]
        if (rows := dealt.rows[model]) > self._most_held:
            parts = dealt.parts(model, self._load_rows)
            self._kept[only] = _DealtModel(self._source, self._kinds, dealt, parts)
            return self._kept[only]
        backend = MemoryBackend(partial(dealt.whole, model))
        if rows <= self._room:
            self._kept[only], self._room = backend, self._room - rows
        else:
            self._latest = {only: backend}
        return backend

    def labels(self, column: str) -> list[object]:
        return self._whole.labels(column)

    def dates(self, rows: Selection) -> Column:
        backend, rows = self._routed(rows)
        return backend.dates(rows)

    def survey(self, ask: Callable[[Panel], R], rows: Selection) -> list[R]:
        backend, rows = self._routed(rows)
        return backend.survey(ask, rows)

    def summarise(self, job: Job) -> Summary:
        backend, job = self._routed(job)
        return backend.summarise(job)

    def table(self, only: tuple[str, str] | None) -> Table:
        if only is None or only[0] not in self._dealt:
            return self._whole.table(only)
        return self._dealt[only[0]].whole(only[1])


class _DealtModel(StreamedBackend):
    """One model's rows that are too many to hold, streamed from where they were dealt."""

    def __init__(
        self,
        source: Partitioned,
        kinds: Mapping[str, Kind],
        dealt: DealtTable,
        parts: list[Partition],
    ) -> None:
        super().__init__(source, kinds)
        self._dealt, self._own = dealt, parts

    def _check_unchanged(self) -> None:
        """The source is not read again."""

    def _dated(self, date: str | None) -> DatedPartitions:
        if date not in self._parts:
            runner = self._runner(all_threads())
            self._parts[date] = dated_partitions(self._dealt, self._own, date, None, runner)
        return self._parts[date]
