import numpy as np
import pandas as pd
import pytest

import metricforge as mf

HOURS = pd.date_range("2022-01-01", "2023-12-31", freq="h")


def sessions(*days, step):
    opens = pd.DatetimeIndex(days) + pd.Timedelta("9h30min")
    bars = pd.timedelta_range(0, "6h29min", freq=step)
    return pd.DatetimeIndex([start + bar for start in opens for bar in bars])


def on(dates, card=("sharpe",), **options):
    frame = pd.DataFrame(
        {"date": dates, "y_pred": 1.0, "y_true": np.sin(2.0 * np.arange(len(dates)) ** 2 + 4)}
    )
    return mf.evaluate(frame, card, **options)


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        (pd.bdate_range("2020-01-01", periods=300).delete([5, 50, 51]), 252),
        (pd.to_datetime(["2024-01-05", "2024-01-08"]), 252),
        (pd.bdate_range("2020-01-05", periods=90, freq="C", weekmask="Sun Mon Tue Wed Thu"), 252),
        (pd.date_range("2020-01-01", periods=30), 365),
        (pd.date_range("2020-01-01", periods=30, freq="W"), 52),
        (pd.to_datetime(["2024-01-31", "2024-02-29", "2024-03-28", "2024-04-30"]), 12),
        (pd.date_range("2020-01-01", periods=9, freq="QE"), 4),
        (pd.date_range("2020-01-01", periods=4, freq="YE"), 1),
        (pd.date_range("2020-01-01", periods=500, freq="h"), 8760),
        (pd.bdate_range("2020-01-05", periods=90, freq="C", weekmask="1111101"), 313),
        (sessions("2024-01-02", "2024-01-03", "2024-01-04", step="15min"), 6552),
        (sessions("2024-01-05", "2024-03-11", "2024-09-03", step="5min"), 19_656),
        (sessions(*pd.bdate_range("2024-01-01", periods=60), step="5min")[40:-60], 19_656),
        (sessions(*pd.date_range("2024-01-01", periods=9, freq="7D"), step="15min"), 26 * 52),
        (pd.bdate_range("2020-01-06", periods=2611)[::3], 365.25 / 4.2),
        (pd.bdate_range("2020-01-06", periods=2611)[::6], 365.25 / 8.4),
        (pd.date_range("2020-01-01", periods=50, freq="5D"), 365.25 / 5),
        (HOURS[HOURS.month == 1], 8760),
        (HOURS[(HOURS + pd.Timedelta(hours=2)).day_of_week < 5], 24 * 252),  # from Sunday evening
        (pd.date_range("2020-01-01", periods=50, freq="14D"), 365.25 / 14),
    ],
)
def test_periods_per_year_come_from_the_dates(dates, expected):
    assert on(dates).periods_per_year == pytest.approx(expected)


@pytest.mark.parametrize("eras", [[1, 2, 10], ["era1", "era2", "era10"]])
def test_eras_are_annualised_only_when_told(eras):
    assert "periods_per_year" in on(eras).to_frame()["note"][0]
    assert on(eras, periods_per_year=52)["sharpe"] < 0
    assert list(on(eras, by="date").table("date")) == ["1", "2", "10"]


@pytest.mark.parametrize(
    ("unit", "name"),
    [
        ("year", lambda d: str(d.year)),
        ("quarter", lambda d: f"{d.year}Q{d.quarter}"),
        ("month", lambda d: f"{d:%Y-%m}"),
        ("week", lambda d: f"{d:%G-W%V}"),
        ("weekday", lambda d: d.day_name()),
        ("day", lambda d: f"{d:%Y-%m-%d}"),
        ("hour", lambda d: str(d.hour)),
    ],
)
def test_periods_follow_the_local_clock_as_pandas_does(unit, name):
    dates = pd.date_range("1969-10-20", periods=900, freq="7h", tz="America/New_York")
    long = on(dates, ["edge"], by=unit, block_rows=100).to_frame().iloc[1:]
    assert (
        dict(zip(long["group"], long["n"], strict=True)) == dates.map(name).value_counts().to_dict()
    )


def test_ordered_categories_keep_their_order_and_numbers_sort_by_size():
    size = pd.Categorical(["small", "large", "mid"], ["small", "mid", "large"], ordered=True)
    frame = pd.DataFrame({"y_pred": 1, "y_true": 1, "size": size, "decile": [10, 9, None]})
    result = mf.evaluate(frame, ["edge"], by=["size", "decile"])
    assert list(result.table("size")) == ["small", "mid", "large"]
    assert list(result.table("decile")) == ["9", "10", "(missing)"]


@pytest.mark.filterwarnings("error")  # one day has no gaps between days to average
def test_the_hour_that_comes_twice_has_names_of_its_own():
    dates = pd.date_range("2020-11-01", periods=8, freq="30min", tz="America/New_York")
    names = list(on(dates, ["edge"], by="date").table("date"))
    assert names[3:5] == ["2020-11-01 01:30:00", "2020-11-01 01:00:00 (again)"]
    assert len(set(names)) == 8
