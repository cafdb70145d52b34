"""Times the report and weighs it: python benchmarks/report.py [DATES [SYMBOLS]]."""

import sys
import time

import numpy as np
import pandas as pd

import metricforge as mf

ROUNDS = 3


def make_frame(dates: int, symbols: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    days = pd.bdate_range("2015-01-01", periods=dates)
    names = pd.Index([f"S{number:04}" for number in range(symbols)])
    index: pd.Index = pd.MultiIndex.from_product([days, names], names=["date", "symbol"])
    y_pred = random.normal(0, 0.01, len(index))
    y_true = 0.05 * y_pred + random.normal(0, 0.02, len(index))
    return pd.DataFrame({"y_pred": y_pred, "y_true": y_true}, index)


def main(dates: int = 2500, symbols: int = 4000) -> None:
    frame = make_frame(dates, symbols)
    print(f"{len(frame):,} rows, {symbols:,} symbols")
    for _ in range(ROUNDS):  # the first round includes the imports
        start = time.perf_counter()
        result = mf.evaluate(frame)
        scored = time.perf_counter()
        size = len(result.to_html().encode())
        added = time.perf_counter() - scored
        print(f"evaluate {scored - start:.2f} s   report {added:.2f} s   {size / 1e6:.2f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
