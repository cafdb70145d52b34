"""`where`, `signal` and `neutralize` equal the same work done to the frame beforehand."""

import numpy as np
import pandas as pd
import pytest
from book_loop import assert_book, assert_positions, close, evaluate, ledger, market, residuals

import metricforge as mf

BOOK = {"position": "rank", "hold": 3, "cost": 0.0005}
FILTERS = {
    "adv > 3e6": lambda f: f["adv"] > 3e6,
    "value > 3": lambda f: f["value"] > 3,  # a missing value does not match
    "sector != 'oil'": lambda f: f["sector"] != "oil",
    "region == 'east' or size > 0": lambda f: (f["region"] == "east") | (f["size"] > 0),
    "date >= '2021-12-01' and adv > 2e6": lambda f: (f["date"] >= "2021-12-01") & (f["adv"] > 2e6),
    "weekday != 2": lambda f: f["date"].dt.day_of_week != 2,
}


def mean_correlation(frame, column, method="pearson"):
    days = frame.groupby("date")
    return np.mean([day["y_pred"].corr(day[column], method) for _, day in days])


@pytest.mark.parametrize("where", FILTERS)
def test_rows_outside_the_universe_are_not_held(where):
    kept = market()[FILTERS[where]]
    result, lines = evaluate(market(), where=where, **BOOK), ledger(kept, **BOOK)
    assert_positions(result, lines)
    assert_book(result, lines)
    ranking = evaluate(market(), ["rank_ic"], where=where)
    close(ranking["rank_ic"], mean_correlation(kept, "y_true", "spearman"))


def test_a_filter_on_the_prediction_gives_each_model_its_own_universe():
    models = ["y_pred", "other"]
    result = evaluate(market(), y_pred=models, where="abs(y_pred) > 0.0015", **BOOK)
    for model in models:
        own = market().assign(y_pred=market()[model])
        lines = ledger(own[own["y_pred"].abs() > 0.0015], **BOOK)
        assert_positions(result, lines, model)
        assert_book(result, lines, model)


SIGNALS = {
    "-y_pred": lambda f: -f["y_pred"],
    "y_pred / adv + size / 1e9": lambda f: f["y_pred"] / f["adv"] + f["size"] / 1e9,
    "rank(y_pred) ** 2": lambda f: f.groupby("date")["y_pred"].rank() ** 2,
    "max(demean(y_pred), 0)": lambda f: (
        f["y_pred"] - f.groupby("date")["y_pred"].transform("mean")
    ).clip(lower=0),
}


@pytest.mark.parametrize("signal", SIGNALS)
def test_a_signal_is_made_within_the_universe(signal):
    book = BOOK | {"position": "linear"}
    kept = market().query("adv > 2e6").assign(y_pred=SIGNALS[signal])
    result = evaluate(market(), where="adv > 2e6", signal=signal, **book)
    assert_book(result, ledger(kept, **book))


@pytest.mark.parametrize("outcomes", ["all", "some"])
def test_a_lagged_signal(outcomes):
    frame = market().dropna(subset="y_pred")
    frame = frame.fillna({"y_true": 0.0}) if outcomes == "all" else frame
    lagged = frame.assign(y_pred=frame.groupby("symbol")["y_pred"].shift())
    result, lines = evaluate(frame, signal="previous(y_pred)", **BOOK), ledger(lagged, **BOOK)
    assert_positions(result, lines)
    assert_book(result, lines)


def exposed():
    frame = market()
    return frame.assign(
        twice=2 * frame["size"] + 1,
        level=3.0,
        is_oil=(frame["sector"] == "oil") * 1.0,
        industry=frame["sector"] + (frame["symbol"] < "S09").map({True: "1", False: "2"}),
    )


@pytest.mark.parametrize("weight", [None, "copies"])
@pytest.mark.parametrize(
    "exposures",
    [
        "size",
        "size value",
        "sector",
        "region",
        "sector region",
        "sector region size value",
        "size twice level",
        "sector is_oil industry size",
    ],
)
def test_neutralising_leaves_the_residual_of_least_squares(exposures, weight):
    frame, names = exposed(), exposures.split()
    expected = frame.assign(y_pred=residuals(frame, names, weight))
    result = evaluate(frame, neutralize=names, weight=weight, position="weights")
    assert_positions(result, ledger(expected, "weights"))
    copies = expected.loc[expected.index.repeat(expected[weight] if weight else 1)]
    copies = copies.reset_index(drop=True)
    result = evaluate(frame, ["ic", "rank_ic"], neutralize=names, weight=weight)
    close(result["ic"], mean_correlation(copies, "y_true"), "ic")
    tied = copies.assign(y_pred=copies["y_pred"].round(12))
    close(result["rank_ic"], mean_correlation(tied, "y_true", "spearman"), "rank_ic")


