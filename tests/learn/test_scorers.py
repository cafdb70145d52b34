"""Our scorers against scikit-learn's own, wherever it takes one."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import config_context, metrics
from sklearn.base import clone
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_validate

import metricforge as mf

PANEL = mf.datasets.make_panel(5, 80)
X, Y = PANEL[mf.datasets.FEATURES], PANEL["y_true"]
UP, LABELS = (Y > 0).astype(int), pd.Series(mf.datasets.label_returns(Y), Y.index)
WEIGHTS = np.random.default_rng(0).uniform(0, 2, len(Y))
FOLDS = list(mf.DateSplit(2).split(X))
MAE = "neg_mean_absolute_error"


def routed(scorer, **request):
    model = Ridge().set_fit_request(sample_weight=True)
    scorer = scorer.set_score_request(**request) if request else scorer
    try:
        return cross_validate(
            model, X, Y, scoring=scorer, cv=FOLDS, params={"sample_weight": WEIGHTS}
        )
    except ValueError as error:
        return {"test_score": type(error).__name__, "test_neg_mae": type(error).__name__}


@pytest.mark.parametrize("asked", [{"sample_weight": True}, {"sample_weight": False}, {}])
def test_weights_are_routed_as_to_scikit_learns_scorers(asked):
    with config_context(enable_metadata_routing=True):
        expected = approx(routed(metrics.get_scorer(MAE), **asked)["test_score"])
        assert routed(mf.make_scorer("mae"), **asked)["test_score"] == expected
        assert routed(mf.make_card_scorer(["mae"]), **asked)["test_neg_mae"] == expected


def test_weights_reach_a_dict_of_scorers_without_routing():
    scoring = {"ours": mf.make_scorer("mae"), "theirs": MAE}
    search = GridSearchCV(Ridge(), {"alpha": [1]}, scoring=scoring, refit="ours", cv=FOLDS)
    found = search.fit(X, Y, sample_weight=WEIGHTS).cv_results_
    assert found["mean_test_ours"] == approx(found["mean_test_theirs"])
    found = permutation_importance(
        search.best_estimator_, X, Y, scoring=scoring, sample_weight=WEIGHTS, n_repeats=1
    )
    assert found["ours"].importances == approx(found["theirs"].importances)


def test_a_scorer_is_copied_whole_and_shows_its_arguments():
    scorer, model = mf.make_scorer("net_edge", cost=0 * Y + 0.001), Ridge().fit(X, Y)
    with config_context(enable_metadata_routing=True):
        scorer.set_score_request(sample_weight="w")
    for other in (clone(scorer), pickle.loads(pickle.dumps(scorer))):
        assert repr(other) == "make_scorer('net_edge', cost=<Series of 400>)"
        assert other.get_metadata_routing().score.requests == {"sample_weight": "w"}
        assert other(model, X, Y) == scorer(model, X, Y)


@pytest.mark.parametrize("labels", [UP, UP > 0, 2 * UP - 1, UP + 1], ids=range(4))
@pytest.mark.parametrize(
    "model", [LogisticRegression(), RidgeClassifier()], ids=["proba", "margin"]
)
def test_a_family_means_a_binary_classifiers_positive_class(model, labels):
    model.fit(X, labels)
    for name in ("roc_auc", "precision", "pr_auc"):
        theirs = metrics.get_scorer("average_precision" if name == "pr_auc" else name)
        assert mf.make_scorer(name)(model, X, labels) == approx(theirs(model, X, labels))


@pytest.mark.parametrize(("ours", "theirs"), [("f1", "f1"), ("mcc", "matthews_corrcoef")])
@pytest.mark.filterwarnings("ignore:mcc is undefined")
def test_a_threshold_is_tuned_as_with_scikit_learns_scorer(ours, theirs):
    found, expected = (
        TunedThresholdClassifierCV(LogisticRegression(), scoring=s, cv=FOLDS, thresholds=8).fit(
            X, UP
        )
        for s in (mf.make_scorer(ours), theirs)
    )
    assert found.best_threshold_ == approx(expected.best_threshold_)
    assert found.best_score_ == approx(expected.best_score_)
    assert (found.predict(X) == expected.predict(X)).all()


def test_a_threshold_is_tuned_for_profit():
    def profit(y_true, y_pred):
        return ((2 * y_pred - 1) * Y[y_true.index]).mean()

    ours = mf.make_scorer("edge", classes={"buy": 1, "sell": 0}, returns=Y)
    found, expected = (
        TunedThresholdClassifierCV(LogisticRegression(), scoring=s, cv=FOLDS, thresholds=5).fit(
            X, UP
        )
        for s in (ours, metrics.make_scorer(profit))
    )
    assert found.best_score_ == approx(expected.best_score_)


def test_margins_give_areas_and_no_probabilities():
    model = RidgeClassifier().fit(X, LABELS)
    with pytest.warns(UserWarning, match="needs probabilities"):
        found = mf.make_card_scorer("classification")(model, X, LABELS)
    area = metrics.roc_auc_score(LABELS == "buy", model.decision_function(X)[:, 0])
    assert found["roc_auc[buy]"] == approx(area)
    assert np.isnan(found["neg_log_loss"])


@pytest.mark.parametrize(("labels", "label"), [(UP, 1), (LABELS, "buy")], ids=["two", "three"])
def test_margins_are_walked_forward(labels, label):
    walked = mf.walk_forward(RidgeClassifier(), X, labels, 40)
    model = RidgeClassifier().fit(X[: 39 * 5], labels[: 39 * 5])
    margins = model.decision_function(X[200:]).reshape(200, -1)[:, 0]
    result = mf.evaluate(walked, ["roc_auc"], proba={label: f"margin_{label}"})
    area = metrics.roc_auc_score(labels[200:] == label, margins)
    assert result[f"roc_auc[{label}]"] == approx(area)
    assert np.isnan(mf.evaluate(walked, "classification")["log_loss"])


def test_a_threshold_is_given_the_scores(monkeypatch):
    scorer = mf.make_scorer("class_accuracy")
    assert not scorer._card.takes_scores
    monkeypatch.setitem(scorer._card._options, "threshold", {"buy": 0.4})
    assert scorer._card.takes_scores


def test_a_classifiers_signal_is_its_buy_less_its_sell_score():
    model = LogisticRegression().fit(X, LABELS)
    buy, _, sell = model.predict_proba(X).T
    pairs = pd.DataFrame({"signal": buy - sell, "y": Y}).groupby("date").corr("spearman")
    expected = pairs.xs("signal", level=1)["y"].mean()
    assert mf.make_scorer("rank_ic", returns=Y)(model, X, LABELS) == approx(expected)


@pytest.mark.parametrize(
    ("name", "labels", "message"),
    [
        ("accuracy", UP, r"make_scorer\('class_accuracy'\)"),
        ("log_loss", UP, "needs probabilities"),
        ("precision", LABELS, r"'precision_macro'.*'precision\[buy\]'"),
    ],
)
def test_a_refusal_says_what_to_pass(name, labels, message):
    with pytest.raises(mf.MetricForgeError, match=message):
        mf.make_scorer(name)(RidgeClassifier().fit(X, labels), X, labels)
