"""Stalls, overload and limits: the counts add up, and the run holds the facts that findings rest on.

A busy machine can only add time, so times have lower bounds here. Who is blamed is tested on simulated runs.
"""

import asyncio
import http.server
import resource
import threading
import time

import numpy as np
import psutil
import pytest

from loadlens.engine.analysis.run.samples import samples
from loadlens.engine.analysis.run.timeline import timeline
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.runner.session.session import Session
from support.nginx import nginx
from support.scripted import OK, codes, measure, reply, running, scenario_for, scripted, wait_until

BOTH = pytest.mark.parametrize("transport", ["fast", "aiohttp"])


def worker_process():
    [worker] = [
        p for p in psutil.Process().children() if p.is_running() and "load.worker" in " ".join(p.cmdline())
    ]
    return worker


def good_for(per_s):
    """Serves one request after another, at this rate."""
    free_at = 0.0

    async def script(server, writer):
        nonlocal free_at
        free_at = max(free_at, time.perf_counter()) + 1 / per_s
        await asyncio.sleep(free_at - time.perf_counter())
        writer.write(OK)

    return script


async def freezes_from_1_to_2(server, writer):
    if 1 <= (age := time.perf_counter() - server.arrivals[0]) < 2:
        await asyncio.sleep(2 - age)
    writer.write(OK)


@BOTH
def test_a_frozen_server_shows_in_the_tail_and_at_its_due_time(transport):
    with scripted(freezes_from_1_to_2) as server:
        run = Session(scenario_for(server.url, {"rate": 200, "duration": 2.5}, transport)).execute()
    summary, lines = summarize(run), timeline(run)
    assert summary.requests.ok == len(server.requests) == 500
    assert summary.response_ms.p90 > 400 and summary.response_ms.p99 > 850
    assert np.nanmax(lines.pending.oldest_ms) > 700
    # The server counts from its first arrival, which is no later than the first reply.
    late_s = samples(run).response_ms[0] / 1000
    assert 0.5 < lines.latency.time_s[np.nanargmax(lines.latency.max_ms)] < 1.3 + late_s
    frozen = (lines.rates.time_s > 1.45 + late_s) & (lines.rates.time_s < 1.95)
    assert lines.rates.ok_per_s[frozen].max() == 0
    assert lines.rates.sent_per_s[frozen].mean() > 100


def test_a_closed_loop_records_the_time_in_which_it_sent_nothing():
    with scripted(freezes_from_1_to_2) as server:
        run = Session(scenario_for(server.url, {"concurrency": 1, "duration": 2.3})).execute()
    response, ticks = summarize(run).response_ms, run.data.series("ticks")
    assert response.p99 < response.max / 2 and response.max > 300
    assert ((ticks["sent"] == 0) & (ticks["oldest_ms"] > 100)).sum() >= 3


@BOTH
def test_a_paused_engine_blames_itself_and_invents_no_timeouts(transport):
    with scripted(reply(0.05, OK)) as server:
        scenario = scenario_for(server.url, {"rate": 100, "duration": 2}, transport, {"timeout": 0.7})
        with running(scenario, after_s=0.3) as (_, future):
            worker = worker_process()
            worker.suspend()
            time.sleep(1)
            worker.resume()
            run = future.result()
    summary = summarize(run)
    assert summary.requests.timeout == summary.requests.connection_error == 0
    assert summary.requests.ok + summary.requests.unsent == 200
    assert summary.requests.ok == len(server.requests)
    assert summary.limited_by == "engine"
    assert not codes(summary) & {"server_saturated", "connections_exhausted"}
    assert max(pause.duration_s for pause in run.info.pauses) > 0.9
    assert samples(run).paused.any()


@BOTH
def test_waiting_for_the_connection_cap_is_send_lag_and_not_service_time(transport):
    with scripted(reply(0.1, OK)) as server:
        limited = {"connections": 1, "timeout": 1}
        run = Session(scenario_for(server.url, {"rate": 100, "duration": 1.5}, transport, limited)).execute()
    summary = summarize(run)
    assert run.info.connection_cap == 1 and np.nanmean(run.data.series("ticks")["capped"][:15]) > 0.8
    assert summary.requests.ok + summary.requests.unsent == 150
    assert summary.send_lag_by_cause_ms["connection"].p50 > 3 * summary.service_ms.p50


def test_an_overloaded_server_is_credited_with_just_what_it_does():
    with scripted(good_for(1000)) as server:
        scenario = scenario_for(
            server.url, {"rate": 1500, "duration": 5}, "fast", {"connections": 200, "timeout": 1}
        )
        run = Session(scenario).execute()
    summary, rates = summarize(run), timeline(run).rates
    assert summary.requests.ok + summary.requests.unsent == 7500
    assert summary.requests.ok == len(server.requests)
    served_per_s = len(server.arrivals) / (server.arrivals[-1] - server.arrivals[0])
    assert 0.85 * served_per_s < summary.rate.completed < 1030
    assert np.median(rates.ok_per_s) == pytest.approx(served_per_s, rel=0.25)


