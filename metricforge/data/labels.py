"""Class labels and model names, as people write them."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from metricforge.arrays import Array, look_up, run_bounds, stable_sort
from metricforge.errors import listing
from metricforge.io.arrow import coded
from metricforge.io.table import Column, Table, label_text

MOST_LABELS = 10_000
SPELLINGS = {"true": "1", "false": "0", "noaction": "no_action", "hold": "no_action"}


def as_number(label: object) -> float | None:
    try:
        return float(str(label).replace(",", "."))
    except ValueError:
        return None


def fold(label: str) -> str:
    """A label without the differences of case and punctuation that people type."""
    words = label.strip().casefold()
    return words[:1] + words[1:].replace("-", "_").replace(" ", "_")


def label_key(label: object) -> str:
    """What two labels share if they mean the same: `Buy` and `buy`, or `1`, `1.0` and `True`."""
    number = as_number(label)
    key = fold(str(label)) if number is None or number != number else label_text(number)
    return SPELLINGS.get(key, key)


def distinct_labels(table: Table, name: str) -> list[object]:
    """The labels that a column holds. Of far too many to be classes or models, only some."""
    column = table.columns[name]
    distinct = coded(column.take(slice(5 * MOST_LABELS))).in_use().values
    if len(distinct) <= MOST_LABELS:
        distinct = coded(column).in_use().values
    labels: list[object] = distinct[: MOST_LABELS + 1].tolist()
    return labels


def class_numbers(table: Table, name: str, keys: tuple[str, ...]) -> Column:
    """A column of labels as the place of each among `keys`."""
    column = coded(table.columns[name])
    assert column.codes is not None
    places = {"": np.nan} | {key: float(place) for place, key in enumerate(keys)}
    numbers = np.array([places.get(label_key(v), -1) for v in column.values.tolist()], dtype=float)
    if (numbers < 0).any():
        rows = np.flatnonzero(look_up(numbers < 0, column.codes, False))
        if len(rows):
            mend = f"The classes' labels are {listing(keys)}. Add it to classes=, or drop the rows."
            raise table.refuse(name, "a label outside the classes", rows, mend)
    return Column(numbers, column.codes)


def model_column(table: Table, name: str) -> Column:
    """A long table's column of models, with a code for every row."""
    column = coded(table.columns[name])
    assert column.codes is not None
    if len(column) and column.codes.min() < 0:
        rows = np.flatnonzero(column.codes < 0)
        raise table.refuse(name, "no model's name", rows, "Fill them in or drop those rows.")
    return column


def rows_by_code(codes: Array, limit: int) -> dict[int, Array]:
    """Where each of the codes in use stands, from one sort."""
    order, codes = stable_sort(codes, limit)
    bounds = run_bounds(codes).tolist()
    return {int(codes[start]): order[start:stop] for start, stop in pairwise(bounds)}


def rows_by_model(table: Table, name: str) -> dict[str, Array]:
    column = model_column(table, name)
    assert column.codes is not None
    names, by_code = column.values.tolist(), rows_by_code(column.codes, len(column.values))
    return {label_text(names[code]): rows for code, rows in by_code.items()}


def without_unused(table: Table, models: str) -> Table:
    """One model's rows without the others' labels, where those outnumber the rows."""
    trimmed = {
        name: column.in_use()
        for name, column in table.columns.items()
        if len(column.values) > len(column) and name != models
    }
    return replace(table, columns=table.columns | trimmed) if trimmed else table


def select_model(table: Table, only: tuple[str, str] | None) -> Table:
    """The rows of a long table that have this label in this column; without either, all."""
    if only is None:
        return table
    column = model_column(table, only[0])
    is_chosen = np.array([label_text(value) == only[1] for value in column.values.tolist()], bool)
    return table.take(np.flatnonzero(is_chosen[column.codes]))
