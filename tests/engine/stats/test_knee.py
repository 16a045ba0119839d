from math import nan

from loadlens.engine.stats.knee import find_knee, find_plateau


def test_a_server_with_four_slots():
    throughput, latency = [50, 99, 196, 199, 198], [20, 20.2, 20.4, 40, 81]
    assert find_knee(throughput, latency) == 2
    assert find_plateau(throughput) == 2


def test_a_sweep_that_still_scales_has_neither():
    assert find_knee([50, 100, 200], [20, 20, 21]) is None
    assert find_plateau([50, 100, 200]) is None


def test_gaps_and_too_few_points():
    assert find_knee([50, nan, 200, 200, 0], [20, nan, 20, 40, nan]) == 2
    assert find_knee([], []) is None
    assert find_plateau([nan, 5]) is None
