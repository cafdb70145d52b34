"""A classifier's confusion matrix, and what all its charts ask of the data."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

import metricforge as mf
from metricforge import drawing
from metricforge_metrics.analyses.curves import class_rows
from metricforge_metrics.charts.history import horizon_said
from metricforge_metrics.confusion import confusion_matrix

MOST_CLASSES = 20
MOST_CURVES = 6


def needs(result: mf.Result) -> list[Any]:
    if result.classes is None or not result.options.keys() & {"y_true", "band"}:
        return []
    scores = ["class_score", "class_probability"] if result.has_labels else ["class_score"]
    names = result.classes.names[:MOST_CURVES]
    return [confusion_matrix, *(class_rows(result, n, score) for n in names for score in scores)]


def classifiers(result: mf.Result) -> mf.Result:
    """Without the naive rules, and with one scan made for all the charts of classes."""
    own = result.only(*(model for model in result.models if model not in result.naive_models))
    own.prepare(*needs(own))
    return own


@mf.chart(section="Classes", needs=needs)
def confusion(result: mf.Result) -> Iterator[drawing.Exhibit | str]:
    """Each model's confusion matrix."""
    if result.classes is None:
        return
    try:
        found = classifiers(result).compute(confusion_matrix)
    except mf.MetricForgeError as error:  # calls without true classes, or scores without calls
        yield f"There is no confusion matrix. {error}"
        return
    for model, own in found.items():
        matrix = own["confusion_matrix"][0]
        totals = matrix.sum(axis=1)
        kept = np.sort(np.argsort(-totals, kind="stable")[:MOST_CLASSES])
        names, cells = [result.classes.names[place] for place in kept], matrix[np.ix_(kept, kept)]
        spec = drawing.heat_map(
            names,
            names,
            np.nan_to_num(mf.ratio(cells, totals[kept, None])),
            [[f"{cell:,.{0 if cell.is_integer() else 2}f}" for cell in r] for r in cells.tolist()],
            colorscale=[[0, "#f6f7f9"], [1, "#6fa3da"]],
            zmin=0,
            zmax=1,
        )
        layout = spec["layout"]
        layout["height"] = max(260, 70 + 28 * len(names))
        layout["xaxis"]["title"], layout["yaxis"]["title"] = {"text": "predicted"}, {"text": "true"}
        caption = "Rows by true and predicted class, shaded by their share of the true class."
        if len(kept) < len(matrix):
            caption += f" These are the {len(kept)} largest of {len(matrix)} classes."
        caption += horizon_said(result)
        yield drawing.Exhibit(
            "confusion", "Confusion matrix", caption, spec, model, 110 + 64 * len(names)
        )
