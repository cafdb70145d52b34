"""What the charts of time and of the signal draw. It all comes from one scan of the data."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import metricforge as mf
from metricforge_metrics import (
    bets,
    costs,
    edge,
    performance,
    portfolio,
    quantiles,
    ranking,
    regression,
)
from metricforge_metrics.findings import subject

if TYPE_CHECKING:
    from pandas import DataFrame

Values = dict[str, dict[str, Any]]  # by model, then by name

QUARTER = 63
WINDOWED = [edge.edge, ranking.rank_ic, regression.correlation, quantiles.quantile_spread]
# The running result has a meaning just where its drawdown has.
PROFIT = [bets.daily_result, performance.max_drawdown]
BUCKETS = [quantiles.daily_quantile_spread, quantiles.daily_quantile_return]
ROUNDING = 1e-12


@dataclass
class History:
    """`scores` holds the rolling view; `values`, what `compute` gave each model.

    With `of_ranks`, the result is about the order of the symbols, and not about the bets' signs.
    """

    scores: mf.Result
    values: Values = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    of_ranks: bool = False

    def of(self, name: str) -> dict[str, Any]:
        """A value of each model that has it."""
        return {model: own[name] for model, own in self.values.items() if name in own}

    @property
    def one_return(self) -> mf.MetricInfo:
        """How one outcome is shown."""
        return self.scores.metrics["quantile_spread"]

    @property
    def total_return(self) -> mf.MetricInfo:
        """How a sum of outcomes is shown."""
        return replace(self.one_return, shown_in=self.one_return.shown_in and "%")

    def buckets(self) -> dict[str, DataFrame]:
        """For each model that ranks, dates by buckets: the mean outcome less that of the date."""
        import pandas as pd

        found = {}
        for model, own in self.values.items():
            table = pd.DataFrame(members(own, "daily_quantile_return")).rename(columns=int)
            table = table.sub(table.mean(axis=1), axis=0).dropna()  # buckets weigh the same
            if (table.abs() > ROUNDING).any(axis=None):
                found[model] = table
        return found


_known: WeakKeyDictionary[mf.Result, History] = WeakKeyDictionary()


def has_returns(result: mf.Result) -> bool:
    """Whether there are dated outcomes to bet on."""
    if not (result.has_data and result.has_dates):
        return False
    return not result.has_labels or subject.has_traded_calls(result)


def _groups(result: mf.Result) -> list[list[Any]]:
    """Each has a meaning, or lacks one, as a whole."""
    beside = portfolio.daily_benchmark if subject.is_book(result) else subject.LONG_SHARE
    return [PROFIT, [costs.daily_net_result, beside], BUCKETS]


def needs(result: mf.Result) -> list[Any]:
    if not has_returns(result):
        return []
    asked = [each for group in _groups(result) for each in group]
    return [*WINDOWED, *asked, *subject.needs(result), ranking.daily_rank_ic]


def history_of(result: mf.Result) -> History:
    """Where the data cannot be read for more, only the result's own views are drawn."""
    if not result.has_data:
        return History(result)
    if not result.has_dates:
        return History(result, remarks=["There are no dates, so nothing is drawn over time."])
    if not has_returns(result):
        lack = (
            "Charts of profit need a column of returns (returns=), and classes named buy and sell."
        )
        return History(result, remarks=[lack])
    if result not in _known:
        result.prepare(*needs(result))
        dates = int(result.counts["dates"].min())
        window = result.options.get("rolling") or max(2, min(QUARTER, dates // 4))
        history = History(result.evaluate(WINDOWED, rolling=window))
        for group in _groups(result):
            found, reasons = where_defined(result, *group)
            for model, own in found.items():
                history.values.setdefault(model, {}).update(own)
            if group is PROFIT:
                history.remarks += [f"No profit is drawn, because {why}." for why in reasons]
        spoken_of = subject.subject_of(result)  # so that the charts show what the opening says
        history.of_ranks = bool(
            spoken_of and spoken_of.yardstick is subject.ORDER and history.buckets()
        )
        _known[result] = history
    return _known[result]


def where_defined(result: mf.Result, *wanted: Any) -> tuple[Values, list[str]]:
    """The values of the models for which all these have a meaning, and the others' reasons."""
    try:
        return result.compute(*wanted), []
    except mf.Undefined as error:
        if len(result.models) == 1:
            return {}, [error.reason]
    each = [where_defined(result.only(model), *wanted) for model in result.models]
    values = {model: own for found, _ in each for model, own in found.items()}
    return values, [why for _, reasons in each for why in reasons]


def members(values: dict[str, Any], family: str) -> dict[str, Any]:
    start = f"{family}["
    return {name[len(start) : -1]: own for name, own in values.items() if name.startswith(start)}


def horizon_said(result: mf.Result) -> str:
    """A further sentence for a caption, where the reader could wonder which outcome is drawn."""
    spans = sorted({own.horizon for own in result.record.meanings.values() if own.horizon})
    span = " or ".join(f"{span:.3g}" for span in spans) + (" date" if spans == [1] else " dates")
    if "decay" not in result.views:
        return "" if spans in ([], [1]) else f" The horizon is {span}."
    first = result.only(result.models[0]).table("decay").columns[0]
    return f" The outcome is {first}" + (f", with a horizon of {span}." if spans else ".")


def by_model(result: mf.Result, view: str) -> dict[str, Any]:
    """Each model's table of a view, or none if the result lacks the view."""
    models = result.models if view in result.views else []
    return {model: result.only(model).table(view) for model in models}


def leading(result: mf.Result, tables: dict[str, Any]) -> list[str]:
    """Two metrics to draw: a profit and an IC, or where those are lacking, the first headlines."""
    profit = "quantile_spread" if history_of(result).of_ranks else "edge"
    names = dict.fromkeys([profit, "rank_ic", "ic", "correlation", *result.headlines])
    return [
        name
        for name in names
        if any(name in table.index and table.loc[name].count() for table in tables.values())
    ][:2]
