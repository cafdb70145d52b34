"""The chart of what a signal or its book leans on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

import metricforge as mf
from metricforge import Array, drawing
from metricforge_metrics import portfolio
from metricforge_metrics.charts.history import has_returns, members, where_defined
from metricforge_metrics.findings.subject import is_book

MOST_COLUMNS = 12
LEAST_REACH = 0.2  # of the axis, so that next to nothing looks like next to nothing


def _neutralised(result: mf.Result) -> list[str]:
    columns = result.record.card.get("neutralize") or ()
    return [column for column in columns if not column.startswith("group(")]


def _of_book(result: mf.Result) -> dict[str, Any]:
    """By label. A neutral signal has no exposure left, but a rule's weights can regain some."""
    if not (has_returns(result) and is_book(result)):
        return {}
    leanings = {
        f"weights on {column}": f"mean(daily(corr(position, column({column!r}))))"
        for column in _neutralised(result)[:MOST_COLUMNS]
    }
    return {"net exposure": portfolio.net_exposure, "beta": portfolio.beta} | leanings


@mf.chart(section="Signal", needs=lambda result: [*_of_book(result).values()])
def exposures(result: mf.Result) -> Iterator[drawing.Exhibit]:
    """The card's exposures, and a book's net exposure, beta and neutralised columns."""
    import pandas as pd

    rows: dict[str, Any] = {}
    said = []
    on_card = pd.DataFrame(members(dict(result.table().T), "exposure")).dropna(axis=1, how="all")
    if len(on_card.columns):
        largest = on_card.abs().max().nlargest(MOST_COLUMNS).index
        rows |= {f"signal on {column}": on_card[column] for column in largest}
        said.append("The signal's correlation with each column, averaged over dates.")
        if len(largest) < len(on_card.columns):
            said.append(f"These are the {len(largest)} largest of {len(on_card.columns):,}.")
    if of_book := _of_book(result):
        result.prepare(*of_book.values())
        for label, wanted in of_book.items():
            found = where_defined(result, wanted)[0]
            rows[label] = pd.Series({m: v for m, own in found.items() for v in own.values()})
        said.append("Net exposure is longs less shorts, and beta is the slope on the benchmark.")
        if count := len(_neutralised(result)):
            which = f"the first {MOST_COLUMNS} of {count:,}" if count > MOST_COLUMNS else "the"
            said.append(f"Then comes the weights' correlation with {which} neutralised columns.")
    table = pd.DataFrame(rows, result.models, dtype=float).dropna(axis=1, how="all")
    if table.empty:
        return
    bars = [_bars(result, model, table.loc[model].to_numpy()) for model in result.models]
    reach = 1.3 * max(LEAST_REACH, float(table.abs().max().max()))
    across = {"range": [-reach, reach], "showgrid": True, "zeroline": True, "hoverformat": ".3f"}
    down = drawing.labelled_axis([*table.columns]) | {"autorange": "reversed"}
    height = max(220, 80 + len(table.columns) * (14 + 14 * len(bars)))
    spec = drawing.plot(bars, across, down, height=height, hovermode="closest", bargap=0.35)
    yield drawing.Exhibit("exposures", "Exposures", " ".join(said), spec)


def _bars(result: mf.Result, model: str, values: Array) -> drawing.Spec:
    return drawing.model_trace(
        model,
        result.models,
        drawing.rounded(values.round(6)),
        np.arange(len(values)),
        type="bar",
        orientation="h",
        text=["" if np.isnan(value) else f"{value:z.2f}" for value in values.tolist()],
        textposition="outside",
        constraintext="none",
        hovertemplate=f"%{{x}}<extra>{drawing.literal(model)}</extra>",
    )
