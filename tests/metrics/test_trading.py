import numpy as np
import pandas as pd
import pytest
import reference
from pytest import approx
from samples import messy, panel
from scipy import stats

import metricforge as mf


def close(expected):
    return approx(expected, rel=1e-9)


@pytest.mark.filterwarnings("ignore")
def test_risk_agrees_with_empyrical():
    import empyrical

    daily = reference.daily_results(reference.with_history(messy(200)))
    result = mf.evaluate(messy(200), mf.Scorecard(extends="trading", options={"compound": True}))
    peers = {
        "sharpe": empyrical.sharpe_ratio,
        "sortino": empyrical.sortino_ratio,
        "volatility": empyrical.annual_volatility,
        "max_drawdown": empyrical.max_drawdown,
        "calmar": empyrical.calmar_ratio,
        "value_at_risk": empyrical.value_at_risk,
        "expected_shortfall": empyrical.conditional_value_at_risk,
    }
    for name, peer in peers.items():
        assert result[name] == close(peer(daily)), name


def test_significance_agrees_with_statsmodels_and_scipy():
    frame = messy(40).assign(y_true=lambda f: f["y_true"].to_numpy()[::-1])  # no edge
    daily = reference.daily_results(reference.with_history(frame))
    result, count = mf.evaluate(frame, "trading"), len(daily)
    freedom = 1.5 * count / np.ceil(1.3 * np.sqrt(count)) - 1
    assert result["edge_pvalue"] == close(2 * stats.t.sf(abs(reference.newey_west(daily)), freedom))
    ratio = daily.mean() / daily.std()
    variance = 1 - stats.skew(daily) * ratio + (stats.kurtosis(daily) + 2) / 4 * ratio**2
    expected = stats.norm.cdf(ratio, scale=np.sqrt(variance / (count - 1)))
    assert result["probabilistic_sharpe"] == close(expected)


def test_costs_worked_by_hand():
    # Positions 1, -1, out, -1, -1 trade 1, 2, 1, 1, 0 units; the results: .03, .01, -, -.02, .02.
    y_pred, y_true = [2, -1, np.nan, -1, -3], [0.03, -0.01, 0.05, 0.02, -0.02]
    card = mf.Scorecard(extends="trading", options={"cost": 0.002})
    result = mf.evaluate(card=card, y_pred=y_pred, y_true=y_true, periods_per_year=5)
    net = pd.Series([0.028, 0.006, -0.002, -0.022, 0.02])
    expected = {
        "turnover": 1.0,
        "breakeven_cost": 0.04 / 5,
        "net_edge": (0.04 - 0.01) / 4,
        "net_sharpe": net.mean() / net.std() * np.sqrt(5),
        "payoff_ratio": 1.0,
        "accuracy_long": 100,
        "accuracy_short": 200 / 3,
        "edge_short_excess": 0.01 / 3 + 0.005,
        "calmar": 0.04 / 0.02,
    }
    assert {name: result[name] for name in expected} == approx(expected)


def test_the_breakeven_cost_erases_the_edge():
    cost = mf.evaluate(messy())["breakeven_cost"]
    assert mf.evaluate(messy(), [{"use": "net_edge", "cost": cost}])["net_edge"] == approx(0)


def test_series_of_unequal_length_are_not_padded_into_the_values():
    frame = panel(80, 3).iloc[lambda f: np.flatnonzero((f["symbol"] != "S01") | (f.index > 150))]
    table = mf.evaluate(frame, "trading", by="symbol").table("symbol")
    alone = mf.evaluate(frame[frame["symbol"] == "S01"], "trading").table()
    np.testing.assert_allclose(table["S01"], alone["y_pred"], rtol=1e-9)
