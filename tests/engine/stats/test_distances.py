import numpy as np
import pytest

from loadlens.engine.stats.distances import ks_distance


def counted(values):
    return np.unique(values, return_counts=True)


def test_the_gap_and_where_it_is():
    gap = ks_distance(counted([1, 2, 3, 4]), counted([3, 3, 5, 6, 7]))
    assert (gap.distance, gap.at, gap.first_share, gap.second_share) == pytest.approx((0.6, 4, 1, 0.4))


def test_scaling_by_the_median_removes_a_plain_slowdown():
    values = np.random.default_rng(0).lognormal(0, 0.2, 1000)
    assert ks_distance(counted(values), counted(2 * values)).distance > 0.9
    assert ks_distance(counted(values), counted(2 * values), scaled=True).distance == 0


def test_no_distance_without_data():
    assert ks_distance(counted([]), counted([1])) is None
    assert ks_distance(counted([0, 0, 1]), counted([1]), scaled=True) is None
