"""Long and wide tables of prices, and the forward returns that they give."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from metricforge.arrays import Array, repeated, stable_sort
from metricforge.cards.settings import Settings
from metricforge.data.join import Keys
from metricforge.data.keys import Labels
from metricforge.data.prices import Prices
from metricforge.data.roles import UNNAMED, Finder
from metricforge.errors import MetricForgeError, column_list, listing
from metricforge.io.aliases import MISSING_SPELLINGS, plain
from metricforge.io.container import positions_of
from metricforge.io.grid import Cells
from metricforge.io.header import LEVEL_JOINER
from metricforge.io.opening import open_source
from metricforge.io.options import ReadOptions
from metricforge.io.table import WITH_TIME, Column, Kind, Source, Table, no_rows
from metricforge.threads import all_threads, in_order

if TYPE_CHECKING:
    import pandas as pd

# In order of preference: an adjusted price counts dividends and splits.
_PRICE_NAMES = (
    *("adj_close", "adjclose", "adj._close", "adjusted_close"),
    *("close", "close/last", "price", "px_last", "last"),
)
_BAR_NAMES = ("open", "high", "low", "volume")
_COLUMNS_AT_ONCE = 64  # one at a time, each value would be written to a cache line of its own


def forward_returns(
    prices: Any,
    horizon: int | str = 1,
    *,
    delay: int = 0,
    date: str | Sequence[str] | None = None,
    symbol: str | None = None,
    price: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    separator: str | None = None,
) -> "pd.Series[float]":
    """Each date's return from `delay` dates later to `delay + horizon` dates later.

    `prices` is a long or wide pandas, Polars or Arrow table, or a file. Dates are those on which
    the symbol's market was open, and a return is missing if either of its prices is: nothing is
    filled forward. The result is named "y_true" and has a row for each date and symbol of the
    input, in order, on a (date, symbol) index, or on dates alone for one unnamed instrument. Its
    `attrs["notes"]` say which prices were used and which lines were skipped.
    """
    import pandas as pd

    lengths = Settings.checked({"horizon": [horizon], "delay": delay}, "An argument")
    source = open_source(
        prices, "the prices", ReadOptions(date_format, decimal, sheet, separator), "price"
    )
    table = read_prices(source, *Finder(source).keys(date, symbol), price)
    keys, steps = table.keys, table.steps((lengths.horizon or [1])[0])
    dates: pd.Index = pd.Index(
        keys.dates.values if isinstance(keys.zone, str) else table.dates, name="date"
    )
    if isinstance(keys.zone, str):
        dates = pd.DatetimeIndex(dates).tz_localize("UTC").tz_convert(keys.zone)
    names = pd.Index(keys.symbols.values if keys.symbols else [""]).infer_objects()
    ranks, symbols = pd.factorize(names, sort=True)
    cells = keys.dates.codes.astype(np.intp) * keys.width + ranks.take(keys.symbol_codes)
    rows = stable_sort(cells, len(dates) * keys.width)[0]
    on, of = keys.dates.codes[rows], keys.symbol_codes[rows]
    index = dates[on]
    if keys.symbols:
        index = pd.MultiIndex([dates, symbols], [on, ranks[of]], names=["date", "symbol"])  # type: ignore[list-item]
    values = table.returns(Cells.of(on, of), steps, lengths.delay or 0)
    returns = pd.Series(values, index, name="y_true", copy=False)
    returns.attrs["notes"] = table.notes
    return returns


def read_prices(source: Source, date: str | None, symbol: str | None, price: str | None) -> Prices:
    date = date or _ordering_index(source)
    used = (date, symbol, *date.split(WITH_TIME))
    others = [name for name in source.names if name not in used and not name.startswith(UNNAMED)]
    if symbol is None and others and _is_remarks(source.head(others[-1])):
        others.pop()  # a wide table's last column
    columns, symbols = _price_columns(others, price, source.label, is_long=symbol is not None)
    kinds: dict[str, Kind] = {date: "date"} if symbol is None else {date: "date", symbol: "text"}
    table = source.load({**dict.fromkeys(columns, "number"), **kinds})
    if not len(table):
        raise no_rows(source.label)
    values = _along_rows([table.columns[name] for name in columns])
    _refuse_impossible(table, columns, values)
    keys = Keys.of(table, date, symbol)
    if symbols is not None:  # a wide table, read along its rows
        narrow = np.min_scalar_type(-max(len(table), len(columns)))
        dates = Labels(repeated(keys.dates.codes.astype(narrow), len(columns)), keys.dates.values)
        codes = np.tile(np.arange(len(columns), dtype=narrow), len(table))
        keys = Keys(keys.label, dates, keys.zone, Labels(codes, np.array(symbols, object)))
    for first, again in keys.finder.repeats[:1].tolist():
        hint = " If a column holds symbols, name it with symbol=." * (symbol is None)
        raise MetricForgeError(
            f"{table.label}, {table.place(again // len(columns))} repeats the date and symbol "
            f"{keys.describe(again)} of {table.place(first // len(columns))}. Keep one.{hint}"
        )
    note = f"Returns come from {listing(columns, most=3)} in {source.label}."
    return Prices(keys, values, [*table.notes, note])


def _along_rows(columns: list[Column]) -> Array:
    if len(columns) == 1:
        return columns[0].floats()
    values = np.empty((len(columns[0]), len(columns)))

    def place(first: int) -> None:
        some = slice(first, first + _COLUMNS_AT_ONCE)
        values[:, some] = np.array([column.floats() for column in columns[some]]).T

    list(in_order(place, range(0, len(columns), _COLUMNS_AT_ONCE), all_threads()))
    return values.ravel()


def _refuse_impossible(table: Table, columns: list[str], values: Any) -> None:
    if np.fmin.reduce(values) <= 0 or np.fmax.reduce(values) == np.inf:
        cell = int(np.argmax((values <= 0) | np.isinf(values)))
        row, column = divmod(cell, len(columns))
        raise MetricForgeError(
            f"{table.label}, {table.place(row)}: {values[cell]:g} in column {columns[column]!r} "
            "is not a positive, finite price. Correct it, or leave the cell empty."
        )


def _is_remarks(head: Sequence[object]) -> bool:
    words = [cell for cell in head if isinstance(cell, str) and cell not in MISSING_SPELLINGS]
    return bool(words) and not any(map(str.isdigit, "".join(map(str, head))))


def _ordering_index(source: Source) -> str:
    """Without dates, a lone index is all that orders the rows, unless a column counts them too."""

    def counts_up(name: str) -> bool:
        head = source.head(name)
        whole = [cell for cell in head if isinstance(cell, int | np.integer)]
        return len(whole) == len(head) > 2 and bool((np.diff(np.array(whole)) == 1).all())

    others = [name for name in source.names if name not in source.index]
    if len(source.index) != 1 or (others[1:] and any(map(counts_up, others))):
        raise Finder(source).no_dates()
    return source.index[0]


def _price_columns(
    names: list[str], price: str | None, name: str, *, is_long: bool
) -> tuple[list[str], list[str] | None]:
    """The columns that hold prices and, in a wide table, the symbol of each."""
    wanted = [plain(price)] if price is not None else _PRICE_NAMES
    if names and not is_long and all(LEVEL_JOINER in each for each in names):
        levels = [each.split(LEVEL_JOINER, 1) for each in names]
        for field in wanted:
            for side in (0, 1):
                found = [at for at, pair in enumerate(levels) if plain(pair[side]) == field]
                if found:
                    return [names[at] for at in found], [levels[at][1 - side] for at in found]
    elif price is not None:
        return [names[positions_of([plain(price)], [*map(plain, names)], name)[plain(price)]]], None
    else:
        folded = {plain(each): each for each in names}
        if usual := [folded[field] for field in wanted if field in folded]:
            return usual[:1], None
        if is_long and len(names) == 1:
            return names, None
        # LOW and OPEN are symbols too, so only a table of nothing else is one instrument's bars.
        if not is_long and not set(folded) <= set(_BAR_NAMES):
            return names, names
    raise MetricForgeError(
        f"Cannot tell which column of {name} is the price, "
        f"among {column_list(names) or 'its keys'}. "
        "Name it with price (--price)."
    )
