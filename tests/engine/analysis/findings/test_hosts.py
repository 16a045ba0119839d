"""Figures and findings by host, on made-up runs."""

import json

import numpy as np
import pytest
from msgspec.structs import replace

from loadlens.engine.analysis.compare.differences import differences_between, moved_canaries
from loadlens.engine.analysis.run.selection import Selection
from loadlens.engine.analysis.run.timeline import timeline
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.json_text import json_bytes
from loadlens.engine.model.run.environment import Environment
from loadlens.engine.model.run.run import EnginePause
from support.simulated import messages
from support.simulated_hosts import simulate_hosts


def test_the_parts_of_the_hosts_add_up():
    run = simulate_hosts([2, 2, 8], busy=[10, 20, 30])
    summary = json.loads(json_bytes(summarize(run)))
    assert summary["engine"]["hosts"][1] == {
        "name": "b",
        "workers": 1,
        "scheduled": 400,
        "cpu_percent": 20,
        "busy_percent": 20,
        "clock_offset_ms": 250,
        "clock_error_ms": 0.1,
    }
    parts = summary["by_host"]
    assert [part["response_ms"]["p50"] for part in parts] == pytest.approx([2, 2, 8], rel=0.1)
    assert sum(part["requests"]["ok"] for part in parts) == summary["requests"]["ok"] == 1200
    assert sum(part["rate"]["completed"] for part in parts) == pytest.approx(
        summary["rate"]["completed"], abs=0.01
    )
    assert [host.scheduled for host in summarize(run, Selection(from_s=1, to_s=2)).engine.hosts] == [100] * 3


@pytest.mark.parametrize(
    ("medians_ms", "odd", "usual"), [([2, 9], "b", "a"), ([2, 2, 9], "c", ""), ([9, 2, 9], "b", "")]
)
def test_a_host_with_other_latencies_is_named_once(medians_ms, odd, usual):
    [(code, message)] = messages(summarize(simulate_hosts(medians_ms))).items()
    assert code == "host_differs" and message.startswith(f"{odd} saw a median") and f"from {usual}" in message


def test_the_plot_of_cpu_has_a_line_for_each_of_a_few_hosts_and_one_for_many():
    def lines(*busy):
        run = simulate_hosts([2] * len(busy), busy=busy)
        return {each.host: each.busy_percent.max() for each in timeline(run).workers}

    assert lines(10, 20) == {"a": 10, "b": 20}
    assert lines(10, 20, 70, 5, 5) == {"busiest of 5 hosts": 70}


def test_a_host_with_a_longer_tail_is_named():
    def lose_packets(host, random, size):
        return 2 + 200 * (random.random(size) < 0.15 * host)

    assert messages(summarize(simulate_hosts([2, 2], draw_ms=lose_packets)))["host_differs"].startswith(
        "b saw a p95"
    )


@pytest.mark.parametrize("seed", range(4))
def test_equal_hosts_raise_nothing_however_wide_their_latencies(seed):
    def two_modes(host, random, size):
        return np.where(random.random(size) < (0.5, 0.95)[seed % 2], 1, 50) * random.lognormal(0, 0.5, size)

    assert "host_differs" not in messages(summarize(simulate_hosts([0] * 8, draw_ms=two_modes, seed=seed)))


def test_hosts_that_sent_unlike_requests_are_not_compared():
    assert "host_differs" not in messages(summarize(simulate_hosts([2, 9], own_requests=True)))


def test_a_saturated_host_is_named_and_its_latencies_are_not_blamed_on_its_route():
    summary = summarize(simulate_hosts([2, 9], busy=[10, 99]))
    said = messages(summary)
    assert (
        said["engine_saturated"].startswith("A worker on b was fully busy") and summary.limited_by == "engine"
    )
    assert "`--workers 2`, or add hosts" in said["engine_saturated"] and "host_differs" not in said


@pytest.mark.parametrize(
    ("address", "rivals"), [("10.0.0.9:80", "other programs"), ("[::1]:80", "the server or another")]
)
def test_only_a_host_that_has_the_server_is_said_to_share_cores_with_it(address, rivals):
    pause = EnginePause(worker=2, start_s=1, duration_s=0.3, in_flight=1)
    said = messages(
        summarize(simulate_hosts([2] * 4, waiting=[0, 25, 0, 0], address=address, pauses=(pause,)))
    )
    assert said["cpu_contention"].startswith(
        f"The engine on b spent 25% of the time waiting for a core held by {rivals}"
    )
    assert "on c was paused" in said["engine_stalled"] and "this machine" not in said["engine_stalled"]


@pytest.mark.parametrize(
    ("is_host", "server_name", "watch_on", "blamed"),
    [(False, "", "", False), (False, "app", "web", False), (False, "app", "", True), (True, "", "", True)],
)
def test_a_machine_that_only_followed_a_run_explains_no_change(is_host, server_name, watch_on, blamed):
    info = simulate_hosts([2, 2], server_name=server_name).info
    scenario = replace(info.scenario, engine=replace(info.scenario.engine, watch_on=watch_on))
    hosts = (replace(info.hosts[0], is_this_machine=is_host), info.hosts[1])
    before, after = (
        replace(
            info,
            scenario=scenario,
            hosts=hosts[::order],
            environment=Environment(host=power, facts={"power": power}, canaries={"empty_loop_ns": loop_ns}),
        )
        for order, power, loop_ns in ((1, "mains", 20), (-1, "battery", 40))
    )
    assert len(moved_canaries([before], [after])) == blamed
    assert [each.key for each in differences_between(before, after)] == ["power"] * blamed
    assert (before.sent_from, replace(before, hosts=()).sent_from) == ("a, b", "mains")


@pytest.mark.parametrize("pacing", ["precise", "gentle"])
def test_gentle_pacing_is_advised_only_to_a_run_without_it(pacing):
    run = simulate_hosts([2, 2], waiting=[0, 25], pacing=pacing)
    assert ("gentle" in messages(summarize(run))["cpu_contention"]) == (pacing == "precise")
