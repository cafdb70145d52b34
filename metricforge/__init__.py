"""Tells a quant whether a model's predictions are worth trading. Start with `evaluate`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from metricforge.errors import MetricForgeError as MetricForgeError

if TYPE_CHECKING:
    from metricforge import datasets as datasets
    from metricforge import drawing as drawing
    from metricforge import testing as testing
    from metricforge.api import evaluate as evaluate
    from metricforge.arrays import Array as Array
    from metricforge.cards.loading import Scorecard as Scorecard
    from metricforge.data.classes import Classes as Classes
    from metricforge.engine.paths import Paths as Paths
    from metricforge.engine.runs import Runs as Runs
    from metricforge.engine.section import Section as Section
    from metricforge.engine.sorting import SortedRows as SortedRows
    from metricforge.learn.rounds import make_eval_metric as make_eval_metric
    from metricforge.learn.scorers import make_card_scorer as make_card_scorer
    from metricforge.learn.scorers import make_scorer as make_scorer
    from metricforge.learn.splitting import DateSplit as DateSplit
    from metricforge.learn.walking import walk_forward as walk_forward
    from metricforge.plan.plan import MetricInfo as MetricInfo
    from metricforge.plugin.column_options import Column as Column
    from metricforge.plugin.column_options import Columns as Columns
    from metricforge.plugin.definitions import CLASSES as CLASSES
    from metricforge.plugin.definitions import COLUMNS as COLUMNS
    from metricforge.plugin.definitions import Family as Family
    from metricforge.plugin.definitions import baseline as baseline
    from metricforge.plugin.definitions import daily as daily
    from metricforge.plugin.definitions import function as function
    from metricforge.plugin.definitions import metric as metric
    from metricforge.plugin.definitions import position as position
    from metricforge.plugin.definitions import primitive as primitive
    from metricforge.plugin.definitions import statistic as statistic
    from metricforge.plugin.definitions import tagged as tagged
    from metricforge.plugin.extensions import analysis as analysis
    from metricforge.plugin.extensions import chart as chart
    from metricforge.plugin.extensions import finding as finding
    from metricforge.plugin.hooks import hookimpl as hookimpl
    from metricforge.plugin.requests import *  # noqa: F403
    from metricforge.plugin.wrapping import from_function as from_function
    from metricforge.result import Result as Result
    from metricforge.result import load_result as load_result
    from metricforge.study.computing import Resampling as Resampling
    from metricforge.study.computing import Undefined as Undefined
    from metricforge.study.overfitting import Overfitting as Overfitting
    from metricforge.study.price_tables import forward_returns as forward_returns

# Each name is imported on first use, so that `metricforge --help` need not wait for NumPy.
_EXPORTS = {
    "api": "evaluate",
    "arrays": "Array",
    "cards.loading": "Scorecard",
    "engine.runs": "Runs",
    "engine.section": "Section",
    "engine.sorting": "SortedRows",
    "study.price_tables": "forward_returns",
    "learn.rounds": "make_eval_metric",
    "learn.scorers": "make_scorer make_card_scorer",
    "learn.splitting": "DateSplit",
    "learn.walking": "walk_forward",
    "plugin.definitions": "CLASSES COLUMNS Family baseline daily function metric position "
    "primitive statistic tagged",
    "plugin.column_options": "Column Columns",
    "plugin.wrapping": "from_function",
    "engine.paths": "Paths",
    "plugin.extensions": "analysis chart finding",
    "study.overfitting": "Overfitting",
    "study.computing": "Resampling Undefined",
    "data.classes": "Classes",
    "plan.plan": "MetricInfo",
    "plugin.hooks": "hookimpl",
    "plugin.requests": "correlation count covariance each earlier maximum mean median minimum need "
    "paths previous ratio runs sorted_rows std sum tally variance",
    "result": "Result load_result",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}


def __dir__() -> list[str]:
    return [*_HOMES, "MetricForgeError", "datasets", "drawing", "testing"]


if not TYPE_CHECKING:
    __all__ = sorted(__dir__())

    def __getattr__(name: str) -> Any:
        if name in ("datasets", "drawing", "testing"):
            return import_module(f"metricforge.{name}")
        if name == "__version__":
            return import_module("importlib.metadata").version("metricforge")
        if name not in _HOMES:
            raise AttributeError(f"module 'metricforge' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"metricforge.{_HOMES[name]}"), name)
        return value
