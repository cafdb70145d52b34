"""The top of the page: headlines, the scorecard and the comparison with a baseline."""

from dataclasses import dataclass

from metricforge.plan.plan import MetricInfo
from metricforge.report.evidence import Evidence, Grid
from metricforge.report.focus import overall
from metricforge.results import tables


@dataclass(frozen=True)
class Cell:
    """`note` says why a value or its interval is missing."""

    model: str
    text: str
    interval: str = ""
    note: str = ""
    best: bool = False


@dataclass(frozen=True)
class Row:
    metric: MetricInfo
    cells: list[Cell]


@dataclass(frozen=True)
class Gap:
    """A model less the baseline. `reading` is "better" or "worse" if the interval excludes 0."""

    metric: MetricInfo
    difference: str
    interval: str
    p_value: str
    reading: str


def headlines(evidence: Evidence) -> list[Row]:
    return [_row(evidence, metric, evidence.intervals) for metric in evidence.headlines]


def scorecard(evidence: Evidence) -> list[Row]:
    record = evidence.record
    rows = [_row(evidence, metric, evidence.overall) for metric in record.metrics]
    if pair := record.train_and_test:
        for row in rows:
            train, test = overall(record, row.metric, list(pair))
            row.cells.append(Cell("gap", tables.number(test - train, row.metric)))
    return rows


def _row(evidence: Evidence, metric: MetricInfo, intervals: Grid | None) -> Row:
    record = evidence.record
    values = overall(record, metric, record.models)
    has_row = intervals is not None and intervals.row(metric.name) is not None
    grid = intervals if intervals is not None and has_row else evidence.overall
    row, cells = grid.row(metric.name), []
    for model in evidence.models:
        scores, place, ends = grid.by_model[model], record.models.index(model), ""
        if scores.low is not None and scores.high is not None:
            ends = tables.interval(float(scores.low[row, 0]), float(scores.high[row, 0]), metric)
        note = scores.texts[int(scores.notes[row, 0])]
        leads = evidence.leaders.get(metric.name) == model
        cells.append(Cell(model, tables.number(values[place], metric), ends, note, leads))
    return Row(metric, cells)


def comparison(evidence: Evidence) -> dict[str, list[Gap]]:
    record = evidence.record
    if not record.comparison:
        return {}
    metrics = {metric.name: metric for metric in record.metrics}
    gaps: dict[str, list[Gap]] = {}
    texts = tables.comparison_table(record).rows
    for gap, (model, _, difference, ends, p) in zip(record.comparison, texts, strict=True):
        if model in evidence.models:
            metric = metrics[gap["metric"]]
            side = "higher" if gap["low"] > 0 else "lower" if gap["high"] < 0 else ""
            if side and isinstance(metric.better, str):
                side = "better" if side == metric.better else "worse"
            gaps.setdefault(model, []).append(Gap(metric, difference, ends, p, side))
    return gaps


def gist(metric: MetricInfo) -> str:
    """Without a docstring's marks around names."""
    return metric.summary.replace("`", "")


def direction(metric: MetricInfo) -> str:
    if metric.better is None:
        return ""
    if isinstance(metric.better, str):
        return f"{metric.better.capitalize()} is better."
    return f"Best at {metric.better:g}."
