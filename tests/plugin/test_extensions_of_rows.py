"""Formula functions, wrapped functions, paths and baselines."""

import itertools

import numpy as np
import pytest
from sklearn import metrics

import metricforge as mf


@pytest.fixture(scope="module")
def frame():
    rows = mf.datasets.make_predictions(dates=300, symbols=8).reset_index().dropna()
    rows = rows.sample(frac=0.9, random_state=0)
    return rows.assign(size=np.random.default_rng(0).uniform(1, 3, len(rows)))


@mf.function
def capped(x, /, *, limit: float = 3.0):
    return np.clip(x, -limit, limit)


@mf.function
def zscore(x, /, section):
    centred = section.demean(x)
    return centred / np.sqrt(section.mean(centred**2))


def test_a_function_serves_rows_and_metrics(frame):
    formulas = {
        "a": "max(capped(y_pred))",
        "b": "capped(sharpe, limit=0)",
        "c": "max(zscore(y_pred))",
    }
    result = mf.evaluate(
        frame, mf.Scorecard(formulas=formulas), plugins=[capped, zscore], limit=1e-4
    )
    scores = frame.groupby("date").y_pred.transform(lambda x: (x - x.mean()) / x.std(ddof=0))
    assert dict(result) == pytest.approx({"a": 1e-4, "b": 0, "c": scores.max()})
    assert mf.testing.check_plugin(capped) == ["mean_square_of_capped"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("capped(y_pred, 2)", "takes 1 operand"),
        ("capped(y_pred, limt=2)", "'limit'"),
        ("caped(y_pred)", "'capped'"),
    ],
)
def test_a_wrong_call_says_why(frame, formula, message):
    with pytest.raises(mf.MetricForgeError, match=message):
        mf.evaluate(frame, mf.Scorecard(formulas={"it": f"mean({formula})"}), plugins=[capped])


@pytest.mark.parametrize("weight", [None, "size"])
def test_a_wrapped_function_equals_the_built_in_metric_in_every_view(frame, weight):
    wrapped = mf.from_function(metrics.mean_absolute_error, better="lower", interval="scale")
    views = {"by": ["year", "symbol"], "rolling": 290, "ci": 0.9, "resamples": 20}
    rows = mf.evaluate(frame, [wrapped, "mae"], weight=weight, **views).to_frame()
    own, known = (
        rows[rows.metric == name][["value", "low", "high"]]
        for name in ("mean_absolute_error", "mae")
    )
    assert len(own) > 20 and own.low.notna().all()
    np.testing.assert_allclose(own, known, rtol=1e-9)


def test_a_wrapped_function_sees_date_order_and_refuses_weights_it_cannot_take(frame):
    last = mf.from_function(lambda y_true, y_pred: y_true[-1], name="last")
    expected = frame.sort_values("date").groupby("symbol").y_true.last()
    np.testing.assert_allclose(
        mf.evaluate(frame, last, by="symbol").table("symbol").loc["last"], expected
    )
    with pytest.raises(mf.MetricForgeError, match="takes no sample_weight"):
        mf.evaluate(frame, last, weight="size")


@mf.metric
def losing_run(bets=mf.paths("result")):
    return bets.maximum(bets.run(bets.values < 0))


@mf.metric
def bets_a_side(sides=mf.paths("sign_pred")):
    opens = sides.values != sides.previous(sides.values)
    return mf.ratio(sides.sum(np.ones(len(opens))), sides.sum(opens))


@mf.metric
def best_total(bets=mf.paths("result")):
    return bets.maximum(bets.cumsum(bets.values))


def by_loop(rows):
    paths = [own.sort_values("date") for _, own in rows.groupby("symbol")]
    results = [np.sign(own.y_pred) * own.y_true for own in paths]
    runs = [len(list(run)) for r in results for lost, run in itertools.groupby(r < 0) if lost]
    sides = sum(len(list(itertools.groupby(np.sign(own.y_pred)))) for own in paths)
    return [max(runs), len(rows) / sides, max(r.cumsum().max() for r in results)]


@pytest.mark.parametrize("stored", [False, True])
def test_paths_agree_with_a_loop(frame, stored, tmp_path):
    frame.sort_values("date").to_parquet(tmp_path / "rows.parquet", row_group_size=200)
    data = tmp_path / "rows.parquet" if stored else frame
    result = mf.evaluate(data, [losing_run, bets_a_side, best_total], by="year", block_rows=100)
    np.testing.assert_allclose(result.table().iloc[:, 0], by_loop(frame))
    for year, rows in frame.groupby(frame.date.dt.year):
        np.testing.assert_allclose(result.table("year")[str(year)], by_loop(rows))


def test_paths_of_one_instrument_and_their_laws(frame):
    alone = frame[frame.symbol == frame.symbol.iloc[0]]
    assert mf.evaluate(alone.drop(columns="symbol"), losing_run)["losing_run"] == by_loop(alone)[0]
    assert mf.testing.check_plugin(bets_a_side) == ["bets_a_side"]


def test_a_metric_may_waive_a_law():
    def symbols(bets=mf.paths("result")):
        return bets.sum(bets.first / bets.weights)

    with pytest.raises(mf.testing.BrokenLaw, match="the law 'copies'"):
        mf.testing.check_plugin(mf.metric(symbols))
    assert mf.testing.check_plugin(mf.metric(symbols, waives={"copies": "it counts symbols"}))
    with pytest.raises(mf.MetricForgeError, match="The laws are"):
        mf.metric(symbols, waives={"copy": ""})


def test_a_plugin_adds_a_baseline(frame):
    @mf.baseline
    def reversal(known_outcome):
        return -known_outcome

    result = mf.evaluate(frame, ["edge"], baseline="reversal", plugins=[reversal])
    before = frame.sort_values("date").groupby("symbol").y_true.shift()
    assert result["edge", "reversal"] == pytest.approx((-np.sign(before) * frame.y_true).mean())


@pytest.mark.parametrize("scale", [1, 0.25, -7, 1e9])
def test_a_fit_takes_any_numbers_as_labels(frame, scale):
    @mf.primitive
    def within(section, y_pred, *, label: mf.Column):
        return section.fit([], [label]).residual(y_pred)

    rows = frame.assign(code=frame.symbol.factorize()[0] % 3 * scale)
    result = mf.evaluate(
        rows, mf.Scorecard(formulas={"it": "std(within)"}), label="code", plugins=[within]
    )
    expected = rows.y_pred - rows.groupby(["date", "code"]).y_pred.transform("mean")
    assert result["it"] == pytest.approx(expected.std())


def test_the_plugin_check_covers_rules_and_baselines():
    fair = mf.position(lambda section, signal: section.demean(signal), name="fair")
    assert mf.testing.check_plugin(fair) == ["fair"]
    by_block = mf.position(lambda signal: signal - signal.mean(), name="by_block")
    neighbour = mf.baseline(lambda known_outcome: np.roll(known_outcome, 1), name="neighbour")
    for cheat in (by_block, neighbour):
        with pytest.raises(mf.testing.BrokenLaw, match="the law 'blocks'"):
            mf.testing.check_plugin(cheat)
