"""Planning from the parts' dates alone: what to read together, and where to cut between dates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from metricforge.io.partitions import Partition

READ_TOGETHER = 1_000_000  # rows, when only a few columns are asked about
# The other sizes are counted in the engine's blocks.
LOAD_BLOCKS = 3
MOST_HELD_BLOCKS = 36


@dataclass(frozen=True)
class Load:
    """Parts that are read together."""

    handles: list[Any]
    rows: int
    ends: tuple[Any, Any]


@dataclass(frozen=True)
class Stretch:
    """The dates from `start` up to `stop` (None: no limit), and the loads that may hold them."""

    start: Any
    stop: Any
    loads: list[int]


def loads_of(parts: Sequence[Partition], rows: int) -> list[Load]:
    """Loads of about this many rows, in the order of their first dates."""
    return [
        Load(
            [part.handle for part in run],
            sum(part.rows or 0 for part in run),
            (run[0].low, max(part.high for part in run)),
        )
        for run in runs_of(sorted(parts, key=lambda part: part.low), rows)
    ]


def runs_of(parts: Sequence[Partition], rows: int) -> Iterator[list[Partition]]:
    """Neighbouring parts, as many as fit in `rows`. One of unknown size stands alone."""
    run: list[Partition] = []
    total = 0
    for part in parts:
        size = rows if part.rows is None else part.rows
        if run and total + size > 1.2 * rows:
            yield run
            run, total = [], 0
        run.append(part)
        total += size
    if run:
        yield run


def stretches_of(loads: Sequence[Load], rows: int, most_held: int) -> list[Stretch] | None:
    """Stretches of at least about `rows` rows; None if one would read more than `most_held`."""
    stretches, start = [], None
    held: list[int] = []
    sizes = np.array([load.rows for load in loads])
    highs = np.array([load.ends[1] for load in loads])
    for number, load in enumerate(loads):
        cut = load.ends[0]  # no later load has an earlier date
        finished = sizes[held][highs[held] <= cut].sum()
        if finished >= 0.6 * rows and cut > (loads[0].ends[0] if start is None else start):
            stretches.append(Stretch(start, cut, held))
            start, held = cut, [other for other in held if highs[other] >= cut]
        held.append(number)
        if sizes[held].sum() > most_held:
            return None
    return [*stretches, Stretch(start, None, held)]