def test_the_stages_run_in_order():
    kept = market().query("adv > 2e6").assign(y_pred=SIGNALS["rank(y_pred) ** 2"])
    kept = kept.assign(y_pred=residuals(kept, ["sector", "size"]))
    book = {"position": "linear", "max_weight": 0.1, "rebalance": 2, "hold": 3, "cost": 0.001}
    stages = {"where": "adv > 2e6", "signal": "rank(y_pred) ** 2", "neutralize": ["sector", "size"]}
    assert_book(evaluate(market(), **stages, **book), ledger(kept, **book))


def test_models_that_abstain_on_different_rows_each_get_their_own_fit():
    frame, names = market(), ["sector", "size"]
    result = evaluate(frame, y_pred=["y_pred", "other"], neutralize=names, position="weights")
    for model in ("y_pred", "other"):
        own = frame.assign(y_pred=frame[model])
        assert_positions(result, ledger(own.assign(y_pred=residuals(own, names)), "weights"), model)


def test_the_units_of_an_exposure_do_not_matter():
    frame = market().assign(huge=market()["size"] * 1e12 + 1e13, tiny=market()["value"] * 1e-12)
    scaled = evaluate(frame, ["ic"], neutralize=["huge", "tiny"])
    close(scaled["ic"], evaluate(frame, ["ic"], neutralize=["size", "value"])["ic"])


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_a_signal_that_is_fully_explained_is_constant(scale):
    frame = market()
    frame = frame.assign(y_pred=scale * (0.3 * frame["size"] + (frame["sector"] == "oil") + 7))
    options = {"neutralize": ["sector", "size"], "position": "rank"}
    result = evaluate(frame, ["ic", "rank_ic", "turnover"], **options)
    found = result.to_frame().set_index("metric")
    assert found.loc[["ic", "rank_ic"], "value"].isna().all()
    assert found.loc[["ic", "rank_ic"], "note"].str.len().all()
    assert result["turnover"] == 0


@pytest.mark.parametrize("column", ["size", "value"])
def test_exposure_is_the_mean_correlation_with_a_column(column):
    frame, name = market().fillna({"y_true": 0.0}), f"exposure[{column}]"
    close(evaluate(frame, [name])[name], mean_correlation(frame, column))


def test_neutralising_removes_the_exposure():
    frame, names = market().fillna({"y_true": 0.0}), ["exposure[size]", "exposure[other]"]
    result = evaluate(frame, names, neutralize=["size"])
    assert abs(result["exposure[size]"]) < 1e-12
    left = frame.assign(y_pred=residuals(frame, ["size"]))
    close(result["exposure[other]"], mean_correlation(left, "other"))


def test_equal_residuals_in_different_sectors_stay_tied():
    frame = pd.DataFrame({"date": 1, "symbol": list("abcdef"), "sector": list("xxxyyy")})
    frame = frame.assign(y_pred=[1.0, 1, 2, 4, 4, 5], y_true=[0.01, -0.02, 0.03] * 2)
    result = evaluate(frame, neutralize=["sector"], position="rank")
    close(result.positions()["weight"], [-0.125, -0.125, 0.25] * 2)


def test_a_neutral_rank_does_not_depend_on_row_order_or_block_size():
    options = {"card": ["rank_ic"], "neutralize": ["sector", "region", "size", "value"]}
    expected = evaluate(market(), **options)["rank_ic"]
    close(evaluate(market(), block_rows=10, **options)["rank_ic"], expected)
    close(evaluate(market().sample(frac=1, random_state=0), **options)["rank_ic"], expected)


@pytest.mark.parametrize(
    ("name", "step", "asked", "as_groups"),
    [
        ("sector", 5, "sector", True),
        ("GICS_L2", 5, "GICS_L2", True),
        ("IndustryCode", 5.0, "IndustryCode", True),
        ("bucket", 5, "group(bucket)", True),
        ("bid", 5, "bid", False),
        ("sector_beta", 5, "sector_beta", False),
        ("industry", 0.3, "industry", False),
    ],
)
def test_codes_of_sectors_are_groups_and_not_sizes(tmp_path, name, step, asked, as_groups):
    frame = mf.datasets.make_predictions(symbols=12, dates=30).drop(columns="sector").reset_index()
    frame[name] = np.arange(len(frame)) % 3 * step
    means = frame.groupby(["date", name])["y_pred"].transform("mean")
    by_hand = mf.evaluate(frame.assign(y_pred=frame["y_pred"] - means), ["ic"])["ic"]
    frame.to_csv(tmp_path / "coded.csv", index=False)
    for data in (frame, tmp_path / "coded.csv"):
        found = mf.evaluate(data, ["ic"], neutralize=asked)["ic"]
        assert (abs(found - by_hand) < 1e-9) == as_groups
