"""Seeded synthetic data, for the demo, the docs and trying things out."""

import numpy as np
import pandas as pd

from metricforge.arrays import Array

FEATURES = ["rising", "falling", "oscillating", "steady"]
MEMORY = 0.3
DAILY_MOVE = 0.01


def make_panel(symbols: int = 5, dates: int = 1500, seed: int = 0) -> pd.DataFrame:
    """Four features and `y_true`, the next day's return, on a (date, symbol) index.

    Each feature remembers a little of yesterday, and is named for how its influence changes.
    """
    random = np.random.default_rng(seed)
    features = random.standard_normal((dates, symbols, len(FEATURES)))
    for day in range(1, dates):
        features[day] = MEMORY * features[day - 1] + np.sqrt(1 - MEMORY**2) * features[day]
    time = np.linspace(0, 1, dates)
    influence = np.stack([time, 1 - time, np.sin(6 * np.pi * time), np.full(dates, 0.7)], axis=1)
    signal = 0.12 * np.einsum("dsf,df->ds", features, influence)
    market, own = random.standard_normal((dates, 1)), random.standard_normal((dates, symbols))
    days = pd.bdate_range("2018-01-01", periods=dates)
    index = pd.MultiIndex.from_product([days, _names(symbols)], names=["date", "symbol"])
    panel = pd.DataFrame(features.reshape(-1, len(FEATURES)), index, FEATURES)
    return panel.assign(y_true=DAILY_MOVE * (0.02 + signal + 0.5 * market + 0.85 * own).ravel())


def make_predictions(symbols: int = 5, dates: int = 1500, seed: int = 0) -> pd.DataFrame:
    """The panel's outcomes with two models, `y_pred` and a `weak` one, and a `sector`."""
    panel = make_panel(symbols, dates, seed)
    sectors = np.array(["tech", "energy"])[np.arange(len(panel)) % symbols % 2]
    return panel[["y_true"]].assign(
        y_pred=0.0007 * (panel["rising"] + panel["falling"] + panel["steady"]),
        weak=0.0007 * (panel["falling"] + panel["oscillating"]),
        sector=sectors,
    )


def make_calls(symbols: int = 5, dates: int = 1500, seed: int = 0) -> pd.DataFrame:
    """A classifier's output: `label`, `call`, `p_buy`, `p_sell`, `p_none`, and the `return`."""
    frame = make_predictions(symbols, dates, seed)
    lean = 150 * frame["y_pred"].to_numpy()
    odds = np.stack([np.exp(lean), np.exp(-lean), np.full(len(lean), 1.2)])
    buy, sell, none = odds / odds.sum(axis=0)
    calls = {
        "label": label_returns(frame["y_true"].to_numpy()),
        "call": np.array(["buy", "sell", "no_action"])[odds.argmax(axis=0)],
        "p_buy": buy,
        "p_sell": sell,
        "p_none": none,
        "return": frame["y_true"],
    }
    return pd.DataFrame(calls, frame.index)


def label_returns(returns: Array, band: float = 0.005) -> Array:
    return np.select([returns > band, returns < -band], ["buy", "sell"], "no_action")


def _names(count: int) -> list[str]:
    return [chr(ord("A") + i) * 3 if count <= 26 else f"S{i:05}" for i in range(count)]
