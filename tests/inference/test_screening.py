"""Screening many signals, against statsmodels, arch, pandas and brute force."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import metricforge as mf


def signals(count=12, real=3, dates=240, symbols=10, strength=0.12, shared=0.0, seed=0):
    random = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product(
        [pd.bdate_range("2020-01-01", periods=dates), range(symbols)], names=["date", "symbol"]
    )
    outcome, common = random.normal(size=(2, len(index), 1))
    noise = shared**0.5 * common + (1 - shared) ** 0.5 * random.normal(size=(len(index), count))
    values = noise + outcome * strength * (np.arange(count) < real)
    frame = pd.DataFrame(values, index, [f"mom_{i}" for i in range(count)])
    return frame.assign(y_true=0.01 * outcome)


def daily_results(frame):
    return np.sign(frame.filter(like="mom_")).mul(frame.y_true, axis=0).groupby("date").mean()


def test_a_pattern_names_the_models_and_never_the_outcome():
    frame = signals(count=3).rename(columns={"y_true": "mom_next"})
    assert mf.evaluate(frame, ["edge"], y_pred="MOM_*", y_true="mom_next").models == [
        "mom_0",
        "mom_1",
        "mom_2",
    ]
    with pytest.raises(mf.MetricForgeError, match=r"no column 'rev_\*'"):
        mf.evaluate(frame, ["edge"], y_pred="rev_*", y_true="mom_next")


def test_the_leaderboard_agrees_with_statsmodels_and_arch():
    from arch.bootstrap import StepM
    from statsmodels.stats.multitest import multipletests

    frame = signals(strength=0.2)
    board, days = (
        mf.evaluate(frame, ["edge"], y_pred="mom_*").leaderboard("edge"),
        daily_results(frame),
    )
    assert list(board) == ["model", "value", "low", "high", "p_value", "p_adjusted", "q_value"]
    np.testing.assert_allclose(board.value, days.mean().sort_values(ascending=False))
    np.testing.assert_allclose(board.q_value, multipletests(board.p_value, method="fdr_bh")[1])
    assert (board.p_value <= board.p_adjusted).all()
    assert (board.p_adjusted <= multipletests(board.p_value, method="holm")[1] + 1e-12).all()
    plain = stats.ttest_1samp(days[board.model], 0).pvalue
    assert np.abs(board.p_value - plain).max() < 0.15
    step = StepM(np.zeros(len(days)), -days, size=0.025, block_size=21, reps=1000, seed=0)
    step.compute()
    found = set(board.model[board.p_adjusted < 0.05])
    assert (
        found
        == set(step.superior_models)
        == set(board.model[board.low > 0])
        == {"mom_0", "mom_1", "mom_2"}
    )


def test_copies_cost_nothing_and_unseen_trials_do():
    frame = signals(count=1, strength=0.05)
    copies = frame.assign(**{f"mom_{i}": frame.mom_0 for i in range(1, 20)})
    board = mf.evaluate(copies, ["edge"], y_pred="mom_*").leaderboard()
    assert 0.001 < board.p_value[0] < 0.5
    assert board.p_adjusted[0] == pytest.approx(board.p_value[0], abs=0.02)
    alone, among = (
        mf.evaluate(frame, ["edge"], y_pred="mom_0").leaderboard(trials=n).iloc[0] for n in (1, 30)
    )
    assert among.p_adjusted == pytest.approx(1 - (1 - alone.p_value) ** 30)
    assert among.low < alone.low < alone.value


def test_a_kept_scan_a_new_one_and_a_file_give_one_leaderboard(tmp_path):
    frame = signals(count=45, dates=60)
    frame.iloc[::7, 3], frame["mom_5"] = np.nan, 1.0
    frame.to_parquet(tmp_path / "signals.parquet", row_group_size=200)
    kept, *others = (
        mf.evaluate(data, card, y_pred="mom_*").leaderboard("rank_ic")
        for data, card in [
            (frame, "ranking"),
            (frame, ["edge"]),
            (tmp_path / "signals.parquet", ["rank_ic"]),
        ]
    )
    assert kept.model.iloc[-1] == "mom_5" and kept.iloc[-1, 1:].isna().all()
    assert kept.iloc[:-1].notna().all(axis=None)
    for other in others:
        pd.testing.assert_frame_equal(kept, other)


def test_any_metric_with_a_chance_or_a_baseline_can_be_screened():
    @mf.metric(better="lower", chance=0.5)
    def misses(share=mf.mean("is_incorrect")):
        return share

    result = mf.evaluate(signals(strength=0.3), ["mse"], y_pred="mom_*")
    board = result.leaderboard(misses)
    assert board.value.is_monotonic_increasing and (board.p_adjusted < 0.05).sum() == 3
    with pytest.raises(mf.MetricForgeError, match="by chance"):
        result.leaderboard("mse")
    against = result.leaderboard("edge", baseline="mom_11").set_index("model")
    edges = daily_results(signals(strength=0.3)).mean()
    np.testing.assert_allclose(against.difference, edges[against.index] - edges["mom_11"])
    assert set(against.index[against.p_adjusted < 0.05]) == {"mom_0", "mom_1", "mom_2"}


@pytest.mark.parametrize("by", [None, "year"])
def test_a_gate_on_an_end_allows_for_all_the_models(by):
    frame = signals(count=60, real=0, seed=1)
    gate = {"metric": "edge", "min": 0, "on": "low"} | ({"by": by} if by else {})
    result = mf.evaluate(frame, mf.Scorecard(metrics=["edge"], gates=[gate]), y_pred="mom_*")
    assert (result.to_frame().low > 0).any() and not result.gates.passed.any()
    if by is None:
        lows = result.leaderboard("edge").set_index("model").low
        np.testing.assert_allclose(result.gates.value, lows[result.gates.model])


BRUTE_FORCE = {
    "sharpe": lambda days: days.mean() / days.std(),
    "max_drawdown": lambda days: (days.cumsum() - days.cumsum().cummax().clip(lower=0)).min(),
    "worst": lambda days: days.min(),
}


@pytest.mark.parametrize("metric", BRUTE_FORCE)
def test_overfitting_agrees_with_brute_force(metric):
    frame = signals(count=7, real=1, dates=101, strength=0.05)
    days, ranks = daily_results(frame), []
    blocks = np.array_split(np.arange(len(days)), 6)
    for chosen in itertools.combinations(range(6), 3):
        inside = np.isin(np.arange(len(days)), np.concatenate([blocks[b] for b in chosen]))
        best = BRUTE_FORCE[metric](days[inside]).idxmax()
        ranks.append(BRUTE_FORCE[metric](days[~inside]).rank()[best])
    card = mf.Scorecard(
        metrics=["sharpe"], formulas={"worst": {"formula": "min(daily_result)", "better": "higher"}}
    )
    found = mf.evaluate(frame, card, y_pred="mom_*").overfitting(metric, blocks=6)
    np.testing.assert_array_equal(found.ranks, ranks)
    assert found.probability == np.mean(np.array(ranks) / 8 <= 0.5)


def test_overfitting_refuses_what_it_cannot_do():
    result = mf.evaluate(signals(dates=10), ["edge"], y_pred="mom_*")
    for blocks, message in [(5, "even"), (40, "at most"), (12, "cannot be cut")]:
        with pytest.raises(mf.MetricForgeError, match=message):
            result.overfitting("edge", blocks)
    with pytest.raises(mf.MetricForgeError, match="two or more"):
        result.only("mom_0").overfitting("edge", 4)


def test_correlations_agree_with_pandas():
    frame = signals(count=4, shared=0.5)
    frame.iloc[::3, 1] = np.nan
    result, expected = (
        mf.evaluate(frame, ["edge"], y_pred="mom_*"),
        frame.filter(like="mom_").corr(),
    )
    pd.testing.assert_frame_equal(result.correlation(), expected)
    pd.testing.assert_frame_equal(result.correlation("result"), daily_results(frame).corr())
    apart = {n: frame[[n, "y_true"]].dropna().rename(columns={n: "y_pred"}) for n in expected}
    pd.testing.assert_frame_equal(mf.evaluate(apart, ["edge"]).correlation(), expected)


def test_many_models_go_down_the_page_and_share_their_notes():
    frame = signals(strength=0.3)
    frame.iloc[:, :-1] += 10
    result = mf.evaluate(frame, ["rank_ic", "edge"], y_pred="mom_*")
    table = repr(result).split("\n\n")[1]
    listed = [line.split()[0] for line in table.splitlines() if line.startswith("mom_")]
    assert listed == list(result.table().loc["rank_ic"].sort_values(ascending=False).index)
    assert sum("never change sign" in note for note in result.notes) == 1


def test_screen_says_how_many_survive(cli):
    frame = signals(strength=0.2)
    frame.assign(mom_2=-frame.mom_2).to_csv("signals.csv")
    arguments = (
        "screen",
        "signals.csv",
        "--y-pred",
        "mom_*",
        "--metric",
        "rank_ic",
        "--trials",
        "50",
    )
    text = cli(*arguments).stdout
    assert (
        "2 of 12 signals survive" in text and "50 trials" in text and "1 is reliably worse" in text
    )
    rows = json.loads(cli(*arguments, "--format", "json").stdout)
    assert rows[-1]["model"] == "mom_2" and rows[0]["p_adjusted"] < 0.05
    assert cli(*arguments, "--output", "board.csv").exit_code == 0
    assert list(pd.read_csv("board.csv").model) == [row["model"] for row in rows]


def test_a_member_of_a_family_can_be_screened():
    from sklearn.metrics import roc_auc_score

    frame = signals(count=3, dates=60).assign(y_true=lambda f: (f.y_true > 0) * 1)
    result = mf.evaluate(frame, y_pred="mom_*")
    best = result.leaderboard("roc_auc[1]").iloc[0]
    assert best.value == pytest.approx(roc_auc_score(frame.y_true, frame[best.model]))
    with pytest.raises(mf.MetricForgeError, match=r"no 'roc_auc\[2\]'"):
        result.leaderboard("roc_auc[2]")
