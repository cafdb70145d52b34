"""Intervals for every metric and group of a view."""

import numpy as np

from metricforge.arrays import Array
from metricforge.engine.finish.values import Finished
from metricforge.engine.finish.views import Layout
from metricforge.inference.blocks import Scheme
from metricforge.inference.ends import ends
from metricforge.inference.resampling import resample
from metricforge.progress import progress
from metricforge.threads import in_order

DRAWS_AT_ONCE = 32_000


def add_intervals(layout: Layout, scheme: Scheme, done: Finished) -> tuple[Array, Array]:
    """The low and high ends. Where there are none, the reason joins the notes of `done`."""
    low, high = np.full((2, *done.values.shape), np.nan)
    if not layout.size:
        return low, high
    dates = layout.members(layout.kept.states).sizes
    step = max(1, DRAWS_AT_ONCE // scheme.resamples)
    order = np.argsort(dates, kind="stable")
    runs = np.split(order, np.flatnonzero(np.diff(dates[order])) + 1)
    alike = [np.asarray(groups) for run in runs for groups in layout.pace.alike(run)]
    batches = [groups[i : i + step] for groups in alike for i in range(0, len(groups), step)]
    threads = layout.job.threads

    def work(groups: Array) -> Array:
        inner = threads if len(batches) == 1 else 1
        spread = resample(layout, groups, scheme, threads=inner, values=done.values[:, groups])
        low[:, groups], high[:, groups] = ends(spread, layout.job.plan, scheme.level)
        return spread.withheld

    with progress("Resampling", layout.size) as advance:
        for groups, withheld in zip(batches, in_order(work, batches, threads), strict=True):
            notes = done.notes[:, groups]
            for reason in set(withheld.ravel().tolist()) - {""}:
                if (text := f"no interval: {reason}") not in done.texts:
                    done.texts.append(text)
                notes[(withheld == reason) & (notes == 0)] = done.texts.index(text)
            done.notes[:, groups] = notes
            advance(len(groups))
    return low, high
