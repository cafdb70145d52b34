"""A result as tables of text, for the terminal, Markdown and HTML to draw."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from metricforge.errors import counted, some_of
from metricforge.plan.plan import MetricInfo
from metricforge.results import gates
from metricforge.results.record import Counts, Record, ViewValues

UNDEFINED = "n/a"
ROUNDING_NOISE = 1e-14
MOST_GROUPS_ACROSS = 12
HANDFUL = 6  # more models than this go down the page


@dataclass(frozen=True)
class TextTable:
    """A row of one cell is a heading. The first `labels` columns are text, the rest numbers."""

    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1
    footnotes: list[str] = field(default_factory=list)


def number(value: float, metric: MetricInfo | None = None, with_unit: bool = True) -> str:
    """Four significant digits, or three of a return in its reader's unit."""
    if math.isnan(value):
        return UNDEFINED
    value = 0.0 if abs(value) < ROUNDING_NOISE else value
    if metric is not None and metric.format:
        return format(value, metric.format)
    if metric is not None and metric.shown_in:
        unit = " " * metric.shown_in[0].isalpha() + metric.shown_in
        return _digits(value * scale_of(metric), 3) + unit * with_unit
    if metric is not None and metric.unit in ("rows", "dates") and value == round(value):
        return f"{value:,.0f}"
    if metric is not None and metric.unit == "%" and abs(value) >= 0.1:
        return f"{value:.2f}"
    return _digits(value, 4)


def _digits(value: float, count: int) -> str:
    if not 1e-6 <= abs(value) < 1e12:
        return f"{value:.3e}" if value else "0"
    return f"{value:,.{max(0, count - 1 - math.floor(math.log10(abs(value))))}f}"


def scale_of(metric: MetricInfo) -> float:
    """What turns a value into the unit that it is shown in."""
    return {"": 1, "bp": 10_000}.get(metric.shown_in, 100)


def interval(low: float, high: float, metric: MetricInfo | None = None) -> str:
    ends = (number(end, metric, with_unit=False) for end in (low, high))
    return "" if math.isnan(low) else f"[{', '.join(ends)}]"


def cell(scores: ViewValues, metric: MetricInfo, row: int, group: int) -> str:
    value = number(scores.values[row, group], metric)
    if scores.low is None or scores.high is None:
        return value
    return f"{value} {interval(scores.low[row, group], scores.high[row, group], metric)}".strip()


def direction(better: str | float | None) -> str:
    return better or "" if better is None or isinstance(better, str) else f"near {better:g}"


def title_of(metric: MetricInfo) -> str:
    return f"{metric.name} (%)" if metric.unit == "%" else metric.name


def every_table(record: Record, most_groups: int | None = None) -> Iterator[TextTable]:
    """All but the gates. A view with over `most_groups` groups shows its first and its last."""
    yield _overall(record)
    for view, by_model in record.views.items():
        for model, scores in by_model.items():
            if view != "all" and scores.groups:
                title = {"rolling": "Rolling", "decay": "Decay"}.get(view, f"By {view}")
                title += f": {model}" if len(by_model) > 1 else ""
                yield _view(title, view, record.metrics, scores, most_groups)
    if record.comparison:
        yield comparison_table(record)


def gates_first(record: Record, most_groups: int | None = None) -> list[TextTable]:
    return [*[gates_table(record)] * bool(record.gates), *every_table(record, most_groups)]


def _down(
    metrics: list[MetricInfo], columns: list[list[str]], counts: list[str]
) -> list[list[str]]:
    rows, section = [], ""
    for place, metric in enumerate(metrics):
        if metric.section != section:
            rows.append([section := metric.section])
        rows.append([title_of(metric), *(column[place] for column in columns)])
    return [*rows, ["rows scored", *counts]]


def _overall(record: Record) -> TextTable:
    metrics, by_model = record.metrics, record.views["all"]
    header = ["metric", *by_model]
    columns = [[cell(s, m, row, 0) for row, m in enumerate(metrics)] for s in by_model.values()]
    counts = [f"{scores.n[0]:,}" for scores in by_model.values()]
    if pair := record.train_and_test:
        gaps = by_model[pair[1]].values[:, 0] - by_model[pair[0]].values[:, 0]
        columns.append([number(gap, metric) for gap, metric in zip(gaps, metrics, strict=True)])
        header, counts = [*header, "gap"], [*counts, ""]
    title = record.card.get("name") or "Scorecard"
    title += f", with {record.options['ci'] * 100:g}% intervals" if "ci" in record.options else ""
    notes = footnotes(metrics, list(by_model.values()))
    if len(by_model) <= HANDFUL:
        return TextTable(title, header, _down(metrics, columns, counts), footnotes=notes)
    lead = leading_metric(record)
    values = np.array([scores.values[metrics.index(lead), 0] for scores in by_model.values()])
    rows = [
        [header[i + 1], *columns[i], counts[i]]
        for i in np.argsort(lead.loss(values), kind="stable")
    ]
    header = ["model", *map(title_of, metrics), "rows scored"]
    return TextTable(f"{title}, by {lead.name}", header, rows, footnotes=notes)


