"""Data that is read a part at a time."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from metricforge.errors import MetricForgeError
from metricforge.io.options import ReadOptions
from metricforge.io.table import Column, Kind, Table

# Each row carries its address, so that a message can point at it wherever it has been moved.
# Without a date column, the addresses are also the rows' order.
ADDRESS = "\0address"
_ROW_BITS = 40


def address(partition: int, row: int = 0) -> int:
    return (partition << _ROW_BITS) + row


def partition_and_row(address: int) -> tuple[int, int]:
    return divmod(address, 1 << _ROW_BITS)


@dataclass(frozen=True)
class Partition:
    """The least that can be read alone, with its rows and its first and last date if known."""

    handle: Any
    rows: int | None = None
    low: Any = None
    high: Any = None


class Reader(ABC):
    """Reads parts by their handles. It holds no rows, so it can be sent to a worker."""

    label: str

    @abstractmethod
    def read(self, handles: Sequence[Any], kinds: Mapping[str, Kind]) -> Table:
        """These columns, and the rows' addresses."""

    @abstractmethod
    def place(self, address: int) -> str:
        """Where a row stands, for a message."""

    def table(self, columns: dict[str, Column]) -> Table:
        """A table whose messages point at each row's address."""
        addresses = columns[ADDRESS].values
        return Table(self.label, columns, lambda row: self.place(int(addresses[row])))

    def addressed(self, table: Table) -> Table:
        """The table after its rows were moved, pointing at the right places again."""
        return replace(self.table(table.columns), notes=table.notes)


class Partitioned(ABC):
    """A `Source` that need not fit in memory."""

    label: str
    options: ReadOptions
    notes: Sequence[str] = ()
    needs_dask = False  # its handles are Dask's delayed values

    @property
    @abstractmethod
    def names(self) -> list[str]: ...

    @property
    @abstractmethod
    def index(self) -> list[str]: ...

    @abstractmethod
    def head(self, name: str) -> Sequence[object]: ...

    @abstractmethod
    def holds_text(self, name: str) -> bool: ...

    @abstractmethod
    def load(self, kinds: Mapping[str, Kind]) -> Table: ...

    @property
    @abstractmethod
    def reader(self) -> Reader: ...

    @abstractmethod
    def parts(self, kinds: Mapping[str, Kind]) -> list[Partition]:
        """The parts that hold these columns, in the order of their addresses."""

    def check_unchanged(self) -> None:  # noqa: B027
        """Refuse to go on if the rows are no longer those that were first seen."""


def changed(label: str, what: str) -> MetricForgeError:
    return MetricForgeError(f"{label} has changed since it was opened: {what}. Score it again.")


def as_stored(kinds: Mapping[str, Kind]) -> dict[str, Kind]:
    """The same columns with their dates unread, since only all the parts can settle those."""
    return {name: "text" if kind == "date" else kind for name, kind in kinds.items()}
