import json
import tomllib
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from samples import CALLS, assert_same, calls, panel

import metricforge as mf
from metricforge.plan.building import build_plan
from metricforge.study.setup import resolve_card

# A card in format 1. It must open, with this meaning, in every later release.
DESK = """
name = "desk"
extends = "standard"
exclude = ["r2"]
metrics = ["sortino", { use = "net_edge", name = "net_edge_5bp", cost = 0.0005 }]
by = ["year"]

[primitives]
confident = "abs(y_pred) > 0.01"

[formulas]
confident_edge = "mean(result, where=confident)"
edge_per_flip = { formula = "edge / flip_rate", better = "higher" }

[[gates]]
metric = "edge"
min = 0
on = "value"
by = "year"
share = 0.8
"""


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


def plan_of(card):
    registry, loaded = resolve_card(card)
    return build_plan(loaded, registry)


def test_the_desk_card(here):
    frame = panel()
    result = mf.evaluate(frame, write("desk.toml", DESK))
    names = [name for name in mf.evaluate(frame) if name != "r2"]
    assert list(result) == [*names, "sortino", "net_edge_5bp", "confident_edge", "edge_per_flip"]
    bold = frame[frame["y_pred"].abs() > 0.01]
    assert result["confident_edge"] == approx((np.sign(bold["y_pred"]) * bold["y_true"]).mean())
    assert result["edge_per_flip"] == result["edge"] / result["flip_rate"]
    assert result["net_edge_5bp"] == approx(
        result["edge"] * (1 - 0.0005 / result["breakeven_cost"])
    )
    assert (result.views, result.passed) == (["all", "year"], True)
    assert result.metrics["edge_per_flip"].better == "higher"


def test_a_card_survives_the_trip_to_toml_and_back(here):
    card = mf.Scorecard(**tomllib.loads(DESK), horizon=2, sections={"Risk": ["sortino"]})
    card.to_toml("again.toml")
    assert mf.Scorecard(**tomllib.loads(Path("again.toml").read_text())) == card
    for form in ("again.toml", mf.Scorecard.load("again.toml")):
        assert_same(mf.evaluate(panel(), form), mf.evaluate(panel(), card))


def test_a_card_saved_on_windows(here):
    Path("desk.toml").write_bytes(DESK.replace("\n", "\r\n").encode("utf-8-sig"))
    assert "confident_edge" in mf.evaluate(panel(), "desk.toml")


def test_extending_by_relative_path_overrides_and_restores(here):
    write("firm/base.toml", DESK)
    child = """
    extends = "../firm/base.toml"
    exclude = ["edge_per_flip"]
    metrics = ["r2", { use = "net_edge", name = "net_edge_5bp", cost = 0 }]
    primitives.confident = "y_pred != 0"
    formulas.lost = "edge - net_edge_5bp"
    """
    result = mf.evaluate(panel(), write("team/child.toml", child))
    assert "r2" in result
    assert "edge_per_flip" not in result
    assert (result["confident_edge"], result["lost"]) == (approx(result["edge"]), 0)
    assert len(result.gates) == 1


def test_a_cards_own_name_hides_a_plugins_from_the_card_alone():
    card = mf.Scorecard(primitives={"result": "1"}, formulas={"f1": "mean(result) + edge"})
    assert mf.evaluate(panel(), card)["f1"] == 1 + mf.evaluate(panel())["edge"]


def test_arguments_win_over_a_cards_defaults():
    card = mf.Scorecard(metrics=["sharpe"], y_pred="alpha", by="symbol", horizon=4)
    frame = panel().assign(alpha=lambda f: -f["y_pred"])
    plain = mf.evaluate(frame)["sharpe"]
    assert mf.evaluate(frame, card)["sharpe"] == approx(-plain / 2)
    result = mf.evaluate(frame, card, y_pred="y_pred", by=[], horizon=1)
    assert (result["sharpe"], result.views) == (plain, ["all"])


def test_a_card_holds_classes_and_gates_one_of_them():
    gate = {"metric": "precision[Buy]", "min": 0.99}
    card = mf.Scorecard(extends="classification", exclude=["tn", "tp[sell]"], gates=[gate], **CALLS)
    result = mf.evaluate(calls(), card)
    assert {"tp[buy]", "tp[sell]", "tn[buy]"} & set(result) == {"tp[buy]"}
    assert (result.passed, result.gates["value"][0]) == (False, result["precision[buy]"])


