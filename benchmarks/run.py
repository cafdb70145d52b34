"""Prints the table of docs/speed.md. Name some suites to run only those."""

import sys
from functools import partial

import races_cards as cards
import races_joins
import races_models
import races_options
import races_panels as panels
from races_portfolio import portfolio, portfolio_memory
from shapes import panel
from timing import Race, peak_bytes

import metricforge as mf

SUITES = (
    *(panels.headline, panels.sizes, panels.shapes, panels.interfaces, panels.command_line),
    *(cards.classification, cards.ranking, cards.other_cards, cards.extensions, cards.intervals),
    *(cards.models, cards.scorers, cards.early_stopping, portfolio, races_options.options),
    races_options.features,
    races_joins.joins,
    races_models.long_tables,
)


def race(suites):
    print("| work | ms | fastest peer | its ms | ratio | target |\n|---|---:|---|---:|---:|---:|")
    for suite in suites:
        for each in suite():
            best = each.run()
            ours, peer = best.pop("metricforge"), min(best, key=best.get)
            ratio = best[peer] / ours
            verdict = f"{each.target:.3g}" + (" **missed**" if ratio < each.target else "")
            cells = (
                each.work,
                f"{ours * 1e3:,.1f}",
                peer,
                f"{best[peer] * 1e3:,.1f}",
                f"{ratio:.2f}",
            )
            print(f"| {' | '.join(cells)} | {verdict} |", flush=True)


def scaling():
    """Ten times as much of one thing, and what it costs."""

    def formulas(count):
        texts = {f"f{i}": f"mean(result, where=y_pred > {i / 1e4})" for i in range(count)}
        return mf.Scorecard(formulas=texts)

    def grouped(count):
        return base.assign(group=base.index.codes[1] % count)

    base = panel(1000, 1000)
    pairs = {
        "dates": [(panel(dates, 1000), "standard", "year") for dates in (1000, 10_000)],
        "symbols": [(panel(1000, symbols), "standard", "symbol") for symbols in (1000, 10_000)],
        "groups": [(grouped(count), "standard", "group") for count in (20, 200)],
        "metrics": [(base, formulas(count), "year") for count in (10, 100)],
    }
    print("\n| ten times the | time | memory |\n|---|---:|---:|")
    for what, sizes in pairs.items():
        small, large = (partial(mf.evaluate, data, card, by=by) for data, card, by in sizes)
        best = Race(what, large, {"small": small}, None).run()
        growth = best["metricforge"] / best["small"], peak_bytes(large) / peak_bytes(small)
        print("| {} | {:.1f}x | {:.1f}x |".format(what, *growth), flush=True)


def memory():
    frame, small = panel(2500, 4000), panel(250, 4000)
    runs = {
        "core, 3 views: 10M rows": (frame, "core", {"by": ["year", "symbol"]}),
        "standard: 10M rows": (frame, "standard", {}),
        "standard by symbol: 10M rows": (frame, "standard", {"by": "symbol"}),
        "standard by 4,000 symbols with intervals: 1M rows": (
            small,
            "standard",
            {"by": "symbol", "ci": 0.95},
        ),
    }
    print("\n| work | input, MB | peak extra, MB |\n|---|---:|---:|")
    for work, (data, card, options) in runs.items():
        extra = peak_bytes(partial(mf.evaluate, data, card, **options))
        print(f"| {work} | {data.memory_usage().sum() / 1e6:.0f} | {extra / 1e6:.0f} |", flush=True)


if __name__ == "__main__":
    known = {suite.__name__: suite for suite in (*SUITES, scaling, memory, portfolio_memory)}
    if unknown := set(sys.argv[1:]) - known.keys():
        sys.exit(f"Unknown suites {sorted(unknown)}. Choose from {', '.join(known)}.")
    chosen = [known[name] for name in sys.argv[1:] or known]
    if races := [suite for suite in chosen if suite in SUITES]:
        race(races)
    for table in (suite for suite in chosen if suite not in SUITES):
        table()
