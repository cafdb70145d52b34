"""How often 95% intervals cover the truth, and how often equal models differ at the 5% level."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import simulation

CASES = ((1000, 1), (1000, 5), (1000, 20), (250, 1), (250, 5))

trials, truth = int(sys.argv[1]) if sys.argv[1:] else 2000, simulation.truth()
print(f"| dates | overlap | {' | '.join(simulation.METRICS)} | equal models differ, at most |")
print("|---:" * (3 + len(simulation.METRICS)) + "|")
for dates, overlap in CASES:
    rates = simulation.rates(dates, overlap, trials, truth)
    cells = " | ".join(f"{rate:.1%}" for rate in (*rates["covered"], rates["differed"].max()))
    print(f"| {dates:,} | {overlap} | {cells} |", flush=True)
