"""What the page says, read from its HTML."""

import html
import json
import re
from typing import Any

import numpy as np
import pandas as pd
import pytest
from plotly.offline import get_plotlyjs

import metricforge as mf
from metricforge.datasets import make_predictions
from metricforge.report import sheets
from metricforge.results.tables import interval, number

FRAME = make_predictions(6, 120)


def part(page: str, start: str, end: str) -> str:
    return page.split(start, 1)[1].split(end, 1)[0]


def words(markup: str) -> str:
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def sheet_rows(page: str, key: str) -> Any:
    sheet = part(page, f'data-key="{key}"', "</script>")
    return json.loads(sheet.split('application/json">')[1])["rows"]


def verdict_of(result: mf.Result) -> str:
    return words(part(result.to_html(), '<section id="verdict">', "</section>"))


def test_the_sentences_come_first_and_then_the_worst_gates() -> None:
    gates = [
        {"metric": "edge", "min": -1},
        {"metric": "edge", "min": 0.01, "severity": "warn"},
        {"metric": "accuracy", "min": 99},
    ]
    result = mf.evaluate(FRAME, mf.Scorecard(extends="core", gates=gates))
    verdict = verdict_of(result)
    assert verdict.startswith(" ".join(result.findings))
    assert "Failed 1 of 3 gates, with 1 warning FAIL accuracy (%) must be at least 99." in verdict
    edge = (np.sign(FRAME["y_pred"]) * FRAME["y_true"]).mean()
    assert f"WARN edge must be at least 100 bp. Found: {edge * 1e4:.3g} bp. PASS" in verdict
    assert "720 of 720 rows scored" in verdict


def test_narrowed_gates_read_in_words_and_the_baseline_is_not_gated() -> None:
    gates = [
        {"metric": "edge", "min": 0.5, "last": 20, "where": "y_pred > 0", "severity": "warn"},
        {"metric": "edge", "min": -0.01, "on": "low", "against": "baseline"},
        {"metric": "edge", "min": 0, "since": "2018-01-01"},
    ]
    card = mf.Scorecard(metrics=["edge"], gates=gates)
    result = mf.evaluate(FRAME, card, y_pred=["weak", "y_pred"], baseline="weak", resamples=100)
    verdict = verdict_of(result)
    for said in (
        "Baseline weak, which was not gated",
        "Passed 2 of 3 gates, with 1 warning",
        "at least 5,000 bp, over the last 20 dates, where y_pred > 0.",
        "y_pred: the low end of edge less that of weak must be at least -100 bp.",
        f"watched since 2018-01-01. Found: {result['edge', 'y_pred'] * 1e4:.3g} bp [",
    ):
        assert said in verdict
    assert '<option value="y_pred" selected>' in result.to_html()


def test_the_terms_are_stated_with_or_without_the_data(tmp_path: Any) -> None:
    result = mf.evaluate(FRAME, "portfolio", cost=0.0005, hold=2, where="y_pred > -1", quantiles=3)
    result.to_json(tmp_path / "saved.json")
    rest = "Held for 2 dates Cost 5.00 bp for each unit traded Horizon 1 date Filter y_pred > -1"
    assert f"short the bottom one. {rest} Options quantiles = 3" in verdict_of(result)
    assert f"Position quantile. {rest}" in verdict_of(mf.load_result(tmp_path / "saved.json"))


@pytest.mark.parametrize("dated", [True, False])
def test_headlines_get_the_intervals_that_ci_would_give(dated: bool) -> None:
    frame = FRAME if dated else FRAME.reset_index(drop=True)
    verdict = words(part(mf.evaluate(frame).to_html(), '<section id="verdict">', "</section>"))
    asked = mf.evaluate(frame, ci=0.95)
    rows = asked.to_frame().set_index("metric").to_dict("index")
    for name in ("edge", "accuracy", "breakeven_cost"):
        row, metric = rows[name], asked.metrics[name]
        ends = interval(row["low"], row["high"], metric)
        assert ends and f"{number(row['value'], metric)} {ends}" in verdict


@pytest.mark.parametrize(
    ("rival", "is_marked"),
    [
        (FRAME["y_true"], True),
        (FRAME["y_true"].where(np.arange(720) == 9, FRAME["y_pred"]) * 2, False),  # a lead by luck
        (FRAME["y_true"].where(np.arange(720) >= 360), False),  # on other dates
    ],
)
def test_a_best_value_is_marked_only_beyond_luck(rival: Any, is_marked: bool) -> None:
    page = mf.evaluate(FRAME.assign(rival=rival), ["edge"], y_pred=["y_pred", "rival"]).to_html()
    assert ('class="value best"' in page) == is_marked
    assert ("No value is marked best" in page) != is_marked


