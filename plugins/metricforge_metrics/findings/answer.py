"""Is it worth trading? Each finding answers one part, and stays silent where it does not apply."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

import metricforge as mf
from metricforge import drawing
from metricforge_metrics import bets, costs, portfolio, regression
from metricforge_metrics.findings.subject import (
    CALLS,
    DATES,
    PROFIT,
    RISK,
    Subject,
    candidates,
    needs,
    subject_of,
    total_result,
)
from metricforge_metrics.significance import newey_west

if TYPE_CHECKING:
    from pandas import Series

FEWEST_DATES = 20
CLEAR = 2.3  # standard errors, which allows for how roughly a long-run variance is measured
MOST_SHARE, MOST_SYMBOLS = 0.5, 5
# Beyond these, a real market has seldom been predicted.
WILD_CORRELATION, WILD_MCC, WILD_SHARPE = 0.3, 0.5, 10


@mf.finding(needs=needs)
def scope(result: mf.Result) -> str:
    """What was scored, and over which dates."""
    subject, models = subject_of(result), candidates(result)
    name = subject.row.model if subject else models[0]
    text = f"{name} was scored on {_counted(result.record.counts[name].scored, 'row')}"
    if subject and result.has_dates and len(dates := subject.value(DATES).dropna().index):
        first, last = drawing.date_names(dates.to_numpy()[[0, -1]])
        text += f", from {first} to {last}" if first != last else f", on {first}"
    if subject and subject.tried > 1:
        text += f". It leads {subject.tried:,} models by its {subject.yardstick.noun}"
    return f"{text}."


@mf.finding
def luck(result: mf.Result) -> str | None:
    """Whether the edge can be told from luck, allowing for how many models were tried."""
    if (subject := subject_of(result)) is None or np.isnan(subject.row.value):
        return None
    row, noun = subject.row, subject.yardstick.noun
    if np.isnan(row.low) or np.isnan(row.p_adjusted):
        return f"Its {noun} is {subject.shown(row.value)}, on too few dates to tell from luck."
    text = f"Its {noun} of {subject.shown(row.value)}"
    text += f" ({subject.shown(row.low)} to {subject.shown(row.high)})"
    allowing = f", allowing for the {subject.tried:,} models tried" * (subject.tried > 1)
    if subject.is_real:
        others = f" So {'does' if subject.others == 1 else 'do'} {subject.others:,} more."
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
        gains, year = subject.value(bets.daily_result), subject.own.periods_per_year or np.inf
        if not value > most and year <= 365 and gains.std() > 0:
            sharpe = gains.mean() / gains.std() * np.sqrt(year / _horizon(subject))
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
    own, held = map(subject.value, (bets.daily_result, portfolio.daily_benchmark))
    lead = (own - held).dropna()
    if np.isnan(errors := lead.mean() / _error(lead, subject)):
        return None
    has_own = isinstance(result.record.card.get("options", {}).get("benchmark"), str)
    rival = "the benchmark" if has_own else "holding everything long"
    earned = " against ".join(subject.shown(side[lead.index].mean()) for side in (own, held))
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
    daily, narrow, broad = subject.value(subject.yardstick.series).dropna(), [], []
    years = daily.groupby(daily.index.year) if daily.index.dtype.kind == "M" else None
    if years is not None and years.ngroups > 1 and daily.sum() > 0:
        shares, lengths = years.sum() / daily.sum(), years.size() / len(daily)
        if shares.max() > max(MOST_SHARE, 1.7 * lengths[shares.idxmax()]):
            narrow.append(f"{shares.idxmax()} gives {shares.max():.0%} of it")
        broad.append(f"in {(shares > 0).sum()} of {len(shares)} years")
    if subject.yardstick is PROFIT and "symbol" in subject.own.options:
        table = subject.own.evaluate([total_result], by="symbol").table("symbol")
        totals = table.iloc[0].dropna()
        top = totals.nlargest(min(MOST_SYMBOLS, max(1, len(totals) // 5)))
        if len(totals) > 3 and top.sum() > MOST_SHARE * totals.sum() > 0:
            verb = "gives" if len(top) == 1 else "give"
            narrow.append(f"{', '.join(top.index)} {verb} {top.sum() / totals.sum():.0%} of it")
        broad += [f"for {(totals > 0).sum():,} of {len(totals):,} symbols"] * (len(totals) > 1)
    if narrow:
        return f"It rests on little: {', and '.join(narrow)}."
    return f"It is positive {' and '.join(broad)}." if broad else None


@mf.finding
def fading(result: mf.Result) -> str | None:
    """Whether the last quarter of the dates is clearly worse than those before."""
    if (subject := subject_of(result)) is None or subject.yardstick.series is None:
        return None
    daily = subject.value(subject.yardstick.series).dropna()
    count = len(daily) // 4
    earlier, recent = daily.iloc[: len(daily) - count], daily.iloc[len(daily) - count :]
    errors = [_error(part, subject) for part in (earlier, recent)]
    if not earlier.mean() > CLEAR * errors[0] or np.isnan(errors[1]):
        return None
    now, before = (subject.shown(part.mean()) for part in (recent, earlier))
    both = f"{now} over the last {count:,} dates, against {before} before"
    has_faded = earlier.mean() - recent.mean() > CLEAR * math.hypot(*errors)
    return f"It has faded: {both}." if has_faded else f"It shows no clear fading: {both}."


def _horizon(subject: Subject) -> float:
    return max(subject.own.horizon or 1, 1)


def _error(series: Series[float], subject: Subject) -> float:
    """The standard error of a daily series' mean; NaN if it is short or constant."""
    if len(series) < FEWEST_DATES:
        return np.nan
    # With its mean moved to 1, the t-statistic is one over the error.
    moved = mf.Runs((series - series.mean() + 1).to_numpy()[None])
    std, dates = np.array([series.std()]), np.array([float(len(series))])
    return float(1 / newey_west(moved, np.ones(1), std, dates, _horizon(subject))[0])


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
