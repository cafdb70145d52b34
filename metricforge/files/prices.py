"""Outcomes from prices."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from metricforge.errors import MetricForgeError
from metricforge.files.source import ReadOptions

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

    from metricforge.files.price_tables import Prices


def forward_returns(
    prices: object,
    horizon: int = 1,
    *,
    delay: int = 0,
    date: str | None = None,
    symbol: str | None = None,
    price: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> pd.Series[float]:
    """Each date's return from `delay` dates later to `delay + horizon` dates later.

    `prices` is a long or wide pandas, Polars or Arrow table, or a file. Dates are counted on the
    table's own calendar, and a return is missing if either of its prices is: nothing is filled
    forward. The result is named "y_true" and has a row for each date and symbol of the input, in
    order, on a (date, symbol) index, or on dates alone for one unnamed instrument. Its
    `attrs["notes"]` say which prices were used and which lines were skipped.
    """
    import pandas as pd

    from metricforge.files.price_tables import read_prices

    for option, value, least in (("horizon", horizon, 1), ("delay", delay, 0)):
        if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
            raise MetricForgeError(
                f"{option} (--{option}) is a whole number of dates, {least} or more, not {value!r}."
            )
    table = read_prices(prices, date, symbol, price, ReadOptions(date_format, decimal, sheet))
    _refuse_impossible_prices(table)

    date_codes, calendar = pd.factorize(table.dates, sort=True)
    if table.symbol_by_row is not None:
        symbol_codes, symbols = pd.factorize(table.symbol_by_row.astype(object), sort=True)
        symbol_codes = symbol_codes[:, np.newaxis]
    else:
        symbol_codes, symbols = pd.factorize(pd.Index(table.symbol_by_column or [""]), sort=True)
    # One sorted integer key for each price: a dates by symbols grid would be huge for tick data.
    keys = (date_codes[:, np.newaxis] * len(symbols) + symbol_codes).ravel()
    order = np.argsort(keys, kind="stable")
    keys, values = keys[order], table.values.ravel()[order]
    _refuse_repeats(table, keys, order)

    def price_after(dates: int) -> NDArray[np.float64]:
        wanted = keys + min(dates, len(calendar)) * len(symbols)
        found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where(keys[found] == wanted, values[found], np.nan)

    index: pd.Index = pd.MultiIndex(
        levels=[calendar, symbols.infer_objects()],  # type: ignore[list-item]
        codes=np.divmod(keys, len(symbols)),  # type: ignore[arg-type]
        names=["date", "symbol"],
    )
    if table.symbol_by_row is None and table.symbol_by_column is None:
        index = index.get_level_values("date")
    returns = pd.Series(price_after(delay + horizon) / price_after(delay) - 1, index, name="y_true")
    returns.attrs["notes"] = table.notes
    return returns


def _refuse_impossible_prices(table: Prices) -> None:
    impossible = np.argwhere((table.values <= 0) | np.isinf(table.values))
    if len(impossible):
        row, column = map(int, impossible[0])
        raise MetricForgeError(
            f"{table.where(row)}: {table.values[row, column]:g} in column "
            f"{table.columns[column]!r} is not a positive, finite price. "
            "Correct it, or leave the cell empty."
        )


def _refuse_repeats(table: Prices, keys: NDArray[np.intp], order: NDArray[np.intp]) -> None:
    repeats = np.flatnonzero(keys[1:] == keys[:-1])
    if len(repeats):
        first, second = map(int, order[repeats[0] : repeats[0] + 2] // len(table.columns))
        if table.symbol_by_row is None:
            what, hint = "", " If a column holds symbols, name it with symbol (--symbol)."
        else:
            what, hint = f" for {table.symbol_by_row[first]}", ""
        raise MetricForgeError(
            f"{table.where(second)} repeats the date {table.dates[first]}{what}, as in "
            f"{table.where(first)}. Keep one of the two.{hint}"
        )
