import numpy as np
import pandas as pd
import pytest
from pytest import approx
from samples import CALLS, PROBA, assert_same, calls, panel, values
from sklearn import metrics

import metricforge as mf

pytestmark = pytest.mark.filterwarnings("ignore:The y_pr")
NAMES = list(PROBA)


def close(expected):
    return approx(expected, rel=1e-9, abs=1e-13)


def classify(frame, **options):
    return mf.evaluate(frame, "classification", **(CALLS | options))


def test_the_thirty_candles():
    matrix = np.array([[3, 0, 2], [0, 5, 0], [4, 3, 13]])
    true, called = (np.array(["Buy", "SELL", "no-action"])[i] for i in np.indices((3, 3)))
    labels = {"y_true": true.repeat(matrix.ravel()), "y_pred": called.repeat(matrix.ravel())}
    result = mf.evaluate(card="classification", **labels)
    expected = {
        "buy": [3, 4, 2, 21, 3 / 7, 3 / 5],
        "sell": [5, 3, 0, 22, 5 / 8, 1],
        "no_action": [13, 2, 7, 8, 13 / 15, 13 / 20],
    }
    for name, numbers in expected.items():
        families = ("tp", "fp", "fn", "tn", "precision", "recall")
        assert [result[f"{family}[{name}]"] for family in families] == numbers
    assert (result["action_precision"], result["wrong_way_rate"]) == (8 / 15, 0)
    assert (result.confusion_matrix().to_numpy() == matrix).all()
    assert next(iter(result)) == "precision[buy]"
    notes = result.to_frame().set_index("metric")["note"]
    assert np.isnan(result["roc_auc[buy]"])
    assert "never hard labels" in notes["roc_auc[buy]"]


def scikit_learn(frame, weights=None):
    y, p, w = frame["label"], frame["call"], {"sample_weight": weights}
    scores, truth = frame[list(PROBA.values())].to_numpy(), y.to_numpy()[:, None] == NAMES
    by_alphabet = scores[:, np.argsort(NAMES)]
    found = {
        "class_accuracy": metrics.accuracy_score(y, p, **w),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, p, **w),
        "mcc": metrics.matthews_corrcoef(y, p, **w),
        "log_loss": metrics.log_loss(y, by_alphabet, **w),
        "brier": len(NAMES) * metrics.mean_squared_error(truth, scores, **w),
    }
    for average in (None, "macro", "weighted"):
        counted = metrics.precision_recall_fscore_support(y, p, labels=NAMES, average=average, **w)
        families = dict(zip(("precision", "recall", "f1"), counted, strict=False))
        families["roc_auc"] = metrics.roc_auc_score(truth, scores, average=average, **w)
        families["pr_auc"] = metrics.average_precision_score(truth, scores, average=average, **w)
        for family, value in families.items():
            if average:
                found[f"{family}_{average}"] = value
            else:
                found |= {f"{family}[{c}]": v for c, v in zip(NAMES, value, strict=True)}
    shares = np.average(truth, axis=0, weights=weights)
    return found | {f"pr_auc_baseline[{c}]": s for c, s in zip(NAMES, shares, strict=True)}


@pytest.mark.parametrize("weight", [None, "w"])
def test_every_view_agrees_with_scikit_learn(weight):
    frame = calls(120).assign(w=lambda f: np.arange(len(f)) % 5 * 0.37 + 0.2)
    result = classify(frame, by=["sector", "year"], rolling=40, weight=weight, block_rows=200)
    last = frame["date"].unique()[-40:]
    groups = {
        ("all", None): frame,
        ("sector", "oil"): frame[frame["sector"] == "oil"],
        ("year", "2022"): frame[frame["date"].dt.year == 2022],
        ("rolling", f"{last[-1]:%Y-%m-%d}"): frame[frame["date"].isin(last)],
    }
    for (view, group), rows in groups.items():
        expected, found = scikit_learn(rows, weight and rows[weight]), values(result, view, group)
        assert {name: found[name] for name in expected} == close(expected)


def test_curves_agree_with_scikit_learn():
    frame = calls()
    result, truth = classify(frame, returns="ret"), frame["label"] == "sell"
    precision, recall, thresholds = metrics.precision_recall_curve(truth, frame["p_sell"])
    expected = np.c_[thresholds, recall[:-1], precision[:-1]][::-1]
    np.testing.assert_allclose(result.pr_curve("sell"), expected)
    false, true, cuts = metrics.roc_curve(truth, frame["p_sell"], drop_intermediate=False)
    np.testing.assert_allclose(result.roc_curve("sell"), np.c_[cuts, false, true])
    assert result.threshold_for("sell", 0.5, on="value") == thresholds[precision[:-1] >= 0.5].min()
    assert np.isnan(classify(frame.assign(p_sell=0.3)).threshold_for("sell", 0.9))
    row, chosen = result.thresholds("sell").set_index("threshold").loc[0.4], frame["p_sell"] >= 0.4
    assert row[["coverage", "edge"]].tolist() == approx(
        [chosen.mean(), -frame["ret"][chosen].mean()]
    )


def test_codes_are_named_by_classes_and_scores_by_name():
    frame, codes = calls(), {"buy": 1, "sell": 2, "no_action": 0}
    coded = frame.assign(label=frame["label"].map(codes), call=frame["call"].map(codes) * 1.0)
    backwards = dict(reversed(PROBA.items()))
    assert_same(classify(coded, classes=codes, proba=backwards), classify(frame))


