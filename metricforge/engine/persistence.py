"""A quick look at whether outcomes overlap by more than the declared horizon."""

import numpy as np

from metricforge.arrays import pick, stable_sort
from metricforge.engine.job import Number
from metricforge.engine.prepared import Prepared

SYMBOLS, ROWS, DATES = 8, 1_000_000, 2_000


def outcome_persistence(data: Prepared) -> float:
    """The correlation of a few symbols' outcomes `horizon` rows apart; 0 if it may be chance."""
    track, panel = data.job.tracks[0], data.panel
    outcome = track.required[0]
    if data.job.date is None or not isinstance(outcome, Number):
        return 0.0
    dates = min(DATES, len(panel.dates), int(np.searchsorted(panel.bounds, ROWS)))
    rows = panel.rows(0, dates)
    codes = panel.symbols.take(rows) if panel.symbols else np.zeros(panel.bounds[dates], np.int8)
    low = int(codes.min())
    chosen = np.flatnonzero(codes < low + SYMBOLS)
    order, symbols = stable_sort(codes[chosen] - low, SYMBOLS)
    places = chosen[order] if isinstance(rows, slice) else pick(rows, chosen[order])
    outcomes, lag = data.columns[outcome].floats(places), track.horizon
    now, later = outcomes[:-lag], outcomes[lag:]
    paired = (symbols[:-lag] == symbols[lag:]) & ~np.isnan(now + later)
    if paired.sum() < 50:
        return 0.0
    with np.errstate(all="ignore"):
        correlation = float(np.corrcoef(now[paired], later[paired])[0, 1])
    return correlation if correlation > 4 * np.sqrt(lag / dates) else 0.0
