"""Is it worth trading? Each finding answers one part, and stays silent where it does not apply."""

from __future__ import annotations

import math

import numpy as np

import metricforge as mf
from metricforge import Array, drawing
from metricforge_metrics import bets, costs, portfolio, regression
from metricforge_metrics.findings.subject import (
    CALLS,
    DATES,
    PROFIT,
    RISK,
    Subject,
    candidates,
    is_too_long,
    needs,
    subject_of,
    total_result,
)
from metricforge_metrics.significance import newey_west

FEWEST_DATES, USUAL_PAUSE = 20, 5
CLEAR = 2.3  # standard errors, which allows for how roughly a long-run variance is measured
MOST_SHARE, MOST_SYMBOLS = 0.5, 5
# Beyond these, a real market has seldom been predicted.
WILD_CORRELATION, WILD_MCC, WILD_SHARPE = 0.3, 0.5, 10


@mf.finding(needs=needs)
def scope(result: mf.Result) -> str:
    """What was scored, and over which dates."""
    subject, models = subject_of(result), candidates(result)
    name = subject.row.model if subject else models[0]
    text = f"{name} was scored on {drawing.counted(result.record.counts[name].scored, 'row')}"
    if subject and result.has_dates and len(dates := subject.series(DATES)[0]):
        first, last = drawing.date_names(dates[[0, -1]])
        text += f", from {first} to {last}" if first != last else f", on {first}"
    if subject and subject.tried > 1:
        text += f". It is the strongest of {subject.tried:,} models by {subject.yardstick.noun}"
    return f"{text}."


@mf.finding
def luck(result: mf.Result) -> str | None:
    """Whether the edge can be told from luck, allowing for how many models were tried."""
    if is_too_long(result):
        return "It has too many dates to test against luck unasked. Pass ci for intervals."
    if (subject := subject_of(result)) is None or np.isnan(subject.row.value):
        return None
    row, noun = subject.row, subject.yardstick.noun
    if np.isnan(row.low) or np.isnan(row.p_adjusted):
        return f"Its {noun} is {subject.shown(row.value)}, on too few dates to tell from luck."
    text = f"Its {noun} of {subject.shown(row.value)}"
    text += f" ({subject.shown(row.low)} to {subject.shown(row.high)})"
    allowing = f", allowing for the {subject.tried:,} models tried" * (subject.tried > 1)
    if subject.is_real:
        others = f" That also holds for {drawing.counted(subject.others, 'other model')}."
        return f"{text} stands out from luck{allowing}." + others * bool(subject.others)
    if row.p_adjusted < RISK:
        return f"{text} is reliably below 0{allowing}: it points the wrong way."
    return f"{text} cannot be told from luck{allowing}."


@mf.finding
def too_good(result: mf.Result) -> str | None:
    """A warning where the result is better than markets allow."""
    subject = subject_of(result)
    if subject is None or not subject.is_real:
        return None
    value, what = subject.row.value, subject.yardstick.noun
    most = WILD_MCC if subject.yardstick is CALLS else WILD_CORRELATION
    if subject.yardstick is PROFIT:
        value, what = subject.value(regression.correlation), "correlation with the outcomes"
        gains, year = subject.series(bets.daily_result)[1], subject.own.periods_per_year or np.inf
        if not value > most and year <= 365 and gains.std() > 0:
            sharpe = gains.mean() / gains.std(ddof=1) * np.sqrt(year / subject.horizon)
            value, what, most = sharpe, "Sharpe ratio", WILD_SHARPE
    elif result.outcome == "score":  # such as a volatility, which is easy to predict
        return None
    if not value > most:
        return None
    return (
        f"A {what} of {value:.2f} is too good to be true of most markets: check for look-ahead, "
        "and that these rows were not trained on."
    )


@mf.finding
def against_holding(result: mf.Result) -> str | None:
    """Whether it beats holding everything long, or else the benchmark."""
    if (subject := subject_of(result)) is None or subject.yardstick is not PROFIT:
        return None
    sides = np.stack([subject.value(s)[1] for s in (bets.daily_result, portfolio.daily_benchmark)])
    sides = sides[:, ~np.isnan(sides).any(axis=0)]
    lead = sides[0] - sides[1]
    if np.isnan(error := _error(lead, subject)):
        return None
    errors = lead.mean() / error
    has_own = isinstance(result.record.card.get("options", {}).get("benchmark"), str)
    rival = "the benchmark" if has_own else "holding everything long"
    earned = " against ".join(subject.shown(side.mean()) for side in sides)
    if errors > np.sqrt(CLEAR**2 + 2 * np.log(subject.tried)):  # the best of many is lucky
        return f"Before costs it beats {rival}: {earned} a period."
    verb = "trails" if errors < -CLEAR else "cannot be told from"
    return f"Before costs it {verb} {rival}: {earned} a period."


