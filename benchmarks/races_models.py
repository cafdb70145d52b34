"""A long table with ten times the models. A target of 0.833 means twelve times as long."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from shapes import panel
from timing import Race

import metricforge as mf


def long_table(models, dates, symbols):
    """By date, so that every row group holds every model."""
    rows = panel(dates, symbols).reset_index()
    frame = rows.take(np.arange(len(rows)).repeat(models)).reset_index(drop=True)
    names = pd.Series([f"m{number}" for number in range(models)])
    noise = np.random.default_rng(1).normal(0, 0.004, (models, len(rows)))
    return frame.assign(
        model=names.take(np.tile(names.index, len(rows))).array,
        y_pred=frame["y_pred"] + noise.T.ravel(),
    )


def long_tables():
    def same(many, few):  # the first models are the same in both
        pd.testing.assert_frame_equal(many.table()[few.models], few.table(), rtol=1e-9)

    def ten_times(run):
        for _ in range(9):
            run()
        return run()

    # The larger table is split through a temporary file, and the smaller is held in memory.
    with tempfile.TemporaryDirectory() as folder:
        runs = {}
        for models in (300, 3000):
            path = Path(folder) / f"{models}.parquet"
            long_table(models, 50, 20).to_parquet(path)
            runs[models] = partial(mf.evaluate, path, "core", model="model")
        # Both sides then take about as long, so that a quiet moment favours neither.
        rival = {"300 models, ten times": partial(ten_times, runs[300])}
        work = "core, a long table in Parquet: 3,000 models of 1,000 rows"
        yield Race(work, runs[3000], rival, 1 / 1.2, same)
