from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from samples import assert_same, messy, panel, values

import metricforge as mf
from metricforge.engine import standing


@pytest.fixture
def counted():
    seen = Counter()

    @mf.primitive
    def both(y_pred, y_true):
        seen["both"] += len(y_pred)
        return y_pred * y_true

    @mf.primitive
    def outcome_only(y_true):
        seen["outcome_only"] += len(y_true)
        return -y_true

    @mf.primitive
    def unused(y_pred):
        seen["unused"] += len(y_pred)
        return y_pred

    @mf.metric
    def first(mean=mf.mean("both"), other=mf.sum("outcome_only")):
        return mean + other

    @mf.metric
    def second(std=mf.std("both"), middle=mf.median("both", where="both > 0")):
        return std + middle

    @mf.metric
    def third(by_date=mf.mean("daily(max(both))")):
        return by_date

    return seen, SimpleNamespace(
        **{f.__name__: f for f in (both, outcome_only, unused, first, second, third)}
    )


def test_a_shared_primitive_sees_each_row_once_and_an_unused_one_none(counted):
    seen, plugin = counted
    options = {"by": ["year", "symbol", ("year", "sector")], "rolling": 30, "ci": 0.9}
    mf.evaluate(
        panel(), ["first", "second", "third"], plugins=[plugin], block_rows=50, threads=1, **options
    )
    assert seen == {"both": 600, "outcome_only": 600}


def test_models_share_what_needs_only_the_outcomes(counted):
    seen, plugin = counted
    frame = panel().assign(b=1.0, c=-1.0)
    mf.evaluate(frame, ["first"], y_pred=["y_pred", "b", "c"], plugins=[plugin])
    assert seen == {"both": 1800, "outcome_only": 600}


def test_outcomes_share_the_sort_of_the_predictions(monkeypatch):
    sorts, sort = [], standing.sort_within
    monkeypatch.setattr(standing, "sort_within", lambda *a, **k: sorts.append(1) or sort(*a, **k))
    frame = panel().assign(week=lambda f: f["y_true"] ** 3, month=lambda f: -f["y_true"])
    mf.evaluate(frame, "ranking", y_true=["y_true", "week", "month"], horizon=[1, 5, 20])
    assert len(sorts) == 1 + 3


def test_metrics_together_equal_their_separate_runs():
    together = values(mf.evaluate(messy()))
    assert together == pytest.approx(
        {name: mf.evaluate(messy(), [name])[name] for name in together}
    )


def test_models_together_equal_their_separate_runs():
    frame = messy().assign(full=lambda f: f["y_pred"].fillna(0.01), flipped=lambda f: -f["full"])
    models, card = ["full", "flipped", "y_pred"], mf.Scorecard(extends=["standard", "ranking"])
    together = mf.evaluate(frame, card, y_pred=models, by="sector", block_rows=30).table("sector")
    for model in models:
        alone = mf.evaluate(frame, card, y_pred=model, by="sector").table("sector")
        np.testing.assert_allclose(together[model], alone, rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize("steps", [1, 2, 7])
@pytest.mark.parametrize("make", [panel, messy])
def test_looking_back_several_rows_crosses_blocks(make, steps):
    rows = make().dropna()
    expected = (rows.groupby("symbol")["y_pred"].shift(steps) * rows["y_true"]).mean()
    card = mf.Scorecard(formulas={"lagged": f"mean(previous(y_pred, {steps}) * y_true)"})
    for block_rows in (1, 25, 10_000):
        assert mf.evaluate(make(), card, block_rows=block_rows)["lagged"] == pytest.approx(expected)


def test_a_failure_in_one_block_does_not_leave_the_others_waiting():
    frame = panel(200)
    frame.loc[15, "y_pred"] = np.inf
    with pytest.raises(mf.MetricForgeError, match="infinite"):
        mf.evaluate(frame, block_rows=10, threads=4)
    assert_same(mf.evaluate(panel(200), block_rows=10, threads=4), mf.evaluate(panel(200)))


def test_many_dates_times_many_groups_in_one_block_do_not_overflow():
    random, rows = np.random.default_rng(0), 70_000
    frame = pd.DataFrame({"date": range(rows), "y_pred": 1.0, "y_true": random.normal(size=rows)})
    frame["group"] = np.arange(rows) % 35_000
    table = mf.evaluate(frame, ["win_dates"], by="group", threads=1).table("group")
    expected = 100 * (frame["y_true"] > 0).groupby(frame["group"]).mean()
    np.testing.assert_array_equal(table.loc["win_dates"], expected)


def test_a_large_group_gives_the_same_on_several_threads():
    both = mf.metric(name="both")(lambda daily_result, medae: medae + 0 * daily_result[:, 0])
    frame = panel(400, 400)
    result = mf.evaluate(frame, [both, "sharpe", "value_at_risk"], threads=3)
    assert result["both"] == (frame["y_pred"] - frame["y_true"]).abs().median()
    assert_same(result, mf.evaluate(frame, [both, "sharpe", "value_at_risk"], threads=1))


def test_too_many_confusion_cells_are_refused():
    labels = np.arange(50_000) % 100
    with pytest.raises(mf.MetricForgeError, match="over the limit"):
        mf.evaluate(card=["mcc"], y_pred=labels, y_true=labels, ci=0.9)
    few = panel(400, 40).assign(y_pred=labels[:16_000], y_true=labels[:16_000])
    with pytest.raises(mf.MetricForgeError, match="over the limit of 20,000,000"):
        mf.evaluate(few, ["mcc"], by="symbol", ci=0.9)
