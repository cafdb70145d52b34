"""A report reads the data once more, and what it keeps changes no later answer."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import metricforge as mf
from metricforge.datasets import make_calls, make_predictions
from metricforge.plugin.registry import load_registry
from metricforge.study.study import Study

FRAME = make_predictions(6, 60).assign(
    later=lambda f: f["y_true"].shift(-6),
    score=lambda f: f["y_pred"].rank(),
    other=lambda f: f["weak"] - f["y_pred"],
)
LABELS = make_calls(6, 60)
PROBA = {"buy": "p_buy", "sell": "p_sell", "no_action": "p_none"}
CLASSIFIER = {"y_true": "label", "y_pred": "call", "proba": PROBA}
OF_CLASSES = ("classification", "calibration")


@pytest.fixture
def scans(monkeypatch):
    """For each scan, the models that it reads."""
    made, run = [], Study.run

    def counted(study, job, backend):
        made.append({track.name for track in job.tracks})
        return run(study, job, backend)

    monkeypatch.setattr(Study, "run", counted)
    return made


def report(result, scans):
    scans.clear()
    assert "is left out." not in result.to_html()
    return scans


@pytest.mark.parametrize("card", load_registry().cards)
def test_a_report_of_each_card_scans_once(card, scans):
    band = 0.001 if card in OF_CLASSES else None
    result = mf.evaluate(FRAME, card, y_pred=["y_pred", "weak", "other"], band=band)
    assert len(report(result, scans)) == 1
    assert report(result, scans) == []


@pytest.mark.parametrize(
    "options",
    [
        {"y_true": ["y_true", "later"]},
        {"y_pred": "score"},
        {"by": "year", "rolling": 10, "ci": 0.9, "baseline": "always_long", "resamples": 100},
        {"card": "portfolio", "neutralize": ["sector", "weak"], "hold": 2, "cost": 0.0005},
    ],
    ids=["several outcomes", "a positive score", "views", "a book"],
)
def test_a_report_scans_once_with(options, scans):
    assert len(report(mf.evaluate(FRAME, **options), scans)) == 1


@pytest.mark.parametrize(
    ("card", "returns"),
    [*((card, None) for card in OF_CLASSES), ("classification", "return"), ("standard", "return")],
)
def test_a_classifiers_report_scans_once(card, returns, scans):
    assert len(report(mf.evaluate(LABELS, card, returns=returns, **CLASSIFIER), scans)) == 1


def test_a_second_scan_reads_only_the_models_that_the_first_left_out(scans):
    models = {f"m{n}": FRAME["y_pred"].shift(n) for n in range(12)}
    result = mf.evaluate(FRAME.assign(**models), y_pred=[*models])
    first, second = report(result, scans)
    assert Counter([*first, *second]) == Counter([*models])


@pytest.mark.parametrize("missing", ["label", "return"])
def test_a_classifiers_labels_and_returns_each_keep_their_own_rows(missing):
    calls = LABELS.assign(**{missing: LABELS[missing].mask(np.arange(len(LABELS)) % 3 == 0)})
    result = mf.evaluate(calls, returns="return", **CLASSIFIER)
    result.prepare("edge", "class_accuracy")
    sides = calls["call"].map({"buy": 1, "sell": -1, "no_action": 0})
    labelled = calls.dropna(subset="label")
    expected = {
        "edge": (sides * calls["return"]).mean(),
        "class_accuracy": (labelled["call"] == labelled["label"]).mean(),
    }
    for name, value in expected.items():
        assert result.compute(name)["call"][name] == pytest.approx(value)


def test_a_classifiers_labels_and_returns_share_a_scan_where_they_share_rows(scans):
    calls = LABELS.assign(**{name: LABELS[name].shift(-6) for name in ("label", "return")})
    result = mf.evaluate(calls, returns="return", **CLASSIFIER)
    scans.clear()
    result.prepare("edge", "mcc")
    result.compute("edge"), result.compute("mcc")
    assert len(scans) == 1


def test_rows_that_no_threshold_calls_stay_on_a_classifiers_curves():
    calls = LABELS[LABELS["label"] != "no_action"].drop(columns="call")
    proba = {"buy": "p_buy", "sell": "p_sell"}
    result = mf.evaluate(calls, ["precision"], y_true="label", proba=proba, threshold=0.35)
    before = result.thresholds("buy")
    result.to_html()
    assert result.counts["abstained"].item() > 0
    pd.testing.assert_frame_equal(result.thresholds("buy"), before)


def test_models_that_were_prepared_apart_each_give_the_formula_asked_for():
    result = mf.evaluate(FRAME, ["edge"], y_pred=["y_pred", "weak"])
    result.only("y_pred").prepare("max(y_pred)", "min(y_pred)")
    result.only("weak").prepare("min(y_pred)", "max(y_pred)")
    assert result.compute("min(y_pred)") == {
        model: {"min(y_pred)": FRAME[model].min()} for model in result.models
    }
