"""The leaderboard, the models' correlation, and legends of long names."""

import numpy as np
import pytest

import metricforge as mf
from metricforge.datasets import make_predictions
from metricforge.drawing import LONG_NAME, short_names

NAMES = [f"lgbm_depth{d}_lr0.05_features_v3_seed{s}" for d in (4, 6, 8) for s in (1, 2, 10, 11)]
PANEL = make_predictions(10, 300)
NOISE = np.random.default_rng(0).normal(0, 0.0005, (len(NAMES), len(PANEL)))
FRAME = PANEL.assign(**{n: PANEL["y_pred"] * i / 11 + NOISE[i] for i, n in enumerate(NAMES)})


def test_twelve_models_are_ranked_compared_and_told_apart():
    result = mf.evaluate(FRAME, ["edge"], y_pred=NAMES)
    figures, board = result.figures(), result.leaderboard("edge")
    gains = np.sign(FRAME[NAMES]).mul(FRAME["y_true"], axis=0).groupby("date").mean()
    edges = gains.mean().sort_values(ascending=False)
    (dots,), labels = figures["leaderboard"].data, figures["leaderboard"].layout.yaxis.ticktext
    assert dots.x == pytest.approx(10_000 * edges.to_numpy(), rel=1e-5)
    assert [text.split("<br>")[0] for text in dots.text] == [*edges.index]
    assert list(labels) == [f"…{n.split('_')[1]}…{n.split('_')[-1]}" for n in edges.index]
    assert np.add(dots.x, dots.error_x.array) == pytest.approx(10_000 * board["high"], abs=1e-3)
    filled = [symbol == "circle" for symbol in dots.marker.symbol]
    assert filled == list(board["p_adjusted"] < 0.05)
    assert 0 < sum(filled) < len(NAMES)
    alike = np.array(figures["model_correlation"].data[0].z)
    assert alike == pytest.approx(gains[edges.index].corr().to_numpy(), abs=1e-3)
    for name in ("cumulative", "drawdown", "rolling_edge", "quantiles", "alignment"):
        assert len({line.name for line in figures[name].data}) == 6
        for line, model in zip(figures[name].data, edges.index, strict=False):
            assert len(line.name) < 20
            assert f"<extra>{model}</extra>" in line.hovertemplate


def test_two_models_and_a_baseline_have_no_leaderboard():
    result = mf.evaluate(PANEL[:300], ["edge"], y_pred=["y_pred", "weak"], baseline="always_long")
    assert not {"leaderboard", "model_correlation"} & set(result.figures())


@pytest.mark.parametrize(
    "names",
    [
        [*NAMES, "always_long"],
        [NAMES[0], NAMES[0] + "_tuned"],
        ["gradient_boosting_a_then_b", "gradient_boosting_b_then_a"],
        ["x" * 60, "y" * 60],
    ],
)
def test_short_names_are_distinct_and_fit(names):
    short = short_names(names).values()
    assert len(set(short)) == len(names)
    assert all(1 < len(name) <= LONG_NAME for name in short)


def test_names_that_cutting_would_confuse_stay_whole():
    names = [f"{'x' * 30}{digit}{'x' * 30}" for digit in "12"]
    assert [*short_names(names).values()] == names
