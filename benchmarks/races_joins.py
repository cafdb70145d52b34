"""`standard` on the routes that start from separate tables: prices, outcomes and wide frames."""

from functools import partial

import numpy as np
import pandas as pd
import peers
import polars as pl
from races_panels import ENGINES
from shapes import panel, to_polars
from timing import Race

import metricforge as mf

KEYS = ["date", "symbol"]
DATE, CLOSE = pl.col("date"), pl.col("close")


def market(dates, symbols):
    """A signal, its outcomes, and the prices that give them."""
    frame = panel(dates, symbols)
    growth = 1 + frame["y_true"].to_numpy().reshape(dates, symbols)
    return frame.assign(close=(100 * growth.cumprod(axis=0) / growth).ravel())


def listed(frame, seed=7):
    """Symbols list and delist, and one price in a hundred is missing."""
    random, (day, symbol) = np.random.default_rng(seed), frame.index.codes
    dates, symbols = frame.index.levshape
    first = random.integers(-dates // 2, dates * 0.95, symbols)[symbol]
    frame = frame[(day >= first) & (day < first + dates * 0.75)]
    return frame.assign(close=frame["close"].mask(random.random(len(frame)) < 0.01))


def wide(column):
    """Each symbol's values lie together, as they do after reading a file."""
    table = column.unstack()
    return pd.DataFrame(np.asfortranarray(table), table.index, table.columns, copy=False)


def long_returns(prices):
    """A symbol's rows must be in date order, with none absent between its first and its last."""
    return prices.lazy().select(*KEYS, y_true=CLOSE.shift(-1).over("symbol") / CLOSE - 1)


def wide_returns(prices):
    """Unpivoting first spares Polars an expression for each of thousands of columns."""
    rows = prices.unpivot(index="date", variable_name="symbol", value_name="close").lazy()
    later = pl.when(DATE.shift(-1) > DATE).then(CLOSE.shift(-1))
    names = pl.Series(prices.columns[1:], dtype=pl.Categorical)
    symbol = pl.lit(names).gather(pl.int_range(pl.len()) // len(prices))
    return rows.select("date", symbol=symbol, y_true=later / CLOSE - 1)


def hash_joined(signal, outcomes):
    rows = signal.lazy().join(outcomes, on=KEYS, maintain_order="left").collect(engine="in-memory")
    return rows.set_sorted("date") if rows["date"].is_sorted() else rows.sort("date")


def merge_joined(signal, outcomes):
    """On one sorted key Polars merges, which is several times faster than its usual join."""
    day, symbol = DATE.dt.epoch("d").cast(pl.Int64), pl.col("symbol").cast(pl.Categorical)
    key = day * 2**32 + symbol.to_physical()
    sides = signal.lazy().with_columns(symbol, key=key), outcomes.select("y_true", key=key)
    left, right = (
        side.set_sorted("key") if side["key"].is_sorted() else side.sort("key")
        for side in pl.collect_all(sides, engine="in-memory")
    )
    return left.join(right, on="key", maintain_order="left").set_sorted("date")


def polars_standard(join, signal, outcomes, engine):
    rows = join(signal, outcomes().drop_nulls("y_true"))
    return peers.polars_standard(rows.lazy(), engine=engine)


def standard(*data, **options):
    return mf.evaluate(*data, card="standard", periods_per_year=252, **options).table()


def against_polars(work, ours, signal, outcomes, target):
    """`outcomes()` gives Polars' lazy table of them."""
    rivals = {
        f"Polars {engine}, {name}": partial(polars_standard, join, signal, outcomes, engine)
        for name, join in (("merging", merge_joined), ("hashing", hash_joined))
        for engine in ENGINES
    }

    return Race(f"standard from {work}", ours, rivals, target, peers.agree)


def against_long(work, ours, long):
    def check(table, other):
        np.testing.assert_allclose(table, other, rtol=1e-9)

    peer = {"the long frame": partial(standard, long)}
    return Race(f"standard from {work}", ours, peer, 1 / 1.3, check)


def on_a_full_grid(frame):
    signal, outcomes = frame[["y_pred"]], frame[["y_true"]]
    rows, table = to_polars(signal), wide(frame["close"])
    yield from_long_prices("long prices: 5M rows", frame, 3)
    yield against_polars(
        "wide prices: 5M rows",
        partial(standard, signal, prices=table),
        rows,
        partial(wide_returns, pl.from_pandas(table.reset_index())),
        4,
    )
    yield against_polars(
        "a table of outcomes: 5M rows",
        partial(standard, signal, outcomes=outcomes),
        rows,
        to_polars(outcomes).lazy,
        3,
    )
    tables = {name: wide(frame[name]) for name in ("y_pred", "y_true")}
    yield against_long("wide y_pred and y_true", partial(standard, **tables), frame[[*tables]])
    # A signal needs some history, and the last date has no outcome yet.
    tables = {"y_pred": tables["y_pred"][20:], "y_true": tables["y_true"][:-1]}
    long = pd.concat({name: table.stack() for name, table in tables.items()}, axis=1).sort_index()
    yield against_long("wide frames on different dates", partial(standard, **tables), long)


def from_long_prices(work, frame, target):
    signal, prices = frame[["y_pred"]], frame[["close"]]
    ours = partial(standard, signal, prices=prices)
    returns = partial(long_returns, to_polars(prices))
    return against_polars(work, ours, to_polars(signal), returns, target)


def on_other_shapes(frame):
    ragged = listed(frame)
    signal, prices = ragged[["y_pred"]], ragged[["close"]]
    yield from_long_prices("long prices: a changing universe with gaps", ragged, 3)
    rows, prices = (to_polars(side).cast({"symbol": pl.String}) for side in (signal, prices))
    prices = prices.sort("symbol", "date")
    yield against_polars(
        "symbol-major prices: the same in Polars, with text keys",
        partial(standard, rows, prices=prices),
        rows,
        partial(long_returns, prices),
        3,
    )
    yield from_long_prices("long prices: 7,500 rows", market(1500, 5), 1)


def joins():
    frame = market(2000, 2500)
    yield from on_a_full_grid(frame)
    yield from on_other_shapes(frame)
