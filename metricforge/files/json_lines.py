"""JSON Lines: one object on each line.

Arrow's JSON reader is not used, because it moves timestamps to UTC and cannot hold a number and
"NA" in one column.
"""

import json
from collections import Counter

from metricforge.errors import MetricForgeError
from metricforge.files.cells import CellTable
from metricforge.files.decoding import Content, decode
from metricforge.files.header import name_columns
from metricforge.files.source import ReadOptions

_Pairs = tuple[tuple[str, object], ...]


def open_json_lines(content: Content, name: str, options: ReadOptions) -> CellTable:
    """The objects' keys as columns. A key that an object lacks is missing in that row."""
    lines = decode(content, name).removesuffix("\n").split("\n")
    decoder = json.JSONDecoder(object_pairs_hook=tuple)
    columns: dict[str, list[object]] = {}
    for row, line in enumerate(lines):
        try:
            pairs = decoder.decode(line) if line.strip() else ()
        except (ValueError, RecursionError) as error:
            raise _not_an_object(name, row) from error
        if not isinstance(pairs, tuple):
            raise _not_an_object(name, row)
        for key, value in _distinct(pairs):
            if key not in columns:
                columns[key] = [None] * len(lines)
            columns[key][row] = value
    if not columns:
        raise MetricForgeError(f"{name} is empty.")
    names = name_columns([key.rstrip("\0") for key in columns])
    return CellTable(
        name, names, list(columns.values()), options.decimal, [], lambda row: f"line {row + 1}"
    )


def _distinct(pairs: _Pairs) -> _Pairs:
    """Marks each repeat of a key with a trailing NUL, so that it becomes a repeated column."""
    if len(dict(pairs)) == len(pairs):
        return pairs
    seen: Counter[str] = Counter()
    marked = []
    for key, value in pairs:
        marked.append((key + "\0" * seen[key], value))
        seen[key] += 1
    return tuple(marked)


def _not_an_object(name: str, row: int) -> MetricForgeError:
    return MetricForgeError(
        f"{name}, line {row + 1}: this is not one whole JSON object. Write an object on each "
        'line, as to_json(orient="records", lines=True) does.'
    )
