"""Scoring a card and looking at what its findings need, in one pass over the data."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from metricforge.backends.memory import MemoryBackend
from metricforge.errors import MetricForgeError
from metricforge.study.looking import look, scans_seen
from metricforge.study.opening import Given
from metricforge.study.study import Study
from metricforge.study.viewing import Scans

FEW_DATES = 100_000  # the states of each cost little memory


def is_dear_to_read_again(study: Study) -> bool:
    """Most results are printed or saved, and streamed rows would then be read twice."""
    return all(
        not isinstance(model.rows.backend, MemoryBackend) and model.meaning.dates <= FEW_DATES
        for model in study.models
    )


def scans_with(study: Study, given: Given, needs: list[Any]) -> Scans | None:
    """The card's scans, or None if it needs more than a look keeps."""
    plan, columns = study.plan(), study.models[0].rows.columns
    keys = {view.keys for view in columns.views if view.columns}
    lacks_symbols = study.settings.resampled or any(m.compares_symbols for m in plan.metrics)
    is_kept = not keys or (keys == {(columns.symbol,)} and not lacks_symbols)
    if study.classes or plan.whole_rows or not columns.date or not is_kept:
        return None
    own = [metric.name for metric in plan.metrics]
    with suppress(MetricForgeError):  # the card's own scan will name any fault of the data
        look(study, given, needs, own, own_by_symbol=bool(keys))
        scans = scans_seen(study, study, own, {})
        for model, seen in study.looks.items():  # a report must not count on them by symbol
            titles = {each: names for each, names in seen.titles.items() if each not in own}
            study.looks[model] = replace(seen, titles=titles)
        return scans
    return None
