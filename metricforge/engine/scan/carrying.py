"""Look-backs that carry a position on: for some dates, or until the next rebalance."""

from collections.abc import Hashable

import numpy as np

from metricforge.arrays import Array, run_bounds
from metricforge.data.periods import periods
from metricforge.engine.scan.history import Snapshot
from metricforge.engine.scan.rows import Rows
from metricforge.errors import MetricForgeError

# Positions that cancel leave this much of the largest behind as rounding, which is no bet.
CANCELLED = 1e-13


def trailing_sum(rows: Rows, values: Array, dates: Array, count: int, key: Hashable) -> Array:
    """For each row, the sum of its symbol's values on the last `count` dates.

    Each symbol's values are laid in a lane, with zeros for the dates on which it has no row.
    """
    steps, block = count - 1, rows.block
    links = rows.linked(steps)
    old_values, old_dates = (
        links.joined(own, block.relay, (key, name), block.number)[: -rows.size].reshape(steps, -1)
        for name, own in (("values", values), ("dates", dates))
    )
    stride = rows.width or 1
    if rows.width:  # the lanes are the columns of a table
        lanes = np.append(np.zeros(steps * stride), values)
        firsts, first_dates = steps * stride + np.arange(stride), dates[:stride]
    else:
        order, symbols = rows.by_symbol
        starts, ordered = run_bounds(symbols)[:-1], dates.take(order).astype(np.intp)
        gaps = np.minimum(np.diff(ordered, prepend=0), count)
        gaps[starts] = count
        places = np.cumsum(gaps) - 1
        lanes = np.zeros(places[-1] + 1)
        lanes[places] = values.take(order)
        firsts, first_dates = places[starts], ordered[starts]
    lags = first_dates - old_dates
    near = lags <= steps
    lanes[(firsts - lags * stride)[near].astype(np.intp)] = old_values[near]
    sums = _window_sums(lanes, count, stride)
    sums *= np.abs(sums) > CANCELLED * max(np.fmax.reduce(lanes), -np.fmin.reduce(lanes))
    if rows.width:
        return sums
    totals = np.empty(rows.size)
    totals[order] = sums.take(places - steps)
    return totals


def _window_sums(values: Array, count: int, stride: int) -> Array:
    """By doubling, which unlike a running total leaves no rounding behind a closed position."""
    sums, length = values, 1
    for digit in f"{count:b}"[1:]:
        sums, length = sums[length * stride :] + sums[: -length * stride], 2 * length
        if digit == "1":
            sums, length = sums[stride:] + values[: len(sums) - stride], length + 1
    return sums


def period_starts(rows: Rows, values: Array, period: int | str, key: Hashable) -> Array:
    """For each row, whether its date is the first of its period with any of these values."""
    block, first = rows.block, rows.arrangement.first_date
    active, dates = np.flatnonzero(~np.isnan(rows.dates.maximum(values))), block.data.panel.dates
    if isinstance(period, str) and dates.dtype.kind != "M":
        raise MetricForgeError(
            f"rebalance={period!r} needs calendar dates. Give a number of dates."
        )
    starts = np.zeros(rows.dates.size, bool)
    with block.relay.turn(key, block.number) as history:
        if isinstance(period, int):
            before = history.dates_seen.get(key, 0)
            history.dates_seen[key] = before + len(active)
            starts[active[-before % period :: period]] = True
        elif len(active):
            own = periods(dates[first + active], period)
            latest = np.fmax.reduce(history.snapshot(Snapshot(key)))
            starts[active] = np.diff(own, prepend=latest) != 0
            history.take_snapshot(Snapshot(key), np.full(len(history.symbols), float(own[-1])))
    return rows.dates.spread(starts)


def kept_since(rows: Rows, values: Array, starts: Array, key: Hashable) -> Array:
    """For each row, its symbol's value on the latest date that `starts`; 0 if it had no row."""
    block, opening = rows.block, np.flatnonzero(starts)
    turns = rows.dates.spread(np.cumsum(rows.dates.sum(starts) > 0))
    with block.relay.turn(key, block.number) as history:
        carried = np.nan_to_num(history.snapshot(Snapshot(key)))
        if len(opening):
            last, book = opening[turns.take(opening) == turns[-1]], np.zeros(len(history.symbols))
            book[rows.symbols.take(last)] = values.take(last)
            history.take_snapshot(Snapshot(key), book)
    order = rows.by_symbol[0]
    source = np.maximum.accumulate(np.arange(rows.size) * starts.take(order))
    origin = np.empty(rows.size, np.intp)
    origin[order] = order.take(source)
    is_own = (turns.take(origin) == turns) & (rows.symbols.take(origin) == rows.symbols)
    return np.where(
        turns == 0, carried.take(rows.symbols), values.take(origin) * (is_own & starts.take(origin))
    )
