"""Finding the dates and symbols of scikit-learn's X and y, in an index or in columns."""

from collections.abc import Mapping, Sequence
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
from metricforge.io.container import Container, StoredColumns
from metricforge.io.frames import PandasFrame
from metricforge.io.options import ReadOptions
from metricforge.io.table import WITH_TIME, Kind
from metricforge.learn.features import column_names, column_of, head_of, row_count, types_of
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

    @property
    def are_unique(self) -> bool:
        """Whether no two rows have the same keys. A pandas index takes far longer to say."""
        cells = self.index.codes[0].astype(np.int64)
        if self.index.nlevels > 1:
            cells *= len(self.index.levels[1]) + 1  # a missing symbol is -1
            cells += self.index.codes[1]
        return bool((cells[1:] > cells[:-1]).all() or np.diff(np.sort(cells)).all())


class _Offered(Container):
    """The columns of X and the levels of an index among which keys are sought. It copies none."""

    label, options = "X", ReadOptions()

    def __init__(self, X: Any, columns: list[str], labels: Any) -> None:
        self._X, self._columns, self._labels = X, columns, labels
        self._levels = source_of(pd.DataFrame(index=labels))

    @property
    def names(self) -> list[str]:
        return [*self._columns, *self.index]

    @property
    def index(self) -> list[str]:
        levels = [] if self._labels is None else self._levels.index
        return [name for name in levels if name not in self._columns]

    def head(self, name: str) -> Sequence[object]:
        return head_of(self._X, name) if name in self._columns else self._levels.head(name)

    def stored(self, kinds: Mapping[str, Kind]) -> StoredColumns:
        own = {name: column_of(self._X, name) for name in kinds if name in self._columns}
        source = source_of(pd.DataFrame(own, self._labels, copy=False)) if own else self._levels
        return source.stored(kinds)

    def dates(self, name: str) -> tuple[Any, Array]:
        """The distinct ones, and each row's place among them."""
        table = self.load({name: "date"})
        dates, zone = ordered_dates(table, name), table.columns[name].zone
        if zone is None:
            return dates.values, dates.codes
        if isinstance(zone, str):
            return pd.DatetimeIndex(dates.values, tz="UTC").tz_convert(zone), dates.codes
        values, places = np.unique(wall_clock(dates.values, zone), return_inverse=True)
        return values, places[dates.codes]

    def symbols(self, name: str) -> tuple[Any, Array]:
        symbols = self._labels
        if name in self._columns:
            symbols = pd.Series(column_of(self._X, name), copy=False)
        elif isinstance(symbols, pd.MultiIndex):
            level = self._levels.index.index(name)
            return symbols.levels[level], symbols.codes[level]
        codes, values = pd.factorize(symbols)
        return values, codes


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
    return _read(None, labels, [], None, None)


def find_keys(X: Any, y: Any = None, date: Any = None, symbol: str | None = None) -> RowKeys:
    """The keys as named; or else those of the index, completed from the columns of X."""
    labels = index_of(X, y)
    if labels is not None and len(labels) != row_count(X):
        raise MetricForgeError(f"X has {row_count(X):,} rows, and y has {len(labels):,}.")
    if date is not None or symbol is not None:
        date = date or keys_of_index(labels).names.get(DATE)
        return _read(X, labels, column_names(X), date, symbol)
    own = keys_of_index(labels)
    if len(own.names) == 2:
        return own
    kinds = types_of(X)
    if DATE not in own.names:
        # Asking each feature whether it holds dates would be slow, and fractions never do.
        may_be_key = [
            name
            for name, kind in kinds.items()
            if not is_float_dtype(kind) or any(has_usual_name(k, [name]) for k in (DATE, SYMBOL))
        ]
        return _read(X, labels, may_be_key, None, own.names.get(SYMBOL))
    # Beside a dated index, a column is the symbol only if the rows bear that out.
    if own.are_unique:
        kinds = {name: kind for name, kind in kinds.items() if not is_numeric_dtype(kind)}
    with suppress(MetricForgeError):
        found = _read(X, labels, [*kinds], own.names[DATE], None)
        return found if found.are_unique else own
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
    return _read(frame, frame.index, column_names(frame), DATE, symbol, hides=True)


def _read(
    X: Any, labels: Any, among: list[str], date: Any, symbol: str | None, hides: bool = False
) -> RowKeys:
    """Looks among the index and these columns, which lose a tie unless `hides`."""
    if labels is not None and not hides:
        among = [name for name in among if name not in labels.names]
    rows = len(labels) if labels is not None else row_count(X) if among else 0
    if not rows and date is None and symbol is None:
        return RowKeys(labels)
    if isinstance(date, list | tuple) and len(date) == 1:
        (date,) = date
    offered = _Offered(X, among, labels)
    found = dict(zip((DATE, SYMBOL), Finder(offered).keys(date, symbol), strict=True))
    names = {role: name for role, name in found.items() if name is not None}
    if not names:
        return RowKeys(labels)
    parts = [part for name in names.values() for part in name.split(WITH_TIME)]
    columns = tuple(part for part in parts if part in among)
    if repeated := [name for name in columns if column_names(X).count(name) > 1]:
        raise MetricForgeError(f"X repeats the name {repeated[0]!r}. Rename or remove all but one.")
    levels = [offered.dates(names[DATE])] if DATE in names else []
    levels += [offered.symbols(names[SYMBOL])] if SYMBOL in names else []
    values, codes = zip(*levels, strict=True)
    index = pd.MultiIndex(values, codes, names=list(names), verify_integrity=False)
    return RowKeys(labels, index, names, columns)
