"""Formulas that read text, dates and options, against pandas."""

import numpy as np
import pandas as pd
import pytest

import metricforge as mf


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(3)
    days = pd.bdate_range("2019-11-01", periods=90) + pd.Timedelta("15h")
    index = pd.MultiIndex.from_product([days, list("ABCDEF")], names=["timestamp", "ticker"])
    frame = index.to_frame(index=False)
    return frame.assign(
        y_pred=random.normal(size=len(frame)),
        y_true=random.normal(0, 0.01, len(frame)),
        sector=np.tile(["tech", "tech", "oil", "oil", "bank", None], len(days)),
        spread=random.uniform(0, 0.001, len(frame)),
    )


def value(data, formula, **arguments):
    return mf.evaluate(data, mf.Scorecard(formulas={"it": formula}), **arguments)


CONDITIONS = {
    "sector == 'tech'": lambda f: f.sector == "tech",
    "'tech' != column('sector')": lambda f: (f.sector != "tech") & f.sector.notna(),
    "symbol in ['A', 'F']": lambda f: f.ticker.isin(["A", "F"]),
    "ticker not in ('A',)": lambda f: f.ticker != "A",
    "year >= 2020": lambda f: f.timestamp.dt.year >= 2020,
    "month in [1, 12] or quarter == 1": lambda f: f.timestamp.dt.month != 11,
    "weekday == 'Monday' or weekday == 4": lambda f: f.timestamp.dt.day_of_week.isin([0, 4]),
    "hour == 15 and date == '2020-01-02'": lambda f: f.timestamp == "2020-01-02 15:00",
    "'2019-12-02' < date <= '2020-01-31'": lambda f: f.timestamp.between(
        "2019-12-03", "2020-02-01"
    ),
    "date > '2020-01'": lambda f: f.timestamp >= "2020-02-01",
    "timestamp >= '2020-01-02 15:01'": lambda f: f.timestamp >= "2020-01-03",
}


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("stored", [False, True])
def test_conditions_pick_the_rows_that_pandas_does(frame, condition, stored, tmp_path):
    frame.to_parquet(tmp_path / "rows.parquet", row_group_size=100)
    data = tmp_path / "rows.parquet" if stored else frame
    found = value(data, f"sum(y_pred, where={condition})", block_rows=64)["it"]
    assert found == pytest.approx(frame.y_pred[CONDITIONS[condition](frame)].sum())


def test_a_column_hides_a_part_of_the_date(frame):
    assert value(frame, "max(year)")["it"] == 2020
    assert value(frame.assign(year=7), "max(year)")["it"] == 7


def test_a_column_is_meant_among_rows_where_a_metric_has_its_name(frame):
    assert value(frame.assign(turnover=3.0), "mean(turnover)")["it"] == 3


def test_formulas_read_options(frame):
    edge = (np.sign(frame.y_pred) * frame.y_true).mean()
    assert value(frame, "edge - cost", cost=0.25)["it"] == pytest.approx(edge - 0.25)
    assert value(frame, "edge - cost")["it"] == pytest.approx(edge)
    assert value(frame, "mean(fee)", fee="spread")["it"] == pytest.approx(frame.spread.mean())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("mean(sector > 'a')", "Text takes only"),
        ("mean(date > '2020-13-01')", "no date such as"),
        ("mean(date > 20200101)", "date in quotes"),
        ("mean(year > '2020')", "is a number"),
        ("mean(y_pred + 1 == 'a')", "only a column"),
        ("mean(y_pred in y_true)", "takes a list"),
        ("mean(secter == 'tech')", "sector"),
    ],
)
def test_bad_conditions_say_why(frame, formula, message):
    with pytest.raises(mf.MetricForgeError, match=message):
        value(frame, formula)


def test_the_note_counts_the_rows_that_a_formula_made_nan(frame):
    gappy = frame.assign(extra=frame.y_pred.where(frame.ticker != "A"))
    rows = value(gappy, "mean(log(extra), where=ticker != 'B')", by="year").to_frame()
    bad = gappy[(gappy.extra <= 0) & (gappy.ticker != "B")]
    counts = [len(bad), *bad.groupby(bad.timestamp.dt.year).size()]
    assert list(rows.note) == [f"left out {n} rows that its formula made NaN" for n in counts]
    assert list(value(gappy, "mean(fill(log(y_pred), 0) + extra)").to_frame().note) == [""]


def test_a_redefined_building_block_gets_a_note(frame):
    card = mf.Scorecard(metrics=["edge", "mse"], primitives={"result": "y_pred * y_true"})
    assert any("'edge' use the plugin's" in note for note in mf.evaluate(frame, card).notes)
