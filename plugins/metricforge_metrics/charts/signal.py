"""Charts of where the signal lies: in which predictions, and at which horizon."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

import metricforge as mf
from metricforge import Array, drawing
from metricforge_metrics.charts.history import (
    ROUNDING,
    by_model,
    history_of,
    horizon_said,
    leading,
    members,
    needs,
)

USUAL_BUCKETS = 5


@mf.chart(section="Signal", needs=needs)
def quantiles(result: mf.Result) -> Iterator[drawing.Exhibit]:
    """The mean outcome in each bucket of a date's predictions, less the date's mean."""
    means, history = _buckets_on_card(result), history_of(result)
    unit = result.metrics.get("quantile_return[1]")
    if not means and (buckets := history.buckets()):
        means = {model: own.mean().to_numpy() for model, own in buckets.items()}
        unit = history.one_return
    if not means or unit is None:
        return
    bars = [
        drawing.model_trace(
            model,
            result.models,
            [*range(1, len(own) + 1)],
            own * drawing.scale_of(unit),
            type="bar",
        )
        for model, own in means.items()
    ]
    caption = (
        "The mean outcome in each bucket of a date's predictions, less the date's mean. "
        f"A good ranking climbs.{horizon_said(result)}"
    )
    across = {"type": "category", "title": {"text": "lowest to highest prediction"}}
    spec = drawing.plot(bars, across, drawing.axis_of(unit), bargap=0.35)
    yield drawing.Exhibit("quantiles", "Quantile returns", caption, spec)


def _buckets_on_card(result: mf.Result) -> dict[str, Array]:
    """Less their mean, so the card must have them all. These need no data."""
    count = len(members(result.metrics, "quantile_return"))
    names = [f"quantile_return[{bucket + 1}]" for bucket in range(count)]
    fewest = result.record.card.get("options", {}).get("quantiles", USUAL_BUCKETS)
    if count < fewest or not result.metrics.keys() >= set(names):
        return {}
    table = result.table().loc[names]
    table -= table.mean()
    return {
        model: table[model].to_numpy() for model in result.models if table[model].max() > ROUNDING
    }


@mf.chart(section="Signal", needs=needs)
def decay(result: mf.Result) -> Iterator[drawing.Exhibit]:
    """Two leading metrics against each of several outcomes."""
    tables = by_model(result, "decay")
    for name in leading(result, tables):
        metric, lines = result.metrics[name], []
        order, across = _horizons(result, len(tables[result.models[0]].columns))
        for model, table in tables.items():
            own = table.loc[name].iloc[order] * drawing.scale_of(metric)
            x, y = [*map(drawing.literal, own.index)], own.to_numpy()
            lines.append(drawing.model_trace(model, result.models, x, y, mode="lines+markers"))
        spec = drawing.plot(lines, across, {"rangemode": "tozero"} | drawing.axis_of(metric))
        caption = f"Against each outcome. {metric.summary}"
        if metric.unit == "return":
            caption += " It is earned over the whole horizon, so it levels off as the signal fades."
        title = f"Decay of {drawing.title_of(metric)}"
        yield drawing.Exhibit(f"decay_{name}", title, caption, spec)


def _horizons(result: mf.Result, count: int) -> tuple[list[int], drawing.Spec]:
    """The outcomes' order and their axis: of horizons, or of names if horizons do not differ."""
    spans, order = result.options.get("horizon"), list(range(count))
    if not isinstance(spans, list) or len(set(spans) - {None}) != count:
        return order, {"type": "category", "title": {"text": "outcome"}}
    has_durations = any(isinstance(span, str) for span in spans)
    order = order if has_durations else np.argsort(spans).tolist()
    texts = [drawing.literal(span) if isinstance(span, str) else f"{span:.3g}" for span in spans]
    return order, {
        "type": "category",
        "title": {"text": "horizon" if has_durations else "horizon (dates)"},
        "tickvals": list(range(count)),
        "ticktext": [texts[place] for place in order],
    }
