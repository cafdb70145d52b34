import numpy as np
import pandas as pd
import pytest
import simulation
from metricforge_metrics.analyses.selection import elimination_p_values
from pytest import approx
from samples import CALLS, calls, messy, panel
from scipy import stats

import metricforge as mf
from metricforge.inference.differences import holm


def rivals(dates=300):
    frame, random = panel(dates), np.random.default_rng(5)
    noise = {name: random.normal(0, 0.005, len(frame)) for name in ("twin", "luck")}
    return frame.assign(twin=0.2 * frame["y_true"] + noise["twin"], luck=noise["luck"])


@pytest.mark.parametrize("apart", [False, True])
def test_differences_use_the_rows_that_both_models_scored(apart):
    frame = messy().assign(old=lambda f: f["y_pred"].shift(7))
    both = mf.evaluate(
        frame.dropna(subset=["y_pred", "old"]), y_pred=["y_pred", "old"], baseline="old"
    )
    if apart:
        data = {
            "y_pred": frame,
            "old": frame.dropna(subset="old").assign(y_pred=frame["old"])[::-1],
        }
        result = mf.evaluate(data, baseline="old")
    else:
        result = mf.evaluate(frame, y_pred=["y_pred", "old"], baseline="old")
    found, table = result.comparison(), both.table()
    assert list(found) == ["model", "baseline", "metric", "difference", "low", "high", "p_value"]
    np.testing.assert_allclose(found["difference"], table["y_pred"] - table["old"], atol=1e-13)
    pd.testing.assert_frame_equal(found, both.comparison())


def test_a_real_gap_is_found_and_more_models_raise_the_bar():
    frame = rivals().assign(copy=lambda f: f["y_pred"])
    few, many = (
        mf.evaluate(frame, ["edge"], y_pred=names, baseline="y_pred")
        .comparison()
        .set_index("model")
        for names in (["y_pred", "twin"], ["y_pred", "twin", "luck", "copy"])
    )
    assert many.loc["luck", "p_value"] < 0.001 < 0.05 < few.loc["twin", "p_value"]
    assert many.loc["twin", "p_value"] > few.loc["twin", "p_value"]
    assert many.loc["twin", "high"] > few.loc["twin", "high"]
    assert many.loc["copy", ["difference", "p_value"]].tolist() == [0, 1]


def test_holm_agrees_with_statsmodels():
    from statsmodels.stats.multitest import multipletests

    p_values = np.array([0.04, np.nan, 0.001, 0.03, 0.6])
    adjusted = holm(p_values[:, None])[:, 0]
    assert np.delete(adjusted, 1) == approx(multipletests(np.delete(p_values, 1), method="holm")[1])


@pytest.mark.parametrize("horizon", [1, 5])
def test_naive_baselines(horizon):
    frame = messy().dropna(subset="y_true")
    rules = {"always_long": 1.0, "last_outcome": frame.groupby("symbol")["y_true"].shift(horizon)}
    for rule, predictions in rules.items():
        options = {"baseline": rule, "horizon": horizon, "block_rows": 40}
        by_hand = mf.evaluate(
            frame.assign(**{rule: predictions}), y_pred=["y_pred", rule], **options
        )
        result = mf.evaluate(frame, **options)
        pd.testing.assert_frame_equal(result.table(), by_hand.table())
        pd.testing.assert_frame_equal(result.comparison(), by_hand.comparison())
        assert result["edge"] == result["edge", "y_pred"]


def test_a_classifier_against_always_buying():
    result = mf.evaluate(calls(), "classification", baseline="always_long", **CALLS)
    assert result["precision[buy]", "always_long"] == approx((calls()["label"] == "buy").mean())
    assert result.comparison().set_index("metric").loc["class_accuracy", "low"] > 0


def test_a_train_and_test_pair_shows_its_gap():
    frame = rivals()
    result = mf.evaluate({"train": frame[:1500], "test": frame[1500:].assign(y_pred=frame["luck"])})
    gap = result.comparison().set_index("metric").loc["edge"]
    assert gap["difference"] == approx(result["edge", "test"] - result["edge", "train"])
    assert gap["low"] < gap["difference"] < gap["high"] < 0
    assert str(result).split("\n\n")[1].splitlines()[1].split() == [
        "metric",
        "train",
        "test",
        "gap",
    ]


