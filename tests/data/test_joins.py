"""Tables of every shape are matched as a plain pandas merge matches them."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import assert_same, panel

import metricforge as mf
from metricforge import threads
from metricforge.io import grid

KEYS = ["date", "symbol"]
CARD = ["edge", "noise", "rank_ic"]
DATES, SYMBOLS = 40, 20
DAY, SYMBOL = np.divmod(np.arange(DATES * SYMBOLS), SYMBOLS)
SHAPES = {
    "full": lambda f: f,
    "later": lambda f: f[DAY > 4],
    "weekly": lambda f: f[DAY % 5 == 0],
    "fewer symbols": lambda f: f[SYMBOL % 3 > 0],
    "backwards": lambda f: f[::-1],
    "symbol-major": lambda f: f.sort_values(KEYS[::-1]),
    "ragged": lambda f: f[abs(DAY - 2 * SYMBOL) < 12],
    "shuffled": lambda f: f.sample(frac=0.8, random_state=0),
    "sparse": lambda f: f[abs(DAY - 2 * SYMBOL) < 3].drop(index=21),
}
PAIRS = [
    *((name, "full") for name in SHAPES),
    *(("full", name) for name in list(SHAPES)[1:]),
    *(("ragged", "ragged"), ("weekly", "symbol-major"), ("shuffled", "sparse")),
]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(grid, "PIECE_CELLS", 150)


def market():
    frame, random = panel(DATES, SYMBOLS), np.random.default_rng(1)
    close = pd.Series(random.uniform(95, 105, len(frame)))
    return frame.assign(close=close.mask(random.random(len(frame)) < 0.05))


def sides(left, right, column):
    return SHAPES[left](market()[[*KEYS, "y_pred"]]), SHAPES[right](market()[[*KEYS, column]])


def wide(frame):
    return frame.pivot(index="date", columns="symbol", values=frame.columns[2])


def matches(left, right):
    side = left.merge(right, how="outer", on=KEYS, indicator=True)["_merge"].value_counts()
    return (
        f"Matched {side['both']} rows; {side['left_only']} predictions had no outcome, and "
        f"{side['right_only']} outcomes had no prediction and were left out."
    )


@pytest.mark.parametrize(("left", "right"), PAIRS)
def test_outcomes(left, right):
    signal, outcomes = sides(left, right, "y_true")
    options = {"card": CARD, "horizon": 1}
    result = mf.evaluate(signal.set_index(KEYS), outcomes=pl.from_pandas(outcomes), **options)
    assert_same(result, mf.evaluate(signal.merge(outcomes, "left", KEYS), **options))
    assert matches(signal, outcomes) in result.notes


@pytest.mark.parametrize(("left", "right"), PAIRS)
def test_series(left, right):
    signal, outcomes = sides(left, right, "y_true")
    y_pred, y_true = signal.set_index(KEYS)["y_pred"], outcomes.set_index(KEYS[::-1])["y_true"]
    result = mf.evaluate(card=CARD, y_pred=y_pred, y_true=y_true)
    expected = mf.evaluate(signal.merge(outcomes, "outer", KEYS), CARD)
    assert_same(result, expected)
    pd.testing.assert_frame_equal(result.counts, expected.counts)


@pytest.mark.parametrize(("left", "right"), [pair for pair in PAIRS if pair[1] != "weekly"])
def test_prices(left, right):
    signal, prices = sides(left, right, "close")
    prices = prices[prices["symbol"] != "S07"]
    table = wide(prices).dropna(how="all")
    returns = (table.shift(-2) / table.shift(-1) - 1).melt(ignore_index=False, value_name="y_true")
    expected = mf.evaluate(signal.merge(returns.reset_index(), "left", KEYS), CARD, horizon=1)
    result = mf.evaluate(signal, CARD, prices=prices, delay=1)
    assert_same(result, expected)
    assert matches(signal, prices) in result.notes
    assert_same(mf.evaluate(signal, CARD, prices=table.iloc[::-1, ::-1], delay=1), expected)


@pytest.mark.parametrize("dtype", ["float64", "Float64"])
def test_wide_frames_with_other_dates_and_symbols(dtype):
    signal, outcomes = sides("later", "fewer symbols", "y_true")
    y_pred, y_true = wide(signal).astype(dtype), wide(outcomes).iloc[::-1, ::-1].astype(dtype)
    assert_same(
        mf.evaluate(card=CARD, y_pred=y_pred, y_true=y_true),
        mf.evaluate(signal.merge(outcomes, "outer", KEYS), CARD),
    )


@pytest.mark.parametrize("shape", ["full", "ragged", "sparse"])
def test_a_repeated_date_is_refused(shape):
    signal, outcomes = sides("full", shape, "y_true")
    last = outcomes[outcomes["date"] == outcomes["date"].max()]
    twice = pd.concat([outcomes, last])
    key = rf"\(2022-01-07, {last['symbol'].iloc[0]}\)"
    with pytest.raises(mf.MetricForgeError, match=f"{key} again at row {len(outcomes) + 1}"):
        mf.evaluate(signal, outcomes=twice)
    with pytest.raises(mf.MetricForgeError, match=f"index of y_true: {key}"):
        mf.evaluate(signal.set_index(KEYS), y_true=twice.set_index(KEYS)["y_true"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda w: w.iloc[:, [0, 1, 1]], r"Repeated keys.*\(2021-11-15, S01\)"),
        (lambda w: w.set_axis(w.index.where(w.index != w.index[2])), "no date in 20 rows"),
        (lambda w: pd.concat({"close": w}, axis=1), "several levels of columns"),
    ],
)
def test_wide_frames_that_are_refused(change, message):
    table = change(wide(market()[[*KEYS, "y_true"]]))
    with pytest.raises(mf.MetricForgeError, match=message):
        mf.evaluate(y_pred=table, y_true=table)


def test_an_empty_polars_table_is_called_empty():
    with pytest.raises(mf.MetricForgeError, match="no rows in the outcomes"):
        mf.evaluate(market(), outcomes=pl.from_pandas(market().head(0)))


def test_a_wide_frame_that_changes_later_is_not_followed():
    signal, outcomes = map(wide, sides("full", "full", "y_true"))
    result = mf.evaluate(y_pred=signal, y_true=outcomes)
    before = result.alignment()
    signal.iloc[:] = 0.0
    pd.testing.assert_frame_equal(result.alignment(), before)


@pytest.mark.parametrize("container", [pd.DataFrame.reset_index, lambda frame: frame])
def test_a_position_is_held_while_its_symbol_has_no_price(container):
    """A filtered index still lists the dates between the Mondays, which must not count."""
    days = pd.bdate_range("2024-01-01", periods=21, name="date")
    prices = pd.DataFrame({"A": 100.0, "B": 100.0 * 1.01 ** np.arange(21)}, days)
    prices.loc[days[10], "A"] = np.nan
    signal = pd.DataFrame({"y_pred": 1.0}, pd.MultiIndex.from_product([days, ["A", "B"]]))
    mondays = signal.rename_axis(KEYS).loc[days[:16:5]].drop((days[10], "A"))
    result = mf.evaluate(container(mondays), ["breakeven_cost"], prices=prices, horizon=5)
    # B earns a week's return four times, and each symbol is bought once.
    assert result["breakeven_cost"] == pytest.approx(4 * (1.01**5 - 1) / 2)


def test_a_sparse_grid_takes_no_memory_for_its_empty_cells(monkeypatch):
    monkeypatch.undo()
    count, random = 10_000, np.random.default_rng(0)
    keys = {"date": pd.bdate_range("2000-01-03", periods=count).repeat(2)[1:-1]}
    keys["symbol"] = np.arange(count - 1).repeat(2)
    frame = pd.DataFrame(keys).assign(y_pred=1.0, close=random.uniform(99, 101, 2 * count - 2))
    expected = (frame["close"][1::2].to_numpy() / frame["close"][::2].to_numpy() - 1).mean()
    mf.evaluate(frame[:100], ["edge"], prices=frame[:100])  # imports count too
    tracemalloc.start()
    edge = mf.evaluate(frame, ["edge"], prices=frame)["edge"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert edge == pytest.approx(expected)
    assert peak < count**2 / 2  # under a byte for each cell


def test_periods_against_text_are_a_clear_error():
    months = pd.period_range("2020-01", periods=30, freq="M")
    sides = [pd.Series(np.linspace(-0.1, 0.1, 30), index) for index in (months, months.astype(str))]
    for y_pred, y_true in (sides, sides[::-1]):
        with pytest.raises(mf.MetricForgeError, match="Check their types"):
            mf.evaluate(y_pred=y_pred, y_true=y_true)


@pytest.mark.parametrize("order", [1, -1])
def test_wide_frames_with_other_dates_only(order):
    signal, outcomes = sides("later", "weekly", "y_true")
    assert_same(
        mf.evaluate(card=[*CARD, "coverage"], y_pred=wide(signal)[::order], y_true=wide(outcomes)),
        mf.evaluate(signal.merge(outcomes, "outer", KEYS), [*CARD, "coverage"]),
    )


@pytest.mark.parametrize("cells_a_row", [0, 8])
@pytest.mark.parametrize("shape", SHAPES)
def test_stints_are_the_runs_of_dates_with_a_price(shape, cells_a_row, monkeypatch):
    monkeypatch.setattr(grid, "MOST_CELLS_A_ROW", cells_a_row)
    rows = SHAPES[shape](market().assign(day=DAY, code=SYMBOL))
    cells = grid.Cells.of(rows["day"].to_numpy(), rows["code"].to_numpy())
    found = grid.stints(cells, rows["close"].notna().to_numpy(), DATES, SYMBOLS)
    priced = rows.dropna(subset="close").sort_values(["code", "day"])
    runs = priced.groupby((priced.groupby("code")["day"].diff() != 1).cumsum())
    expected = runs["code"].first(), runs["day"].first(), runs["day"].last() + 1
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(("count", "is_pooled"), [(1, False), (2, True)])
def test_joins_keep_to_the_threads_allowed(count, is_pooled, monkeypatch):
    pools, pool = [], threads.ThreadPoolExecutor
    monkeypatch.setattr(threads, "ThreadPoolExecutor", lambda n: pools.append(n) or pool(n))
    signal, prices = sides("ragged", "shuffled", "close")
    mf.evaluate(signal, CARD, prices=prices, threads=count)
    assert set(pools) == ({count} if is_pooled else set())
