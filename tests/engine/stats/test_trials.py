import numpy as np
import pytest

from loadlens.engine.stats.trials import (
    Ratio,
    chance_difference,
    noise,
    one_way_anova,
    ratio_of_trials,
    trials_needed,
)


def verdicts(change):
    sides = np.random.default_rng(0).normal(10, 0.3, (1000, 2, 5))
    return [ratio_of_trials(list(before), list(after * change)).verdict() for before, after in sides]


def test_no_change_rarely_gives_a_verdict():
    assert sum(verdict in ("better", "worse") for verdict in verdicts(1.0)) <= 50


def test_a_tenth_is_found():
    assert verdicts(1.1).count("worse") >= 950
    assert verdicts(0.9).count("better") >= 950


@pytest.mark.parametrize(
    ("low", "high", "latency", "throughput"),
    [
        (0.96, 1.04, "same", "same"),
        (1.01, 1.04, "same", "same"),
        (1.01, 1.2, "worse", "better"),
        (0.7, 0.99, "better", "worse"),
        (0.9, 1.02, "inconclusive", "inconclusive"),
    ],
)
def test_verdicts(low, high, latency, throughput):
    ratio = Ratio((low * high) ** 0.5, low, high)
    assert (ratio.verdict(), ratio.verdict(higher_is_better=True)) == (latency, throughput)


def test_the_interval_is_welchs_on_logarithms():
    # Logarithms 0, 1, 2 against 3, 4, 5: the error is sqrt(2/3), and t is 2.776 at 4 degrees of freedom.
    ratio = ratio_of_trials(list(np.exp([0, 1, 2])), list(np.exp([3, 4, 5])))
    assert np.log([ratio.low, ratio.value, ratio.high]) == pytest.approx([0.733, 3, 5.267], abs=0.001)


def test_identical_trials():
    assert ratio_of_trials([2, 2, 2], [2, 2, 2]).verdict() == "same"
    assert ratio_of_trials([2, 2, 2], [3, 3, 3]).verdict() == "worse"


def test_noise():
    assert noise([9, 10, 12]) == pytest.approx(0.3)
    assert noise([9]) is None
    assert noise([0, 0]) is None


def test_single_runs_judged_by_three_repeats_rarely_differ():
    runs = np.random.default_rng(0).lognormal(0, 0.1, (1000, 5))
    alarms = sum(max(a / b, b / a) - 1 > chance_difference(repeats) for a, b, *repeats in runs)
    assert alarms <= 65


def test_trials_needed_would_settle_it():
    before, after = [9.5, 10, 10.5], [10.1, 10.6, 11.1]
    assert ratio_of_trials(before, after).verdict() == "inconclusive"
    assert trials_needed(before, after, 0.05) == 7
    assert trials_needed([1, 10, 100], [1, 10, 100], 0.05) is None


def test_anova():
    # F is 13.5 with 1 and 4 degrees of freedom.
    result = one_way_anova([[1, 2, 3], [4, 5, 6]])
    assert (result.p_value, result.explained) == pytest.approx((0.02131, 13.5 / 17.5), rel=1e-3)
    assert one_way_anova([[1, 1], [2, 2]]).p_value == 0
    for groups in ([], [[1, 2]], [[1], [2]], [[1, 1], [1, 1]]):
        assert one_way_anova(groups) is None
