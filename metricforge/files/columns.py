"""What every reader does to its columns last: tidy words, parse numbers, count blank rows."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from metricforge.errors import counted
from metricforge.files.arrays import null_where, true_positions
from metricforge.files.number_text import is_missing, parse_numbers
from metricforge.files.source import Kind, Loaded


def is_text(column: Any) -> bool:
    """Whether an Arrow column holds text, dictionary-encoded or not."""
    stored = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return stored in (pa.string(), pa.large_string(), pa.string_view())


def with_numbers(
    columns: Mapping[str, Any],
    kinds: Mapping[str, Kind],
    decimal: str | None,
    where: Callable[[int], str],
) -> dict[str, Any]:
    """The columns, with the numbers that are still text parsed."""
    texts = {
        name: column.cast(pa.string())
        for name, column in columns.items()
        if kinds[name] == "number" and is_text(column)
    }
    return {**columns, **parse_numbers(texts, decimal, where)}


def finish(
    columns: Mapping[str, Any],
    kinds: Mapping[str, Kind],
    name: str,
    notes: Sequence[str],
    place: Callable[[int], str],
) -> Loaded:
    """The table of a text file or sheet, without padding and without its blank rows."""
    table = pa.table(
        {
            column: values if kinds[column] == "number" else _tidy_words(values, kinds[column])
            for column, values in columns.items()
        }
    )
    if not columns or not all(column.null_count for column in table.columns):
        return Loaded(table, list(notes), place)
    is_filled = reduce(pc.or_, map(pc.is_valid, table.columns))
    kept = true_positions(is_filled)
    if blank := table.num_rows - len(kept):
        table = table.filter(is_filled)
        notes = [*notes, f"Skipped {counted(blank, 'row')} of {name}, blank in the columns used."]
    return Loaded(table, list(notes), lambda row: place(int(kept[row])))


def _tidy_words(column: Any, kind: Kind) -> Any:
    """A chunked dictionary column, trimmed, and null where nothing is written."""

    def tidy(texts: Any) -> Any:
        trimmed = pc.utf8_trim_whitespace(texts)
        if kind == "label":
            return null_where(is_missing(trimmed, but="None"), trimmed)
        return null_where(pc.match_like(trimmed, ""), trimmed)

    # The dictionaries show whether a chunk needs tidying without a pass over its rows.
    chunks = [
        chunk
        if (words := tidy(chunk.dictionary)).equals(chunk.dictionary)
        else words.take(chunk.indices).dictionary_encode()
        for chunk in column.chunks
    ]
    return pa.chunked_array(chunks, column.type)
