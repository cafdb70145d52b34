"""Gates that catch a failing model, and how their verdict is shown."""

from pathlib import Path
from xml.etree import ElementTree as ET

import numpy as np
import pandas as pd
import pytest

import metricforge as mf

GOOD = mf.datasets.make_predictions(symbols=20, dates=750).reset_index()
DATES = GOOD["date"].unique()
SINCE = DATES[-126].date()
INVERTED = GOOD.assign(y_pred=GOOD["y_pred"].where(GOOD["date"] < DATES[-126], -GOOD["y_pred"]))
STOPPED = GOOD.assign(y_pred=GOOD["y_pred"].where(GOOD["date"] < DATES[-189]))
PREDICTIONS = STOPPED.dropna().drop(columns="y_true")
PRICES = (
    1 + GOOD.pivot(index="date", columns="symbol", values="y_true").shift().fillna(0)
).cumprod()
LONG = pd.concat([STOPPED.dropna().assign(m="old"), GOOD.assign(m="new")])


def gated(frame, gate, **arguments):
    card = mf.Scorecard(
        metrics=["edge", "stale_dates", "net_edge"], gates=[{"metric": "edge"} | gate]
    )
    return mf.evaluate(frame, card, **arguments)


def edge_of(rows, column="y_pred"):
    return (np.sign(rows[column]) * rows["y_true"]).mean()


@pytest.mark.parametrize(
    ("gate", "rows"),
    [
        ({"last": 63}, "date >= @DATES[-63]"),
        ({"last": "2w"}, "date >= @DATES[-10]"),
        ({"last": 63, "where": "sector == 'tech'"}, "date >= @DATES[-63] and sector == 'tech'"),
        ({"since": SINCE}, "date >= @DATES[-126]"),
    ],
)
def test_an_inverted_model_fails_on_its_recent_rows(gate, rows):
    assert gated(INVERTED, {"min": 0}).passed
    assert gated(GOOD, {"min": 0} | gate).passed
    result = gated(INVERTED, {"min": 0} | gate)
    assert not result.passed
    assert result.gates["value"][0] == pytest.approx(edge_of(INVERTED.query(rows)))


def test_the_last_dates_keep_the_positions_that_came_before():
    held = np.sign(GOOD.pivot(index="date", columns="symbol", values="y_pred"))
    wanted = edge_of(GOOD[-100:]) - 0.001 * held.diff().abs()[-5:].to_numpy().mean()
    result = gated(GOOD, {"metric": "net_edge", "min": 0, "last": 5}, cost=0.001)
    assert result.gates["value"][0] == pytest.approx(wanted)


def test_a_recent_gate_by_group_and_on_an_end():
    result = gated(INVERTED, {"max": 0, "last": 126, "by": "sector", "on": "low"})
    assert result.passed
    assert result.gates["detail"][0].startswith("2 of 2 pass")


@pytest.mark.parametrize(
    ("frame", "arguments"),
    [
        (STOPPED, {}),
        (STOPPED, {"hold": 5, "rebalance": "month"}),
        (PREDICTIONS, {"outcomes": GOOD[["date", "symbol", "y_true"]]}),
        (PREDICTIONS, {"prices": PRICES}),
        (LONG, {"model": "m"}),
    ],
)
def test_a_model_that_has_stopped_is_caught_however_its_outcomes_come(frame, arguments):
    result = gated(frame, {"min": -1, "last": 63}, **arguments)
    assert result.table().loc["stale_dates"].max() == 189
    assert result.gates.query("not passed")["detail"].tolist() == ["no scored rows"]
    assert gated(frame, {"min": -1, "last": 200}, **arguments).passed
    recent = result.only(result.gates.query("not passed")["model"].item()).degradation(recent=63)
    assert np.isnan(recent["recent"][0]) != ("rebalance" in arguments)  # that book is still held
    assert "no recent row" in recent["note"][0]


def test_recent_coverage_of_a_stopped_model_is_0():
    found = mf.evaluate(STOPPED, ["coverage"]).degradation(recent=63)
    assert found["recent"][0] == 0


def test_stale_dates_by_symbol_and_in_other_back_ends(here):
    frame = GOOD[(GOOD["symbol"] != "AAA") | (GOOD["date"] < DATES[-7])]
    frame.to_parquet("p.parquet", row_group_size=1000)
    for data in (frame, "p.parquet"):
        result = mf.evaluate(data, ["stale_dates"], by=["symbol", "year"], block_rows=500)
        assert result.table("symbol").iloc[0].tolist() == [7] + [0] * 19
        assert result["stale_dates"] == result.table("year").iloc[0].max() == 0


def test_against_a_baseline():
    models = {"y_pred": ["y_pred", "weak"], "baseline": "y_pred"}
    result = gated(GOOD, {"min": 0, "on": "high", "against": "baseline"}, **models)
    assert result.gates[["model", "passed"]].values.tolist() == [["weak", False]]
    assert result.gates["value"][0] == result.comparison()["high"][0]
    for scope in ({"last": 126}, {"since": SINCE}):
        found = gated(GOOD, {"min": 0, "against": "baseline"} | scope, **models).gates["value"][0]
        assert found == pytest.approx(edge_of(GOOD[-2520:], "weak") - edge_of(GOOD[-2520:]))


