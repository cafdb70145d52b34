"""Fitting an estimator on some rows, with the columns, weights and groups that it takes."""

import inspect
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from metricforge.arrays import Array, run_bounds
from metricforge.errors import MetricForgeError
from metricforge.learn.features import take_rows, without


class Refitter:
    """Fits fresh copies of one estimator. `places` number the rows' dates.

    The `spare` columns of X are withheld unless the estimator cannot fit without them, and the
    `doubtful` ones are given unless it cannot fit with them. Only trying can tell, since a step
    may be any function. The first fit settles it.
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        places: Array,
        weights: Array | None,
        spare: Sequence[str],
        doubtful: Sequence[str],
    ) -> None:
        self._estimator, self._X, self._y = estimator, X, y
        self._places, self._weights = places, weights
        last, self._prefix = _last_step(estimator)
        self._takes = inspect.signature(last.fit).parameters
        is_open = any(p.kind is p.VAR_KEYWORD for p in self._takes.values())
        if weights is not None and "sample_weight" not in self._takes and not is_open:
            raise MetricForgeError(
                f"{type(last).__name__}.fit takes no sample_weight. Leave it out, or use an "
                "estimator that takes weights."
            )
        every = [*spare, *doubtful]
        usual = set() if _counts_columns(estimator) else set(spare)
        choices = (set(c) for size in range(len(every) + 1) for c in combinations(every, size))
        self._withheld = sorted(choices, key=lambda names: len(names ^ usual))

    def features(self, rows: Array) -> Any:
        """These rows of X, as the fitted copies take them."""
        return without(take_rows(self._X, rows), self._withheld[0])

    def fit(self, rows: Array) -> Any:
        if "group" in self._takes:  # a ranker takes each date's rows together
            rows = rows[np.argsort(self._places[rows], kind="stable")]
        X, y, extras = take_rows(self._X, rows), take_rows(self._y, rows), self._extras(rows)
        failures = []
        for names in self._withheld:
            try:
                model = self._fitted(without(X, names), y, extras)
            except Exception as error:
                failures.append(error)
            else:
                self._withheld = [names]
                return model
        for names, failure in zip(self._withheld[1:], failures[1:], strict=True):
            columns = f"X less {sorted(names)}" if names else "all of X"
            failures[0].add_note(f"With {columns}, it failed too: {failure!r:.300}")
        raise failures[0]

    def _fitted(self, X: Any, y: Any, extras: dict[str, Array]) -> Any:
        model, prefix = clone(self._estimator), self._prefix
        if prefix and get_config()["enable_metadata_routing"]:  # then steps ask by plain names
            prefix = ""
            if "group" in extras:
                _last_step(model)[0].set_fit_request(group=True)
        return model.fit(X, y, **{prefix + name: values for name, values in extras.items()})

    def _extras(self, rows: Array) -> dict[str, Array]:
        extras = {} if self._weights is None else {"sample_weight": self._weights[rows]}
        if "group" not in self._takes:
            return extras
        bounds = run_bounds(self._places[rows])
        sizes = np.diff(bounds)
        if extras and "qid" in self._takes:  # as in XGBoost, which weighs whole groups
            by_date = extras["sample_weight"][bounds[:-1]]
            if not np.array_equal(by_date.repeat(sizes), extras["sample_weight"], equal_nan=True):
                raise MetricForgeError(
                    "This ranker takes one weight for each date, and sample_weight differs within "
                    "a date. Pass a Series indexed by date."
                )
            extras["sample_weight"] = by_date
        return extras | {"group": sizes}


def _last_step(estimator: Any) -> tuple[Any, str]:
    """The model at the end of any pipelines, and the prefix that addresses it."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return estimator, prefix


def _counts_columns(estimator: Any) -> bool:
    """Whether it picks columns by position, and so would pick others if some were withheld."""
    parts = [estimator, *estimator.get_params().values()]
    picks = [t[2] for p in parts if isinstance(p, ColumnTransformer) for t in p.transformers]
    ends = [[pick.start, pick.stop] if isinstance(pick, slice) else pick for pick in picks]
    flat = [end for each in ends for end in np.ravel(np.array(each, dtype=object))]
    return any(isinstance(end, int | np.integer | np.bool_) for end in flat)
