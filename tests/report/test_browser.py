"""The page in headless Chromium."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import Browser, Page, sync_playwright

import metricforge as mf
from metricforge.datasets import make_calls, make_predictions

AWKWARD = ["</script>", "[red]", "<b>x</b>", "=1+1", '"&amp;$a$%{y}', "<!--<script>"]
Opener = Callable[[mf.Result], Page]


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser: Browser, tmp_path: Path) -> Iterator[Opener]:
    """Opens a report. Afterwards, the page must have logged no error and fetched nothing."""
    page, path = browser.new_page(), tmp_path / "report.html"
    errors: list[str] = []
    requests: list[str] = []
    page.on("console", lambda line: errors.append(line.text) if line.type == "error" else None)
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))

    def opened(result: mf.Result) -> Page:
        result.to_html(path)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert errors == []
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [path.as_uri()]


def texts(page: Page, selector: str) -> list[str]:
    return page.locator(selector).all_text_contents()


def test_charts_are_drawn_and_fit_a_phone(show: Opener) -> None:
    result = mf.evaluate(make_predictions(6, 300), y_pred=["y_pred", "weak"])
    page = show(result)
    for name in ("cumulative", "drawdown", "rolling_edge", "rolling_rank_ic", "alignment"):
        assert page.locator(f"[data-chart={name}] .scatterlayer path.js-line").count() == 2
    assert page.locator("[data-chart=quantiles] .barlayer .point").count() == 10
    page.locator("section:has([data-chart=years]) select").select_option("weak")
    cells = texts(page, "[data-chart=years]:visible .heatmap-label")
    assert result.figures()["years[weak]"].data[0].text[1][0] in cells
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")


def test_the_symbol_table_sorts_filters_and_pages(show: Opener) -> None:
    frame = make_predictions(30, 40)
    frame["y_pred"] = frame["y_pred"].mask(np.arange(len(frame)) % 30 == 3)
    page = show(mf.evaluate(frame, ["edge"]))
    edges = mf.evaluate(frame, ["edge"], by="symbol").table("symbol").T["edge"]
    names, sheet = "[data-key=symbol] tbody th", page.locator("[data-key=symbol]")
    for ascending in (False, True):
        sheet.get_by_role("button", name="edge").click()
        first = texts(page, names)
        sheet.get_by_label("Next page").click()
        assert first + texts(page, names) == list(edges.sort_values(ascending=ascending).index)
    sheet.get_by_role("searchbox").fill("s00017")
    assert texts(page, names) == ["S00017"]


def test_awkward_model_and_symbol_names_stay_text(show: Opener) -> None:
    frame = make_predictions(6, 40).reset_index()
    frame["symbol"] = AWKWARD * 40
    frame = frame.assign(**{name: frame["y_pred"].shift(i) for i, name in enumerate(AWKWARD)})
    frame["<i>later</i>"] = frame["y_true"].shift(-6)
    card = mf.Scorecard(name=AWKWARD[0], metrics=["edge"], gates=[{"metric": "edge", "min": 1}])
    outcomes = ["y_true", "<i>later</i>"]
    page = show(mf.evaluate(frame, card, y_pred=AWKWARD, y_true=outcomes, baseline=AWKWARD[2]))
    assert texts(page, ".scorecard thead th")[1:] == AWKWARD
    assert texts(page, ".headline .model") == AWKWARD
    assert texts(page, "#comparison h2") == [f"Against {AWKWARD[2]}"]
    assert texts(page, "[data-chart=cumulative] .legendtext") == AWKWARD
    assert texts(page, "[data-chart=decay_edge] .xtick") == outcomes
    for name in AWKWARD:
        page.locator("section:has([data-key=symbol]) select").select_option(name)
        assert texts(page, "[data-key=symbol]:visible tbody th") == sorted(AWKWARD)
    page.locator("[data-chart=alignment] .plot").hover()
    page.wait_for_selector(".hoverlayer .legendtext")
    assert [text.split(" : ")[0] for text in texts(page, ".hoverlayer .legendtext")] == AWKWARD


def test_class_charts_are_drawn_and_their_labels_stay_text(show: Opener) -> None:
    classes = dict(zip(AWKWARD, ["buy", "sell", "no_action"], strict=False))
    proba = dict(zip(classes, ["p_buy", "p_sell", "p_none"], strict=True))
    calls = make_calls(5, 60)
    page = show(mf.evaluate(calls, y_true="label", y_pred="call", classes=classes, proba=proba))
    for selector in ("confusion] .xtick", "confusion] .ytick", "roc] .legendtext"):
        assert texts(page, f"[data-chart={selector}") == list(classes)
    assert "precision[<b>x</b>]" in texts(page, "[data-chart=years] .ytick")
    assert page.locator("[data-chart=roc] .scatterlayer path.js-line").count() == 4
    assert page.locator("[data-chart=precision_recall] .scatterlayer path.js-line").count() == 6
