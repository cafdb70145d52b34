"""The other cards and features, against the libraries that people use for them."""

import importlib.util
import warnings
from functools import partial

import numpy as np
import pandas as pd
import peers
import polars as pl
from shapes import NAMES, calls, panel, to_polars
from timing import Race

import metricforge as mf

SIZES = (("1M rows", 1000, 1000), ("10M rows", 2500, 4000))
CLASSES = {"classes": dict(zip(NAMES, range(3), strict=True)), "proba": {n: n for n in NAMES}}
P, Y = peers.P, peers.Y


def same(result, theirs):
    for name, value in theirs.items():
        np.testing.assert_allclose(result[name], value, rtol=1e-7, err_msg=name)


def classification():
    from rapidstats import metrics as rapid
    from sklearn import metrics as sklearn

    def areas(frame, roc_auc, pr_auc, convert):
        found = {}
        for code, name in enumerate(NAMES):
            truth, score = (
                convert(frame["y_true"].to_numpy() == code),
                convert(frame[name].to_numpy()),
            )
            found[f"roc_auc[{name}]"] = roc_auc(truth, score)
            found[f"pr_auc[{name}]"] = pr_auc(truth, score)
        return found

    for size, dates, symbols in SIZES:
        frame = calls(dates, symbols)
        ours, work = partial(mf.evaluate, frame, **CLASSES), f"classification: {size}"
        six = partial(areas, frame, rapid.roc_auc, rapid.average_precision, pl.Series)
        yield Race(work, ours, {"rapidstats, six AUCs": six}, 2, same)
        six = partial(
            areas, frame, sklearn.roc_auc_score, sklearn.average_precision_score, np.array
        )
        yield Race(work, ours, {"scikit-learn, six AUCs": six}, 10, same)
    auc = partial(mf.evaluate, frame, ["roc_auc", "pr_auc"], **CLASSES)
    yield Race(
        "AUC overall and by 4,000 symbols", partial(auc, by="symbol"), {"overall": auc}, 1 / 3
    )


def ranking():
    from alphalens import performance, utils

    def alphalens(data):
        warnings.simplefilter("ignore")
        data = data.assign(factor_quantile=utils.quantize_factor(data))
        means = performance.mean_return_by_quantile(data, demeaned=False)[0]["1D"]
        return {
            "rank_ic": performance.factor_information_coefficient(data)["1D"].mean(),
            "quantile_spread": means[5] - means[1],
            "quantile_turnover": performance.quantile_turnover(data["factor_quantile"], 5).mean(),
        }

    for size, dates, symbols in SIZES:
        frame = panel(dates, symbols)
        data = frame.set_axis(["factor", "1D"], axis=1).rename_axis(["date", "asset"])
        ours, rival = partial(mf.evaluate, frame, "ranking"), partial(alphalens, data)
        yield Race(f"ranking: {size}", ours, {"alphalens, 3 metrics": rival}, 10, same)
    rows = to_polars(frame)
    daily = rows.lazy().group_by("date").agg(ic=pl.corr(P, Y, method="spearman"))
    rivals = {"Polars": lambda: {"rank_ic": daily.collect()["ic"].mean()}}
    ours = partial(mf.evaluate, frame, ["rank_ic"])
    yield Race("rank_ic: 10M rows", ours, rivals, 2, same)
    if importlib.util.find_spec("factrix"):
        compute_ic = importlib.import_module("factrix.metrics.ic").compute_ic
        named = rows.rename({"symbol": "asset_id", "y_pred": "factor", "y_true": "forward_return"})
        rivals = {"factrix": lambda: {"rank_ic": compute_ic(named)["factor"]["ic"].mean()}}
        yield Race("rank_ic: 10M rows", ours, rivals, 2, same)


def _polars(build):
    return {f"Polars {engine}": partial(build, engine) for engine in ("streaming", "in-memory")}


