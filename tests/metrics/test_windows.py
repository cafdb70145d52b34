"""Windows share their work, and still score what their rows would alone."""

import numpy as np
import pytest
from samples import panel

import metricforge as mf

NAMES = ["max_drawdown", "edge_tstat", "rank_ic_tstat", "sharpe"]


@pytest.mark.parametrize("window", [2, 9, 40, 170])
@pytest.mark.parametrize(
    "options", [{"horizon": 1}, {"horizon": 5}, {"horizon": 3, "compound": True}]
)
def test_long_runs_of_windows_with_some_dates_unscored(window, options):
    frame = panel(dates=300, symbols=3)
    frame.loc[frame.index[[0, 1, 2, 750, 751, 752]], "y_pred"] = np.nan
    table = mf.evaluate(frame, NAMES, rolling=window, **options).table("rolling")
    for start in range(0, 301 - window, 11):
        alone = mf.evaluate(
            frame[3 * start : 3 * (start + window)], NAMES, periods_per_year=252, **options
        )
        np.testing.assert_allclose(table.iloc[:, start], alone.table().iloc[:, 0], 1e-9, 1e-14)
