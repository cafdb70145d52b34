"""Evaluating a card on one fold's rows, with the keys and the columns that it reads."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from metricforge.api import evaluate
from metricforge.cards.settings import STAGE_SETTINGS, Settings
from metricforge.data.roles import matching
from metricforge.errors import MetricForgeError, listing, suggest
from metricforge.io.aliases import plain
from metricforge.learn.aligning import aligned
from metricforge.learn.features import column_names, column_of, row_count, types_of
from metricforge.learn.keys import RowKeys, are_names, find_keys, index_of, keys_of_index
from metricforge.plan.building import build_plan
from metricforge.plan.graph import of_kind
from metricforge.plan.inputs import DATE, HIDDEN_BY_COLUMNS, POSITION, PROBABILITY, SCORE, SYMBOL
from metricforge.plan.nodes import Call, plugin_options
from metricforge.plan.plan import Plan
from metricforge.plan.stages import GROUP
from metricforge.plugin.definitions import definition_of
from metricforge.result import Result
from metricforge.study.setup import OTHER_ARGUMENTS, resolve_card, with_options

BY_ROW = ("weight", "returns")
VALUES = "_values"  # ends the name of the column that a Series makes for an argument of `evaluate`
NOT_FOR_FOLDS = ("by", "rolling", "ci", "baseline", "date", "symbol", "model", "proba")


class FoldCard:
    """Holds only names, functions and Series, so that it can be sent to other processes."""

    def __init__(self, card: Any, plugins: Any, options: Mapping[str, Any]) -> None:
        options = {name: value for name, value in options.items() if value is not None}
        self._keys = options.pop(DATE, None), options.pop(SYMBOL, None)
        if not all(map(are_names, self._keys)):
            raise MetricForgeError("A scorer's date= and symbol= name columns or levels of X.")
        registry, loaded = resolve_card(card, plugins)
        if rule := definition_of(options.get(POSITION)):
            registry = registry.with_plugins([options[POSITION]])
            options[POSITION] = rule.name
        self._series = _take_series(options)
        own = {
            k: v for k, v in options.items() if k not in (*Settings.model_fields, *OTHER_ARGUMENTS)
        }
        stages = {k: options[k] for k in STAGE_SETTINGS if k in options}
        kept = {k: v for k, v in loaded.card.options.items() if k not in self._series}
        loaded = loaded.updated(options=kept)
        staged = with_options(loaded, registry, own)
        staged = staged.updated(**Settings.checked(stages, "An argument").stages)
        if pointing := {name: name for name in self._series if name in registry.options}:
            # A Series that is named for an option is its column, if any metric has that option.
            trial = replace(with_options(staged, registry, pointing), spare_options=True)
            tried = build_plan(trial, registry, is_column=lambda name: True)
            used = {*plugin_options([*tried.nodes, *tried.stage_nodes])}
            pointing = {name: name for name in pointing if name in used}
            staged = with_options(staged, registry, pointing)
        self._optional = {*HIDDEN_BY_COLUMNS, *registry.options} - {*pointing}
        # X is not known yet, so any name may be a column, even one that hides an input.
        widest = build_plan(staged, registry, is_column=lambda name: True)
        plan = build_plan(staged, registry, is_column=lambda name: name not in HIDDEN_BY_COLUMNS)
        self._card = loaded.card.model_copy(update={"gates": []} | dict.fromkeys(NOT_FOR_FOLDS))
        self._options: dict[str, Any] = {"threads": 1} | options | pointing
        self._columns = [found[1] if (found := GROUP.fullmatch(n)) else n for n in widest.columns]
        self._columns += [n for n in map(self.setting, BY_ROW) if isinstance(n, str)]
        self._refuse_unread()
        # Modules do not pickle, so plugins that are not installed travel as their functions.
        loose = {d.function for p in registry.plugins if not p.distribution for d in p.definitions}
        calls = of_kind(Call, [*plan.nodes, *plan.stage_nodes])
        self._plugins = [node.function for node in calls if node.function in loose]
        inputs = plan.inputs.union(*(node.inputs for node in plan.stages.formulas()))
        self.metrics = plan.metrics
        self.needs_returns = bool(plan.inputs & {"y_pred", "y_true", POSITION})
        self.reads_scores = any(role.startswith((SCORE, PROBABILITY)) for role in inputs)
        self.need_probabilities = [
            metric.name
            for metric, node in zip(plan.metrics, plan.outputs, strict=True)
            if any(role.startswith(PROBABILITY) for role in node.inputs)
        ]
        self._needs_keys = _needs_keys(plan)

    def setting(self, name: str) -> Any:
        return self._options.get(name, getattr(self._card, name, None))

    @property
    def takes_scores(self) -> bool:
        """Until the classes are known, a plan's `y_pred` stands for the signal too."""
        return self.reads_scores or self.needs_returns or self.setting("threshold") is not None

    def result(self, X: Any, y: Any, given: dict[str, Any], less: Sequence[str] = ()) -> Result:
        """`given` are further arguments of `evaluate`, and `less` are metrics to leave out."""
        keys = self._row_keys(X, y)
        columns, given = self._read_columns(X, keys), {"y_true": np.asarray(y)} | given
        # `evaluate` would copy these arrays, for a result that outlives them. It explains a misfit.
        arrays = {role: given[role] for role in ("y_pred", "y_true", "weight") if role in given}
        if row_count(X) and all(array.shape == (row_count(X),) for array in arrays.values()):
            columns, given = columns | arrays, given | {role: role for role in arrays}
        frame = pd.DataFrame(columns, index=keys.index, copy=False)
        card = self._card.model_copy(update={"exclude": [*self._card.exclude, *less]})
        options: dict[str, Any] = {role: role for role in keys.names}
        data = frame if len(frame.index) else None
        return evaluate(data, card, plugins=self._plugins, **self._options | options | given)

    def _refuse_unread(self) -> None:
        for name in self._series:
            if not any(_meant(column, [name]) for column in self._columns):
                hint = suggest(name, [*self._columns, *self._optional])
                raise MetricForgeError(
                    f"Nothing reads the Series {name}=.{hint} "
                    "Name it in a formula, where or neutralize, or leave it out."
                )

    def _row_keys(self, X: Any, y: Any) -> RowKeys:
        if any(self._keys):
            return find_keys(X, y, *self._keys)
        try:
            keys = find_keys(X, y)
            if keys.columns and DATE in keys.names and not keys.are_unique:
                raise MetricForgeError(
                    f"Several rows of X are alike in {listing(keys.names.values())}. Name the keys "
                    "with date= and symbol=, and keep one row for each date and symbol."
                )
        except MetricForgeError as error:
            if self._needs_keys:
                # A column of numbers called `day` or `time` may be no more than a feature.
                if not all(map(is_numeric_dtype, types_of(X).values())):
                    raise
                warnings.warn(f"The columns of X are not used as keys. {error}", stacklevel=2)
            return keys_of_index(index_of(X, y))
        return keys

    def _read_columns(self, X: Any, keys: RowKeys) -> dict[str, Any]:
        """Each from the Series of its name, or else from a column or an index level of X."""
        levels = [] if keys.labels is None else [n for n in keys.labels.names if isinstance(n, str)]
        offered = list(dict.fromkeys([*self._series, *column_names(X), *levels]))
        found: dict[str, Any] = {}
        for wanted in self._columns:
            names = _meant(wanted, offered)
            # `evaluate` explains an unknown position, which is more often a misspelt rule.
            if not names and wanted not in (*self._optional, self.setting(POSITION)):
                raise MetricForgeError(
                    f"The scorer reads the column {wanted!r}, which X lacks."
                    f"{suggest(wanted, offered)} Add it to X, or give the scorer a Series by "
                    "that name."
                )
            for name in names:
                if name in self._series:
                    found[name] = aligned(name.removesuffix(VALUES), self._series[name], keys)
                elif name in column_names(X):
                    found[name] = column_of(X, name)
                else:
                    found[name] = keys.labels.get_level_values(name).array
        return found