def other_cards():
    frame = panel(2000, 2500)
    rows, error, result = to_polars(frame).lazy(), P - Y, P.sign() * Y
    previous = P.shift().over("symbol")

    def regression(engine):
        edge, mae, mse = result.mean(), error.abs().mean(), (error**2).mean()
        return (
            rows.select(
                explained_variance=1 - error.var() / Y.var(),
                mae=mae,
                mse=mse,
                medae=error.abs().median(),
                r2=1 - mse / Y.var(ddof=0),
                bias=error.mean(),
                edge_to_noise=edge / (P - previous).abs().mean(),
                edge_to_mae=edge / mae,
            )
            .collect(engine=engine)
            .row(0, named=True)
        )

    def trading(engine):
        traded = (P.sign() - previous.sign().fill_null(0)).abs()
        means = {"win": result > 0, "loss": result < 0, "short": P < 0}
        sums = {name: pl.when(where).then(result).mean() for name, where in means.items()}
        sums |= {"long_wins": ((P > 0) & (Y > 0)).sum(), "longs": (P > 0).sum(), "drift": Y.mean()}
        with_trades = rows.with_columns(traded=traded)
        by_date = with_trades.group_by("date").agg(pl.col("traded").mean(), result=result.mean())
        totals, days = pl.collect_all([rows.select(**sums), by_date.sort("date")], engine=engine)
        m, daily = totals.row(0, named=True), days["result"].to_numpy()
        return {
            "turnover": days["traded"].mean(),
            "payoff_ratio": -m["win"] / m["loss"],
            "accuracy_long": 100 * m["long_wins"] / m["longs"],
            "edge_short_excess": m["short"] + m["drift"],
            "sharpe": daily.mean() / daily.std(ddof=1) * np.sqrt(252),
            "value_at_risk": np.quantile(daily, 0.05),
        }

    for card, build in (("regression", regression), ("trading", trading)):
        yield Race(f"{card}: 5M rows", partial(mf.evaluate, frame, card), _polars(build), 2, same)

    def rolling(engine):
        daily = rows.group_by("date").agg(
            result=result.mean(), ic=pl.corr(P, Y, method="spearman"), size=Y.abs().mean()
        )
        edge = pl.col("result").rolling_mean(63)
        windows = daily.sort("date").select(
            edge=edge,
            capture_ratio=100 * edge / pl.col("size").rolling_mean(63),
            sharpe=edge / pl.col("result").rolling_std(63) * np.sqrt(252),
            rank_ic=pl.col("ic").rolling_mean(63),
        )
        return windows.drop_nulls().collect(engine=engine).to_dict()

    def ours():
        card = ["edge", "capture_ratio", "sharpe", "rank_ic"]
        return mf.evaluate(frame, card, rolling=63).table("rolling")

    yield Race("rolling 63, 4 metrics: 5M rows", ours, _polars(rolling), 2, peers.agree)


@mf.primitive
def goes_long(y_pred):
    return y_pred > 0


@mf.metric(better="higher")
def restated(long=mf.mean("result", where="goes_long"), holding=mf.mean("y_true")):
    return long - holding


def extensions():
    frame = panel(2500, 4000)
    formula = mf.Scorecard(formulas={"restated": "mean(result, where=y_pred > 0) - mean(y_true)"})
    built_in = {
        "the built-in": lambda: {"restated": mf.evaluate(frame, ["edge_long"])["edge_long"]}
    }
    for kind, card in (("formula", formula), ("plugin", [restated])):
        yield Race(
            f"edge_long as a {kind}", partial(mf.evaluate, frame, card), built_in, 1 / 1.2, same
        )


