import numpy as np
from metricforge_metrics.charts.thinning import STRETCHES, outline


def test_a_short_line_is_kept_whole() -> None:
    assert outline(np.arange(50.0)).tolist() == list(range(50))


def test_a_long_line_keeps_its_ends_and_its_spikes() -> None:
    line = np.random.default_rng(0).normal(size=100_003)
    line[[777, 54_321, 99_000]] = 50, -60, 40
    line[20_000:30_000] = np.nan
    kept = outline(line)
    assert {0, 777, 54_321, 99_000, 100_002} <= set(kept.tolist())
    assert len(kept) <= 2 * STRETCHES + 4
    assert np.isnan(line[kept]).any(), "the gap must stay a gap"
    assert (np.diff(kept) > 0).all()


def test_a_curve_keeps_its_detail_where_few_points_cover_most_of_its_width() -> None:
    recall = np.append(np.linspace(0, 1, 200), np.ones(1_000_000))
    assert set(range(200)) <= set(outline(1 - recall, recall).tolist())
