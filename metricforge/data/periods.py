"""The periods that dates fall in, such as years and weekdays, and their names."""

from dataclasses import dataclass

import numpy as np

from metricforge.arrays import Array, is_sorted, renumber, run_bounds
from metricforge.errors import MetricForgeError

UNITS = ("year", "quarter", "month", "week", "weekday", "day", "hour", "date")
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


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
    if unit in ("week", "weekday", "day"):
        days = dates.astype("M8[D]").view(np.int64)
        weeks, weekdays = np.divmod(days + 3, 7)  # day 0 was a Thursday
        return {"week": weeks, "weekday": weekdays, "day": days}[unit]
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
    step = "h" if "hour" in units else "M" if {*units} <= {"year", "quarter", "month"} else "D"
    starts = _candidate_starts(dates, step) if units else np.arange(1)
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
    """Where a period may begin. Among dense timestamps, that is only with a whole `step`."""
    if dates.dtype.kind == "M":
        first, last = dates[[0, -1]].astype(f"M8[{step}]")
        if 4 * int((last - first).astype(int)) < len(dates) and is_sorted(dates.view(np.int64)):
            steps = np.arange(first.astype(int), last.astype(int) + 1).astype(first.dtype)
            return _places(dates, steps)
    return np.arange(len(dates))


def day_bounds(dates: Array) -> Array:
    """Where each day starts among ordered dates, and then their number."""
    first, last = dates[[0, -1]].astype("M8[D]")
    if 4 * int((last - first).astype(int)) > len(dates):
        return run_bounds(dates.astype("M8[D]").view(np.int64))
    return _places(dates, np.arange(first, last + 2))


def _places(dates: Array, moments: Array) -> Array:
    """The distinct places among the dates at which these moments fall."""
    places = dates.view(np.int64).searchsorted(moments.astype(dates.dtype).view(np.int64))
    return places[run_bounds(places)[:-1]]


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
    if unit == "day":
        return date_names(numbers.astype("M8[D]"))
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
