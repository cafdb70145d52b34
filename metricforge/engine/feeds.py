"""Feeds bring a source's rows to the engine: all at once, or a partition at a time."""

from collections.abc import Mapping
from functools import cached_property
from typing import Protocol

from metricforge.data.labels import distinct_labels
from metricforge.data.table import Source, Table
from metricforge.engine.job import Job
from metricforge.engine.prepared import select_model
from metricforge.engine.scan import scan
from metricforge.engine.summary import Summary
from metricforge.errors import MetricForgeError
from metricforge.files.source import Kind
from metricforge.progress import progress


class Feed(Protocol):
    def labels(self, column: str) -> list[object]:
        """The distinct values of a column."""

    def summarise(self, job: Job) -> Summary: ...

    @property
    def table(self) -> Table:
        """Every row in memory, for the few jobs that need it."""


class TableFeed:
    def __init__(self, source: Source, kinds: Mapping[str, Kind]) -> None:
        self._source, self._kinds = source, kinds

    @cached_property
    def table(self) -> Table:
        table = self._source.load(self._kinds)
        if not len(table):
            raise no_rows(table.label)
        return table

    def labels(self, column: str) -> list[object]:
        return distinct_labels(self.table, column)

    def summarise(self, job: Job) -> Summary:
        table = select_model(job, self.table)
        with progress("Scoring", len(table)) as advance:
            return scan(job, table, progress=advance)


def no_rows(label: str) -> MetricForgeError:
    return MetricForgeError(f"There are no rows in {label}: it is empty.")
