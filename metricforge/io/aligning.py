"""Matching pandas Series on their indexes."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from metricforge.arrays import Index
from metricforge.errors import MetricForgeError
from metricforge.io.grid import Cells, RowFinder, gathered
from metricforge.threads import lazy


def are_alike(index: Any, other: Any) -> bool:
    """The same names and keys. Equal codes show that sooner than pandas, which decodes them."""
    if index.names != other.names:
        return False
    if index.nlevels == 1 or index.is_(other):
        return bool(index.equals(other))
    same_levels = all(own.equals(its) for own, its in zip(index.levels, other.levels, strict=True))
    if same_levels:
        return all(map(np.array_equal, index.codes, other.codes))
    return bool(index[:100].equals(other[:100]) and index.equals(other))


class IndexKeys:
    """Any index, as pandas matches it."""

    def __init__(self, index: Any) -> None:
        self.index = index

    def has_repeats(self) -> bool:
        return bool(self.index.has_duplicates)

    def overlaps(self, other: Self) -> bool:
        # Arrow's text cannot be searched for values of other types, such as periods.
        is_unlike = other.index.inferred_type == "string" != self.index.inferred_type
        return bool(
            (other.index.astype(object) if is_unlike else other.index).isin(self.index).any()
        )

    def united(self, other: Self) -> Self:
        """These keys, and then those that only the other has."""
        return type(self)(self.index.union(other.index, sort=False))

    def values_for(self, other: Self, series: Any) -> Any:
        """From a Series with these keys, the value for each of the other's."""
        return series.set_axis(self.index).reindex(other.index)


class GridKeys(IndexKeys):
    """An index of two levels, matched level by level where pandas would hash every row."""

    @staticmethod
    def suit(indexes: Sequence[Any]) -> bool:
        """Missing keys, and levels of unlike types, are left to pandas' rules."""
        if not all(index.nlevels == 2 and len(index) for index in indexes):
            return False
        types = {tuple(level.inferred_type for level in index.levels) for index in indexes}
        return len(types) == 1 and all(c.min() >= 0 for index in indexes for c in index.codes)

    @lazy
    def _cells(self) -> Cells:
        return Cells.of(*self.index.codes)

    @lazy
    def _finder(self) -> RowFinder:
        return RowFinder(self._cells, *self.index.levshape)

    def _rows_of(self, other: Self) -> Index:
        levels = zip(self.index.levels, other.index.levels, strict=True)
        maps = (own.get_indexer(theirs) for own, theirs in levels)
        return self._finder.find(other._cells.recoded(*maps))

    def has_repeats(self) -> bool:
        return len(self._finder.repeats) > 0

    def overlaps(self, other: Self) -> bool:
        sample = type(self)(other.index[:: 1 + len(other.index) // 1000])
        return any(np.r_[self._rows_of(keys)].max() >= 0 for keys in (sample, other))

    def united(self, other: Self) -> Self:
        rows = self._rows_of(other)
        if isinstance(rows, slice) or rows.min() >= 0:
            return self
        return type(self)(self.index.append(other.index[rows < 0]))

    def values_for(self, other: Self, series: Any) -> Any:
        rows = slice(None) if other is self else self._rows_of(other)
        if isinstance(rows, slice):
            return series.iloc[rows].set_axis(other.index)
        if series.dtype == np.float64:
            values = gathered(series.to_numpy(), rows, np.nan)
        else:  # pandas knows how each type marks a missing value
            values = series.array.take(rows, allow_fill=True)
        return type(series)(values, other.index, copy=False)


def comparable(indexes: dict[str, Any]) -> dict[str, IndexKeys]:
    """Each index with the levels of the first, or an error that says why they cannot be matched."""
    first_name, first = next(iter(indexes.items()))
    indexes = {n: _with_levels_of(first_name, first, n, index) for n, index in indexes.items()}
    kind = GridKeys if GridKeys.suit([*indexes.values()]) else IndexKeys
    found = {name: kind(index.set_names(first.names)) for name, index in indexes.items()}
    for name, keys in found.items():
        index = keys.index
        if keys.has_repeats():
            shown = ", ".join(map(_key_text, index[index.duplicated()][:3]))
            raise MetricForgeError(
                f"Repeated keys in the index of {name}: {shown}. Keep one of each."
            )
        if len(index) and len(first) and not found[first_name].overlaps(keys):
            raise MetricForgeError(
                f"No rows overlap: the index of {first_name} starts with {_key_text(first[0])}, "
                f"and that of {name} with {_key_text(index[0])}. Check their types and their "
                "periods."
            )
    return found


def _with_levels_of(first_name: str, first: Any, name: str, index: Any) -> Any:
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
    return index


def _key_text(key: object) -> str:
    parts = key if isinstance(key, tuple) else (key,)
    return "(" + ", ".join(str(part).removesuffix(" 00:00:00") for part in parts) + ")"
