"""Series and arrays that were passed on their own, gathered into one frame."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from metricforge.arrays import Array
from metricforge.errors import MetricForgeError
from metricforge.io.aligning import are_alike, comparable

ROLES = ("y_pred", "y_true", "returns", "weight", "date", "symbol", "model")
GIVEN = " (given)"  # marks values whose name a column of the data has too
ALIGNED = ("y_pred", "y_true", "returns", "proba")
_Grid = tuple[Any, Any, Any]  # a wide table's dates and symbols, and the index of its long form


def gather(data: Any, settings: dict[str, Any], classes: Any = None) -> tuple[Any, dict[str, Any]]:
    """The data with any arrays in `settings` as columns, and the settings with their names.

    `classes` name the columns of a matrix of scores.
    """
    arrays: dict[str, Any] = {}
    roles: dict[str, str] = {}
    named = dict(settings)
    lazily = hasattr(type(data), "collect_schema")  # Polars warns if asked for a plan's columns
    columns = data.collect_schema() if lazily else getattr(data, "columns", ())
    taken = [*columns, *getattr(getattr(data, "index", None), "names", ())]
    for role in (*ROLES, "proba"):
        value = settings.get(role)
        if value is None or _names_columns(value, data is not None):
            continue
        several = _several(role, value, classes)
        columns = {_column_name(role, key): v for key, v in (several or {role: value}).items()}
        columns = {
            name + GIVEN * (name in taken and name != role): v for name, v in columns.items()
        }
        if clash := columns.keys() & arrays.keys():
            raise MetricForgeError(f"Two inputs are both named {clash.pop()!r}. Rename one.")
        arrays |= columns
        roles |= dict.fromkeys(columns, role)
        if several and role == "proba":
            named[role] = dict(zip(several, columns, strict=True))
        else:
            named[role] = list(columns) if several else next(iter(columns))
    if not arrays:
        return data, named
    grids: list[_Grid] = []
    dates = (
        _all_dates([*arrays.values()]) if data is None and {*roles.values()} <= {*ALIGNED} else None
    )
    arrays = {name: _one_dimensional(name, values, grids, dates) for name, values in arrays.items()}
    return _frame(data, arrays, roles), named


def _names_columns(value: Any, has_data: bool) -> bool:
    if isinstance(value, Mapping):
        return all(isinstance(item, str) for item in value.values())
    if isinstance(value, list | tuple) or type(value).__name__ == "Index":
        return has_data and all(isinstance(item, str) for item in value)
    return isinstance(value, str | int)


def _several(role: str, value: Any, classes: Any) -> dict[Any, Any] | None:
    if role not in ("y_pred", "y_true", "proba"):
        return None
    if isinstance(value, Mapping):
        return dict(value)
    if role == "proba" and hasattr(value, "columns"):
        return {name: value[name] for name in value.columns}
    if role == "proba" and np.ndim(value) == 2 and np.shape(value)[1] > 1:
        return _by_class(np.asarray(value), classes)
    return None


def _by_class(matrix: Array, classes: Any) -> dict[Any, Any]:
    if classes is None or len(classes) != matrix.shape[1]:
        raise MetricForgeError(
            f"proba has {matrix.shape[1]} columns. Name their classes in order, as in "
            "classes=model.classes_, or pass {class: column}."
        )
    if isinstance(classes, Mapping) and any(str(k) != str(v) for k, v in classes.items()):
        labels = np.array([*classes.values()])
        if (labels[1:] < labels[:-1]).any():
            raise MetricForgeError(
                "The columns of proba could follow classes as written, or its labels in rising "
                "order, as scikit-learn's do. Write classes in that order, or pass {class: column}."
            )
    return dict(zip(map(str, classes), matrix.T, strict=True))


def _column_name(role: str, key: object) -> str:
    return f"proba[{key}]" if role == "proba" and key != role else str(key)


def _all_dates(tables: list[Any]) -> Any:
    """Wide tables that differ only in their dates need no matching row by row. None for others."""
    import pandas as pd

    first = tables[0]
    suit = all(
        isinstance(table, pd.DataFrame)
        and table.shape[1] > 1
        and isinstance(table.index, pd.DatetimeIndex)
        and table.index.dtype == first.index.dtype
        and table.index.is_unique
        and table.index.isin(first.index).any()
        and table.columns.identical(first.columns)
        and {*table.dtypes} == {np.dtype(float)}
        for table in tables
    )
    return reduce(pd.Index.union, (table.index for table in tables)) if suit else None


def _one_dimensional(name: str, value: Any, grids: list[_Grid], dates: Any) -> Any:
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        if value.shape[1] == 1:
            return value.iloc[:, 0]
        if value.index.nlevels > 1 or value.index.dtype.kind in "iu":
            raise MetricForgeError(
                f"{name} has several columns. A table of dates by symbols needs dates as its "
                "index; for several models, pass a dict of Series by name."
            )
        if value.columns.nlevels > 1:
            raise MetricForgeError(
                f"{name} has several levels of columns. A table of dates by symbols needs one "
                "column for each symbol."
            )
        return _long(value, grids, value.index if dates is None else dates)
    if isinstance(value, pd.Series):
        return value
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(value).array
    if np.ma.isMaskedArray(value):
        return pd.Series(value).to_numpy()
    array = np.array(value, dtype=object if isinstance(value, list | tuple) else None)
    array = array[:, 0] if array.shape[1:] == (1,) else array
    if array.ndim != 1:
        raise MetricForgeError(f"{name} has the shape {array.shape}, not one value a row.")
    return array


def _long(wide: Any, grids: list[_Grid], dates: Any) -> Any:
    """A table of dates by symbols as a Series, along `dates`. Equal axes share one index."""
    import pandas as pd

    if not dates.equals(wide.index):
        table = np.empty((len(dates), wide.shape[1]))
        table[dates.get_indexer(wide.index)] = wide.to_numpy()
        table[~dates.isin(wide.index)] = np.nan
        values = table.ravel()
    elif all(isinstance(dtype, np.dtype) for dtype in set(wide.dtypes)):
        values = wide.to_numpy().copy(order="C").ravel()
    else:  # NumPy would hold these as objects
        values = wide.set_axis(range(wide.shape[1]), axis=1).stack(future_stack=True).array
    for its_dates, symbols, index in grids:
        if its_dates.identical(dates) and symbols.identical(wide.columns):
            return pd.Series(values, index, copy=False)
    index = pd.MultiIndex.from_product([dates, wide.columns], names=["date", "symbol"])
    grids.append((dates, wide.columns, index))
    return pd.Series(values, index, copy=False)


def _frame(data: Any, arrays: dict[str, Any], roles: dict[str, str]) -> Any:
    import pandas as pd

    if data is not None and not isinstance(data, pd.DataFrame):
        raise MetricForgeError(
            f"{next(iter(roles.values()))}= holds values, which can only be added to a pandas "
            "frame. Make them a column of the data and pass its name."
        )
    indexes = {name: v.index for name, v in arrays.items() if isinstance(v, pd.Series)}
    indexes = indexes if data is None else {"the data": data.index, **indexes}
    first = next(iter(indexes.values()), None)
    if not all(are_alike(index, first) for index in indexes.values()):
        return _aligned(data, arrays, roles, indexes)
    lengths = {name: len(values) for name, values in (indexes | arrays).items()}
    if len(set(lengths.values())) > 1:
        sizes = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise MetricForgeError(f"The inputs differ in length: {sizes}.")
    arrays = {name: v.set_axis(first) if name in indexes else v for name, v in arrays.items()}
    if data is not None:
        return data.assign(**arrays)
    return pd.DataFrame(arrays, index=first, copy=False)


def _aligned(
    data: Any, arrays: dict[str, Any], roles: dict[str, str], indexes: dict[str, Any]
) -> Any:
    """An outcome without a prediction stays, as an abstention."""
    import pandas as pd

    for name in arrays.keys() - indexes.keys():
        raise MetricForgeError(
            f"{name} has no index, and the other inputs' indexes differ, so its rows are unknown. "
            "Pass it as a Series."
        )
    keys = comparable(indexes)
    keyed = [own for name, own in keys.items() if roles.get(name, "y_true") in ALIGNED]
    whole = keyed[0] if data is not None else reduce(lambda a, b: a.united(b), keyed)
    columns = {name: keys[name].values_for(whole, series) for name, series in arrays.items()}
    if data is not None:
        return data.assign(**columns)
    return pd.DataFrame(columns, index=whole.index, copy=False)
