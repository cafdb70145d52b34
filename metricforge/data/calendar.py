"""How dates are spaced: how many make a day and a year, and how many a duration spans."""

import re
from dataclasses import dataclass

import numpy as np

from metricforge.arrays import Array
from metricforge.data.periods import day_bounds, periods
from metricforge.errors import MetricForgeError

FRIDAY, SATURDAY, SUNDAY = 4, 5, 6
DAYS_A_YEAR = {5: 252, 6: 313, 7: 365}  # by trading days a week
# Periods a year, the trading days in each, and the least and most days in a typical gap.
SPACINGS = ((52, 5, 7, 7), (12, 21, 29, 33), (4, 63, 89, 94), (1, 252, 360, 371))
REGULAR_SHARE = 0.6
FEWEST_SESSIONS = 8  # the gaps between fewer are taken for holes in the sample

SECONDS = {"s": 1, "min": 60, "h": 3600}
UNIT_SPELLINGS = {
    "s": "s sec secs second seconds",
    "min": "min mins minute minutes",
    "h": "h hr hrs hour hours",
    "d": "d day days b bd",
    "w": "w wk week weeks",
}


@dataclass(frozen=True)
class Duration:
    """A length of trading time. A day is one on which the market is open."""

    amount: float
    unit: str

    @classmethod
    def parse(cls, text: str) -> "Duration":
        found = re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?) ?([a-z]+)", text.strip().casefold())
        for unit, spellings in UNIT_SPELLINGS.items():
            if found and found[2] in spellings.split() and float(found[1]) > 0:
                return cls(float(found[1]), unit)
        raise ValueError(
            'should be a number of dates, or a duration such as "30min", "4h", "5d" or "2w"'
        )

    def __str__(self) -> str:
        return f"{self.amount:g}{self.unit}"


@dataclass(frozen=True)
class Calendar:
    """`spacing` is the trading days from one date to the next. Eras have none, and no year."""

    periods_per_year: float | None = None
    spacing: float | None = None
    days_a_week: int = 5
    bar_seconds: float | None = None  # the step between the dates of one day

    @property
    def is_weekly_or_sparser(self) -> bool:
        return self.spacing is not None and self.spacing >= 4

    def dates_in(self, length: int | str, argument: str) -> float:
        """How many dates a duration spans. A number counts dates already."""
        if not isinstance(length, str):
            return length
        duration = Duration.parse(length)
        if self.spacing is None:
            raise MetricForgeError(
                f"{argument}={length!r} is a duration, which needs two or more calendar dates. "
                "Give a number of dates instead."
            )
        if duration.unit not in SECONDS:
            days = duration.amount * (self.days_a_week if duration.unit == "w" else 1)
            return round(days / self.spacing, 9)
        step = self.bar_seconds or 86_400 * self.spacing
        return round(duration.amount * SECONDS[duration.unit] / step, 9)


def calendar_of(dates: Array) -> Calendar:
    """The calendar that these distinct, ordered dates follow."""
    if dates.dtype.kind != "M" or len(dates) < 2 or dates[0] == dates[-1]:
        return Calendar()
    bounds = day_bounds(dates)
    days, sizes = dates[bounds[:-1]].astype("M8[D]"), np.diff(bounds)
    a_day = typical(sizes)
    bar = typical(np.diff(dates[:10_000]) / np.timedelta64(1, "s")) if a_day > 1 else None
    a_week = _days_a_week(days, sizes)
    gaps = np.diff(days).astype(np.int64)
    is_dense = np.count_nonzero(gaps == 1) > REGULAR_SHARE * len(gaps)
    working_gaps = gaps if is_dense else np.busday_count(days[:-1], days[1:])
    few_sessions = a_day > 1 and len(days) < FEWEST_SESSIONS
    is_weekly = len(gaps) > 2 and bool((gaps == 7).all())
    if (few_sessions and not is_weekly) or np.mean(working_gaps <= 1) > REGULAR_SHARE:
        return Calendar(a_day * DAYS_A_YEAR[a_week], 1 / a_day, a_week, bar)
    gap, spacing = typical(gaps), max(1, typical(working_gaps))
    is_regular = np.mean(np.abs(gaps - gap) <= max(2, gap / 6)) > REGULAR_SHARE
    for count, trading_days, shortest, longest in SPACINGS:
        if is_regular and shortest <= gap <= longest:
            # Holidays make a month's weekdays more than its trading days.
            spacing = trading_days if count == 52 else min(spacing, trading_days)
            return Calendar(a_day * count, (1 if bar else spacing) / a_day, 5, bar)
    a_week = 7 if a_week == 7 and gap % 7 else 5
    spacing = 1 if bar else gap if a_week == 7 else spacing
    span = float((dates[-1] - dates[0]) / np.timedelta64(1, "D"))
    return Calendar((len(dates) - 1) / span * 365.25, spacing / a_day, a_week, bar)


def typical(values: Array) -> float:
    """The median, or the higher of the middle two: always one of the values."""
    middle: float = np.partition(values, len(values) // 2)[len(values) // 2].item()
    return middle


def _days_a_week(days: Array, sizes: Array) -> int:
    """A day with a few stray dates, like the Sunday evening that opens a week, is no full day."""
    on = np.bincount(periods(days, "weekday"), sizes, minlength=7)
    if not on[SATURDAY:].any():
        return 5
    every = np.arange(days[0], days[-1] + 1)
    passed = np.bincount(periods(every, "weekday"), minlength=7)
    fill = on / np.maximum(passed, 1)
    is_open = fill >= 0.4 * typical(fill[on > 0])
    if not is_open[SATURDAY:].any():
        return 5
    return 7 - int((~is_open & (passed > 0))[FRIDAY:].sum())


def weekend_bits(dates: Array) -> Array:
    """1 for a Saturday, 2 for a Sunday, and 0 for any other day or an era."""
    if dates.dtype.kind != "M":
        return np.zeros(len(dates), np.int8)
    days = day_bounds(dates)
    bits = np.maximum(periods(dates[days[:-1]], "weekday") - FRIDAY, 0).astype(np.int8)
    return np.repeat(bits, np.diff(days))
