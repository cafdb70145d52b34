"""A long table of many models is read once, and gives the values that it gives in memory."""

import errno
import shutil
import tempfile
import tracemalloc
from collections import Counter
from functools import cache

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from backends.layouts import pieces, rows, write
from samples import assert_same, panel

import metricforge as mf

# The blocks in which the table is held whole, its models are, and its large models are streamed.
SIZES = {"held": 250_000, "dealt": 200, "streamed": 12}
ORDERS = {
    "by model": lambda frame: frame,
    "by date": lambda frame: frame.sort_values("date", kind="stable"),
    "unsorted": lambda frame: frame.sample(frac=1, random_state=0),
}


@cache
def ragged():
    """Models that differ in their dates, symbols and sectors."""
    frame = rows()[["date", "symbol", "sector", "y_pred", "y_true"]]
    models = {
        "most": frame[200:],
        "early": frame[:500].assign(y_pred=lambda f: -f["y_pred"]),
        "tech": frame[frame["sector"] == frame["sector"].iloc[0]],
        "tiny": frame[frame["symbol"] == "S05"][:20],
    }
    return pd.concat(models, names=["model", None]).reset_index("model").reset_index(drop=True)


def agree(frame, folder, block_rows=SIZES["dealt"], **options):
    options |= {"model": "model"}
    result = mf.evaluate(folder, **options, block_rows=block_rows)
    expected = mf.evaluate(frame, **options)
    assert (result.models, result.notes) == (expected.models, expected.notes)
    assert_same(result, expected)
    return result, expected


@pytest.fixture
def reads(monkeypatch):
    """How often each column of each row group is read."""
    counts, read = Counter(), pq.ParquetFile.read_row_groups

    def counting(file, groups, columns):
        counts.update((group, column) for group in groups for column in columns)
        return read(file, groups, columns)

    monkeypatch.setattr(pq.ParquetFile, "read_row_groups", counting)
    return counts


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("order", ORDERS)
def test_one_read_gives_the_values_from_memory(tmp_path, reads, order, size):
    frame = ORDERS[order](ragged())
    path = write(tmp_path, [frame], row_group_size=100) / "part-0.parquet"
    agree(frame, path, SIZES[size], by="sector")
    groups = range(pq.read_metadata(path).num_row_groups)
    assert reads == {(group, column): 1 for group in groups for column in frame}


def test_each_model_has_the_values_of_its_rows_alone():
    options = {"card": "core", "by": ["sector", "symbol"]}
    together = mf.evaluate(ragged(), model="model", **options).to_frame()
    for name, own in ragged().groupby("model"):
        alone = mf.evaluate(own, **options).to_frame().assign(model=name)
        found = together[together["model"] == name].reset_index(drop=True)
        pd.testing.assert_frame_equal(found, alone, rtol=1e-9, check_dtype=False)


def test_a_baseline_a_gate_and_later_analyses_read_nothing_for_each_model(tmp_path, reads):
    folder = write(tmp_path, [ragged()], row_group_size=100)
    card = mf.Scorecard(metrics=["edge"], gates=[{"metric": "edge", "min": 0, "last": 30}])
    result, expected = agree(ragged(), folder, card=card, baseline="most", resamples=20)
    pd.testing.assert_frame_equal(result.comparison(), expected.comparison(), rtol=1e-9)
    pd.testing.assert_frame_equal(result.daily(), expected.daily(), rtol=1e-9, check_dtype=False)
    assert [g["detail"] for g in result.record.gates] == [
        g["detail"] for g in expected.record.gates
    ]
    assert (reads[0, "y_pred"], reads[0, "y_true"]) == (1, 2)  # once more, for where the data ends


DATES = {
    # Only "most" shows that the day comes first.
    "text": lambda f: f["date"].mask(f["model"] == "tiny", _first_days(f)).dt.strftime("%d/%m/%Y"),
    "zoned": lambda f: f["date"].dt.tz_localize("Asia/Tokyo"),
    "numbers": lambda f: f["date"].dt.strftime("%Y%m%d").astype("int32"),
    "eras": lambda f: "era" + f["date"].rank(method="dense").astype(int).astype(str),
}


