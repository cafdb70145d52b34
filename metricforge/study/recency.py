"""Where the data ends. A model's own rows may end sooner than the outcomes, or other models'."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from metricforge.arrays import Array
from metricforge.backends.memory import MemoryBackend
from metricforge.data.calendar import typical
from metricforge.data.classes import Classes
from metricforge.data.readings import Number
from metricforge.errors import MetricForgeError
from metricforge.io.table import Kind
from metricforge.study.models import Model, ModelRows
from metricforge.study.outcomes import WithOutcomes, WithPrices
from metricforge.study.survey import Survey, Values


def later_dates(rows: ModelRows) -> int:
    """How many dates the data has after the last of these rows."""
    if rows.columns.date is None:
        return 0
    is_priced = isinstance(rows.joined, WithPrices)
    dates = rows.joined.prices.dates if is_priced else _outcome_dates(rows)  # type: ignore[union-attr]
    return int(np.count_nonzero(dates > rows.survey.dates[-1]))


def date_before_last(model: Model, count: int, classes: Classes | None) -> Any:
    """The model's date before the last `count` with outcomes; None if there are no more.

    Where its rows end before the outcomes do, the dates that it would have had count too.
    """
    rows, columns = model.rows, model.rows.columns
    if columns.date is None:
        raise MetricForgeError("The last dates cannot be told, because the rows have no dates.")
    outcome = columns.values(columns.y_true[0], classes) if columns.y_true else _returns(rows)
    own = _dates_with(rows.survey, outcome)
    if model.meaning.is_sparse:
        predicted = columns.values(columns.prediction(model.prediction), classes)
        own = np.intersect1d(own, _dates_with(rows.survey, predicted))
    if isinstance(rows.joined, WithPrices):
        waiting = next(iter(rows.joined.steps.values())) + (rows.joined.settings.delay or 0)
        known = rows.joined.prices.dates[rows.joined.prices.open_dates()[:-waiting]]
    else:
        known = _outcome_dates(rows, outcome)
    step = max(1, typical(np.diff(known.searchsorted(own)))) if len(own) > 1 else 1
    count = max(0, count - int(np.count_nonzero(known > own[-1]) // step))
    return own[-count - 1] if count < len(own) else None


def date_before(model: Model, since: str | int) -> Any:
    """The model's last date before this one; None if it has none."""
    dates = model.rows.survey.dates
    if model.rows.columns.date is None or (dates.dtype.kind == "M") != isinstance(since, str):
        kind = "a date such as 2026-01-05" if dates.dtype.kind == "M" else "an era's number"
        needed = kind if model.rows.columns.date else "rows with dates"
        raise MetricForgeError(f"For this data, since needs {needed}; got {since!r}.")
    place = np.count_nonzero(dates < (np.datetime64(since) if isinstance(since, str) else since))
    return dates[place - 1] if place else None


def _returns(rows: ModelRows) -> Number:
    return Number(str(rows.columns.returns))


def _dates_with(survey: Survey, values: Values) -> Array:
    return survey.dates.compress(survey.dates_with([values])[0])


def _outcome_dates(rows: ModelRows, values: Values | None = None) -> Array:
    if values not in rows.outcome_dates:
        whole = _whole(rows)
        rows.outcome_dates[values] = whole.dates if values is None else _dates_with(whole, values)
    return rows.outcome_dates[values]


def _whole(rows: ModelRows) -> Survey:
    """Of the table that holds the outcomes."""
    if not isinstance(rows.joined, WithOutcomes):
        return replace(rows, only=None).survey
    source, date = rows.joined.right, str(rows.joined.right_keys[0])
    kinds: dict[str, Kind] = {n: k for n, k in rows.columns.kinds.items() if n in source.names}
    return Survey(MemoryBackend(partial(source.load, kinds | {date: "date"})), date, None)
