import csv
import io
import json
import pickle
from pathlib import Path

import pandas as pd
import pytest
from samples import messy, panel

import metricforge as mf
from metricforge.results.exports import to_markdown
from metricforge.results.tables import TextTable

HOSTILE = ["</script>", "[red]x[/red]", "=1+1", "a|b", "\x1b[2J", "-1", "NA"]


def full_result():
    card = mf.Scorecard(extends="standard", gates=[{"metric": "edge", "min": 0, "by": "year"}])
    return mf.evaluate(messy(), card, by=["symbol"], rolling=500, ci=0.9, baseline="always_long")


def hostile_result():
    frame = panel(symbols=len(HOSTILE))
    frame["symbol"] = HOSTILE * 60
    return mf.evaluate({"=cmd": frame, "<b>": frame}, ["edge"], by="symbol")


def test_the_long_form_and_the_tables():
    result = mf.evaluate(panel(), "core", by=["year", ("year", "sector")])
    long = result.to_frame()
    assert list(long) == ["model", "view", "group", "metric", "value", "n", "note"]
    assert long.iloc[1, :4].tolist() == ["y_pred", "all", "all", "edge"]
    cell = long.query("view == 'year,sector' and group == '2022,oil' and metric == 'edge'")
    assert cell["value"].item() == result.table(("year", "sector")).loc["edge", "2022,oil"]
    with pytest.raises(mf.MetricForgeError, match="no view 'month'"):
        result.table("month")
    with pytest.raises(mf.MetricForgeError, match="Did you mean 'edge'"):
        result["egde"]


def test_json_and_pickle_load_back_whole(tmp_path):
    result = full_result()
    stored = json.loads(result.to_json(tmp_path / "r.json"))
    assert len(stored["rows"]) == len(result.to_frame())
    assert stored["plugins"] == {"builtin": mf.__version__}
    assert mf.Scorecard(**stored["card"]).metrics[1].use == "edge"
    for again in (mf.load_result(tmp_path / "r.json"), pickle.loads(pickle.dumps(result))):
        assert again.to_json() == result.to_json()
        assert (str(again), again.metrics) == (str(result), result.metrics)
        pd.testing.assert_frame_equal(again.comparison(), result.comparison())
        with pytest.raises(mf.MetricForgeError, match="needs the data"):
            again.alignment()


def test_a_result_saved_in_format_1_opens():
    result = mf.load_result(Path(__file__).with_name("format_1.json"))
    assert result["accuracy"] == 50
    assert result.table("symbol").loc["edge", "y_pred"].to_dict() == {"A": 0.01, "B": -0.02}
    assert not result.passed


@pytest.mark.parametrize(
    ("text", "message"),
    [("{", "damaged"), ("[]", "not a saved result"), ('{"format_version": 4}', "Upgrade")],
)
def test_other_files_do_not_load(tmp_path, text, message):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(mf.MetricForgeError, match=message):
        mf.load_result(tmp_path / "r.json")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda r: r.degradation(recent=0.25), "whole number"),
        (lambda r: r.deflated_sharpe(trials="5"), "whole number"),
        (lambda r: r.threshold_for("buy", precision=40), "from 0 to 1"),
        (lambda r: r.daily("edge"), "not a daily series.*daily_result"),
        (lambda r: r.confusion_matrix(), "needs classes"),
        (lambda r: r.comparison(), "no baseline"),
        (lambda r: r.to_json(io.StringIO()), "Pass a path"),
    ],
)
def test_mistaken_questions_are_refused(ask, message):
    with pytest.raises(mf.MetricForgeError, match=message):
        ask(mf.evaluate(panel()))


def test_small_returns_keep_their_digits():
    result = mf.evaluate(card=["edge"], y_pred=[1], y_true=[0.00001234])
    assert "0.123 bp" in str(result)
    assert "0.123 bp" in result._repr_html_()
    assert "0.00001234" in result.to_markdown()


def test_users_text_stays_text():
    result = hostile_result()
    assert "[red]x[/red]" in str(result)
    assert "\x1b" not in str(result)
    assert "</script>" not in result._repr_html_()
    assert "&lt;b&gt;" in result._repr_html_()
    assert r"a\|b" in result.to_markdown()
    rows = list(csv.DictReader(io.StringIO(result.to_csv())))
    assert {row["model"] for row in rows} == {"'=cmd", "<b>"}
    assert {"'=1+1", "-1", "NA"} <= {row["group"] for row in rows}


def test_a_long_view_is_shortened_only_on_screen():
    result = mf.evaluate(panel(5, 99), "core", by="symbol")
    assert "40 of 99 groups" in str(result)
    assert "S50" in result.to_markdown()


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def fail(*args):
        raise OSError(28, "No space left on device")

    (tmp_path / "r.json").write_text("old")
    monkeypatch.setattr(Path, "replace", fail)
    with pytest.raises(mf.MetricForgeError, match="No space left"):
        full_result().to_json(tmp_path / "r.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_result_of_format_1_gains_its_meaning_and_saves_in_todays_format(tmp_path):
    old = mf.load_result(Path(__file__).with_name("format_1.json"))
    assert (old.horizon, old.outcome) == (1, "return")
    assert '"format_version": 3' in old.to_json(tmp_path / "new.json")[:30]
    assert str(mf.load_result(tmp_path / "new.json")) == str(old)


def by_symbols(*names):
    frame = panel(symbols=len(names)).assign(symbol=list(names) * 60)
    return mf.evaluate(frame, ["edge"], by="symbol")


def test_a_line_break_stays_in_its_csv_cell():
    names = ["a\r=1+1", "b\n=1+1", "c\r\n=1+1", 'd"\r=1']
    text = by_symbols(*names).to_csv()
    assert [row["group"] for row in csv.DictReader(io.StringIO(text, newline=""))][1:] == names
    assert text.count("\r") == 3


def test_markdown_has_no_emphasis_or_lists_from_users_text():
    text = by_symbols("__x__", "___y___", "y_pred").to_markdown()
    assert all(f"| {name} |" in text for name in (r"\_\_x\_\_", r"\_\_\_y\_\_\_", "y_pred"))
    table = TextTable("t", ["a"], [], footnotes=["1. a", "- b", "1.5 c"])
    assert to_markdown([table]).splitlines()[-3:] == [r"- 1\. a", r"- \- b", "- 1.5 c"]
