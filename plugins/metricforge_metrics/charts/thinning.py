"""Fewer points for a long line, with the same shape."""

from itertools import pairwise

import numpy as np

from metricforge import Array

STRETCHES = 200
DIGITS = 4  # of each point on a long line


def outline(y: Array, x: Array | None = None, stretches: int = STRETCHES) -> Array:
    """The places worth drawing: both ends, and the lowest, the highest and a gap of each stretch.

    Stretches are equally wide in `x`, which never falls, or else hold equally many points.
    """
    if len(y) <= 2 * stretches:
        return np.arange(len(y))
    if x is None:
        starts = np.arange(stretches) * len(y) // stretches
    else:
        starts = x.searchsorted(np.linspace(x[0], x[-1], stretches, endpoint=False))
    kept = [0, len(y) - 1]
    for start, stop in pairwise(np.unique([0, *starts, len(y)])):
        stretch = y[start:stop]
        gaps = np.isnan(stretch)
        if gaps.any():
            kept.append(start + gaps.argmax())
        if not gaps.all():
            kept += [start + np.nanargmin(stretch), start + np.nanargmax(stretch)]
    return np.unique(kept)
