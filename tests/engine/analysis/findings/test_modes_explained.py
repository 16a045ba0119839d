"""Modes are named after what tells them apart, and one cause gives one finding."""

import random

import numpy as np
import pytest

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.run.records import HIT, MISS, Outcome
from loadlens.engine.model.run.run import EnginePause
from support.simulated import messages, simulate
from support.synthetic import make_run

SIZE = 2000
RANDOM = np.random.default_rng(0)
NOISE, SLOW = RANDOM.lognormal(0, 0.08, SIZE), RANDOM.random(SIZE) < 0.2
TIMES_S = np.arange(SIZE) / 200
DUE_NS = np.rint(TIMES_S * 1e9)


def found(latency_ms, columns=None, **info):
    return messages(summarize(make_run(latency_ms, 200, columns=columns, **info)))


def two_speeds(fast_ms=4, slow_ms=60, slow=SLOW):
    return np.where(slow, slow_ms, fast_ms) * NOISE


@pytest.mark.parametrize(
    ("columns", "info", "named"),
    [
        ({"status": 200 + 229 * SLOW, "outcome": SLOW * Outcome.HTTP_ERROR}, {}, "(status 429)"),
        ({"label": np.where(SLOW, MISS, HIT)}, {"split_header": "X-Cache"}, "(cache misses)"),
        (
            {"request": np.where(SLOW, 2, np.arange(SIZE) % 2)},
            {"request_names": ("a", "b", "find")},
            "(find)",
        ),
        ({"label": 3 + SLOW}, {"split_header": "Via", "labels": ("", "hit", "miss", "a", "b")}, "(Via: b)"),
        ({"connect_ns": np.where(SLOW, 55e6, -1)}, {}, "(on a new connection)"),
        ({"sent_ns": DUE_NS + 55e6 * SLOW * NOISE}, {}, "(sent late by Loadlens)"),
        ({"sent_ns": DUE_NS + 55e6 * SLOW * NOISE, "queued": SLOW}, {}, "(waited for a connection)"),
    ],
)
def test_the_trait_that_separates_two_modes_is_named(columns, info, named):
    message = found(two_speeds(), columns, **info)["multimodal"]
    assert named in message.split(", 2")[-1] and "Nothing" not in message
    assert ("cache" in message) == ("cache" in named)


def with_stalls(latency_ms):
    """The server stands still for 300 ms in every 2 s."""
    left_ms = 300 - 1000 * ((TIMES_S - 1) % 2)
    return np.where(left_ms > 0, np.maximum(latency_ms, left_ms + 4), latency_ms)


@pytest.mark.parametrize(
    ("columns", "info", "named"),
    [
        ({"request": SLOW}, {"request_names": ("list", "find")}, "(find, and requests that met a stall)"),
        ({"label": np.where(SLOW, MISS, HIT)}, {"split_header": "X-Cache"}, "(cache misses, and requests"),
        ({"connect_ns": np.where(SLOW, 55e6, -1)}, {}, "(on a new connection)"),
        ({"request": np.roll(SLOW, 1)}, {"request_names": ("list", "find")}, "Nothing that this run"),
    ],
)
def test_requests_that_a_stall_puts_into_a_mode_do_not_hide_its_trait(columns, info, named):
    said = found(with_stalls(two_speeds(4, 200)), columns, **info)
    assert "stalls" in said and named in said["multimodal"]


def test_traits_that_both_modes_share_explain_nothing():
    coin = np.random.default_rng(1).random((3, SIZE)) < 0.2
    columns = {
        "label": np.where(coin[0], MISS, HIT),
        "request": coin[1],
        "connect_ns": np.where(coin[2], 1e5, -1),
    }
    message = found(two_speeds(), columns, split_header="X-Cache", request_names=("a", "b"))["multimodal"]
    assert "Nothing that this run recorded" in message and "cache" not in message


def test_modes_that_come_in_stretches_are_told_by_their_time():
    spell = (TIMES_S > 4) & (TIMES_S < 4.6)
    assert "from 4 s to 4.6 s" in found(two_speeds(4, 30, spell))["multimodal"]
    assert list(found(two_speeds(4, 60, spell))) == ["stalls"]
    assert "stretches of time" in found(two_speeds(slow=TIMES_S % 2 > 1.6))["multimodal"]


def test_connections_opened_because_of_a_slow_spell_are_not_its_cause():
    slow = (TIMES_S > 4) & (TIMES_S < 4.6)
    assert (
        "from 4 s to 4.6 s"
        in found(two_speeds(4, 30, slow), {"connect_ns": np.where(slow, 1e5, -1)})["multimodal"]
    )


def test_connections_that_expire_together_are_still_the_cause():
    slow = TIMES_S % 0.5 > 0.42
    assert (
        "new connection"
        in found(two_speeds(slow=slow), {"connect_ns": np.where(slow, 1e5, -1)})["multimodal"]
    )


