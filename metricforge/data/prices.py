"""Prices by date and symbol, and the returns between the dates on which each market is open."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod

import numpy as np

from metricforge.arrays import Array, has_nan
from metricforge.data.calendar import SATURDAY, calendar_of
from metricforge.data.join import Keys
from metricforge.data.periods import periods
from metricforge.errors import MetricForgeError
from metricforge.io.grid import Cells, at_rows
from metricforge.threads import lazy

WEEKDAYS = 0b11111
FEWEST_DAYS = 15  # a shorter history may lack a weekday by chance


@dataclass(frozen=True, eq=False)
class Prices:
    """One price, or NaN, for each row of `keys`. Symbols with the same week share a market."""

    keys: Keys
    values: Array
    notes: list[str]

    @lazy
    def dates(self) -> Array:
        """On the local clock."""
        return self.keys.on_the_clock().dates.values

    @lazy
    def is_full(self) -> bool:
        return len(self.values) == len(self.dates) * self.keys.width and not has_nan(self.values)

    def _counts(self, bin_of: Callable[[Array, Array], Array], bins: int) -> Array:
        """How many prices each bin has, where a price's date and symbol give its bin."""

        def count(rows: slice, dates: Array, symbols: Array) -> Array:
            prices = self.values[rows]
            return np.bincount(bin_of(dates, symbols).ravel(), prices == prices, bins)

        return sum(self.keys.cells.in_pieces(count, fewest=bins), np.zeros(bins))

    @lazy
    def weeks(self) -> Array:
        """For each symbol, a bit for each day of the week on which it trades, Monday's lowest."""
        calendar = calendar_of(self.dates)
        if calendar.spacing is None or calendar.spacing > 1:
            return np.full(self.keys.width, 0b1111111)
        weekdays = periods(self.dates, "weekday")
        if self.is_full:
            counts = np.tile(np.bincount(weekdays, minlength=7), (self.keys.width, 1))
        else:
            counts = self._counts(
                lambda dates, symbols: symbols * 7 + weekdays.take(dates), 7 * self.keys.width
            ).reshape(-1, 7)
        is_short = counts.sum(axis=1) * calendar.spacing < FEWEST_DAYS
        return np.asarray((counts > 0) @ (1 << np.arange(7)) | WEEKDAYS * is_short)

    @lazy
    def _markets(self) -> tuple[Array, Array]:
        """Each symbol's market, and whether each market is open on each date."""
        weeks, market = np.unique(self.weeks, return_inverse=True)
        shape, starts = (len(weeks), len(self.dates)), market * len(self.dates)
        if self.is_full:
            return market, np.ones(shape, bool)
        counts = self._counts(lambda dates, symbols: starts.take(symbols) + dates, prod(shape))
        return market, counts.reshape(shape) > 0

    def weekends(self) -> dict[str, int]:
        """The `weekend_bits` of the days on which each symbol trades."""
        names = self.keys.symbols.names if self.keys.symbols else [""]
        return dict(zip(names, (self.weeks >> SATURDAY).tolist(), strict=True))

    def open_dates(self, symbols: Array | None = None) -> Array:
        """The places of the dates on which the market of most of these symbols is open."""
        market, is_open = self._markets
        chosen = market if symbols is None else market[symbols[symbols >= 0]]
        return np.flatnonzero(is_open[np.bincount(chosen, minlength=1).argmax()])

    def steps(self, horizon: int | str) -> int:
        """A horizon as a number of dates."""
        calendar = calendar_of(self.dates[self.open_dates()])
        steps = calendar.dates_in(horizon, "horizon")
        if steps < 1 or steps % 1:
            raise MetricForgeError(
                f"horizon={horizon!r} is {steps:.3g} dates of {self.keys.label}. Returns need a "
                "whole number of them."
            )
        return int(steps)

    def at(self, dates: Array, symbols: Array) -> Array:
        return at_rows(self.values, self.keys.finder.rows(dates, symbols), np.nan)

    def returns(self, cells: Cells, horizon: int, delay: int) -> Array:
        """From `delay` to `delay + horizon` of the market's dates after each. Nothing is filled."""
        market, is_open = self._markets
        starts = market * (len(self.dates) + 1)
        entry, end = self._dates_after(delay), self._dates_after(delay + horizon)

        def of(dates: Array, symbols: Array) -> Array:
            if len(is_open) > 1:
                dates = starts.take(symbols) + dates
            growth = self.at(end.take(dates), symbols)
            with np.errstate(over="ignore"):  # an infinite return is refused when it is scored
                growth /= self.at(entry.take(dates), symbols)
            growth -= 1
            return growth

        return cells.each(of, np.float64)

    def _dates_after(self, steps: int) -> Array:
        """For each market and date, and last for the date -1, a later open date or -1."""
        is_open = self._markets[1]
        later = np.full((len(is_open), len(self.dates) + 1), -1)
        for places, own in zip(later, map(np.flatnonzero, is_open), strict=True):
            places[own[: max(0, len(own) - steps)]] = own[steps:]
        return later

    def last_shut(self, cells: Cells, places: Array, codes: Array) -> Array:
        """For each row, the last of the dates after its own on which its symbol has no price yet.

        `places` and `codes` give the prices' codes for the rows' dates and symbols. The answer is
        one of the rows' dates. Where the next date has a price, it is the row's own.
        """
        span, following = len(places) + 1, np.append(places[1:], -1)
        reopenings = self._reopenings(places)

        def of(dates: Array, symbols: Array) -> Array:
            symbols = codes.take(symbols)
            is_shut = np.isnan(self.at(following.take(dates), symbols)) & (symbols >= 0)
            last = np.broadcast_to(dates, is_shut.shape).copy()
            asked = (symbols * span + dates)[is_shut]
            last[is_shut] += reopenings.take(reopenings.searchsorted(asked, "right")) - asked - 1
            return last

        return cells.each(of, np.min_scalar_type(-span))

    def _reopenings(self, places: Array) -> Array:
        """Where a symbol has a price on one of these dates and none on the one before, in order.

        Each is `symbol * (len(places) + 1) + date`. Every symbol has one after the last date.
        """
        span, known = len(places) + 1, np.flatnonzero(places >= 0)
        own_date, before = np.full((2, len(self.dates)), -1)
        own_date[places[known]] = known
        before[places[known]] = np.append(-1, places)[known]

        def find(rows: slice, dates: Array, symbols: Array) -> Array:
            own, was_shut = own_date.take(dates), np.isnan(self.at(before.take(dates), symbols))
            is_priced = ~np.isnan(self.values[rows]).reshape(was_shut.shape)
            return np.asarray((symbols * span + own)[was_shut & is_priced & (own >= 0)])

        ends = np.arange(1, self.keys.width + 1) * span - 1
        return np.sort(np.concatenate([ends, *self.keys.cells.in_pieces(find)]))
