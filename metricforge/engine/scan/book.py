"""A block's live rows together with its exits."""

import numpy as np

from metricforge.arrays import Array, counting, read_only
from metricforge.engine.bindings import Binding, Computed
from metricforge.engine.groups import Segments
from metricforge.engine.scan.arrangement import Arrangement
from metricforge.engine.scan.rows import Rows
from metricforge.plan.inputs import COLUMN, POSITION
from metricforge.threads import lazy


class Book(Rows):
    """The live rows, with each date's exits after them."""

    def __init__(self, live: Rows, exit_rows: Array, exit_dates: Array) -> None:
        own, count = live.arrangement, np.arange(len(exit_rows))
        exit_places = own.dates.bounds[exit_dates + 1] + count
        is_own = _all_but(exit_places, own.size)
        dates = Segments.of(own.dates.sizes + np.bincount(exit_dates, minlength=own.dates.size))
        table_rows = _woven(is_own, own.in_table(counting(own.size)), exit_places, exit_rows)
        arrangement = Arrangement(own.data, own.first_date, dates, table_rows)
        self._own_places = np.flatnonzero(is_own)
        self._moved: dict[Rows, Rows] = {}
        self.live, self._exit_rows = live, exit_rows
        self._exits = np.cumsum(live.dates.sizes)[exit_dates] + count
        self.is_row = read_only(_all_but(self._exits, live.size))
        places = None
        if live.places is not None:
            places = self.with_exits(self._own_places.take(live.places), exit_places)
        super().__init__(live.block, arrangement, places)

    def beside(self, rows: Rows) -> Rows:
        """Rows of the block, arranged as these are."""
        if rows not in self._moved:
            self._moved[rows] = rows.moved(self.arrangement, self._own_places)
        return self._moved[rows]

    def with_exits(self, of_live: Array, of_exits: Array | float) -> Array:
        return read_only(_woven(self.is_row, of_live, self._exits, of_exits))

    def read(self, binding: Binding, role: str = "") -> Array:
        """An exit predicts nothing and earns nothing. Its other columns are the last row's."""
        if role.startswith(COLUMN) and not isinstance(binding, Computed):
            return self.with_exits(self.live.read(binding), self._last(binding))
        return self.with_exits(
            self.live.read(binding), 0.0 if role in ("y_true", POSITION) else np.nan
        )

    def _last(self, binding: Binding) -> Array:
        return self.block.data.columns[binding].floats(self._exit_rows)

    @lazy
    def weights(self) -> Array | None:
        weight, of_live = self.block.data.job.weight, self.live.weights
        if weight is None or of_live is None:
            return None
        return self.with_exits(of_live, np.nan_to_num(self._last(weight)))


def _all_but(places: Array, others: int) -> Array:
    mask = np.ones(len(places) + others, bool)
    mask[places] = False
    return mask


def _woven(is_own: Array, own: Array, places: Array, added: Array | float) -> Array:
    both = np.empty(len(is_own), own.dtype)
    both[is_own], both[places] = own, added
    return both
