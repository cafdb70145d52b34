"""Predictions whose outcomes lie elsewhere: in a second table, or in prices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from metricforge.arrays import Array, Index
from metricforge.cards.settings import Settings
from metricforge.data.join import Keys, match, matched, no_overlap
from metricforge.data.missing_codes import refuse_missing_codes
from metricforge.data.prices import Prices
from metricforge.data.roles import UNNAMED, Finder
from metricforge.errors import MetricForgeError, column_list
from metricforge.io.aliases import ALIASES, plain
from metricforge.io.arrow import coded
from metricforge.io.grid import count_found
from metricforge.io.table import WITH_TIME, Column, Kind, Source, Table, no_rows
from metricforge.threads import lazy

SHUT_UNTIL = "\0shut until"
KeyNames = tuple[str | None, str | None]


def second_keys(source: Source, settings: Settings) -> KeyNames:
    """The date and symbol of a second table, which need not name them as the predictions do."""
    find = Finder(source)
    dates = [settings.date] if isinstance(settings.date, str) else settings.date or []
    date = settings.date if all(map(find.has, dates)) else None
    return find.keys(date, settings.symbol if find.has(settings.symbol or "") else None)


def _loaded(source: Source, kinds: Mapping[str, Kind], keys: KeyNames) -> tuple[Table, Keys]:
    own: dict[str | None, Kind] = {keys[1]: "text", keys[0]: "date"}
    table = source.load({**kinds, **{name: kind for name, kind in own.items() if name}})
    if not len(table):
        raise no_rows(source.label)
    # Coded here, the keys serve the panel too.
    table = replace(table, columns=table.columns | {n: coded(table.columns[n]) for n in keys if n})
    return table, Keys.of(table, *keys)


@dataclass(frozen=True)
class _Joined:
    """A source with more columns matched to its rows."""

    left: Source
    settings: Settings

    @property
    def index(self) -> list[str]:
        return self.left.index

    def holds_text(self, name: str) -> bool:
        return self.left.holds_text(name)

    def head(self, name: str) -> Sequence[object]:
        return self.left.head(name)

    @lazy
    def _left_keys(self) -> KeyNames:
        s = self.settings
        return Finder(self.left, s.y_pred or []).keys(s.date, s.symbol, s.model)


def _note_of(rows: Index, left: Keys, right: Keys) -> str:
    """Says how many rows matched, unless none did."""
    found, used = count_found(rows, len(right.cells))
    if not found:
        raise no_overlap(left, right)
    return (
        f"Matched {found:,} rows; {len(left.cells) - found:,} predictions had no outcome, and "
        f"{len(right.cells) - used:,} outcomes had no prediction and were left out."
    )


@dataclass(frozen=True)
class WithOutcomes(_Joined):
    """The outcomes are the right table's. If the left one has no dates, so are those."""

    right: Source

    @property
    def label(self) -> str:
        return f"{self.left.label} with {self.right.label}"

    @lazy
    def right_keys(self) -> KeyNames:
        return second_keys(self.right, self.settings)

    @lazy
    def _matched_on(self) -> tuple[KeyNames, KeyNames]:
        (date, symbol), find, s = self.right_keys, Finder(self.left), self.settings
        if date is None:
            raise Finder(self.right).no_dates()
        # Numerai's predictions have only an id, which no two of its rows share.
        by_id = symbol is not None and find.has(symbol) and plain(symbol) == "id"
        if by_id and not find.has(date) and (s.date or not self._left_keys[0]):
            return (None, find.named("id", "symbol")), (None, symbol)
        if self._left_keys[0] is None:
            raise Finder(self.left).no_dates()
        return self._left_keys, self.right_keys

    @property
    def keys(self) -> KeyNames:
        date, symbol = self._matched_on[0]
        return date or self.right_keys[0], symbol

    @lazy
    def _values(self) -> list[str]:
        keys = [part for name in self.right_keys if name for part in (name, *name.split(WITH_TIME))]
        return [n for n in self.right.names if n not in keys and not n.startswith(UNNAMED[0])]

    @lazy
    def outcomes(self) -> list[str] | None:
        """A column of outcomes that the predictions still hold is never taken for these."""
        s, find = self.settings, Finder(self.right)
        if s.returns is not None and find.has(s.returns):
            return s.y_true
        if s.y_true is not None:
            return [find.named(name, "y_true") for name in s.y_true]
        if found := find.role("y_true", None) or (len(self._values) == 1 and self._values[0]):
            return [found]
        raise MetricForgeError(
            f"Which column of {self.right.label} holds them is not clear: it has "
            f"{column_list(self._values)}. Name it with y_true= or --y-true."
        )

    @lazy
    def _from_right(self) -> list[str]:
        outcomes = {
            *map(plain, [*(self.outcomes or ALIASES["y_true"]), self.settings.returns or ""])
        }
        taken = {*map(plain, self.left.names)} - outcomes
        date = [str(self.right_keys[0])] * (self._matched_on[0][0] is None)
        return [*date, *(name for name in self._values if plain(name) not in taken)]

    @property
    def names(self) -> list[str]:
        replaced = {*map(plain, self._from_right)}
        return [
            *(name for name in self.left.names if plain(name) not in replaced),
            *self._from_right,
        ]

    def load(self, kinds: Mapping[str, Kind]) -> Table:
        theirs = {name: kind for name, kind in kinds.items() if name in self._from_right}
        own = {name: kind for name, kind in kinds.items() if name not in theirs}
        left, left_keys = _loaded(self.left, own, self._matched_on[0])
        right, right_keys = _loaded(self.right, theirs, self._matched_on[1])
        rows = match(left_keys, right_keys, right)
        notes = [*left.notes, *right.notes, _note_of(rows, left_keys, right_keys)]
        columns = dict(left.columns)
        for name, kind in theirs.items():
            column = right.columns[name]
            if kind == "number":  # while its rows can still be named
                refuse_missing_codes(right, name, column.floats())
            columns[name] = matched(column if kind == "number" else coded(column), rows)
        table = replace(left, label=self.label, columns=columns, notes=notes)
        if self._matched_on[0][0] or isinstance(rows, slice):
            return table
        return table.take(np.flatnonzero(rows >= 0))


