"""The columns and rows of X, whether it is a pandas, Polars or Arrow table, or an array."""

from collections.abc import Collection
from typing import Any

import pandas as pd
import pyarrow as pa
from sklearn.utils import _safe_indexing  # documented, despite its name

from metricforge.arrays import Array
from metricforge.io.container import HEAD_ROWS


def column_names(X: Any) -> list[str]:
    names = X.column_names if isinstance(X, pa.Table) else getattr(X, "columns", ())
    names = names.tolist() if isinstance(names, pd.Index) else names  # which iterates slowly
    return [name for name in names if isinstance(name, str)]


def column_of(X: Any, name: str) -> Any:
    """A column as a pandas array, which keeps its categories and its time zone."""
    return (X[name] if isinstance(X, pd.DataFrame) else X[name].to_pandas()).array


def head_of(X: Any, name: str) -> list[object]:
    """The first values of a column."""
    if isinstance(X, pd.DataFrame):
        return list(X.iloc[:HEAD_ROWS, X.columns.tolist().index(name)])
    return list(column_of(X.slice(0, HEAD_ROWS), name))


def types_of(X: Any) -> dict[str, Any]:
    """The pandas type of each named column."""
    if not column_names(X):
        return {}
    frame = X if isinstance(X, pd.DataFrame) else X.slice(0, HEAD_ROWS).to_pandas()
    kinds = zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True)
    return {name: kind for name, kind in kinds if isinstance(name, str)}


def row_count(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take_rows(X: Any, rows: Array) -> Any:
    return X.take(rows) if isinstance(X, pa.Table) else _safe_indexing(X, rows)


def without(X: Any, names: Collection[str]) -> Any:
    if not names:
        return X
    if isinstance(X, pd.DataFrame):
        return X.drop(columns=list(names))
    return X.select([name for name in column_names(X) if name not in names])
