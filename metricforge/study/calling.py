"""Which class a row is called, or truly is: by its scores, their thresholds, or a band."""

from collections.abc import Mapping, Sequence

import numpy as np

from metricforge.arrays import Array
from metricforge.data.classes import SIDES, Classes
from metricforge.data.labels import label_key
from metricforge.engine.bindings import Binding, applied
from metricforge.errors import MetricForgeError, listing
from metricforge.plan.operators import repeated

NO_ACTION = "no_action"


def banded(values: Binding, band: float, classes: Classes) -> Binding:
    """Buy above the band, sell below it, and no action between.

    A side that is no class counts as no action. Without that class, such a row has none.
    """
    places = {label_key(name): float(place) for place, name in enumerate(classes.names)}
    if not classes.has_sides() or places.keys() - SIDES.keys():
        raise MetricForgeError(
            f"band= makes the classes buy, sell and no_action, and the model has "
            f'{listing(classes.names)}. Say which is which: classes={{"buy": ..., "sell": ...}}.'
        )
    sides = applied(_banded, values, band=band)
    table = tuple(places.get(side, places.get(NO_ACTION, np.nan)) for side in SIDES)
    return sides if table == (0, 1, 2) else recoded(sides, table)


def recoded(places: Binding, table: tuple[float, ...]) -> Binding:
    return applied(_recoded, places, table=table)


def likeliest(scores: Sequence[Binding]) -> Binding:
    return applied(_highest, *scores)


def thresholds_by_class(
    threshold: float | Mapping[str, float], scored: Sequence[str], classes: Classes
) -> dict[str, float]:
    """One number is for each `scored` class that is a call: not no action, nor the 0 beside 1."""
    if isinstance(threshold, Mapping):
        return {classes.names[classes.place(name)]: least for name, least in threshold.items()}
    passive = {NO_ACTION, "0"} if sorted(classes.keys) == ["0", "1"] else {NO_ACTION}
    passive = {NO_ACTION} if classes.has_sides() else passive
    return {name: threshold for name in scored if label_key(name) not in passive}


def thresholded(
    thresholds: Mapping[str, float],
    scores: Mapping[str, Binding],
    before: Binding | None,
    classes: Classes,
) -> Binding:
    """Of the classes that reach their threshold, the one with the highest score.

    Where none does, a call `before` stands if its class has no threshold. Otherwise it is no
    action or, if that is no class, the likeliest class without a threshold, or else no call.
    """
    if not thresholds or thresholds.keys() - scores.keys():
        lacking = listing(thresholds.keys() - scores.keys()) or "any class"
        raise MetricForgeError(f"threshold= needs the scores of {lacking}. Name them with proba=.")
    tested = [name for name in classes.names if name in thresholds]
    rest = [name for name in classes.names if name not in thresholds]
    idle = [name for name in classes.names if label_key(name) == NO_ACTION]
    pool = idle or [name for name in rest if name in scores or len(rest) == 1]
    places = tuple(float(classes.place(name)) for name in pool)
    if pool[1:]:
        otherwise = recoded(likeliest([scores[name] for name in pool]), places)
    else:
        otherwise = applied(repeated, scores[tested[0]], value=(*places, np.nan)[0])
    if before is not None:
        otherwise = applied(_kept, before, otherwise, kept=tuple(map(classes.place, rest)))
    return applied(
        _passing,
        otherwise,
        scores[tested[0]] if before is None else before,
        *(scores[name] for name in tested),
        least=tuple((classes.place(name), thresholds[name]) for name in tested),
    )


def _kept(before: Array, otherwise: Array, kept: tuple[int, ...]) -> Array:
    return np.where(np.isin(before, kept), before, otherwise)


def _passing(
    called: Array, made: Array, *scores: Array, least: tuple[tuple[int, float], ...]
) -> Array:
    """Missing where `made` is, or any score."""
    best = np.full(len(called), -np.inf)
    for (place, threshold), score in zip(least, scores, strict=True):
        wins = (score >= threshold) & (score > best)
        called, best = np.where(wins, place, called), np.where(wins, score, best)
    return np.asarray(called + 0 * sum(scores, made))


def _banded(values: Array, band: float) -> Array:
    """Buy, sell and no action as 0, 1 and 2; missing where the value is."""
    return np.asarray((2 - 2 * (values > band).view(np.int8) - (values < -band)) + 0 * values)


def _recoded(places: Array, table: tuple[float, ...]) -> Array:
    return np.array([*table, np.nan]).take(np.fmin(places, len(table)).astype(np.intp))


def _highest(*scores: Array) -> Array:
    """The place of the highest score, the first on a tie; missing where any score is."""
    best, place = scores[0], np.zeros(len(scores[0]), np.int8)
    for number, score in enumerate(scores[1:], start=1):
        np.maximum(place, (score > best) * np.int8(number), out=place)
        best = np.maximum(best, score)
    return np.asarray(place + 0 * best)
