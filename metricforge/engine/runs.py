"""A daily series for many groups, in which windows that overlap share their values."""

from dataclasses import dataclass

import numpy as np

from metricforge.arrays import Array


@dataclass(frozen=True)
class Runs:
    """Each row of `table` holds `count` groups, each starting one date after the one before.

    With a count of 1, a row is one group's values and NaN pads its end. Otherwise every group has
    `length` values, and all of a row's groups hold its column `count - 1`.
    """

    table: Array
    count: int = 1
    spare: int = 0  # places in the last row that no group has

    @classmethod
    def of_windows(cls, values: Array, length: int) -> "Runs":
        windows = len(values) - length + 1
        count = min(windows, length)
        spare = -windows % count
        padded = np.append(values, np.zeros(spare))
        rows = np.lib.stride_tricks.sliding_window_view(padded, count + length - 1)[::count]
        return cls(rows, count, spare)

    @property
    def length(self) -> int:
        return int(self.table.shape[1]) - self.count + 1

    def by_row(self, per_group: Array) -> Array:
        """Rows by their groups."""
        padded = (
            np.append(per_group, per_group[-1:].repeat(self.spare)) if self.spare else per_group
        )
        return padded.reshape(len(self.table), self.count)

    def by_group(self, per_row: Array) -> Array:
        """From rows by their groups."""
        return per_row.ravel()[: per_row.size - self.spare]
