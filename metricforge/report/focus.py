"""What a report leads with: a few metrics, and a few models."""

import numpy as np

from metricforge.arrays import Array
from metricforge.plan.plan import MetricInfo
from metricforge.results.record import Record

MOST_HEADLINES = 6
MOST_MODELS = 6


def overall(record: Record, metric: MetricInfo, models: list[str]) -> Array:
    row = record.metrics.index(metric)
    return np.array([record.views["all"][model].values[row, 0] for model in models])


def headlines(record: Record) -> list[MetricInfo]:
    """Gated metrics, then the card's headlines, then its order, passing over undefined ones."""
    defined = {
        metric.name: metric
        for metric in record.metrics
        if not np.isnan(overall(record, metric, record.models)).all()
    }
    directed = [name for name, metric in defined.items() if metric.better is not None]
    chosen = [
        name
        for headline in record.card.get("headlines", ())
        for name in defined
        if headline in (name, name.partition("[")[0])
    ]
    wanted = [*(gate["metric"] for gate in record.gates), *chosen, *directed, *defined]
    return [defined[name] for name in dict.fromkeys(wanted) if name in defined][:MOST_HEADLINES]


def best_first(record: Record, leads: list[MetricInfo]) -> tuple[list[str], MetricInfo | None]:
    """The models by the first of `leads` that has a better direction, and that metric."""
    lead = next((metric for metric in leads if metric.better is not None), None)
    if lead is None:
        return record.models, None
    order = np.argsort(lead.loss(overall(record, lead, record.models)), kind="stable")
    return [record.models[place] for place in order], lead


def leading_models(record: Record, leads: list[MetricInfo]) -> tuple[list[str], list[str]]:
    """As many models as a chart can keep apart, and a note if some are left out."""
    models, baseline = record.models, record.options.get("baseline")
    if len(models) <= MOST_MODELS:
        return models, []
    ranked, lead = best_first(record, leads)
    how = f"the best by {lead.name}" if lead else "the first ones"
    kept = [baseline] if baseline in models else []
    shown = [model for model in ranked if model not in kept][: MOST_MODELS - len(kept)] + kept
    note = (
        f"Headlines, charts and breakdowns show {len(shown)} of {len(models):,} models: {how}"
        f"{', and the baseline' if kept else ''}. The scorecard lists them all."
    )
    return shown, [note]
