"""Timing two or more ways of doing one piece of work, in turns."""

import gc
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Race:
    """`check(ours, theirs)` fails unless the values agree. `target` is their time over ours."""

    work: str
    ours: Callable
    peers: dict[str, Callable]
    target: float | None
    check: Callable | None = None

    def run(self, seconds=4.0):
        """The best time of each side. A peer that is far behind is not run again."""
        sides = {"metricforge": self.ours} | self.peers
        best, results = {}, {}
        for name, side in sides.items():
            best[name], results[name] = timed(side)
        if self.check:
            for name in self.peers:
                self.check(results["metricforge"], results[name])
        del results
        fastest = min(best[name] for name in self.peers)
        close = [name for name in sides if name == "metricforge" or best[name] < 2 * fastest]
        for _ in range(int(min(50, max(2, seconds / sum(best[name] for name in close))))):
            for name in close:
                best[name] = min(best[name], timed(sides[name])[0])
        return best


def timed(work):
    if not timed.collected or time.perf_counter() - timed.collected > 1:
        gc.collect()
        timed.collected = time.perf_counter()
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


timed.collected = 0.0


def peak_bytes(work):
    """The most memory that Python and NumPy held beyond what they started with."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
