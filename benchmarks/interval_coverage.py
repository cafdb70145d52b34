"""How often intervals and tests err on simulated data, as the table of docs/inference.md.

Usage: python benchmarks/interval_coverage.py [runs] [words in the names of the cases to run]
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import hard_cases as hard

# A case maps a seed to whether each metric's answer was wrong. Beside it: what wrong means, and
# how often it may be.
MISSES, PASSES, DROPS = "misses the truth", "above 0.95", "drops one"
CASES = {
    **{
        f"panel of {dates:,} dates, overlap {overlap}": (
            partial(hard.ordinary_panel, dates=dates, overlap=overlap),
            MISSES,
            0.08,
        )
        for dates, overlap in ((1000, 1), (1000, 5), (1000, 20), (250, 1), (250, 5))
    },
    "horizon 63 on 252 dates": (hard.long_horizon, MISSES, 0.08),
    "no dates: one series, overlap 20": (hard.undated_series, MISSES, 0.10),
    "no dates: the same, given as 1": (partial(hard.undated_series, horizon=1), MISSES, 0.10),
    "no dates: a panel as two columns": (hard.undated_panel, MISSES, 0.10),
    **{
        f"2% class, 50 calls, {share:.0%} right": (
            partial(hard.rare_class, precision=share),
            MISSES,
            0.09,
        )
        for share in (0.04, 0.5, 0.96)
    },
    "2% class, 50 calls in bursts of 5": (hard.calls_in_bursts, MISSES, 0.09),
    **{
        f"12,000 scores, {share:.0%} class, overlap {overlap}": (
            partial(hard.many_scores, overlap=overlap, share=share),
            MISSES,
            0.09,
        )
        for share, overlap in ((0.2, 1), (0.2, 10), (0.02, 1))
    },
    "GARCH(0.09, 0.89), 500 dates": (hard.clustered_risk, MISSES, 0.15),
    "GARCH, `degradation()`": (hard.steady_risk, "false alarm", 0.12),
    **{
        f"rising buckets, 60 dates, correlation {slope}": (
            partial(hard.staircase, slope=slope),
            MISSES,
            0.10,
        )
        for slope in (0.02, 0.1)
    },
    "50 worthless models, gate on the low end": (hard.gated_noise, "one passes", 0.08),
    "confidence set of 10 equal models": (partial(hard.equal_models, models=10), DROPS, 0.08),
    "confidence set of 30 equal models": (partial(hard.equal_models, models=30), DROPS, 0.12),
    "best 5 of 100 worthless models": (hard.lucky_winners, PASSES, 0.05),
    "best of 100 and four near copies": (partial(hard.lucky_winners, copies=True), PASSES, 0.05),
    "true Sharpe ratio of 3, 50 trials": (hard.real_winner, "not above 0.95", 0.10),
    "the opening sentences on 100 worthless models": (hard.claimed_noise, "claim an edge", 0.08),
    **{
        f"`monitor`, daily looks for three years{words}": (
            partial(hard.nightly_looks, **kind),
            "ever misses",
            0.05,
        )
        for words, kind in {
            "": {},
            ", GARCH": {"clustered": True},
            ", GARCH, overlap 5": {"clustered": True, "overlap": 5},
            ", GARCH, overlap 21": {"clustered": True, "overlap": 21},
        }.items()
    },
}

runs, words = int(sys.argv[1]) if sys.argv[1:] else 1000, sys.argv[2:] or [""]
print("| case | error | how often | limit |\n|---|---|---|---:|")
for name, (case, wrong, limit) in CASES.items():
    if any(word in name for word in words):
        rates = hard.error_rates(case, runs)
        cells = ", ".join(f"`{metric}` {rate:.1%}" for metric, rate in rates["wrong"].items())
        if withheld := rates["withheld"].max():
            cells += f" (no interval in {withheld:.1%})"
        print(f"| {name} | {wrong} | {cells} | {limit:.0%} |", flush=True)
if any(word in "inverted" for word in words):
    print("\n| Sharpe ratio once inverted | dates until half are caught | 90% |\n|---:|---:|---:|")
    for sharpe in (-3, -5, -8):
        ends = (hard.watched(seed, edge=sharpe).monitor("edge")["high"] for seed in range(runs))
        delays = [np.append(high < 0, True).argmax() + 1 for high in ends]
        print("| {} | {:.0f} | {:.0f} |".format(sharpe, *np.quantile(delays, [0.5, 0.9])))
