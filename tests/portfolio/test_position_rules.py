"""Each rule and schedule gives the book of a plain loop."""

import numpy as np
import pandas as pd
import pytest
from book_loop import (
    assert_book,
    assert_positions,
    close,
    daily,
    evaluate,
    ledger,
    market,
    stocks,
)
from samples import assert_same

import metricforge as mf

COST = 0.0005
BOOKS = [
    {"position": "quantile"},
    {"position": "quantile", "quantiles": 3},
    {"position": "top", "k": 4},
    {"position": "rank"},
    {"position": "linear"},
    {"position": "weights"},
    {"position": "linear", "max_weight": 0.08},
    {"position": "sign", "max_weight": 0.06},
    {"position": "sign", "hold": 3},
    {"position": "sign", "rebalance": 4},
    {"position": "rank", "hold": 5},
    {"position": "quantile", "rebalance": 3},
    {"position": "top", "k": 3, "rebalance": "week"},
    {"position": "rank", "rebalance": "month"},
    {"position": "linear", "max_weight": 0.1, "rebalance": "week", "hold": 7},
    {"position": "quantile", "rebalance": 2, "hold": 3},
]


def named(options):
    return " ".join(f"{key}={value}" for key, value in options.items())


def every_outcome():
    return market().fillna({"y_true": 0.0})


def check(frame, **options):
    result, lines = evaluate(frame, **options), ledger(frame, **options)
    assert_positions(result, lines)
    assert_book(result, lines)


@pytest.mark.parametrize("data", [market, stocks])
@pytest.mark.parametrize("book", BOOKS, ids=named)
def test_a_book_is_that_of_the_loop(data, book):
    check(data(), cost=COST, **book)


def test_the_loop_on_a_book_small_enough_to_work_out():
    frame = pd.DataFrame(
        {
            "date": [1, 1, 2, 3, 3],
            "symbol": list("abaab"),
            "y_pred": [0.4, -0.2, 0.2, 0.6, -0.4],
            "y_true": [0.1, 0.1, np.nan, 0.1, 0.2],
        }
    )
    days = daily(ledger(frame, "weights", hold=2))
    close(days["result"], [0.02 - 0.01, 0, 0.04 - 0.04])
    close(days["traded"], [0.2 + 0.1, 0.1, 0.2 + 0.2])


@pytest.mark.parametrize("schedule", [{}, {"hold": 3, "max_weight": 0.05}], ids=named)
def test_a_formula_gives_the_weights(schedule):
    result = evaluate(market(), position="sign(y_pred) / 10", cost=COST, **schedule)
    lines = ledger(market(), lambda signal: np.sign(signal) / 10, cost=COST, **schedule)
    assert_positions(result, lines)
    assert_book(result, lines)


def test_top_with_fewer_symbols_than_k_leaves_cash():
    check(market(), position="top", k=14, cost=COST)


@pytest.mark.parametrize("schedule", [{}, {"hold": 3}, {"rebalance": 3}], ids=named)
def test_dates_on_which_the_model_is_silent(schedule):
    frame = market()
    silent = frame["date"].isin(frame["date"].unique()[[0, 1, 9, 22, 23]])
    check(frame.assign(y_pred=frame["y_pred"].mask(silent)), position="rank", cost=COST, **schedule)


@pytest.mark.parametrize("position", ["quantile", "rank", "linear"])
def test_a_date_of_equal_signals_holds_nothing(position):
    frame = market()
    flat = frame["date"] == frame["date"].unique()[5]
    check(frame.assign(y_pred=frame["y_pred"].mask(flat, 0.003)), position=position, cost=COST)


@pytest.mark.parametrize("schedule", [{}, {"hold": 4}, {"rebalance": "week"}], ids=named)
def test_a_column_of_costs_and_an_exit_at_the_last_one_known(schedule):
    check(every_outcome(), position="rank", cost="spread", **schedule)


@pytest.mark.parametrize(
    "book",
    [
        {"position": "quantile"},
        {"position": "top", "k": 4},
        {"position": "rank"},
        {"position": "linear", "hold": 3},
        {"position": "sign", "hold": 2},
    ],
    ids=named,
)
def test_a_weight_counts_as_copies_of_the_symbol(book):
    check(market(), weight="copies", cost=COST, **book)


@pytest.mark.parametrize("position", ["quantile", "top", "rank", "weights", "sign(y_pred) / 10"])
def test_the_scale_of_the_weights_does_not_matter(position):
    small, large = (
        evaluate(market().assign(w=market()["copies"] * scale), weight="w", position=position)
        for scale in (0.01, 1000)
    )
    close(small.table(), large.table())


@pytest.mark.parametrize("data", [market, every_outcome])
@pytest.mark.parametrize("book", [{"position": "top", "k": 4}, BOOKS[-2]], ids=named)
def test_exposure_and_holding_period(data, book):
    result, days = evaluate(data(), **book), daily(ledger(data(), **book))
    close(result["net_exposure"], days["w"].mean())
    close(result["holding_period"], 2 * days["gross"].mean() / days["traded"].mean())


def test_sectors_add_up_to_the_whole_book():
    options = {"position": "rank", "hold": 3, "cost": COST}
    result, lines = evaluate(market(), by="sector", **options), ledger(market(), **options)
    table = result.table("sector")
    for name in ("annual_return", "net_annual_return", "turnover"):
        close(table.loc[name].sum(), result[name], name)
    earned = lines.groupby("sector")["result"].sum() * 252 / lines["date"].nunique()
    close(table.loc["annual_return", earned.index], earned)


def test_the_order_of_the_rows_does_not_matter():
    options = {"position": "quantile", "rebalance": 2, "hold": 3, "cost": "spread"}
    shuffled = market().sample(frac=1, random_state=0)
    assert_same(evaluate(shuffled, **options), evaluate(market(), **options))


def test_a_missing_outcome_does_not_move_the_other_weights():
    known = evaluate(every_outcome(), position="rank", hold=2)
    missing = evaluate(market(), position="rank", hold=2)
    close(missing.daily()["daily_result"], known.daily()["daily_result"])


def test_held_positions_that_cancel_are_no_bet():
    """In floats, 0.1 + 0.2 - 0.3 is not 0."""
    dates = pd.bdate_range("2024-01-01", periods=3)
    frame = pd.DataFrame({"date": dates, "symbol": "A", "y_pred": [0.1, 0.2, -0.3], "y_true": 0.01})
    result = mf.evaluate(frame, ["coverage"], position="weights", hold=3, horizon=1)
    assert result["coverage"] == pytest.approx(100 * 2 / 3)
