"""Finding the dates and symbols of scikit-learn's X and y."""

from typing import Any

import pandas as pd

from metricforge.arrays import Array, renumber
from metricforge.data.arrow import wall_clock
from metricforge.data.frames import pandas_frame
from metricforge.data.keys import ordered_dates
from metricforge.errors import MetricForgeError
from metricforge.study.columns import Finder


def index_of(*candidates: Any) -> Any:
    """The first pandas index among these that has keys rather than mere positions; or None."""
    indexes = [c.index for c in candidates if isinstance(c, pd.Series | pd.DataFrame)]
    keyed = [i for i in indexes if i.nlevels > 1 or i.name or i.dtype.kind not in "iu"]
    return next(iter(keyed or indexes), None)


def dates_of(X: Any, y: Any = None, groups: Any = None) -> tuple[Array, Array]:
    """The distinct dates in order, and each row's place among them."""
    if groups is not None:
        frame = pd.DataFrame({"date": pd.Series(groups).array})
    else:
        frame = pd.DataFrame(index=index_of(X, y))
    source = pandas_frame(frame, "the index of X", None)
    name = Finder(source).role("date", None)
    if name is None or not len(frame.index):
        raise MetricForgeError(
            "X has no dates. Give it a DatetimeIndex or a (date, symbol) index; a splitter also "
            "takes each row's date as groups=."
        )
    table = source.load({name: "date"})
    dates = ordered_dates(table, name)
    used, places = renumber(dates.codes, len(dates.values))
    return wall_clock(dates.values[used], table.columns[name].zone), places
