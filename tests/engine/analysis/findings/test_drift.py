import random

import numpy as np
import pytest

from loadlens.engine.analysis.summary import describe_course, summarize
from loadlens.engine.model.run.run import EnginePause
from support.simulated import messages, simulate
from support.synthetic import make_run


def summary_of(median_ms, sigma=0.1, seed=0, **options):
    draw = random.Random(seed)
    options = {"rate_per_s": 100, "duration_s": 10.0} | options
    return summarize(simulate(lambda at_s: median_ms(at_s) * draw.lognormvariate(0, sigma) / 1000, **options))


@pytest.mark.parametrize(
    "options", [{}, {"sigma": 0.5}, {"waiting": 8}, {"rate_per_s": None, "concurrency": 2}]
)
@pytest.mark.parametrize(
    ("at_s", "before_ms", "after_ms"), [(5, 5, 20), (5, 20, 5), (1.5, 5, 20), (8.5, 5, 20)]
)
def test_a_step_is_told_with_its_time_and_size(at_s, before_ms, after_ms, options):
    summary = summary_of(lambda now_s: before_ms if now_s < at_s else after_ms, **options)
    [step] = summary.step_changes
    assert step.at_s == pytest.approx(at_s, abs=0.11)
    assert (step.before_ms, step.after_ms) == pytest.approx((before_ms, after_ms), rel=0.15)
    assert list(messages(summary)) == ["step_change"]
    assert describe_course(summary).startswith("steps from") and not summary.trend.drifting


def test_a_step_that_is_undone():
    summary = summary_of(lambda at_s: 30 if 3 < at_s < 6 else 10)
    assert [step.at_s for step in summary.step_changes] == [3, 6]
    assert list(messages(summary)) == ["step_change"]


def test_a_step_in_a_long_run_is_placed_to_the_second():
    times_s = np.arange(6000) / 5
    summary = summarize(
        make_run(np.where(times_s < 777, 5, 20) * np.random.default_rng(0).lognormal(0, 0.1, 6000), 5)
    )
    assert [step.at_s for step in summary.step_changes] == pytest.approx([777], abs=0.5)


@pytest.mark.parametrize(
    ("median_ms", "code", "course"),
    [
        (lambda at_s: 10 + 3 * at_s, "trend", "each second"),
        (lambda at_s: 50 - 3 * at_s, "trend", "each second"),
        (lambda at_s: 10 + 80 * 0.2**at_s, "not_warmed_up", "slow at first"),
        (lambda at_s: 50 if at_s < 2 else 10, "not_warmed_up", "slow at first"),
    ],
)
def test_a_slope_or_a_slow_start_is_no_step(median_ms, code, course):
    summary = summary_of(median_ms)
    assert (list(messages(summary)), summary.step_changes) == ([code], ())
    assert course in describe_course(summary)


@pytest.mark.parametrize(
    "median_ms",
    [lambda at_s: 1 + 0.4 * at_s, lambda at_s: 5 if at_s < 2 else 1, lambda at_s: 1 + 4 * (at_s > 5)],
)
def test_a_few_ms_count_on_a_quiet_machine_but_not_on_a_busy_one(median_ms):
    assert len(messages(summary_of(median_ms))) == 1
    assert list(messages(summary_of(median_ms, waiting=15))) == ["cpu_contention"]


def test_a_slow_leak_shows_beside_a_window_that_takes_a_little_of_the_core():
    assert list(messages(summary_of(lambda at_s: 20 + 0.5 * at_s, waiting=6))) == ["trend"]


def test_a_pause_of_ours_at_the_start_is_no_cold_server():
    summary = summary_of(lambda _: 5, info={"pauses": (EnginePause(0.0, 0.8, 0, 0),)})
    assert list(messages(summary)) == ["engine_stalled"]


@pytest.mark.parametrize(("rate_per_s", "sigma"), [(3, 1), (20, 0.3), (100, 1)])
def test_a_steady_server_raises_nothing(rate_per_s, sigma):
    for seed in range(12):
        summary = summary_of(lambda _: 30, sigma, seed, rate_per_s=rate_per_s)
        assert messages(summary).keys() <= {"few_samples"}
