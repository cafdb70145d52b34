"""Charts and analyses from plugins, and built-in ones beside a notebook's own names."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import plotly.express
import pytest

import metricforge as mf
from metricforge.datasets import make_predictions

FRAME = make_predictions(6, 120)
MARKUP = "<img src=x>"


def test_a_figure_stands_under_its_section_with_its_caption():
    @mf.chart(section="Signal")
    def edge_by_weekday(result):
        """The edge on each day of the week."""
        table = result.evaluate(["edge"], by="weekday").table("weekday")
        return plotly.express.bar(table.T)

    result = mf.evaluate(FRAME, plugins=[edge_by_weekday])
    expected = mf.evaluate(FRAME, by="weekday").table("weekday").loc["edge"]
    assert result.figures()["edge_by_weekday"].data[0].y == pytest.approx(expected.to_numpy())
    section = result.to_html().split("<h2>Signal</h2>")[1].split("</section>")[0]
    assert '<h3>Edge by weekday</h3><p class="muted">The edge on each day of the week.' in section


def test_a_table_is_shown_and_its_text_stays_text():
    table = pd.DataFrame({MARKUP: [MARKUP], "share": [0.25]}, pd.Index([MARKUP], name=MARKUP))

    def listed(result):
        return table

    listed.__doc__ = MARKUP
    result = mf.evaluate(FRAME, plugins=[mf.chart(section=MARKUP)(listed)])
    assert result.figures()["listed"] is table
    page = result.to_html()
    assert MARKUP not in page
    assert "<td>&lt;img src=x&gt;</td>" in page
    assert "<td>0.2500</td>" in page


def test_a_chart_of_none_is_left_out():
    result = mf.evaluate(FRAME, plugins=[mf.chart(section="Hollow", name="hollow")(lambda r: None)])
    assert "hollow" not in result.figures()
    assert "Hollow" not in result.to_html()


@pytest.mark.parametrize(
    ("function", "said"),
    [(lambda result: 1 / 0, "ZeroDivisionError"), (lambda result: 3.5, "It gave a float")],
)
def test_a_faulty_chart_is_named_and_spares_the_others(function, said):
    function.__name__ = "faulty"
    result = mf.evaluate(FRAME, plugins=[mf.chart(function)])
    with pytest.warns(UserWarning, match=f"chart 'faulty' of the plugin 'faulty'.*{said}"):
        assert "cumulative" in result.figures()
    verdict = result.to_html().split('<section id="verdict">')[1].split("</section>")[0]
    assert f"of the plugin &#39;faulty&#39; is left out. {said}" in verdict


def test_an_analysis_becomes_a_method():
    @mf.analysis
    def best_date(result, model="y_pred"):
        return result.compute("daily_result")[model]["daily_result"].idxmax()

    gains = (np.sign(FRAME["y_pred"]) * FRAME["y_true"]).groupby("date").mean()
    assert mf.evaluate(FRAME, plugins=[best_date]).best_date() == gains.idxmax()
    assert not hasattr(mf.evaluate(FRAME), "best_date")


def test_a_daily_family_gives_each_member():
    result = mf.evaluate(FRAME, ["quantile_return"])
    daily = result.daily("daily_quantile_return").drop(columns=["model", "date"])
    assert list(daily) == [f"daily_{name}" for name in result]
    assert daily.mean().tolist() == pytest.approx(result.table()["y_pred"].tolist())


def test_the_report_leads_with_gates_then_headlines_then_the_first_metrics():
    card = mf.Scorecard(
        metrics=["mae", "edge", "r2", "sharpe"],
        headlines=["sharpe"],
        gates=[{"metric": "r2", "min": -9}],
    )
    assert mf.evaluate(FRAME, card).headlines == ["r2", "sharpe", "mae", "edge"]


@pytest.mark.parametrize("symbols", [1, 6])
def test_a_notebooks_own_names_leave_the_built_in_ones_alone(symbols, monkeypatch):
    def everything():
        result = mf.evaluate(make_predictions(symbols, 120), y_pred=["y_pred", "weak"])
        tables = result.table(), result.deflated_sharpe(), result.model_confidence_set("sharpe")
        return [table.to_csv() for table in (*tables, result.alignment())], result.to_html()

    before = everything()
    for name in ("sharpe", "correlation"):

        def own(total=mf.sum("y_true")):
            return total

        own.__name__, own.__module__ = name, "__main__"
        monkeypatch.setattr(sys.modules["__main__"], name, mf.metric(own), raising=False)
    assert mf.evaluate(FRAME, ["sharpe"])["sharpe"] == pytest.approx(FRAME["y_true"].sum())
    after = everything()
    assert after[0] == before[0]
    assert hash(after[1]) == hash(before[1])  # a diff of two whole pages would take minutes


def test_the_downside_plugin_lists_the_worst_dates(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "plugins/downside")
    result = mf.evaluate(FRAME, ["worst_date"], plugins=["metricforge_downside"])
    worst = result.figures()["worst_dates"]["daily_result"]
    assert (len(worst), worst.iloc[0]) == (5, result["worst_date"])


def test_list_shows_charts_and_analyses(cli):
    rows = [line.split()[:2] for line in cli("list").stdout.splitlines()]
    assert ["cumulative", "chart"] in rows
    assert ["deflated_sharpe", "analysis"] in rows
