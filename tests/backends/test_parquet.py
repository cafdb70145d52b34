"""Finding and reading Parquet files, good and bad."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import tracemalloc

import fsspec
import numpy as np
import pandas as pd
import polars as pl
import pytest
from backends.layouts import SMALL, pieces, rows, write
from samples import assert_same, panel

import metricforge as mf


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "data", pieces(rows(), 400))


def same_as(frame, path, **options):
    assert_same(mf.evaluate(path, **options, **SMALL), mf.evaluate(frame, **options))


def refused(path, message, **options):
    with pytest.raises(mf.MetricForgeError, match=message):
        mf.evaluate(path, **options, **SMALL)


@pytest.mark.parametrize(
    "pattern", ["data", "data/", "data/*", "d*/part-?.parquet", "**/*.parquet"]
)
def test_folders_and_globs_pass_over_other_files(folder, pattern, monkeypatch):
    write(folder / "_temporary", [rows()])
    for name in ("_SUCCESS", ".part-0.parquet.crc", "notes.txt", "README"):
        (folder / name).write_text("not data")
    rows()[:0].to_parquet(folder / "part-9.parquet")
    monkeypatch.chdir(folder.parent)
    same_as(rows(), pattern, card="core")


def test_a_name_with_brackets_and_quotes_is_taken_as_written(tmp_path):
    name = "y'; DROP TABLE rows; --"
    frame = rows().sample(frac=1, random_state=0).rename(columns={"y_true": name})
    same_as(frame, write(tmp_path / "run[1]'s", pieces(frame, 400)), y_true=name)


def test_urls(folder):
    same_as(rows(), folder.as_uri())
    memory = fsspec.filesystem("memory")
    memory.put(str(folder), "/bucket/run", recursive=True)
    try:
        same_as(rows(), "memory://bucket/run/*.parquet")
    finally:
        memory.rm("/bucket", recursive=True)
    refused("nonesuch://name:secret@bucket/run", "Cannot open nonesuch://bucket/run")


def test_hive_values_are_columns_as_written(tmp_path):
    frame = rows().assign(symbol=rows()["symbol"].str.replace("S", "0/"))
    frame.to_parquet(tmp_path / "hive", partition_cols=["sector", "symbol"])
    same_as(frame, tmp_path / "hive", by=["sector", "symbol"])


def test_padded_names_and_a_saved_index(tmp_path):
    frame = rows().set_index(["date", "symbol"]).rename_axis([None, None])
    frame.rename(columns={"y_pred": " Y_Pred "}).to_parquet(tmp_path / "a", row_group_size=90)
    same_as(rows(), tmp_path / "a")


DATES = {
    "days": lambda dates: dates.dt.date,
    "zoned": lambda dates: dates.dt.as_unit("ns").dt.tz_localize("Asia/Tokyo"),
    "numbers": lambda dates: dates.dt.strftime("%Y%m%d").astype("int32"),
    "seconds": lambda dates: dates.dt.as_unit("s").astype("int64"),
    "eras": lambda dates: "era" + dates.rank(method="dense").astype(int).astype(str),
    "floats": lambda dates: dates.rank(method="dense") / 2,
    "month first": lambda dates: dates.dt.strftime("%m/%d/%Y").astype("category"),
}


@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize("kind", DATES)
def test_kinds_of_dates(tmp_path, kind, ordered):
    frame = rows().assign(date=DATES[kind](rows()["date"]))
    frame = frame if ordered else frame.sample(frac=1, random_state=0)
    same_as(frame, write(tmp_path, pieces(frame, 110)), card=["noise", "sharpe"], by="date")


def test_files_may_differ_in_width_and_in_unused_columns(tmp_path):
    frame = panel().assign(y_pred=lambda f: f["y_pred"].astype("float32").astype(float))
    frame["desk"] = pd.array(np.where(frame.index < 300, None, 2**60 + frame.index % 2), "Int64")
    first, second = frame[:305], frame[305:].astype({"date": "M8[ns]", "y_pred": "float32"})
    write(tmp_path, [first.drop(columns="sector")], row_group_size=50)
    pl.from_pandas(second).write_parquet(tmp_path / "second.parquet", row_group_size=50)
    same_as(frame, tmp_path, by="desk")


def test_outcomes_from_a_second_dataset(tmp_path):
    keys = ["date", "symbol"]
    frame = rows().assign(date=rows()["date"].dt.strftime("%d/%m/%Y"))
    left, right = (write(tmp_path / y, pieces(frame[[*keys, y]], 99)) for y in ("y_pred", "y_true"))
    assert_same(mf.evaluate(left, outcomes=right), mf.evaluate(rows()))


def test_nothing_to_read(tmp_path):
    refused(tmp_path, "no Parquet files")
    rows().to_csv(tmp_path / "a.csv")
    refused(tmp_path, r"no Parquet files.*'a\.csv'.*one at a time")
    refused(tmp_path / "*.parquet", "no Parquet files")
    refused(tmp_path / "absent" / "*.parquet", "no file or folder")
    refused(write(tmp_path, [rows()[:0]]), "no rows")


DAMAGE = {
    "truncated": lambda data: data[: len(data) // 2],
    "emptied": lambda data: b"",
    "overwritten": lambda data: data[:4] + b"\xff" * 3000 + data[3004:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named(folder, damage):
    path = folder / "part-2.parquet"
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    refused(folder, r"part-2\.parquet is damaged")


@pytest.mark.parametrize(
    ("number", "change", "message"),
    [
        (0, lambda f: f.drop(columns="symbol"), r"no column 'symbol' in \S*part-0\.parquet"),
        (2, lambda f: f.astype({"y_true": str}), r"'y_true' holds text in \S*part-2\.parquet"),
        (2, lambda f: f.assign(date=f["date"].dt.tz_localize("UTC")), r"UTC in \S*part-2\."),
        (2, lambda f: f.assign(date=f["date"].mask(f.index == 6)), r"no date.*row 7 of part-2\."),
        (2, lambda f: f.assign(y_true=f["y_true"].mask(f.index == 6, np.inf)), "row 7 of part-2"),
    ],
)
def test_a_differing_schema_or_a_bad_value_names_its_file(folder, number, change, message):
    path = folder / f"part-{number}.parquet"
    change(pd.read_parquet(path)).to_parquet(path)
    refused(folder, message)


def test_a_bad_text_date_names_its_file(tmp_path):
    frame = rows().assign(date=rows()["date"].dt.strftime("%d/%m/%Y"))
    frame.loc[806, "date"] = "soon"
    refused(write(tmp_path, pieces(frame, 400)), r"row 7 of part-2\.parquet: 'soon'")


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: rows()[:9].to_parquet(folder / "part-1.parquet"),
        lambda folder: rows()[:9].to_parquet(folder / "part-9.parquet"),
        lambda folder: folder.rename(folder.with_name("moved")),
    ],
)
def test_a_later_analysis_refuses_changed_files(folder, change):
    result = mf.evaluate(folder, "core")
    change(folder)
    with pytest.raises(mf.MetricForgeError, match="has changed since it was opened"):
        result.alignment()


def test_memory_does_not_grow_with_the_rows(tmp_path):
    def peak(dates):
        path = write(tmp_path / str(dates), [panel(dates, 1000)], row_group_size=20_000)
        tracemalloc.start()
        mf.evaluate(path, by="symbol", card="core", block_rows=2000, threads=1)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(800) < 1.05 * peak(200)


def test_streaming_imports_nothing_slow(stored):
    script = (
        "import sys, metricforge as mf; [mf.evaluate(path).to_json() for path in sys.argv[1:]];"
        "print(*{'pandas', 'duckdb', 'dask', 'pyarrow.dataset'} & set(sys.modules))"
    )
    paths = [stored["one file"], stored["hive with text dates"]]
    assert subprocess.check_output([sys.executable, "-c", script, *paths]).split() == []


def test_the_sort_leaves_no_files_after_success_or_failure(stored, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    seen = []

    @mf.primitive
    def watched(result):
        seen.extend(tmp_path.iterdir())
        return result

    card = mf.Scorecard(formulas={"mean_watched": "mean(watched)"})
    mf.evaluate(stored["unsorted"], card, plugins=watched, **SMALL)
    refused(stored["unsorted"], "negative weight", y_true="y_true", weight="y_true")
    assert seen
    assert not list(tmp_path.iterdir())


def test_ctrl_c_while_duckdb_takes_a_batch_stays_ctrl_c(stored, monkeypatch):
    class Interrupted:
        def __arrow_c_stream__(self, requested_schema=None):
            raise KeyboardInterrupt

    monkeypatch.setattr("metricforge.backends.regroup._Numbers.encode", lambda *_: Interrupted())
    with pytest.raises(KeyboardInterrupt):
        mf.evaluate(stored["unsorted"], **SMALL)


ENDLESS = """
import sys, time, metricforge as mf

@mf.primitive
def slow(result):
    print(flush=True)
    time.sleep(0.2)
    return result

@mf.metric()
def slow_edge(mean=mf.mean("slow")):
    return mean

mf.evaluate(sys.argv[1], [slow_edge], block_rows=1).to_csv(sys.argv[2])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("moment", ["sorting", "scoring"])
def test_ctrl_c_stops_and_leaves_nothing(tmp_path, moment):
    frame = panel(2000, 10).sample(frac=1, random_state=0)
    data = write(tmp_path / "data", [frame], row_group_size=10 if moment == "sorting" else 5000)
    (scratch := tmp_path / "scratch").mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS, data, scratch / "out.csv"],
        env=os.environ | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            if moment == "scoring":
                process.stdout.readline()
            while not list(scratch.glob("metricforge-*")) and process.poll() is None:
                time.sleep(0.05)
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=30)[1]  # left alone, it would take minutes
        finally:
            process.kill()
    assert errors.splitlines()[-1] == b"KeyboardInterrupt"
    assert not list(scratch.iterdir())
