"""Charts of many models: which lead, and which are alike."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

import metricforge as mf
from metricforge import drawing
from metricforge_metrics import bets, quantiles, ranking
from metricforge_metrics.charts.history import has_returns, horizon_said, where_defined
from metricforge_metrics.findings import subject
from metricforge_metrics.findings.subject import RISK, Subject

FEWEST_MODELS, MOST_RANKED, MOST_COMPARED = 3, 20, 12
MOST_SIDE_BY_SIDE = 4  # with more models, each chart takes a whole row
RIGHT_CALLS, SIGNAL = "daily(mean(class_pred == class_true))", "daily(mean(y_pred))"
# For each yardstick, the daily series that tells whether two models are alike.
LIKENESS: dict[subject.Yardstick, tuple[Any, str]] = {
    subject.PROFIT: (bets.daily_result, "daily results"),
    subject.ORDER: (quantiles.daily_quantile_spread, "daily long-short spreads"),
    subject.CALLS: (RIGHT_CALLS, "daily shares of right calls"),
    subject.SIZE: (SIGNAL, "predictions"),
}


def _needs(result: mf.Result) -> list[Any]:
    if not result.has_data or len(subject.candidates(result)) < FEWEST_MODELS:
        return []
    wanted = subject.needs(result)
    wanted += [series for yardstick, (series, _) in LIKENESS.items() if yardstick.metric in wanted]
    # Bets that are all on one side turn out to be judged by their order.
    by_order = [ranking.rank_ic, ranking.daily_rank_ic, quantiles.daily_quantile_spread]
    return wanted + by_order * has_returns(result)


@mf.chart(section="Models", needs=_needs, every_model=True)
def many_models(result: mf.Result) -> Iterator[drawing.Exhibit]:
    """The leaderboard of three or more models, and their correlation."""
    if not (wanted := _needs(result)):
        return
    if len(candidates := subject.candidates(result)) <= MOST_RANKED:
        result.only(*candidates).prepare(*wanted)
    if (found := subject.subject_of(result)) is None:
        return
    if len(ranked := found.board["model"][~np.isnan(found.board["value"])]) > 1:
        short = drawing.short_names([*ranked[:MOST_RANKED]])
        yield _leaderboard(result, found, short)
        yield from _correlation(result.only(*[*short][:MOST_COMPARED]), found, short)


def _leaderboard(result: mf.Result, found: Subject, short: dict[str, str]) -> drawing.Exhibit:
    """By the metric that the opening sentences judge."""
    metric, shade, count = found.info, drawing.colour(0), len(short)
    board = {name: column[:count] for name, column in found.board.items()}
    value, low, high = (
        board[column] * drawing.scale_of(metric) for column in ("value", "low", "high")
    )
    reaches = {"array": drawing.rounded(high - value), "arrayminus": drawing.rounded(value - low)}
    symbols = ["circle" if p < RISK else "circle-open" for p in board["p_adjusted"]]
    dots = drawing.trace(
        metric.name,
        0,
        drawing.rounded(value),
        np.arange(count),
        mode="markers",
        marker={"color": shade, "size": 9, "symbol": symbols},
        error_x=reaches | {"color": shade, "thickness": 1.2, "width": 0},
        hoverinfo="text",
        text=[
            f"{drawing.literal(model)}<br>{found.shown(own)}"
            + f", adjusted p {p:.3f}" * int(p >= 0)
            for model, own, p in zip(short, board["value"], board["p_adjusted"], strict=True)
        ],
    )
    across = {"showgrid": True, "zeroline": True, "rangemode": "tozero"}
    across |= {"title": {"text": drawing.title_of(metric)}} | drawing.axis_of(metric)
    down = drawing.labelled_axis([*short.values()]) | {"range": [count - 0.5, -0.5]}
    height = max(220, 70 + 26 * count)
    spec = drawing.plot([dots], across, down, height=height, hovermode="closest")
    costs = ", before costs" * (found.yardstick is subject.PROFIT)
    caption = (
        f"Each model's {found.yardstick.noun}{costs}, with intervals that hold for all at once. "
        f"A filled dot is beyond luck, allowing for the {found.tried:,} models tried."
    )
    if count < found.tried:
        caption += f" These are the best {count}."
    caption, width = caption + horizon_said(result), 300 * (count > MOST_SIDE_BY_SIDE)
    return drawing.Exhibit("leaderboard", "Leaderboard", caption, spec, None, width)


def _correlation(
    result: mf.Result, found: Subject, short: dict[str, str]
) -> Iterator[drawing.Exhibit]:
    import pandas as pd

    series, what = LIKENESS[found.yardstick]
    daily = where_defined(result, series)[0]
    table = pd.DataFrame({model: v for model, own in daily.items() for v in own.values()}).corr()
    values, count = table.to_numpy(), len(table)
    if np.isnan(values[~np.eye(count, dtype=bool)]).all():
        return
    spec = drawing.heat_map(
        [str(place + 1) for place in range(count)],
        [f"{short[model]} ({place})" for place, model in enumerate(daily, 1)],
        values.round(3),
        [["" if np.isnan(value) else f"{value:z.2f}" for value in row] for row in values.tolist()],
        colorscale=[[0, "#e8a766"], [0.5, "#f6f7f9"], [1, "#6fa3da"]],
        zmin=-1,
        zmax=1,
        textfont={"color": drawing.INK, "size": 11},
    )
    spec["layout"]["height"] = max(220, 70 + 26 * count)
    caption = f"Of the models' {what}. Two models near 1 are the same bet."
    if count < found.tried:
        caption += f" These are the best {count} of {found.tried:,}."
    width = (80 + 7 * max(map(len, short.values())) + 38 * count) * (count > MOST_SIDE_BY_SIDE)
    caption += horizon_said(result)
    yield drawing.Exhibit("model_correlation", "Correlation", caption, spec, None, width)
