"""The top of the page: gates, headlines, the scorecard and the comparison with a baseline."""

from dataclasses import dataclass

from metricforge.plan.plan import MetricInfo
from metricforge.report.evidence import Evidence, Grid
from metricforge.report.focus import best, overall
from metricforge.results import layout
from metricforge.results.scores import Findings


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


def gates(findings: Findings) -> list[list[str]]:
    """Verdict, model, rule and finding; failures first."""
    return sorted(layout.gates_table(findings).rows, key=lambda row: row[0] == "pass")


def headlines(evidence: Evidence) -> list[Row]:
    return [_row(evidence, metric, evidence.intervals) for metric in evidence.headlines]


def scorecard(evidence: Evidence) -> list[Row]:
    findings = evidence.findings
    rows = [_row(evidence, metric, evidence.overall) for metric in findings.metrics]
    if pair := findings.train_and_test:
        for row in rows:
            train, test = overall(findings, row.metric, list(pair))
            row.cells.append(Cell("gap", layout.number(test - train, row.metric)))
    return rows


def _row(evidence: Evidence, metric: MetricInfo, intervals: Grid | None) -> Row:
    findings = evidence.findings
    values = overall(findings, metric, findings.models)
    marks = best(metric, values)
    has_row = intervals is not None and intervals.row(metric.name) is not None
    grid = intervals if intervals is not None and has_row else evidence.overall
    row, cells = grid.row(metric.name), []
    for model in evidence.models:
        scores, place, ends = grid.by_model[model], findings.models.index(model), ""
        if scores.low is not None and scores.high is not None:
            ends = layout.interval(float(scores.low[row, 0]), float(scores.high[row, 0]), metric)
        note = scores.texts[int(scores.notes[row, 0])]
        cells.append(Cell(model, layout.number(values[place], metric), ends, note, marks[place]))
    return Row(metric, cells)


def comparison(evidence: Evidence) -> dict[str, list[Gap]]:
    findings = evidence.findings
    if not findings.comparison:
        return {}
    metrics = {metric.name: metric for metric in findings.metrics}
    gaps: dict[str, list[Gap]] = {}
    texts = layout.comparison_table(findings).rows
    for record, (model, _, difference, ends, p) in zip(findings.comparison, texts, strict=True):
        if model in evidence.models:
            metric = metrics[record["metric"]]
            side = "higher" if record["low"] > 0 else "lower" if record["high"] < 0 else ""
            if side and isinstance(metric.better, str):
                side = "better" if side == metric.better else "worse"
            gaps.setdefault(model, []).append(Gap(metric, difference, ends, p, side))
    return gaps


def direction(metric: MetricInfo) -> str:
    if metric.better is None:
        return ""
    if isinstance(metric.better, str):
        return f"{metric.better.capitalize()} is better."
    return f"Best at {metric.better:g}."
