"""The terms on which the predictions were scored: the trade, its cost and the rows."""

from typing import Any

from metricforge.cards.settings import UNIT_RULE
from metricforge.data.labels import as_number
from metricforge.errors import counted
from metricforge.plan.plan import MetricInfo
from metricforge.report.evidence import Evidence
from metricforge.results.record import Record
from metricforge.results.tables import number

# The settings that are stated as they were given, where they were.
AS_GIVEN = {
    "signal": "Signal",
    "neutralize": "Neutral to",
    "weight": "Row weights",
    "band": "Band",
    "threshold": "Threshold",
}


def terms(evidence: Evidence) -> dict[str, str]:
    record = evidence.record
    options = record.options
    others = {key: v for key, v in record.card.get("options", {}).items() if key != "cost"}
    found = {
        **({"Position": _position(evidence), "Cost": _cost(record)} if _trades(record) else {}),
        "Horizon": _horizon(record),
        "Filter": options.get("where", "none"),
        **{label: plain(options[key]) for key, label in AS_GIVEN.items() if key in options},
        "Options": plain(others),
        "Baseline": _baseline(record),
    }
    return {label: text for label, text in found.items() if text}


def plain(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} = {plain(each)}" for key, each in value.items())
    return ", ".join(map(plain, value)) if isinstance(value, list | tuple) else str(value)


def length(span: float | str | None) -> str:
    """A number of dates, or a duration."""
    if span is None or isinstance(span, str):
        return span or "unknown"
    return f"{span:.3g} dates" if span % 1 else counted(int(span), "date")


def _trades(record: Record) -> bool:
    """Classes alone earn nothing, and nor does a card that only ranks the symbols."""
    if "position" in record.options or "cost" in record.card.get("options", {}):
        return True
    kinds = {meaning.outcome for meaning in record.meanings.values()}
    has_returns = "returns" in record.options or bool(kinds & {"return", "price"})
    return has_returns and not all(metric.compares_symbols for metric in record.metrics)


def _position(evidence: Evidence) -> str:
    options = evidence.record.options
    rule, summary = options.get("position", UNIT_RULE), evidence.position_rule
    parts = [f"{rule}: {summary[0].lower()}{summary[1:].rstrip('.')}" if summary else rule]
    if "max_weight" in options:
        parts.append(f"At most {options['max_weight'] * 100:g}% in a symbol")
    if "rebalance" in options:
        parts.append(f"Rebalanced every {length(options['rebalance'])}")
    if "hold" in options:
        parts.append(f"Held for {length(options['hold'])}")
    if options.get("delay"):
        parts.append(f"Entered {length(options['delay'])} after the signal")
    return ". ".join(parts)


def _cost(record: Record) -> str:
    are_fractions = any(metric.shown_in for metric in record.metrics)
    unit = MetricInfo("cost", shown_in="bp" * are_fractions)

    def amount(cost: Any) -> str:
        return f"the column {cost}" if (size := as_number(cost)) is None else number(size, unit)

    cost = record.card.get("options", {}).get("cost")
    parts = [] if cost is None else [f"{amount(cost)} for each unit traded"]
    parts += [
        f"{amount(entry['cost'])} in {entry.get('name', entry['use'])}"
        for entry in record.card.get("metrics", ())
        if isinstance(entry, dict) and "cost" in entry
    ]
    return "; ".join(parts) or "none"


def _horizon(record: Record) -> str:
    spans = record.options.get("horizon") or [record.meanings[record.models[0]].horizon]
    first, *others = dict.fromkeys(map(length, spans))
    return first + f"; by outcome, also {', '.join(others)}" * bool(others)


def _baseline(record: Record) -> str:
    if (name := record.options.get("baseline")) is None:
        return ""
    return f"{name}, which was not gated" if record.gates else str(name)
