"""What dates mean: the periods they fall in, and how many make a year."""

from dataclasses import dataclass

import numpy as np

from metricforge.arrays import Array, is_sorted, renumber, run_bounds
from metricforge.errors import MetricForgeError

UNITS = ("year", "quarter", "month", "week", "weekday", "hour", "date")
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# Periods a year, and the gaps in days that pass for that spacing.
SPACINGS = ((52, 5, 9), (12, 25, 36), (4, 85, 98), (1, 355, 376))
REGULAR_SHARE = 0.6


def periods(dates: Array, unit: str) -> Array:
    """A number for the period that each date falls in; later periods have higher numbers."""
    if unit == "date":
        return np.arange(len(dates))
    if dates.dtype.kind != "M":
        raise MetricForgeError(
            f"A view by {unit} needs calendar dates, and the data has eras or no dates. "
            "Name the date column with date=, or use by='date'."
        )
    if unit == "hour":
        return dates.astype("M8[h]").view(np.int64) % 24
    if unit in ("week", "weekday"):
        days = dates.astype("M8[D]").view(np.int64)
        weeks, weekdays = np.divmod(days + 3, 7)  # day 0 was a Thursday
        return weeks if unit == "week" else weekdays
    months = dates.astype("M8[M]").view(np.int64)
    return months // {"year": 12, "quarter": 3, "month": 1}[unit]


@dataclass(frozen=True)
class Periods:
    """Run i covers the dates `bounds[i]:bounds[i + 1]`, whose period began on date `firsts[i]`."""

    bounds: Array
    firsts: Array

    def take(self, dates: Array) -> Array:
        if len(dates) < self.bounds[-1] // 8:
            return self.firsts.take(self.bounds.searchsorted(dates, "right") - 1)
        return np.repeat(self.firsts, np.diff(self.bounds)).take(dates)

    def between(self, start: int, stop: int) -> "Periods":
        """The runs within these dates, with their bounds counted from `start`."""
        first, last = self.bounds.searchsorted([start, stop - 1], "right")
        bounds = self.bounds[first - 1 : last + 1].clip(start, stop) - start
        return Periods(bounds, self.firsts[first - 1 : last])


def joint_periods(dates: Array, units: tuple[str, ...]) -> Periods:
    """Dates that share their period in every unit are known by the first of them."""
    if "date" in units:
        return Periods(np.arange(len(dates) + 1), np.arange(len(dates)))
    starts = _candidate_starts(dates, "h" if "hour" in units else "D") if units else np.arange(1)
    joint = np.zeros(len(starts), dtype=np.intp)
    for unit in units:
        numbers = periods(dates[starts], unit)
        numbers = numbers - numbers.min()
        width = int(numbers.max()) + 1
        joint = renumber(joint * width + numbers, (int(joint.max()) + 1) * width)[1]
    runs = run_bounds(joint)[:-1]
    first = np.full(int(joint.max()) + 1, len(dates))
    np.minimum.at(first, joint[runs], starts[runs])
    return Periods(np.append(starts[runs], len(dates)), first.take(joint[runs]))


def _candidate_starts(dates: Array, step: str) -> Array:
    """Where a period may begin. Among dense timestamps, that is only with a day or an hour."""
    if dates.dtype.kind == "M":
        first, last = dates[[0, -1]].astype(f"M8[{step}]")
        if 4 * int((last - first).astype(int)) < len(dates) and is_sorted(dates.view(np.int64)):
            steps = np.arange(first.astype(int), last.astype(int) + 1).astype(first.dtype)
            return np.unique(dates.searchsorted(steps.astype(dates.dtype)))
    return np.arange(len(dates))


def period_names(dates: Array, unit: str, numbers: Array) -> list[str]:
    """The names of periods that `periods` numbered."""
    if unit == "date":
        names = date_names(dates[numbers])
        # When clocks go back, local times come round again; groups still need names of their own.
        for place in np.flatnonzero(
            dates[numbers][1:] <= np.maximum.accumulate(dates[numbers])[:-1]
        ):
            names[place + 1] += " (again)"
        return names
    if unit == "week":
        mondays = (numbers * 7 - 3).astype("M8[D]").tolist()
        return ["{}-W{:02}".format(*monday.isocalendar()) for monday in mondays]
    name = {
        "year": lambda n: f"{1970 + n}",
        "quarter": lambda n: f"{1970 + n // 4}Q{n % 4 + 1}",
        "month": lambda n: f"{1970 + n // 12}-{n % 12 + 1:02}",
        "weekday": lambda n: WEEKDAYS[n],
        "hour": lambda n: f"{n}",
    }[unit]
    return [name(number) for number in numbers.tolist()]  # type: ignore[no-untyped-call]


def date_names(dates: Array) -> list[str]:
    """Dates as text, with as much of the time of day as any of them needs."""
    if dates.dtype.kind != "M":
        return [str(date) for date in dates.tolist()]
    exact = (u for u in ("D", "s", "ms", "us") if (dates.astype(f"M8[{u}]") == dates).all())
    texts = np.datetime_as_string(dates.astype(f"M8[{next(exact, 'ns')}]")).tolist()
    return [text.replace("T", " ") for text in texts]


def periods_per_year(dates: Array) -> float | None:
    """How many of these ordered dates make a year. Eras and a single date do not say."""
    if dates.dtype.kind != "M" or len(dates) < 2 or dates[0] == dates[-1]:
        return None
    day = np.timedelta64(1, "D")
    span = float((dates[-1] - dates[0]) / day)
    if span > 0.9 * (len(dates) - 1):
        gaps = np.diff(dates) / day
        days = dates.astype("M8[D]")
        working_gaps = np.busday_count(days[:-1], days[1:])
        if np.mean((gaps > 0.8) & (working_gaps <= 1)) > REGULAR_SHARE:
            on = np.bincount(periods(dates, "weekday"), minlength=7) / len(dates)
            sunday_to_thursday = on[4] + on[5] == 0 and len(dates) > 5
            return 365 if on[5] + on[6] > 0.1 and not sunday_to_thursday else 252
        for count, shortest, longest in SPACINGS:
            if np.mean((gaps >= shortest) & (gaps <= longest)) > REGULAR_SHARE:
                return count
    return (len(dates) - 1) / span * 365.25
