import numpy as np
import pytest

from metricforge.engine.selecting import Selector

NOISE = np.random.default_rng(0).normal(size=70_000)
VALUES = {
    "few": NOISE[:50],
    "many": NOISE,
    "ties": NOISE.round().astype(np.float32),
    "rising": np.sort(NOISE),
    "infinite": np.where(NOISE > 1, np.inf, NOISE),
}


@pytest.mark.parametrize("name", VALUES)
def test_each_place_has_the_value_that_sorting_gives(name):
    values = VALUES[name].copy()
    selector, count = Selector(values), len(values)
    places = [count // 2 - 1, count // 2, count // 10, count * 9 // 10, 0, count - 1, count // 2]
    assert [*map(selector.nth, places)] == np.sort(values)[places].tolist()
    np.testing.assert_array_equal(values, VALUES[name])
