"""The unit in which a reader sees each return."""

from dataclasses import replace

import numpy as np

from metricforge.plan.graph import below, of_kind
from metricforge.plan.nodes import Node, Series
from metricforge.plan.plan import MetricInfo, Plan
from metricforge.study.viewing import Scans

LARGEST_FORECAST = 0.5  # predictions beyond it are scores, whatever the outcomes are


def as_shown(plan: Plan, scans: Scans) -> list[MetricInfo]:
    """The plan's metrics. Where the outcomes are fractions, returns read as bp or as percent."""
    if not all(outcome.is_fraction for model in scans for outcome in model.meaning.outcomes):
        return plan.metrics
    extents = [
        own[0].summary.extents[own[0].number] for model, own in scans.items() if not model.naive
    ]
    are_forecasts = bool(np.all(np.abs(extents) <= LARGEST_FORECAST))
    return [
        replace(metric, shown_in=_unit(node))
        if metric.unit == "return"
        and (are_forecasts or node.outcomes == "returns" or not _sizes_predictions(node))
        else metric
        for metric, node in zip(plan.metrics, plan.outputs, strict=True)
    ]


def _sizes_predictions(node: Node) -> bool:
    return "y_pred" in node.inputs and not node.cross_sectional


def _unit(node: Node) -> str:
    if "periods_per_year" in node.inputs:
        return "% a year"
    return "%" if of_kind(Series, below([node])) else "bp"  # a path adds up many dates
