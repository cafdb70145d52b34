"""Finds the header among a table's first rows, and names the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from metricforge.errors import MetricForgeError, counted, listing
from metricforge.io.aliases import ALIASES, has_usual_name, plain

ROWS_SEARCHED = 100
# Joins the two levels of a column's name, as in "Close / AAPL".
LEVEL_JOINER = " / "

_USUAL_NAMES = {name for names in ALIASES.values() for name in names}
_NUMBER_OR_DATE = re.compile(r"[-+]?[.,]?\d[-+\d.,:/ eETZ%]*")
_DATE = re.compile(
    r"\d{1,4}([-/. ])(\d\d?|[A-Za-z]{3,9})\1\d{1,4}|\d{4}-\d\d$|(19|20)\d\d[01]\d[0-3]\d$"
    r"|[A-Z][a-z]{2,8} \d\d?, \d{4}"
)

Lines = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    """The column names, and how many rows come before the data."""

    names: list[str]
    end: int
    notes: list[str]


def find_header(first_rows: Lines, name: str) -> Header:
    """The header of a table that may have title lines above it."""
    rows = [[cell.strip() for cell in row] for row in first_rows]
    if not any(map(any, rows)):
        raise MetricForgeError(f"{name} has no header: its first lines are empty.")
    start, end = _two_level_span(rows) or _one_level_span(rows)
    cells = rows[start] if end == start + 1 else _joined_levels(rows[start:end])
    if _is_data(cells, rows[end:]):
        raise MetricForgeError(
            f"{name} has no header: {listing(cells, 4)} looks like a row of data. Add a first line "
            "that names the columns, such as date,symbol,y_pred,y_true."
        )
    first_value = next((row[0] for row in rows[end:] if row and row[0]), "")
    titles = sum(map(any, rows[:start]))
    notes = [f"Skipped {counted(titles, 'line')} above the header of {name}."] if titles else []
    return Header(name_columns(cells, first_holds_dates=looks_like_date(first_value)), end, notes)


def name_columns(cells: Sequence[str], *, first_holds_dates: bool = False) -> list[str]:
    """Names without padding. A saved pandas index has no name, and gets one."""
    names = [cell.strip() for cell in cells]
    if first_holds_dates and not names[0] and not has_usual_name("date", names):
        names[0] = "date"
        if names[1:2] == [""] and not has_usual_name("symbol", names):
            names[1] = "symbol"
    return [name or f"(column {number})" for number, name in enumerate(names, start=1)]


def looks_like_date(text: str) -> bool:
    """Whether text begins as a date does."""
    return _DATE.match(text) is not None


def decode(content: bytes, name: str) -> str:
    """The text of a file, or of its first lines, without a byte-order mark."""
    try:
        return str(content, "utf-8-sig")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.end].splitlines())
        raise MetricForgeError(
            f"{name}, line {line}: the text is not UTF-8. "
            'Save the file as UTF-8 (in Excel, "CSV UTF-8").'
        ) from error


def _is_data(cells: Sequence[str], below: Lines) -> bool:
    """Whether what stands in the header's place is just another row."""
    rows = [row for row in below if len(row) == len(cells) and any(row)]
    if not rows or _is_usual(cells):
        return False
    if list(cells) == [*map(str, range(len(cells)))]:  # pandas' names for an array's columns
        return not any("." in cell for row in rows for cell in row)
    values = [[_holds_value([cell]) for cell in row] for row in (cells, *rows)]
    recur = all(any(row[at] == cell for row in rows) for at, cell in enumerate(cells))
    return recur or (any(values[0]) and values[0] in values[1:]) or looks_like_date(cells[0])


def _two_level_span(rows: Lines) -> tuple[int, int] | None:
    """pandas, and so yfinance, writes two rows of names and then the index's name alone."""
    for start, (upper, lower, index) in enumerate(zip(rows, rows[1:], rows[2:], strict=False)):
        if _holds_value(upper[:1]):
            break
        is_index_name = has_usual_name("date", index[:1]) and not any(index[1:])
        if is_index_name and len(upper) == len(lower) == len(index) > 1 and all(lower[1:]):
            return start, start + 3
    return None


def _joined_levels(rows: Lines) -> list[str]:
    upper, lower, index = rows
    return [index[0], *map(LEVEL_JOINER.join, zip(upper[1:], lower[1:], strict=True))]


def _one_level_span(rows: Lines) -> tuple[int, int]:
    """The likeliest header, at or above the first full row that holds a number or a date.

    Width alone does not tell: over rows with too many fields, it would take the header for a
    title and the first row for the header.
    """
    reaches = [max((n for n, cell in enumerate(row, 1) if cell), default=0) for row in rows]
    frequency = Counter(reach for reach in reaches if reach)
    usual_reach = max(frequency, key=lambda reach: (reach > 1, frequency[reach], reach))
    likelihood: dict[int, tuple[bool, ...]] = {}
    for position, (row, reach) in enumerate(zip(rows, reaches, strict=True)):
        if reach < min(2, usual_reach):
            continue
        is_full, is_words = reach >= usual_reach, not _holds_value(row)
        is_usual = _is_usual(row)
        likelihood[position] = (is_usual and is_full, is_usual, is_words, is_full)
        if is_full and not is_words:
            break
    start = max(likelihood, key=likelihood.__getitem__)
    return start, start + 1


def _is_usual(row: Sequence[str]) -> bool:
    """Numbers may follow "date", as symbols do in Tokyo. Among numbers, "TIME" is a symbol."""
    return any(plain(cell) in _USUAL_NAMES for cell in (row[:1] if _holds_value(row) else row))


def _holds_value(row: Sequence[str]) -> bool:
    return any(_NUMBER_OR_DATE.fullmatch(cell) for cell in row)
