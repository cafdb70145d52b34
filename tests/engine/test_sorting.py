import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import rankdata

from metricforge.engine.groups import Groups, Segments
from metricforge.engine.section import Section

NEIGHBOURS = [1.0, np.nextafter(1.0, 2), np.nextafter(1.0, 0), -1.0, np.nextafter(-1.0, 0)]
EXTREMES = [0.0, -0.0, 5e-324, -5e-324, 1e308, -1e308, np.inf, -np.inf, np.nan]
rows = st.tuples(st.sampled_from(NEIGHBOURS + EXTREMES) | st.floats(), st.integers(0, 3))


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(rows, min_size=1, max_size=60))
def test_ranks_agree_with_scipy_even_where_only_the_last_bit_differs(pairs):
    values, codes = (np.array(column) for column in zip(*pairs, strict=True))
    with np.errstate(all="ignore"):  # as in a scan
        ranks = Section(Groups(codes, 4), None).rank(values)
    for code in set(codes):
        expected = rankdata(values[codes == code], nan_policy="omit")
        np.testing.assert_array_equal(ranks[codes == code], expected)


def test_a_heavy_group_does_not_swallow_a_light_one():
    values, codes = np.array([1.0, 2, 2, 1]), np.array([0, 0, 1, 1])
    shares = Section(Groups(codes, 2), np.array([1e18, 1e18, 0.25, 0.75])).rank_pct(values)
    assert shares.tolist() == [0.25, 0.75, 0.875, 0.375]


@pytest.mark.parametrize("low", [-1, 0])
def test_groups_of_one_length_keep_their_ties_and_near_ties_to_themselves(low):
    random = np.random.default_rng(0)
    table = random.integers(low, 2, (6, 70)) * (1 + random.integers(0, 3, (6, 70)) * 2.0**-52)
    table[2:4] = 1.0
    ranks = Section(Segments.of(np.full(6, 70)), None).rank(table.ravel())
    np.testing.assert_array_equal(ranks.reshape(6, 70), rankdata(table, axis=1))


def draw(kind, count, random):
    plain = random.normal(size=count)
    sometimes = random.random(count) < 0.05
    return {
        "distinct": plain,
        "few ties": np.where(sometimes, random.choice([0.0, -0.0, -1.0], count), plain),
        "many ties": plain.round(1),
        "extremes": np.where(sometimes, random.choice(NEIGHBOURS + EXTREMES[:-1], count), plain),
    }[kind]


@pytest.mark.parametrize("kind", ["distinct", "few ties", "many ties", "extremes"])
@pytest.mark.parametrize(
    "sizes", [[256] * 4, [300, 0, 257, 1, 90, 0], [255, 256, 250], [70_000, 3]]
)
@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_weight_stands_for_copies_of_its_row_in_every_order(kind, sizes, missing, weighted):
    random, groups = np.random.default_rng(1), Segments.of(np.array(sizes))
    values = draw(kind, sum(sizes), random)
    values[random.random(len(values)) < missing] = np.nan
    copies = random.integers(1, 4 if weighted else 2, len(values))
    section = Section(groups, copies + 0.0 if weighted else None)
    with np.errstate(all="ignore"):
        found = section.rank(values), section.rank_pct(values), section.top(values, share=0.3)
    assert np.isnan(np.array(found)[:, np.isnan(values)]).all()
    for group in np.flatnonzero(sizes):
        rows = np.flatnonzero((groups.codes == group) & ~np.isnan(values))
        every, firsts = np.repeat(values[rows], copies[rows]), copies[rows].cumsum() - 1
        ranks, last = (rankdata(every, method)[firsts] for method in ("average", "max"))
        tied = 2 * (last - ranks) + 1
        expected = ranks, (ranks - 0.5) / len(every), ((last - 0.7 * len(every)) / tied).clip(0, 1)
        np.testing.assert_allclose(np.array(found)[:, rows], expected, atol=1e-9)
