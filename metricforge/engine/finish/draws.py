"""Circular block resamples of a group's dates, as a way of merging their states."""

from dataclasses import dataclass, replace

import numpy as np

from metricforge.arrays import Array
from metricforge.engine.groups import Segments


@dataclass(frozen=True)
class Draws:
    """Resamples of `dates` dates. `starts` is blocks by resamples; the last block may be short."""

    dates: int
    block: int
    starts: Array

    @classmethod
    def make(cls, dates: int, block: int, resamples: int, seed: tuple[int, int]) -> "Draws":
        random = np.random.default_rng([*seed, dates])
        starts = random.integers(dates, size=(-(-dates // block), resamples))
        return cls(dates, block, starts)

    @classmethod
    def stretches(cls, dates: int, count: int) -> "Draws":
        """One resample for each of `count` consecutive stretches, repeated to the full length."""
        block, starts = dates // count, np.arange(count) * dates // count
        return cls(dates, block, np.tile(starts, (-(-dates // block), 1)))

    def __len__(self) -> int:
        return int(self.starts.shape[1])

    def some(self, which: slice) -> "Draws":
        return replace(self, starts=self.starts[:, which])

    def picks(self) -> Array:
        """The dates of each resample, in order: resamples by dates."""
        steps = self.starts.T[:, :, None] + np.arange(self.block)
        picks = steps.reshape(len(self), -1)[:, : self.dates]
        places = np.arange(self.dates)
        return np.concatenate([places, places[: self.block]]).take(picks)

    def counts(self) -> Array:
        """How often each resample holds each date: resamples by dates."""
        cells = self.picks() + np.arange(len(self))[:, None] * self.dates
        return np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape)


@dataclass(frozen=True)
class Resampled:
    """Merges `groups` of equal length once for each resample. Resamples vary slowest."""

    groups: Segments
    draws: Draws
    rounding = 1e-12  # of running totals

    def sum(self, values: Array) -> Array:
        dates, count, rest = self.draws.dates, len(self.draws), values.shape[1:]
        if rest:  # a tally of many classes is nearly all zeros
            cells = values.reshape(self.groups.size, dates, -1)
            group, cell = np.nonzero(cells.any(axis=1))
            totals = np.zeros((count, self.groups.size, cells.shape[2]))
            totals[:, group, cell] = self._totals(cells[group, :, cell].T)
            return totals.reshape(-1, *rest)
        if (values == values[0]).all():  # such as the rows of a date on a full grid
            return np.full(self.groups.size * count, values[0] * float(dates))
        return self._totals(values.reshape(-1, dates).T).ravel()

    def _totals(self, table: Array) -> Array:
        """From dates by columns to resamples by columns."""
        dates, block, starts = self.draws.dates, self.draws.block, self.draws.starts
        # A block's total is a difference of running totals, so the work follows the blocks' number.
        running = np.zeros((dates + block + 1, table.shape[1]))
        np.cumsum(np.concatenate([table, table[:block]]), axis=0, out=running[1:])
        whole = running[block : block + dates] - running[:dates]
        short = dates - (len(starts) - 1) * block
        totals: Array = (running[short : short + dates] - running[:dates]).take(starts[-1], axis=0)
        totals += whole.take(starts[:-1], axis=0).sum(axis=0)
        return totals

    def repeat(self, per_group: Array) -> Array:
        return np.tile(per_group, len(self.draws))
