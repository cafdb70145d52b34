"""Cross-validation that keeps dates whole and never trains on the future."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator, TimeSeriesSplit

from metricforge.arrays import Array
from metricforge.cards.settings import Settings
from metricforge.errors import MetricForgeError, at_least
from metricforge.learn.gaps import gap_for
from metricforge.learn.keys import are_names, find_keys, given_keys
from metricforge.plan.inputs import DATE


class DateSplit(BaseCrossValidator):  # type: ignore[misc]
    """`TimeSeriesSplit` over whole dates, with `horizon` dates left out before each test fold.

    By default the horizon is measured from `y`. `window` keeps only that many of the latest
    training dates. The rows may be in any order.

    `date` and `symbol` name the keys where their names are unusual. `date` may instead hold each
    row's date, or the whole index, for an estimator that turns X into an array before it splits.
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        n_splits: int = 5,
        *,
        horizon: int | str | None = None,
        window: int | None = None,
        date: Any = None,
        symbol: str | None = None,
    ) -> None:
        self.n_splits = at_least("n_splits", n_splits, 2)
        self.horizon = horizon
        Settings.checked({"horizon": None if horizon is None else [horizon]}, "An argument")
        self.window = window if window is None else at_least("window", window, 1)
        self.date, self.symbol = date, symbol

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        if groups is None and are_names(self.date):
            keys = find_keys(X, y, self.date, self.symbol)
        else:
            keys = given_keys(self.date if groups is None else groups, X, y, self.symbol)
        if DATE not in keys.names:
            raise MetricForgeError(
                "X has no dates. Put them in its index, or name their column with date=. Some "
                "estimators, such as LassoCV and RFECV, turn X into an array first: for those, "
                "pass each row's date up front, as in DateSplit(date=X.index)."
            )
        dates, places = keys.dates()
        gap = gap_for(self.horizon, keys, y)
        splitter = TimeSeriesSplit(self.n_splits, gap=gap, max_train_size=self.window)
        try:
            folds = list(splitter.split(dates))
        except ValueError:
            raise MetricForgeError(
                f"{len(dates):,} dates are too few for {self.n_splits} folds with a gap of "
                f"{gap}. Use fewer folds."
            ) from None
        for fold in folds:
            train, test = (np.flatnonzero((places >= d[0]) & (places <= d[-1])) for d in fold)
            yield train, test
