"""One awkward panel, the ways to store it, and the requests that every back end must agree on."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from samples import PROBA, messy

import metricforge as mf

# Sizes are counted in blocks, so small blocks make 2,000 rows behave as 20 million would.
SMALL = {"block_rows": 13}
PLUGIN = str(Path(__file__).with_name("memory_plugin.py"))
REGRESSION_CARDS = ("core", "standard", "regression", "ranking", "trading")


@cache
def rows():
    """A changing universe. One symbol is away for most dates, and one sector comes late."""
    frame, random = messy(dates=64, symbols=30), np.random.default_rng(5)
    day = frame["date"].rank(method="dense")
    frame["sector"] = frame["sector"].mask((day < 45) & (frame["sector"] == "oil"))
    frame = frame[(frame["symbol"] != "S03") | (day < 4) | (day > 58)].reset_index(drop=True)
    chances = random.dirichlet([2, 2, 3], len(frame)).round(2)
    names = np.array(list(PROBA))
    return frame.assign(
        size=random.integers(0, 4, len(frame)),
        label=names[(chances + random.random(chances.shape)).argmax(axis=1)],
        call=names[chances.argmax(axis=1)],
        **dict(zip(PROBA.values(), chances.T, strict=True)),
    )


def write(folder, frames, **options):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames):
        frame.to_parquet(folder / f"part-{number}.parquet", index=False, **options)
    return folder


def pieces(frame, size):
    return [frame[start : start + size] for start in range(0, len(frame), size)]


def _one_file(folder):
    return write(folder, [rows()], row_group_size=70) / "part-0.parquet"


def _by_date(folder):
    weeks = [week for _, week in rows().groupby(pd.Grouper(key="date", freq="W"))]
    return write(folder, reversed(weeks))  # the names say nothing of the order


def _hive(folder):
    frame = rows().assign(date=rows()["date"].dt.strftime("%d.%m.%Y"))
    frame.to_parquet(folder / "hive", partition_cols=["date"])
    (folder / "hive" / "_SUCCESS").touch()
    return folder / "hive"


LAYOUTS = {
    "one file": _one_file,
    "by date": _by_date,
    "by symbol": lambda folder: write(folder, [own for _, own in rows().groupby("symbol")]),
    "by month, then symbol": lambda folder: write(
        folder, [own for _, own in rows().groupby([rows()["date"].dt.month, "symbol"])]
    ),
    "unsorted": lambda folder: write(folder, pieces(rows().sample(frac=1, random_state=0), 300)),
    "dates across files": lambda folder: write(folder, pieces(rows(), 97), write_statistics=False),
    "hive with text dates": _hive,
}


@cache
def _every_metric():
    results = [mf.evaluate(rows(), card) for card in REGRESSION_CARDS]
    names = (name.partition("[")[0] for result in results for name in result.metrics)
    return [*dict.fromkeys(names), "echo", "long_memory", "bold_trades"]


def request(name):
    views = {"by": ["year", "symbol", ("month", "sector")], "rolling": 50}
    intervals = {"ci": 0.9, "resamples": 20}
    return {
        "returns": {"card": _every_metric(), "plugins": PLUGIN, **views, **intervals},
        "classes": {"y_true": "label", "y_pred": "call", "proba": PROBA, **views, **intervals},
        # Without intervals or windows, states are merged across dates as they come.
        "merged": {"card": _every_metric(), "plugins": PLUGIN, "by": views["by"], "weight": "size"},
        "naive": {"card": "core", "baseline": "last_outcome", "horizon": 3, "resamples": 20},
    }[name]


@cache
def in_memory(name):
    return mf.evaluate(rows(), **request(name))
