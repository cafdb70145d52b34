"""What an option costs beside the plain run. A target of 0.1 means ten times as long."""

from functools import partial

from races_cards import CLASSES
from shapes import calls, panel
from timing import Race

import metricforge as mf


def options():
    frame, labels = panel(1000, 1000), calls(1000, 1000)
    for card, data, more in (("classification", labels, CLASSES), ("regression", frame, {})):
        plain = partial(mf.evaluate, data, card, **more)
        yield Race(f"{card} with ci: 1M rows", partial(plain, ci=0.95), {"without": plain}, 0.1)
        against = partial(plain, baseline="always_long")
        yield Race(f"{card} with a baseline: 1M rows", against, {"without": plain}, 0.1)
    plain = partial(mf.evaluate, frame, by="symbol")
    work = "standard by symbol with ci: 1M rows"
    yield Race(work, partial(plain, ci=0.95), {"without": plain}, 0.1)
    for dates, symbols, window in ((100_000, 1, 50), (5000, 200, 20)):
        plain = partial(mf.evaluate, panel(dates, symbols, freq="h"))
        work = f"standard, rolling {100 * window:,}: {dates:,} dates by {symbols}"
        short = {f"rolling {window}": partial(plain, rolling=window)}
        yield Race(work, partial(plain, rolling=100 * window), short, 1 / 3)
