"""Setting up a study: its columns, models and classes."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from metricforge.cards.loading import LoadedCard
from metricforge.cards.settings import Settings
from metricforge.data.keys import label_text
from metricforge.data.table import Source
from metricforge.errors import MetricForgeError, listing
from metricforge.plugin.registry import Registry
from metricforge.study.classes import BANDED, Classes, declared_classes, found_classes
from metricforge.study.columns import Columns, Finder, find_columns
from metricforge.study.outcomes import Joined
from metricforge.study.sources import feed_of
from metricforge.study.study import Machine, Model, Origin, Study
from metricforge.study.tracks import is_class_role

MAX_MODELS = 10_000


def open_study(
    registry: Registry,
    card: LoadedCard,
    settings: Settings,
    machine: Machine,
    open_sources: Callable[[], dict[str, Source]],
) -> Study:
    """The card is resolved first; the data is opened only then, or to ask about an unknown name."""
    sources = lru_cache(open_sources)

    def is_column(name: str) -> bool:
        try:
            return all(Finder(source).has(name) for source in sources().values())
        except MetricForgeError:
            return False

    study = Study(registry, card, settings, machine, is_column)
    plan = study.plan()
    needs, extra = plan.inputs, plan.columns
    labelled = _has_labels(settings, needs)
    origins = {}
    for name, source in sources().items():
        columns = find_columns(source, settings, extra, labelled, "class_true" in needs)
        _check_columns(study, source, columns)
        feed = feed_of(source, columns.kinds, machine.client)
        spacing = feed.table.spacing if isinstance(source, Joined) else 1.0
        origins[name] = Origin(source.label, feed, columns, spacing=spacing)
    study.models = _models(origins)
    if settings.baseline is not None and study.model(settings.baseline) not in study.models:
        study.models.append(study.model(settings.baseline))
    study.classes = (
        _classes(settings, list(origins.values())) if labelled or settings.band else None
    )
    return study


def _has_labels(settings: Settings, needs: frozenset[str]) -> bool:
    given = [name for name in ("classes", "proba", "returns") if getattr(settings, name)]
    if settings.band is not None and given:
        raise MetricForgeError(
            f"band= turns returns into classes, and {given[0]}= says that the data has classes "
            "already. Pass one of them."
        )
    return bool(given) or (settings.band is None and any(map(is_class_role, needs)))


def _check_columns(study: Study, source: Source, columns: Columns) -> None:
    if len(study.horizons) not in (1, len(columns.y_true)):
        raise MetricForgeError(
            f"There are {len(study.horizons)} horizons and {len(columns.y_true)} outcome columns. "
            "Give one horizon, or one for each column."
        )
    if columns.date is None and columns.symbol is not None and study.plan().daily_series:
        raise MetricForgeError(
            f"There is no date column in {source.label}, and the card compares the symbols of each "
            f"date. Its columns are {listing(source.names)}. Name it with date= or --date."
        )


def _models(origins: dict[str, Origin]) -> list[Model]:
    models = []
    for source, whole in origins.items():
        column, predictions = whole.columns.model, whole.columns.y_pred or [""]
        labels = [""] if column is None else list(map(label_text, whole.feed.labels(column)))
        if not 0 < len(labels) <= MAX_MODELS:
            raise MetricForgeError(
                f"The model column {column!r} has {len(labels):,} names; the limit is 1 to "
                f"{MAX_MODELS:,}."
            )
        for label in labels:
            origin = whole if column is None else replace(whole, only=(column, label))
            for prediction in predictions:
                parts = [source, label, prediction if len(predictions) > 1 else ""]
                name = "/".join(filter(None, parts)) or prediction or "model"
                models.append(Model(name, origin, prediction))
    return models


def _classes(settings: Settings, origins: list[Origin]) -> Classes:
    if settings.band is not None:
        return BANDED
    if settings.classes is not None:
        return declared_classes(dict(settings.classes))
    true, predicted = (
        [
            label
            for o in origins
            for name in getattr(o.columns, role)
            for label in o.feed.labels(name)
        ]
        for role in ("y_true", "y_pred")
    )
    scored = [name for o in origins for scores in o.columns.proba.values() for name in scores]
    return found_classes(list(dict.fromkeys(true)), list(dict.fromkeys(predicted)), scored)
