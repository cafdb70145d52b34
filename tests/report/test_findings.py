"""The sentences that open a result, and the units that it is read in."""

import html

import hard_cases as hard
import numpy as np
import pandas as pd
import pytest

import metricforge as mf
from metricforge.backends.memory import MemoryBackend

FRAME = mf.datasets.make_predictions().reset_index()
EDGE = (np.sign(FRAME["y_pred"]) * FRAME["y_true"]).mean()
CLAIM = "stands out from luck"


def said(frame=FRAME, *card, **arguments):
    text = " ".join(mf.evaluate(frame, *card, **arguments).findings)
    assert "is left out" not in text
    return text


def test_a_real_edge_is_found_and_described_in_its_numbers():
    text = said(cost=0.001, card="trading")
    breakeven = mf.evaluate(FRAME)["breakeven_cost"]
    assert text.startswith("y_pred was scored on 7,500 rows, from 2018-01-01 to 2023-09-29.")
    assert f"Its edge of {EDGE * 1e4:.2f} bp" in text
    assert CLAIM in text
    assert f"against {FRAME['y_true'].mean() * 1e4:.3g} bp" in text
    assert f"A cost of {breakeven * 1e4:.1f} bp" in text
    assert "it survives your 10.0 bp" in text
    assert "does not survive your 15.0 bp" in said(cost=0.0015, card="trading")
    assert mf.evaluate(FRAME, "trading", cost=0.0015)["net_edge"] < 0
    assert "positive in 6 of 6 years and for 5 of 5 symbols" in text
    assert "too good" not in text


def test_other_real_models_are_counted():
    frame = FRAME.assign(twin=FRAME["y_pred"].round(4), opposite=-FRAME["y_pred"])
    text = said(frame, y_pred=["y_pred", "twin", "opposite"])
    assert "the strongest of 3 models by edge" in text
    assert "allowing for the 3 models tried. That also holds for 1 other model." in text


def test_the_best_of_100_noise_models_is_seldom_claimed():
    assert hard.error_rates(hard.claimed_noise, 12)["wrong"].item() < 0.1


def flipped(rows):
    """Worthless on these rows, and perfect on a fifth of the others."""
    random = np.random.default_rng(0)
    knows = ~rows & (random.random(len(FRAME)) < 0.4)
    return FRAME.assign(y_pred=FRAME["y_true"].where(knows, random.normal(0, 0.01, len(FRAME))))


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (FRAME.assign(y_pred=-FRAME["y_pred"]), "points the wrong way"),
        (FRAME.assign(y_pred=FRAME["y_true"]), "check for look-ahead"),
        (flipped(FRAME["date"].dt.year != 2020), "rests on little: 2020 gives"),
        (flipped(FRAME["symbol"] != "CCC"), "rests on little: CCC gives"),
        (flipped(FRAME["date"] > "2022-03"), "It has faded"),
        (FRAME.assign(y_pred=FRAME["y_pred"] + 1), "Its rank IC of"),
        (FRAME[:50], "too few dates"),
    ],
)
def test_each_weakness_is_named(frame, words):
    assert words in said(frame)


def test_training_rows_and_the_baseline_are_not_the_subject():
    parts = {"train": FRAME.assign(y_pred=FRAME["y_true"]), "test": FRAME}
    assert said(parts).startswith("test was scored")
    assert said(y_pred=["y_pred", "weak"], baseline="y_pred").startswith("weak was scored")


def test_a_classifier_without_returns_is_judged_by_its_calls():
    assert "true classes" in said(mf.datasets.make_calls(), "classification", y_pred="call")


def test_every_form_has_the_same_sentences_and_a_plugin_adds_one(here, cli):
    @mf.finding
    def desk(result):
        return f"<b>{len(result.models)}</b> for the desk."

    @mf.finding
    def broken(result):
        raise KeyError("x")

    result = mf.evaluate(FRAME, plugins=[desk, broken])
    *built_in, added, fault = result.findings
    assert (added, fault) == (
        "<b>1</b> for the desk.",
        "The finding 'broken' is left out. KeyError: 'x'",
    )
    FRAME.to_csv("p.csv")
    result.to_json("r.json")
    assert mf.load_result("r.json").findings == result.findings
    for text in (cli("score", "p.csv").stdout, str(result)):
        assert " ".join(text.split()).startswith(" ".join(built_in))
    for page in (result._repr_html_(), result.to_html()):
        assert all(line in html.unescape(page) for line in result.findings)
        assert added not in page