@mf.finding
def cost_survived(result: mf.Result) -> str | None:
    """The cost that would erase the edge."""
    subject = subject_of(result)
    if subject is None or subject.yardstick is not PROFIT or not subject.row.value > 0:
        return None
    try:
        most = subject.value(costs.breakeven_cost)
    except mf.Undefined:
        return None
    text = f"A cost of {subject.shown(most)} for each unit traded would erase it"
    cost = result.record.card.get("options", {}).get("cost")
    if cost and not isinstance(cost, str):
        verb = "survives" if cost < most else "does not survive"
        text += f", so it {verb} your {subject.shown(cost)}"
    return f"{text}." if most > 0 else None


@mf.finding
def breadth(result: mf.Result) -> str | None:
    """Whether it rests on one year, or on a few symbols."""
    subject = subject_of(result)
    if subject is None or subject.yardstick.series is None or not subject.is_real:
        return None
    (dates, daily), narrow, broad = subject.series(subject.yardstick.series), [], []
    if dates.dtype.kind == "M" and daily.sum() > 0:
        years, starts, lengths = np.unique(
            dates.astype("M8[Y]"), return_index=True, return_counts=True
        )
        shares = np.add.reduceat(daily, starts) / daily.sum()
        if shares.max() > max(MOST_SHARE, 1.7 * lengths[shares.argmax()] / len(daily)):
            narrow.append(f"{years[shares.argmax()]} gives {shares.max():.0%} of it")
        broad += [f"in {(shares > 0).sum()} of {len(years)} years"] * (len(years) > 1)
    if subject.yardstick is PROFIT and "symbol" in subject.own.options:
        views = subject.own.evaluate([total_result], by="symbol").record.views
        (by_symbol,) = views["symbol"].values()
        order = np.argsort(-by_symbol.values[0], kind="stable")[: (by_symbol.n > 0).sum()]
        totals, few = by_symbol.values[0, order], min(MOST_SYMBOLS, max(1, len(order) // 5))
        if len(totals) > 3 and totals[:few].sum() > MOST_SHARE * totals.sum() > 0:
            names = ", ".join(by_symbol.groups[place] for place in order[:few])
            share = totals[:few].sum() / totals.sum()
            narrow.append(f"{names} {'gives' if few == 1 else 'give'} {share:.0%} of it")
        broad += [f"for {(totals > 0).sum():,} of {len(totals):,} symbols"] * (len(totals) > 1)
    if narrow:
        return f"It rests on little: {', and '.join(narrow)}."
    return f"It is positive {' and '.join(broad)}." if broad else None


@mf.finding
def fading(result: mf.Result) -> str | None:
    """Whether the last quarter of the dates is clearly worse than those before."""
    if (subject := subject_of(result)) is None or subject.yardstick.series is None:
        return None
    daily = subject.series(subject.yardstick.series)[1]
    count = len(daily) // 4
    earlier, recent = np.split(daily, [len(daily) - count])
    errors = [_error(part, subject) for part in (earlier, recent)]
    if np.isnan(errors).any() or not earlier.mean() > CLEAR * errors[0]:
        return None
    now, before = (subject.shown(part.mean()) for part in (recent, earlier))
    both = f"{now} over the last {count:,} dates, against {before} before"
    has_faded = earlier.mean() - recent.mean() > CLEAR * math.hypot(*errors)
    return f"It has faded: {both}." if has_faded else f"It shows no clear fading: {both}."


@mf.finding
def stopped(result: mf.Result) -> str | None:
    """Whether the predictions end well before the outcomes do."""
    if (subject := subject_of(result)) is None or not result.has_dates:
        return None
    rows = subject.value(DATES)[1]
    pauses = np.diff(np.flatnonzero(rows > 0), append=len(rows)) - 1
    if len(pauses) < 2 or pauses[-1] <= max(USUAL_PAUSE, 2 * pauses[:-1].max()):
        return None
    return f"It has stopped: the last {pauses[-1]:,} dates have outcomes and no prediction."


def _error(series: Array, subject: Subject) -> float:
    """The standard error of a daily series' mean; NaN if it is short or constant."""
    if len(series) < FEWEST_DATES:
        return np.nan
    # With its mean moved to 1, the t-statistic is one over the error.
    moved = mf.Runs((series - series.mean() + 1)[None])
    std, dates = np.array([series.std(ddof=1)]), np.array([float(len(series))])
    return float(1 / newey_west(moved, np.ones(1), std, dates, subject.horizon)[0])
