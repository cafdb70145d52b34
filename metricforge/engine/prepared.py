"""A panel with what a job needs of it worked out once, before it is cut into blocks."""

from dataclasses import dataclass

import numpy as np

from metricforge.arrays import Array, renumber
from metricforge.data.calendar import Periods, joint_periods
from metricforge.data.keys import Labels, group_labels
from metricforge.data.labels import class_numbers, rows_labelled
from metricforge.data.panel import Panel, build_panel
from metricforge.data.table import Column, Table
from metricforge.engine.job import Binding, ClassNumber, Job, Number, RowKey


@dataclass(frozen=True)
class Grouping:
    """The groups of a row key. Each of `parts` has, for one column, a code for each group."""

    parts: tuple[Labels, ...]

    @property
    def size(self) -> int:
        return len(self.parts[0].codes) if self.parts else 1


@dataclass(frozen=True)
class Prepared:
    job: Job
    panel: Panel
    columns: dict[Binding, Column]
    group_codes: dict[RowKey, Array]
    groupings: dict[RowKey, Grouping]
    periods: dict[RowKey, Periods]  # the dates that share a state


def select_model(job: Job, table: Table) -> Table:
    """The rows of a long table that the job is about."""
    return table if job.only is None else table.take(rows_labelled(table, *job.only))


def prepare(job: Job, table: Table) -> Prepared:
    panel = build_panel(table, job.date, job.symbol)
    columns: dict[Binding, Column] = {}
    for binding in job.bindings:
        if isinstance(binding, Number):
            columns[binding] = table.numbers(binding.column)
        elif isinstance(binding, ClassNumber):
            columns[binding] = class_numbers(table, binding.column, binding.labels)
    group_codes: dict[RowKey, Array] = {}
    groupings: dict[RowKey, Grouping] = {(): Grouping(())}
    for key in filter(None, job.grains):
        labels = [
            panel.symbols
            if panel.symbols and name == job.symbol
            else group_labels(table.columns[name])
            for name in key
        ]
        group_codes[key], groupings[key] = cross(labels)
    periods = {key: joint_periods(panel.dates, units) for key, units in job.grains.items()}
    return Prepared(job, panel, columns, group_codes, groupings, periods)


def cross(labels: list[Labels]) -> tuple[Array, Grouping]:
    """One code for each combination of labels that occurs."""
    codes, parts = labels[0].codes, [np.arange(len(labels[0].values))]
    for other in labels[1:]:
        width = len(other.values)
        pairs = codes.astype(np.intp) * width + other.codes
        distinct, codes = renumber(pairs, len(parts[0]) * width)
        parts = [*(part[distinct // width] for part in parts), distinct % width]
    named = (Labels(part, own.values, own.ordered) for part, own in zip(parts, labels, strict=True))
    return codes, Grouping(tuple(named))
