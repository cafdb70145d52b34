"""A spread from 30 fifths of the dates, for metrics that must read every row of each resample.

The dates are cut into 25 stretches, laid out as a square. Its rows, its columns and its four kinds
of diagonal are the fifths, and any two stretches share just one of them. So their spread is the
jackknife's over the stretches, for the cost of six passes.
"""

from dataclasses import dataclass

import numpy as np

from metricforge.arrays import Array
from metricforge.engine.finish.draws import Draws
from metricforge.inference.blocks import Scheme, uncut

PIECES = 16  # of a stretch; a fold draws these as its blocks


@dataclass(frozen=True)
class Folds:
    """A square of `side` by `side` stretches of `dates` dates. The side is a prime."""

    dates: int
    side: int

    @classmethod
    def of(cls, dates: int, scheme: Scheme) -> "Folds":
        shortest = max(scheme.block(dates) / 3, 3 * (scheme.horizon - 1), scheme.memory)
        return cls(dates, next((side for side in (5, 3) if dates >= shortest * side**2), 2))

    def draws(self) -> Draws:
        """Each fold, repeated to the full length so that its totals keep their size."""
        side, block = self.side, max(1, self.dates // (PIECES * self.side**2))
        starts = np.arange(self.dates // block)
        down, across = np.divmod(starts * side**2 // len(starts), side)
        splits = [down, *((across + slope * down) % side for slope in range(side))]
        folds = (starts[split == fold] * block for split in splits for fold in range(side))
        count = -(-self.dates // block)
        return Draws(self.dates, block, np.stack([np.resize(f, count) for f in folds], axis=1))

    def resamples(self, values: Array, of_folds: Array, scheme: Scheme, stream: int) -> Array:
        """Normal draws with the folds' spread. Models with one seed share them, and so pair up."""
        splits = of_folds.reshape(len(values), self.side + 1, self.side, -1)
        offsets = (splits - splits.mean(axis=2, keepdims=True)).reshape(of_folds.shape)
        random = np.random.default_rng([scheme.seed, stream])
        weights = random.standard_normal((scheme.resamples, of_folds.shape[1]))
        scale = (self.side * (self.side**2 - 1)) ** -0.5
        return np.asarray(values[:, None] + weights @ offsets * scale)

    def correction(self, scheme: Scheme, scored: Array) -> tuple[Array, Array]:
        """As `Scheme.correction`."""
        stretch = self.dates // self.side**2
        seen = uncut(scheme.horizon, max(stretch, scheme.horizon)) / uncut(scheme.horizon, scored)
        return 1 / np.sqrt(seen), np.maximum(scored / self.dates * self.side**2 - 1, 1)
