"""Data that defeats plain resampling, or flatters the best of many models.

Each case makes one seeded history, and says for each of its metrics whether the answer was wrong:
1 or 0, or NaN where no answer was given.
"""

from functools import cache
from statistics import NormalDist

import numpy as np
import pandas as pd
import simulation
from sklearn import metrics

import metricforge as mf

RISKS = ["volatility", "expected_shortfall", "value_at_risk", "mse", "mae", "medae"]
SHARES = ["precision[buy]", "recall[buy]", "mcc"]
RARE = 0.02
DAILY = {"horizon": 1, "periods_per_year": 252, "threads": 1}


def error_rates(case, runs):
    """For each metric, the share of the answers that were wrong, and of runs without one."""
    wrong = pd.DataFrame([case(seed) for seed in range(runs)], dtype=float)
    return pd.DataFrame({"wrong": wrong.mean(), "withheld": wrong.isna().mean()})


def missed(found, truth):
    inside = (found["low"] <= truth) & (truth <= found["high"])
    return dict(zip(found["metric"], (1.0 - inside).where(found["low"].notna()), strict=True))


def intervals(frame, metrics, seed, **options):
    return mf.evaluate(frame, metrics, ci=0.95, seed=seed, **options).to_frame()


def dated(symbols=1, **columns):
    date, symbol = np.divmod(np.arange(len(columns["y_true"])), symbols)
    return pd.DataFrame({"date": date, "symbol": symbol, **columns})


def scored(y_true, predictions, seed):
    models = {f"m{i}": column for i, column in enumerate(predictions)}
    frame = dated(y_true=y_true, **models)
    return mf.evaluate(frame, ["edge"], y_pred=list(models), seed=seed, **DAILY)


def moving_sums(random, dates, overlap):
    return np.convolve(random.normal(size=dates + overlap - 1), np.ones(overlap), "valid")


def ordinary_panel(seed, dates, overlap):
    """Beside each metric of one model, its gap to an equal model, which is truly 0."""
    options = {"baseline": "b", "ci": 0.95, "seed": seed, "periods_per_year": 252, "threads": 1}
    frame, truth = simulation.overlapping(dates, overlap, seed), simulation.truth()
    result = mf.evaluate(frame, simulation.METRICS, y_pred=["a", "b"], **options)
    truth = truth.to_numpy() / np.where(truth.index == "sharpe", np.sqrt(overlap), 1)
    gaps = {f"{name} gap": wrong for name, wrong in missed(result.comparison(), 0).items()}
    return missed(result.to_frame().iloc[: len(truth)], truth) | gaps


def lucky_winners(seed, copies=False):
    """The best 5 of 100 worthless models, or the best and four near copies of it."""
    random = np.random.default_rng(seed)
    y_true, predictions = random.normal(0, 0.01, 1000), random.normal(size=(100, 1000))
    best = predictions[np.argsort(-np.sign(predictions) @ y_true)[:5]]
    if copies:
        best[1:] = best[0] + random.normal(0, 0.1, (4, 1000))
    found = scored(y_true, best, seed).deflated_sharpe(trials=100)
    return {"deflated_sharpe": found["deflated_sharpe"].max() > 0.95}


def real_winner(seed):
    """A true Sharpe ratio of 3, beside one worthless model."""
    random = np.random.default_rng(seed)
    good, worthless = random.normal(size=(2, 1000))
    y_true = 0.01 * (3 / np.sqrt(252) * np.sign(good) + random.normal(size=1000))
    found = scored(y_true, [good, worthless], seed).deflated_sharpe(trials=50)
    return {"deflated_sharpe": found["deflated_sharpe"][0] <= 0.95}


def equal_models(seed, models):
    random = np.random.default_rng(seed)
    result = scored(random.normal(0, 0.01, 250), random.normal(size=(models, 250)), seed)
    return {"edge": not result.model_confidence_set("edge")["included"].all()}


def undated_series(seed, horizon=None):
    random = np.random.default_rng(seed)
    y_true, y_pred = (moving_sums(random, 1000, 20) for _ in range(2))
    frame = pd.DataFrame({"y_true": y_true, "y_pred": y_pred})
    return missed(intervals(frame, ["edge"], seed, horizon=horizon, threads=1), 0)


def undated_panel(seed, symbols=20):
    """250 dates in order, on which the outcomes share one factor and the predictions another."""
    shocks = np.random.default_rng(seed).normal(size=(2, 250, symbols + 1))
    y_true, y_pred = (shocks[..., 1:] + shocks[..., :1]).reshape(2, -1)
    frame = pd.DataFrame({"y_true": y_true, "y_pred": y_pred})
    return missed(intervals(frame, ["edge"], seed, threads=1), 0)


def classified(is_true, is_called, symbols=1):
    labels = [np.where(flags, "buy", "none") for flags in (is_true, is_called)]
    return dated(symbols, y_true=labels[0], y_pred=labels[1])


def rare_class(seed, precision):
    """2% of 2,500 rows are of the class and 2% are called, so recall equals precision."""
    random = np.random.default_rng(seed)
    is_true = random.random(2500) < RARE
    chances = np.where(is_true, precision, RARE * (1 - precision) / (1 - RARE))
    frame = classified(is_true, random.random(2500) < chances, symbols=5)
    truth = np.array([precision, precision, (precision - RARE) / (1 - RARE)])
    return missed(intervals(frame, SHARES, seed, **DAILY), truth)


