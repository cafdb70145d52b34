"""How many dates must lie between what a model learns from and what it predicts."""

from typing import Any

import numpy as np
import pandas as pd

from metricforge.arrays import Array
from metricforge.backends.memory import MemoryBackend
from metricforge.cards.settings import Settings
from metricforge.errors import MetricForgeError
from metricforge.learn.keys import RowKeys, source_of
from metricforge.plan.inputs import DATE, SYMBOL
from metricforge.study.columns import Roles
from metricforge.study.meaning import UNKNOWN_OVERLAP
from metricforge.study.settling import Settler
from metricforge.study.survey import Survey


def gap_for(horizon: int | str | None, keys: RowKeys, y: Any) -> int:
    """How many dates pass until an outcome is complete, as `evaluate` would settle it."""
    frame = pd.DataFrame(index=keys.index)
    values = np.zeros(len(frame.index)) if y is None else np.asarray(y)
    values = values.reshape(len(values), -1)
    if len(values) != len(frame.index):
        raise MetricForgeError(f"X has {len(frame.index):,} rows, and y has {len(values):,}.")
    names = [f"y[{place}]" for place in range(values.shape[1])]
    frame = frame.assign(**dict(zip(names, map(_as_numbers, values.T), strict=True)))
    if SYMBOL not in keys.names:  # a row is taken to follow the one in its place on the date before
        dates = pd.Series(keys.dates()[1])
        frame[SYMBOL] = dates.groupby(dates).cumcount().to_numpy()
    settings = Settings.checked({"horizon": horizon, "outcome": "return"}, "An argument")
    columns = Roles(DATE, SYMBOL, None, None, None, names[:1], names, {}, {}, (), False)
    backend = MemoryBackend(lambda: source_of(frame).load(columns.kinds))
    (meaning,) = Settler(Survey(backend, DATE, SYMBOL), columns, settings).meanings().values()
    if any(outcome.overlap is None for outcome in meaning.outcomes):
        raise MetricForgeError(f"Training could see the future, because {UNKNOWN_OVERLAP}.")
    return max(outcome.known_after for outcome in meaning.outcomes)


def _as_numbers(outcomes: Array) -> Array:
    if outcomes.dtype.kind in "biuf":
        return outcomes
    numbers = pd.to_numeric(pd.Series(outcomes), errors="coerce")
    if numbers.notna().sum() == pd.notna(outcomes).sum():
        return numbers.to_numpy(float)
    codes = pd.factorize(outcomes.astype(object), sort=True)[0]
    return np.where(codes < 0, np.nan, codes)
