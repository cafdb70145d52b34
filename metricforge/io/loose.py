"""Series and arrays that were passed on their own, gathered into one frame."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from metricforge.arrays import Array
from metricforge.errors import MetricForgeError

ROLES = ("y_pred", "y_true", "returns", "weight", "date", "symbol", "model")
GIVEN = " (given)"  # marks values whose name a column of the data has too
ALIGNED = ("y_pred", "y_true", "returns", "proba")


def gather(data: Any, settings: dict[str, Any], classes: Any = None) -> tuple[Any, dict[str, Any]]:
    """The data with any arrays in `settings` as columns, and the settings with their names.

    `classes` name the columns of a matrix of scores.
    """
    arrays: dict[str, Any] = {}
    roles: dict[str, str] = {}
    named = dict(settings)
    taken = [*getattr(data, "columns", ()), *getattr(getattr(data, "index", None), "names", ())]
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
    return _frame(data, {n: _one_dimensional(n, v) for n, v in arrays.items()}, roles), named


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


def _one_dimensional(name: str, value: Any) -> Any:
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        if value.shape[1] == 1:
            return value.iloc[:, 0]
        if value.index.nlevels > 1 or value.index.dtype.kind in "iu":
            raise MetricForgeError(
                f"{name} has several columns. A table of dates by symbols needs dates as its "
                "index; for several models, pass a dict of Series by name."
            )
        return value.rename_axis(index="date", columns="symbol").stack(future_stack=True)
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
    if any(not index.equals(first) or index.names != first.names for index in indexes.values()):  # type: ignore[union-attr]
        return _aligned(data, arrays, roles, indexes)
    lengths = {name: len(values) for name, values in (indexes | arrays).items()}
    if len(set(lengths.values())) > 1:
        sizes = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise MetricForgeError(f"The inputs differ in length: {sizes}.")
    if data is not None:
        return data.assign(**arrays)
    return pd.DataFrame(arrays, index=first, copy=False)


def _aligned(
    data: Any, arrays: dict[str, Any], roles: dict[str, str], indexes: dict[str, Any]
) -> Any:
    """An outcome without a prediction stays, as an abstention."""
    for name in arrays.keys() - indexes.keys():
        raise MetricForgeError(
            f"{name} has no index, and the other inputs' indexes differ, so its rows are unknown. "
            "Pass it as a Series."
        )
    first_name, first = next(iter(indexes.items()))
    matched = {name: _comparable(name, index, first_name, first) for name, index in indexes.items()}
    keyed = [index for name, index in matched.items() if roles.get(name, "y_true") in ALIGNED]
    whole = first if data is not None else reduce(lambda a, b: a.union(b, sort=False), keyed)
    columns = {name: arrays[name].set_axis(matched[name]).reindex(whole) for name in arrays}
    return (whole.to_frame().iloc[:, :0] if data is None else data).assign(**columns)


def _comparable(name: str, index: Any, first_name: str, first: Any) -> Any:
    """The index with the levels of `first`, or an error that says why they cannot be matched."""
    if index.nlevels != first.nlevels:
        raise MetricForgeError(
            f"The index of {name} has {index.nlevels} levels and that of {first_name} has "
            f"{first.nlevels}. Give both the same keys."
        )
    if index.nlevels > 1 and None not in first.names and set(index.names) == set(first.names):
        index = index.reorder_levels(first.names)
    levels = [getattr(side, "levels", [side]) for side in (index, first)]
    for own, theirs in zip(*levels, strict=True):
        aware = [getattr(level, "tz", None) is not None for level in (own, theirs)]
        if own.dtype.kind == theirs.dtype.kind == "M" and aware[0] != aware[1]:
            has, lacks = (name, first_name)[:: 1 if aware[0] else -1]
            raise MetricForgeError(
                f"The dates of {has} are timezone-aware and those of {lacks} are naive, so they "
                "cannot be matched. Convert one side with tz_localize."
            )
    if index.has_duplicates:
        shown = ", ".join(map(_key_text, index[index.duplicated()][:3]))
        raise MetricForgeError(f"Repeated keys in the index of {name}: {shown}. Keep one of each.")
    index = index.set_names(first.names)
    if len(index) and len(first) and not index.isin(first).any():
        raise MetricForgeError(
            f"No rows overlap: the index of {first_name} starts with {_key_text(first[0])}, and "
            f"that of {name} with {_key_text(index[0])}. Check their types and their periods."
        )
    return index


def _key_text(key: object) -> str:
    parts = key if isinstance(key, tuple) else (key,)
    return "(" + ", ".join(str(part).removesuffix(" 00:00:00") for part in parts) + ")"
