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
    return [name for name in names if isinstance(name, str)]


def column_of(X: Any, name: str) -> Any:
    """A column as a pandas array, which keeps its categories and its time zone."""
    return (X[name] if isinstance(X, pd.DataFrame) else X[name].to_pandas()).array


def head_of(X: Any) -> pd.DataFrame:
    """The first rows of the named columns."""
    if not (names := column_names(X)):
        return pd.DataFrame()
    if isinstance(X, pd.DataFrame):
        return X.iloc[:HEAD_ROWS].loc[:, X.columns.isin(names)]
    return pd.DataFrame(X.slice(0, HEAD_ROWS).to_pandas())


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
