"""Long tables, sent to the page as data for it to sort, filter and page through."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from metricforge.arrays import Array
from metricforge.data.labels import as_number
from metricforge.data.periods import UNITS
from metricforge.plan.plan import MetricInfo
from metricforge.report import years
from metricforge.report.evidence import Evidence, Grid
from metricforge.report.focus import best_first
from metricforge.results import tables
from metricforge.results.record import Record, ViewValues

# A cell takes about 15 bytes, or 35 with an interval.
SYMBOL_CELLS = 220_000
OTHER_CELLS = 80_000
INTERVAL_COST = 3
TITLES = {"year": years.SECTION, "rolling": "Rolling windows", "decay": "By outcome"}
KEYS = {"rolling": "last date", "decay": "outcome"}


@dataclass(frozen=True)
class Sheet:
    """A row is its name, its scored rows, then its metrics. `best` holds rows and columns.

    `ranks` give each column's true order, which its rounded text does not.
    """

    key: str
    metrics: list[MetricInfo]
    rows: list[list[str]]
    ranks: list[list[int]]
    notes: list[str]
    model: str | None = None
    best: list[tuple[int, int]] = field(default_factory=list)


def all_models(evidence: Evidence) -> Sheet:
    record = evidence.record
    models, lead = best_first(record, evidence.headlines)
    every = [record.views["all"][model] for model in models]
    shown = _columns(record.metrics, evidence.headlines)
    metrics = [record.metrics[row] for row in shown]
    rows = [[m, *_cells(s, record.metrics, 0, shown)] for m, s in zip(models, every, strict=True)]
    numbers = np.hstack([_numbers(scores, shown) for scores in every])
    marks = [
        (models.index(evidence.leaders[metric.name]), column)
        for column, metric in enumerate(metrics, start=2)
        if metric.name in evidence.leaders
    ]
    notes = [f"The models start in order of {lead.name}, best first."] if lead else []
    ranks = [_name_ranks(models), *map(_ranks, numbers)]
    return Sheet("model", metrics, rows, ranks, notes, best=marks)


def breakdowns(evidence: Evidence) -> dict[str, list[Sheet]]:
    """Each view by its heading, symbols first. Years have a table only if they were asked for."""
    views = dict(sorted(evidence.views.items(), key=lambda item: item[0] != "symbol"))
    if "year" not in evidence.record.views:
        views.pop("year", None)
    others = max(1, len(views.keys() - {"symbol"}))
    found = {}
    for name, grid in views.items():
        cells = SYMBOL_CELLS if name == "symbol" else OTHER_CELLS // others
        if sheets := list(_sheets(name, grid, cells, evidence)):
            found[TITLES.get(name, f"By {name}")] = sheets
    return found


def empty(record: Record) -> Iterator[str]:
    """A line for each view that was asked for, and in which no metric has a value."""
    for view, by_model in record.views.items():
        if view != "all" and all(np.isnan(s.values).all() for s in by_model.values()):
            yield f"There is no table by {KEYS.get(view, view)}, since no metric has a value in it."


def _has_intervals(grid: Grid) -> bool:
    return any(scores.low is not None for scores in grid.by_model.values())


def _sheets(view: str, grid: Grid, cells: int, evidence: Evidence) -> Iterator[Sheet]:
    """Whole tables for as many models as fit. If not even one does, its largest groups."""
    by_model = {model: scores for model, scores in grid.by_model.items() if scores.groups}
    if not by_model:
        return
    cost = (len(grid.metrics) + 2) * (INTERVAL_COST if _has_intervals(grid) else 1)
    most_rows = max(1, cells // cost)
    longest = max(len(scores.groups) for scores in by_model.values())
    models = list(by_model)[: max(1, most_rows // longest)]
    absent = [metric.name for metric in evidence.record.metrics if metric not in grid.metrics]
    for model in models:
        scores, notes = by_model[model], []
        if len(models) < len(by_model):
            notes.append(f"To keep the page small, {len(models)} of {len(by_model)} models shown.")
        groups = np.sort(np.argsort(scores.n, kind="stable")[-most_rows:]).tolist()
        if len(groups) < len(scores.groups):
            notes.append(
                f"These are the {len(groups):,} of {len(scores.groups):,} with the most rows, "
                "the last ones on a tie. With by= or rolling=, CSV and JSON hold them all."
            )
        defined = [not np.isnan(values).all() for values in scores.values]
        shown = [row for row in _columns(grid.metrics, evidence.headlines) if defined[row]]
        if not shown:
            continue
        rows = [[scores.groups[g], *_cells(scores, grid.metrics, g, shown)] for g in groups]
        names = [row[0] for row in rows]
        ranks = [list(range(len(names))) if _has_own_order(view, names) else _name_ranks(names)]
        ranks += map(_ranks, _numbers(scores, shown)[:, groups])
        notes += [f"{note}." for note in tables.footnotes(grid.metrics, [scores])]
        if absent:
            notes.append(f"Left out, since they compare a date's symbols: {', '.join(absent)}.")
        metrics = [grid.metrics[row] for row in shown]
        yield Sheet(KEYS.get(view, view), metrics, rows, ranks, notes, model)


def _has_own_order(view: str, names: list[str]) -> bool:
    """Periods, horizons and numbers arrive in an order that their spelling would spoil."""
    return bool({*view.split(",")} & {*UNITS, *KEYS}) or None not in map(as_number, names)


def _name_ranks(names: list[str]) -> list[int]:
    """As a reader sorts: whatever the case, and seed2 before seed10."""

    def key(name: str) -> str:
        return re.sub(r"(?<![.\d])\d+", lambda digits: digits[0].zfill(20), name.casefold())

    return _ranks(np.array([*map(key, names)]))


def _ranks(values: Array) -> list[int]:
    """Equal values share a rank, and an undefined one has -1."""
    ranks: list[int] = np.where(
        values == values, np.unique(values, return_inverse=True)[1], -1
    ).tolist()
    return ranks


def _numbers(scores: ViewValues, shown: list[int]) -> Array:
    return np.vstack([scores.n, scores.values[shown]])


def _columns(metrics: list[MetricInfo], first: list[MetricInfo]) -> list[int]:
    """A narrow screen shows only the first few, so the headlines lead."""
    leading = [metrics.index(metric) for metric in first if metric in metrics]
    return list(dict.fromkeys([*leading, *range(len(metrics))]))


def _cells(
    scores: ViewValues, metrics: list[MetricInfo], group: int, shown: list[int]
) -> list[str]:
    return [f"{scores.n[group]:,}", *(tables.cell(scores, metrics[r], r, group) for r in shown)]
