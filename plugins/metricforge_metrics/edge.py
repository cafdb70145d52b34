"""Direction, edge and noise. The first eleven follow the Alpha Scientist's model scorecard."""

import numpy as np

import metricforge as mf
from metricforge import Array

# For bets of one unit these are the tests that cards write, so the two share their sums.
LONG, SHORT = (f"(position if in_shares else y_pred) {sign} 0" for sign in "><")
PERCENT = (0, 100)
NO_HISTORY = "no symbol has an earlier prediction"
FLAT_OUTCOMES = "every outcome is 0"
NO_LONGS, NO_SHORTS = "no prediction is above 0", "no prediction is below 0"
NO_WINS, NO_LOSSES = "no bet won", "no bet lost"


@mf.metric(
    better="higher",
    chance=50,
    unit="%",
    bounds=PERCENT,
    outcomes="directions",
    undefined="no bet won or lost",
)
def accuracy(
    wins: Array = mf.count("result", where="is_correct"),
    losses: Array = mf.count("result", where="is_incorrect"),
) -> Array:
    """How often the direction was right.

    100 × wins / (wins + losses). A prediction or outcome of 0 is neither. A coin scores 50.
    """
    return 100 * mf.ratio(wins, wins + losses)


@mf.metric(better="higher", chance=0, unit="return")
def edge(mean: Array = mf.mean("result", per="stake")) -> Array:
    """The average profit of one unit bet with each prediction.

    mean(sign(y_pred) × y_true), before costs. Under another position rule it is the profit of
    each unit staked.
    """
    return mean


@mf.primitive
def prediction_change(y_pred: Array, previous_prediction: Array) -> Array:
    """How far a prediction lies from the same symbol's previous one."""
    change = y_pred - previous_prediction
    return np.asarray(np.abs(change, out=change))


@mf.metric(better="lower", unit="return", undefined=NO_HISTORY)
def noise(mean: Array = mf.mean("prediction_change")) -> Array:
    """How much a symbol's prediction moves from one date to the next.

    mean(|y_pred - the same symbol's previous prediction|). The Alpha Scientist's code differences
    neighbouring rows, which on a panel are different symbols: steady forecasts of +1 for A and -1
    for B score 2 there, and 0 here. On one instrument the two agree.
    """
    return mean


@mf.metric(unit="return")
def y_true_chg(mean: Array = mf.mean("abs(y_true)")) -> Array:
    """The average size of an outcome.

    mean(|y_true|): the edge of a model that is always right.
    """
    return mean


@mf.metric(unit="return")
def y_pred_chg(mean: Array = mf.mean("abs(y_pred)")) -> Array:
    """The average size of a prediction.

    mean(|y_pred|).
    """
    return mean


@mf.metric(better=1.0, undefined=FLAT_OUTCOMES)
def prediction_calibration(y_pred_chg: Array, y_true_chg: Array) -> Array:
    """How bold the predictions are beside the outcomes.

    y_pred_chg / y_true_chg.
    """
    return mf.ratio(y_pred_chg, y_true_chg)


@mf.metric(better="higher", chance=0, unit="%", bounds=(-100, 100), undefined=FLAT_OUTCOMES)
def capture_ratio(
    edge: Array, movement: Array = mf.mean("stake * abs(y_true)", per="stake")
) -> Array:
    """The share of all movement that the bets captured.

    100 × edge / y_true_chg, from -100 to 100.
    """
    return 100 * mf.ratio(edge, movement)


@mf.metric(better="higher", unit="return", undefined=NO_LONGS)
def edge_long(
    long: Array = mf.mean("result", where=LONG, per="stake"),
    holding: Array = mf.mean("y_true"),
) -> Array:
    """What the long bets earned beyond holding long.

    mean(result where y_pred > 0) - mean(y_true).
    """
    return long - holding


@mf.metric(better="higher", unit="return", undefined=NO_SHORTS)
def edge_short(
    short: Array = mf.mean("result", where=SHORT, per="stake"),
    holding: Array = mf.mean("y_true"),
) -> Array:
    """What the short bets earned beyond holding long.

    mean(result where y_pred < 0) - mean(y_true). See also edge_short_excess.
    """
    return short - holding