def intervals():
    from arch.bootstrap import CircularBlockBootstrap

    frame = panel(1000, 1000)
    y_pred, y_true = (frame[name].to_numpy().reshape(1000, 1000) for name in ("y_pred", "y_true"))

    def three(result, size):
        edge, wins = result.mean(), np.count_nonzero(result > 0)
        return np.array([100 * wins / np.count_nonzero(result), edge, 100 * edge / size.mean()])

    def arch():
        resampler = CircularBlockBootstrap(42, np.sign(y_pred) * y_true, np.abs(y_true), seed=0)
        return resampler.conf_int(three, 1000, method="percentile")

    def alike(result, theirs):
        names = ["accuracy", "edge", "capture_ratio"]
        ours = result.to_frame().set_index("metric").loc[names, ["low", "high"]].to_numpy().T
        assert (np.abs(ours - theirs) < 0.15 * (theirs[1] - theirs[0])).all()  # other draws

    ours = partial(mf.evaluate, frame, ci=0.95)
    yield Race("standard, 1,000 resamples: 1M rows", ours, {"arch, 3 metrics": arch}, 10, alike)


def models():
    frame, random = panel(1000, 1000), np.random.default_rng(3)
    names = [f"model_{i}" for i in range(100)]
    frame = frame.join(
        pd.DataFrame({n: random.normal(0, 0.004, len(frame)) for n in names}, frame.index)
    )

    def singly():
        return pd.concat([mf.evaluate(frame, y_pred=name).table() for name in names], axis=1)

    def together():
        return mf.evaluate(frame, y_pred=names).table()

    work, check = "standard: 100 models, 1M rows", pd.testing.assert_frame_equal
    yield Race(work, together, {"100 single runs": singly}, 1 / 0.6, check)


def scorers():
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import Ridge
    from sklearn.metrics import check_scoring
    from sklearn.pipeline import make_pipeline

    data = mf.datasets.make_panel(1000, 1000)
    X, y = data[mf.datasets.FEATURES], data["y_true"]
    model = Ridge().fit(X, y)
    scoring = {
        "explained_variance": "explained_variance",
        "neg_mae": "neg_mean_absolute_error",
        "neg_mse": "neg_mean_squared_error",
        "neg_rmse": "neg_root_mean_squared_error",
        "neg_medae": "neg_median_absolute_error",
        "r2": "r2",
    }
    ours = mf.make_card_scorer([name.removeprefix("neg_") for name in scoring])
    rival = {"scikit-learn": partial(check_scoring(model, scoring), model, X, y)}
    yield Race("a scorer of 6 errors: 1M rows", partial(ours, model, X, y), rival, 2, same)
    fold = mf.datasets.make_panel(100, 20)
    for keys, rows in (("in the index", fold), ("as columns", fold.reset_index())):
        X, y = rows.drop(columns="y_true"), rows["y_true"]
        features = make_column_transformer(("passthrough", mf.datasets.FEATURES))
        model = make_pipeline(features, Ridge()).fit(X, y)
        rival = {"scikit-learn": partial(check_scoring(model, scoring), model, X, y)}
        work = f"a scorer of 6 errors: 2,000 rows, keys {keys}"
        yield Race(work, partial(ours, model, X, y), rival, 1, same)


def early_stopping():
    frame = panel(400, 500)
    y_true, y_pred = (frame[name].to_numpy() for name in ("y_true", "y_pred"))
    dates = frame.index.codes[0]

    def usual():
        by_date = pd.DataFrame({"y": y_true, "p": y_pred}).groupby(dates)
        return by_date.apply(lambda rows: rows["p"].corr(rows["y"], method="spearman")).mean()

    def tuned():
        ranks = pd.DataFrame({"y": y_true, "p": y_pred}).groupby(dates).rank()
        return ranks.groupby(dates).corr().xs("p", level=1)["y"].mean()

    metric = mf.make_eval_metric("rank_ic", frame.index)
    rivals = {"pandas groupby, apply": usual, "pandas groupby, rank": tuned}
    work, check = "rank_ic in an early-stopping round: 200,000 rows", np.testing.assert_allclose
    yield Race(work, lambda: -metric(y_true, y_pred), rivals, 5, check)
