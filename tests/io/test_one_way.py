"""The same rows mean the same in every container: as predictions, as outcomes and as prices."""

import gzip
import tempfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from samples import assert_same

import metricforge as mf

DAYS = pd.bdate_range("2023-10-16", periods=16)  # over both autumn changes of the clock
DATES = {
    "plain": DAYS,
    "zoned": (DAYS + pd.Timedelta("23h")).tz_localize("America/New_York"),
    "text": DAYS.strftime("%d %b %Y"),
    "digits": DAYS.strftime("%Y%m%d").astype(int),
    "seconds": DAYS.as_unit("s").astype("int64"),
    "nanoseconds": DAYS.as_unit("ns").astype("int64") + 2**20,
    "eras": pd.Index(range(5, 21)),
    "months": pd.period_range("2020-01", periods=16, freq="M"),
}
SYMBOLS = [["NA", "000001", "null", "a,b"], [7203, 6758, 5, 10**12], ["é", "x y", "TRUE", "1e5"]]


def saved(suffix, write):
    def save(frame, stem):
        write(frame, path := stem.with_suffix(suffix))
        return path

    return save


def in_words(frame):
    """For formats that have no periods or zones."""
    typed = [n for n in frame if isinstance(frame[n].dtype, pd.PeriodDtype | pd.DatetimeTZDtype)]
    return frame.astype(dict.fromkeys(typed, str))


def indexed(frame):
    return frame.set_index(list(frame.columns[:2]))


def workbook(frame, path):
    large = [n for n in frame if frame[n].dtype.kind == "i" and frame[n].max() > 2**53]
    in_words(frame).astype(dict.fromkeys(large, str)).to_excel(path, index=False)


def folder(frame, path):
    path.mkdir()
    for name, part in (("a.parquet", frame[::2]), ("b", frame[1::2])):
        part.to_parquet(path / name, index=False)


CONTAINERS = {
    "indexed": lambda frame, _: indexed(frame),
    "categories": lambda frame, _: frame.astype(dict.fromkeys(frame.columns[:2], "category")),
    "objects": lambda frame, _: frame.astype(object),
    "Arrow": lambda frame, _: pa.Table.from_pandas(indexed(frame)),
    "Polars": lambda frame, _: pl.from_pandas(in_words(frame)),
    "Dask": lambda frame, _: dd.from_pandas(frame, npartitions=3),
    "CSV": saved(".csv", lambda frame, path: frame.to_csv(path, index=False)),
    "European CSV": saved(".csv", lambda frame, path: frame.to_csv(path, sep=";", decimal=",")),
    "gzipped TSV": saved(".tsv.gz", lambda frame, path: frame.to_csv(path, sep="\t", index=False)),
    "xlsx": saved(".xlsx", workbook),
    "JSON Lines": saved(
        ".jsonl",
        lambda frame, path: in_words(frame).to_json(
            path, orient="records", lines=True, date_format="iso"
        ),
    ),
    "Feather": saved(".feather", lambda frame, path: indexed(frame).to_feather(path)),
    "Parquet": saved(".parquet", lambda frame, path: indexed(frame).to_parquet(path)),
    "gzipped Parquet": saved(
        ".gz", lambda f, path: path.write_bytes(gzip.compress(f.to_parquet()))
    ),
    "folder": saved("", folder),
}


@settings(max_examples=10, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(st.data())
def test_every_container_gives_one_answer(data):
    random = np.random.default_rng(data.draw(st.integers(0, 999)))
    dates, symbols = (
        DATES[data.draw(st.sampled_from([*DATES]))],
        data.draw(st.sampled_from(SYMBOLS)),
    )
    keys = data.draw(
        st.sampled_from([["date", "symbol"], ["Timestamp", "Ticker"], ["asof", "permno"]])
    )
    frame = pd.MultiIndex.from_product([dates, symbols], names=keys).to_frame(index=False)
    numbers = random.normal([0, 0, 50], [1, 1, 5], (len(frame), 3)).round(4)
    frame[["y_pred", "y_true", "close"]] = np.where(
        random.random(numbers.shape) < 0.1, np.nan, numbers
    )
    frame["region"] = random.choice(np.array(["NA", "EU", None]), len(frame))
    frame = frame.sample(frac=0.9, random_state=random).reset_index(drop=True)
    signal, named = frame[[*keys, "y_pred", "region"]], {"date": keys[0], "symbol": keys[1]}
    options = {"card": "standard", "by": ["date", "symbol", "region"], **named}
    roles = {
        "data": (frame.drop(columns="close"), {}),
        "outcomes": (frame[[*keys, "y_true"]], {"data": signal}),
        "prices": (frame[[*keys, "close"]], {"data": signal}),
    }
    for role, (table, others) in roles.items():
        expected = mf.evaluate(**{role: table}, **others, **options)
        for name, convert in CONTAINERS.items():
            with tempfile.TemporaryDirectory() as scratch:
                held = convert(table, Path(scratch, "table"))
                try:
                    assert_same(mf.evaluate(**{role: held}, **others, **options), expected)
                except Exception as error:
                    error.add_note(f"{name} as {role}, with {dates[0]!r} and {symbols}")
                    raise
