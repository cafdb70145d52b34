"""Rolling windows overlap, so what they share is worked out for all of them at once."""

import numpy as np

from metricforge.arrays import Array, bounds_of, run_bounds
from metricforge.engine.finish.batch import Batch
from metricforge.engine.finish.views import Layout
from metricforge.engine.runs import Runs
from metricforge.engine.states import reducers
from metricforge.engine.states.reducers import State
from metricforge.plan.graph import of_kind
from metricforge.plan.nodes import Node, Reduction, RunsOf
from metricforge.threads import in_order

FEWEST_IN_A_ROW = 32  # windows; fewer are not worth a batch of their own


class Rolling:
    """A plain window starts and ends on scored dates, and has every value of the `Runs` in use.

    Any other trims its daily series, and so shares only the states of rows.
    """

    def __init__(self, layout: Layout, window: int) -> None:
        plan, self._layout, self._window = layout.job.plan, layout, window
        self._whole = Batch(layout.everything(), slice(None))
        self._runs = of_kind(RunsOf, plan.nodes)
        self.of_rows = self._slid(plan.group_states)
        self.is_plain = self._plain_windows()
        self.of_all = self.of_rows | self._slid(plan.date_reductions * bool(self.is_plain.any()))

    def _slid(self, nodes: list[Reduction]) -> dict[Node, State]:
        def slide(node: Reduction) -> State:
            with np.errstate(all="ignore"):
                return reducers.slide(node, self._whole.parts(node), self._window)

        return dict(zip(nodes, in_order(slide, nodes, self._layout.job.threads), strict=True))

    def _plain_windows(self) -> Array:
        daily, window, size = self._layout.kept.daily, self._window, self._layout.size
        if daily is None:
            return np.ones(size, bool)
        (scored,) = daily.columns[self._layout.job.plan.scored_rows.number]
        plain: Array = scored[:size] & scored[window - 1 :]
        for node in self._runs:
            gaps = bounds_of(np.isnan(self._whole.days(node.args[0])))
            plain &= gaps[window:] == gaps[:size]
        lengths = np.diff(run_bounds(plain))
        return plain if plain.all() else plain & (lengths >= FEWEST_IN_A_ROW).repeat(lengths)

    def batch(self, windows: slice) -> Batch:
        """These are all plain, or none is."""
        if not self.is_plain[windows.start]:
            return Batch(self._layout, windows, self.of_rows)
        batch = Batch(self._layout, windows, self.of_all)
        for node in self._runs:
            values = self._whole.days(node.args[0])[windows.start : windows.stop + self._window - 1]
            batch.know(node, Runs.of_windows(values, self._window))
        return batch