@mf.metric(better="higher", unit="return", undefined=NO_WINS)
def edge_win(
    win: Array = mf.mean("result", where="is_correct", per="stake"),
    holding: Array = mf.mean("y_true"),
) -> Array:
    """What the winning bets earned beyond holding long.

    mean(result where is_correct) - mean(y_true).
    """
    return win - holding


@mf.metric(better="higher", unit="return", undefined=NO_LOSSES)
def edge_lose(
    loss: Array = mf.mean("result", where="is_incorrect", per="stake"),
    holding: Array = mf.mean("y_true"),
) -> Array:
    """What the losing bets earned beyond holding long.

    mean(result where is_incorrect) - mean(y_true).
    """
    return loss - holding


@mf.metric(better="higher", unit="return", undefined=NO_SHORTS)
def edge_short_excess(
    short: Array = mf.mean("result", where=SHORT, per="stake"),
    holding: Array = mf.mean("y_true"),
) -> Array:
    """What the short bets earned beyond always being short.

    mean(result where y_pred < 0) + mean(y_true).
    """
    return short + holding


@mf.metric(unit="%", bounds=PERCENT, outcomes="any")
def coverage(
    longs: Array = mf.count("result", where=LONG),
    shorts: Array = mf.count("result", where=SHORT),
    live: Array = mf.need('count(result) if in_shares else count(rows="live")'),
) -> Array:
    """How often the model takes a position.

    100 × rows with a prediction other than 0 / rows with an outcome.
    """
    return 100 * mf.ratio(longs + shorts, live)


@mf.metric(
    better="lower",
    unit="dates",
    bounds=(0, np.inf),
    no_interval="it is a fact of the last dates, not an estimate",
    waives={"groups": "it counts the dates of all the data"},
)
def stale_dates(stale_for: Array) -> Array:
    """How many dates at the end of the data have no scored row.

    It counts dates whose outcomes are still to come, so allow a working model one horizon.
    """
    return stale_for


@mf.metric(unit="%", bounds=PERCENT, outcomes="any", undefined="every prediction is 0")
def long_share(
    longs: Array = mf.count("result", where=LONG),
    shorts: Array = mf.count("result", where=SHORT),
) -> Array:
    """How many of the positions are long.

    100 × longs / (longs + shorts). Near 0 or 100, the edge may be just the market's drift.
    """
    return 100 * mf.ratio(longs, longs + shorts)


@mf.metric(better="higher", chance=1, bounds=(0, np.inf), undefined=NO_LOSSES)
def profit_factor(
    won: Array = mf.sum("result", where="is_correct"),
    lost: Array = mf.sum("result", where="is_incorrect"),
) -> Array:
    """Everything won for each unit lost.

    sum of positive results / |sum of negative results|. Above 1 is a profit.
    """
    return mf.ratio(won, -lost)


@mf.metric(better="higher", bounds=(0, np.inf), undefined="it needs a winning and a losing bet")
def payoff_ratio(
    win: Array = mf.mean("result", where="is_correct"),
    loss: Array = mf.mean("result", where="is_incorrect"),
) -> Array:
    """The average win beside the average loss.

    mean positive result / |mean negative result|.
    """
    return mf.ratio(win, -loss)


@mf.primitive
def is_flip(sign_pred: Array, previous_prediction: Array) -> Array:
    """The prediction has the opposite sign to the symbol's previous one."""
    return sign_pred * previous_prediction < 0


@mf.metric(better="lower", unit="%", bounds=PERCENT, undefined=NO_HISTORY)
def flip_rate(
    flips: Array = mf.sum("is_flip"), chances: Array = mf.count("prediction_change")
) -> Array:
    """How often a symbol's prediction changes side.

    100 × reversals of sign / rows that have a previous prediction.
    """
    return 100 * mf.ratio(flips, chances)


@mf.metric(better="higher", unit="%", bounds=PERCENT, undefined="no long bet won or lost")
def accuracy_long(share: Array = mf.mean("is_correct", f"{LONG} and is_predicted")) -> Array:
    """How often the long bets were right.

    accuracy over the rows with y_pred > 0.
    """
    return 100 * share


@mf.metric(better="higher", unit="%", bounds=PERCENT, undefined="no short bet won or lost")
def accuracy_short(share: Array = mf.mean("is_correct", f"{SHORT} and is_predicted")) -> Array:
    """How often the short bets were right.

    accuracy over the rows with y_pred < 0.
    """
    return 100 * share
