"""Prices by date and symbol, and the returns between the dates on which each market is open."""

from dataclasses import dataclass, replace

import numpy as np

from metricforge.arrays import Array, bounds_of, has_nan
from metricforge.data.calendar import SATURDAY, calendar_of
from metricforge.data.join import Keys
from metricforge.data.periods import periods
from metricforge.errors import MetricForgeError
from metricforge.io.grid import Cells, at_rows, stints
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

    @lazy
    def _stints(self) -> tuple[Array, Array, Array]:
        """The symbol, first date and stop of each run of dates with a price."""
        dates, width = len(self.dates), self.keys.width
        if self.is_full:
            return np.arange(width), np.zeros(width, np.intp), np.full(width, dates)
        return stints(self.keys.cells, self.values == self.values, dates, width)

    @lazy
    def weeks(self) -> Array:
        """For each symbol, a bit for each day of the week on which it trades, Monday's lowest."""
        calendar, width = calendar_of(self.dates), self.keys.width
        if calendar.spacing is None or calendar.spacing > 1:
            return np.full(width, 0b1111111)
        (symbols, starts, stops), weekdays = self._stints, periods(self.dates, "weekday")
        is_short = np.bincount(symbols, stops - starts, width) * calendar.spacing < FEWEST_DAYS
        weeks: Array = WEEKDAYS * is_short
        for day in np.flatnonzero(np.bincount(weekdays)).tolist():
            passed = bounds_of(weekdays == day)
            weeks[symbols[passed.take(stops) > passed.take(starts)]] |= 1 << day
        return weeks

    @lazy
    def _markets(self) -> tuple[Array, Array]:
        """Each symbol's market, and whether each market is open on each date."""
        weeks, market = np.unique(self.weeks, return_inverse=True)
        (symbols, starts, stops), span = self._stints, len(self.dates) + 1
        begun, ended = (
            np.bincount(market.take(symbols) * span + edges, minlength=len(weeks) * span)
            for edges in (starts, stops)
        )
        return market, np.cumsum(begun - ended).reshape(-1, span)[:, :-1] > 0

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

    def _at(self, cells: Array) -> Array:
        return at_rows(self.values, self.keys.finder.rows(cells), np.nan)

    def returns(self, cells: Cells, horizon: int, delay: int) -> Array:
        """From `delay` to `delay + horizon` of the market's dates after each. Nothing is filled."""
        market, is_open = self._markets
        places, codes = cells.maps or (np.arange(len(self.dates)), np.arange(self.keys.width))
        later = np.stack([self._dates_after(s)[:, places] for s in (delay, delay + horizon)])
        (entry, end), across = self.keys.finder.offsets(later, codes)
        starts = market.take(codes) * len(places)

        def of(dates: Array, symbols: Array) -> Array:
            if len(is_open) > 1:
                dates = starts.take(symbols) + dates
            symbols = across.take(symbols)
            growth = self._at(end.take(dates) + symbols)
            with np.errstate(over="ignore"):  # an infinite return is refused when it is scored
                growth /= self._at(entry.take(dates) + symbols)
            growth -= 1
            return growth

        return replace(cells, maps=None).each(of, np.float64)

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
        span, known = len(places) + 1, np.flatnonzero(places >= 0)
        following, across = self.keys.finder.offsets(np.append(places[1:], -1), codes)
        opens, closes = self._priced(places[known], span)
        known = np.append(known, len(places))

        def of(dates: Array, symbols: Array) -> Array:
            is_shut = np.isnan(self._at(following.take(dates) + across.take(symbols)))
            last = np.broadcast_to(dates, is_shut.shape).flatten()
            shut = np.flatnonzero(is_shut)
            code = codes.take(np.broadcast_to(symbols, is_shut.shape).flat[shut])
            shut, first = shut[code >= 0], code[code >= 0] * span
            asked = first + known.searchsorted(last[shut], "right")
            found = np.maximum(opens.take(closes.searchsorted(asked, "right")), asked)
            last[shut] = known.take(found - first, mode="clip") - 1
            return last

        return cells.each(of, np.min_scalar_type(-span))

    def _priced(self, dates: Array, span: int) -> tuple[Array, Array]:
        """Where each stint starts and stops among these dates, as `symbol * span + place`.

        One more follows the last symbol's.
        """
        symbols, *edges = self._stints
        starts, stops = (symbols * span + dates.searchsorted(edge) for edge in edges)
        some, end = stops > starts, self.keys.width * span
        return np.append(starts[some], end), np.append(stops[some], end + 1)
