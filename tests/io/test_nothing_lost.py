"""Input that loses rows or changes its meaning unless it is read with care."""

import datetime as dt
import gzip
import json
import threading
import tracemalloc
import warnings

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pytest import approx
from samples import assert_same, panel

import metricforge as mf
from metricforge.io.opening import open_source
from metricforge.io.options import ReadOptions

KEYS = ["date", "symbol"]


def refused(data, message, **options):
    with pytest.raises(mf.MetricForgeError, match=message):
        mf.evaluate(data, **options)


def as_clean(data, clean=None, **options):
    clean = panel() if clean is None else clean
    assert_same(mf.evaluate(data, by="date", **options), mf.evaluate(clean, by="date"))


@pytest.mark.parametrize(
    ("marker", "kind"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")]
)
@pytest.mark.parametrize("path", ["table", "table/data", "table/*/*.parquet"])
def test_a_table_with_a_log_is_refused(here, marker, kind, path):
    for name in (marker, "data/a.parquet"):
        (here / "table" / name).parent.mkdir(parents=True)
        panel().to_parquet(here / "table" / name)
    refused(path, f"{kind}.*deleted rows.*polars")


@pytest.mark.parametrize("name", ["b.parquet.gzip", "b", "b.0001"])
def test_a_folder_gives_every_parquet_file_and_names_other_data(here, name):
    (here / "rows").mkdir()
    panel()[:300].to_parquet("rows/a.parquet"), panel()[300:].to_parquet(f"rows/{name}")
    panel().to_csv("rows/c.csv")
    as_clean("rows")
    assert "not 'c.csv'" in mf.evaluate("rows").notes[-1]


def test_a_file_that_is_rewritten_is_refused_and_none_is_kept(here):
    panel(3000).to_csv("rows.csv")
    tracemalloc.start()
    result = mf.evaluate("rows.csv", "core")
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < (here / "rows.csv").stat().st_size
    before = result.daily()
    (here / "rows.csv").write_text("")
    pd.testing.assert_frame_equal(result.daily(), before)


def test_a_file_written_to_between_two_readings_is_refused(here):
    panel().to_csv("rows.csv")
    source = open_source("rows.csv", "", ReadOptions())
    source.load({"y_pred": "number"})
    panel(5).to_csv("rows.csv")
    with pytest.raises(mf.MetricForgeError, match="has changed since it was opened"):
        source.load({"y_true": "number"})


@pytest.mark.parametrize("size", [0, 100, 1000])
def test_a_file_cut_short_after_its_header_was_read_is_refused(here, size):
    panel().to_csv("rows.csv")
    source = open_source("rows.csv", "", ReadOptions())
    (here / "rows.csv").write_bytes((here / "rows.csv").read_bytes()[:size])
    with pytest.raises(mf.MetricForgeError, match="has changed since it was opened"):
        source.load({"y_true": "number"})


@pytest.mark.parametrize(
    "text",
    [
        "0.1,0.2\n-0.3,0.1\n",
        "2024-01-02,A,0.1,0.2\n2024-01-03,A,1,2\n",
        "1,0\n0,1\n",
        "buy,sell\nsell,buy\nbuy,sell\n",
    ],
)
def test_a_file_without_a_header_is_refused(here, text):
    (here / "rows.csv").write_text(text)
    first = text.split("\n")[0].split(",")
    refused("rows.csv", "has no header", y_pred=first[-2], y_true=first[-1])


def test_a_number_and_its_text_are_one_label():
    frame = panel(symbols=2).assign(symbol=[7203, 6758, "7203", " 6758.0"] * 30)
    frame["which"] = [1] * 60 + ["1"] * 60
    result = mf.evaluate(frame, model="which", by="symbol")
    assert (result.models, list(result.table("symbol"))) == (["1"], ["6758", "7203"])
    assert_same(result, mf.evaluate(frame.assign(symbol=[7203, 6758] * 60), by="symbol"))


def test_the_named_keys_reach_the_prices():
    prices = pd.DataFrame(
        np.exp(np.random.default_rng(0).normal(0, 0.1, (60, 3))), columns=[*"ABC"]
    )
    prices.index += 5
    perfect = (
        (prices.shift(-1) / prices - 1)
        .stack(future_stack=True)
        .dropna()
        .rename_axis(["period", "name"])
    )
    options = {"data": perfect.rename("y_pred").reset_index(), "date": "period", "symbol": "name"}
    long = (
        prices.stack(future_stack=True)
        .rename("close")
        .rename_axis(["period", "name"])
        .reset_index()
    )
    for table in (prices, prices.reset_index(names="period"), long):
        assert mf.evaluate(prices=table, **options)["accuracy"] == 100
    with pytest.raises(mf.MetricForgeError, match="no date column in the prices"):
        mf.evaluate(prices=prices.reset_index(names="step"), **options)


def test_what_pandas_noted_in_a_file_is_heeded(here):
    size = pd.Categorical(
        np.resize(["small", "mid", "large"], 600), ["small", "mid", "large"], True
    )
    frame = panel().assign(size=size, date=lambda f: f["date"].dt.to_period("D"))
    frame = frame.set_index(KEYS).rename_axis(["asof", "permno"])
    frame.to_parquet("rows.parquet", row_group_size=7), frame.to_feather("rows.feather")
    expected = mf.evaluate(panel().assign(size=size), by=["size", "symbol"])
    for data in (frame, "rows.parquet", "rows.feather", pa.Table.from_pandas(frame)):
        assert_same(mf.evaluate(data, by=["size", "symbol"]), expected)
    frame.rename_axis([None, None]).to_feather("rows.feather")
    as_clean("rows.feather")
    counted = panel(symbols=1)[["y_pred", "y_true"]].set_axis(pd.RangeIndex(5, 65, name="era"))
    counted.to_parquet("counted.parquet", row_group_size=7)
    as_clean("counted.parquet", counted)


def test_a_zone_that_only_the_notes_hold(here):
    frame = panel().assign(date=lambda f: f["date"].dt.tz_localize("Asia/Tokyo"))
    table = pa.Table.from_pandas(frame.assign(date=frame["date"].dt.tz_convert("UTC")))
    noted = table.schema.pandas_metadata
    noted["columns"][0]["metadata"] = {"timezone": "Asia/Tokyo"}
    table = table.replace_schema_metadata({"pandas": json.dumps(noted)})
    pq.write_table(table, "rows.parquet")
    as_clean("rows.parquet")


def test_the_only_column_of_dates_is_the_date(here):
    frame = panel().rename(columns={"date": "as_of", "symbol": "stock"})
    frame.to_csv("rows.csv", index=False), frame.to_parquet("rows.parquet")
    for data in (frame, pl.from_pandas(frame), "rows.csv", "rows.parquet"):
        refused(data, "Repeated keys.*symbol=.*'stock'")
        as_clean(data, symbol="stock")
    refused(frame.assign(listed=frame["as_of"]), "could be date: 'as_of', 'listed'")


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_times_since_1970_are_timestamps(here, unit):
    frame = panel().assign(date=lambda f: f["date"].dt.as_unit(unit).astype("int64"))
    mixed = frame.assign(date=frame["date"].mask(frame.index < 300, frame["date"] // 1000))
    for table, check in ((frame, as_clean), (mixed, lambda data: refused(data, "different units"))):
        table.to_csv("rows.csv"), table.to_parquet("rows.parquet", row_group_size=100)
        for data in (table, "rows.csv", "rows.parquet") if unit != "s" or table is frame else ():
            check(data)


def test_datetimes_with_summer_and_winter_offsets_keep_their_local_dates():
    local = panel(200)["date"].dt.tz_localize("Europe/London")
    fixed = [t.to_pydatetime().replace(tzinfo=dt.timezone(t.utcoffset())) for t in local]
    as_clean(panel(200).assign(date=pd.Series(fixed, dtype=object)), panel(200))


def test_the_outcomes_are_the_second_tables():
    stale, outcomes = panel().assign(y_true=0.5), panel()[KEYS].assign(fwd_ret=panel()["y_true"])
    as_clean(stale, outcomes=outcomes)
    refused(stale, "not clear.*'fwd_ret', 'other'", outcomes=outcomes.assign(other=1))
    refused(stale, "no column 'y_true'.*in the outcomes", outcomes=outcomes, y_true="y_true")


def test_a_model_may_have_the_name_of_a_column():
    frame = panel().assign(size=lambda f: f.index % 5 + 1)
    result = mf.evaluate(
        frame, y_pred={"size": frame["y_pred"], "b": -frame["y_pred"]}, weight="size"
    )
    assert result.models == ["size", "b"]
    assert result["edge", "size"] == mf.evaluate(frame, weight="size")["edge"]


@pytest.mark.parametrize("clock", ["%H:%M:%S", "%H:%M", "%H%M", "%H%M%S"])
def test_days_and_times_in_columns_of_their_own(here, clock):
    times = pd.date_range("2024-01-30 08:00", periods=60, freq="h")
    frame = panel(symbols=1).assign(date=times).drop(columns=["symbol", "sector"])
    close = (1 + frame["y_true"]).cumprod()
    keys = {"<DATE>": times.strftime("%Y.%m.%d"), "<TIME>": times.strftime(clock)}
    pd.DataFrame(keys | {"<OPEN>": 1, "<CLOSE>": close}).to_csv("bars.csv", sep="\t", index=False)
    expected = mf.evaluate(frame, prices=close.set_axis(times))
    assert_same(mf.evaluate(frame, prices="bars.csv"), expected)
    apart = frame.drop(columns="date").assign(on=times.normalize(), at=keys["<TIME>"])
    apart.to_csv("rows.csv", sep=";"), apart.to_parquet("rows.parquet")
    for data in (apart, apart.assign(at=times.time), "rows.csv", "rows.parquet"):
        as_clean(data, frame, date=["on", "at"], separator=";")


def test_prices_across_the_autumn_change_of_the_clock(here):
    times = pd.date_range("2024-11-02 22:00", periods=9, freq="h", tz="America/New_York")
    pd.Series(2.0 ** np.arange(9), times, name="close").to_csv("prices.csv")
    assert mf.forward_returns("prices.csv").tolist()[:-1] == [1] * 8
    result = mf.evaluate(pd.DataFrame({"y_pred": 1}, times), prices="prices.csv")
    assert (result["edge"], result.counts["scored"].item()) == (1, 8)


def test_other_spellings_of_ordinary_values(here):
    frame = panel()
    days = (frame["date"] - pd.Timestamp("1899-12-30")).dt.days
    as_clean(frame.assign(date=days))
    assert mf.evaluate(frame.drop(columns="date").assign(era=days)).periods_per_year is None
    rounded = frame.assign(y_true=frame["y_true"].round(3))
    as_clean(rounded.assign(y_true=rounded["y_true"].map("{:.1%}".format)), rounded)
    (here / "rows").mkdir()
    for part, zone in enumerate(("UTC", "+00:00")):
        table = pa.Table.from_pandas(frame[part::2])
        table = table.set_column(0, "date", table["date"].cast(pa.timestamp("us", zone)))
        pq.write_table(table, f"rows/{part}.parquet")
    as_clean("rows")
    wide = pl.from_pandas(frame.assign(symbol=frame.index % 10)).cast(
        {"symbol": getattr(pl, "Int128", pl.Int64)}
    )
    as_clean(wide)


@pytest.mark.parametrize(
    "text",
    [
        "y_pred;y_true\n0,1;-0,01\n0,2;0,03\n",
        "date;y_pred;y_true\nJan 1, 2020;0,1;-0,01\nJan 2, 2020;0,2;0,03\n",
        "Run 7, by us, today\np;y\n0,1;-0,01\n0,2;0,03\n",
        'p,y,note\n0.1,-0.01,a;b;c;d\n0.2,0.03,"e;f;g;h"\n',
    ],
)
def test_the_separator_is_the_one_in_the_header(here, text):
    (here / "rows.csv").write_text(text)
    names = {} if "y_pred" in text else {"y_pred": "p", "y_true": "y"}
    assert mf.evaluate("rows.csv", **names)["edge"] == approx(0.01)


def test_numerais_files_as_they_come(here):
    frame = panel().assign(id=lambda f: [f"n{i:x}" for i in f.index], era=lambda f: f.index // 10)
    frame["target"] = frame.groupby("era")["y_true"].rank() // 2.5 / 4
    expected = mf.evaluate(frame[:-10], y_true="target", date="era", symbol="id")
    rows = frame[["id", "era", "target"]].assign(era=frame["era"].map("{:04}".format))
    rows.loc[590:, ["era", "target"]] = "X", np.nan
    rows = rows.join(pd.DataFrame(1, rows.index, [f"feature_{i}" for i in range(99)])).set_index(
        "id"
    )
    predictions = frame[["id"]].assign(prediction=frame["y_pred"]).set_index("id")[::-1]
    rows.to_parquet("validation.parquet"), predictions.to_csv("predictions.csv")
    assert_same(mf.evaluate("predictions.csv", outcomes="validation.parquet"), expected)
    assert_same(mf.evaluate(rows.join(predictions)), expected)
    refused(rows.assign(mine=1), r"'feature_0' and 98 more like feature_\*, 'mine'")


def test_qlibs_names_and_no_pickle(here):
    frame = panel().set_axis(["datetime", "instrument", "LABEL0", "score", "sector"], axis=1)
    as_clean(frame.set_index(["datetime", "instrument"]))
    frame.to_pickle("pred.pkl"), frame.to_pickle("pred")
    refused("pred.pkl", "is a pickle"), refused("pred", "is a pickle")


def test_blank_lines_and_stray_cells_cost_no_memory(here):
    text = panel().to_csv(index=False) + "\n" * 20_000_000
    (here / "rows.csv.gz").write_bytes(gzip.compress(text.encode(), 1))
    pool = pa.default_memory_pool()
    before = pool.max_memory()
    as_clean("rows.csv.gz")
    assert pool.max_memory() < before + 50e6
    panel().to_excel("rows.xlsx", index=False)
    book = openpyxl.load_workbook("rows.xlsx")
    book.active["G100000"] = "checked"
    book.save("rows.xlsx")
    as_clean("rows.xlsx")
    book.active["XFD1048576"] = "checked"
    book.save("rows.xlsx")
    refused("rows.xlsx", "stray cell.*XFD.*1,048,576.*limit")


def test_concurrent_calls_leave_the_warnings_as_they_were():
    mf.evaluate(panel())
    before = list(warnings.filters)
    calls = [threading.Thread(target=mf.evaluate, args=[panel(50 * n)]) for n in range(1, 9)]
    [call.start() for call in calls], [call.join() for call in calls]
    assert warnings.filters == before
