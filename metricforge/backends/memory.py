"""Back ends bring a source's rows to the engine: all at once, or a partition at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeVar

from metricforge.arrays import Array
from metricforge.data.labels import distinct_labels, rows_by_model, without_unused
from metricforge.data.panel import Panel, build_panel
from metricforge.engine.job import Job
from metricforge.engine.scan.scanning import scan
from metricforge.engine.states.summary import Summary
from metricforge.io.table import Column, Table, label_text, no_rows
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

    def models(self, column: str) -> list[str]:
        """The names in a long table's column. Each one's rows will be asked for in turn."""

    def dates(self, rows: Selection) -> Column:
        """The distinct dates in order. Without dates, what orders at least the first rows."""

    def survey(self, ask: Callable[[Panel], R], rows: Selection) -> list[R]:
        """The answers of panels that together hold these rows. A date may be in several."""

    def summarise(self, job: Job) -> Summary: ...

    def table(self, only: tuple[str, str] | None) -> Table:
        """Every row of a model in memory, for the few jobs that need it."""


class MemoryBackend:
    def __init__(self, load: Callable[[], Table]) -> None:
        self._load = load
        self._labels: dict[str, list[object]] = {}
        self._rows: dict[str, dict[str, Array]] = {}  # by column, then by model
        self._panels: dict[tuple[object, ...], Panel] = {}

    @cached_property
    def _table(self) -> Table:
        table = self._load()
        if not len(table):
            raise no_rows(table.label)
        return table

    def table(self, only: tuple[str, str] | None) -> Table:
        if only is None:
            return self._table
        column, model = only
        if column not in self._rows:
            self._rows[column] = rows_by_model(self._table, column)
        return without_unused(self._table.take(self._rows[column][model]), column)

    def labels(self, column: str) -> list[object]:
        if column not in self._labels:
            self._labels[column] = distinct_labels(self._table, column)
        return self._labels[column]

    def models(self, column: str) -> list[str]:
        return [*map(label_text, self.labels(column))]

    def panel(self, rows: Selection | Job) -> Panel:
        """Kept, so that the survey and every scan share one sort."""
        key = rows.date, rows.symbol, rows.only
        if key not in self._panels:
            self._panels[key] = build_panel(self.table(rows.only), rows.date, rows.symbol)
        return self._panels[key]

    def dates(self, rows: Selection) -> Column:
        zone = None if rows.date is None else self._table.columns[rows.date].zone
        return Column(self.panel(rows).keys, zone=zone)

    def survey(self, ask: Callable[[Panel], R], rows: Selection) -> list[R]:
        return [ask(self.panel(rows))]

    def summarise(self, job: Job) -> Summary:
        panel = self.panel(job)
        with progress("Scoring", len(panel.table)) as advance:
            return scan(job, panel, progress=advance)