def test_connects_that_merely_reach_a_second_are_no_dropped_syns():
    assert "slow_connects" not in found(1100 * NOISE, {"connect_ns": np.linspace(1e6, 1.05e9, SIZE)})


def test_peaks_that_a_timer_puts_side_by_side_are_listed_but_raise_nothing():
    summary = summarize(make_run(RANDOM.integers(1, 6, SIZE) + 0.1 * NOISE, 200))
    assert (len(summary.modes), summary.findings) == (5, ())


@pytest.mark.parametrize("seed", range(5))
def test_the_first_tick_of_a_timer_is_no_mode_at_the_foot_of_a_wide_hump(seed):
    draw = np.random.default_rng(seed)
    work_ms = draw.exponential(16, SIZE)
    summary = summarize(
        make_run(np.maximum(work_ms, 1) + draw.uniform(0.3, 0.6, SIZE) * work_ms.clip(1, 2), 200)
    )
    assert ([mode.share for mode in summary.modes], messages(summary)) == ([1], {})


def test_a_few_fast_replies_that_stand_apart_from_a_wide_hump_are_a_mode():
    draw = np.random.default_rng(0)
    latency_ms = np.where(draw.random(SIZE) < 0.06, 1.5 * NOISE, 12 + draw.exponential(16, SIZE))
    assert found(latency_ms)["multimodal"].startswith("Two modes: 6.25% near 1.48 ms")


def test_a_finding_that_names_only_some_of_the_peaks_says_so():
    latency_ms = two_speeds(np.where(np.arange(SIZE) % 2, 1, 2))
    assert found(latency_ms)["multimodal"].startswith("Two modes stand out among 3 peaks: ")
    assert found(two_speeds())["multimodal"].startswith("Two modes: ")


def test_close_peaks_matter_if_a_label_separates_them():
    columns = {"label": np.where(SLOW, MISS, HIT)}
    assert found(two_speeds(0.1, 1)) == {}
    assert "(cache misses)" in found(two_speeds(0.1, 1), columns, split_header="X-Cache")["multimodal"]


@pytest.mark.parametrize("stalls", [[(4, 1)], [(2, 0.3), (5, 2)], [(n, 0.2) for n in range(10)]])
@pytest.mark.parametrize("arrival", ["constant", "poisson"])
def test_latencies_spread_by_a_stall_are_no_mode(stalls, arrival):
    draw = random.Random(0)

    def work_s(at_s):
        return draw.uniform(0.004, 0.02) + sum(
            start + length - at_s for start, length in stalls if start < at_s < start + length
        )

    summary = summarize(simulate(work_s, rate_per_s=200, duration_s=10.0, arrival=arrival))
    assert ([mode.center_ms < 20 for mode in summary.modes], list(messages(summary))) == ([True], ["stalls"])


@pytest.mark.parametrize("length_s", [0.15, 0.8])
def test_a_late_engine_is_one_finding(length_s):
    draw, pauses = random.Random(0), (EnginePause(2, length_s, 0, 1),)
    run = simulate(lambda _: draw.uniform(0.004, 0.006), rate_per_s=300, info={"pauses": pauses})
    assert list(messages(summarize(run))) == ["engine_stalled"]


@pytest.mark.parametrize("share", [0.3, 1])
def test_40_ms_in_the_transfer_hints_at_nagle(share):
    paused = np.random.default_rng(2).random(SIZE) < share
    latency_ms, head = NOISE + paused * (40 + 3 * NOISE), {"first_byte_ns": DUE_NS + NOISE * 1e6}
    assert list(found(latency_ms, head)) == ["delayed_ack"]
    assert "delayed_ack" not in found(latency_ms)  # the server took that long to start
    assert "delayed_ack" not in found(latency_ms, head | {"bytes_received": 5e6})
    assert "delayed_ack" not in found(latency_ms, head | {"connect_ns": 40e6})  # a round trip
    assert "delayed_ack" not in found(NOISE + 43 * NOISE**6, head)


@pytest.mark.parametrize(
    ("connect_s", "pauses", "named"),
    [(1.02, (), True), (3.05, (), True), (1.5, (), False), (1.02, (EnginePause(1, 1.02, 0, 5),), False)],
)
def test_connects_of_whole_seconds_point_to_the_listen_backlog(connect_s, pauses, named):
    connect_ns = np.where(np.arange(SIZE) % 40 == 7, connect_s * 1e9, 1e5)
    columns = {"connect_ns": connect_ns, "sent_ns": DUE_NS + connect_ns, "queued": 1}
    said = found(connect_ns / 1e6 + 2 * NOISE, columns, pauses=pauses, transport="fast", local_target=True)
    assert (list(said) == ["slow_connects"]) == ("slow_connects" in said) == named
    assert (f"50 of 2,000 connects took about {connect_s:.0f} s" in " ".join(said.values())) == named
