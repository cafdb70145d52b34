from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_validate

import metricforge as mf

PANEL = mf.datasets.make_panel(4, 300)
X, Y = PANEL[mf.datasets.FEATURES], PANEL["y_true"]
LABELS = pd.Series(mf.datasets.label_returns(Y), Y.index)
EXAMPLE = Path(__file__).parents[2] / "plugins/downside/metricforge_downside/__init__.py"


class Spy(RegressorMixin, BaseEstimator):
    """Its one feature is the date's number. It predicts the last, or first, that it learnt from."""

    predictions = 0

    def __init__(self, pick=np.max):
        self.pick = pick

    def fit(self, X, y):
        self.seen_ = self.pick(np.asarray(X))
        return self

    def predict(self, X):
        Spy.predictions += 1
        return np.full(len(X), self.seen_)


DAYS = pd.DataFrame({"day": X.index.codes[0].astype(int)}, X.index).sample(frac=0.9, random_state=0)


@pytest.mark.parametrize("horizon", [1, 5, 20])
@pytest.mark.parametrize("every", ["quarter", "week", 7])
def test_walk_forward_learns_only_from_outcomes_complete_before_the_refit(horizon, every):
    found = mf.walk_forward(Spy(), DAYS, Y, every, horizon=horizon)
    complete_on = found["y_pred"] + horizon
    waited = DAYS["day"].reindex(found.index) - complete_on
    assert waited.min() == 1  # never on the day itself, and no later than it must
    assert waited.groupby(complete_on).min().eq(1).all()
    assert found["y_true"].equals(Y.reindex(found.index))


def test_a_rolling_window_forgets():
    first, last = (mf.walk_forward(Spy(pick), DAYS, Y, window=30) for pick in (np.min, np.max))
    assert (last["y_pred"] - first["y_pred"]).eq(29).all()


def test_walk_forward_goes_straight_into_evaluate():
    found = mf.walk_forward(LinearRegression(), X, Y.mask(np.arange(len(Y)) % 50 == 0))
    assert found.index[0][0] == pd.Timestamp("2018-04-02")
    assert mf.evaluate(found)["correlation"] == approx(found["y_pred"].corr(found["y_true"]))
    called = mf.walk_forward(LogisticRegression(), X, LABELS)
    area = metrics.roc_auc_score(called["y_true"] == "buy", called["proba_buy"])
    assert mf.evaluate(called, "classification")["roc_auc[buy]"] == approx(area)


def test_the_splitter_keeps_dates_whole_and_leaves_a_gap():
    folds = list(mf.DateSplit(4, horizon=5).split(DAYS))
    assert len(folds) == 4
    for train, test in folds:
        learnt, tested = DAYS["day"].iloc[train], DAYS["day"].iloc[test]
        assert tested.min() - learnt.max() == 6
        assert len(tested) == DAYS["day"].isin(tested).sum()
    by_groups = mf.DateSplit(4, horizon=5).split(DAYS.to_numpy(), groups=DAYS["day"])
    assert [len(test) for _, test in by_groups] == [len(test) for _, test in folds]


def test_a_card_scorer_predicts_once_a_fold_and_turns_metrics_upward():
    Spy.predictions, split = 0, mf.DateSplit(3)
    cross_validate(Spy(), X, Y, cv=split, scoring=mf.make_card_scorer(), error_score="raise")
    assert Spy.predictions == 3
    scores = cross_validate(Ridge(), X, Y, cv=split, scoring=mf.make_card_scorer())
    train, test = next(split.split(X))
    y_pred = Ridge().fit(X.iloc[train], Y.iloc[train]).predict(X.iloc[test])
    expected = mf.evaluate(y_pred=y_pred, y_true=Y.iloc[test])
    assert scores["test_rank_ic"][0] == approx(expected["rank_ic"])
    assert scores["test_neg_noise"][0] == approx(-expected["noise"])
    assert scores["test_neg_prediction_calibration"][0] == approx(
        expected["prediction_calibration"] - 1
    )


def test_a_parallel_search_agrees_with_scikit_learns_own_scorer():
    scoring = {
        "ours": mf.make_scorer("mae"),
        "theirs": "neg_mean_absolute_error",
        "net": mf.make_scorer("net_edge", cost=0.001),
        "plugin": mf.make_scorer("downside_risk", plugins=[EXAMPLE]),
    }
    grid, options = (
        {"alpha": [1, 100]},
        {"cv": mf.DateSplit(3), "n_jobs": 2, "error_score": "raise"},
    )
    found = (
        GridSearchCV(Ridge(), grid, scoring=scoring, refit="net", **options).fit(X, Y).cv_results_
    )
    assert found["mean_test_ours"] == approx(found["mean_test_theirs"])
    assert (found["mean_test_plugin"] < 0).all()
    search = GridSearchCV(
        Ridge(), grid, scoring=mf.make_card_scorer("core"), refit="edge", **options
    )
    assert search.fit(X, Y).best_score_ == search.cv_results_["mean_test_edge"].max()


def test_an_undefined_score_says_why():
    with pytest.warns(UserWarning, match="rank_ic is undefined: no date has two"):
        assert np.isnan(mf.make_scorer("rank_ic")(Ridge().fit(X.values, Y), X.values, Y.values))


def test_scorers_take_classifiers_arrays_and_weights():
    codes = LABELS.map({"buy": 1, "sell": 2, "no_action": 0})
    model, classes = LogisticRegression().fit(X, codes), {"buy": 1, "sell": 2, "no_action": 0}
    expected = metrics.average_precision_score(codes == 2, model.predict_proba(X)[:, 2])
    assert mf.make_scorer("pr_auc[sell]", classes=classes)(model, X, codes) == approx(expected)
    sides = pd.Series(model.predict(X)).map({1: 1, 2: -1, 0: 0}).to_numpy()
    edge = mf.make_scorer("edge", classes=classes, returns=Y)(model, X[:500], codes[:500])
    assert edge == approx((sides * Y)[:500].mean())
    x, y, weights = X.to_numpy(), Y.to_numpy(), np.arange(len(Y))
    ridge = Ridge().fit(x, y)
    assert mf.make_scorer("r2")(ridge, x, y, sample_weight=weights) == approx(
        ridge.score(x, y, weights)
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mf.make_scorer("egde"), "Did you mean 'edge'"),
        (lambda: mf.make_scorer("quantile_return"), "is a family"),
        (lambda: list(mf.DateSplit().split(X.to_numpy())), "no dates"),
        (lambda: list(mf.DateSplit(horizon=400).split(X)), "too few"),
        (lambda: mf.walk_forward(Ridge(), X, Y, "fortnight"), "one of year"),
        (lambda: mf.walk_forward(Ridge(), X[:40], Y), "earlier dates"),
    ],
)
def test_mistakes_are_refused(call, message):
    with pytest.raises(mf.MetricForgeError, match=message):
        call()