def test_sections_and_formats_shape_the_table():
    card = mf.Scorecard(
        metrics=["edge", "sharpe", "accuracy"],
        sections={"Direction": ["edge", "accuracy"], "Risk": ["sharpe"]},
        formats={"edge": ".3%"},
    )
    result = mf.evaluate(panel(), card)
    lines = [line.split() for line in str(result).split("\n\n")[1].splitlines()[3:8]]
    assert [line[0] for line in lines] == ["Direction", "edge", "accuracy", "Risk", "sharpe"]
    assert lines[1][1] == f"{100 * result['edge']:.3f}%"


@pytest.mark.parametrize(
    ("gate", "passed"),
    [
        ({"metric": "edge", "min": 0}, True),
        ({"metric": "edge", "min": 0, "max": 1e-4}, False),
        ({"metric": "edge", "min": 0.002}, True),
        ({"metric": "edge", "min": 0.003, "on": "low"}, False),
        ({"metric": "edge", "min": 0.003, "on": "high"}, True),
        ({"metric": "rank_ic", "min": -1, "by": "symbol", "share": 0.1}, False),
        ({"metric": "max_drawdown", "min": -9, "on": "low"}, False),
        ({"metric": "y_pred_chg", "max": 0.01, "by": ["year", "sector"]}, True),
    ],
)
def test_gates(gate, passed):
    assert mf.evaluate(panel(), mf.Scorecard(extends="standard", gates=[gate])).passed is passed


def test_gates_spare_the_baseline_and_can_test_each_window():
    card = mf.Scorecard(metrics=["edge"], gates=[{"metric": "edge", "min": 0, "by": "rolling"}])
    frame, options = (
        panel().assign(old=lambda f: -f["y_pred"]),
        {"y_pred": ["y_pred", "old"], "rolling": 20},
    )
    assert mf.evaluate(frame, card, baseline="old", **options).passed
    assert mf.evaluate(frame, card, **options).gates["share"].tolist() == [1, 0]


def test_a_gate_counts_the_share_of_groups():
    frame = panel().assign(y_pred=lambda f: f["y_true"] * np.where(f["symbol"] < "S07", 1, -1))
    for share, passed in ((0.7, True), (0.71, False)):
        gate = {"metric": "edge", "min": 0, "by": "symbol", "share": share}
        assert mf.evaluate(frame, mf.Scorecard(metrics=["edge"], gates=[gate])).passed is passed


def test_all_faults_are_reported_together_before_data_is_read(here):
    text = """
    extnds = "core"
    exclude = ["egde"]
    metrics = ["edge", "sharp", { use = "net_edge", cots = 1 }, "result", 7]
    [formulas]
    a = "b + 1"
    b = "a * 2"
    c = "mean(reslt)"
    [[gates]]
    metric = "edge"
    minimum = 0
    """
    with pytest.raises(mf.MetricForgeError) as caught:
        mf.evaluate("no such file.csv", write("bad.toml", text))
    for part in (
        "bad.toml has",
        "extnds: unknown key. Did you mean 'extends'",
        "exclude: 'egde' is not on the card. Did you mean 'edge'",
        "metrics.sharp: unknown name 'sharp'. Did you mean 'sharpe'",
        "no option 'cots'. Did you mean 'cost'",
        "'result' is not a metric",
        "metrics[4]: ",
        "cycle: a -> b -> a",
        "formulas.c: unknown name 'reslt'. Did you mean 'result'",
        "gates[0].minimum: unknown key. Did you mean 'min'",
    ):
        assert part in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "card.toml"', "extend each other in a cycle"),
        ('extends = "standrd"', "Did you mean 'standard'"),
        ("metrics = [", "not valid TOML"),
        ("name = 'empty'", "has none"),
        ("format_version = 4\nextends = 'core'", "newer than this metricforge"),
        ("metrics = ['edge', 'edge']", "listed twice"),
        ("extends = 'core'\nformulas.edge = '1'", "formulas.edge: The card core has a metric"),
        ("metrics = [{ use = 'net_edge', cost = -1 }]", "cost = -1"),
        ("metrics = [{ use = 'quantile_return', quantiles = 10_000_000 }]", "quantiles = "),
        ("metrics = ['quantile_return[6]']", "no member '6'"),
        ("extends = 'core'\noptions.cost = 1", "no option 'cost'"),
        ("extends = 'core'\nformats.edge = '>999999999'", "number format"),
        ("extends = 'core'\nrequires.missing = '>=1'", "'missing' is not installed"),
        ("extends = 'core'\nrequires.metricforge = '>=99'", "needs version >=99"),
        ("extends = 'core'\nplugins = ['evil.py']", "plugins: unknown key"),
        ("extends = 'core'\ngates = [{ metric = 'sharpe', min = 0 }]", "not on the card"),
        pytest.param("#" * 1_000_001, "over the limit", id="huge"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
    ],
)
def test_faulty_cards(here, text, message):
    with pytest.raises(mf.MetricForgeError, match=f"(?s)card.toml.*{message}"):
        plan_of(write("card.toml", text))


