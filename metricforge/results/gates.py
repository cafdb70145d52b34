"""A gate's verdict on some values, and its words. An undefined value fails."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from metricforge.cards.format import Gate
from metricforge.errors import MetricForgeError, counted, listing, suggest
from metricforge.plan.plan import MetricInfo
from metricforge.plan.resolver import name_key
from metricforge.results.record import ViewValues

Verdict = dict[str, Any]
SCOPE = ("last", "since", "where", "against", "severity")
COLUMNS = (
    *("model", "metric", "on", "by", "min", "max", "value", "share", "passed", "detail"),
    *SCOPE,
)


def metric_place(metrics: list[MetricInfo], name: str) -> int:
    """Where a metric stands. A class may be spelled in any of its ways."""
    names = [metric.name for metric in metrics]
    if name in names:
        return names.index(name)
    for place, known in enumerate(names):
        if name_key(known) == name_key(str(name)):
            return place
    hint = suggest(str(name), names) or f" It has {listing(names)}."
    raise MetricForgeError(f"The result has no metric {name!r}.{hint}")


def limits(gate: Gate) -> tuple[float, float]:
    return -math.inf if gate.min is None else gate.min, math.inf if gate.max is None else gate.max


def judge(gate: Gate, model: str, scores: ViewValues) -> Verdict:
    """`scores` hold the gate's metric alone."""
    (values,), (low, high) = (
        getattr(scores, "values" if gate.on == "value" else gate.on),
        limits(gate),
    )
    passes = (values >= low) & (values <= high)
    share = float(passes.mean()) if len(passes) else 0.0
    if gate.by is None:
        detail = scores.texts[scores.notes[0, 0]] if np.isnan(values[0]) else ""
        return verdict(gate, model, float(values[0]), share, detail)
    failed = [group for group, ok in zip(scores.groups, passes, strict=True) if not ok]
    detail = f"{passes.sum():,} of {len(passes):,} pass, and {gate.share:.0%} must"
    detail += f"; failing: {listing(failed, 5)}" if failed else ""
    return verdict(gate, model, math.nan, share, detail)


def verdict(gate: Gate, model: str, value: float, share: float, detail: str) -> Verdict:
    """`share` is that of the groups which pass."""
    found = {"model": model, "by": ",".join(gate.view) or None, "value": value, "share": share}
    found |= {"passed": share >= gate.share - 1e-12, "detail": detail}
    return {name: found[name] if name in found else getattr(gate, name) for name in COLUMNS}


def standing(gate: Verdict) -> str:
    return "pass" if gate["passed"] else "WARN" if gate["severity"] == "warn" else "FAIL"


def rule(gate: Verdict, shown: Callable[[float], str] = "{:g}".format) -> str:
    subject = gate["metric"] + (f" less {gate['against']}" if gate["against"] else "")
    subject += "" if gate["on"] == "value" else f" ({gate['on']} end)"
    signs = {"min": ">=", "max": "<="}
    bounds = [f"{sign} {shown(gate[key])}" for key, sign in signs.items() if gate[key] is not None]
    scope = [f"{key} {gate[key]}" for key in ("by", *SCOPE[:3]) if gate[key] is not None]
    return ", ".join([f"{subject} {' and '.join(bounds)}", *scope])


def outcome(gates: list[Verdict]) -> str:
    """The verdict in one line."""
    failed, warned = (sum(standing(gate) == word for gate in gates) for word in ("FAIL", "WARN"))
    warnings = f", with {counted(warned, 'warning')}" * bool(warned)
    if failed:
        return f"Gates: failed {failed:,} of {len(gates):,}{warnings}"
    return f"Gates: passed{warnings}" if warned else "Gates: all passed"
