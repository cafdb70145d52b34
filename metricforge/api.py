"""`evaluate`: from data and a card to a result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from metricforge import types as t
from metricforge.cards.settings import OutcomeKind, Strict
from metricforge.engine.job import BLOCK_ROWS
from metricforge.errors import MetricForgeError
from metricforge.io.loose import gather
from metricforge.io.options import ReadOptions
from metricforge.plugin.definitions import definition_of
from metricforge.report.findings import needs_of
from metricforge.report.focus import MOST_MODELS
from metricforge.result import Result
from metricforge.study.ahead import is_dear_to_read_again, scans_with
from metricforge.study.opening import Given
from metricforge.study.running import outline, score
from metricforge.study.setup import open_study, resolve_card, settings_of, take_options
from metricforge.study.study import Machine
from metricforge.threads import all_threads, at_most

if TYPE_CHECKING:
    from distributed import Client


class _Tuning(Strict):
    threads: int = Field(ge=1, le=1024)
    block_rows: int = Field(ge=1)


def evaluate(
    data: t.Tabular | Mapping[Any, t.Tabular] | None = None,
    card: t.Card | None = None,
    *,
    y_pred: t.SeveralRoles | None = None,
    y_true: t.SeveralRoles | None = None,
    date: t.Role | Sequence[str] | None = None,
    symbol: t.Role | None = None,
    weight: t.Role | None = None,
    model: t.Role | None = None,
    where: str | None = None,
    signal: str | None = None,
    neutralize: str | Sequence[str] | None = None,
    position: str | t.Tagged | None = None,
    max_weight: float | None = None,
    rebalance: int | str | None = None,
    hold: int | None = None,
    by: str | Sequence[str | Sequence[str]] | None = None,
    rolling: t.Length | None = None,
    horizon: t.Length | Sequence[t.Length] | None = None,
    outcome: OutcomeKind | None = None,
    periods_per_year: float | None = None,
    ci: float | None = None,
    resamples: int | None = None,
    seed: int | None = None,
    baseline: str | None = None,
    proba: t.SeveralRoles | None = None,
    classes: Mapping[str, Any] | Sequence[Any] | None = None,
    band: float | Sequence[float] | None = None,
    threshold: float | Mapping[Any, float] | None = None,
    returns: t.Role | None = None,
    outcomes: t.Tabular | None = None,
    prices: t.Tabular | None = None,
    price: str | None = None,
    delay: int | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    separator: str | None = None,
    plugins: t.Plugins = (),
    findings: bool | None = None,
    threads: int | None = None,
    block_rows: int = BLOCK_ROWS,
    client: Client | None = None,
    **card_options: t.Option,
) -> Result:
    """Score predictions against outcomes.

    Args:
        data: A pandas, Polars, Arrow or Dask table, a file or folder, or a dict of those by model.
        card: A card's name or path, a `Scorecard`, or a list of metrics. By default the one
            that suits the outcomes: `standard` for returns.
        y_pred, y_true: Column names, or Series or arrays. Several predictions are several models;
            several outcomes give a decay table.
        date, symbol, weight, model: Column names. `date` may be two: the day and the time.
            `model` is for a long table of several models.
        where, signal: Formulas that pick the universe's rows, and that replace the prediction.
        neutralize: Columns to take out of the signal on each date, such as `["sector", "beta"]`.
        position: How signals become weights: "sign", "quantile", "top", "rank", "linear",
            "weights", a plugin's rule or a formula.
        max_weight, rebalance, hold: The largest weight; how often to trade, in dates or as a
            calendar unit; and for how many dates to hold each date's book.
        by: One table for each entry: a calendar unit, `symbol` or any column. A tuple crosses them.
        rolling: A trailing window: a number of dates, or a duration such as "90d".
        horizon: How many dates, or how long, each outcome spans. By default it is measured.
        outcome: "return", "price", "class" or "score". By default, what the outcomes look like.
        periods_per_year: For annualising; by default it comes from the dates.
        ci, resamples, seed: The level of intervals, the bootstrap's draws (1000) and its seed (0).
        baseline: The model to compare the others with, or `always_long` or `last_outcome`.
        proba, classes: For a classifier, each class's scores, and each class's label.
        threshold: The score that a class must reach to be called, such as `{"buy": 0.4}`.
        band, returns: The no-action band that makes classes of returns; a classifier's returns.
        outcomes: A second table to take the outcomes from.
        prices, price, delay: Prices to compute the outcomes from, their column, and how many dates
            pass between a signal and its entry.
        date_format, decimal, sheet, separator: Settle a file that could be read in two ways.
        plugins: Extra plugins: modules, `.py` files or tagged functions.
        findings: Gather what the opening sentences need now, so that they take no second pass.
            By default it does for Parquet and on a cluster.
        threads, block_rows, client: CPU threads (all), rows in a block, and a Dask client.
        card_options: Options of the card's metrics, such as `cost=0.0005`.
    """
    arguments = dict(
        y_pred=y_pred,
        y_true=y_true,
        date=date,
        symbol=symbol,
        weight=weight,
        model=model,
        where=where,
        signal=signal,
        neutralize=neutralize,
        position=rule.name if (rule := definition_of(position)) else position,
        max_weight=max_weight,
        rebalance=rebalance,
        hold=hold,
        by=by,
        rolling=rolling,
        horizon=horizon,
        outcome=outcome,
        periods_per_year=periods_per_year,
        ci=ci,
        resamples=resamples,
        seed=seed,
        baseline=baseline,
        proba=proba,
        classes=classes,
        band=band,
        threshold=threshold,
        returns=returns,
        delay=delay,
        separator=separator,
    )
    registry, loaded = resolve_card(card, plugins)
    registry = registry.with_plugins([position] if rule else [])
    loaded, arguments = take_options(loaded, registry, arguments | card_options)
    chosen = {"threads": all_threads() if threads is None else threads, "block_rows": block_rows}
    tuning = _Tuning.checked(chosen, "An argument")
    with at_most(tuning.threads):
        table, named = gather(
            data, arguments, classes if classes is not None else loaded.card.classes
        )
    settings = settings_of(loaded, named)
    if prices is not None and (
        outcomes is not None or y_true is not None or settings.outcome not in (None, "return")
    ):
        raise MetricForgeError(
            "The outcomes come from prices, so leave out outcomes, outcome and y_true."
        )
    options = ReadOptions(date_format, decimal, sheet, settings.separator)
    machine = Machine(tuning.threads, tuning.block_rows, client)
    given = Given(table, options, machine, outcomes, prices, price)
    with np.errstate(all="ignore"), at_most(tuning.threads):
        study = open_study(given, registry, loaded, settings, is_named=card is not None)
        scans = None
        findings = is_dear_to_read_again(study) if findings is None else findings
        if findings and len(study.models) <= MOST_MODELS:
            needs = needs_of(Result(outline(study), study, given), registry.findings)
            scans = scans_with(study, given, needs)
        return Result(score(study, given, scans), study, given)
