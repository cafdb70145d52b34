from functools import partial

import hard_cases as hard
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import metricforge as mf
from metricforge.inference.blocks import Scheme


@pytest.mark.parametrize(
    ("case", "runs", "limit"),
    [
        (hard.long_horizon, 200, 0.08),
        (partial(hard.undated_series, horizon=1), 100, 0.10),
        (hard.undated_panel, 40, 0.10),
        (partial(hard.rare_class, precision=0.04), 80, 0.09),
        (partial(hard.rare_class, precision=0.96), 80, 0.09),
        (hard.calls_in_bursts, 60, 0.09),
        (partial(hard.many_scores, overlap=1, share=0.2), 30, 0.09),
        (hard.clustered_risk, 80, 0.15),
        (hard.steady_risk, 50, 0.12),
        (partial(hard.staircase, slope=0.1), 60, 0.10),
        (partial(hard.equal_models, models=10), 60, 0.08),
        (hard.lucky_winners, 20, 0.05),
        (partial(hard.lucky_winners, copies=True), 20, 0.05),
        (hard.real_winner, 20, 0.10),
        (partial(hard.nightly_looks, overlap=5, clustered=True), 60, 0.05),
    ],
)
def test_answers_are_given_and_rarely_wrong(case, runs, limit):
    rates = hard.error_rates(case, runs).mean()
    assert rates["wrong"] <= limit
    assert rates["withheld"] <= 0.05


def test_the_folds_give_an_auc_of_independent_rows_delongs_error():
    is_buy, noise = np.arange(40_000) % 4 == 0, np.random.default_rng(0).normal(size=(8, 40_000))
    ratios = []
    for score in stats.norm.cdf(noise + is_buy):
        frame = hard.classified(is_buy, is_buy, 40).assign(proba_buy=score, proba_none=1 - score)
        low, high = ends(frame, "roc_auc[buy]")
        sides = (score[is_buy], score[~is_buy])
        shares = [np.sort(b).searchsorted(a) / len(b) for a, b in (sides, sides[::-1])]
        error = np.sqrt(sum(own.var() / len(own) for own in shares))
        ratios.append((high - low) / 2 / (stats.t.ppf(0.975, 24) * error))
    assert np.mean(ratios) == approx(1, abs=0.12)


def ends(frame, metric, **options):
    return hard.intervals(frame, [metric], 0, **hard.DAILY, **options).loc[0, ["low", "high"]]


def wilson(right, calls):
    return list(stats.binomtest(right, calls).proportion_ci(method="wilson"))


@pytest.mark.parametrize("weight", [1.0, 0.001, 1000.0])
@pytest.mark.parametrize("right", [0, 5])
def test_five_calls_get_wilsons_interval_whatever_the_unit_of_weight(right, weight):
    is_called = np.arange(400) % 80 == 40
    frame = hard.classified(is_called == bool(right), is_called).assign(w=weight)
    assert ends(frame, "precision[buy]", weight="w").tolist() == approx(wilson(right, 5))


def test_many_calls_on_a_growing_universe_keep_a_narrow_interval():
    random, date = np.random.default_rng(0), np.arange(400).repeat(np.arange(400) + 1)
    frame = hard.classified(*random.random((2, len(date))) < 0.5)
    frame = frame.assign(date=date, symbol=frame.groupby(date).cumcount())
    low, high = ends(frame, "precision[buy]")
    assert high - low == approx(1.96 / np.sqrt(len(date) / 2), rel=0.25)


def test_a_plugins_share_gets_wilsons_interval():
    @mf.metric(interval="share", bounds=(0, 1))
    def by_mean(share=mf.mean("y_true > 0", where="y_pred > 0")):
        return share

    @mf.metric(interval="share", bounds=(0, 100))
    def by_counts(won=mf.sum("is_correct"), lost=mf.count("result", where="is_incorrect")):
        return 100 * mf.ratio(won, won + lost)

    y_true, is_called = np.random.default_rng(0).normal(0, 0.01, 400), np.arange(400) % 80 == 40
    frame = hard.dated(y_true=np.where(is_called, 0.01, y_true), y_pred=0.01 * is_called)
    assert ends(frame, by_mean).tolist() == approx(wilson(5, 5))
    assert (ends(frame, by_counts) / 100).tolist() == approx(wilson(5, 5))


def test_a_plugins_scale_gets_students_interval_over_four_stretches():
    @mf.metric(interval="scale")
    def size(mean=mf.mean("abs(y_true)")):
        return -mean

    sizes = np.array([0.01, 0.03, 0.02, 0.04])
    frame = hard.dated(y_true=sizes.repeat(100) * np.tile([1, -1], 200), y_pred=0.01)
    error = np.sqrt((np.log(sizes / 0.025) ** 2).sum() / 12)
    ratio = np.exp(stats.t.ppf(0.975, 3) * error)
    assert ends(frame, size).tolist() == approx([-0.025 * ratio, -0.025 / ratio])


