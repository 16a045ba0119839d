"""Who is blamed, on simulated servers: real ones are too noisy on a busy machine to try many seeds."""

import random

import pytest

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.run.records import UNKNOWN, Outcome
from loadlens.engine.model.run.run import EnginePause, ErrorCause
from support.simulated import messages, simulate

WORK_S = {
    "fixed": lambda draw, at_s: 0.02,
    "uneven": lambda draw, at_s: draw.uniform(0.016, 0.024),
    "log-normal": lambda draw, at_s: draw.lognormvariate(-4, 1.2),
    "freezes": lambda draw, at_s: 0.005 + sum(end - at_s for end in (3, 6.4, 8) if 0 < end - at_s <= 1),
    "slow": lambda draw, at_s: draw.expovariate(1 / 0.6),
    "two speeds": lambda draw, at_s: 1.5 if draw.random() < 0.4 else 0.002,
    "some hang": lambda draw, at_s: 100 if draw.random() < 0.1 else draw.expovariate(20),
    "hangs": lambda draw, at_s: 100,
    "hangs at 3 s": lambda draw, at_s: 100 if at_s > 3 else 0.005,
}
PAUSE = {"pauses": (EnginePause(1.0, 0.3, 0, 2),)}


def summary_of(work, seed=0, **options):
    draw = random.Random(seed)
    return summarize(simulate(lambda at_s: WORK_S[work](draw, at_s), seed=seed, **options))


def limit_of(*arguments, **options):
    return summary_of(*arguments, **options).limited_by


@pytest.mark.parametrize("work", ["log-normal", "slow", "two speeds", "some hang"])
@pytest.mark.parametrize("load", [{"rate_per_s": 100.0, "arrival": "poisson"}, {"ramp": (10.0, 500.0)}])
def test_a_server_with_no_queue_is_not_called_saturated_however_uneven(work, load):
    assert [limit_of(work, seed, timeout_s=2.0, **load) for seed in range(6)] == [None] * 6


@pytest.mark.parametrize(
    ("work", "slots", "per_s"), [("fixed", 4, 200), ("log-normal", 8, 212), ("slow", 30, 50)]
)
def test_a_server_pushed_past_its_capacity_is_named(work, slots, per_s):
    assert limit_of(work, slots=slots, rate_per_s=0.6 * per_s) is None
    assert limit_of(work, slots=slots, ramp=(10.0, 2.0 * per_s)) == "server"
    summary = summary_of(work, slots=slots, rate_per_s=2.0 * per_s)
    assert summary.limited_by == "server"
    assert not messages(summary).keys() & {"trend", "step_change", "multimodal", "connections_exhausted"}


@pytest.mark.parametrize("work", ["fixed", "uneven"])
@pytest.mark.parametrize(("slots", "cap", "rate_per_s"), [(4, 8, 260), (4, 7, 260), (1, 2, 90), (4, 30, 900)])
def test_a_queue_in_the_server_is_seen_through_the_cap(work, slots, cap, rate_per_s):
    for seed in range(3):
        summary = summary_of(work, seed, slots=slots, cap=cap, rate_per_s=rate_per_s, timeout_s=1.0)
        assert (summary.limited_by, summary.findings[0].code) == ("server", "server_saturated")
        assert "connections_exhausted" not in messages(summary)


@pytest.mark.parametrize("work", ["fixed", "uneven", "log-normal"])
@pytest.mark.parametrize("cap", [1, 4])
def test_a_cap_that_starves_a_server_with_room_is_named(work, cap):
    assert [limit_of(work, seed, cap=cap, rate_per_s=400, timeout_s=1.0) for seed in range(5)] == [
        "connections"
    ] * 5


def test_a_ramp_that_fills_the_server_and_then_the_cap_is_limited_by_the_server():
    assert limit_of("uneven", slots=4, cap=6, ramp=(50.0, 300.0), duration_s=10.0) == "server"


def test_the_advised_cap_follows_from_littles_law():
    summary = summary_of("fixed", cap=1, rate_per_s=500, timeout_s=1.0)
    assert "needs about 10," in summary.findings[0].message


@pytest.mark.parametrize("work", ["hangs", "hangs at 3 s"])
@pytest.mark.parametrize("load", [{"rate_per_s": 100, "cap": 8}, {"rate_per_s": 100}, {"concurrency": 8}])
def test_a_server_that_lets_everything_time_out_is_the_limit(work, load):
    summary = summary_of(work, timeout_s=1.0, duration_s=6.0, **load)
    assert summary.limited_by == "server"
    assert "no reply in time" in summary.findings[0].message
    assert not messages(summary).keys() & {"connections_exhausted", "step_change", "multimodal", "trend"}


@pytest.mark.parametrize("info", [{}, PAUSE])
def test_running_out_of_descriptors_is_the_machines_limit_though_it_keeps_the_engine_busy(info):
    def refuse_most(rows):
        refused = rows["due_ns"] % 5 > 0
        rows["outcome"][refused], rows["sent_ns"][refused] = Outcome.CONNECTION_ERROR, UNKNOWN

    errors = (ErrorCause("out of file descriptors", 4000, "Too many open files", local=True),)
    summary = summary_of("uneven", concurrency=20, busy=99, edit=refuse_most, info=info | {"errors": errors})
    assert summary.limited_by == "machine" and "ulimit -n" in summary.findings[0].message
    assert "engine_saturated" not in messages(summary)


def test_a_saturated_engine_hides_what_would_look_like_a_slow_server():
    summary = summary_of("fixed", slots=4, rate_per_s=400, busy=97)
    assert (summary.limited_by, list(messages(summary))) == ("engine", ["engine_saturated"])


@pytest.mark.parametrize(("rate_per_s", "limit"), [(100.0, "engine"), (400.0, "server")])
@pytest.mark.parametrize("start_s", [1.0, 2.2, 2.7])
def test_the_burst_after_our_own_pause_is_not_held_against_the_server(start_s, rate_per_s, limit):
    summary = summary_of(
        "fixed", slots=4, rate_per_s=rate_per_s, info={"pauses": (EnginePause(start_s, 1.0, 0, 2),)}
    )
    assert summary.limited_by == limit
    assert messages(summary).keys() == {"engine_stalled"} | (
        {"server_saturated"} if limit == "server" else set()
    )


@pytest.mark.parametrize(("cap", "limit"), [(1, "connections"), (5, "engine")])
def test_the_cap_is_blamed_after_our_own_pause_only_if_it_is_too_low_anyway(cap, limit):
    assert limit_of("fixed", cap=cap, rate_per_s=200, info=PAUSE) == limit


@pytest.mark.parametrize("duration_s", [6.9, 7.2, 7.6])
def test_a_server_that_has_caught_up_after_a_freeze_is_not_called_saturated(duration_s):
    summary = summary_of("freezes", rate_per_s=200.0, duration_s=duration_s)
    assert (summary.limited_by, list(messages(summary))) == (None, ["stalls"])


def test_a_closed_loop_is_told_what_it_omitted_unless_we_were_the_ones_who_paused():
    assert "sent nothing for 0.9 s" in messages(summary_of("freezes", concurrency=1))["coordinated_omission"]
    paused = summary_of("fixed", concurrency=1, info={"pauses": (EnginePause(1.0, 1.0, 0, 1),)})
    assert (paused.limited_by, messages(paused).keys() - {"few_samples"}) == ("engine", {"engine_stalled"})
