"""Does last week's loser win tomorrow? A reversal signal on real prices, scored by year.

It needs skfolio, which bundles daily prices of twenty S&P 500 stocks from 1990 to 2022.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from skfolio.datasets import load_sp500_dataset

import metricforge as mf

prices = load_sp500_dataset().rename_axis(index="date", columns="symbol")
last_week = prices / prices.shift(5) - 1
# Expect a twentieth of each stock's move against the others to come back.
signal = -0.05 * last_week.sub(last_week.mean(axis=1), axis=0)
frame = pd.DataFrame({"y_pred": signal.stack(), "y_true": mf.forward_returns(prices)})

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "reversal.csv"
    frame.to_csv(path)
    command = [sys.executable, "-m", "metricforge", "score", path, "--by", "year", *sys.argv[1:]]
    sys.exit(subprocess.run(command, check=False).returncode)
