"""A classifier in detail: its confusion matrix, and what each threshold would give."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

import metricforge as mf
from metricforge import Array
from metricforge_metrics import confusion
from metricforge_metrics.analyses.sureness import independent_rows, wilson_low

if TYPE_CHECKING:
    from pandas import DataFrame


def classes_of(result: mf.Result) -> mf.Classes:
    if not result.has_data:
        raise mf.MetricForgeError(
            "This needs the data, which a saved result lacks. Evaluate again."
        )
    if result.classes is None:
        raise mf.MetricForgeError(
            "This needs classes. Evaluate with the classification card, or with band=."
        )
    return result.classes


def of_model(result: mf.Result, model: str | None, wanted: Any, **options: Any) -> Any:
    """One value of one model. The name may be left out if there is one, or be a naive rule's."""
    real = [name for name in result.models if name not in result.naive_models]
    if model is None and len(real) > 1:
        names = ", ".join(map(repr, result.models))
        raise mf.MetricForgeError(f"There are several models. Choose one of {names}.")
    model = real[0] if model is None else model
    if model in result.models:
        found = result.only(model).compute(wanted, **options)
    else:
        found = result.compute(wanted, baseline=model, **options)
    (value,) = found[model].values()
    return value


@mf.analysis
def confusion_matrix(result: mf.Result, model: str | None = None) -> DataFrame:
    """True classes down, predicted classes across."""
    import pandas as pd

    names = list(classes_of(result).names)
    matrix = of_model(result, model, confusion.confusion_matrix)[0]
    matrix = matrix if result.options.get("weight") else matrix.astype(np.int64)
    return pd.DataFrame(matrix, names, names).rename_axis(index="true", columns="predicted")


def class_rows(result: mf.Result, name: str, score: str) -> Callable[..., Any]:
    """A class's rows in the order of a score. They carry `is_class`, the date and any return."""
    columns = [score, "is_class", "date_number"]
    if not result.has_labels:
        columns.append("y_true")
    elif result.returns_column is not None:  # as a column, so that rows without a return count
        columns.append(f"column({result.returns_column!r})")
    return _with_label(f"sorted_rows({', '.join(columns)})", name, score)


@cache
def _with_label(formula: str, label: str, title: str) -> Callable[..., Any]:
    """A formula cannot name its class, and one class without scores would fail a whole family."""

    def rows(found: mf.SortedRows = mf.need(formula, label=label)) -> mf.SortedRows:
        return found

    rows.__name__ = f"rows_by_{title}_{label.encode().hex()}"
    return mf.statistic(rows)


def _sorted_scores(result: mf.Result, name: str, model: str | None, score: str) -> mf.SortedRows:
    try:
        rows: mf.SortedRows = of_model(result, model, class_rows(result, name, score))
    except mf.Undefined:
        what = "scores" if score == "class_score" else "probabilities"
        raise mf.MetricForgeError(
            f"The class {name!r} has no {what}. Name their column with proba=."
        ) from None
    if not len(rows.order):
        raise mf.MetricForgeError(f"No row has a score for the class {name!r}.")
    return rows


@mf.analysis
def thresholds(
    result: mf.Result, label: object, model: str | None = None, *, level: float = 0.95
) -> DataFrame:
    """What calling a class at each score or above would give, highest threshold first.

    `precision_low` is the low end of the precision's interval at `level`.
    """
    import pandas as pd

    classes = classes_of(result)
    place = classes.place(str(label))
    name = classes.names[place]
    rows = _sorted_scores(result, name, model, "class_score")
    if result.has_labels and -1 <= rows.values[0] <= rows.values[-1] <= 0:
        with suppress(mf.MetricForgeError):  # of two classes, the one whose probability is implied
            rows = _sorted_scores(result, name, model, "class_probability")
    scores, weights = rows.values[::-1], rows.weights[::-1]
    is_class, dates, *returns = (column[::-1] for column in rows.carried)
    ends = np.flatnonzero(np.append(scores[1:] != scores[:-1], True))

    def down_to_threshold(values: Array | float) -> Array:
        return np.cumsum(values * weights).take(ends)

    calls, hits = down_to_threshold(1.0), down_to_threshold(is_class)
    table = {
        "threshold": scores.take(ends),
        "coverage": calls / calls[-1],
        "precision": hits / calls,
        "recall": mf.ratio(hits, hits[-1]),
        "false_positive_rate": mf.ratio(calls - hits, calls[-1] - hits[-1]),
    }
    if returns and classes.has_sides():
        mean = mf.ratio(
            down_to_threshold(np.nan_to_num(returns[0])), down_to_threshold(~np.isnan(returns[0]))
        )
        table["edge"] = classes.sides()[place] * mean + 0.0
    worth = independent_rows(is_class, dates, weights).take(ends)
    overlap = (result if model not in result.models else result.only(model)).horizon or 1
    table["calls"] = ends + 1
    table["precision_low"] = wilson_low(table["precision"], worth / max(overlap, 1), level)
    return pd.DataFrame(table, copy=False)


@mf.analysis
def calibration(
    result: mf.Result,
    label: object,
    model: str | None = None,
    *,
    bins: int = 10,
    strategy: Literal["uniform", "quantile"] = "uniform",
) -> DataFrame:
    """For each bin of a class's probability: the mean `predicted`, the share `observed`, and `n`.

    Bins are equally wide or, by "quantile", equally full. Empty ones are left out.
    """
    import pandas as pd

    if strategy not in ("uniform", "quantile") or not hasattr(bins, "__index__") or bins < 1:
        raise mf.MetricForgeError(
            "bins is a whole number from 1, and strategy is 'uniform' or 'quantile'."
        )
    classes = classes_of(result)
    name = classes.names[classes.place(str(label))]
    rows = _sorted_scores(result, name, model, "class_probability")
    edges = np.linspace(0, 1, bins + 1)[1:-1]
    edges = edges if strategy == "uniform" else np.percentile(rows.values, edges * 100)
    places = edges.searchsorted(rows.values)
    counts = np.bincount(places)
    weight, predicted, observed = (
        np.bincount(places, rows.weights * values)[counts > 0]
        for values in (1.0, rows.values, rows.carried[0])
    )
    return pd.DataFrame(
        {"predicted": predicted / weight, "observed": observed / weight, "n": counts[counts > 0]}
    )


@mf.analysis
def pr_curve(result: mf.Result, label: object, model: str | None = None) -> DataFrame:
    """A class's recall and precision at each threshold."""
    return thresholds(result, label, model)[["threshold", "recall", "precision"]]


@mf.analysis
def roc_curve(result: mf.Result, label: object, model: str | None = None) -> DataFrame:
    """A class's ROC curve. It starts from the origin, at an infinite threshold."""
    import pandas as pd

    points = thresholds(result, label, model)[["threshold", "false_positive_rate", "recall"]]
    names = ["threshold", "false_positive_rate", "true_positive_rate"]
    return pd.DataFrame(np.vstack([[np.inf, 0, 0], points.to_numpy()]), columns=names)
