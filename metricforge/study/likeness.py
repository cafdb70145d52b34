"""How alike the models' signals are."""

import numpy as np

from metricforge.arrays import Array, run_bounds
from metricforge.cards.loading import Scorecard
from metricforge.study.study import Study

MOST_VALUES = 50_000_000
MODELS_AT_ONCE = 20


def signal_correlations(study: Study) -> Array:
    """Pearson's, for each pair over the rows that both scored. Large data gives every nth date."""
    plan = study.plan(
        Scorecard(formulas={"a": "median(signal)", "b": "median(symbol_hash)"}), resampled=True
    )
    signal, symbol = plan.whole_rows
    keys, values, kept_dates = list[Array](), list[Array](), None
    for at in range(0, len(study.models), MODELS_AT_ONCE):
        for scan in study.scan(plan, study.models[at : at + MODELS_AT_ONCE]):
            rows, dates = scan.layout().kept.rows, scan.summary.dates
            assert rows is not None
            stride = -(-scan.summary.rows * len(study.models) // MOST_VALUES)
            if stride > 1:
                kept_dates = dates[::stride] if kept_dates is None else kept_dates
                rows = rows.take(np.flatnonzero(np.isin(dates, kept_dates)[rows.date]))
            moments = dates.astype("M8[us]").view(np.int64) if dates.dtype.kind == "M" else dates
            own = moments[rows.date] + 1j * rows.columns[symbol.number][0]  # sorts as the pair
            keys.append(keys[-1] if keys and np.array_equal(own, keys[-1]) else own)
            values.append(rows.columns[signal.number][0])
    return _pairwise(_aligned(keys, values))


def _aligned(keys: list[Array], values: list[Array]) -> Array:
    """Models by rows, with NaN where a model has no row."""
    if all(own is keys[0] for own in keys):
        return np.stack(values).astype(np.float64, copy=False)
    every = np.empty(0, complex)
    for own in {id(own): own for own in keys}.values():
        every = np.sort(np.append(every, own), kind="stable")  # `np.unique` hashes these slowly
        every = every[run_bounds(every)[:-1]]
    table = np.full((len(values), len(every)), np.nan)
    for row, own, signals in zip(table, keys, values, strict=True):
        row[every.searchsorted(own)] = signals
    return table


def _pairwise(table: Array) -> Array:
    known = (table == table).astype(np.float64)
    table = np.nan_to_num(table - np.nansum(table, 1, keepdims=True) / known.sum(1, keepdims=True))
    counts, sums, squares = known @ known.T, table @ known.T, (table * table) @ known.T
    spreads = squares - sums * sums / counts
    spreads[~(spreads > 1e-12 * squares)] = np.nan
    return np.asarray(
        np.clip((table @ table.T - sums * sums.T / counts) / np.sqrt(spreads * spreads.T), -1, 1)
    )