def test_a_scale_that_changes_sign_keeps_the_resamples_interval():
    frame = hard.garch(0).assign(y_true=lambda f: f["y_true"] + 0.03 * (f["date"] < 125))
    frame.loc[:124, "y_true"] = frame["y_true"].abs()
    plain = mf.metric(name="plain")(lambda value_at_risk: value_at_risk)
    assert ends(frame, "value_at_risk").tolist() == ends(frame, plain).tolist()


def test_a_real_rise_in_risk_is_still_found():
    y_true = np.random.default_rng(0).normal(0, 0.01, 500) * np.repeat([1, 2], [375, 125])
    found = mf.evaluate(hard.dated(y_true=y_true, y_pred=0.001), hard.RISKS, **hard.DAILY)
    assert (found.degradation()["p_value"] < 0.05).all()


def test_a_clear_staircase_is_certain():
    y_pred, noise = np.random.default_rng(0).normal(0, 0.01, (2, 2000))
    frame = hard.dated(10, y_true=y_pred + noise, y_pred=y_pred)
    assert ends(frame, "monotonicity").tolist() == approx([1, 1])


def test_an_unknown_kind_of_interval_is_refused():
    with pytest.raises(mf.MetricForgeError, match=r"interval='wide'.*share"):
        mf.metric(name="wide", interval="wide")(lambda edge: edge)


def test_the_correction_undoes_the_exact_bias_of_blocks_under_overlap():
    lags = np.abs(np.subtract.outer(*[np.arange(252)] * 2))
    covariance = np.maximum(1 - lags / 63, 0)
    of_mean = covariance.mean()
    of_blocks = (covariance[:63, :63].mean() - of_mean) / 4
    factor, _ = Scheme(0.95, 1000, 0, 63, 1, False).correction(252, np.array([252]))
    assert factor[0] ** 2 * of_blocks == approx(of_mean)


def test_the_deflated_sharpe_papers_example():
    """A Sharpe ratio of 2.5 on 1,250 days with skew -3 and kurtosis 10, the best of 100 trials."""
    returns = stats.zscore(np.repeat([-1.0, 0.0], [105, 1145]), ddof=1)
    assert (stats.skew(returns), stats.kurtosis(returns) + 3) == approx((-3, 10), abs=0.01)
    frames = {  # two ratios that lie 1 apart have the paper's variance of 1/2
        name: hard.dated(y_true=0.01 * (returns + ratio / np.sqrt(250)), y_pred=0.01)
        for name, ratio in (("best", 2.5), ("other", 1.5))
    }
    result = mf.evaluate(frames, ["sharpe"], horizon=1, periods_per_year=250)
    best = result.deflated_sharpe(trials=100, luck="models").iloc[0]
    assert best[["sharpe", "deflated_sharpe"]].tolist() == approx([2.5, 0.9004], abs=1e-4)


def test_a_deflated_sharpe_ratio_counts_its_own_outcomes_and_needs_no_other_model():
    frame = hard.garch(0).assign(late=lambda f: f["y_pred"].where(f["date"] >= 300))
    result = mf.evaluate(frame, ["edge"], y_pred=["y_pred", "late"], horizon=2)
    alone = pd.concat(result.only(model).deflated_sharpe(trials=2) for model in result.models)
    assert result.deflated_sharpe()["deflated_sharpe"].tolist() == alone["deflated_sharpe"].tolist()
    hurdle = 0.5772156649 * stats.norm.isf(1 / 2 / np.e) / np.sqrt(200 / 2)
    expected = result.compute("probabilistic_sharpe", benchmark=hurdle)["late"]
    assert alone["deflated_sharpe"].iloc[1] == approx(expected["probabilistic_sharpe"])
    for arguments, message in (
        ({}, "Pass trials="),
        ({"trials": 9, "luck": "models"}, "two or more"),
        ({"trials": 9, "luck": "spread"}, "luck must be"),
    ):
        with pytest.raises(mf.MetricForgeError, match=message):
            result.only("late").deflated_sharpe(**arguments)


@pytest.mark.parametrize("seed", range(12))
def test_a_resample_of_flat_dates_has_no_spread(seed):
    """Its sums are differences of running totals, whose rounding must not pass for a risk."""
    y_true = np.zeros(60)
    y_true[:12] = np.random.default_rng(seed).normal(0, 0.02, 12)
    frame = pd.DataFrame(
        {"y_pred": 1.0, "y_true": y_true}, pd.bdate_range("2024-01-01", periods=60)
    )
    result = mf.evaluate(frame.rename_axis("date"), ["volatility"], horizon=1, outcome="return")
    draws = result.resample("volatility").draws
    assert (draws == 0).any()
    assert draws[draws > 0].min() > 1e-6
