"""Thresholds, calibration, and classes that are made from returns."""

import numpy as np
import pandas as pd
import pytest
from samples import PROBA
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

import metricforge as mf

CALLS = mf.datasets.make_calls(dates=300)
SCORES = {"y_true": "label", "proba": PROBA}
NAMES, MATRIX = sorted(PROBA), CALLS[[PROBA[name] for name in sorted(PROBA)]].to_numpy()


def called(**arguments):
    return mf.evaluate(CALLS, "classification", **SCORES, **arguments).confusion_matrix()


def matrix_of(calls):
    return sk.confusion_matrix(CALLS["label"], calls, labels=list(PROBA))


def test_each_class_is_called_at_its_threshold():
    buy, sell = CALLS["p_buy"], CALLS["p_sell"]
    wanted = np.select(
        [(buy >= 0.3) & ((buy > sell) | (sell < 0.28)), sell >= 0.28], ["buy", "sell"], "no_action"
    )
    for labels in ({}, {"y_pred": "call"}):
        found = called(threshold={"buy": 0.3, "Sell": 0.28}, **labels)
        np.testing.assert_array_equal(found, matrix_of(wanted))
    assert called(threshold=0.4).equals(called(threshold={"buy": 0.4, "sell": 0.4}))


def test_a_buy_that_misses_its_threshold_never_becomes_a_sell():
    wanted = np.where(CALLS["p_buy"] >= 0.45, "buy", CALLS["call"].replace("buy", "no_action"))
    np.testing.assert_array_equal(called(threshold={"buy": 0.45}), matrix_of(wanted))


def test_two_classes_take_one_threshold_and_either_can_be_tuned():
    frame = CALLS.assign(up=(CALLS["label"] == "buy") * 1)
    result = mf.evaluate(frame, y_true="up", y_pred="p_buy", threshold=0.35)
    assert result["precision[1]"] == sk.precision_score(frame["up"], frame["p_buy"] >= 0.35)
    row = result.thresholds(0).iloc[100]
    again = result.evaluate(threshold={0: row["threshold"]})
    assert (again["precision[0]"], again["tp[0]"] + again["fp[0]"]) == (
        row["precision"],
        row["calls"],
    )


def test_a_threshold_in_a_card_and_on_the_command_line(here, cli):
    CALLS.to_csv("calls.csv")
    mf.Scorecard(metrics=["precision"], threshold={"buy": 0.4}, **SCORES).to_toml("card.toml")
    for least, flags in ((0.4, []), (0.45, ["--threshold", "buy=0.45"])):
        cli("score", "calls.csv", "--card", "card.toml", "--output", "r.json", *flags)
        wanted = (CALLS["label"][CALLS["p_buy"] >= least] == "buy").mean()
        assert mf.load_result("r.json")["precision[buy]"] == pytest.approx(wanted)


def test_a_plugins_option_called_threshold_is_still_its_own():
    @mf.metric
    def above(mean=mf.mean("y_true"), *, threshold=0.0):
        return mean - threshold

    assert mf.evaluate(card=[above], y_pred=[1], y_true=[0.5], threshold=0.2)["above"] == 0.3


@pytest.mark.parametrize("shared", [0, 0.9])
def test_worthless_scores_seldom_get_a_threshold(shared):
    """With `shared`, a date's rows have like scores and like labels."""
    sure = lucky = 0
    for seed in range(60):
        own, common = np.random.default_rng(seed).normal(size=(2, 2, 100, 20))
        score, drive = (np.sqrt(1 - shared) * own + np.sqrt(shared) * common[..., :1]).reshape(
            2, -1
        )
        date, symbol = np.divmod(np.arange(2000), 20)
        frame = pd.DataFrame(
            {"date": date, "symbol": symbol, "y_true": drive > 0.84, "y_pred": score}
        )
        result = mf.evaluate(frame, ["roc_auc"], threads=1)
        sure += not np.isnan(result.threshold_for(1, precision=0.4))
        lucky += not np.isnan(result.threshold_for(1, precision=0.4, on="value"))
    assert sure <= 3 < 15 <= lucky


def test_the_low_end_is_wilsons_where_rows_are_independent():
    from statsmodels.stats.proportion import proportion_confint

    result = mf.evaluate(CALLS.reset_index(drop=True), ["roc_auc"], horizon=1, **SCORES)
    table = result.thresholds("buy")
    wanted = proportion_confint(
        table["precision"] * table["calls"], table["calls"], method="wilson"
    )
    np.testing.assert_allclose(table["precision_low"], wanted[0], atol=1e-9)
    assert result.threshold_for("buy", 0.33) == table["threshold"][wanted[0] >= 0.33].min()


