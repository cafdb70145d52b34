"""Data that is read a part at a time."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from metricforge.data.table import Column, Table
from metricforge.errors import MetricForgeError
from metricforge.files.source import Kind
from metricforge.partitions.tables import ADDRESS


@dataclass(frozen=True)
class Part:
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
    date_format: str | None
    needs_dask = False  # its handles are Dask's delayed values

    @property
    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def load(self, kinds: Mapping[str, Kind]) -> Table: ...

    @property
    @abstractmethod
    def reader(self) -> Reader: ...

    @abstractmethod
    def parts(self, kinds: Mapping[str, Kind], date: str | None) -> list[Part]:
        """The parts that hold these columns, in the order of their addresses."""

    def check_unchanged(self) -> None:  # noqa: B027
        """Refuse to go on if the rows are no longer those that were first seen."""


def changed(label: str, what: str) -> MetricForgeError:
    return MetricForgeError(f"{label} has changed since it was opened: {what}. Score it again.")
