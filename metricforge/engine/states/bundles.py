"""Sums of one operand under several conditions, made together.

Where rows must be scattered to their groups, each count and each total takes a slow pass. Splitting
every group by which conditions hold makes two passes serve them all.
"""

import numpy as np

from metricforge.engine.groups import Groups
from metricforge.engine.states.reducers import State
from metricforge.engine.states.sample import Sample
from metricforge.plan.plan import MOST_CONDITIONS

FEWEST_ROWS_A_CELL = 2


def is_worth_bundling(groups: Groups, rows: int) -> bool:
    return groups.scatters and FEWEST_ROWS_A_CELL * groups.size << MOST_CONDITIONS <= rows


def bundled(groups: Groups, samples: list[Sample]) -> list[State]:
    """Each one's (count, total). They differ only in their masks. Empty unless all is finite."""
    first, masks = samples[0], [sample.mask for sample in samples if sample.mask is not None]
    holding = np.zeros(len(groups.codes), np.uint8)
    for mask in reversed(masks):
        holding += holding
        holding += mask.view(np.uint8)
    cells = holding.astype(np.intp)
    cells *= groups.size
    cells += groups.codes
    split = Groups(cells, groups.size << len(masks))
    whole = Sample(first.operands, None, first.weights, first.is_row)
    tables = [sums.reshape(-1, groups.size) for sums in (whole.count(split), whole.total(split))]
    if not np.isfinite(tables[1].sum()):
        return []
    ways, bits = np.arange(1 << len(masks)), iter(range(len(masks)))
    chosen = (slice(None) if s.mask is None else ways >> next(bits) & 1 > 0 for s in samples)
    return [tuple(table[rows].sum(axis=0) for table in tables) for rows in chosen]