def test_the_best_threshold_for_net_edge_is_that_of_a_plain_book():
    frame = CALLS.round({"p_buy": 2})
    buy, returns = frame["p_buy"].unstack(), frame["return"].unstack()

    def net(least):
        held = (buy >= least) * 1.0
        return (held * returns - 0.0002 * held.diff().fillna(held).abs()).to_numpy().mean()

    result = mf.evaluate(frame, "trading", **SCORES, returns="return", threshold={"sell": 2})
    for fewest in (30, 1200):
        allowed = [t for t in np.unique(buy) if (buy >= t).to_numpy().sum() >= fewest]
        found = result.threshold_for("buy", maximize="net_edge", min_calls=fewest, cost=0.0002)
        assert found == max(allowed, key=net)
    assert np.isnan(result.threshold_for("buy", maximize="net_edge", min_calls=10**6))


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_calibration_agrees_with_scikit_learn(strategy):
    frame = CALLS.round(2)  # so that some lie on the edges
    result = mf.evaluate(frame, "calibration", **SCORES, bins=20)
    found = result.calibration("buy", bins=20, strategy=strategy)
    observed, predicted = calibration_curve(
        frame["label"] == "buy", frame["p_buy"], n_bins=20, strategy=strategy
    )
    np.testing.assert_allclose(found[["observed", "predicted"]].T, [observed, predicted])
    assert found["n"].sum() == len(frame)
    if strategy == "uniform":
        assert result["ece[buy]"] == pytest.approx(
            np.average(abs(observed - predicted), weights=found["n"])
        )


def test_brier_skill_is_against_the_base_rates():
    def brier(chances):
        return sum(sk.brier_score_loss(CALLS["label"] == n, chances(n)) for n in PROBA)

    base = brier(lambda name: np.full(len(CALLS), (CALLS["label"] == name).mean()))
    wanted = 1 - brier(lambda name: CALLS[PROBA[name]]) / base
    assert mf.evaluate(CALLS, ["brier_skill"], **SCORES)["brier_skill"] == pytest.approx(wanted)


@pytest.mark.parametrize(
    "arguments",
    [
        {"data": CALLS, "y_true": "return", "proba": PROBA},
        {"data": CALLS, "returns": "return", "proba": PROBA, "y_pred": "call"},
        {
            "data": CALLS[["return", *PROBA.values()]].set_axis(
                ["y_true", *(f"proba_{n}" for n in PROBA)], axis=1
            )
        },
        {"y_true": CALLS["return"], "proba": MATRIX, "classes": np.array(NAMES)},
        {
            "y_true": CALLS["return"],
            "proba": MATRIX,
            "classes": dict(zip(NAMES, range(3), strict=True)),
        },
    ],
)
def test_probabilities_beside_returns_and_a_band(arguments):
    result = mf.evaluate(band=0.005, **arguments)
    assert result["log_loss"] == pytest.approx(sk.log_loss(CALLS["label"], MATRIX))
    wanted = sk.roc_auc_score(CALLS["label"] == "sell", CALLS["p_sell"])
    assert result["roc_auc[sell]"] == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y_true": "label", "proba": MATRIX}, "classes=model.classes_"),
        (
            {"y_true": "label", "proba": MATRIX, "classes": {"buy": 1, "sell": -1, "hold": 0}},
            "rising",
        ),
        ({"y_true": "label", "y_pred": "call", "threshold": 0.4}, "needs the scores"),
        ({**SCORES, "threshold": {"by": 0.4}}, "matches no class"),
        ({**SCORES, "returns": "return", "band": 0.01}, "holds classes already"),
        ({"y_true": np.arange(1500) % 3, "proba": PROBA, "band": 0.01}, "holds classes already"),
        ({"y_true": "return", "y_pred": "p_buy", "band": 0.01, "threshold": 0.4}, "two widths"),
    ],
)
def test_what_is_ambiguous_is_refused(arguments, message):
    with pytest.raises(mf.MetricForgeError, match=message):
        mf.evaluate(CALLS, "classification", **arguments)


def test_a_scorer_applies_thresholds_and_a_walk_keeps_margins():
    from sklearn.linear_model import LogisticRegression, RidgeClassifier

    X, y = CALLS[["p_buy", "p_sell"]], CALLS["label"]
    model = LogisticRegression().fit(X, y)
    scorer = mf.make_scorer("precision[buy]", threshold={"buy": 0.35})
    assert scorer(model, X, y) == (y[model.predict_proba(X)[:, 0] >= 0.35] == "buy").mean()
    walked = mf.walk_forward(RidgeClassifier(), X, y)
    wanted = sk.roc_auc_score(walked["y_true"] == "buy", walked["margin_buy"])
    assert mf.evaluate(walked)["roc_auc[buy]"] == pytest.approx(wanted)
