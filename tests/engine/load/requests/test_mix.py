"""The order of a mix: exact proportions, and no request that always follows another."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadlens.engine.load.requests.mix import cycle_of
from support.scripted import measure, scripted


@given(st.lists(st.integers(0, 9), min_size=1, max_size=5).filter(any), st.integers(0, 99), st.integers(1, 6))
def test_every_round_and_every_workers_share_has_the_exact_proportions(weights, seed, stride):
    cycle, size = np.tile(cycle_of(weights, seed, stride), 30), sum(weights)
    for order in (cycle, *(cycle[worker::stride] for worker in range(stride))):
        order = np.resize(order, 20 * size)
        for one_round in order.reshape(20, size):
            assert np.bincount(one_round, minlength=len(weights)).tolist() == weights


@pytest.mark.parametrize("weights", [(1, 1, 1), (1, 1, 8), (2, 3, 5), (0.333, 0.333, 0.334)])
@pytest.mark.parametrize("stride", [1, 2])
def test_each_request_is_as_likely_as_another_to_follow_the_slow_one(weights, stride):
    cycle = cycle_of(weights, stride=stride)
    after_slow = np.roll(cycle, 1) == 0
    assert after_slow[cycle == 1].mean() == pytest.approx(after_slow[cycle == 2].mean(), abs=0.05)


def test_a_short_run_of_a_long_round_is_near_the_proportions():
    assert all(abs(cycle_of([0.333, 0.667], seed)[:128].sum() - 85) <= 2 for seed in range(20))


def test_the_seed_decides_the_order_that_arrives():
    def order(seed):
        with scripted() as server:
            mix = [{"url": server.url + name} for name in "abc"]
            measure(mix, {"concurrency": 1, "requests": 60, "seed": seed})
        return bytes(request[5] for request in server.requests)

    first = order(1)
    assert first == order(1) != order(2)
    assert sorted(first) == sorted(b"abc" * 20)
    assert b"ab" in first and b"ac" in first
