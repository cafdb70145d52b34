"""Finding the dates and symbols of scikit-learn's X and y, in an index or in columns."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_numeric_dtype

from metricforge.arrays import Array, renumber
from metricforge.data.keys import ordered_dates
from metricforge.data.roles import Finder
from metricforge.errors import MetricForgeError
from metricforge.io.aliases import has_usual_name
from metricforge.io.arrow import wall_clock
from metricforge.io.container import HEAD_ROWS
from metricforge.io.frames import PandasFrame
from metricforge.io.options import ReadOptions
from metricforge.io.table import WITH_TIME
from metricforge.learn.features import column_names, column_of, head_of, row_count
from metricforge.plan.inputs import DATE, SYMBOL


@dataclass(frozen=True, eq=False)
class RowKeys:
    """The rows' keys in one form, wherever they were found."""

    labels: Any = None  # the pandas index of X or y, if either has one
    index: Any = None  # a level for each of `date` and `symbol` that is known, with dates read
    names: dict[str, str] = field(default_factory=dict)  # what the data calls each of those
    columns: tuple[str, ...] = ()  # the columns of X that they came from

    def dates(self) -> tuple[Array, Array]:
        """The distinct dates in order, and each row's place among them."""
        used, places = renumber(self.index.codes[0], len(self.index.levels[0]))
        dates = self.index.levels[0][used]
        return (dates.tz_localize(None) if hasattr(dates, "tz") else dates).to_numpy(), places


def index_of(*candidates: Any) -> Any:
    """The first pandas index among these that has keys rather than mere positions; or None."""
    indexes = [c.index for c in candidates if isinstance(c, pd.Series | pd.DataFrame)]
    keyed = [i for i in indexes if i.nlevels > 1 or i.name or i.dtype.kind not in "iu"]
    return next(iter(keyed or indexes), None)


def source_of(frame: pd.DataFrame) -> PandasFrame:
    return PandasFrame(frame, "X", ReadOptions())


def are_names(key: Any) -> bool:
    """Whether `date=` or `symbol=` says where the keys are, rather than holding them."""
    is_pair = isinstance(key, list | tuple) and len(key) <= 2
    return key is None or all(isinstance(name, str) for name in (key if is_pair else [key]))


def keys_of_index(labels: Any) -> RowKeys:
    return _read(None, labels, pd.DataFrame(), None, None)


def find_keys(X: Any, y: Any = None, date: Any = None, symbol: str | None = None) -> RowKeys:
    """The keys as named; or else those of the index, completed from the columns of X."""
    labels = index_of(X, y)
    if labels is not None and len(labels) != row_count(X):
        raise MetricForgeError(f"X has {row_count(X):,} rows, and y has {len(labels):,}.")
    if date is not None or symbol is not None:
        date = date or keys_of_index(labels).names.get(DATE)
        return _read(X, labels, head_of(X), date, symbol)
    own = keys_of_index(labels)
    if len(own.names) == 2:
        return own
    head = head_of(X)
    if DATE not in own.names:
        # Asking each feature whether it holds dates would be slow, and fractions never do.
        may_be_key = [
            not is_float_dtype(kind) or any(has_usual_name(k, [str(name)]) for k in (DATE, SYMBOL))
            for name, kind in head.dtypes.items()
        ]
        return _read(X, labels, head.loc[:, may_be_key], None, own.names.get(SYMBOL))
    # Beside a dated index, a column is the symbol only if the rows bear that out.
    if own.index.is_unique:
        head = head.loc[:, [not is_numeric_dtype(kind) for kind in head.dtypes]]
    with suppress(MetricForgeError):
        found = _read(X, labels, head, own.names[DATE], None)
        return found if found.index.is_unique else own
    return own


def given_keys(dates: Any, X: Any, y: Any, symbol: str | None) -> RowKeys:
    """The keys of rows whose dates, or whose whole index, came apart from X."""
    if len(dates) != row_count(X):
        raise MetricForgeError(
            f"X has {row_count(X):,} rows, and {len(dates):,} dates were given. Give one for each "
            "row of the X that is split."
        )
    if isinstance(dates, pd.MultiIndex):
        return find_keys(pd.DataFrame(index=dates), symbol=symbol)
    frame = pd.DataFrame({DATE: pd.Series(dates).array}, index_of(X, y))
    if symbol is not None and symbol in column_names(X):
        frame[symbol] = column_of(X, symbol)
    return _read(frame, frame.index, head_of(frame), DATE, symbol, hides=True)


def _read(
    X: Any, labels: Any, head: pd.DataFrame, date: Any, symbol: str | None, hides: bool = False
) -> RowKeys:
    """Looks among the index and the columns of `head`, which lose a tie unless `hides`."""
    if labels is not None:
        first = labels[:HEAD_ROWS]
        head = head if hides else head.loc[:, ~head.columns.isin(labels.names)]
        head = head.set_axis(first) if len(head.columns) else pd.DataFrame(index=first)
    else:
        head = head.reset_index(drop=True)
    if not len(head.index) and date is None and symbol is None:
        return RowKeys(labels)
    if isinstance(date, list | tuple) and len(date) == 1:
        (date,) = date
    source = source_of(head)
    found = dict(zip((DATE, SYMBOL), Finder(source).keys(date, symbol), strict=True))
    names = {role: name for role, name in found.items() if name is not None}
    if not names:
        return RowKeys(labels)
    parts = [part for name in names.values() for part in name.split(WITH_TIME)]
    columns = tuple(part for part in parts if part in head.columns)
    frame = pd.DataFrame({name: column_of(X, name) for name in columns}, labels)
    levels = [_dates(frame, names[DATE])] if DATE in names else []
    levels += [_symbols(frame, names[SYMBOL])] if SYMBOL in names else []
    values, codes = zip(*levels, strict=True)
    index = pd.MultiIndex(values, codes, names=list(names), verify_integrity=False)
    return RowKeys(labels, index, names, columns)


def _dates(frame: pd.DataFrame, name: str) -> tuple[Any, Array]:
    table = source_of(frame).load({name: "date"})
    dates, zone = ordered_dates(table, name), table.columns[name].zone
    if isinstance(zone, str):
        return pd.DatetimeIndex(dates.values, tz="UTC").tz_convert(zone), dates.codes
    values, places = np.unique(wall_clock(dates.values, zone), return_inverse=True)
    return values, places[dates.codes]


def _symbols(frame: pd.DataFrame, name: str) -> tuple[Any, Array]:
    index = frame.index
    if name not in frame.columns and isinstance(index, pd.MultiIndex):
        shown = source_of(pd.DataFrame(index=index[:0])).index
        return index.levels[shown.index(name)], index.codes[shown.index(name)]
    codes, values = pd.factorize(frame[name] if name in frame.columns else index)
    return values, codes
