"""The charts hold the same numbers as the metrics that they picture."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import trapezoid
from sklearn.calibration import calibration_curve

import metricforge as mf
from metricforge.datasets import make_calls, make_predictions
from metricforge.results.tables import number

PROBA = {"buy": "p_buy", "sell": "p_sell", "no_action": "p_none"}
CALLS: dict[str, Any] = {"y_true": "label", "y_pred": "call"}
OVER_TIME = {"cumulative", "drawdown", "rolling_edge", "rolling_rank_ic"}
OF_RETURNS = {"years", "quantiles", "alignment", *OVER_TIME}
OF_CLASSES = {"years", "confusion", "precision_recall", "roc", "thresholds_buy", "thresholds_sell"}
OF_SCORES = OF_CLASSES | {"reliability"}
BP, PERCENT = 10_000, 100


def drawn(figure: Any, line: int = 0) -> Any:
    return np.array(figure.data[line].y, dtype=float)


def close(expected: Any) -> Any:
    return pytest.approx(np.asarray(expected), rel=5e-4, abs=1e-9)


def test_a_plain_result_gets_every_chart_with_the_metrics_values() -> None:
    frame = make_predictions(10, 400)
    plain = mf.evaluate(frame)
    figures, asked = plain.figures(), mf.evaluate(frame, by="year", rolling=63)
    assert set(figures) == OF_RETURNS
    for name, scale in (("edge", BP), ("rank_ic", 1)):
        assert drawn(figures[f"rolling_{name}"]) == close(asked.table("rolling").loc[name] * scale)
    assert drawn(figures["cumulative"]) == close(plain.daily()["daily_result"].cumsum() * PERCENT)
    assert drawn(figures["alignment"]) == close(plain.alignment()["y_pred"].loc[0:])
    names = ("cumulative", "drawdown", "rolling_edge", "quantiles", "rolling_rank_ic")
    assert [figures[n].layout.yaxis.ticksuffix for n in names] == ["%", "%", " bp", " bp", None]
    buckets = mf.evaluate(frame, ["quantile_return"]).table()["y_pred"]
    assert drawn(figures["quantiles"]) == close((buckets - frame["y_true"].mean()) * BP)
    edges = asked.table("year").loc["edge"].to_numpy()
    texts = [number(edge, plain.metrics["edge"]) for edge in edges]
    assert list(figures["years"].data[0].text[1]) == texts
    assert np.argmax(figures["years"].data[0].z[1]) == edges.argmax()


def test_a_thinned_drawdown_still_reaches_max_drawdown() -> None:
    result = mf.evaluate(make_predictions(2, 6000), ["max_drawdown"])
    falls = drawn(result.figures()["drawdown"])
    assert len(falls) < 500
    assert falls.min() == close(result["max_drawdown"] * PERCENT)


def test_the_card_sets_the_buckets_and_several_outcomes_give_decay() -> None:
    frame = make_predictions(6, 60).assign(later=lambda f: f["y_true"].shift(-6))
    card = mf.Scorecard(metrics=["edge", "quantile_spread"], options={"quantiles": 3})
    result = mf.evaluate(frame, card, y_true=["y_true", "later"])
    figures = result.figures()
    assert list(figures["quantiles"].data[0].x) == [1, 2, 3]
    assert drawn(figures["decay_edge"]) == close(result.decay().loc["edge"] * BP)
    assert figures["decay_edge"].layout.xaxis.title.text == "outcome"


def test_decay_puts_horizons_in_order_and_other_charts_name_theirs() -> None:
    frame = make_predictions(6, 300)
    frame["week"] = frame["y_true"].unstack().rolling(5).sum().shift(-4).stack()
    result = mf.evaluate(frame, ["edge"], y_true=["week", "y_true"])
    decay = result.figures()["decay_edge"]
    axis = decay.layout.xaxis
    assert (axis.title.text, axis.ticktext) == ("horizon (dates)", ("1", "5"))
    assert drawn(decay) == close(result.decay().loc["edge", ["y_true", "week"]] * BP)
    said = result.to_html().count("The outcome is week, with a horizon of 5 dates.")
    assert said == len(OF_RETURNS - {"years"})


def test_outcomes_that_are_no_fractions_keep_their_own_unit() -> None:
    frame = make_predictions(5, 60)[["y_pred", "y_true"]] * 1000
    figure = mf.evaluate(frame).figures()["cumulative"]
    gains = (np.sign(frame["y_pred"]) * frame["y_true"]).groupby("date").mean()
    assert (drawn(figure), figure.layout.yaxis.ticksuffix) == (close(gains.cumsum()), None)


def test_exposures_are_the_cards_and_the_books() -> None:
    frame = make_predictions(20, 60).assign(size=lambda f: f["y_pred"] ** 3)
    card = ["exposure[weak]"]
    result = mf.evaluate(frame, card, position="top", k=4, neutralize=["sector", "size"])
    figure = result.figures()["exposures"]
    rows = frame.join(result.positions().set_index(["date", "symbol"])["weight"])
    gains = (rows["weight"] * rows["y_true"]).groupby("date").sum()
    leanings = [day["weight"].corr(day["size"]) for _, day in rows.groupby("date")]
    assert dict(zip(figure.layout.yaxis.ticktext, figure.data[0].x, strict=True)) == {
        "signal on weak": close(result["exposure[weak]"]),
        "net exposure": 1,
        "beta": close(np.polyfit(rows["y_true"].groupby("date").mean(), gains, 1)[0]),
        "weights on size": close(np.mean(leanings)),
    }


def test_class_charts_agree_with_the_metrics_and_carry_chance_lines() -> None:
    result = mf.evaluate(make_calls(10, 400), proba=PROBA, **CALLS)
    figures = result.figures()
    assert set(figures) == OF_SCORES
    counts = result.confusion_matrix().map("{:,}".format).to_numpy().tolist()
    assert list(map(list, figures["confusion"].data[0].text)) == counts
    roc, steps = figures["roc"].data[0], figures["precision_recall"].data[0]
    assert len(roc.x) < 200
    assert trapezoid(roc.y, roc.x) == pytest.approx(result["roc_auc[buy]"], abs=1e-3)
    assert np.diff(steps.x) @ steps.y[1:] == pytest.approx(result["pr_auc[buy]"], abs=5e-3)
    assert drawn(figures["precision_recall"], 1) == close([result["pr_auc_baseline[buy]"]] * 2)
    assert drawn(figures["roc"], -1).tolist() == [0, 1]


def test_thresholds_and_hovers_tell_what_calling_at_a_score_gives() -> None:
    calls = make_calls(10, 100)
    calls[["p_buy", "p_sell"]] = calls[["p_buy", "p_sell"]].round(3)  # as they are shown
    figures = mf.evaluate(calls, proba=PROBA, returns="return", **CALLS).figures()

    def selling_at(threshold: float) -> list[float]:
        sold, right = calls[calls["p_sell"] >= threshold], calls["label"] == "sell"
        hits = right[sold.index].sum()
        return [hits / len(sold), hits / right.sum(), len(sold), -sold["return"].mean() * BP]

    table = figures["thresholds_sell"]
    assert (list(table), len(table)) == (["precision", "recall", "calls", "edge (bp)"], 10)
    for threshold, row in table.iterrows():
        assert row.tolist() == close(selling_at(float(threshold)))
    steps, roc = figures["precision_recall"].data[2], figures["roc"].data[1]
    for x, y, (threshold, *rest) in [*zip(steps.x, steps.y, steps.customdata, strict=True)][1:]:
        assert [y, x, *rest] == close(selling_at(threshold))
    assert re.findall(r"(\w+)[^:>]*: %\{([^:]+)", roc.hovertemplate.replace("<br>", ">")) == [
        ("threshold", "customdata[0]"),
        ("precision", "customdata[1]"),
        ("recall", "y"),
        ("calls", "customdata[2]"),
        ("edge", "customdata[3]"),
    ]
    threshold, precision, *rest = roc.customdata[20]
    assert [precision, roc.y[20], *rest] == close(selling_at(threshold))


def test_reliability_is_scikit_learns_calibration_curve() -> None:
    calls = make_calls(10, 100)
    line = mf.evaluate(calls, proba=PROBA, **CALLS).figures()["reliability"].data[0]
    is_buy = calls["label"] == "buy"
    observed, predicted = calibration_curve(is_buy, calls["p_buy"], n_bins=10, strategy="quantile")
    assert (list(line.x), list(line.y)) == (close(predicted), close(observed))


def eras() -> pd.DataFrame:
    return make_predictions(5, 60).reset_index().assign(date=np.arange(300) // 5 + 1)


PANEL, LABELS = make_predictions(5, 60), make_calls(5, 60)
SHAPES: dict[str, tuple[Any, dict[str, Any], set[str], str]] = {
    "eras": (eras(), {}, OF_RETURNS - {"years"}, "The dates are eras"),
    "no dates": (PANEL.reset_index(drop=True), {}, set(), "There are no dates"),
    "one symbol": (
        make_predictions(1, 60),
        {},
        OF_RETURNS - {"quantiles", "rolling_rank_ic"} | {"rolling_correlation"},
        "no date has two or more symbols",
    ),
    "one date": (make_predictions(5, 1), {}, {"years", "quantiles", "alignment"}, "on 1 date"),
    "no predictions": (PANEL.assign(y_pred=np.nan), {}, {"years"}, "no scored rows"),
    "no scores": (
        LABELS,
        {"card": "classification", **CALLS},
        {"years", "confusion"},
        "no PR or ROC curves",
    ),
    "no returns": (LABELS, {"proba": PROBA, **CALLS}, OF_SCORES, "need a column of returns"),
    "classes and returns": (
        LABELS,
        {"proba": PROBA, "returns": "return", **CALLS},
        OF_RETURNS | OF_SCORES,
        "Confusion matrix",
    ),
    "scores that are no probabilities": (
        LABELS.assign(p_buy=LABELS["p_buy"] * 9),
        {"card": ["precision", "roc_auc"], "proba": {"buy": "p_buy", "sell": "p_sell"}, **CALLS},
        OF_SCORES,
        "no PR or ROC curves for &#39;no_action",
    ),
    "ranks of one symbol": (
        make_predictions(1, 60),
        {"card": "ranking"},
        OF_RETURNS - {"years", "quantiles", "rolling_rank_ic"} | {"rolling_correlation"},
        "Cumulative result",
    ),
    "ranks of scores": (
        PANEL.assign(y_true=PANEL["y_true"].rank(pct=True)),
        {},
        {"years", "quantiles", "alignment", "rolling_quantile_spread", "rolling_rank_ic"},
        "No profit is drawn",
    ),
    "no true classes": (
        LABELS.drop(columns="label"),
        {"y_pred": "call", "returns": "return"},
        OF_RETURNS,
        "There is no confusion matrix",
    ),
    "band": (PANEL, {"band": 0.001}, OF_RETURNS | OF_CLASSES, "Cumulative result"),
    "train and test": (
        {"train": PANEL[:200], "test": PANEL[200:]},
        {},
        OF_RETURNS - {"years"} | {"years[train]", "years[test]"},
        "gap</th>",
    ),
    "naive baseline": (
        PANEL,
        {"baseline": "always_long", "resamples": 100},
        OF_RETURNS - {"years"} | {"years[y_pred]", "years[always_long]"},
        "Against always_long",
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_only_what_applies_is_drawn(shape: str) -> None:
    data, options, expected, remark = SHAPES[shape]
    result = mf.evaluate(data, **options)
    assert set(result.figures()) == expected
    assert result.to_html().count(remark)


def test_a_loaded_result_draws_its_own_views(tmp_path: Path) -> None:
    mf.evaluate(PANEL, by="year", rolling=10).to_json(tmp_path / "saved.json")
    loaded = mf.load_result(tmp_path / "saved.json")
    assert set(loaded.figures()) == {"years", "rolling_edge", "rolling_rank_ic"}
    assert loaded.to_html().count("saved without its data")
