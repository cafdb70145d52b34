"""Which column of a source is the date, the symbol, the prediction or the outcome."""

import datetime
import fnmatch
import glob
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from metricforge.errors import MetricForgeError, column_list, listing, suggest
from metricforge.io.aliases import ALIASES, plain
from metricforge.io.container import cell_text
from metricforge.io.header import looks_like_date
from metricforge.io.table import WITH_TIME, Source, filled_cells

UNNAMED = ("__index_level_", "(column ", "Unnamed: ")


class Finder:
    """Finds columns whatever their case or padding, and keeps a note of each guess."""

    def __init__(self, source: Source, claimed: Iterable[str] = ()) -> None:
        self._source, self._label = source, source.label
        self._plain = {name: plain(name) for name in source.names}
        self._names = list(self._plain)
        self._claimed = {plain(name) for name in claimed}
        self.guesses: list[str] = []

    @property
    def _columns(self) -> str:
        shown = [name for name in self._names if not name.startswith(UNNAMED[0])]
        return f"Its columns are {column_list(shown)}."

    def no_dates(self) -> MetricForgeError:
        return MetricForgeError(
            f"There is no date column in {self._label}. {self._columns} "
            f"Name it with {_option('date')}."
        )

    def _like(self, name: str) -> list[str]:
        wanted = plain(name)
        return [name] if name in self._plain else [n for n, p in self._plain.items() if p == wanted]

    def has(self, name: str) -> bool:
        return bool(self._like(name))

    def named(self, name: str, purpose: str, others: Iterable[str] = ()) -> str:
        found = self._like(name)
        if len(found) > 1:
            raise self._ambiguous(found, purpose)
        if not found:
            raise MetricForgeError(
                f"There is no column {name!r} for {purpose} in {self._label}."
                f"{suggest(name, [*self._names, *others])} {self._columns}"
            )
        return found[0]

    def role(self, role: str, name: str | None, required: bool = False) -> str | None:
        """The column that was named, or else the only one with a usual name."""
        if name is not None:
            return self.named(name, role)
        found = self._like(role)
        if not found:
            usual = set(ALIASES[role]) - self._claimed
            found = [n for n, p in self._plain.items() if p in usual]
            self.guesses += [f"{n!r} as {role}" for n in found]
        if len(found) > 1:
            raise self._ambiguous(found, role)
        if required and not found:
            raise MetricForgeError(
                f"There is no {role} column in {self._label}. {self._columns} "
                f"Name it with {_option(role)}."
            )
        return found[0] if found else None

    def keys(
        self, date: str | Sequence[str] | None, symbol: str | None, model: str | None = None
    ) -> tuple[str | None, str | None]:
        """The date and the symbol: as named, by their usual names, or by what the columns hold."""
        if date is not None and not isinstance(date, str):
            found = WITH_TIME.join(self.named(name, "date") for name in date)
            return found, self.role("symbol", symbol)
        if date is not None and WITH_TIME in date and not self.has(date):
            return self.keys(date.split(WITH_TIME), symbol)
        levels = self._source.index
        if any(level.startswith(UNNAMED) for level in levels):  # those answer to these names
            date = None if date == "date" and not self.has(date) else date
            symbol = None if symbol == "symbol" and not self.has(symbol) else symbol
        given, date = date, self.role("date", date) or self._by_content()
        symbol = self.role("symbol", symbol)
        if symbol is None and len(levels) == 2 and date in levels:
            symbol = levels[1 - levels.index(date)]
        if date is None:
            return None, symbol
        if symbol is None and self.has("id") and self._repeat(date, model):  # as in Numerai's files
            symbol = self.named("id", "symbol")
        for time in self._like("time") if given is None and plain(date) != "time" else ():
            if self._repeat(date, symbol, model) and self._holds(time, _is_clock):
                self.guesses.append(f"{time!r} as the time of day")
                return date + WITH_TIME + time, symbol
        return date, symbol

    def _repeat(self, *names: str | None) -> bool:
        """Whether two of the first rows are alike in these columns."""
        heads = (self._source.head(self.named(name, "a key")) for name in names if name)
        rows = [tuple(map(str, row)) for row in zip(*heads, strict=True)]
        return len(set(rows)) < len(rows)

    def _by_content(self) -> str | None:
        """The one level of the index that holds dates, or else the one such column."""
        levels = self._source.index
        free = [n for n, p in self._plain.items() if p not in self._claimed]
        for names in (levels, free):
            if found := [name for name in names if self._holds(name, _is_date)]:
                if len(found) > 1:
                    raise self._ambiguous(found, "date")
                self.guesses += [f"{n!r} as date" for n in found if n not in levels]
                return found[0]
        if len(levels) == 2 and all(level.startswith(UNNAMED) for level in levels):
            found = [level for level in levels if self._holds(level, _is_whole)]
        return found[0] if len(found) == 1 else None

    def _holds(self, name: str, test: Callable[[object], bool]) -> bool:
        head = self._source.head(name)
        if not all(map(test, filled_cells(head[:1]))):  # which settles most columns of a wide table
            return False
        cells = filled_cells(head)
        return bool(cells) and all(map(test, cells))

    def _ambiguous(self, found: list[str], purpose: str) -> MetricForgeError:
        mend = f"Choose with {_option(purpose)}." if purpose in ALIASES else "Spell it exactly."
        return MetricForgeError(
            f"Several columns of {self._label} could be {purpose}: {listing(found)}. {mend}"
        )


def _is_date(cell: object) -> bool:
    if isinstance(cell, datetime.date | np.datetime64) or type(cell).__name__ == "Period":
        return True
    return isinstance(cell, str | int | np.integer) and looks_like_date(str(cell))


def _is_clock(cell: object) -> bool:
    return bool(re.fullmatch(r"\d\d?:\d\d.*|\d{1,6}", cell_text(cell)))


def _is_whole(cell: object) -> bool:
    return isinstance(cell, int | np.integer)


def _option(role: str) -> str:
    return f"{role}= or --{role.replace('_', '-')}"


def matching(pattern: str, names: Sequence[str]) -> list[str]:
    """The names that a pattern such as `mom_*` stands for; none if it is no pattern."""
    if "*" not in pattern or pattern in names:
        return []
    literal = "*".join(map(glob.escape, pattern.casefold().split("*")))
    return [name for name in names if fnmatch.fnmatchcase(name.casefold(), literal)]
