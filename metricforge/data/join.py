"""Matching the rows of two tables on their keys."""

from dataclasses import dataclass, replace

import numpy as np

from metricforge.arrays import Array, look_up, stable_sort
from metricforge.data.calendar import date_names
from metricforge.data.keys import Labels, ordered_dates, symbol_labels
from metricforge.data.table import OFFENDERS_SHOWN, Column, Table
from metricforge.errors import MetricForgeError


@dataclass(frozen=True)
class Keyed:
    """A table and the names of its key columns."""

    table: Table
    date: str | None
    symbol: str | None


def match(left: Keyed, right: Keyed) -> Array:
    """For each row on the left, the row on the right with the same keys, or -1."""
    for key in ("date", "symbol"):
        if (getattr(left, key) is None) != (getattr(right, key) is None):
            has, lacks = (right, left) if getattr(left, key) is None else (left, right)
            raise MetricForgeError(
                f"Cannot match rows: {has.table.label} has a {key} column, "
                f"and {lacks.table.label} has none."
            )
    keys = [np.zeros(len(side.table), dtype=np.int64) for side in (left, right)]
    limit = 1
    for pair in _key_labels(left, right):
        distinct, places = np.unique(np.concatenate([p.values for p in pair]), return_inverse=True)
        for side, own in enumerate(np.split(places, [len(pair[0].values)])):
            keys[side] = keys[side] * len(distinct) + own.take(pair[side].codes)
        limit *= len(distinct)
    order, ordered = stable_sort(keys[1], limit)
    repeats = order[1:][ordered[1:] == ordered[:-1]][:OFFENDERS_SHOWN].tolist()
    if repeats:
        shown = ", ".join(f"{describe(right, r)} again at {right.table.place(r)}" for r in repeats)
        raise MetricForgeError(f"Repeated keys in {right.table.label}: {shown}. Keep one of each.")
    found = np.searchsorted(ordered.astype(np.int64), keys[0]).clip(max=len(order) - 1)
    rows: Array = np.where(ordered[found] == keys[0], order[found], -1)
    return rows


def no_overlap(left: Keyed, right: Keyed) -> MetricForgeError:
    return MetricForgeError(
        f"No rows overlap: the keys of {left.table.label} start with {describe(left, 0)}, and "
        f"those of {right.table.label} with {describe(right, 0)}. "
        "Check that both spell their dates and symbols alike and cover the same period."
    )


def describe(side: Keyed, row: int) -> str:
    parts = []
    if side.date is not None:
        parts += date_names(np.array([side.table.columns[side.date].at(row)]))
    if side.symbol is not None:
        parts.append(str(side.table.columns[side.symbol].at(row)))
    return f"({', '.join(parts)})"


def matched(column: Column, rows: Array) -> Column:
    """The column at the rows that `match` found, and missing where it found none."""
    if column.codes is None:
        return replace(column, values=look_up(column.floats(), rows, np.nan))
    return replace(column, codes=look_up(column.codes, rows))


def _key_labels(left: Keyed, right: Keyed) -> list[list[Labels]]:
    pairs = []
    if left.date is not None and right.date is not None:
        dates = [ordered_dates(left.table, left.date), ordered_dates(right.table, right.date)]
        zones = [left.table.columns[left.date].zone, right.table.columns[right.date].zone]
        forms = [
            ("timezone-aware" if zone else "naive") if side.values.dtype.kind == "M" else "eras"
            for side, zone in zip(dates, zones, strict=True)
        ]
        if forms[0] != forms[1]:
            raise MetricForgeError(
                f"The dates of {left.table.label} are {forms[0]}, and those of "
                f"{right.table.label} are {forms[1]}, so they cannot be matched. "
                "Convert one side, for a time zone with tz_localize."
            )
        pairs.append(dates)
    if left.symbol is not None and right.symbol is not None:
        symbols = [symbol_labels(left.table, left.symbol), symbol_labels(right.table, right.symbol)]
        pairs.append([Labels(side.codes, np.array(side.names)) for side in symbols])
    return pairs
