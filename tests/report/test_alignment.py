"""The alignment chart warns of faults, and of nothing else."""

import re

import numpy as np
import pytest
from samples import stock_prices

import metricforge as mf
from metricforge.datasets import make_predictions

FRAME = make_predictions(20, 500)
SCORES, RETURNS = FRAME["y_pred"].unstack(), FRAME["y_true"].unstack()


def shown(outcomes, **signals):
    """The warnings, and each model's line."""
    frame = outcomes.stack().rename("y_true").rename_axis(["date", "symbol"]).to_frame()
    frame = frame.assign(**{name: signal.stack() for name, signal in signals.items()})
    result = mf.evaluate(frame, ["edge"], y_pred=[*signals])
    figure = re.search(r'data-chart="alignment".*?</figure>', result.to_html(), re.S)[0]
    return re.findall(r"Warning: (.*?\.)", figure), result.figures()["alignment"].data


@pytest.mark.parametrize("horizon", [1, 5, 20])
def test_reversal_and_momentum_on_real_prices_show_no_fault(horizon):
    prices = stock_prices()["2006":"2009"]
    daily = prices.pct_change()
    warnings, lines = shown(
        prices.shift(-horizon) / prices - 1,
        reversal=-daily,
        weekly_reversal=-prices.pct_change(5),
        yesterday=daily,
        momentum=prices.pct_change(60),
        skipping=prices.pct_change(20).shift(2),
        smoothed=daily.ewm(span=30).mean(),
    )
    assert (warnings, len(lines)) == ([], 6)
    for line in lines:
        assert list(line.x) == [0, 1, 2, 3, 4, 5]
        assert np.abs(line.y).max() < 0.2


def test_skill_and_noise_show_no_fault():
    random = np.random.default_rng(0)
    noise = {f"noise{n}": 0 * SCORES + random.normal(size=SCORES.shape) for n in range(4)}
    assert shown(RETURNS, skill=SCORES, blend=SCORES - 0.03 * RETURNS.shift(1), **noise)[0] == []


def test_outcomes_under_the_date_they_ended_are_found():
    warnings, _ = shown(RETURNS.shift(1), skill=SCORES, reversal=-RETURNS.shift(1))
    assert warnings == [
        "skill matches the outcome 1 date later far better than its own.",
        "reversal matches its own outcome implausibly well.",
    ]


def test_shifted_and_leaking_predictions_are_found():
    warnings, lines = shown(
        RETURNS,
        sound=SCORES,
        early=SCORES.shift(-2),
        late=SCORES.shift(1),
        leak=SCORES + 0.1 * RETURNS,
    )
    assert warnings == [
        "early matches the outcome 2 dates later far better than its own.",
        "late matches the outcome 1 date earlier far better than any other.",
        "leak matches its own outcome implausibly well.",
    ]
    assert [line.x[np.argmax(line.y)] for line in lines] == [0, 2, -1, 0]
