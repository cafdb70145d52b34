"""Long and wide price tables, in files or in memory, as one list of dates, symbols and prices."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from metricforge.aliases import ALIASES, has_usual_name
from metricforge.errors import MetricForgeError, listing
from metricforge.files.columnar import column_names
from metricforge.files.columns import with_numbers
from metricforge.files.date_text import parse_dates
from metricforge.files.header import LEVEL_JOINER, name_columns, positions_of
from metricforge.files.opening import open_table
from metricforge.files.source import Kind, Loaded, ReadOptions, TableFile

# In order of preference: an adjusted price counts dividends and splits.
_PRICE_NAMES = (
    *("adj close", "adj_close", "adjclose", "adj. close", "adjusted close", "adjusted_close"),
    *("close", "close/last", "price", "px_last", "last"),
)
_BAR_NAMES = ("open", "high", "low", "volume")


@dataclass(frozen=True)
class Prices:
    """Prices with a row for each row of the source: one column if it is long, many if wide."""

    values: NDArray[np.float64]
    columns: list[str]
    dates: pd.Index
    symbol_by_row: pd.Index | None
    symbol_by_column: list[str] | None
    where: Callable[[int], str]
    notes: list[str]


def read_prices(
    source: object, date: str | None, symbol: str | None, price: str | None, options: ReadOptions
) -> Prices:
    """The prices in a table or file. Columns that are not named are found by their usual names."""
    table: TableFile
    if isinstance(source, str | os.PathLike):
        name = "standard input" if source == "-" else os.fspath(source)
        table = open_table(source, options)
    else:
        name = "the prices"
        table = _MemoryTable(_as_arrow(source), name, options.decimal)
    date = _key_column("date", date, table.names, name)
    symbol = _key_column("symbol", symbol, table.names, name)
    if date is None:
        raise MetricForgeError(
            f"No date column in {name}, among {listing(table.names)}. Name it with date (--date)."
        )
    others = [each for each in table.names if each not in (date, symbol) and not _is_index(each)]
    columns, symbols = _price_columns(others, price, name, is_long=symbol is not None)
    keys: dict[str, Kind] = {date: "date"} if symbol is None else {date: "date", symbol: "text"}
    loaded = table.read({**dict.fromkeys(columns, "number"), **keys})
    if not loaded.table.num_rows:
        raise MetricForgeError(f"There are no rows in {name}.")

    def where(row: int) -> str:
        return f"{name}, {loaded.place(row)}"

    return Prices(
        np.column_stack([_numbers(loaded.table[each], each, name) for each in columns]),
        columns,
        _dates(_key(loaded.table[date], "date", where), options.date_format, where),
        None if symbol is None else _key(loaded.table[symbol], "symbol", where),
        symbols,
        where,
        [*loaded.notes, f"Returns come from {listing(columns, most=3)} in {name}."],
    )


class _MemoryTable:
    def __init__(self, table: Any, name: str, decimal: str | None) -> None:
        self._table, self._name, self._decimal = table, name, decimal
        self.names = column_names(table.schema)

    def read(self, kinds: Mapping[str, Kind]) -> Loaded:
        positions = positions_of(kinds, self.names, self._name)
        columns = {each: self._table[position] for each, position in positions.items()}
        columns = with_numbers(
            columns, kinds, self._decimal, lambda row: f"{self._name}, row {row + 1}"
        )
        return Loaded(pa.table(columns), [], lambda row: f"row {row + 1}")


def _as_arrow(source: object) -> Any:
    if isinstance(source, pd.Series):
        source = source.to_frame("price")
    if isinstance(source, pd.DataFrame):
        return _from_pandas(source)
    if hasattr(source, "collect"):  # A lazy Polars frame.
        source = source.collect()
    if hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema"):
        return pa.table(source)
    raise MetricForgeError(
        f"Prices are a pandas, Polars or Arrow table or a file path, not {type(source).__name__}."
    )


def _from_pandas(frame: pd.DataFrame) -> Any:
    names = name_columns(
        [
            LEVEL_JOINER.join(str(level) for level in label if level != "")
            if isinstance(label, tuple)
            else str(label)
            for label in frame.columns
        ]
    )
    columns: list[Any] = [frame.iloc[:, position] for position in range(len(names))]
    for position, level in enumerate(frame.index.names):
        if level is None and frame.index.nlevels == 1 and not has_usual_name("date", names):
            level = "date"  # Whatever it holds, it is all that orders the rows.
        if str(level) not in names:
            names.append(f"__index_level_{position}__" if level is None else str(level))
            columns.append(frame.index.get_level_values(position))
    return pa.table([_arrow_column(column) for column in columns], names=names)


def _arrow_column(column: Any) -> Any:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = pd.PeriodIndex(column).to_timestamp()
    try:
        return pa.array(column, from_pandas=True)
    except pa.ArrowException:  # Mixed objects, such as "n/a" among numbers.
        return pa.array(column.astype("string"), from_pandas=True)


def _is_index(column: str) -> bool:
    return column.startswith(("__index_level_", "(column ", "Unnamed: "))


def _key_column(role: str, given: str | None, names: Sequence[str], name: str) -> str | None:
    if given is not None:
        return names[positions_of([given], names, name)[given]]
    found = [each for each in names if each.casefold() == role]
    # TIME is a symbol as well as a name for the date, so the plain name wins.
    found = found or [each for each in names if each.casefold() in ALIASES[role]]
    if len(set(found)) > 1:
        raise MetricForgeError(
            f"Any of {listing(found)} could be the {role} in {name}. "
            f"Choose one with {role} (--{role})."
        )
    return found[0] if found else None


def _price_columns(
    names: list[str], price: str | None, name: str, *, is_long: bool
) -> tuple[list[str], list[str] | None]:
    """The columns that hold prices and, in a wide table, the symbol of each."""
    wanted = [price.strip().casefold()] if price is not None else _PRICE_NAMES
    if names and not is_long and all(LEVEL_JOINER in each for each in names):
        levels = [each.split(LEVEL_JOINER, 1) for each in names]
        for field in wanted:
            for side in (0, 1):
                found = [at for at, pair in enumerate(levels) if pair[side].casefold() == field]
                if found:
                    return [names[at] for at in found], [levels[at][1 - side] for at in found]
    elif price is not None:
        return [names[positions_of([price], names, name)[price]]], None
    else:
        folded = {each.casefold(): each for each in names}
        if usual := [folded[field] for field in wanted if field in folded]:
            return usual[:1], None
        if is_long and len(names) == 1:
            return names, None
        # LOW and OPEN are symbols too, so only a table of nothing else is one instrument's bars.
        if not is_long and not set(folded) <= set(_BAR_NAMES):
            return names, names
    raise MetricForgeError(
        f"Cannot tell which column of {name} is the price, among {listing(names)}. "
        "Name it with price (--price)."
    )


def _numbers(column: Any, label: str, name: str) -> NDArray[np.float64]:
    kinds = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_null)
    if not any(is_kind(column.type) for is_kind in kinds):
        raise MetricForgeError(f"Column {label!r} of {name} holds {column.type}, not prices.")
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy())


def _key(column: Any, role: str, where: Callable[[int], str]) -> pd.Index:
    if pa.types.is_dictionary(column.type):
        column = column.unify_dictionaries()
    key: pd.Index = pd.Index(column.to_pandas(date_as_object=False))
    if key.hasnans:
        raise MetricForgeError(
            f"{where(int(np.argmax(key.isna())))}: the {role} is missing. "
            "Fill it in, or remove the row."
        )
    return key


def _dates(key: pd.Index, date_format: str | None, where: Callable[[int], str]) -> pd.Index:
    codes, distinct = pd.factorize(key)
    distinct = pd.Index(distinct.to_numpy()) if key.dtype == "category" else distinct
    if not (isinstance(distinct, pd.DatetimeIndex) or pd.api.types.is_numeric_dtype(distinct)):
        texts = pa.array(distinct.astype(str).tolist(), pa.string())
        parsed = parse_dates(texts, date_format, lambda at: where(int(np.argmax(codes == at))))
        distinct = pd.Index(parsed)
    dates: pd.Index = distinct.take(codes)
    return dates
