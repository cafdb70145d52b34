"""Rows that are no grid, against pandas."""

import numpy as np
import pandas as pd
import pytest

import metricforge as mf

CONDITIONS = ["y_pred > 0", "y_pred < 0", "y_true > 0", "y_pred > 1", "y_true < -0.5"]


def ragged(share, dates=400, symbols=12):
    random = np.random.default_rng(0)
    keys = [pd.bdate_range("2023-06-01", periods=dates), [f"S{n}" for n in range(symbols)]]
    frame = pd.MultiIndex.from_product(keys, names=["date", "symbol"]).to_frame(index=False)
    frame["y_pred"], frame["y_true"] = random.normal(size=(2, len(frame)))
    frame["weight"] = random.integers(1, 4, len(frame)) + 0.0
    return frame[random.random(len(frame)) < share]


def scored(frame, formulas, **options):
    card = mf.Scorecard(formulas=formulas)
    return mf.evaluate(frame, card, outcome="return", horizon=1, **options)


@pytest.mark.parametrize("share", [0.97, 0.6, 0.1])
@pytest.mark.parametrize("steps", [1, 2, 5, 11])
@pytest.mark.parametrize("block_rows", [60, 10_000])
def test_looking_back_skips_the_dates_without_a_row(share, steps, block_rows):
    frame = ragged(share, dates=120)
    formulas = {"lagged": f"sum(y_true * previous(y_pred, {steps}))"}
    found = scored(frame, formulas, by="symbol", block_rows=block_rows).table("symbol")
    products = frame["y_true"] * frame.groupby("symbol")["y_pred"].shift(steps)
    expected = products.groupby(frame["symbol"]).sum()
    np.testing.assert_allclose(found.loc["lagged", expected.index], expected, atol=1e-12)


@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize("operand", ["y_true", "log(y_true + 1)"])
@pytest.mark.parametrize("block_rows", [500, 10_000])
def test_means_under_many_conditions_in_every_view(weight, operand, block_rows):
    frame, tests = ragged(0.8), dict(enumerate(CONDITIONS))
    formulas = {f"m{n}": f"mean({operand}, where={test})" for n, test in tests.items()}
    formulas["m5"], tests[5] = f"mean({operand})", "weight > 0"
    options = dict(weight=weight, block_rows=block_rows, threads=2)
    result = scored(frame, formulas, by=["year", "symbol"], **options)
    with np.errstate(invalid="ignore"):
        frame = frame.assign(
            x=frame.eval(operand), year=frame["date"].dt.year.astype(str), all="all"
        )
    for n, test in tests.items():
        rows = frame.query(test).dropna()
        weights = rows["weight"] ** bool(weight)
        for view in ("all", "year", "symbol"):
            means = (rows["x"] * weights).groupby(rows[view]).sum() / weights.groupby(
                rows[view]
            ).sum()
            names = result.models if view == "all" else means.index
            np.testing.assert_allclose(result.table(view).loc[f"m{n}", names], means)
