"""Out-of-sample predictions from a model that is refitted as time passes."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from metricforge.arrays import Array, run_bounds
from metricforge.data.periods import periods
from metricforge.errors import MetricForgeError, at_least, suggest
from metricforge.learn.aligning import aligned
from metricforge.learn.features import column_names, column_of, row_count
from metricforge.learn.fitting import Refitter
from metricforge.learn.gaps import gap_for
from metricforge.learn.keys import RowKeys, find_keys, index_of, keys_of_index
from metricforge.learn.predicting import class_scores, has_probabilities
from metricforge.plan.inputs import DATE
from metricforge.progress import progress
from metricforge.study.columns import MARGINS, SCORES

PERIODS = ("year", "quarter", "month", "week", "day", "date")


def walk_forward(
    estimator: Any,
    X: Any,
    y: Any,
    every: str | int = "quarter",
    *,
    horizon: int | str | None = None,
    window: int | None = None,
    min_train: int = 20,
    sample_weight: Any = None,
    date: str | Sequence[str] | None = None,
    symbol: str | None = None,
) -> pd.DataFrame:
    """Refit at the start of each period, and predict that period.

    The outcome of date t is complete only on date t + `horizon`, perhaps after that date's
    prediction is due. So a refit on date r learns from dates up to r - `horizon` - 1.

    Args:
        every: A calendar period, or a number of dates.
        horizon: How many dates, or how long, each outcome spans. By default it is measured.
        window: Learn from only this many of the latest dates. By default, from all of them.
        min_train: Skip the periods that have fewer dates than this to learn from.
        sample_weight: Weights for fitting: an array, a Series, or the name of a column of X.
        date, symbol: The keys' columns or index levels, where their names are unusual.

    Returns:
        `y_pred` and `y_true` on the predicted rows, ready for `evaluate`. A classifier also gets
        a `proba_<label>` column for each class, or `margin_<label>` if it has no probabilities.
    """
    needed = at_least("min_train", min_train, 1)
    needed = needed if window is None else min(needed, at_least("window", window, 1))
    y = _matched(X, y, date, symbol)
    outcomes = _beside(X, y)
    keys = find_keys(X, y, date, symbol)
    if DATE not in keys.names:
        raise MetricForgeError(
            "X has no dates. Give it a DatetimeIndex or a (date, symbol) index, or name their "
            "column with date=."
        )
    dates, places = keys.dates()
    gap = gap_for(horizon, keys, outcomes)
    # An index that `evaluate` can read as it is stays as it is.
    index = keys.index if keys.columns or date or symbol else keys.labels
    index = index.get_level_values(0) if index.nlevels == 1 else index
    # Beside a dated index, a guessed symbol or a copy of a level may be meant as a feature.
    is_sure = bool(date or symbol) or DATE not in keys_of_index(keys.labels).names
    copies = [name for name in keys.names.values() if name in column_names(X)]
    spare = [*keys.columns * is_sure, *[sample_weight] * isinstance(sample_weight, str)]
    refitter = Refitter(
        estimator,
        X,
        # A search inside the estimator finds the keys here, once X has lost them.
        pd.Series(outcomes, index) if keys.columns else outcomes,
        places,
        _weights(sample_weight, X, keys),
        spare,
        doubtful=[name for name in copies if name not in spare],
    )
    known, pieces, predicted = pd.notna(outcomes), [], []
    edges = _refits(dates, every)
    with progress("Refitting", len(edges) - 1) as advance:
        for start, stop in pairwise(edges):
            end = start - gap
            train = np.flatnonzero(known & (places < end) & (places >= end - (window or end)))
            if np.count_nonzero(np.bincount(places[train])) >= needed:
                model = refitter.fit(train)
                predicted.append(np.flatnonzero((places >= start) & (places < stop)))
                pieces.append(_predictions(model, refitter.features(predicted[-1])))
            advance(1)
    if not pieces:
        raise MetricForgeError(
            f"None of the {len(edges) - 1:,} periods has {needed} earlier dates with known "
            "outcomes to learn from. Refit more often, or lower min_train."
        )
    rows, frame = np.concatenate(predicted), _joined(pieces, has_probabilities(model))
    frame.insert(1, "y_true", outcomes[rows])
    return frame.set_axis(index[rows]).iloc[np.argsort(rows)]


def _weights(given: Any, X: Any, keys: RowKeys) -> Array | None:
    if given is None:
        return None
    if isinstance(given, str):
        if given not in (names := column_names(X)):
            raise MetricForgeError(
                f"X has no column {given!r} for sample_weight.{suggest(given, names)} "
                "Name one of its columns, or pass the weights themselves."
            )
        given = column_of(X, given)
    elif isinstance(given, pd.Series):
        given = aligned("sample_weight", given, keys)
    weights = np.asarray(given, dtype=float)
    if weights.shape != (row_count(X),):
        raise MetricForgeError(
            f"X has {row_count(X):,} rows, and sample_weight has the shape {weights.shape}. "
            "Give one weight for each row."
        )
    return weights


def _matched(X: Any, y: Any, date: Any, symbol: str | None) -> Any:
    """A keyed y in the order of an X that has its keys as columns."""
    if isinstance(y, pd.Series) and index_of(X, y) is y.index is not index_of(X):
        try:
            keys = find_keys(X, None, date, symbol)
        except MetricForgeError:  # then only y has keys, and the rows pair by position
            return y
        # A column of numbers called `era` or `day` may be no more than a feature.
        is_key = not all(is_numeric_dtype(column_of(X, name)) for name in keys.columns)
        if is_key and keys.names.keys() == keys_of_index(y.index).names.keys():
            return np.asarray(aligned("y", y, keys))
    return y


def _beside(X: Any, y: Any) -> Array:
    """The outcomes in the order of X's rows."""
    if isinstance(y, pd.Series) and index_of(X, y) is getattr(X, "index", None):
        keyed = index_of(y, X) is y.index
        y = y.reindex(X.index) if keyed and not y.index.equals(X.index) else y
    values = np.asarray(y)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.shape != (row_count(X),):
        raise MetricForgeError(f"X has {row_count(X):,} rows, and y has the shape {values.shape}.")
    return values


def _refits(dates: Array, every: str | int) -> list[int]:
    """The places of the dates that start a period, and then the number of dates."""
    if not isinstance(every, str):
        return [*range(0, len(dates), at_least("every", every, 1)), len(dates)]
    if every not in PERIODS or (dates.dtype.kind != "M" and every != "date"):
        raise MetricForgeError(
            f"every is a number of dates or, with calendar dates, one of {', '.join(PERIODS)}; "
            f"got {every!r}."
        )
    edges: list[int] = run_bounds(periods(dates, every)).tolist()
    return edges


def _predictions(model: Any, X: Any) -> pd.DataFrame:
    prefix = SCORES if has_probabilities(model) else MARGINS
    scores = {prefix + label: column for label, column in class_scores(model, X).items()}
    return pd.DataFrame({"y_pred": np.ravel(model.predict(X))} | scores)


def _joined(pieces: list[pd.DataFrame], are_probabilities: bool) -> pd.DataFrame:
    """A class that an early model never saw had no chance."""
    frame = pd.concat(pieces, ignore_index=True)
    scores = frame.columns[1:]
    return frame.fillna({name: 0.0 if are_probabilities else frame[name].min() for name in scores})