def leading_metric(record: Record) -> MetricInfo:
    """The first headline that can be tested against chance, or else the nearest to that."""
    headlines = record.card.get("headlines", [])

    def precedence(metric: MetricInfo) -> tuple[bool, bool, int]:
        place = headlines.index(metric.name) if metric.name in headlines else len(headlines)
        return metric.chance is None, metric.better is None, place

    return min(record.metrics, key=precedence)


def p_text(p_value: float) -> str:
    return "" if math.isnan(p_value) else "<0.001" if p_value < 1e-3 else f"{p_value:.3f}"


def _view(
    title: str, view: str, metrics: list[MetricInfo], scores: ViewValues, most_groups: int | None
) -> TextTable:
    count, notes = len(scores.groups), footnotes(metrics, [scores])
    shown = list(range(count))
    if most_groups is not None and count > most_groups:
        shown = shown[: most_groups // 4] + shown[-most_groups // 4 :]
        notes.insert(0, f"{len(shown)} of {count:,} groups are shown. CSV and JSON hold them all.")
    columns = [[cell(scores, m, row, group) for row, m in enumerate(metrics)] for group in shown]
    names, counts = [scores.groups[g] for g in shown], [f"{scores.n[g]:,}" for g in shown]
    if count <= max(MOST_GROUPS_ACROSS, len(metrics)):
        return TextTable(
            title, ["metric", *names], _down(metrics, columns, counts), footnotes=notes
        )
    rows = [[name, *cells, n] for name, cells, n in zip(names, columns, counts, strict=True)]
    if len(shown) < count:
        rows.insert(most_groups // 4, ["..."])  # type: ignore[operator]
    return TextTable(title, [view, *map(title_of, metrics), "rows scored"], rows, footnotes=notes)


def footnotes(metrics: list[MetricInfo], every: list[ViewValues]) -> list[str]:
    """Each reason once, with the metrics that it applies to."""
    reasons: dict[str, dict[str, None]] = {}
    for scores in every:
        for row in np.flatnonzero(scores.notes.any(axis=1)):
            used = np.flatnonzero(np.bincount(scores.notes[row])[1:]) + 1
            for text in sorted(scores.texts[note] for note in used):
                reasons.setdefault(text, {})[metrics[row].name] = None

    def named(names: dict[str, None]) -> str:
        return ", ".join(names) if len(names) <= 6 else f"{len(names)} metrics"

    return [f"{named(names)}: {reason}" for reason, names in reasons.items()]


def comparison_table(record: Record) -> TextTable:
    by_name, rows = {metric.name: metric for metric in record.metrics}, []
    for gap in record.comparison:
        metric = by_name[gap["metric"]]
        ends = interval(gap["low"], gap["high"], metric)
        p_value = p_text(gap["p_value"])
        difference = number(gap["difference"], metric)
        rows.append([gap["model"], title_of(metric), difference, ends, p_value])
    header = ["model", "metric", "difference", "interval", "p-value"]
    return TextTable(f"Against {record.comparison[0]['baseline']}", header, rows, labels=2)


def gate_limit(limit: float, metric: MetricInfo) -> str:
    return number(limit, metric) if metric.shown_in and limit else f"{limit:g}"


def gate_found(gate: gates.Verdict, metric: MetricInfo) -> str:
    return str(gate["detail"] or number(gate["value"], metric))


def gates_table(record: Record) -> TextTable:
    """Failures first, and then warnings."""
    rows = []
    for gate in record.gates:
        metric = record.metrics[gates.metric_place(record.metrics, gate["metric"])]
        rule = gates.rule(gate, partial(gate_limit, metric=metric))
        rows.append([gates.standing(gate), gate["model"], rule, gate_found(gate, metric)])
    rows.sort(key=lambda row: row[0])
    return TextTable(gates.outcome(record.gates), ["verdict", "model", "gate", "found"], rows, 4)


def remarks(record: Record) -> list[str]:
    """What became of the rows, what the data was taken to mean, and then the notes."""
    counts = {model: _fate(own, record) for model, own in record.counts.items()}
    meanings = {model: meaning.text for model, meaning in record.meanings.items()}
    if len(set(counts.values())) > HANDFUL:
        scored = [own.scored for own in record.counts.values()]
        counts = {"": f"The models scored from {min(scored):,} to {max(scored):,} rows each."}
    return [*_once_each(counts), *_once_each(meanings), *record.notes]


def _fate(counts: Counts, record: Record) -> str:
    unusable = "no outcome or a weight of 0" if "weight" in record.options else "no outcome"
    unusable += " or outside `where`" * ("where" in record.options)
    return (
        f"{counts.scored:,} of {counts.rows:,} rows scored, on {counted(counts.dates, 'date')}; "
        f"{counts.dropped:,} dropped with {unusable}, {counts.abstained:,} with no prediction."
    )


def _once_each(by_model: dict[str, str]) -> list[str]:
    alike: dict[str, list[str]] = {}
    for model, line in by_model.items():
        alike.setdefault(line, []).append(model)
    return [
        f"{some_of(models, HANDFUL)}: " * (len(alike) > 1) + line for line, models in alike.items()
    ]