def test_a_two_day_year_sets_no_colours() -> None:
    frame = make_predictions(4, 786).reset_index()
    is_new = frame["date"].dt.year == 2021
    assert frame["date"][is_new].nunique() == 2
    frame.loc[is_new, "y_true"] = frame["y_pred"] * 500
    shades = [
        mf.evaluate(rows, ["edge"]).figures()["years"].data[0].z[0]
        for rows in (frame, frame[~is_new])
    ]
    assert [*shades[0]] == [*shades[1], 0]
    assert max(map(abs, shades[0])) == 1


def test_no_table_is_without_a_metric() -> None:
    page = mf.evaluate(FRAME, ["rank_ic"], by="symbol").to_html()
    assert 'data-key="symbol"' not in page
    assert "There is no table by symbol" in page


def test_a_plugins_table_keeps_the_name_of_its_rows() -> None:
    table = pd.DataFrame({"calls": [7]}, pd.Index([0.5], name="cut"))
    result = mf.evaluate(FRAME, ["edge"], plugins=[mf.chart(name="cuts")(lambda result: table)])
    assert words(part(result.to_html(), 'class="dataframe">', "</table>")) == "cut calls 0.5 7"


def test_the_whole_page_weighs_less_than_its_plotting_library() -> None:
    assert len(mf.evaluate(FRAME).to_html()) < 0.6 * len(get_plotlyjs())


def test_models_stand_side_by_side_and_against_the_baseline() -> None:
    frame = FRAME.assign(oracle=FRAME["y_true"])
    result = mf.evaluate(frame, ["edge", "mae"], y_pred=["weak", "oracle"], baseline="weak")
    page = result.to_html()
    marked = part(part(page, 'data-metric="edge"', "</tr>"), 'class="value best">', "<")
    assert marked == f"{FRAME['y_true'].abs().mean() * 1e4:.1f} bp"
    against = words(part(page, '<section id="comparison">', "</section>"))
    assert re.search(r"Against weak .* edge [\d.]+ bp better .* mae -[\d.]+ bp better", against)


def test_plugin_and_formula_metrics_and_other_views_appear() -> None:
    @mf.metric(better="lower")
    def worst_miss(largest: Any = mf.maximum("abs(y_pred - y_true)")) -> Any:
        """The largest error.

        One bad row decides it.
        """
        return largest

    formulas = {"twice": {"formula": "2 * edge", "description": "Edge, doubled."}}
    card = mf.Scorecard(metrics=["worst_miss"], formulas=formulas)
    result = mf.evaluate(FRAME, card, plugins=[worst_miss], by="sector")
    page = result.to_html()
    plugin_row = words(part(page, 'data-metric="worst_miss">', "</tr>"))
    assert plugin_row.endswith(f"decides it. Lower is better. {number(result['worst_miss'])}")
    assert "Edge, doubled." in part(page, 'data-metric="twice">', "</tr>")
    tech = [number(value) for value in result.table("sector")["tech"]]
    assert sheet_rows(page, "sector")[1] == ["tech", "360", *tech]


def test_the_symbol_table_holds_what_by_symbol_would_give() -> None:
    card = ["edge", "rank_ic", "sharpe"]
    page, asked = mf.evaluate(FRAME, card).to_html(), mf.evaluate(FRAME, card, by="symbol")
    by_symbol = asked.table("symbol").drop("rank_ic")
    expected = [
        [name, "120", number(edge, asked.metrics["edge"]), number(sharpe)]
        for name, (edge, sharpe) in by_symbol.items()
    ]
    assert sheet_rows(page, "symbol") == expected
    assert "compare a date's symbols: rank_ic." in words(part(page, 'data-key="symbol"', "<script"))


def test_a_hundred_models_are_all_listed_and_the_best_are_drawn() -> None:
    noise = np.random.default_rng(0).normal(0, 0.01, (100, len(FRAME)))
    models = {f"m{i}": FRAME[["y_true"]].assign(y_pred=noise[i]) for i in range(100)}
    result = mf.evaluate(models, ["edge"])
    page = result.to_html()
    ranked = result.table().T["edge"].sort_values(ascending=False).index.tolist()
    assert [row[0] for row in sheet_rows(page, "model")] == ranked
    assert "show 6 of 100 models: the best by edge" in words(part(page, "<main", "</section>"))
    assert [line.name for line in result.figures()["cumulative"].data] == ranked[:6]


def test_a_table_over_the_budget_is_trimmed_and_says_so(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(sheets, "SYMBOL_CELLS", 15)
    frame = FRAME.drop(FRAME.index[1])  # so BBB has the fewest rows
    page = mf.evaluate(frame, ["edge"], y_pred=["y_pred", "weak"]).to_html()
    assert [row[0] for row in sheet_rows(page, "symbol")] == ["AAA", "CCC", "DDD", "EEE", "FFF"]
    notes = words(part(page, 'data-key="symbol"', "<script"))
    assert "1 of 2 models" in notes
    assert "the 5 of 6 with the most rows" in notes


def test_a_ranking_states_no_position_or_cost():
    said = verdict_of(mf.evaluate(mf.datasets.make_predictions(dates=100), "ranking"))
    assert "Horizon 1 date" in said
    assert "Position" not in said
