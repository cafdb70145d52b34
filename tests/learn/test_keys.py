"""Keys in columns, and further columns given as Series."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LassoCV, Ridge
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import metricforge as mf

FEATURES = mf.datasets.FEATURES
PANEL = mf.datasets.make_panel(6, 90).sample(frac=1, random_state=0)
X, Y = PANEL[FEATURES], PANEL["y_true"]
FLAT, y = X.reset_index(), Y.to_numpy()
ODD = {"date": "when", "symbol": "permno"}
FORMS = {
    "index": (X, {}),
    "columns": (FLAT, {}),
    "aliases": (FLAT.rename(columns={"date": "Timestamp", "symbol": "ticker"}), {}),
    "text": (FLAT.astype({"date": str}), {}),
    "dated": (X.reset_index("symbol"), {}),
    "by symbol": (X.reset_index("date"), {}),
    "named": (FLAT.rename(columns=ODD), ODD),
    "named levels": (X.rename_axis(index=ODD), ODD),
    "polars": (pl.from_pandas(FLAT).with_columns(pl.col("date").cast(pl.Date)), {}),
    "arrow": (pa.Table.from_pandas(FLAT), {}),
}
every_form = pytest.mark.parametrize(("table", "names"), FORMS.values(), ids=FORMS)
MARKET = pd.Series(np.random.default_rng(0).normal(0, 0.01, 90), X.index.levels[0])
WEIGHTS = pd.Series(np.random.default_rng(1).uniform(0, 2, len(X)), X.index)
DAILY = (np.sign(X["steady"]) * Y).groupby("date").mean()


class Steady(RegressorMixin, BaseEstimator):
    def predict(self, X):
        return np.asarray(X["steady"])


def rank_ic(signal):
    pairs = pd.DataFrame({"signal": signal, "y": Y}).groupby("date")
    return pairs.corr("spearman").xs("signal", level=1)["y"].mean()


def walk(model, table=X, outcomes=y, **options):
    return mf.walk_forward(model, table, outcomes, 40, horizon=1, **options)


@every_form
def test_a_scorer_finds_the_keys_and_spreads_a_series_over_them(table, names):
    assert mf.make_scorer("rank_ic", **names)(Steady(), table, y) == approx(rank_ic(X["steady"]))
    scorer = mf.make_scorer("alpha", benchmark=MARKET[::-1], periods_per_year=252, **names)
    assert scorer(Steady(), table, y) == approx(252 * np.polyfit(MARKET, DAILY, 1)[1])


@every_form
def test_the_splitter_finds_the_keys(table, names):
    dates = FLAT["date"].rank(method="dense").to_numpy()
    train, test = next(mf.DateSplit(2, **names).split(table, y))
    assert (set(dates[train]), set(dates[test])) == ({*range(1, 30)}, {*range(31, 61)})


@every_form
def test_walk_forward_keeps_the_keys_from_the_estimator(table, names):
    found = walk(Ridge(), table, sample_weight=WEIGHTS.sort_index(), **names)
    days = X.index.codes[0]
    model = Ridge().fit(X[days < 79], Y[days < 79], sample_weight=WEIGHTS[days < 79])
    assert found["y_pred"][days[days >= 40] >= 80].to_numpy() == approx(
        model.predict(X[days >= 80])
    )
    expected = rank_ic(pd.Series(found["y_pred"].to_numpy(), X.index[days >= 40]))
    assert mf.evaluate(found, ["rank_ic"])["rank_ic"] == approx(expected)


@pytest.mark.parametrize(
    "first",
    [
        make_column_transformer(("drop", ["date", "symbol"]), remainder="passthrough"),
        make_column_transformer(("drop", [0, 1]), remainder="passthrough"),
        make_column_transformer(("drop", ["symbol"]), remainder="passthrough"),
        make_column_transformer(("passthrough", FEATURES)),
        FunctionTransformer(lambda table: table.drop(columns=["date", "symbol"])),
    ],
)
def test_a_pipeline_may_drop_the_keys_itself(first):
    found = walk(make_pipeline(first, Ridge()), FLAT)
    assert found["y_pred"].to_numpy() == approx(walk(Ridge())["y_pred"].to_numpy())


def test_keys_may_be_in_columns_and_in_an_index_too():
    expected = walk(Ridge()).to_numpy()
    assert walk(Ridge(), FLAT, Y.sort_index()).to_numpy() == approx(expected)
    assert walk(Ridge(), FLAT.set_axis(X.index)).to_numpy() == approx(expected)


def test_a_pipeline_may_use_a_key():
    first = make_column_transformer((OneHotEncoder(), ["symbol"]), remainder="passthrough")
    by_hand = X.join(pd.get_dummies(FLAT["symbol"]).set_axis(X.index))
    found = walk(make_pipeline(first, Ridge()), FLAT)
    assert found["y_pred"].to_numpy() == approx(walk(Ridge(), by_hand)["y_pred"].to_numpy())


def test_a_search_inside_the_walk_still_has_the_keys():
    scorer, folds = mf.make_scorer("rank_ic"), mf.DateSplit(2, horizon=1)
    search = GridSearchCV(Ridge(), {"alpha": [1]}, scoring=scorer, cv=folds, error_score="raise")
    assert walk(search, FLAT)["y_pred"].to_numpy() == approx(walk(Ridge())["y_pred"].to_numpy())


def test_numbers_with_the_name_of_a_key_stay_features():
    era = np.arange(len(X)) % 5
    assert walk(Ridge(), X.assign(era=era)).equals(walk(Ridge(), X.assign(other=era)))
    table = X.reset_index(drop=True).assign(day=era)
    assert mf.make_scorer("mae")(Steady(), table, y) == approx(-abs(X["steady"] - Y).mean())
    with pytest.warns(UserWarning, match="not used as keys"):
        found = mf.make_card_scorer("core")(Steady(), table, y)
    assert found["edge"] == approx(DAILY.mean())


def test_weights_reach_a_pipelines_last_step_and_are_no_feature():
    model = make_pipeline(StandardScaler(), Ridge())
    found = walk(model, X.assign(w=WEIGHTS), sample_weight="w")
    days = X.index.codes[0]
    model.fit(X[days < 79], Y[days < 79], ridge__sample_weight=WEIGHTS[days < 79])
    assert found["y_pred"][days[days >= 40] >= 80].to_numpy() == approx(
        model.predict(X[days >= 80])
    )
    with config_context(enable_metadata_routing=True):
        model[0].set_fit_request(sample_weight=False)
        model[1].set_fit_request(sample_weight=True)
        assert walk(model, sample_weight=WEIGHTS.to_numpy()).equals(found)


def test_series_serve_as_costs_exposures_and_filters():
    fold = np.flatnonzero(X.index.codes[0] < 50)
    table, signal = FLAT.iloc[fold], X["steady"].iloc[fold]
    sector = pd.Series(list("aaabbb"), X.index.levels[1].rename(None))
    groups = [table["date"].to_numpy(), table["symbol"].map(sector).to_numpy()]
    scorer = mf.make_scorer("rank_ic", neutralize="sector", sector=sector)
    expected = rank_ic(signal - signal.groupby(groups).transform("mean"))
    assert scorer(Steady(), table, y[fold]) == approx(expected)
    for name, values in (("size", WEIGHTS.swaplevel()), ("cost", WEIGHTS.reset_index(drop=True))):
        scorer = mf.make_scorer("edge", where=f"{name} > 1", **{name: values})
        expected = (np.sign(signal) * Y)[lambda s: WEIGHTS.reindex(s.index) > 1].mean()
        assert scorer(Steady(), table, y[fold]) == approx(expected)
    costs = (mf.make_scorer("net_edge", cost=cost) for cost in (0.001, 0 * MARKET + 0.001))
    assert next(costs)(Steady(), table, y[fold]) == approx(next(costs)(Steady(), table, y[fold]))


def test_estimators_that_split_an_array_take_the_dates_up_front():
    folds = list(mf.DateSplit(3).split(X, Y))
    for dates in (X.index, FLAT["date"]):
        ours, theirs = (LassoCV(cv=cv).fit(X, Y) for cv in (mf.DateSplit(3, date=dates), folds))
        assert ours.mse_path_ == approx(theirs.mse_path_)
    ours, theirs = (
        RFECV(Ridge(), cv=cv).fit(X, Y) for cv in (mf.DateSplit(3, date=X.index), folds)
    )
    assert ours.cv_results_["mean_test_score"] == approx(theirs.cv_results_["mean_test_score"])


def test_groups_are_routed_to_the_splitter():
    expected = cross_validate(Ridge(), X, Y, cv=mf.DateSplit(2))["test_score"]
    with config_context(enable_metadata_routing=True):
        params = {"groups": FLAT["date"]}
        found = cross_validate(Ridge(), X.to_numpy(), y, cv=mf.DateSplit(2), params=params)
    assert found["test_score"] == approx(expected)


def score(metric, table=X, **options):
    return mf.make_scorer(metric, **options)(Steady(), table, y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: score("alpha", benchmark=MARKET[1:]), r"no value for 6 rows.*\(2018-01-01\)"),
        (lambda: score("alpha", benchmark=MARKET.tz_localize("UTC")), "no value for 540 rows"),
        (lambda: score("alpha", benchmark=pd.concat([MARKET, MARKET])), "repeats"),
        (lambda: walk(Ridge(), pd.concat([FLAT, FLAT["date"]], axis=1)), "repeats the name 'date'"),
        (lambda: score("alpha", benchmark=MARKET.reset_index(drop=True)), "cannot be matched"),
        (lambda: mf.make_scorer("alpha", benchmark=y), "Pass a pandas Series"),
        (lambda: mf.make_scorer("alpha", benchmrk=MARKET), "Did you mean 'benchmark'"),
        (lambda: mf.make_scorer("net_edge", cots=0.1), "Did you mean 'cost'"),
        (lambda: score("rank_ic", neutralize="sector"), "a Series by that name"),
        (lambda: score("sharpe", position="quantil"), "no rule 'quantil'. Did you mean 'quantile'"),
        (lambda: score("sharpe", FLAT.rename(columns=ODD)), "date= and symbol="),
        (lambda: LassoCV(cv=mf.DateSplit()).fit(X, Y), r"DateSplit\(date=X.index\)"),
        (lambda: next(mf.DateSplit(date=X.index[1:]).split(X)), "539 dates were given"),
        (lambda: walk(KNeighborsRegressor(), sample_weight=WEIGHTS), "takes no sample_weight"),
        (lambda: walk(Ridge(), sample_weight=y[1:]), "one weight for each row"),
        (lambda: walk(Ridge(), sample_weight="w"), "no column 'w'"),
    ],
)
def test_mistakes_are_refused(call, message):
    with pytest.raises(mf.MetricForgeError, match=message):
        call()
