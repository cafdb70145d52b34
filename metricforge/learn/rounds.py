"""A metric for early stopping in LightGBM and XGBoost, neither of which is imported."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from metricforge.arrays import Array
from metricforge.cards.settings import STAGE_SETTINGS
from metricforge.errors import MetricForgeError, listing
from metricforge.io.loose import gather
from metricforge.io.options import ReadOptions
from metricforge.io.table import label_text
from metricforge.plan.building import build_plan
from metricforge.study.opening import Given
from metricforge.study.rescoring import Rescorer
from metricforge.study.setup import open_study, resolve_card, settings_of, take_options
from metricforge.study.study import Machine
from metricforge.study.tracks import is_class_role
from metricforge.threads import all_threads

NOT_PASSED: Any = object()
PREDICTED, TRUE, WEIGHT = "predicted in training", "true in training", "weight in training"


class EvalMetric:
    """Each library calls it in its own way, which tells what to answer."""

    def __init__(self, metric: Any, index: Any, plugins: Any, options: dict[str, Any]) -> None:
        self._metric, self._plugins, self._options = metric, plugins, options
        sets = [*map(_frame_of, index if isinstance(index, list | tuple) else [index])]
        self._sets = {len(frame.index): frame for frame in sets}
        if len(self._sets) < len(sets):
            raise MetricForgeError("Sets are told apart by their length, and two have the same.")
        registry, loaded = resolve_card([metric], plugins)
        loaded, named = take_options(loaded, registry, options)
        staged = loaded.updated(
            **settings_of(loaded, {k: named[k] for k in STAGE_SETTINGS if k in named}).stages
        )
        plan = build_plan(staged, registry, is_column=lambda name: True)
        info = plan.metrics[0]
        name = info.name.partition("[")[0] if plan.metrics[1:] else info.name
        if info.better is None:
            raise MetricForgeError(f"{name} has no better direction, so it cannot stop training.")
        self._of_classes = any(map(is_class_role, plan.inputs)) and "band" not in options
        # XGBoost minimises, unless a name starts like one of its own metrics.
        self.__name__ = f"neg_{name}" if info.better == "higher" else f"loss_{name}"
        self._prepared: dict[int, tuple[Array, Array | None, Rescorer]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_prepared": {}}

    def __call__(
        self, first: Any, second: Any, sample_weight: Any = None, group: Any = NOT_PASSED
    ) -> Any:
        """Estimators pass the outcomes and then the predictions; `train`, those and its data."""
        is_native = hasattr(second, "get_label")
        y_true, y_pred = (second.get_label(), first) if is_native else (first, second)
        weights = second.get_weight() if is_native else sample_weight
        weights = np.asarray(weights) if np.size(weights) == len(y_true) > 1 else None
        predicted = _columns_of(np.asarray(y_pred))
        scorer = self._scorer(np.asarray(y_true), predicted, weights)
        metric, value = scorer.metric, scorer.value(predicted)
        loss = float(metric.loss(np.array(value)))  # infinite where it is undefined
        if group is not NOT_PASSED or hasattr(second, "num_data"):  # LightGBM
            is_higher = metric.better == "higher"
            return metric.name, -loss if is_higher else loss, is_higher
        return (self.__name__, loss) if is_native else loss

    def _scorer(
        self, y_true: Array, predicted: dict[str, Array], weights: Array | None
    ) -> Rescorer:
        if len(y_true) not in self._sets:
            raise MetricForgeError(
                f"A validation set has {len(y_true):,} rows, and index= has {listing(self._sets)}. "
                "For several sets, pass a list with the index of each."
            )
        known = self._prepared.get(len(y_true))
        if known is None or not np.array_equal(known[1], weights):  # type: ignore[arg-type]
            known = y_true.copy(), weights, self._prepare(y_true, predicted, weights)
            self._prepared[len(y_true)] = known
        elif not np.array_equal(known[0], y_true, equal_nan=True):
            raise MetricForgeError(
                f"Two validation sets of {len(y_true):,} rows have different outcomes, and index= "
                "has the keys of one. Make an eval metric for each fit, with that fit's index."
            )
        return known[2]

    def _prepare(
        self, y_true: Array, predicted: dict[str, Array], weights: Array | None
    ) -> Rescorer:
        arguments = (
            self._options | {"y_true": TRUE} | ({} if weights is None else {"weight": WEIGHT})
        )
        if self._of_classes or len(predicted) > 1 or {"classes", "returns"} & arguments.keys():
            codes = _codes(arguments.get("classes"), max(2, len(predicted)))
            names = sorted(codes, key=codes.__getitem__)[-len(predicted) :]
            arguments |= {"classes": codes, "proba": dict(zip(names, predicted, strict=True))}
        else:
            arguments["y_pred"] = next(iter(predicted))
        columns = predicted | {TRUE: y_true} | ({} if weights is None else {WEIGHT: weights})
        registry, loaded = resolve_card([self._metric], self._plugins)
        loaded, named = take_options(loaded, registry, arguments)
        frame, named = gather(self._sets[len(y_true)].assign(**columns), named)
        given = Given(frame, ReadOptions(), Machine(all_threads()))
        with np.errstate(all="ignore"):
            study = open_study(given, registry, loaded, settings_of(loaded, named))
        plan = study.plan()
        if plan.metrics[1:] and not (len(plan.metrics) == 2 and self._of_classes):
            raise MetricForgeError(f"That is a family. Pick one, as in {plan.metrics[0].name}.")
        return Rescorer(study, plan.only(plan.metrics[-1].name))  # of two classes, the positive


def _frame_of(keys: Any) -> pd.DataFrame:
    if isinstance(keys, pd.DataFrame) or hasattr(keys, "columns"):
        return keys if isinstance(keys, pd.DataFrame) else pd.DataFrame(keys.to_pandas())
    if isinstance(keys, pd.Index):
        return pd.DataFrame(index=keys)
    if np.ndim(keys) != 1:
        raise MetricForgeError("index= takes the validation rows' index, dates, or table of keys.")
    return pd.DataFrame({"date": pd.Series(keys).array})


def _columns_of(predictions: Array) -> dict[str, Array]:
    columns = predictions.reshape(len(predictions), -1).T
    return {f"{PREDICTED} {place}": column for place, column in enumerate(columns)}


def _codes(classes: Any, count: int) -> dict[str, int]:
    """Both libraries number the classes from 0, in the rising order of their labels."""
    if not isinstance(classes, Mapping):
        labels = np.asarray(range(count) if classes is None else classes).tolist()
        classes = {label_text(label): label for label in labels} if labels == sorted(labels) else {}
    if len(classes) != count:
        raise MetricForgeError(
            f"The model has {count} classes. Pass classes= as their labels in rising order, or as "
            '{"buy": its label, ...}.'
        )
    return {name: code for code, name in enumerate(sorted(classes, key=classes.__getitem__))}


def make_eval_metric(metric: Any, index: Any, *, plugins: Any = (), **options: Any) -> EvalMetric:
    """A metric for `eval_metric`, LightGBM's `feval` or XGBoost's `custom_metric`.

    Args:
        index: The validation rows' keys, in their order: a pandas index, or a table with their
            date, symbol and any further columns. For several sets, a list of those.
        options: The metric's own, or arguments of `evaluate`.

    XGBoost minimises it, so there a metric that is better higher is negated, as `neg_...`.
    """
    return EvalMetric(metric, index, plugins, options)
