"""`make_eval_metric` in the real LightGBM and XGBoost, and a result in Optuna and MLflow."""

import pickle
import subprocess
import sys

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from sklearn.metrics import average_precision_score, mean_absolute_error, roc_auc_score

import metricforge as mf

PANEL = mf.datasets.make_panel(symbols=20, dates=200)
TRAIN, VALID = PANEL.iloc[:3000], PANEL.iloc[3000:].sample(frac=1, random_state=0)
X, XV = TRAIN[mf.datasets.FEATURES], VALID[mf.datasets.FEATURES]
Y, YV = TRAIN["y_true"], VALID["y_true"]
SMALL = {"n_estimators": 40, "n_jobs": 1, "learning_rate": 0.3}


def spearman_by_date(predictions):
    frame = VALID.assign(p=predictions)[["p", "y_true"]]
    return frame.groupby("date").corr("spearman").xs("p", level=1)["y_true"].mean()


def fitted(model, metric, y=Y, valid=YV, **options):
    callbacks = [lgb.early_stopping(5, verbose=False)]
    model.set_params(**SMALL, metric="None", verbose=-1)
    return model.fit(
        X, y, eval_X=XV, eval_y=valid, eval_metric=metric, callbacks=callbacks, **options
    )


def test_lightgbm_stops_at_the_highest_rank_ic():
    model = fitted(lgb.LGBMRegressor(), mf.make_eval_metric("rank_ic", index=XV.index))
    seen = model.evals_result_["valid_0"]["rank_ic"]
    assert model.best_iteration_ == np.argmax(seen) + 1 == len(seen) - 5
    assert max(seen) == pytest.approx(spearman_by_date(model.predict(XV)), abs=1e-6)


def test_xgboost_stops_at_the_highest_rank_ic_and_pickles():
    metric = mf.make_eval_metric("rank_ic", index=[X.index, XV.index.to_frame(index=False)])
    model = xgb.XGBRegressor(**SMALL, eval_metric=metric, early_stopping_rounds=5)
    model.fit(X, Y, eval_set=[(X, Y), (XV, YV)], verbose=False)
    seen = -np.array(model.evals_result()["validation_1"]["neg_rank_ic"])
    assert model.best_iteration == seen.argmax()
    again = pickle.loads(pickle.dumps(model))
    assert seen.max() == pytest.approx(spearman_by_date(again.predict(XV)), abs=1e-5)


def test_the_native_interfaces_with_weights_and_a_loss():
    weights, metric = np.arange(1.0, len(XV) + 1), mf.make_eval_metric("mae", index=XV.index)
    seen, settings = {}, {"verbose": -1, "metric": "None", "num_threads": 1}
    sets, keep = [lgb.Dataset(XV, YV, weight=weights)], [lgb.record_evaluation(seen)]
    booster = lgb.train(settings, lgb.Dataset(X, Y), 3, sets, feval=metric, callbacks=keep)
    wanted = mean_absolute_error(YV, booster.predict(XV), sample_weight=weights)
    assert seen["valid_0"]["mae"][-1] == pytest.approx(wanted, rel=1e-5)
    valid = xgb.DMatrix(XV, YV, weight=weights)
    options = {"evals": [(valid, "v")], "evals_result": seen, "verbose_eval": False}
    booster = xgb.train({"nthread": 1}, xgb.DMatrix(X, Y), 3, custom_metric=metric, **options)
    wanted = mean_absolute_error(YV, booster.predict(valid), sample_weight=weights)
    assert seen["v"]["loss_mae"][-1] == pytest.approx(wanted, abs=1e-6)


def test_classifiers_are_scored_by_their_probabilities():
    labels, valid = ((y > 0.005) * 1 + (y >= -0.005) for y in (Y, YV))
    classes = {"buy": 2, "sell": 0, "no_action": 1}
    metric = mf.make_eval_metric("pr_auc[sell]", XV.index, classes=classes)
    model = fitted(lgb.LGBMClassifier(), metric, labels, valid)
    wanted = average_precision_score(valid == 0, model.predict_proba(XV)[:, 0])
    assert model.best_score_["valid_0"]["pr_auc[sell]"] == pytest.approx(wanted)
    model = fitted(lgb.LGBMClassifier(), mf.make_eval_metric("roc_auc", XV.index), Y > 0, YV > 0)
    wanted = roc_auc_score(YV > 0, model.predict_proba(XV)[:, 1])
    assert model.best_score_["valid_0"]["roc_auc[1]"] == pytest.approx(wanted)
    metric = mf.make_eval_metric("rank_ic", XV.index, classes=classes, returns=PANEL["y_true"])
    model = fitted(lgb.LGBMClassifier(), metric, labels, valid)
    wanted = spearman_by_date(model.predict_proba(XV) @ [-1, 0, 1])
    assert model.best_score_["valid_0"]["rank_ic"] == pytest.approx(wanted)


def test_a_constant_first_round_is_the_worst_and_not_nan():
    metric = mf.make_eval_metric("rank_ic", XV.index)
    assert metric(YV, np.zeros(len(YV)), None, None) == ("rank_ic", -np.inf, True)
    assert metric(YV, YV, None, None)[1] == pytest.approx(1)


def test_mistakes_are_named():
    with pytest.raises(mf.MetricForgeError, match="Did you mean 'rank_ic'"):
        mf.make_eval_metric("rank_ix", XV.index)
    metric = mf.make_eval_metric("edge", XV.index)
    with pytest.raises(mf.MetricForgeError, match=r"3,000 rows.*a list"):
        metric(Y, Y)
    metric(YV, YV)
    with pytest.raises(mf.MetricForgeError, match="different outcomes"):
        metric(-YV, YV)
    with pytest.raises(mf.MetricForgeError, match="rising order"):
        mf.make_eval_metric("mcc", XV.index, classes=["sell", "buy"])(YV > 0, YV > 0)


def test_neither_library_is_imported():
    code = "import sys, metricforge; metricforge.make_eval_metric; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert b"metricforge.learn.rounds" in loaded
    assert not {b"lightgbm", b"xgboost"} & set(loaded.split())


def test_mlflow_takes_the_flat_values_whatever_the_names(here):
    import mlflow

    calls = mf.datasets.make_calls(dates=60).replace({"buy": "a/b [%]", "sell": "macro"})
    models = {"..": calls, "x:y=1": calls.iloc[:200]}
    result = mf.evaluate(models, "classification", y_true="label", y_pred="call", ci=0.9)
    flat = result.to_dict()
    assert len(flat) == 2 * 3 * len(result.metrics)
    assert flat["x_y_1/mcc"] == result["mcc", "x:y=1"]
    mlflow.set_tracking_uri(f"sqlite:///{here}/runs.db")
    with mlflow.start_run() as run:
        mlflow.log_metrics(flat)
    assert mlflow.get_run(run.info.run_id).data.metrics == pytest.approx(flat, nan_ok=True)
