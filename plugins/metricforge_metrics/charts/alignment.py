"""The chart of whether predictions meet the right outcomes."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

import metricforge as mf
from metricforge import drawing
from metricforge_metrics.analyses.series import SHIFTS
from metricforge_metrics.charts.history import has_returns, horizon_said, where_defined
from metricforge_metrics.charts.shifts import NEEDS, Shifts
from metricforge_metrics.findings.subject import horizon_of

BAND = {"fillcolor": "rgba(128, 138, 150, 0.15)", "line": {"width": 0}, "layer": "below"}


@mf.chart(section="Signal", needs=lambda result: NEEDS if has_returns(result) else [])
def alignment(result: mf.Result) -> Iterator[drawing.Exhibit]:
    """How predictions correlate with their own outcome and with later ones."""
    values = where_defined(result, *NEEDS)[0] if has_returns(result) else {}
    found = {model: Shifts.of(own, horizon_of(result, model)) for model, own in values.items()}
    found = {model: own for model, own in found.items() if not np.isnan(own.correlations[0])}
    if not found:
        return
    faults = {
        model: fault
        for model, own in found.items()
        if model not in result.naive_models and (fault := own.fault(_has_returns(result, model)))
    }
    lines = []
    for model, own in found.items():
        # Earlier outcomes are left out unless they show a fault: many a signal is made of them.
        is_late = model in faults and faults[model].shift < 0
        x = [shift for shift in SHIFTS if is_late or shift >= 0]
        y = np.array([own.correlations[shift] for shift in x])
        lines.append(drawing.model_trace(model, result.models, x, y, mode="lines+markers"))
    across = {"dtick": 1, "title": {"text": "dates after the prediction's own outcome"}}
    spec = drawing.plot(lines, across, {"rangemode": "tozero", "title": {"text": "correlation"}})
    caption = "".join(f"Warning: {model} {fault.text} " for model, fault in faults.items())
    caption += "A signal with an edge is strongest at 0 and then fades, quickly or slowly."
    if (reach := round(2 * float(np.fmax.reduce([own.error for own in found.values()])), 6)) > 0:
        band = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "y0": -reach, "y1": reach}
        spec["layout"]["shapes"] = [band | BAND]
        caption += " Within the grey band, a correlation may be luck."
    title = "Alignment: check the dates" if faults else "Alignment"
    yield drawing.Exhibit("alignment", title, caption + horizon_said(result), spec)


def _has_returns(result: mf.Result, model: str) -> bool:
    return result.record.meanings[model].outcome != "score"
