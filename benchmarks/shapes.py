"""Seeded panels of any size, and the same rows for each library."""

import numpy as np
import pandas as pd
import polars as pl

NAMES = ["buy", "sell", "no_action"]


def panel(dates, symbols, seed=0, freq="B"):
    """A pandas frame on a (date, symbol) index."""
    random, rows = np.random.default_rng(seed), dates * symbols
    days = pd.date_range("2012-01-02", periods=dates, freq=freq)
    keys = [days, [f"S{i:05}" for i in range(symbols)]]
    y_true = random.normal(0.0002, 0.02, rows)
    columns = {"y_pred": 0.01 * y_true + random.normal(0, 0.004, rows), "y_true": y_true}
    return pd.DataFrame(columns, pd.MultiIndex.from_product(keys, names=["date", "symbol"]))


def calls(dates, symbols, seed=0):
    """Three classes as 0, 1 and 2, with a probability for each."""
    frame, random = panel(dates, symbols, seed), np.random.default_rng(seed + 1)
    chances = random.dirichlet([2, 2, 4], len(frame))
    label = (chances + 2 * random.random(chances.shape)).argmax(axis=1)
    columns = {"y_true": label, "y_pred": chances.argmax(axis=1)}
    return pd.DataFrame(columns | dict(zip(NAMES, chances.T.copy(), strict=True)), frame.index)


def messy(dates, symbols, seed=0):
    """Shuffled rows with text keys, a changing universe, gaps and tied predictions."""
    frame, random = calls(dates, symbols, seed), np.random.default_rng(seed + 2)
    frame = frame.rename(columns={"y_true": "label", "y_pred": "call"})
    frame = frame.assign(**panel(dates, symbols, seed), adv=random.lognormal(size=len(frame)))
    day, symbol = frame.index.codes
    frame["y_pred"] = frame["y_pred"].round(3).mask(random.random(len(frame)) < 0.03)
    frame["other"] = frame["y_true"] * 0.01 + random.normal(0, 0.004, len(frame))
    frame["sector"] = np.array([f"sector {i}" for i in range(11)])[symbol % 11]
    listed = random.integers(-dates // 2, dates // 2, symbols)[symbol]
    frame = frame[(day >= listed) & (day < listed + dates)]
    return frame.sample(frac=1, random_state=seed).reset_index()


def to_polars(frame):
    """Loaded, contiguous, with categorical symbols, and flagged as sorted where it is."""
    index = frame.index
    symbols = pl.Series(index.levels[1].tolist(), dtype=pl.Categorical).gather(index.codes[1])
    columns = {name: frame[name].to_numpy() for name in frame.columns}
    keys = {"date": index.get_level_values(0).to_numpy(), "symbol": symbols}
    rows = pl.DataFrame(keys | columns, nan_to_null=True).rechunk()
    return rows.set_sorted("date") if rows["date"].is_sorted() else rows