def test_the_confidence_set_has_the_p_values_of_arch_on_the_same_resamples():
    from arch.bootstrap import MCS, CircularBlockBootstrap

    losses = np.random.default_rng(0).normal(size=(300, 6)) + np.linspace(0, 0.3, 6)
    peer = MCS(losses, 0.1, reps=500, block_size=10, bootstrap="circular", seed=1)
    peer.compute()
    errors = CircularBlockBootstrap(10, losses, seed=1).apply(lambda rows: rows.mean(axis=0), 500)
    ours = elimination_p_values(losses.mean(axis=0), errors - losses.mean(axis=0))
    assert ours == approx(peer.pvalues.sort_index()["Pvalue"].to_numpy())


@pytest.mark.parametrize("metric", ["edge", "mae", "rank_ic"])
def test_the_confidence_set_keeps_equals_and_drops_luck(metric):
    result = mf.evaluate(rivals(), "core", y_pred=["y_pred", "twin", "luck"])
    assert result.model_confidence_set(metric)["included"].tolist() == [True, True, False]


@pytest.mark.parametrize("luck", ["outcomes", "models"])
def test_the_deflated_sharpe_ratio_against_scipy(luck):
    random, frame = np.random.default_rng(1), panel(200)
    models = {f"m{i}": random.normal(size=len(frame)) for i in range(8)}
    found = mf.evaluate(frame.assign(**models), y_pred=list(models)).deflated_sharpe(luck=luck)
    daily = np.sign(pd.DataFrame(models)).mul(frame["y_true"], axis=0).groupby(frame["date"]).mean()
    ratio = daily.mean() / daily.std()
    luckiest = np.dot([0.4227843351, 0.5772156649], stats.norm.isf([1 / 8, 1 / 8 / np.e]))
    hurdle = luckiest * (ratio.std() if luck == "models" else 200**-0.5)
    variance = 1 - stats.skew(daily) * ratio + (stats.kurtosis(daily) + 2) / 4 * ratio**2
    expected = stats.norm.cdf(ratio, hurdle, np.sqrt(variance / 199))
    assert found["deflated_sharpe"].to_numpy() == approx(expected)


def test_a_fading_model_is_told_from_a_steady_one():
    frame = rivals(400).assign(fading=lambda f: f["y_pred"].where(f.index < 3000, f["luck"]))
    found = mf.evaluate(frame, ["edge"], y_pred=["y_pred", "fading"]).degradation()
    steady, fading = found.to_dict("records")
    assert steady["low"] < 0 < steady["high"]
    assert fading["high"] < 0
    assert fading["recent"] == approx(mf.evaluate(frame[3000:], y_pred="luck")["edge"])
    assert fading["earlier"] == approx(mf.evaluate(frame[:3000])["edge"])


def test_alignment_exposes_an_off_by_one_join():
    frame = messy().dropna()
    outcomes = frame.groupby("symbol")["y_true"]
    frame = frame.assign(leak=outcomes.shift(1).fillna(0))
    found = mf.evaluate(frame, y_pred=["y_pred", "leak"], block_rows=50).alignment()
    assert found.idxmax().to_dict() == {"y_pred": 0, "leak": -1}
    expected = [frame["y_pred"].corr(outcomes.shift(-shift)) for shift in range(-5, 6)]
    assert found["y_pred"].tolist() == approx(expected)


def test_notes_on_scores_and_on_a_horizon_that_is_too_short():
    def notes(frame, **options):
        return " ".join(mf.evaluate(frame, **options).notes[2:])

    assert notes(panel(300)) == ""
    assert "never change sign" in notes(panel().assign(y_pred=lambda f: f["y_pred"].rank()))
    frame = simulation.overlapping(500, 5, 0)
    assert "seem to span 5 dates" in notes(frame, y_pred="a", horizon=1)
    assert notes(frame, y_pred="a") == ""
    assert notes(frame, y_pred="a", horizon=5) == ""
