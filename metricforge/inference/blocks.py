"""How long the resampled blocks of dates are, and how far to widen what they give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metricforge.arrays import Array
from metricforge.cards.settings import Settings
from metricforge.engine.finish.draws import Draws
from metricforge.engine.finish.track import TrackSummary

USUAL_LEVEL = 0.95
FEWEST_DATES = 20
FEWEST_BLOCKS = 4
# Rows without dates may be a panel of any width, so their blocks are as long as is affordable.
MOST_UNDATED_BLOCKS = 25
GAUGED_DATES = 20_000


@dataclass(frozen=True)
class Scheme:
    """One way of resampling, shared by every metric, model and view of an evaluation."""

    level: float
    resamples: int
    seed: int
    horizon: int
    memory: int  # the block length that the data asks for
    undated: bool  # each row counts as a date, in the order given

    def fewest_dates(self) -> int:
        return max(FEWEST_DATES, FEWEST_BLOCKS * self.horizon, 2 * self.memory)

    def block(self, dates: int) -> int:
        wanted = max(math.ceil(1.3 * math.sqrt(dates)), 3 * (self.horizon - 1), self.memory)
        if self.undated:
            wanted = max(wanted, dates // MOST_UNDATED_BLOCKS)
        return max(1, min(wanted, dates // FEWEST_BLOCKS))

    def draws(self, dates: int, stream: int = 0) -> Draws:
        """Another `stream` gives independent draws, for samples that share no dates."""
        block, seed = self.block(dates), (self.seed, stream)
        return Draws.make(dates, block, self.resamples, seed)

    def correction(self, dates: int, scored: Array) -> tuple[Array, Array]:
        """A factor for the resamples' spread, and its degrees of freedom.

        Few long blocks understate the spread and measure it noisily, as with Newey-West. Their
        edges also cut through outcomes that overlap.
        """
        block = self.block(dates)
        seen = uncut(self.horizon, block) / uncut(self.horizon, scored) - block / scored
        span = math.hypot(block, self.horizon - 1)  # overlap makes neighbouring blocks alike
        return 1 / np.sqrt(seen), (1.5 if block > 1 else 1) * scored / span - 1


def uncut(horizon: int, dates: Array | int) -> Array:
    """The share of overlapping outcomes' long-run variance that a run of dates holds."""
    return np.asarray(1 - (horizon**2 - 1) / (3 * horizon * dates))


def scheme_for(
    settings: Settings, scans: Sequence[TrackSummary], level: float | None = None
) -> Scheme:
    horizon = math.ceil(max(scan.track.horizon for scan in scans))
    undated = all(scan.job.date is None for scan in scans)
    memory = max(_memory(scan) for scan in scans)
    level = level or settings.ci or USUAL_LEVEL
    return Scheme(level, settings.resamples or 1000, settings.seed or 0, horizon, memory, undated)


def _memory(scan: TrackSummary) -> int:
    assert scan.job.plan.gauge is not None
    count, total = scan.by_date(scan.job.plan.gauge)
    series = (total[count > 0] / count[count > 0])[-GAUGED_DATES:]
    if len(series) < FEWEST_DATES:
        return 1
    return min(math.ceil(politis_white(series)), len(series) // FEWEST_BLOCKS)


def politis_white(series: Array) -> float:
    """Politis and White's block length for the circular bootstrap, as Patton corrected it."""
    count, centred = len(series), series - series.mean()
    quiet_run = max(5, int(math.log10(count)))
    most_lags = math.ceil(math.sqrt(count)) + quiet_run
    power = np.abs(np.fft.rfft(centred, 2 * count)) ** 2
    covariances = np.fft.irfft(power)[: most_lags + 1] / count
    if not covariances[0] > 0:
        return 1.0
    quiet = np.abs(covariances / covariances[0]) < 2 * math.sqrt(math.log10(count) / count)
    settled = np.lib.stride_tricks.sliding_window_view(quiet, quiet_run).all(axis=1)
    width = min(2 * max(1, int(settled.argmax())), most_lags) if settled.any() else most_lags
    lags = np.arange(1, width + 1)
    tapered = np.minimum(1, 2 * (1 - lags / width)) * covariances[lags]
    slope, long_run = 2 * (lags * tapered).sum(), covariances[0] + 2 * tapered.sum()
    if long_run <= 0:
        return 1.0
    length = (1.5 * count * (slope / long_run) ** 2) ** (1 / 3)
    return float(min(length, math.ceil(min(3 * math.sqrt(count), count / 3))))