def test_against_a_saved_result_beside_the_card(here):
    Path("desk").mkdir()
    mf.evaluate(GOOD, ["edge"]).to_json("desk/release.json")
    gate = {"metric": "edge", "min": 0, "against": "desk/release.json"}
    mf.Scorecard(metrics=["edge"], gates=[gate]).to_toml("desk/card.toml")
    assert 'against = "release.json"' in Path("desk/card.toml").read_text()
    result = mf.evaluate(GOOD, "desk/card.toml", y_pred="weak")
    assert result.gates["value"][0] == pytest.approx(edge_of(GOOD, "weak") - edge_of(GOOD))
    assert not result.passed


@pytest.mark.parametrize(
    "other", [{"cost": 0.002}, {"horizon": 5}, {"position": "rank"}, {"quantiles": 10}, {"hold": 2}]
)
def test_a_result_that_was_scored_another_way_is_refused(here, other):
    usual, gate = {"cost": 0.001, "position": "quantile"}, {"min": 0, "against": "r.json"}
    mf.evaluate(GOOD, ["edge", "net_edge"], **usual).to_json("r.json")
    assert gated(GOOD, gate, **usual, quantiles=5, horizon=1).passed
    with pytest.raises(
        mf.MetricForgeError, match=f"r.json. It was scored with {next(iter(other))}"
    ):
        gated(GOOD, gate, **usual | other)


def test_the_monitor_follows_the_running_value_and_never_looks_ahead():
    result = mf.evaluate(INVERTED, ["edge", "sharpe"])
    found = result.monitor("edge", since=SINCE)
    daily = INVERTED[-2520:].groupby("date")[["y_pred", "y_true"]].apply(edge_of)
    assert list(found) == ["model", "date", "value", "low", "high"]
    np.testing.assert_allclose(found["value"], daily.expanding().mean())
    assert found["low"].isna().tolist() == [True] * 19 + [False] * 107
    sooner = mf.evaluate(INVERTED[:-1000], ["edge"]).monitor("edge", since=str(SINCE))
    pd.testing.assert_frame_equal(sooner, found[:76])
    sharpe = daily.expanding().mean() / daily.expanding().std() * 252**0.5
    np.testing.assert_allclose(result.monitor("sharpe", SINCE)["value"], sharpe)
    assert (
        gated(INVERTED, {"min": 0, "since": SINCE, "on": "high"}).gates["value"][0]
        == found["high"].iloc[-1]
    )


def test_a_watch_has_the_benefit_of_the_doubt_until_it_can_tell():
    early = {"min": 0, "since": DATES[-5]}
    assert "too early" in gated(INVERTED, early).gates.query("passed")["detail"][0]
    assert not gated(GOOD, early | {"on": "low"}).passed
    assert not gated(GOOD, {"min": 0, "since": "2099-01-01"}).passed
    assert not gated(STOPPED, {"min": 0, "since": SINCE}).passed


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({"since": "soon"}, "a date such as"),
        ({"since": 7}, "since needs a date"),
        ({"since": SINCE, "last": 5}, "leave out last"),
        ({"against": "baseline"}, "name one with baseline="),
        ({"against": "champion"}, "ends in .json"),
        ({"against": "none.json"}, "Cannot read none.json"),
        ({"where": "sector = 'x'"}, r"gates\[0\].where"),
        ({"severity": "low"}, "'error' or 'warn'"),
        ({"metric": "stale_dates", "since": SINCE}, "cannot be watched"),
    ],
)
def test_a_gate_that_makes_no_sense_is_refused(here, gate, message):
    with pytest.raises(mf.MetricForgeError, match=message):
        gated(GOOD, {"min": 0} | gate)


@pytest.fixture
def desk(here):
    INVERTED[-4000:].rename(columns={"weak": "<a&b>"}).to_csv("p.csv", index=False)
    gates = [{"max": 1}, {"min": 0, "last": 63}, {"min": 1, "severity": "warn"}]
    mf.Scorecard(extends="core", gates=[{"metric": "edge"} | g for g in gates]).to_toml("desk.toml")
    return ["score", "p.csv", "--card", "desk.toml", "--by", "date"]


def test_a_warning_fails_nothing_and_is_saved(here):
    gated(GOOD, {"min": 1, "severity": "warn", "since": SINCE}).to_json("r.json")
    result = mf.load_result("r.json")
    assert result.passed
    assert not result.gates["passed"][0]
    assert str(result).endswith("Gates: passed, with 1 warning")


def test_junit_has_a_case_for_each_gate_and_model(desk, cli):
    assert (
        cli(*desk, "--y-pred", "y_pred", "--y-pred", "<a&b>", "--output", "gates.xml").exit_code
        == 1
    )
    suite = ET.parse("gates.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("6", "2")
    assert [case.get("classname") for case in suite] == ["y_pred"] * 3 + ["<a&b>"] * 3
    assert {case.get("name") for case in suite if case.findall("failure")} == {"edge >= 0, last 63"}


def test_the_verdict_is_last_on_a_terminal_and_first_in_markdown(desk, cli):
    verdict, run = "Gates: failed 1 of 3, with 1 warning", cli(*desk)
    assert run.stdout.splitlines()[-1] == run.output.splitlines()[-1] == verdict
    text = cli(*desk, "--format", "markdown").stdout
    assert text.startswith(f"### {verdict}\n")
    assert "<details><summary>200 rows" in text


def test_an_unknown_suffix_is_refused(desk, cli):
    run = cli(*desk, "--output", "result.jsno")
    assert (run.exit_code, Path("result.jsno").exists()) == (2, False)
    assert "not .jsno" in run.stderr


def test_gates_of_earlier_formats_still_fail_the_result():
    gates = mf.load_result(Path(__file__).with_name("format_1.json")).gates
    assert set(gates["severity"]) == {"error"}
    assert gates["last"].isna().all()
