"""The live or the scored rows of a block."""

from collections.abc import Hashable
from copy import copy
from typing import Protocol, Self

import numpy as np

from metricforge.arrays import Array, has_nan, pick, read_only, stable_sort
from metricforge.data.readings import Number
from metricforge.engine.bindings import Binding
from metricforge.engine.groups import Groups
from metricforge.engine.job import RowKey
from metricforge.engine.scan.arrangement import Arrangement, Cut
from metricforge.engine.scan.history import Links, Relay
from metricforge.engine.scan.prepared import Prepared
from metricforge.engine.scan.stints import Stints
from metricforge.threads import lazy


class Owner(Protocol):
    """What rows need of their block."""

    data: Prepared
    relay: Relay
    number: int

    def read(self, binding: Binding) -> Array: ...
    def lacks(self, binding: Binding) -> bool: ...


class Rows:
    """The rows at `places` in an arrangement, or all. Models that score the same share them."""

    def __init__(self, block: Owner, arrangement: Arrangement, places: Array | None) -> None:
        self.block, self.arrangement, self.places = block, arrangement, places
        self.index = slice(None) if places is None else places  # among the block's own rows
        self.size = arrangement.size if places is None else len(places)
        self.width = arrangement.width if places is None else None
        self._groups: dict[Groups, Groups] = {}
        self._links: dict[int, Links] = {}
        self._sorted: list[tuple[Array, Array]] = []
        self._stints: list[Stints] = []
        self._keys_checked = False

    def moved(self, arrangement: Arrangement, places: Array) -> Self:
        """The same rows in a larger arrangement, which has the block's own rows at `places`."""
        rows = copy(self)
        rows.arrangement, rows.places, rows._groups = arrangement, pick(places, self.index), {}
        return rows

    def read(self, binding: Binding, role: str = "") -> Array:
        values = self.block.read(binding)
        return values if isinstance(self.index, slice) else read_only(pick(values, self.index))

    def cut(self, key: RowKey, each_date: bool) -> Cut:
        return self.arrangement.cut(key, each_date)

    def within(self, groups: Groups) -> Groups:
        """Groups of the whole arrangement, with only these rows."""
        if self.places is None:
            return groups
        if groups not in self._groups:
            self._groups[groups] = groups.subset(self.places)
        return self._groups[groups]

    @property
    def dates(self) -> Groups:
        return self.within(self.arrangement.dates)

    @property
    def symbols(self) -> Array:
        symbols = self.arrangement.symbols
        return symbols if self.places is None else pick(symbols, self.places)

    def in_table(self, rows: Array) -> Array:
        return self.arrangement.in_table(rows if self.places is None else self.places.take(rows))

    @lazy
    def weights(self) -> Array | None:
        weight = self.block.data.job.weight
        return None if weight is None else self.read(weight)

    def require(self, binding: Number, fault: str, mend: str) -> None:
        """Refuse a column that any of these rows lacks."""
        if self.block.lacks(binding) and has_nan(values := self.read(binding)):
            rows = self.in_table(np.flatnonzero(np.isnan(values)))
            raise self.block.data.panel.table.refuse(binding.column, fault, rows, mend)

    @property
    def by_symbol(self) -> tuple[Array, Array]:
        """The order by symbol and then date, and the symbols in it. Moved rows share it."""
        if not self._sorted:
            self._sorted.append(stable_sort(self.symbols, self.arrangement.symbol_count))
        return self._sorted[0]

    @property
    def stints(self) -> Stints:
        """Moved rows share them."""
        if not self._stints:
            self._stints.append(Stints.of(self.dates, self.symbols, self.arrangement.symbol_count))
        return self._stints[0]

    def check_keys(self) -> None:
        every = self.arrangement
        if self._keys_checked or every.width or every.dates.longest == 1:
            return
        self._keys_checked = True
        rising = np.append(every.symbols[1:] > every.symbols[:-1], True)
        rising[every.dates.bounds[1:] - 1] = True
        if rising.all():
            return
        symbols, dates = self.stints.symbols, self.stints.starts
        again = np.flatnonzero((symbols[1:] == symbols[:-1]) & (dates[1:] == dates[:-1]))
        if len(again):
            rows = np.sort(self.stints.first_rows[again + 1])
            dates = self.dates.codes[rows] + every.first_date
            raise every.data.panel.repeated_keys(
                self.in_table(rows), dates, every.data.job.key_advice
            )

    def linked(self, steps: int) -> Links:
        if steps not in self._links:
            if self.width:
                first = self.symbols[: self.width].astype(np.intp)
                self._links[steps] = Links.of_grid(first, self.size, steps)
            else:
                self._links[steps] = Links.of_stints(self.stints, steps)
        return self._links[steps]

    def look_back(self, values: Array, steps: int, key: Hashable) -> Array:
        """Each row's value from `steps` of its symbol's rows before."""
        links = self.linked(steps)
        return pick(links.joined(values, self.block.relay, key, self.block.number), links.source)

    def look_back_by_date(self, values: Array, dates: Array, steps: int, key: Hashable) -> Array:
        """Each row's value from the date whose number is `steps` lower; NaN if there is none."""
        links, block = self.linked(steps), self.block
        every_value = links.joined(values, block.relay, key, block.number)
        every_date = links.joined(dates, block.relay, (key, "dates"), block.number)
        found = pick(every_value, links.source).copy()
        gapped = np.flatnonzero(pick(every_date, links.source) != dates - steps)
        found[gapped] = np.nan
        gapped = gapped[dates.take(gapped) >= steps]
        if steps > 1 and len(gapped):  # with a gap between, the row lies fewer steps back
            span, known = int(dates[-1]) + 1, np.flatnonzero(every_date == every_date)
            cells = np.append(np.tile(links.symbols, steps), self.symbols) * span + every_date
            order, ordered = stable_sort(cells[known], self.arrangement.symbol_count * span)
            wanted = (cells[gapped - self.size] - steps).astype(ordered.dtype)
            places = ordered.searchsorted(wanted)
            there = np.flatnonzero(ordered[places] == wanted)
            found[gapped[there]] = every_value[known[order[places[there]]]]
        return found

    def date_numbers(self, key: Hashable) -> Array:
        """For each row, how many earlier dates had any of these rows."""
        passed = np.cumsum(self.dates.sizes > 0)
        with self.block.relay.turn(key, self.block.number) as history:
            before = history.dates_seen.get(key, 0)
            history.dates_seen[key] = before + int(passed[-1])
        return self.dates.spread(passed + (before - 1.0))