def test_an_inherited_fault_names_the_file_that_has_it(here):
    write("base.toml", "formulas.x = 'nope'")
    with pytest.raises(mf.MetricForgeError, match=r"formulas.x \(in base.toml\)"):
        plan_of(write("child.toml", "extends = 'base.toml'"))


def test_the_schema_accepts_real_cards_and_refuses_typos(cli):
    schema = json.loads(cli("schema").stdout)
    shipped = (Path(__file__).parents[2] / "scorecards").glob("*.toml")
    for text in (DESK, *(path.read_text() for path in shipped)):
        jsonschema.validate(tomllib.loads(text), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"metrcs": []}, schema)


WORDS = st.sampled_from(
    [
        *mf.Scorecard.model_fields,
        "use",
        "metric",
        "min",
        "formula",
        "edge",
        "core",
        "tp[x]",
        "label",
        "quantile_return",
        "quantiles",
        "bucket",
        "precision",
        "mean(result)",
        "",
        "/",
        "\x00",
        "~x",
    ]
)
VALUES = st.recursive(
    WORDS | st.text(max_size=5) | st.integers(-2, 9) | st.floats() | st.booleans() | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)
ENTRIES = st.builds(
    lambda use, rest: {"metrics": [rest | {"use": use}]},
    WORDS,
    st.dictionaries(WORDS, VALUES, max_size=2),
)


@settings(max_examples=500, deadline=None, derandomize=True, database=None)
@given(st.text() | st.dictionaries(WORDS, VALUES, max_size=3) | ENTRIES)
def test_any_text_gives_a_plan_or_our_error(tmp_path_factory, content):
    import tomli_w

    path = tmp_path_factory.getbasetemp() / "fuzzed.toml"
    path.write_text(content if isinstance(content, str) else tomli_w.dumps(content), "utf-8")
    try:
        assert plan_of(path).metrics
    except mf.MetricForgeError as error:
        assert "fuzzed.toml" in str(error)


@pytest.mark.parametrize("target", ["weekly.toml", "cards/weekly.toml", "lib/weekly.toml"])
@pytest.mark.parametrize("parent", ["desk.toml", "desk", "lib/core", "./core"])
def test_a_saved_card_extends_the_same_file(here, parent, target):
    for folder in ("cards", "lib"):
        Path(folder).mkdir()
    Path("cards/desk.toml").write_text('metrics = ["r2"]')
    Path(parent).write_text('metrics = ["sortino"]')
    mf.Scorecard(extends=["core", parent]).to_toml(target)
    expected = [*mf.Scorecard.load("core").to_dict()["metrics"], "sortino"]
    assert mf.Scorecard.load(target).to_dict()["metrics"] == expected


def test_a_card_is_not_saved_over_its_parent(here):
    Path("desk.toml").write_text(DESK)
    with pytest.raises(mf.MetricForgeError, match="would replace"):
        mf.Scorecard(extends="desk.toml").to_toml("desk.toml")


@pytest.mark.parametrize("view", [("a,b",), (" a",), ("a,b", "year")])
def test_a_column_name_with_a_comma_survives(here, view):
    gates = [{"metric": "edge", "min": -1, "by": [view]}]
    card = mf.Scorecard(metrics=["edge"], by=[view], gates=gates)
    assert mf.Scorecard(**card.to_dict()) == card
    card.to_toml("card.toml")
    loaded = mf.Scorecard.load("card.toml")
    assert loaded.by == [list(view)] == [loaded.gates[0].view]
    assert mf.evaluate(panel().rename(columns={"sector": view[0]}), "card.toml").passed


@pytest.mark.parametrize("by", ["a, b", ["a,b"], ["a", "b"]])
def test_commas_in_a_gates_text_cross_its_keys(by):
    card = mf.Scorecard(gates=[{"metric": "edge", "min": 0, "by": by}])
    assert mf.Scorecard(**card.to_dict()).gates[0].view == ["a", "b"]