def calls_in_bursts(seed):
    """About 50 calls, made five at a time. They are right or wrong together, 90% of them right."""
    random = np.random.default_rng(seed)
    is_called = random.random(500) < RARE
    is_true = random.random(500) < np.where(is_called, 0.9, 0.002)
    frame = classified(is_true.repeat(5), is_called.repeat(5), symbols=5)
    return missed(intervals(frame, ["precision[buy]"], seed, **DAILY), 0.9)


def scored_calls(seed, overlap, share, dates=500, symbols=24):
    """Two equal classifiers. Classes and errors each share a market, and last `overlap` dates."""
    random = np.random.default_rng(seed)
    shocks = random.normal(size=(3, dates + overlap - 1, symbols + 1))
    sums = np.lib.stride_tricks.sliding_window_view(shocks, overlap, axis=1).sum(axis=3)
    move, *errors = (0.8 * sums[..., 1:] + 0.6 * sums[..., :1]).reshape(3, -1) / overlap**0.5
    is_buy = move > NormalDist().inv_cdf(1 - share)
    return is_buy, [1 / (1 + np.exp(-0.5 * move - error)) for error in errors]


@cache
def true_areas(share):
    is_buy, (scores, _) = scored_calls(10**6, 1, share, 500_000, 4)
    return [
        area(is_buy, scores) for area in (metrics.roc_auc_score, metrics.average_precision_score)
    ]


def many_scores(seed, overlap, share):
    """Enough rows for the AUCs to take their spread from folds."""
    is_buy, scores = scored_calls(seed, overlap, share)
    labels = classified(is_buy, is_buy, symbols=24)
    tables = {
        m: labels.assign(proba_buy=p, proba_none=1 - p) for m, p in zip("ab", scores, strict=True)
    }
    options = DAILY | {"horizon": overlap, "baseline": "b", "ci": 0.95, "seed": seed}
    result = mf.evaluate(tables, ["roc_auc[buy]", "pr_auc[buy]"], **options)
    gaps = {f"{name} gap": wrong for name, wrong in missed(result.comparison(), 0).items()}
    return missed(result.to_frame().iloc[:2], np.array(true_areas(share))) | gaps


def garch(seed, dates=500):
    """GARCH(0.09, 0.89) returns with normal shocks, and a small constant forecast."""
    variance, returns = 1.0, []
    for shock in np.random.default_rng(seed).normal(size=dates + 500).tolist():
        returns.append(shock * variance**0.5)
        variance = 0.02 + 0.09 * returns[-1] ** 2 + 0.89 * variance
    return dated(y_true=0.01 * np.array(returns[500:]), y_pred=0.0005)


@cache
def true_risks():
    return mf.evaluate(garch(10**6, 2_000_000), RISKS, **DAILY).to_frame()["value"]


def clustered_risk(seed):
    return missed(intervals(garch(seed), RISKS, seed, **DAILY), true_risks())


def steady_risk(seed):
    return missed(mf.evaluate(garch(seed), RISKS, seed=seed, **DAILY).degradation(), 0)


def long_horizon(seed):
    """Always long, on a year of outcomes that each span a quarter."""
    y_true = 0.01 * moving_sums(np.random.default_rng(seed), 252, 63)
    frame = dated(y_true=y_true, y_pred=1.0)
    return missed(intervals(frame, ["edge"], seed, **DAILY | {"horizon": 63}), 0)


def staircase(seed, slope, dates=60):
    """Every bucket truly earns more than the one below."""
    y_pred, noise = np.random.default_rng(seed).normal(size=(2, dates * 10))
    frame = dated(10, y_true=0.01 * (slope * y_pred + noise), y_pred=y_pred)
    return missed(intervals(frame, ["monotonicity"], seed, **DAILY), 1)


def gated_noise(seed):
    """Whether any of 50 worthless models passes a gate on the low end of its edge."""
    random = np.random.default_rng(seed)
    models = {f"m{i}": random.normal(size=500) for i in range(50)}
    frame = dated(y_true=random.normal(0, 0.01, 500), **models)
    card = mf.Scorecard(metrics=["edge"], gates=[{"metric": "edge", "min": 0, "on": "low"}])
    return {"edge": mf.evaluate(frame, card, y_pred="m*", seed=seed, **DAILY).gates["passed"].any()}


def claimed_noise(seed):
    """Whether the opening sentences claim an edge for the best of 100 worthless models."""
    random = np.random.default_rng(seed)
    result = scored(random.normal(0, 0.01, 500), random.normal(size=(100, 500)), seed)
    assert "from luck" in result.findings[1] or "wrong way" in result.findings[1]
    return {"edge": "stands out from luck" in result.findings[1]}


def watched(seed, overlap=1, clustered=False, edge=0.0):
    """Three years of daily looks at five symbols that share a market. `edge` is a Sharpe ratio."""
    random, dates = np.random.default_rng(seed), 756
    size = dates + overlap - 1
    market = garch(seed, size)["y_true"].to_numpy() if clustered else random.normal(0, 0.01, size)
    returns = market[:, None] * (1 + random.normal(size=(size, 5))) + edge * 0.011 / 252**0.5
    y_true = np.lib.stride_tricks.sliding_window_view(returns, overlap, axis=0).sum(axis=2)
    frame = dated(5, y_true=y_true.ravel(), y_pred=1.0)
    return mf.evaluate(frame, ["edge", "sharpe", "accuracy"], **DAILY | {"horizon": overlap})


def nightly_looks(seed, **kind):
    """Whether the ends ever leave out the truth, on either side."""
    result, found = watched(seed, **kind), {}
    for name, metric in result.metrics.items():
        looks = result.monitor(name)
        found[name] = ((looks["low"] > metric.chance) | (looks["high"] < metric.chance)).any()
    return found
