"""The live or the scored rows of a block."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from metricforge.arrays import Array, has_nan, pick, read_only, run_bounds, stable_sort
from metricforge.engine.groups import Groups
from metricforge.engine.history import Links
from metricforge.engine.job import Binding, Number
from metricforge.threads import lazy

if TYPE_CHECKING:
    from metricforge.engine.block import Block


class Rows:
    """Models that score the same rows share them."""

    def __init__(self, block: "Block", index: Array | None) -> None:
        self.block = block
        self.whole = index is None
        self.index = slice(None) if index is None else index
        self.size = block.size if index is None else len(index)
        self._groups: dict[Groups, Groups] = {}
        self._links: dict[int, Links] = {}
        self._keys_checked = False

    def read(self, binding: Binding) -> Array:
        values = self.block.read(binding)
        return values if self.whole else read_only(pick(values, self.index))

    def within(self, groups: Groups) -> Groups:
        """Groups of the whole block, with only these rows."""
        if isinstance(self.index, slice):
            return groups
        if groups not in self._groups:
            self._groups[groups] = groups.subset(self.index)
        return self._groups[groups]

    @property
    def dates(self) -> Groups:
        return self.within(self.block.dates)

    @lazy
    def weights(self) -> Array | None:
        weight = self.block.data.job.weight
        if weight is None:
            return None
        self.require(weight, "no weight", "Give every row a weight; 0 leaves a row out.")
        return self.read(weight)

    def require(self, binding: Number, fault: str, mend: str) -> None:
        """Refuse a column that any of these rows lacks."""
        if self.block.lacks(binding) and has_nan(values := self.read(binding)):
            rows = self._in_table(np.flatnonzero(np.isnan(values)))
            raise self.block.data.panel.table.refuse(binding.column, fault, rows, mend)

    @lazy
    def _by_symbol(self) -> tuple[Array, Array]:
        return stable_sort(pick(self.block.symbols, self.index), self.block.symbol_count)

    def check_keys(self) -> None:
        block = self.block
        if self._keys_checked or block.width or block.dates.longest == 1:
            return
        self._keys_checked = True
        rising = np.append(block.symbols[1:] > block.symbols[:-1], True)
        rising[block.dates.bounds[1:] - 1] = True
        if rising.all():
            return
        order, symbols = self._by_symbol
        dates = self.dates.codes.take(order)
        again = np.flatnonzero((symbols[1:] == symbols[:-1]) & (dates[1:] == dates[:-1]))
        if len(again):
            rows = np.sort(order[again + 1])
            dates = self.dates.codes[rows] + block.first_date
            raise block.data.panel.repeated_keys(self._in_table(rows), dates)

    def look_back(self, values: Array, steps: int, key: Hashable) -> Array:
        block = self.block
        if steps not in self._links:
            if self.whole and block.width:
                first = block.symbols[: block.width].astype(np.intp)
                self._links[steps] = Links.of_grid(first, self.size, steps)
            else:
                order, symbols = self._by_symbol
                bounds = run_bounds(symbols)
                present = symbols[bounds[:-1]].astype(np.intp)
                self._links[steps] = Links.of_runs(order, bounds, present, steps)
        return self._links[steps].look_back(values, block.relay, key, block.number)

    def date_numbers(self, key: Hashable) -> Array:
        """For each row, how many earlier dates had any of these rows."""
        passed = np.cumsum(self.dates.sizes > 0)
        with self.block.relay.turn(key, self.block.number) as history:
            before = history.dates_seen.get(key, 0)
            history.dates_seen[key] = before + int(passed[-1])
        return self.dates.spread(passed + (before - 1.0))

    def _in_table(self, rows: Array) -> Array:
        in_table = self.block.table_rows
        if isinstance(in_table, slice):
            in_table = np.arange(in_table.start, in_table.stop)
        found: Array = in_table[self.index][rows]
        return found