@BOTH
def test_a_queue_in_the_server_is_service_time(transport):
    with scripted(good_for(28)) as server:
        scenario = scenario_for(
            server.url, {"rate": 200, "duration": 2}, transport, {"connections": 30, "timeout": 2}
        )
        service = summarize(Session(scenario).execute()).service_ms
    assert service.p50 > 0.9 * 30 / 28 * 1000 > 3 * service.min


@BOTH
def test_a_server_that_takes_one_connection_at_a_time(transport):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            time.sleep(0.005)
            self.wfile.write(OK.replace(b"1.1", b"1.0"))

    class Server(http.server.HTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            load = {"rate": 60, "requests": 40, "arrival": "poisson"}
            summary = measure(f"127.0.0.1:{server.server_port}", load, transport, engine={"workers": 2})
        finally:
            server.shutdown()
    assert summary.requests.ok == 40


def test_a_rate_below_the_worker_count_is_exact_and_even():
    with scripted() as server:
        load, engine = {"rate": 2, "duration": 1.1}, {"workers": 3, "raw": True}
        rows = Session(scenario_for(server.url, load, engine=engine)).execute().data.series("raw")
    assert sorted(rows["due_ns"]) == [0, 0.5e9, 1e9] and (rows["sent_ns"] >= rows["due_ns"]).all()
    assert len(server.requests) == 3


def test_running_out_of_descriptors_is_a_local_limit():
    with (
        scripted(reply(1, OK)) as server,
        running(scenario_for(server.url, {"rate": 100, "duration": 1.5})) as (_, future),
    ):
        worker_process().rlimit(resource.RLIMIT_NOFILE, (50, 50))
        summary = summarize(future.result())
    assert summary.requests.connection_error > 10
    assert summary.requests.ok + summary.requests.connection_error == 150
    assert "local_limit" in codes(summary)
    assert sum(error.count for error in summary.errors if error.local) == summary.requests.connection_error


def test_a_rate_that_falls_to_zero_is_plotted_as_zero():
    with scripted() as server:
        run = Session(scenario_for(server.url, {"steps": [400, 0], "duration": 1})).execute()
    rates = timeline(run).rates
    assert rates.time_s[-1] > 1.8
    assert rates.ok_per_s[-3:].tolist() == rates.target_per_s[-3:].tolist() == [0, 0, 0]
    assert [stage.requests.scheduled for stage in summarize(run).stages] == [400, 0]


def test_stages_that_end_within_a_tick_keep_their_rates_and_counts():
    with scripted() as server:
        summary = measure(server.url, {"steps": [40, 200, 600], "duration": 0.25})
    assert [(stage.rate.target, stage.requests.ok) for stage in summary.stages] == [
        (40, 10),
        (200, 50),
        (600, 150),
    ]
    assert summary.rate.target == 280


def test_far_too_much_load_keeps_memory_flat_and_every_request_counted():
    with nginx() as server:
        mix = [{"url": server.url, "name": "a", "weight": 3}, {"url": server.url, "name": "b"}]
        scenario = scenario_for(
            mix, {"rate": "1m", "duration": "forever"}, "fast", {"timeout": 1, "connections": 50}
        )
        with running(scenario, after_s=3) as (session, future):
            memory = worker_process().memory_info().rss
            session.stop()
            run = future.result(5)
    summary = summarize(run)
    assert memory < 120e6
    assert summary.status == "stopped"
    assert summary.requests.scheduled == pytest.approx(run.info.end_s * 1e6, abs=2)
    assert summary.requests.unsent > 1e6 * 0.5 < summary.requests.unfinished
    a, b = (part.requests.scheduled for part in summary.by_request)
    assert a == pytest.approx(3 * b, abs=4)
    assert summary.limited_by is not None


def test_a_saturated_engine_says_so():
    with nginx() as server:
        summary = measure(
            server.url, {"rate": 50_000, "duration": 1.5}, "aiohttp", {"timeout": 0.5, "connections": 20}
        )
    assert "engine_saturated" in codes(summary)
    assert summary.limited_by == "engine"
    assert summary.requests.scheduled == 75_000


def test_a_server_that_restarts_costs_only_the_requests_in_between():
    with (
        nginx() as first,
        running(scenario_for(first.url, {"rate": 200, "duration": 3})) as (session, future),
    ):
        psutil.Process(first.pid).kill()
        wait_until(lambda: session.run.data.series("ticks")["failed"].sum() > 20)
        with nginx(port=first.port):
            run = future.result()
    summary = summarize(run)
    assert summary.requests.ok + summary.requests.connection_error == 600
    assert summary.response_ms.count == summary.requests.ok
    assert "connection refused" in {error.cause for error in summary.errors}
    assert run.data.series("ticks")["failed"][-5:].sum() == 0
