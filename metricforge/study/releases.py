"""A saved result as what a gate compares with."""

from dataclasses import replace
from typing import Any

import numpy as np

from metricforge.cards.format import Gate
from metricforge.cards.settings import UNIT_RULE
from metricforge.data.labels import as_number
from metricforge.errors import MetricForgeError, listing
from metricforge.results.gates import metric_place
from metricforge.results.record import Record, ViewValues
from metricforge.study.models import Model
from metricforge.study.study import Study

# What sets the trade, and each one's value where it is not given.
TRADE = {"position": UNIT_RULE, "hold": 1, "rebalance": 1, "max_weight": None, "delay": 0}


def less_saved(
    study: Study, gate: Gate, model: Model, own: ViewValues, saved: Record
) -> ViewValues:
    """The model's values less the saved ones, which are taken as exact."""
    try:
        name, view = _counterpart(saved, model.name), ",".join(gate.view) or "all"
        if view not in saved.views:
            raise MetricForgeError(f"It has no view {view!r}.")
        theirs = saved.views[view][name].row(metric_place(saved.metrics, gate.metric))
        now = _terms(study, study.card.card.to_dict(), study.settings.chosen(), gate.metric)
        then = _terms(study, saved.card, saved.options, gate.metric)
        now["horizon"], then["horizon"] = (
            model.meaning.outcomes[0].overlap,
            saved.meanings[name].horizon,
        )
        for key in (key for key in {**now, **then} if now.get(key) != then.get(key)):
            raise MetricForgeError(
                f"It was scored with {key} = {then.get(key)!r}, and this run has "
                f"{now.get(key)!r}. Score both alike."
            )
    except MetricForgeError as error:
        raise MetricForgeError(f"A gate cannot compare with {gate.saved}. {error}") from None
    by_group = dict(zip(theirs.groups, theirs.values[0].tolist(), strict=True))
    bar = np.array([by_group.get(group, np.nan) for group in own.groups])
    notes = np.where(np.isnan(bar), len(own.texts), own.notes)
    shifted = {
        n: getattr(own, n) - bar for n in ("values", "low", "high") if getattr(own, n) is not None
    }
    return replace(own, notes=notes, texts=[*own.texts, "the saved value is undefined"], **shifted)


def _counterpart(saved: Record, model: str) -> str:
    if model in saved.counts:
        return model
    others = [name for name in saved.models if name != saved.options.get("baseline")]
    if len(others) != 1:
        raise MetricForgeError(f"It has the models {listing(others)}, and none named {model!r}.")
    return others[0]


def _terms(
    study: Study, card: dict[str, Any], settings: dict[str, Any], metric: str
) -> dict[str, Any]:
    """The trade, with its cost and the options of its rule and of the metric's entry."""
    terms = {key: settings.get(key) or usual for key, usual in TRADE.items()}
    rules = study.registry.positions.get(terms["position"], ())  # type: ignore[arg-type]
    names = ["cost", *(name for rule in rules for name in rule.options)]
    entries = (e for e in card.get("metrics", ()) if isinstance(e, dict))
    own = next((e for e in entries if e.get("name", e["use"]) == metric.partition("[")[0]), {})
    options = study.registry.options | card.get("options", {}) | own
    return terms | {name: _plain(options.get(name)) for name in names}


def _plain(value: Any) -> Any:
    """A shell gives numbers as text."""
    number = as_number(value)
    return value if number is None else number
