"""The gates' banner: each rule in words, and its numbers in the reader's units."""

from dataclasses import dataclass

from metricforge.cards.format import BASELINE
from metricforge.errors import counted, some_of
from metricforge.plan.plan import MetricInfo
from metricforge.report.terms import length
from metricforge.results.gates import Verdict, metric_place, standing
from metricforge.results.record import Record
from metricforge.results.tables import gate_found, gate_limit, title_of

STANDINGS = ("fail", "warn", "pass")


@dataclass(frozen=True)
class GateLine:
    standing: str
    model: str
    rule: str
    found: str


@dataclass(frozen=True)
class Banner:
    """The worst standing comes first. `cleared` are the models that fail none, if others do."""

    heading: str
    lines: list[GateLine]
    cleared: str


def banner(record: Record) -> Banner | None:
    if not record.gates:
        return None
    lines = [_line(gate, record) for gate in record.gates]
    lines.sort(key=lambda line: STANDINGS.index(line.standing))
    failed, warned, passed = (sum(line.standing == word for line in lines) for word in STANDINGS)
    heading = f"Failed {failed:,}" if failed else f"Passed {passed:,}"
    heading += f" of {counted(len(lines), 'gate')}"
    heading += f", with {counted(warned, 'warning')}" * bool(warned)
    failing = {line.model for line in lines[:failed]}
    cleared = [*dict.fromkeys(line.model for line in lines if line.model not in failing)]
    return Banner(heading, lines, some_of(cleared) if failing and cleared else "")


def _line(gate: Verdict, record: Record) -> GateLine:
    metric = record.metrics[metric_place(record.metrics, gate["metric"])]
    rival = record.options.get("baseline") if gate["against"] == BASELINE else gate["against"]
    subject = title_of(metric) + f" less that of {rival}" * bool(rival)
    if gate["on"] != "value":
        subject = f"the {gate['on']} end of {subject}"
    rule = ", ".join([f"{subject} must be {_range(gate, metric)}", *_scope(gate)])
    return GateLine(standing(gate).lower(), gate["model"], rule, gate_found(gate, metric))


def _range(gate: Verdict, metric: MetricInfo) -> str:
    return " and ".join(
        f"{words} {gate_limit(gate[key], metric)}"
        for key, words in (("min", "at least"), ("max", "at most"))
        if gate[key] is not None
    )


def _scope(gate: Verdict) -> list[str]:
    by = gate["by"] or ""
    group = {"rolling": "rolling window", "decay": "outcome"}.get(by, by.replace(",", " and "))
    phrases = {
        "by": f"tested for each {group}",
        "last": f"over the last {length(gate['last'])}",
        "since": f"watched since {gate['since']}",
        "where": f"where {gate['where']}",
    }
    return [phrase for key, phrase in phrases.items() if gate[key] is not None]
