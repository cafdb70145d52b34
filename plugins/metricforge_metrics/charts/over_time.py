"""Charts over time: the running result, and rolling metrics."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

import metricforge as mf
from metricforge import Array, drawing
from metricforge_metrics.charts.history import (
    History,
    by_model,
    history_of,
    horizon_said,
    leading,
    needs,
)
from metricforge_metrics.charts.thinning import DIGITS, STRETCHES, outline
from metricforge_metrics.findings.subject import LONG_SHARE, horizon_of, is_book

if TYPE_CHECKING:
    from pandas import DataFrame, Series

MOST_BUCKETS = 10
FEW_STRETCHES = 50  # for lines that stand beside the main ones
# Buckets keep clear of the first two models' colours.
PURPLE, GREY, GREEN = np.array([[168, 86, 155], [154, 165, 177], [42, 144, 120]])


@mf.chart(section="Over time", needs=needs)
def cumulative(result: mf.Result) -> Iterator[drawing.Exhibit | str]:
    """The running result of the bets, the book or the long-short spread, and its drawdown."""
    history = history_of(result)
    yield from history.remarks
    totals, buckets = _totals(result, history, "daily_result"), {}
    if history.of_ranks:  # only returns add up, and they are what has a daily result
        buckets = {model: own for model, own in history.buckets().items() if model in totals}
        spreads = _totals(result, history, "daily_quantile_spread")
        totals = {model: spreads[model] for model in buckets if model in spreads}
    if totals:
        yield (_spread if history.of_ranks else _traded)(result, history, totals)
        yield _drawdown(result, history, totals)
        yield from (_by_bucket(result, history, *each) for each in buckets.items())


def _totals(result: mf.Result, history: History, name: str) -> dict[str, Series]:
    return {
        model: _shares(result, history, model, gains.dropna()).cumsum()
        for model, gains in history.of(name).items()
        if gains.count() > 1
    }


def _shares(result: mf.Result, history: History, model: str, gains: Any) -> Any:
    """In the reader's unit. Outcomes that overlap share the capital, so each counts for a part."""
    return gains * drawing.scale_of(history.total_return) / horizon_of(result, model)


def _spread(result: mf.Result, history: History, totals: dict[str, Series]) -> drawing.Exhibit:
    caption = (
        "One unit long each date's top bucket of predictions, and one short the bottom bucket. "
        f"Summed, not compounded; before costs.{horizon_said(result)}"
    )
    spec = _over_time([_line(result, *each) for each in totals.items()], history.total_return)
    return drawing.Exhibit("cumulative", "Cumulative long-short spread", caption, spec)


def _traded(result: mf.Result, history: History, totals: dict[str, Series]) -> drawing.Exhibit:
    nets = _totals(result, history, "daily_net_result")
    nets = {model: net for model, net in nets.items() if not net.equals(totals[model])}
    lines = []
    for model, total in totals.items():
        if model in nets:
            lines += _gross_and_net(result, model, total, nets[model])
        else:
            lines.append(_line(result, model, total))
    caption = "One unit, spread evenly over each date's bets."
    caption = "The book that the position rule holds." if is_book(result) else caption
    caption += " Summed, not compounded; "
    caption += "dotted before costs, and solid after them." if nets else "before costs."
    if markets := history.of("daily_benchmark"):
        shares = (_shares(result, history, *each) for each in markets.items())
        market = reduce(lambda a, b: a.combine_first(b), shares).dropna().cumsum()
        lines.append(_beside("benchmark", market, GREY, 1.2))
        column = result.record.card.get("options", {}).get("benchmark")
        held = f"is the column {column}" if isinstance(column, str) else "holds all symbols equally"
        caption += f" The benchmark {held}."
    for model, share in history.of(LONG_SHARE).items():
        if share in (0, 1) and model not in result.naive_models:
            caption += f" {model} always takes one side, so its line is only the market's."
    spec = _over_time(lines, history.total_return)
    return drawing.Exhibit("cumulative", "Cumulative result", caption + horizon_said(result), spec)


