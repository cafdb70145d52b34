"""Taking from a Series the value that belongs to each row of X."""

from typing import Any

import numpy as np
import pandas as pd

from metricforge.arrays import Array
from metricforge.errors import MetricForgeError, counted
from metricforge.io.table import label_text
from metricforge.learn.keys import RowKeys, keys_of_index
from metricforge.plan.inputs import SYMBOL


def aligned(name: str, series: pd.Series, keys: RowKeys) -> Any:
    """A Series by date alone, or by symbol alone, is spread over the rows that share that key."""
    if keys.labels is not None and series.index.equals(keys.labels):
        return series.array
    own, wanted = _comparable(name, series.index, keys)
    if own.has_duplicates:
        raise MetricForgeError(
            f"The index of {name}= repeats {_shown(own[own.duplicated()][0])}. "
            "Keep one value for each key."
        )
    places: Array = own.get_indexer(wanted)
    if len(missing := np.flatnonzero(places < 0)):
        starts = f"starts with {_shown(own[0])}" if len(own) else "is empty"
        raise MetricForgeError(
            f"{name}= has no value for {counted(len(missing), 'row')} of X, such as "
            f"{_shown(wanted[missing[0]])}; its index {starts}. Give it every key, with NaN where "
            "the value is unknown."
        )
    return series.array.take(places)


def _comparable(name: str, index: Any, keys: RowKeys) -> tuple[Any, Any]:
    """The Series' keys and the rows' keys, in one form."""
    roles = {spelling: role for role, spelling in keys.names.items()}
    own = keys_of_index(index.set_names([roles.get(level, level) for level in index.names]))
    if len(own.names) == index.nlevels and own.names.keys() <= keys.names.keys():
        return _levels(own.index, [*own.names]), _levels(keys.index, [*own.names])
    labels = keys.labels
    is_words = index.nlevels == 1 and index.inferred_type in ("string", "categorical")
    if labels is not None and labels.nlevels == index.nlevels:
        if index.nlevels > 1 and None not in index.names and {*index.names} == {*labels.names}:
            index = index.reorder_levels(labels.names)
        if not is_words or SYMBOL not in keys.names or labels.isin(index).any():
            return index, labels
    if is_words and SYMBOL in keys.names:
        by_symbol = pd.MultiIndex.from_arrays([index], names=[SYMBOL])
        return _levels(by_symbol, [SYMBOL]), _levels(keys.index, [SYMBOL])
    raise MetricForgeError(
        f"The index of {name}= cannot be matched with the rows of X. Index it by date, by symbol "
        "or by both, and give X or y those keys too."
    )


def _levels(index: Any, roles: list[str]) -> Any:
    """Only these levels, with symbols as text, so that 7 and "7" are one symbol."""
    places = [index.names.index(role) for role in roles]
    levels, codes = [index.levels[at] for at in places], [index.codes[at] for at in places]
    if SYMBOL in roles:  # it is the last
        merged, levels[-1] = pd.factorize(pd.Index([*map(label_text, levels[-1].tolist())]))
        codes[-1] = np.append(merged, -1)[codes[-1]]
    return pd.MultiIndex(levels, codes, verify_integrity=False)


def _shown(key: object) -> str:
    parts = key if isinstance(key, tuple) else (key,)
    return "(" + ", ".join(str(part).removesuffix(" 00:00:00") for part in parts) + ")"