def _take_series(options: dict[str, Any]) -> dict[str, pd.Series]:
    """Moves the Series out of the options, by the names of the columns that they will be."""
    series = {}
    for name, value in list(options.items()):
        is_setting = name in Settings.model_fields
        if isinstance(value, pd.Series):
            series[name + VALUES * is_setting] = options.pop(name).copy()
            options |= {name: name + VALUES} if is_setting else {}
        elif not is_setting and _is_numbers(value):
            raise MetricForgeError(
                f"{name}= has no index by which to find a fold's rows. Pass a pandas Series."
            )
    return series


def _is_numbers(value: Any) -> bool:
    """An array of words may be the names of columns."""
    array = np.asarray(value if hasattr(value, "__array__") else None)
    return array.ndim > 0 and array.dtype.kind not in "OU"


def _meant(wanted: str, names: list[str]) -> list[str]:
    """The columns that a name or a pattern stands for, as `evaluate` would find them."""
    if wanted in names:
        return [wanted]
    return matching(wanted, names) or [name for name in names if plain(name) == plain(wanted)]


def _needs_keys(plan: Plan) -> bool:
    """Whether a value could depend on which rows share a date or a symbol."""
    relates_rows = any(node.look_backs or node.cross_sectional for node in plan.outputs)
    is_dated = plan.keeps_dates or "horizon" in plan.inputs
    reads_keys = any(node.stored.column in (DATE, SYMBOL) for node in plan.data_columns)
    return relates_rows or is_dated or reads_keys or bool(plan.stages.formulas())