@dataclass(frozen=True)
class WithPrices(_Joined):
    """It gains a column of forward returns for each horizon."""

    prices: Prices

    @property
    def label(self) -> str:
        return f"{self.left.label} with {self.prices.keys.label}"

    @property
    def keys(self) -> KeyNames:
        if self._left_keys[0] is None:
            raise Finder(self.left).no_dates()
        return self._left_keys

    @property
    def outcomes(self) -> list[str]:
        return [*self.steps]

    @lazy
    def steps(self) -> dict[str, int]:
        """How many dates of the prices each column of returns spans."""
        return {f"return_{h}": self.prices.steps(h) for h in self.settings.horizon or [1]}

    @property
    def names(self) -> list[str]:
        return [
            *(name for name in self.left.names if name.casefold() not in self.steps),
            *self.steps,
        ]

    def load(self, kinds: Mapping[str, Kind]) -> Table:
        own = {name: kind for name, kind in kinds.items() if name not in (*self.steps, SHUT_UNTIL)}
        table, keys = _loaded(self.left, own, self.keys)
        places, codes = self.places(keys)
        cells = keys.cells.recoded(places, codes)
        note = _note_of(self.prices.keys.finder.find(cells), keys, self.prices.keys)
        columns = table.columns | {
            name: Column(self.prices.returns(cells, steps, self.settings.delay or 0))
            for name, steps in self.steps.items()
        }
        if SHUT_UNTIL in kinds:
            last = self.prices.last_shut(keys.cells, places, codes)
            columns[SHUT_UNTIL] = Column(keys.dates.values, last)
        notes = [*table.notes, *self.prices.notes, note]
        return replace(table, label=self.label, columns=columns, notes=notes)

    def places(self, keys: Keys) -> tuple[Array, Array]:
        """The prices' code for each date and each symbol, or -1."""
        dates = self.prices.dates
        if dates.dtype.kind == "M" and (dates == dates.astype("M8[D]")).all():
            # A day's close has no zone.
            return keys.on_the_clock().codes_in(self.prices.keys.on_the_clock())
        return keys.codes_in(self.prices.keys)