def _gross_and_net(result: mf.Result, model: str, gross: Series, net: Series) -> list[drawing.Spec]:
    """Among several models, the two lines share one entry of the legend."""
    before, after = _line(result, model, gross), _line(result, model, net)
    before["line"] |= {"dash": "dot", "width": 1.2}
    if len(result.models) == 1:
        return [before | {"name": "gross"}, after | {"name": "net"}]
    group = {"legendgroup": str(result.models.index(model))}
    hover = "%{{y}}<extra>{}, {}</extra>".format
    before |= {"showlegend": False, "hovertemplate": hover(drawing.literal(model), "gross")}
    return [before | group, after | group | {"hovertemplate": hover(drawing.literal(model), "net")}]


def _drawdown(result: mf.Result, history: History, totals: dict[str, Series]) -> drawing.Exhibit:
    lines = [
        _line(result, model, own - own.cummax().clip(lower=0)) for model, own in totals.items()
    ]
    if len(lines) == 1:
        lines[0] |= {"fill": "tozeroy", "fillcolor": "rgba(37, 99, 168, 0.12)"}
    what = "spread" if history.of_ranks else "result"
    caption = f"How far that {what} stands below its peak so far, before costs."
    if any(horizon_of(result, model) > 1 for model in totals):
        caption += " It averages the books of all start dates, so it falls less than each does."
    spec = _over_time(lines, history.total_return)
    return drawing.Exhibit("drawdown", "Drawdown", caption + horizon_said(result), spec)


def _by_bucket(
    result: mf.Result, history: History, model: str, gains: DataFrame
) -> drawing.Exhibit:
    totals, count, lines = _shares(result, history, model, gains).cumsum(), len(gains.columns), []
    for bucket in np.unique(np.linspace(1, count, MOST_BUCKETS).round().astype(int)).tolist():
        lean = 2 * (bucket - 1) / (count - 1) - 1
        shade = GREY + abs(lean) * ((GREEN if lean > 0 else PURPLE) - GREY)
        name = {1: "1 (lowest)", count: f"{count} (highest)"}.get(bucket, str(bucket))
        lines.append(_beside(name, totals[bucket], shade, 1 + abs(lean)))
    caption = "Each bucket's outcome less its date's mean, summed. A good ranking fans out."
    if len(lines) < count:
        caption += f" These are {len(lines)} of {count} buckets."
    spec, caption = _over_time(lines, history.total_return), caption + horizon_said(result)
    return drawing.Exhibit("buckets", "Cumulative return by bucket", caption, spec, model)


@mf.chart(section="Over time", needs=needs)
def rolling(result: mf.Result) -> Iterator[drawing.Exhibit]:
    """Two leading metrics over a trailing window."""
    scores = history_of(result).scores
    tables = by_model(scores, "rolling")
    for name in leading(result, tables):
        metric, lines = scores.metrics[name], []
        for model, table in tables.items():
            values = table.loc[name].to_numpy() * drawing.scale_of(metric)
            kept = outline(values)
            x, y = table.columns[kept].tolist(), values[kept]
            lines.append(drawing.model_trace(model, result.models, x, y, digits=DIGITS))
        title = f"Rolling {drawing.title_of(metric)}"
        caption = f"Over the trailing {scores.options['rolling']:,} dates. {metric.summary}"
        spec = _over_time(lines, metric)
        yield drawing.Exhibit(f"rolling_{name}", title, caption + horizon_said(result), spec)


def _thinned(series: Series, stretches: int = STRETCHES) -> tuple[list[Any], Array]:
    kept = series.iloc[outline(series.to_numpy(), stretches=stretches)]
    return drawing.date_names(kept.index.to_numpy()), kept.to_numpy()


def _line(result: mf.Result, model: str, series: Series) -> drawing.Spec:
    return drawing.model_trace(model, result.models, *_thinned(series), digits=DIGITS)


def _beside(name: str, series: Series, shade: Array, width: float) -> drawing.Spec:
    look = {"color": "#" + shade.round().astype(np.uint8).tobytes().hex(), "width": width}
    return drawing.trace(name, 0, *_thinned(series, FEW_STRETCHES), DIGITS, line=look)


def _over_time(lines: list[drawing.Spec], metric: mf.MetricInfo) -> drawing.Spec:
    # Left to guess, Plotly would take the era 2020 for a year.
    eras = all(date.isdigit() for line in lines for date in line["x"])
    up = {"rangemode": "tozero"} | drawing.axis_of(metric)
    return drawing.plot(lines, {"type": "linear"} if eras else None, up)
