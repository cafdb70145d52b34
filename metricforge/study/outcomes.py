"""Predictions whose outcomes lie elsewhere: in a second table, or in prices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metricforge.aliases import ALIASES
from metricforge.arrays import Array, renumber
from metricforge.cards.settings import Settings
from metricforge.data.arrow import coded, wall_clock
from metricforge.data.frames import pandas_frame
from metricforge.data.join import Keyed, match, matched, no_overlap
from metricforge.data.keys import ordered_dates
from metricforge.data.table import Column, Source, Table
from metricforge.engine.feeds import no_rows
from metricforge.files.source import Kind, ReadOptions
from metricforge.study.columns import Finder


@dataclass(frozen=True)
class Joined:
    """A source with another's columns matched to its rows. The outcomes are the other's."""

    left: Source
    right: Source
    settings: Settings
    notes: list[str]
    of_prices: bool

    @property
    def label(self) -> str:
        return f"{self.left.label} with {self.right.label}"

    def _keys(self, source: Source) -> tuple[str | None, str | None]:
        find = Finder(source)
        named = {"date": self.settings.date, "symbol": self.settings.symbol}
        date, symbol = (
            find.role(role, name if source is self.left or (name and find.has(name)) else None)
            for role, name in named.items()
        )
        return date or find.role("date", None, required=True), symbol

    def _from_right(self) -> list[str]:
        outcomes = [*(self.settings.y_true or ALIASES["y_true"]), self.settings.returns or ""]
        taken = {n.casefold() for n in self.left.names} - {n.casefold() for n in outcomes}
        keys = self._keys(self.right)
        return [n for n in self.right.names if n not in keys and n.casefold() not in taken]

    @property
    def names(self) -> list[str]:
        right = self._from_right()
        replaced = {name.casefold() for name in right}
        if replaced & set(ALIASES["y_true"]) and self.settings.y_true is None:
            replaced |= set(ALIASES["y_true"])
        return [*(name for name in self.left.names if name.casefold() not in replaced), *right]

    def load(self, kinds: Mapping[str, Kind]) -> Table:
        from_right = set(self._from_right())
        left, right = (
            self._keyed(source, {n: k for n, k in kinds.items() if (n in from_right) == is_right})
            for source, is_right in ((self.left, False), (self.right, True))
        )
        if self.of_prices and _at_midnight(_on_the_clock(right)):
            rows = match(_on_the_clock(left), _on_the_clock(right))  # a day's close has no zone
        else:
            rows = match(left, right)
        if rows.max() < 0:
            raise no_overlap(left, right)
        columns = dict(left.table.columns)
        for name in from_right & kinds.keys():
            table = right.table
            column = table.numbers(name) if kinds[name] == "number" else coded(table.columns[name])
            columns[name] = matched(column, rows)
        used = np.zeros(len(right.table) + 1, dtype=bool)
        used[rows] = True
        counts = (
            f"Matched {np.count_nonzero(rows >= 0):,} rows; {np.count_nonzero(rows < 0):,} "
            f"predictions had no outcome, and {np.count_nonzero(~used[:-1]):,} outcomes had no "
            "prediction and were left out."
        )
        notes = [*left.table.notes, *right.table.notes, *self.notes, counts]
        spacing = _spacing(right, rows) if self.of_prices else 1.0
        if spacing > 1:
            notes.append(
                f"Predictions are {spacing:g} price dates apart; overlap is counted in them."
            )
        return replace(left.table, label=self.label, columns=columns, notes=notes, spacing=spacing)

    def _keyed(self, source: Source, kinds: dict[str, Kind]) -> Keyed:
        date, symbol = self._keys(source)
        keys: dict[str | None, Kind] = {date: "date", symbol: "text"}
        table = source.load(kinds | {name: kind for name, kind in keys.items() if name})
        if not len(table):
            raise no_rows(source.label)
        return Keyed(table, date, symbol)


def _spacing(prices: Keyed, matched_rows: Array) -> float:
    assert prices.date is not None
    dates = ordered_dates(prices.table, prices.date)
    used = renumber(dates.codes[matched_rows[matched_rows >= 0]], len(dates.values))[0]
    return float(np.median(np.diff(used))) if len(used) > 1 else 1.0


def _on_the_clock(side: Keyed) -> Keyed:
    """With naive dates, as the local clock showed them."""
    assert side.date is not None
    column = side.table.columns[side.date]
    naive = Column(wall_clock(column.values, column.zone), column.codes)
    return replace(side, table=replace(side.table, columns=side.table.columns | {side.date: naive}))


def _at_midnight(side: Keyed) -> bool:
    assert side.date is not None
    dates = side.table.columns[side.date].values
    return dates.dtype.kind == "M" and bool((dates == dates.astype("M8[D]")).all())


def price_columns(horizons: list[int]) -> list[str]:
    return [f"return_{horizon}" for horizon in horizons]


def outcomes_from_prices(
    prices: Any, horizons: list[int], delay: int, price: str | None, options: ReadOptions
) -> tuple[Source, list[str]]:
    """A source with one column of forward returns for each horizon, and notes."""
    import pandas as pd

    from metricforge.files.prices import forward_returns

    series = [
        forward_returns(prices, h, delay=delay, price=price, **vars(options)) for h in horizons
    ]
    frame = pd.DataFrame(dict(zip(price_columns(horizons), series, strict=True)))
    return pandas_frame(frame, "the prices", None), list(series[0].attrs.get("notes", []))
