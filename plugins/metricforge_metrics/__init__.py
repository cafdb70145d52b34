"""The built-in metrics, charts and analyses: an ordinary plugin, on the public API alone."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import metricforge as mf
from metricforge_metrics import (
    averages,
    baselines,
    bets,
    calibration,
    confusion,
    costs,
    edge,
    numerai,
    performance,
    portfolio,
    probability,
    quantiles,
    ranking,
    regression,
    rules,
    significance,
)
from metricforge_metrics.analyses import curves, selection, series, tuning
from metricforge_metrics.charts import (
    alignment,
    classes,
    exposures,
    models,
    over_time,
    scores,
    signal,
)
from metricforge_metrics.findings import answer

FAMILIES = (
    baselines,
    bets,
    edge,
    regression,
    ranking,
    quantiles,
    performance,
    significance,
    costs,
    portfolio,
    rules,
    numerai,
    confusion,
    probability,
    calibration,
    averages,
)
ANALYSES = (selection, series, curves, tuning)
# In the order of the report's sections.
CHARTS = (models, over_time, signal, exposures, alignment, classes, scores)


@mf.hookimpl
def metricforge_definitions() -> list[Callable[..., Any]]:
    modules = (*FAMILIES, *ANALYSES, *CHARTS, answer)
    return [function for module in modules for function in mf.tagged(module)]


@mf.hookimpl
def metricforge_cards() -> list[Path]:
    return sorted(Path(str(files("metricforge_scorecards"))).glob("*.toml"))
