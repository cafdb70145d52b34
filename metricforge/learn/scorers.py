"""Metrics and cards as scikit-learn scorers."""

import copy
import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import make_scorer as their_scorer
from sklearn.utils.metadata_routing import MetadataRequest

from metricforge.data.labels import label_key
from metricforge.errors import MetricForgeError, listing
from metricforge.learn.folds import FoldCard
from metricforge.learn.predicting import (
    class_scores,
    has_probabilities,
    named_classes,
    positive_class,
)
from metricforge.plan.building import build_plan
from metricforge.plan.inputs import USUAL_CLASSES
from metricforge.plan.plan import MetricInfo
from metricforge.plan.resolver import split_member
from metricforge.study.setup import resolve_card


def _weighted(y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
    """Stands for a metric that takes weights, to learn how scikit-learn would route them."""


class _Scorer:
    """What scikit-learn asks of a scorer: weights, routing, copies and a name."""

    def __init__(self, maker: str, shown: Any, card: FoldCard, options: dict[str, Any]) -> None:
        self._card, self.metrics = card, card.metrics
        arguments = [_shown(shown), *(f"{name}={_shown(v)}" for name, v in options.items())]
        self._repr = f"{maker}({', '.join(arguments)})"
        self._routing = their_scorer(_weighted)

    def __repr__(self) -> str:
        return self._repr

    def __sklearn_clone__(self) -> Self:
        return copy.deepcopy(self)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """With metadata routing on: whether to take `sample_weight`, or under which other name."""
        self._routing.set_score_request(sample_weight=sample_weight)
        return self

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner=repr(self))
        for name, alias in self._routing.get_metadata_routing().score.requests.items():
            request.score.add_request(param=name, alias=alias)
        return request

    def _accept_sample_weight(self) -> bool:
        """Without routing, a search asks this of each scorer in a dict."""
        return True

    def _arguments(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> dict[str, Any]:
        given = _predicted(estimator.predict(X), sample_weight)
        if not is_classifier(estimator):
            return given
        # Every fold gets the estimator's classes, even those that it happens to lack.
        classes = self._classes(np.asarray(estimator.classes_).tolist(), y)
        names = {label_key(label): name for name, label in classes.items()}
        scores = class_scores(estimator, X) if self._card.takes_scores else {}
        proba = {names.get(label_key(label), label): column for label, column in scores.items()}
        return given | {"classes": classes, "proba": proba or None}

    def _classes(self, known: list[Any], y: Any) -> dict[str, Any]:
        if self._card.needs_returns and self._card.setting("returns") is None:
            raise MetricForgeError(
                f"{self!r} needs returns, and a classifier's y has only labels. "
                f"{_for_labels(self.metrics)} To score its trades, add returns=, a Series."
            )
        labels = pd.Series(np.ravel(y)).dropna().unique().tolist()
        return named_classes([*known, *labels], self._card.setting("classes"))

    def _unanswerable(self, estimator: Any) -> tuple[list[str], str]:
        """The metrics that need probabilities which the estimator lacks, and what to do."""
        lacks = is_classifier(estimator) and not has_probabilities(estimator)
        names = self._card.need_probabilities if lacks else []
        why = (
            f"{type(estimator).__name__} has no predict_proba, so {listing(names)} cannot be "
            "scored: that needs probabilities. Wrap it in CalibratedClassifierCV."
        )
        if names and len(names) == len(self.metrics):
            raise MetricForgeError(why)
        return names, why


class MetricScorer(_Scorer):
    # TunedThresholdClassifierCV takes a scorer apart into these, and `_score_func`.
    _sign = 1

    @property
    def _kwargs(self) -> dict[str, Any]:
        return {}

    def _get_metadata_request(self) -> Any:
        return self.get_metadata_routing()

    def _score_func(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> float:
        """Scores the calls at one threshold. There is no X, so keys come from the index of y."""
        if self._card.reads_scores:
            raise MetricForgeError(
                f"{self!r} reads the classes' scores, which no threshold changes. Tune a metric "
                "of the calls instead."
            )
        classes = self._classes(np.unique(y_pred).tolist(), y_true)
        given = _predicted(y_pred, sample_weight) | {"classes": classes}
        if self.metrics[1:] and len(classes) < 2:  # one label does not show which is positive
            return -np.inf
        value = self._value(np.empty((len(y_pred), 0)), y_true, given)
        return -np.inf if np.isnan(value) else value  # the tuner would take NaN for the best

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        self._unanswerable(estimator)
        return self._value(X, y, self._arguments(estimator, X, y, sample_weight))

    def _value(self, X: Any, y: Any, given: dict[str, Any]) -> float:
        place = self._positive(given.get("classes", {})) if self.metrics[1:] else 0
        result = self._card.result(X, y, given)
        name, metric = list(result.metrics.items())[place]
        if np.isnan(result[name]):  # a search would otherwise pick among NaNs without a word
            why = result.to_frame()["note"][place]
            warnings.warn(f"{name} is undefined: {why}.", UndefinedMetricWarning, stacklevel=3)
        return _higher_is_better(result[name], metric.better)

    def _positive(self, classes: dict[str, Any]) -> int:
        """Which member of a family is meant."""
        if len(classes) != 2:
            raise _choose_a_member(self.metrics, list(classes))
        return list(classes).index(positive_class(classes))


class CardScorer(_Scorer):
    def __call__(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any = None
    ) -> dict[str, float]:
        left_out, why = self._unanswerable(estimator)
        if left_out:
            warnings.warn(why, UndefinedMetricWarning, stacklevel=2)
        given = self._arguments(estimator, X, y, sample_weight)
        result = self._card.result(X, y, given, left_out)
        values = [(metric, result[name]) for name, metric in result.metrics.items()]
        # A search needs the same names from every estimator.
        values += [(metric, np.nan) for metric in self.metrics if metric.name in left_out]
        return {
            "neg_" * (metric.better not in ("higher", None)) + metric.name: _higher_is_better(
                value, metric.better
            )
            for metric, value in values
        }


def _predicted(y_pred: Any, sample_weight: Any) -> dict[str, Any]:
    weights = {} if sample_weight is None else {"weight": np.asarray(sample_weight)}
    return {"y_pred": np.asarray(y_pred)} | weights


def _higher_is_better(value: float, better: str | float | None) -> float:
    if isinstance(better, str) or better is None:
        return -value if better == "lower" else value
    return -abs(value - better)


def _shown(value: Any) -> str:
    if isinstance(value, pd.Series | np.ndarray):
        return f"<{type(value).__name__} of {len(value):,}>"
    return str(getattr(value, "__name__", None) or f"{value!r:.80}")


def _label_metrics() -> list[str]:
    registry, loaded = resolve_card("classification")
    names = (split_member(metric.name)[0] for metric in build_plan(loaded, registry).metrics)
    return list(dict.fromkeys(names))


def _for_labels(metrics: list[MetricInfo]) -> str:
    """A sentence that offers the metrics of labels whose names are like the one asked for."""
    alike = [name for name in _label_metrics() if name.endswith(f"_{metrics[0].name}")]
    if alike and len(metrics) == 1:
        return f"To score the labels, use {' or '.join(f'make_scorer({n!r})' for n in alike)}."
    return "To score the labels, use the card 'classification' or one of its metrics."


def _choose_a_member(metrics: list[MetricInfo], members: list[str]) -> MetricForgeError:
    family = split_member(metrics[0].name)[0]
    names = [f"{family}[{member}]" for member in members] or [metric.name for metric in metrics]
    means = [name for name in _label_metrics() if name.rpartition("_")[0] == family]
    return MetricForgeError(f"{family!r} is a family. Pick one of {listing([*means, *names])}.")


def make_scorer(metric: Any, *, plugins: Any = (), **options: Any) -> MetricScorer:
    """A scorer for one metric. `options` are the metric's own, or arguments of `evaluate`.

    An option that is a pandas Series is a column, from which each fold takes its own rows. On a
    binary classifier, a metric with a value for each class means that of the positive class.

    scikit-learn maximises, so a metric that is better lower is negated, and one with a best value
    becomes minus its distance from it.
    """
    card = FoldCard([metric], plugins, options)
    if card.metrics[1:]:
        classes = list(named_classes([], card.setting("classes")))
        if tuple(split_member(each.name)[1] for each in card.metrics) != USUAL_CLASSES:
            raise _choose_a_member(card.metrics, [])
        if classes[2:] or (card.setting("band") is not None and card.setting("returns") is None):
            raise _choose_a_member(card.metrics, classes)
    return MetricScorer("make_scorer", metric, card, options)


def make_card_scorer(card: Any = "standard", *, plugins: Any = (), **options: Any) -> CardScorer:
    """A scorer for a whole card, from one prediction and one pass.

    A metric that had to be turned so that higher is better is named `neg_...`, as in scikit-learn.
    """
    return CardScorer("make_card_scorer", card, FoldCard(card, plugins, options), options)
