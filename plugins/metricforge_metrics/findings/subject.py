"""What the findings speak of: one metric, and the model that is best on it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

import metricforge as mf
from metricforge import Array, drawing
from metricforge_metrics import bets, confusion, costs, edge, portfolio, ranking, regression

RISK = 0.05
MOST_DATES = 5_000_000  # each keeps its sums in memory, though the card's own rows may stream
LONG_SHARE = "mean(y_pred > 0, where=y_pred != 0)"
BOOK_SETTINGS = ("hold", "rebalance", "max_weight")
RANKS = ("rank_ic", "ic", "numerai_corr", "quantile_spread")
PROFITS = ("edge", "net_edge", "sharpe", "net_sharpe", "annual_return")


@mf.metric(unit="return")
def total_result(total: Array = mf.sum("result")) -> Array:
    """The sum of the results, for telling which symbols they come from."""
    return total


@dataclass(frozen=True)
class Yardstick:
    """A metric that is 0 by chance, its name in a sentence, and what is looked at beside it."""

    metric: Callable[..., Any]
    noun: str
    series: Callable[..., Any] | None = None
    beside: tuple[Any, ...] = ()


PROFIT = Yardstick(
    edge.edge,
    "edge",
    bets.daily_result,
    (
        portfolio.daily_benchmark,
        costs.breakeven_cost,
        regression.correlation,
        total_result,
        LONG_SHARE,
    ),
)
ORDER = Yardstick(ranking.rank_ic, "rank IC", ranking.daily_rank_ic)
CALLS = Yardstick(confusion.mcc, "correlation with the true classes")
SIZE = Yardstick(regression.correlation, "correlation with the outcomes")
DATES = "daily(count())"


@dataclass(frozen=True)
class Subject:
    """`own` has only the best model. `row` is its line of the leaderboard, `board`."""

    own: mf.Result
    yardstick: Yardstick
    info: mf.MetricInfo
    row: Any
    board: dict[str, Array]

    @property
    def tried(self) -> int:
        return len(self.board["model"])

    @property
    def is_real(self) -> bool:
        return bool(_beat_luck(self.board).any())  # then `row` is the first of those

    @property
    def others(self) -> int:
        """How many more beat luck."""
        return int(_beat_luck(self.board).sum()) - self.is_real

    @property
    def horizon(self) -> float:
        return horizon_of(self.own, self.row.model)

    def value(self, wanted: Any) -> Any:
        ((found,),) = (own.values() for own in self.own.compute(wanted, as_frame=False).values())
        return found

    def series(self, wanted: Any) -> tuple[Array, Array]:
        """The dates on which it has a value, and those values."""
        dates, values = self.value(wanted)
        return dates[values == values], values[values == values]

    def shown(self, value: float) -> str:
        return drawing.number(value, self.info)


def _beat_luck(board: dict[str, Array]) -> Array:
    return (board["p_adjusted"] < RISK) & (board["value"] > 0)


def horizon_of(result: mf.Result, model: str) -> float:
    return max(result.record.meanings[model].horizon or 1, 1)


def has_traded_calls(result: mf.Result) -> bool:
    """Whether a classifier's calls take sides, and have returns to earn."""
    return bool(result.returns_column and result.classes is not None and result.classes.has_sides())


def candidates(result: mf.Result) -> list[str]:
    """Neither the baseline, nor a model on the rows that it learnt from."""
    models = [model for model in result.models if model != result.options.get("baseline")]
    return (
        [m for m in models if m.casefold().partition("/")[0] != "train"] or models or result.models
    )


def is_book(result: mf.Result) -> bool:
    options = result.options
    return options.get("position", "sign") != "sign" or any(map(options.get, BOOK_SETTINGS))


def _yardstick(result: mf.Result) -> Yardstick:
    has_symbols, names = "symbol" in result.options, result.metrics.keys()
    if result.has_labels:
        return PROFIT if has_traded_calls(result) else CALLS
    is_profit = result.outcome == "return" or result.options.get("outcome") == "price"
    is_about_ranks = bool(names & set(RANKS)) and not names & set(PROFITS) and not is_book(result)
    if has_symbols and (is_about_ranks or not is_profit):
        return ORDER
    return PROFIT if is_profit else SIZE


def _wanted(yardstick: Yardstick) -> list[Any]:
    return [yardstick.metric, *filter(None, [yardstick.series]), *yardstick.beside, DATES]


def is_too_long(result: mf.Result) -> bool:
    return any(counts.dates > MOST_DATES for counts in result.record.counts.values())


def needs(result: mf.Result) -> list[Any]:
    return _wanted(_yardstick(result)) if result.has_data and not is_too_long(result) else []


_known: WeakKeyDictionary[mf.Result, Subject | None] = WeakKeyDictionary()


def subject_of(result: mf.Result) -> Subject | None:
    """None without the data, with too many dates, or where it lacks what the yardstick needs."""
    if is_too_long(result):
        return None
    if result not in _known:
        _known[result] = None
        with suppress(mf.MetricForgeError):
            found = _known[result] = _subject(result, _yardstick(result))
            # Bets that are all on one side earn the market, whatever the scores say.
            is_bet = found.yardstick is PROFIT and not is_book(result) and not result.has_labels
            if is_bet and "symbol" in result.options and found.value(LONG_SHARE) in (0, 1):
                by_order = _subject(result, ORDER)
                _known[result] = by_order if by_order.row.value == by_order.row.value else found
    return _known[result]


def _subject(result: mf.Result, yardstick: Yardstick) -> Subject:
    # Arrays, so that the command line need not import pandas.
    rivals = result.only(*candidates(result))
    board = rivals.leaderboard(yardstick.metric, baseline=False, as_frame=False)
    best = _beat_luck(board).argmax()
    row = SimpleNamespace(**{name: column[best] for name, column in board.items()})
    own = result.only(row.model)
    own.prepare(*_wanted(yardstick))
    (info,) = own.evaluate([yardstick.metric]).metrics.values()
    return Subject(own, yardstick, info, row, board)
