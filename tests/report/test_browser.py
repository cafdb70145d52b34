"""The page in headless Chromium."""

import io
import re
import shutil

import numpy as np
import pandas as pd
import plotly.express
import pypdf
import pytest
from playwright.sync_api import sync_playwright

import metricforge as mf
from metricforge.datasets import make_calls, make_predictions

AWKWARD = ["</script>", "[red]", "<b>x</b>", "=1+1", '"&amp;$a$%{y}', "<!--<script>"]
LONG = [f"lgbm_depth6_lr0.05_features_v3_seed{seed}" for seed in range(1, 13)]
WINNER = LONG[9]
YEARS = [str(year) for year in range(2000, 2018)]
DESK, PHONE = {"width": 1200, "height": 800}, {"width": 360, "height": 740}
READY = "main:not([aria-busy])"
# The words that are split across lines. A long name may break, but only after an underscore.
SPLIT_WORDS = """() => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), split = [];
  for (let text; (text = texts.nextNode()); ) {
    if (text.parentElement.closest("svg") || !text.parentElement.checkVisibility()) continue;
    for (const word of text.data.matchAll(/[\\w.]+/g)) {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) split.push(word[0]);
    }
  }
  return split;
}"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def show(browser, tmp_path_factory):
    """Opens a report. Afterwards, no page may have logged an error or fetched anything."""
    folder, errors, requests = tmp_path_factory.mktemp("reports"), [], []

    def opened(result):
        page, path = browser.new_page(viewport=DESK), folder / f"{len([*folder.iterdir()])}.html"
        page.on("console", lambda line: errors.append(line.text) if line.type == "error" else None)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        result.to_html(path)
        page.goto(path.as_uri())
        page.wait_for_selector(READY)
        return page

    yield opened
    assert errors == []
    assert [
        url for url in requests if not url.startswith(("data:", "blob:", folder.as_uri()))
    ] == []


@pytest.fixture(scope="module")
def pair():
    """Two models on 45 symbols and 18 years, with ten gates."""
    frame = make_predictions(45, 72).reset_index()
    frame["date"] = pd.date_range("2000-01-01", periods=72, freq="QS").repeat(45)
    gates = [{"metric": "accuracy", "min": least} for least in (1, 2, 3, 4, 5)]
    card = mf.Scorecard(extends="standard", gates=gates)
    return mf.evaluate(frame, card, y_pred=["y_pred", "weak"], by=["year", "symbol"])


@pytest.fixture(scope="module")
def pair_page(show, pair):
    return show(pair)


@pytest.fixture(scope="module")
def dozen_page(show):
    frame, random = make_predictions(8, 100), np.random.default_rng(0)
    noise = {name: random.normal(0, 0.01, len(frame)) for name in LONG}
    frame = frame.assign(**noise | {WINNER: noise[WINNER] + frame["y_true"]})

    @mf.chart
    def own(result):
        return plotly.express.line(frame[result.models][:9].reset_index(drop=True)).update_layout(
            legend={"orientation": "h", "title": None}
        )

    card = mf.Scorecard(metrics=["edge", "max_drawdown"], gates=[{"metric": "edge", "min": 0}])
    return show(mf.evaluate(frame, card, y_pred=LONG, plugins=[own]))


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def style(page, selector, name):
    return page.locator(selector).first.evaluate(f"(found) => getComputedStyle(found).{name}")


def lightness(colour):
    return np.mean([float(part) for part in re.findall(r"[\d.]+", colour)[:3]]) / 255


def printed(page):
    """The text of each sheet of A4."""
    return [
        sheet.extract_text() for sheet in pypdf.PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    ]


def edge_text(result, view, model, group):
    return f"{result.table(view).loc['edge', (model, group)] * 1e4:#.3g} bp"


def test_one_menu_rules_the_page_and_agrees_with_it_after_back(pair_page, pair):
    page = pair_page
    assert page.locator("select").count() == 1
    page.select_option("select", "weak")
    page.get_by_role("link", name="Years").click()
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector(READY)
    assert page.input_value("select") == "weak"
    assert texts(page, "[data-model]:visible .whose") == ["weak"] * 3
    for view, group in (("year", "2000"), ("symbol", "S00000")):
        cells = texts(page, f"[data-key={view}]:visible tbody tr:first-child td")
        assert edge_text(pair, view, "weak", group) in cells
    page.select_option("select", "y_pred")


def test_print_gives_every_year_column_symbol_model_and_gate(pair_page, pair):
    before = pair_page.inner_text("main")
    sheets = printed(pair_page)
    text = " ".join(" ".join(sheets).split())
    assert text.count("must be at least") == 10
    by_symbol = text.split("By symbol")[1]
    for name, metric in pair.metrics.items():
        assert metric.compares_symbols or len(re.findall(rf" {name} ", by_symbol)) >= 2, name
    for model in pair.models:
        for view, groups in (("year", YEARS), ("symbol", [f"S{n:05}" for n in range(45)])):
            for group in groups:  # the last column too
                last = f"{pair.table(view).loc['win_dates', (model, group)]:.2f}"
                assert re.search(rf"{group} [-\d.,%bp n/a]*{re.sub('^0.00$', '0', last)}", text)
    assert all(year in text.split("Each metric by year")[1] for year in YEARS)
    headings = texts(pair_page, "h2, h3, figcaption p, .whose")
    assert not {sheet.strip().splitlines()[-1].strip() for sheet in sheets} & {*headings}
    assert "Printed: the first" not in text
    assert pair_page.inner_text("main") == before


def test_the_heat_map_keeps_its_names_in_view_and_years_sort(pair_page, pair):
    box = pair_page.locator("[data-chart=years]:visible .scroll")
    name = box.get_by_text("max_drawdown")
    left = name.bounding_box()["x"]
    assert box.evaluate("(box) => { box.scrollLeft = 9999; return box.scrollLeft }") > 100
    assert name.bounding_box()["x"] == pytest.approx(left, abs=1)
    pair_page.locator("[data-key=year]:visible").get_by_role("button", name="sharpe").click()
    expected = pair.table("year")["y_pred"].loc["sharpe"].sort_values(ascending=False).index
    assert texts(pair_page, "[data-key=year]:visible tbody th") == [*expected]


def test_a_table_sorts_by_true_values_searches_and_says_what_print_leaves_out(show):
    frame = make_predictions(310, 10)
    frame["y_pred"] = frame["y_pred"].mask(np.arange(len(frame)) % 310 == 3)
    card = mf.Scorecard(metrics=[{"use": "edge", "format": ".1f"}])
    page = show(mf.evaluate(frame, card))
    edges = mf.evaluate(frame, ["edge"], by="symbol").table("symbol").T["edge"]
    names, sheet = "[data-key=symbol] tbody th", page.locator("[data-key=symbol]")
    for ascending in (False, True):
        sheet.get_by_role("button", name="edge").click()
        first = texts(page, names)
        sheet.get_by_label("Next page").click()
        assert first + texts(page, names) == [*edges.sort_values(ascending=ascending).index[:40]]
    sheets = printed(page)
    assert all(
        "symbol rows scored edge" in own for own in sheets if len(re.findall("S00", own)) > 9
    )
    text = " ".join(sheets)
    assert "Printed: the first 300 rows, of 310." in text
    assert len(set(re.findall(r"S\d{5}", text.split("By symbol")[1]))) == 300
    sheet.get_by_role("searchbox").fill(" s00017 ")
    assert texts(page, names) == ["S00017"]


def test_the_best_of_twelve_long_names_is_named_and_they_sort_by_name(dozen_page):
    page, names = dozen_page, "[data-key=model] tbody th"
    assert texts(page, ".findings p")[0].startswith(WINNER)
    assert texts(page, ".headlines tr:has(.best) th") == [WINNER]
    assert texts(page, "[data-key=model] tr:has(.best) th") == texts(page, names)[:1] == [WINNER]
    assert page.locator(".scorecard tbody tr").first.bounding_box()["height"] < 60
    page.locator("[data-key=model]").get_by_role("button", name="model").click()
    assert texts(page, names) == LONG


@pytest.mark.parametrize("screen", [PHONE, DESK], ids=["phone", "desk"])
def test_words_stay_whole_legends_stay_distinct_and_nothing_spills(dozen_page, screen):
    page = dozen_page
    page.set_viewport_size(screen)
    fit = "(plot) => plot.querySelector('svg').clientWidth === plot.clientWidth"
    page.wait_for_function(f"() => [...document.querySelectorAll('.plot')].every({fit})")
    assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]
    assert page.evaluate(SPLIT_WORDS) == []
    is_cut = "(names) => names.some((name) => name.scrollWidth > name.clientWidth)"
    assert not page.locator("th, .model").evaluate_all(is_cut)
    for chart in ("drawdown", "own"):
        plot, labels = (page.locator(f"[data-chart={chart}] .{c}") for c in ("plot", "legendtext"))
        assert len(set(labels.all_text_contents())) == 6
        frame = plot.bounding_box()
        for box in (label.bounding_box() for label in labels.all()):
            assert box["x"] + box["width"] <= frame["x"] + frame["width"]
            assert frame["y"] <= box["y"] <= frame["y"] + frame["height"] - box["height"]


def test_dark_mode_reaches_the_charts_and_not_the_paper(dozen_page):
    page = dozen_page

    def are_dark():
        grounds = [style(page, "body", "backgroundColor"), style(page, ".panel", "backgroundColor")]
        inks = [style(page, "h1", "color")]
        for chart in ("drawdown", "own"):
            grounds.append(style(page, f"[data-chart={chart}] .main-svg", "backgroundColor"))
            inks.append(style(page, f"[data-chart={chart}] .xtick text", "fill"))
        return {lightness(c) < 0.2 for c in grounds} | {lightness(c) > 0.55 for c in inks}

    assert are_dark() == {False}
    light = page.get_attribute(".plot", "data-look")
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(
        "(was) => document.querySelector('.plot').dataset.look !== was", arg=light
    )
    assert are_dark() == {True}
    line = style(page, "[data-chart=drawdown] .js-line", "stroke")
    assert line == style(page, ".swatch", "backgroundColor")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert lightness(style(page, "[data-chart=own] .main-svg", "backgroundColor")) == 1
    assert lightness(style(page, "h1", "color")) < 0.2
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    page.emulate_media(color_scheme="light")


def test_awkward_model_and_symbol_names_stay_text(show):
    frame = make_predictions(6, 40).reset_index()
    frame["symbol"] = AWKWARD * 40
    frame = frame.assign(**{name: frame["y_pred"].shift(i) for i, name in enumerate(AWKWARD)})
    frame["<i>later</i>"] = frame["y_true"].shift(-6)
    card = mf.Scorecard(name=AWKWARD[0], metrics=["edge"], gates=[{"metric": "edge", "min": 1}])
    outcomes = ["y_true", "<i>later</i>"]
    page = show(mf.evaluate(frame, card, y_pred=AWKWARD, y_true=outcomes, baseline=AWKWARD[2]))
    assert texts(page, ".scorecard thead .name") == AWKWARD
    assert texts(page, ".headlines .model .name") == AWKWARD
    assert texts(page, "#comparison h2") == [f"Against {AWKWARD[2]}"]
    assert texts(page, "[data-chart=drawdown] .legendtext") == AWKWARD
    assert texts(page, "[data-chart=decay_edge] .xtick") == outcomes
    for name in AWKWARD:
        page.select_option("select", name)
        assert texts(page, "[data-key=symbol]:visible tbody th") == sorted(AWKWARD)
        assert page.locator("#comparison .absent:visible").count() == (name == AWKWARD[2])
    page.locator("[data-chart=drawdown] .plot").hover()
    page.wait_for_selector(".hoverlayer .legendtext")
    assert [text.split(" : ")[0] for text in texts(page, ".hoverlayer .legendtext")] == AWKWARD


def test_class_charts_are_drawn_and_their_labels_stay_text(show):
    classes = dict(zip(AWKWARD, ["buy", "sell", "no_action"], strict=False))
    proba = dict(zip(classes, ["p_buy", "p_sell", "p_none"], strict=True))
    calls = make_calls(5, 60)
    page = show(mf.evaluate(calls, y_true="label", y_pred="call", classes=classes, proba=proba))
    for selector in ("confusion] .xtick", "confusion] .ytick", "roc] .legendtext"):
        assert texts(page, f"[data-chart={selector}") == list(classes)
    assert "precision[<b>x</b>]" in texts(page, "[data-chart=years] tbody th")
    assert page.locator("[data-chart=roc] .scatterlayer path.js-line").count() == 4
    assert page.locator("[data-chart=precision_recall] .scatterlayer path.js-line").count() == 6
