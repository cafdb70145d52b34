"""Walking real rankers forward, against fitting them by hand."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import metricforge as mf

lightgbm, xgboost = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")

PANEL = mf.datasets.make_panel(8, 50).sample(frac=0.9, random_state=0)
X = PANEL[mf.datasets.FEATURES]
GRADES = PANEL["y_true"].groupby("date").rank().astype(int)
DAYS = X.index.codes[0]
BY_DATE = pd.Series(np.linspace(0.1, 2, 50), X.index.levels[0])
TRAIN = np.flatnonzero(DAYS < 29)[np.argsort(DAYS[DAYS < 29], kind="stable")]
LIGHT = lightgbm.LGBMRanker(n_estimators=3, min_child_samples=5, n_jobs=1, verbose=-1)
XG = xgboost.XGBRanker(n_estimators=3, n_jobs=1)


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("ranker", "groups", "weights"),
    [
        (LIGHT, {"group": np.bincount(DAYS[TRAIN])}, BY_DATE.to_numpy()[DAYS[TRAIN]]),
        (XG, {"qid": DAYS[TRAIN]}, BY_DATE.to_numpy()[:29]),
    ],
    ids=["lightgbm", "xgboost"],
)
def test_a_ranker_gets_each_date_as_a_group(ranker, groups, weights, piped):
    model = make_pipeline("passthrough", ranker) if piped else ranker
    found = mf.walk_forward(model, X.reset_index(), GRADES.to_numpy(), 30, sample_weight=BY_DATE)
    by_hand = clone(ranker).fit(X.iloc[TRAIN], GRADES.iloc[TRAIN], sample_weight=weights, **groups)
    assert found["y_pred"].nunique() > 5
    assert found["y_pred"].to_numpy() == approx(by_hand.predict(X[DAYS >= 30]))


def test_a_ranker_that_weighs_dates_refuses_weights_by_row():
    with pytest.raises(mf.MetricForgeError, match="one weight for each date"):
        mf.walk_forward(XG, X, GRADES, 30, sample_weight=np.arange(len(X)))
