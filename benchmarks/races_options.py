"""What an option costs beside the plain run. A target of 0.1 means ten times as long."""

from functools import partial

from races_cards import CLASSES
from shapes import calls, messy, panel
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


def features():
    """The dearest features, on rows that are shuffled, ragged, tied and keyed by text."""
    for size, frame in (("7,000", messy(750, 13)), ("370,000", messy(1000, 500))):
        returns = partial(mf.evaluate, frame)
        columns = {"y_true": "label", "y_pred": "call", "returns": "y_true"}
        classes = partial(returns, "classification", **CLASSES | columns)
        models = partial(returns, y_pred=["y_pred", "other"])
        rows = {
            "printing, with the sentences": (returns, lambda run: repr(run())),
            "the report": (returns, lambda run: run().to_html()),
            "by symbol with ci": (partial(returns, by="symbol"), lambda run: run(ci=0.95)),
            "rolling 63 with ci": (partial(returns, rolling=63), lambda run: run(ci=0.95)),
            "correlation of two models": (models, lambda run: run().correlation()),
            "classification with ci": (classes, lambda run: run(ci=0.95)),
            "classification, rolling 63": (classes, lambda run: run(rolling=63)),
            "threshold_for the best net_edge": (
                classes,
                lambda run: run().threshold_for("buy", maximize="net_edge"),
            ),
        }
        for work, (plain, feature) in rows.items():
            yield Race(
                f"{work}: {size} messy rows", partial(feature, plain), {"without": plain}, 0.1
            )
