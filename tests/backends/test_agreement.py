"""Every back end gives the values that the rows give in memory, however they are stored."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from backends.layouts import LAYOUTS, SMALL, in_memory, pieces, request, rows, write
from samples import assert_same, forward, long_form, momentum, panel, stock_prices

import metricforge as mf


@pytest.fixture(params=["streamed", "cluster"])
def back_end(request):
    return SMALL | {
        "client": request.getfixturevalue("client") if request.param == "cluster" else None
    }


@pytest.mark.parametrize("name", ["returns", "classes"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_card_and_a_plugin_on_every_layout(stored, back_end, layout, name):
    assert_same(mf.evaluate(stored[layout], **request(name), **back_end), in_memory(name))


def test_weighted_states_that_merge_across_dates(tmp_path, back_end):
    folder = write(tmp_path, [rows()], row_group_size=23)  # so many that a task takes several
    result = mf.evaluate(folder, **request("merged"), **back_end | {"block_rows": 4})
    assert_same(result, in_memory("merged"))
    assert result.table().loc[["echo", "long_memory"]].notna().all(axis=None)


def test_a_baseline_that_looks_back_and_later_analyses(stored, back_end):
    result, expected = (
        mf.evaluate(stored["by date"], **request("naive"), **back_end),
        in_memory("naive"),
    )
    assert_same(result, expected)
    pd.testing.assert_frame_equal(result.comparison(), expected.comparison(), rtol=1e-9)
    pd.testing.assert_frame_equal(result.daily(), expected.daily(), rtol=1e-9, check_dtype=False)


def test_a_long_table_whose_models_miss_whole_stretches(tmp_path, back_end):
    long = pd.concat([rows().assign(model="all"), rows()[1200:].assign(model="late")])
    folder = write(tmp_path, pieces(long.sort_values("date", kind="stable"), 150))
    options = {"card": "core", "model": "model", "baseline": "all", "resamples": 20}
    result, expected = mf.evaluate(folder, **options, **back_end), mf.evaluate(long, **options)
    assert_same(result, expected)
    pd.testing.assert_frame_equal(result.comparison(), expected.comparison(), rtol=1e-9)


def test_without_dates_files_follow_their_numbers(tmp_path, back_end):
    frame = rows()[["y_pred", "y_true"]]
    assert_same(mf.evaluate(write(tmp_path, pieces(frame, 110)), **back_end), mf.evaluate(frame))


@pytest.mark.parametrize("layout", ["by date", "unsorted"])
def test_a_key_repeated_in_another_file_is_found(tmp_path, back_end, layout):
    frame = rows().fillna({"y_true": 0.0})
    frame = frame if layout == "by date" else frame.sample(frac=1, random_state=1)
    folder = write(tmp_path, pieces(frame, 200))
    frame[500:501].to_parquet(folder / "part-99.parquet", index=False)
    with pytest.raises(
        mf.MetricForgeError, match=r"Repeated keys.*again at row \d+ of part-(99|2)\."
    ):
        mf.evaluate(folder, "core", **back_end)


def test_memory_on_a_cluster(client):
    shuffled = rows().sample(frac=1, random_state=0).set_index(["date", "symbol"])
    result = mf.evaluate(shuffled, **request("merged"), **SMALL, client=client)
    assert_same(result, in_memory("merged"))


@pytest.mark.parametrize("on_cluster", [False, True])
@pytest.mark.parametrize("ordered", [False, True])
def test_a_dask_frame(client, ordered, on_cluster):
    frame = rows().set_index("date") if ordered else rows().sample(frac=1, random_state=0)
    frame = frame if ordered else frame.assign(date=frame["date"].dt.strftime("%d/%m/%Y"))
    lazy = dd.from_pandas(frame, npartitions=9, sort=False)
    result = mf.evaluate(lazy, by="sector", **SMALL, client=client if on_cluster else None)
    assert_same(result, mf.evaluate(rows(), by="sector"))


def test_a_dask_frame_with_empty_partitions():
    lazy = dd.from_pandas(rows(), npartitions=9)
    late, none = (lazy[lazy["date"] > day] for day in ("2022-01-20", "2030-01-01"))
    assert_same(mf.evaluate(late, **SMALL), mf.evaluate(late.compute()))
    with pytest.raises(mf.MetricForgeError, match="no rows"):
        mf.evaluate(none)


def _real(horizon):
    prices = stock_prices()[:400]
    return long_form(y_pred=momentum(prices), y_true=forward(prices, horizon)).reset_index()


def _picks(horizon):
    frame = _real(horizon).assign(sector=lambda f: f["y_pred"] > 0.1)
    return frame[frame.groupby("date")["y_pred"].rank() > 16]


def _with_coins():
    frame = panel(120, 8).assign(date=lambda f: pd.date_range("2024", periods=120)[f.index // 8])
    return frame[(frame["symbol"] < "S03") | (frame["date"].dt.day_of_week < 5)].iloc[::3]


MEANINGS = {
    **{f"overlap {m}": (lambda m=m: _real(m), {}, m) for m in (5, 20, 63)},
    "picks": (lambda: _picks(1), {"by": ["symbol", "sector"]}, 1),
    "picks that overlap": (lambda: _picks(5), {"by": ["symbol", "sector"], "horizon": 5}, 5),
    "weekends": (_with_coins, {"by": "symbol", "horizon": 2}, 2),
    "weekly": (lambda: _real(20).assign(y_pred=lambda f: f["y_pred"][f.index % 100 < 20]), {}, 4),
    "prices": (
        lambda: _real(1).assign(y_true=lambda f: f["y_true"] + 1, y_pred=lambda f: f["y_pred"] + 1),
        {"outcome": "price", "horizon": 2, "baseline": "last_outcome", "resamples": 20},
        2,
    ),
    "scores": (lambda: _real(5).assign(y_true=lambda f: f["y_true"] + 1), {}, 5),
}


@pytest.mark.parametrize("name", MEANINGS)
@pytest.mark.parametrize("order", ["date", "symbol"])
def test_the_data_means_the_same_everywhere(tmp_path, back_end, name, order):
    make, options, horizon = MEANINGS[name]
    frame = make().sort_values(order, kind="stable")
    options |= {"card": mf.Scorecard(extends=["trading", "ranking"], options={"cost": 0.001})}
    folder, blocks = write(tmp_path, pieces(frame, len(frame) // 9)), len(frame) // 45
    result = mf.evaluate(folder, **options, **back_end | {"block_rows": blocks})
    expected = mf.evaluate(frame, **options)
    assert (result.horizon, result.notes) == (horizon, expected.notes)
    assert_same(result, expected)


def test_picks_and_gappy_prices_on_a_cluster(client):
    prices = stock_prices()[:400].mask(np.random.default_rng(0).random((400, 20)) < 0.1)
    options = {"card": "trading", "prices": prices, "by": "symbol", "cost": 0.001}
    picks = _picks(1).drop(columns="y_true")
    assert_same(
        mf.evaluate(picks, **options, **SMALL, client=client), mf.evaluate(picks, **options)
    )
