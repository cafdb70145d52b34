"""A table whose every cell has its own type, as in a spreadsheet or JSON."""

import datetime
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from metricforge.errors import MetricForgeError
from metricforge.files.columns import finish, with_numbers
from metricforge.files.header import positions_of
from metricforge.files.source import Kind, Loaded


@dataclass(frozen=True)
class CellTable:
    """Columns of Python values, None where a cell is empty."""

    name: str
    names: list[str]
    columns: Sequence[Sequence[object]]
    decimal: str | None
    notes: list[str]
    place: Callable[[int], str]

    def read(self, kinds: Mapping[str, Kind]) -> Loaded:
        """Only these columns, each as its kind."""
        cells = {
            name: self.columns[at]
            for name, at in positions_of(kinds, self.names, self.name).items()
        }
        if not any(self.columns):
            raise MetricForgeError(f"{self.name} has a header but no rows.")
        columns = with_numbers(
            {name: _unparsed(cells[name], kind) for name, kind in kinds.items()},
            kinds,
            self.decimal,
            lambda row: f"{self.name}, {self.place(row)}",
        )
        for name, kind in kinds.items():
            if kind == "number":
                stored = [cell if type(cell) is float else None for cell in cells[name]]
                columns[name] = pc.coalesce(pa.array(stored, pa.float64()), columns[name])
        return finish(columns, kinds, self.name, self.notes, self.place)


def cell_text(cell: object) -> str:
    """A cell as a CSV file would hold it."""
    if isinstance(cell, float):
        return "" if cell != cell else str(int(cell) if cell.is_integer() else cell)
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return "" if cell is None else str(cell)


def _unparsed(cells: Sequence[object], kind: Kind) -> Any:
    if kind == "number":
        # A stored number has no decimal mark to settle, so it stays out of the text.
        texts = [None if type(cell) is float else cell_text(cell) for cell in cells]
        return pa.array(texts, pa.string())
    words = pa.array([cell_text(cell) for cell in cells], pa.string())
    return pa.chunked_array([words.dictionary_encode()])
