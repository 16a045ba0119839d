"""Who is blamed, on simulated servers: real ones are too noisy on a busy machine to try many seeds."""

import heapq

import numpy as np
import pytest

from loadlens.engine.analysis.findings.limits import diagnose
from loadlens.engine.analysis.run.selection import select
from loadlens.engine.model.run.records import TICK_NS, TICK_S, Outcome, blank_rows
from loadlens.engine.model.run.run import Run, RunInfo, Stall
from loadlens.engine.model.scenario.scenario import Load
from loadlens.engine.model.scenario.schedule import Schedule
from loadlens.engine.model.scenario.span import lay_out
from loadlens.engine.store.recorder import Recorder
from loadlens.engine.store.run_writer import RunWriter

WORK_S = {
    "fixed": lambda random, count: np.full(count, 0.02),
    "log-normal": lambda random, count: random.lognormal(-4, 1.2, count),
    "freezes at 200/s": lambda random, count: (
        0.005
        + sum(
            np.where((left > 0) & (left <= 1), left, 0)
            for left in (end - np.arange(count) / 200 for end in (3, 6.4, 8))
        )
    ),
    "slow": lambda random, count: random.exponential(0.6, count),
    "two speeds": lambda random, count: np.where(random.random(count) < 0.4, 1.5, 0.002),
    "some hang": lambda random, count: np.where(
        random.random(count) < 0.1, 100, random.exponential(0.05, count)
    ),
}


def diagnosis(work, seed, slots=10_000, timeout_s=30.0, stalls=(), **load):
    """Of a server that works on `slots` requests at once, and queues the rest."""
    spans = lay_out(Load(**{"duration_s": 4.0} | load))
    schedule = Schedule(spans, seed)
    rows = blank_rows(schedule.total)
    due = rows["due_ns"] = rows["sent_ns"] = schedule.due_ns(np.arange(len(rows)))
    for stall in stalls:
        resumed_ns = (stall.start_s + stall.duration_s) * 1e9
        rows["sent_ns"][(due > stall.start_s * 1e9) & (due < resumed_ns)] = resumed_ns
    free_ns = [0] * slots
    for index, work_s in enumerate(WORK_S[work](np.random.default_rng(seed), len(rows))):
        rows["done_ns"][index] = done_ns = max(free_ns[0], int(rows["sent_ns"][index])) + int(work_s * 1e9)
        heapq.heapreplace(free_ns, done_ns)
    rows["outcome"][rows["done_ns"] > due + timeout_s * 1e9] = Outcome.TIMEOUT
    done = rows["done_ns"] = rows["first_byte_ns"] = np.minimum(rows["done_ns"], due + int(timeout_s * 1e9))
    info = RunInfo(
        name="run", loop="open", transport="fast", spans=spans, end_s=spans[-1].end_s, stalls=stalls
    )
    recorder = Recorder(RunWriter(None, info))
    recorder.add(rows)
    ticks = recorder.ticks(0, round(spans[-1].end_s / TICK_S))
    for tick in range(len(ticks)):
        end_ns = (tick + 1) * TICK_NS
        ticks["in_flight"][tick], ticks["backlog"][tick] = ((due < end_ns) & (done > end_ns)).sum(), 0
        ticks["target_per_s"][tick] = schedule.mean_rate_per_s(tick * TICK_S, (tick + 1) * TICK_S)
    recorder.write_all()
    recorder.file.finish(status="complete")
    return diagnose(select(Run(recorder.file)))


def limit_of(*arguments, **options):
    return diagnosis(*arguments, **options)[1]


@pytest.mark.parametrize("work", ["log-normal", "slow", "two speeds", "some hang"])
@pytest.mark.parametrize("load", [{"rate_per_s": 100.0, "arrival": "poisson"}, {"ramp": (10.0, 500.0)}])
def test_a_server_with_no_queue_is_not_called_saturated_however_uneven(work, load):
    assert [limit_of(work, seed, timeout_s=2.0, **load) for seed in range(6)] == [None] * 6


@pytest.mark.parametrize(
    ("work", "slots", "per_s"), [("fixed", 4, 200), ("log-normal", 8, 212), ("slow", 30, 50)]
)
def test_a_server_pushed_past_its_capacity_is_named(work, slots, per_s):
    assert limit_of(work, 0, slots, rate_per_s=0.6 * per_s) is None
    assert limit_of(work, 0, slots, rate_per_s=2.0 * per_s) == "server"
    assert limit_of(work, 0, slots, ramp=(10.0, 2.0 * per_s)) == "server"


@pytest.mark.parametrize(("rate_per_s", "blamed"), [(100.0, False), (400.0, True)])
@pytest.mark.parametrize("start_s", [1.0, 2.2, 2.7])
def test_the_burst_after_our_own_pause_is_not_held_against_the_server(start_s, rate_per_s, blamed):
    findings, limit = diagnosis("fixed", 0, 4, stalls=(Stall(start_s, 1.0, 0, 2),), rate_per_s=rate_per_s)
    assert limit == "engine"
    assert ("server_saturated" in {finding.code for finding in findings}) == blamed


@pytest.mark.parametrize("duration_s", [6.9, 7.2, 7.6])
def test_a_server_that_has_caught_up_after_a_freeze_is_not_called_saturated(duration_s):
    assert limit_of("freezes at 200/s", 0, rate_per_s=200.0, duration_s=duration_s) is None
