"""An estimator's output, in the form that `evaluate` takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from metricforge.arrays import Array
from metricforge.data.labels import label_key
from metricforge.io.table import label_text


def has_probabilities(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba")


def class_scores(estimator: Any, X: Any) -> dict[str, Array]:
    """Each class's probabilities, or else its margins, by its label. Empty if there are none."""
    if not is_classifier(estimator):
        return {}
    labels = [*map(label_text, np.asarray(estimator.classes_).tolist())]
    if has_probabilities(estimator):
        return dict(zip(labels, np.asarray(estimator.predict_proba(X)).T, strict=True))
    if not hasattr(estimator, "decision_function") or (labels[2:] and _scores_pairs(estimator)):
        return {}
    margins = np.asarray(estimator.decision_function(X))
    return dict(zip(labels, margins.T if margins.ndim > 1 else (-margins, margins), strict=True))


def _scores_pairs(estimator: Any) -> bool:
    """Whether its margins are one class against another, and so belong to no class."""
    settings = getattr(estimator, "best_estimator_", estimator).get_params().items()
    return any(k.endswith("decision_function_shape") and v == "ovo" for k, v in settings)


def named_classes(labels: list[Any], declared: Any) -> dict[str, Any]:
    """Each class's label by its name."""
    if declared and isinstance(declared, Mapping):
        return {str(name): label for name, label in declared.items()}
    return {label_text(label): label for label in declared or dict.fromkeys(labels)}


def positive_class(classes: dict[str, Any]) -> str:
    """Of two classes: label 1 as in scikit-learn, or else a side to trade, or else the second."""
    ones = [name for name, label in classes.items() if label_key(label) == "1"]
    sides = [name for side in ("buy", "sell") for name in classes if label_key(name) == side]
    return [*ones, *sides, max(classes, key=lambda name: classes[name])][0]