def _first_days(frame):
    place = frame.groupby("model").cumcount() % 20
    return pd.to_datetime({"year": 2022, "month": 1 + place // 10, "day": 1 + place % 10})


@pytest.mark.parametrize("size", ["dealt", "streamed"])
@pytest.mark.parametrize("kind", DATES)
def test_dates_are_settled_for_all_models_at_once(tmp_path, kind, size):
    frame = ragged().assign(date=DATES[kind])
    agree(frame, write(tmp_path, pieces(frame, 400)), SIZES[size], card=["edge"], by="date")


@pytest.mark.parametrize("size", ["dealt", "streamed"])
def test_numbered_models_without_dates_in_files_of_several_widths(tmp_path, size):
    frame = panel(200)[["y_pred", "y_true"]].astype("float32").astype(float)
    frame["model"] = np.where(frame.index < 900, 7, 3 + frame.index % 2)
    files = [f.astype({"y_pred": f"f{4 + n % 2 * 4}"}) for n, f in enumerate(pieces(frame, 400))]
    agree(frame, write(tmp_path, files), SIZES[size], card="regression")


def test_columns_that_play_two_parts_and_a_date_without_a_name(tmp_path):
    frame = panel(200).assign(model=lambda f: f.index % 3, size=lambda f: f.index % 2)
    frame = frame.rename(columns={"date": ""})
    options = {"by": ["model", "size"], "where": "model + size > 0", "weight": "size"}
    agree(frame, write(tmp_path, pieces(frame, 400)), card="core", **options)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("model", None, "no model's name"),
        ("date", None, "no date"),
        ("date", "soon", ""),
        ("y_pred", np.inf, ""),
    ],
)
def test_a_bad_value_names_its_file_and_row(tmp_path, column, value, message):
    frame = panel(200).assign(date=lambda f: f["date"].astype(str), model=lambda f: f["symbol"])
    frame.loc[1206, column] = value
    with pytest.raises(mf.MetricForgeError, match=message + r".*row 7 of part-3\.parquet"):
        mf.evaluate(write(tmp_path, pieces(frame, 400)), model="model", block_rows=200)


def test_too_many_models_are_refused_before_the_rest_is_read(tmp_path, reads):
    frame = panel(50, 1000).assign(model=lambda f: f.index)
    with pytest.raises(mf.MetricForgeError, match="from 1 to 10,000 names"):
        mf.evaluate(write(tmp_path, [frame], row_group_size=4000), model="model", block_rows=1000)
    assert (12, "model") not in reads


def test_without_room_each_model_is_picked_from_the_source(tmp_path, monkeypatch):
    full = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    monkeypatch.delattr(tempfile, "TemporaryFile")
    agree(ragged(), write(tmp_path, pieces(ragged(), 400)), card="core")


def test_a_disk_that_fills_up_is_explained(tmp_path, monkeypatch):
    def refuse(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    with pytest.raises(mf.MetricForgeError, match=r"by model in .*No space left.*TMPDIR"):
        mf.evaluate(write(tmp_path, pieces(ragged(), 400)), model="model", block_rows=200)


@pytest.mark.parametrize("grows", ["models", "dates"])
def test_memory_does_not_grow_with_the_rows(tmp_path, grows):
    def peak(models=2, dates=100):
        frame = pd.concat(panel(dates, 500).assign(model=name) for name in range(models))
        path = write(tmp_path / f"{models}-{dates}", [frame], row_group_size=20_000)
        tracemalloc.start()
        blocks = 8000 if grows == "models" else 4000
        mf.evaluate(path, ["edge"], model="model", block_rows=blocks, threads=1)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    few, many = ({"models": 3}, {"models": 12}) if grows == "models" else ({}, {"dates": 400})
    assert peak(**many) < 1.3 * peak(**few)
