"""The nth smallest of many values, without sorting or even copying them all."""

import math
import threading

import numpy as np

from metricforge.arrays import Array

SAMPLED = 8192


class Selector:
    """Keeps the values near the last one that was asked for, so that a neighbour is cheap."""

    def __init__(self, values: Array) -> None:
        self._values, self._lock = values, threading.Lock()
        self._below, self._near = 0, values[:0]

    def nth(self, place: int) -> float:
        with self._lock:
            if not self._is_near(place) and len(self._values) > 8 * SAMPLED:
                self._below, self._near = self._bracket(place)
            if not self._is_near(place):
                self._below, self._near = 0, self._values.copy()
            self._near.partition(place - self._below)
            return float(self._near[place - self._below])

    def _is_near(self, place: int) -> bool:
        return 0 <= place - self._below < len(self._near)

    def _bracket(self, place: int) -> tuple[int, Array]:
        """The values between two that a sample puts on either side, and how many are lower."""
        values = self._values
        # Irregular steps, since a regular one could meet the same symbol on every date.
        shares = np.arange(SAMPLED) * (math.sqrt(5) - 1) / 2 % 1
        sample = np.sort(values.take((shares * len(values)).astype(np.intp)))
        middle, margin = place * SAMPLED // len(values), 2 * math.isqrt(SAMPLED)
        low, high = sample.take([middle - margin, middle + margin], mode="clip")
        is_lower = values < low
        return int(np.count_nonzero(is_lower)), values.compress((values <= high) & ~is_lower)
