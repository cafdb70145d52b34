"""Columns in one form, whichever library they came from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol, TypeAlias

import numpy as np

from metricforge.arrays import Array, Index, is_sorted, look_up, pick, run_bounds
from metricforge.errors import MetricForgeError, counted, row_number

OFFENDERS_SHOWN = 3

# How a column is read. number: floats. date: timestamps or eras. text: as written, so that "NA" and
# "000001" survive. label: a class, which may be a word, a number or a boolean, and "NA" is none.
Kind = Literal["number", "date", "text", "label"]
# Joins the names of a column of days and a column of times, which are read as one.
WITH_TIME = " + "


@dataclass(frozen=True, eq=False)
class WrittenOffsets:
    """The zone of timestamps that were text: each offset from UTC, and the moment it starts."""

    since: Array
    offsets: Array


Zone: TypeAlias = str | WrittenOffsets


@dataclass(frozen=True)
class Column:
    """One value a row or, with `codes`, a list of values and each row's place in it (-1: none).

    Aware timestamps are held in UTC beside their `zone`.
    """

    values: Array
    codes: Array | None = None
    zone: Zone | None = None
    ordered: bool = False  # `values` stand in an order that the user chose

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    def take(self, rows: Index) -> "Column":
        if self.codes is None:
            return Column(pick(self.values, rows), None, self.zone, self.ordered)
        return Column(self.values, pick(self.codes, rows), self.zone, self.ordered)

    def in_use(self) -> "Column":
        """A coded column without the values that no row has."""
        assert self.codes is not None
        used = np.zeros(len(self.values) + 1, dtype=bool)
        used[self.codes[::61]] = True  # a sample often has them all
        if not used[:-1].all():
            codes = self.codes
            used[codes[run_bounds(codes)[:-1]] if is_sorted(codes) else codes] = True
        if used[:-1].all():
            return self
        places = np.cumsum(used[:-1]) - 1
        places = places.astype(np.min_scalar_type(-len(places) - 1))
        return replace(self, values=self.values[used[:-1]], codes=look_up(places, self.codes))

    def floats(self, rows: Index = slice(None)) -> Array:
        """These rows of a column of numbers as float64, with NaN for the missing."""
        if self.codes is None:
            return np.ascontiguousarray(pick(self.values, rows), dtype=np.float64)
        return look_up(self.values.astype(np.float64), pick(self.codes, rows), np.nan)

    def decoded(self, rows: Index = slice(None)) -> Array:
        """The values of these rows, none of which may be missing."""
        if self.codes is None:
            return pick(self.values, rows)
        return self.values.take(pick(self.codes, rows))

    def first_place(self, place: Callable[[int], str]) -> Callable[[int], str]:
        """Says where each of the values first stands."""
        codes = self.codes
        return place if codes is None else lambda at: place(int(np.argmax(codes == at)))

    def at(self, row: int) -> object:
        if self.codes is None:
            return self.values[row]
        return None if self.codes[row] < 0 else self.values[self.codes[row]]


@dataclass(frozen=True)
class Table:
    """The columns in use, with what is needed to point at a row in a message."""

    label: str
    columns: dict[str, Column]
    place: Callable[[int], str] = row_number
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def take(self, rows: Array) -> "Table":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, place=lambda row: self.place(int(rows[row])))

    def only(self, rows: Index) -> "Table":
        """These rows, with no reference to the others and so none to their places."""
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Table(self.label, columns, notes=self.notes)

    def refuse(self, name: str, fault: str, rows: Array, mend: str) -> MetricForgeError:
        """The error for a column's bad rows, naming the first of them."""
        column = self.columns[name]
        shown = []
        for row in rows[:OFFENDERS_SHOWN].tolist():
            value = column.at(row)
            value = value.item() if isinstance(value, np.generic) else value
            absent = value is None or value != value
            shown.append(self.place(row) if absent else f"{value!r:.60} at {self.place(row)}")
        more = ", ..." if len(rows) > OFFENDERS_SHOWN else ""
        return MetricForgeError(
            f"Column {name!r} of {self.label} has {fault} in {counted(len(rows), 'row')}: "
            f"{', '.join(shown)}{more}. {mend}"
        )


def label_text(value: object) -> str:
    """A label as text. 1.0 reads as 1, since a missing value turns integers into floats."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return str(value)


class Source(Protocol):
    """Data whose column names are known. Nothing is read or converted until `load`."""

    @property
    def label(self) -> str:
        """What messages call it."""

    @property
    def names(self) -> list[str]: ...

    @property
    def index(self) -> list[str]:
        """The columns that were the levels of a pandas index."""

    def head(self, name: str) -> Sequence[object]:
        """The first values of a column, as they are stored."""

    def holds_text(self, name: str) -> bool:
        """Whether a column's first values are labels, and not amounts."""

    def load(self, kinds: Mapping[str, Kind]) -> Table: ...


def filled_cells(cells: Sequence[object]) -> list[object]:
    return [cell for cell in cells if str(cell) not in ("", "None", "nan", "NaT", "<NA>")]


def no_rows(label: str) -> MetricForgeError:
    return MetricForgeError(f"There are no rows in {label}: it is empty.")
