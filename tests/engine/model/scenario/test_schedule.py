import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadlens.engine.load.loops.backlog import Backlog
from loadlens.engine.load.requests.mix import MixShare, cycle_of
from loadlens.engine.model.run.records import Outcome
from loadlens.engine.model.scenario.scenario import Load, Stage
from loadlens.engine.model.scenario.schedule import NEVER_NS, Schedule
from loadlens.engine.model.scenario.span import lay_out

RATES = st.sampled_from([0.0, 0.5, 30.0, 777.7])
STAGES = st.builds(
    Stage,
    ramp=st.tuples(RATES, RATES),
    duration_s=st.sampled_from([0.1, 1.0, 2.35]),
    arrival=st.sampled_from(["constant", "poisson"]),
)


def schedule_of(**load):
    load = Load(**load)
    return Schedule(lay_out(load), load.seed, load.requests)


def dues(schedule):
    return schedule.due_ns(np.arange(schedule.total))


@given(st.lists(STAGES, min_size=1, max_size=4), st.integers(1, 4))
def test_workers_share_one_rising_schedule_exactly(stages, workers):
    schedule = schedule_of(stages=tuple(stages))
    whole = dues(schedule)
    assert (np.diff(whole) >= 0).all()
    assert ((whole >= 0) & (whole < schedule.end_ns)).all()
    assert schedule.due_ns(np.array([schedule.total])) == [NEVER_NS]
    for at_ns in (schedule.end_ns // 3 + 777, *schedule.edges_ns):
        assert schedule.count_before(at_ns) == np.searchsorted(whole, at_ns)
    cycle = cycle_of([3, 1])
    shares = [share for w in range(workers) for r in (0, 1) if (share := MixShare(cycle, [r], w, workers))]
    parts = [schedule.due_ns(share.indexes(np.arange(share.position(schedule.total)))) for share in shares]
    assert np.array_equal(np.sort(np.concatenate(parts)), whole)


def test_constant_and_ramped_due_times():
    assert dues(schedule_of(rate_per_s=30, duration_s=0.1)).tolist() == [0, 33_333_333, 66_666_667]
    assert dues(schedule_of(ramp=(0, 200), duration_s=1)) / 1e9 == pytest.approx(
        np.sqrt(np.arange(100) / 100)
    )
    counted = schedule_of(rate_per_s=10, warmup_s=1, requests=5)
    assert (counted.total, counted.end_ns) == (15, 1_500_000_000)


def test_poisson_gaps_are_exponential_and_seeded():
    def made(seed):
        return dues(schedule_of(rate_per_s=1000, duration_s=100, arrival="poisson", seed=seed))

    gaps_ms = np.diff(made(1)) / 1e6
    assert (gaps_ms.mean(), gaps_ms.std(), np.median(gaps_ms)) == pytest.approx((1, 1, np.log(2)), rel=0.02)
    assert np.array_equal(made(1), made(1))
    assert not np.array_equal(made(1)[:99], made(2)[:99])


@pytest.mark.parametrize("arrival", ["constant", "poisson"])
def test_a_new_rate_leaves_the_past_alone(arrival):
    before = schedule_of(ramp=(100, 300), duration_s=10, arrival=arrival)
    after = before.with_rate(5.0, 1000)
    past = before.count_before(5 * 10**9)
    assert np.abs(dues(after)[:past] - dues(before)[:past]).max() <= 1
    assert after.total - past == pytest.approx(5000, rel=0.05)


def test_an_hour_of_backlog_is_written_off_in_few_rows_with_exact_counts():
    schedule = schedule_of(steps=(10**6, 500_000), duration_s=1800.05)
    backlog = Backlog(schedule, MixShare(cycle_of([9, 1]), [0, 1], 0, 1), 0)
    rows = backlog.give_up(4000 * 10**9, 4000 * 10**9, Outcome.UNFINISHED)
    counts = rows["count"].astype(np.int64)
    assert len(rows) < 50_000
    assert counts[rows["due_ns"] < 1800.05e9].sum() == 1_800_050_000
    assert counts.sum() == schedule.total == 10 * counts[rows["request"] == 1].sum()
    assert backlog.due_ns == NEVER_NS
