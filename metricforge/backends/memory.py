"""Back ends bring a source's rows to the engine: all at once, or a partition at a time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeVar

from metricforge.data.labels import distinct_labels, select_model
from metricforge.data.panel import Panel, build_panel
from metricforge.engine.job import Job
from metricforge.engine.scan.scanning import scan
from metricforge.engine.states.summary import Summary
from metricforge.io.table import Column, Kind, Source, Table, no_rows
from metricforge.progress import progress

R = TypeVar("R")


@dataclass(frozen=True)
class Selection:
    """Some columns of a backend's rows, for a survey. `until` is the last date that matters."""

    date: str | None
    symbol: str | None
    only: tuple[str, str] | None
    columns: tuple[str, ...] = ()  # those that are read beside the date
    until: Any = None


class Backend(Protocol):
    def labels(self, column: str) -> list[object]:
        """The distinct values of a column."""

    def dates(self, rows: Selection) -> Column:
        """The distinct dates in order. Without dates, what orders at least the first rows."""

    def survey(self, ask: Callable[[Panel], R], rows: Selection) -> list[R]:
        """The answers of panels that together hold these rows. A date may be in several."""

    def summarise(self, job: Job) -> Summary: ...

    @property
    def table(self) -> Table:
        """Every row in memory, for the few jobs that need it."""


class MemoryBackend:
    def __init__(self, source: Source, kinds: Mapping[str, Kind]) -> None:
        self._source, self._kinds = source, kinds
        self._panels: dict[tuple[object, ...], Panel] = {}

    @cached_property
    def table(self) -> Table:
        table = self._source.load(self._kinds)
        if not len(table):
            raise no_rows(table.label)
        return table

    def labels(self, column: str) -> list[object]:
        return distinct_labels(self.table, column)

    def panel(self, rows: Selection | Job) -> Panel:
        """Kept, so that the survey and every scan share one sort."""
        key = rows.date, rows.symbol, rows.only
        if key not in self._panels:
            table = select_model(self.table, rows.only)
            self._panels[key] = build_panel(table, rows.date, rows.symbol)
        return self._panels[key]

    def dates(self, rows: Selection) -> Column:
        zone = None if rows.date is None else self.table.columns[rows.date].zone
        return Column(self.panel(rows).keys, zone=zone)

    def survey(self, ask: Callable[[Panel], R], rows: Selection) -> list[R]:
        return [ask(self.panel(rows))]

    def summarise(self, job: Job) -> Summary:
        panel = self.panel(job)
        with progress("Scoring", len(panel.table)) as advance:
            return scan(job, panel, progress=advance)