def test_fractions_read_as_basis_points_and_percent_and_other_returns_as_they_are():
    result = mf.evaluate(FRAME, ["edge", "volatility", "max_drawdown"])
    volatility, drawdown = 100 * result["volatility"], 100 * result["max_drawdown"]
    assert all(t in str(result) for t in (f"{volatility:.2f}% a year", f"{drawdown:.2f}%"))
    assert result["edge"] == pytest.approx(EDGE)
    assert "bp" not in result.to_csv() + result.to_markdown()
    assert "bp" not in str(mf.evaluate(FRAME.assign(y_true=100 * FRAME["y_true"]), ["edge"]))
    scores = mf.evaluate(FRAME.assign(y_pred=1000 * FRAME["y_pred"]), ["edge", "noise"]).metrics
    assert [metric.shown_in for metric in scores.values()] == ["bp", ""]


def test_rounding_noise_reads_as_0():
    assert mf.drawing.number(1.1e-19) == "0"


RAGGED = FRAME.sample(frac=0.8, random_state=0).assign(
    other=lambda f: -f["y_pred"].mask(f.index % 7 == 0), side=lambda f: f.index % 2
)


@pytest.mark.parametrize(
    ("card", "arguments", "passes"),
    [
        ("standard", {}, 1),
        ("core", {"by": ["year", "symbol"], "y_pred": ["y_pred", "other"]}, 1),
        ("standard", {"rolling": 50}, 1),
        ("standard", {"by": "symbol"}, 2),
        ("standard", {"ci": 0.9, "by": "year"}, 1),
        ("portfolio", {"position": "rank", "hold": 3, "cost": 0.0001}, 1),
        ("ranking", {"quantiles": 2}, 1),
        ("core", {"y_true": ["y_true", "weak"]}, 1),
        ("core", {"by": "side"}, 2),
        ("regression", {}, 2),
    ],
)
def test_findings_can_share_the_cards_pass_and_change_nothing(monkeypatch, card, arguments, passes):
    apart = mf.evaluate(RAGGED, card, **arguments)
    expected = apart.findings, apart.notes, apart.options
    scans, summarise = [], MemoryBackend.summarise
    monkeypatch.setattr(
        MemoryBackend, "summarise", lambda self, job: scans.append(job) or summarise(self, job)
    )
    together = mf.evaluate(RAGGED, card, findings=True, **arguments)
    assert (together.findings, together.notes, together.options) == expected
    assert len(scans) == passes
    pd.testing.assert_frame_equal(together.to_frame(), apart.to_frame(), rtol=1e-9)


def test_too_many_dates_are_not_kept_unasked(monkeypatch):
    monkeypatch.setattr("metricforge_metrics.findings.subject.MOST_DATES", 1000)
    result = mf.evaluate(FRAME)
    monkeypatch.setattr(MemoryBackend, "summarise", None)
    assert result.findings[0] == "y_pred was scored on 7,500 rows."
    assert "too many dates" in result.findings[1]


def test_a_streamed_result_is_saved_without_another_read(tmp_path):
    FRAME.to_parquet(tmp_path / "rows.parquet")
    result = mf.evaluate(tmp_path / "rows.parquet", by="year")
    (tmp_path / "rows.parquet").unlink()
    assert CLAIM in result.to_json()
    assert result.findings == mf.evaluate(FRAME).findings


def test_a_model_that_has_stopped_is_told_from_a_monthly_one():
    day = FRAME["date"].rank(method="dense")
    silent = FRAME.assign(y_pred=FRAME["y_pred"].mask(day > 1400))
    assert "It has stopped: the last 100 dates" in said(silent)
    assert "stopped" not in said(FRAME.assign(y_pred=FRAME["y_pred"].where(day % 21 == 10)))
    assert "stopped" not in said()
