import numpy as np
import pytest

from loadlens.engine.stats.trend import fit_trend
from loadlens.engine.stats.warmup import find_warmup

TIMES = np.arange(100) / 10


def correlated(rng, correlation, size=100):
    noise = rng.normal(size=size)
    for i in range(1, size):
        noise[i] = correlation * noise[i - 1] + np.sqrt(1 - correlation**2) * noise[i]
    return noise


@pytest.mark.parametrize("seed", range(20))
def test_a_steady_rise_is_found_through_spikes(seed):
    rng = np.random.default_rng(seed)
    latency = 10 + TIMES + rng.normal(0, 0.5, 100)
    spikes = np.sort(rng.choice(100, 10, replace=False))
    latency[spikes] *= rng.uniform(3, 20, 10)
    line = fit_trend(TIMES, latency)
    assert line.drifting
    assert line.slope == pytest.approx(1, rel=0.1)
    assert line.intercept == pytest.approx(10, rel=0.1)
    assert line.slope_low < line.slope < line.slope_high
    assert list(line.spike_x) == list(TIMES[spikes])


def test_one_stall_is_no_trend():
    alarms = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        latency = rng.normal(10, 1, 100)
        start = rng.integers(0, 81)
        latency[start : start + 20] += np.linspace(2000, 100, 20)
        alarms += fit_trend(TIMES, latency).drifting
    assert alarms <= 5


@pytest.mark.parametrize(
    ("correlation", "sigma"), [(0, 0.3), (0.5, 0.3), (0.8, 0.2), (0.9, 0.2), (0.95, 0.1)]
)
def test_correlated_noise_is_no_trend_and_no_warm_up(correlation, sigma):
    series = [
        10 * np.exp(sigma * correlated(np.random.default_rng(seed), correlation)) for seed in range(200)
    ]
    assert sum(fit_trend(TIMES, latency).drifting for latency in series) <= 10
    assert sum(find_warmup(TIMES, latency) is not None for latency in series) <= 10


def test_a_drift_must_be_large():
    assert not fit_trend(TIMES, 10 + 0.05 * TIMES).drifting
    assert not fit_trend(TIMES, 10 + TIMES, min_change=20).drifting
    assert fit_trend(TIMES, 20 - TIMES).drifting
    assert fit_trend(TIMES, np.exp(TIMES / 3)).drifting


def test_a_long_series_with_gaps():
    times = np.arange(36_000) / 10
    latency = 5 + times / 360 + np.random.default_rng(0).normal(0, 1, len(times))
    latency[::7] = np.nan
    assert fit_trend(times, latency).slope == pytest.approx(1 / 360, rel=0.02)


def test_degenerate_series():
    assert fit_trend([], []) is None
    assert fit_trend(TIMES, np.full(100, np.nan)) is None
    assert fit_trend(np.ones(100), TIMES) is None
    flat = fit_trend(TIMES, np.full(100, 3.0))
    assert (flat.slope, flat.intercept, flat.drifting, len(flat.spike_x)) == (0, 3, False, 0)
    assert find_warmup([], []) is None
    assert find_warmup(TIMES, np.zeros(100)) is None


@pytest.mark.parametrize("seed", range(10))
def test_the_end_of_warm_up(seed):
    noise = np.random.default_rng(seed).lognormal(0, 0.05, 100)
    assert find_warmup(TIMES, np.where(TIMES < 2, 50, 10) * noise).end == pytest.approx(2, abs=0.25)
    assert 1.5 < find_warmup(TIMES, (10 + 40 * np.exp(-TIMES / 0.6)) * noise).end < 3
    assert find_warmup(TIMES, (50 - 4 * TIMES) * noise) is None
    assert find_warmup(TIMES, np.where((TIMES > 1) & (TIMES < 2), 500, 10) * noise) is None