def test_the_highest_probability_decides():
    assert_same(classify(calls().drop(columns="call"), y_pred=None), classify(calls()))


@pytest.mark.parametrize("dtype", [int, bool])
def test_one_score_column_serves_two_classes(dtype):
    truth, score = (calls()["label"] == "buy").astype(dtype), calls()["p_buy"]
    result = mf.evaluate(y_true=truth, proba=score)
    assert result["roc_auc[1]"] == close(metrics.roc_auc_score(truth, score))
    assert result["pr_auc[0]"] == close(metrics.average_precision_score(truth == 0, -score))
    assert result["brier"] == close(metrics.brier_score_loss(truth, score))
    assert result["log_loss"] == close(metrics.log_loss(truth, score))
    assert result["recall[True]"] == close(metrics.recall_score(truth, score > 0.5))


def test_small_cases():
    tied = mf.evaluate(y_true=[1, 0, 0, 0, 0], proba=[0.2] * 5)
    assert (tied["pr_auc[1]"], tied["roc_auc[1]"]) == (approx(0.2), 0.5)
    assert np.isnan(mf.evaluate(y_true=[1, 1], proba=[0.2, 0.7])["roc_auc[1]"])
    rounded = {"buy": [0.33, 0.34], "sell": [0.33, 0.34], "hold": [0.33, 0.33]}
    result = mf.evaluate(y_true=["buy", "no-action"], proba=rounded)
    assert result["log_loss"] == approx(-np.log(0.33))
    assert result["recall_macro"] == 0.5  # sell never occurs, so it does not count


def test_a_band_turns_a_regressor_into_a_classifier():
    frame = panel()
    labels = {
        name: mf.datasets.label_returns(frame[column], band)
        for name, column, band in (("call", "y_pred", 0.002), ("label", "y_true", 0.005))
    }
    result = mf.evaluate(frame, "classification", band=(0.002, 0.005))
    assert result["mcc"] == close(metrics.matthews_corrcoef(labels["label"], labels["call"]))
    area = metrics.roc_auc_score(labels["label"] == "sell", -frame["y_pred"])
    assert result["roc_auc[sell]"] == close(area)
    assert np.isnan(result["log_loss"])


def test_returns_turn_a_classifier_into_a_trader():
    frame = calls().assign(call=lambda f: f["call"].mask(np.arange(len(f)) % 9 == 0))
    positions = frame["call"].map({"buy": 1, "sell": -1, "no_action": 0})
    expected = mf.evaluate(frame.assign(y_pred=positions), "trading", y_true="ret")
    assert_same(mf.evaluate(frame, "trading", y_pred="call", returns="ret"), expected)


def test_several_classifiers_have_their_own_scores():
    frame = calls().assign(a=lambda f: f["call"], b="buy", p_a=calls()["p_buy"], p_b=0.5)
    result = classify(frame, y_pred=["a", "b"], proba={"buy": "p_{model}"})
    assert result["roc_auc[buy]", "a"] == classify(calls())["roc_auc[buy]"]
    assert (result["roc_auc[buy]", "b"], result["recall[buy]", "b"]) == (0.5, 1)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"label": "pending"}, {"classes": NAMES}, "label outside the classes.*'pending' at row 1"),
        ({}, {"proba": {"long": "p_buy"}}, "'long' matches no class"),
        ({"p_buy": 1.5}, {}, "'p_buy'.*outside 0..1.*1.5 at row 1"),
        ({}, {"proba": "p_buy"}, "never guessed"),
        ({"call": 2}, {}, "nothing in common"),
        ({"call": lambda f: f["call"].replace("buy", "byu")}, {}, "labels 'byu' are unknown"),
        ({"p_buy": np.nan}, {}, "'p_buy'.*no score.*row 1"),
        ({}, {"y_true": "ret"}, "band="),
        ({}, {"y_pred": None, "proba": {"buy": "p_buy"}}, "highest score decides"),
        ({}, {"proba": np.zeros((3, 3))}, "Name their classes in order"),
    ],
)
def test_bad_classes_are_refused(change, options, message):
    with pytest.raises(mf.MetricForgeError, match=message):
        classify(calls().assign(**change), **options)


@pytest.mark.parametrize("proba", [{"buy": "p_buy"}, dict.fromkeys(NAMES, "high")])
def test_log_loss_needs_probabilities_that_add_up(proba):
    result = classify(calls().assign(high=0.9), proba=proba)
    assert np.isnan(result["log_loss"])
    assert result["roc_auc[buy]"] >= 0.5


def test_scores_need_not_be_probabilities_for_the_areas():
    result = mf.evaluate(calls().assign(p_buy=lambda f: 9 * f["p_buy"] - 4), ["roc_auc"], **CALLS)
    assert result["roc_auc[buy]"] == classify(calls())["roc_auc[buy]"]


def test_which_code_means_buy_is_never_guessed():
    frame = pd.DataFrame({"y_pred": [1, -1, 0], "ret": [0.1, 0.2, 0.3]})
    with pytest.raises(mf.MetricForgeError, match="never guessed"):
        mf.evaluate(frame, ["edge"], returns="ret")
