"""The cumulative charts, against books that are kept date by date."""

import numpy as np
import pandas as pd
import pytest

import metricforge as mf
from metricforge.datasets import make_predictions

COST = 0.0005
FRAME = make_predictions(10, 90)
SCORES, RETURNS = FRAME["y_pred"].unstack(), FRAME["y_true"].unstack()
BUCKET = (SCORES.rank(axis=1) + 1) // 2  # two symbols each


def over(horizon):
    """The frame with outcomes of this many dates, and those outcomes by date and symbol."""
    outcomes = RETURNS.rolling(horizon).sum().shift(1 - horizon).dropna()
    return FRAME.assign(y_true=outcomes.stack()).dropna(), outcomes


def simulated(weights, outcomes, horizon, cost=0.0):
    """In percent. Each of `horizon` traders has a part of the capital, and takes turns to trade."""
    held, wealth, path = [0.0] * horizon, 0.0, []
    for day, date in enumerate(outcomes.index):
        wanted, turn = weights.loc[date], day % horizon
        paid = cost * (wanted - held[turn]).abs().sum()
        wealth += ((wanted * outcomes.loc[date]).sum() - paid) / horizon
        held[turn] = wanted
        path.append(100 * wealth)
    return pytest.approx(path, rel=5e-4, abs=1e-9)


def lines(figure):
    return {line.name: list(line.y) for line in figure.data}


@pytest.mark.parametrize("horizon", [1, 3])
def test_the_ranking_card_draws_the_spread_and_each_bucket_less_the_market(horizon):
    frame, outcomes = over(horizon)
    figures = mf.evaluate(frame, "ranking", horizon=horizon).figures()
    spread = (BUCKET == 5) / 2 - (BUCKET == 1) / 2
    assert lines(figures["cumulative"]) == {"y_pred": simulated(spread, outcomes, horizon)}
    hedged = [simulated(BUCKET.eq(b) / 2 - 1 / 10, outcomes, horizon) for b in range(1, 6)]
    assert [*lines(figures["buckets"]).values()] == hedged
    path = np.array([0, *figures["cumulative"].data[0].y])
    falls = (path - np.maximum.accumulate(path))[1:]
    assert lines(figures["drawdown"])["y_pred"] == pytest.approx(falls, abs=0.02)


@pytest.mark.parametrize("card", ["ranking", "standard"])
def test_a_positive_score_and_its_opposite_are_mirror_images(card):
    score = FRAME["y_pred"].rank(pct=True)
    frame = FRAME.assign(up=score, down=2 - score, y_true=FRAME["y_true"] + 0.003)
    figures = mf.evaluate(frame, card, y_pred=["up", "down"]).figures()
    spreads, bars = lines(figures["cumulative"]), lines(figures["quantiles"])
    assert spreads["up"][-1] > 0
    assert spreads["down"] == pytest.approx(-np.array(spreads["up"]))
    assert bars["down"] == pytest.approx(bars["up"][::-1])
    assert sum(bars["up"]) == pytest.approx(0, abs=1e-3)
    up, down = (lines(figures[f"buckets[{model}]"]) for model in ("up", "down"))
    assert down["1 (lowest)"] == pytest.approx(up["5 (highest)"])


@pytest.mark.parametrize(("horizon", "hold"), [(1, None), (3, None), (1, 4)])
def test_a_position_rule_draws_its_book_gross_and_net_beside_the_benchmark(horizon, hold):
    frame, outcomes = over(horizon)
    result = mf.evaluate(frame, "portfolio", horizon=horizon, hold=hold, cost=COST)
    weights = (BUCKET == 5) / 4 - (BUCKET == 1) / 4
    weights = weights.rolling(hold, min_periods=1).sum() / hold if hold else weights
    assert lines(result.figures()["cumulative"]) == {
        "gross": simulated(weights, outcomes, horizon),
        "net": simulated(weights, outcomes, horizon, COST),
        "benchmark": simulated(0 * weights + 1 / 10, outcomes, horizon),
    }


def test_a_rule_draws_its_book_on_a_card_of_ranks_too_and_a_named_benchmark():
    index = RETURNS.iloc[:, 0]
    frame = FRAME.join(index.rename("market"))
    result = mf.evaluate(frame, ["rank_ic", "beta"], position="top", k=2, benchmark="market")
    assert lines(result.figures()["cumulative"]) == {
        "y_pred": simulated((BUCKET == 5) / 2, RETURNS, 1),
        "benchmark": pytest.approx(100 * index.cumsum().to_numpy(), rel=5e-4),
    }


def test_bets_on_the_sign_pay_their_costs_too():
    drawn = lines(mf.evaluate(FRAME, "trading", cost=COST).figures()["cumulative"])
    assert drawn["net"] == simulated(pd.DataFrame(np.sign(SCORES)) / 10, RETURNS, 1, COST)
