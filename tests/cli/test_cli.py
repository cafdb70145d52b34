import io
import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from pytest import approx
from samples import CALLS, calls, messy, panel

import metricforge as mf


@pytest.fixture
def scored(here):
    messy().to_csv("p.csv", index=False)
    return "p.csv"


def test_json_holds_the_long_form_with_null_for_undefined(cli, scored):
    run = cli(
        "score", scored, "--by", "symbol", "--by", "year,sector", "--ci", 0.9, "--format", "json"
    )
    rows = json.loads(run.stdout)["rows"]
    expected = mf.evaluate(messy(), by=["symbol", ("year", "sector")], ci=0.9).to_frame()
    pd.testing.assert_frame_equal(pd.DataFrame(rows), expected)
    assert any(row["value"] is None for row in rows)
    assert "rows scored" in run.stderr


def test_files_are_models_and_the_suffix_picks_the_format(cli, scored, here):
    panel().to_parquet("q.parquet")
    run = cli("score", scored, "q.parquet", "--card", "edge,accuracy", "--output", "out.csv")
    assert (run.exit_code, run.stdout) == (0, "")
    found = pd.read_csv("out.csv").set_index(["model", "metric"])["value"]
    assert found["q", "edge"] == approx(mf.evaluate(panel())["edge"])
    assert "| edge |" in cli("score", scored, "--format", "markdown").stdout


def test_a_metrics_option_and_a_comparison_beside_csv(cli, scored):
    run = cli(
        "score",
        scored,
        "--card",
        "net_edge",
        "--option",
        "cost=0.001",
        "--format",
        "csv",
        "--baseline",
        "always_long",
    )
    expected = mf.evaluate(messy(), [{"use": "net_edge", "cost": 0.001}])["net_edge"]
    assert pd.read_csv(io.StringIO(run.stdout))["value"][0] == approx(expected)
    assert "Against always_long" in run.stderr


def test_standard_input(cli):
    run = cli("score", "-", "--format", "csv", input=panel().to_csv(index=False))
    assert pd.read_csv(io.StringIO(run.stdout))["value"][1] == approx(mf.evaluate(panel())["edge"])


def test_classes_and_scores(cli):
    codes = {"buy": "1", "sell": "2", "no_action": "0"}
    calls().replace(codes).to_csv("c.csv", index=False)
    run = cli(
        *("score", "c.csv", "--y-true", "label", "--y-pred", "call", "--format", "json"),
        *("--classes", "buy=1,sell=2,no_action=0", "--proba", "buy=p_buy"),
        *("--proba", "sell=p_sell", "--proba", "no_action=p_none"),
    )
    expected = mf.evaluate(calls(), **CALLS).to_frame()
    pd.testing.assert_frame_equal(pd.DataFrame(json.loads(run.stdout)["rows"]), expected)


@pytest.mark.parametrize(("least", "status", "verdict"), [(0, 0, "pass"), (1, 1, "FAIL")])
def test_gates_set_the_exit_status(cli, scored, least, status, verdict):
    mf.Scorecard(extends="core", gates=[{"metric": "edge", "min": least}]).to_toml("gate.toml")
    run = cli("score", scored, "--card", "gate.toml")
    assert (run.exit_code, verdict in run.stdout) == (status, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("score missing.csv", "missing.csv"),
        ("score p.csv --y-pred nope", "no column 'nope'"),
        ("score p.csv --card standrd", "Did you mean 'standard'"),
        ("score p.csv --output p.csv", "would replace"),
        ("score p.csv --report no/such/r.html", "folder does not exist"),
        ("score p.csv --plugin nope.py", "Cannot load the plugin"),
        ("score p.csv --proba a --proba b", "NAME=VALUE"),
        ("score p.csv --output out.xlsx", "not .xlsx"),
        ("score p.csv --option cots=1", "Did you mean 'cost'"),
        ("score p.csv --delay 1", "Pass prices"),
        ("check p.csv", "not valid TOML"),
        ("explain sharp", "the metric 'sharpe'"),
        ("new-plugin ../up", "cannot name a plugin"),
    ],
)
def test_bad_input_exits_with_2_and_loses_nothing(cli, scored, here, arguments, message):
    before = (here / scored).read_bytes()
    run = cli(*arguments.split())
    assert (run.exit_code, run.stdout) == (2, "")
    assert message in run.stderr
    assert [path.read_bytes() for path in here.iterdir()] == [before]


def test_an_error_names_the_line_of_the_file(cli, here):
    (here / "p.csv").write_text(
        "My model\n\ndate,y_pred,y_true\n2024-01-01,1,2\n2024-01-02,inf,1\n"
    )
    assert "inf at line 5" in cli("score", "p.csv").stderr


def test_list_explain_and_check(cli):
    listed = cli("list").stdout
    assert all(name in listed for name in (*mf.evaluate(panel()), "classification", "builtin"))
    explained = cli("explain", "capture_ratio").stdout
    assert all(part in explained for part in ("100 × edge / y_true_chg", "'builtin'", "sign_pred"))
    assert "result  (shared by 7 metrics)" in cli("explain", "core").stdout
    graph = cli("explain", "core", "--mermaid").stdout
    assert (graph.split("\n")[0], graph.count('["result"]:::shared')) == ("flowchart LR", 1)
    assert "25 metrics" in cli("check", "standard").stdout


def test_everything_listed_can_be_explained(cli):
    from metricforge.plugin.registry import load_registry

    for name in (*load_registry().definitions, "y_pred"):
        assert cli("explain", name).stdout.startswith(f"{name}: a")


def test_the_demo_shows_the_forest_overfitting(cli):
    text = cli("demo").stdout
    accuracy = next(line for line in text.splitlines() if line.startswith("accuracy"))
    _, forest_in, linear_out, forest_out = map(float, accuracy.split()[2:])
    assert forest_in > 80 > linear_out > forest_out
    assert all(
        title in text for title in ("By year", "By symbol", "Confusion matrix", "net_sharpe")
    )


def imported_by(*arguments, **environment):
    command = [sys.executable, "-X", "importtime", "-m", "metricforge", *arguments]
    run = subprocess.run(command, capture_output=True, check=True, env=os.environ | environment)
    return {line.rsplit(b"|")[-1].strip().decode() for line in run.stderr.splitlines()}


def test_libraries_that_a_command_does_not_need_stay_unimported(scored):
    assert "numpy" not in imported_by("--help")
    panel().assign(symbol=lambda f: f["symbol"] + "é").to_parquet("p.parquet")
    for file in (scored, "p.parquet"):
        loaded = imported_by("score", file, "--by", "symbol", PYTHONIOENCODING="ascii")
        assert "numpy" in loaded
        assert not loaded & {
            "pandas",
            "sklearn",
            "scipy.stats",
            "duckdb",
            "dask",
            "polars",
            "plotly",
        }
