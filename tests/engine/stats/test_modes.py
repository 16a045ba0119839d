import numpy as np
import pytest

from loadlens.engine.stats.histogram import Histogram
from loadlens.engine.stats.modes import find_modes
from support.distributions import gamma_twin_ms, two_humps_ms


def modes_of(values_ms):
    histogram = Histogram.of(np.round(np.asarray(values_ms) * 1e6).astype(np.int64))
    return find_modes(histogram.values_ns, histogram.counts)


@pytest.mark.parametrize("seed", range(20))
def test_twins_with_equal_statistics_differ_in_modes(seed):
    rng = np.random.default_rng(seed)
    fast, slow = modes_of(two_humps_ms(rng))
    assert fast.center_ns == pytest.approx(24e6, rel=0.03)
    assert slow.center_ns == pytest.approx(29.4e6, rel=0.03)
    assert fast.share == pytest.approx(0.52, abs=0.07)
    assert len(modes_of(gamma_twin_ms(rng))) == 1


@pytest.mark.parametrize("sigma", [0.02, 0.2, 0.5])
@pytest.mark.parametrize("seed", range(5))
def test_two_percent_fifty_times_slower(seed, sigma):
    values = np.random.default_rng(seed).lognormal(1, sigma, 10_000)
    values[:200] *= 50
    _, slow = modes_of(values)
    assert slow.share == pytest.approx(0.02, abs=0.001)


@pytest.mark.parametrize("rounding", [None, np.round, np.floor])
@pytest.mark.parametrize("shape", ["lognormal", "exponential", "uniform"])
def test_plain_distributions_have_one_mode(shape, rounding):
    single = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        size, scale = (200, 1000, 20_000)[seed % 3], (0.7, 2, 5, 20, 300)[seed % 5]
        arguments = {"lognormal": (0, 0.5), "exponential": (1,), "uniform": (0.2, 2)}[shape]
        values = scale * getattr(rng, shape)(*arguments, size)
        single += len(modes_of(rounding(values) if rounding else values)) == 1
    assert single >= 57


def test_millions_of_samples_do_not_turn_ripples_into_modes():
    rng = np.random.default_rng(1)
    values = np.concatenate([rng.lognormal(1, 0.4, 2_000_000), rng.normal(4, 0.1, 20_000)])
    assert len(modes_of(values)) == 1
    assert len(modes_of(np.round(values))) == 1


def test_rounded_values_keep_their_real_modes():
    rng = np.random.default_rng(2)
    modes = modes_of(np.round(np.concatenate([rng.exponential(1, 8000), rng.normal(40, 4, 2000)])))
    assert [round(mode.share, 2) for mode in modes] == [0.8, 0.2]
    assert len(modes_of(np.round(two_humps_ms(rng)))) == 2


def test_a_narrow_mode_beside_a_broad_one():
    rng = np.random.default_rng(3)
    modes = modes_of(np.concatenate([rng.normal(1, 0.01, 950), rng.lognormal(4, 0.5, 50)]))
    assert [round(mode.share, 2) for mode in modes] == [0.95, 0.05]
    assert modes[0].center_ns == pytest.approx(1e6, rel=0.02)


def test_degenerate_input():
    assert modes_of([]) == []
    assert modes_of([1, 50, 2]) == []
    assert [mode.share for mode in modes_of([5] * 100)] == [1]
    assert [mode.share for mode in modes_of([0] * 100 + [1] * 5)] == [1]
    assert [mode.share for mode in modes_of([5] * 100 + [50] * 100)] == [0.5, 0.5]
