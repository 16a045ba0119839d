import numpy as np
import pytest

from loadlens.engine.stats.change_points import find_change_points


def indexes(levels, seed, sigma=0.03):
    noisy = np.array(levels) * np.random.default_rng(seed).lognormal(0, sigma, len(levels))
    return [step.index for step in find_change_points(noisy)]


@pytest.mark.parametrize("length", [6, 10, 30, 200])
def test_noise_has_no_steps(length):
    assert sum(bool(indexes([10] * length, seed, 0.1)) for seed in range(200)) <= 10


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([10] * 10 + [13] * 10, [10]),
        ([10] * 3 + [20] * 3, [3]),
        ([10] * 8 + [13] * 8 + [17] * 8, [8, 16]),
        ([10] * 20 + [13] * 4 + [10] * 20, [20, 24]),
        ([10] * 10 + [90] + [10] * 10, []),
        ([10] * 10 + [90], []),
        ([10] * 5 + [np.nan, 0] + [20] * 5, [7]),
    ],
)
def test_steps_are_placed(levels, expected):
    assert sum(indexes(levels, seed) == expected for seed in range(50)) >= 40


def test_a_step_among_few_values_does_not_pass_for_noise():
    assert sum(indexes([128] * 3 + [44] * 3, seed, 0.15) == [3] for seed in range(50)) >= 40


def test_levels_and_the_least_change():
    (step,) = find_change_points([10] * 5 + [12] * 5)
    assert (step.before, step.after) == pytest.approx((10, 12))
    assert find_change_points([10] * 5 + [10.2] * 5) == []
    assert find_change_points([10] * 10) == []
    assert find_change_points([]) == []
