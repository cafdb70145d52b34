"""What every file reader offers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from metricforge.errors import MetricForgeError

# number: float64. date: timestamp, date, integer or era text. text: as written, so that "NA" and
# "000001" survive. label: a class or group, which may be a word, a number or a boolean.
Kind = Literal["number", "date", "text", "label"]


@dataclass(frozen=True)
class ReadOptions:
    """What settles a file that could be read in two ways."""

    date_format: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    def check(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise MetricForgeError(f"decimal (--decimal) is '.' or ',', not {self.decimal!r}.")


@dataclass(frozen=True)
class Loaded:
    """Columns of a file as an Arrow table, what reading it noticed, and where each row stood."""

    table: Any
    notes: list[str]
    place: Callable[[int], str]


class TableFile(Protocol):
    """An opened file. Its header is known; its rows are not read yet."""

    @property
    def names(self) -> list[str]:
        """The column names, without padding."""

    def read(self, kinds: Mapping[str, Kind]) -> Loaded:
        """Only these columns, each as its kind."""
