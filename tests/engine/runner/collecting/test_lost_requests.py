"""When a worker or Loadlens itself dies, what was pending is `unfinished`, at its age."""

import asyncio
import subprocess

import numpy as np
import psutil
import pytest

from loadlens.engine.analysis.run.selection import Selection
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.run.records import Outcome, blank_rows
from loadlens.engine.store.run.binning import condensed
from loadlens.engine.store.run.run_file import open_run
from support.cli import COMMAND, environment, loadlens
from support.scripted import OK, codes, running, scenario_for, scripted, wait_until


async def hangs_after_50(server, writer):
    if len(server.requests) > 50:
        await asyncio.sleep(60)
    writer.write(OK)


def check_the_lost(run, rate=100):
    summary = summarize(run, require=["errors<1%", "errors<90%", "p99<10s"])
    assert summary.requests.ok == 50
    assert summary.requests.ok + summary.requests.unfinished == summary.response_ms.count
    assert -1 <= summary.requests.scheduled - run.info.end_s * rate <= 0.3 * rate
    assert summary.response_ms.max == pytest.approx((run.info.end_s - 0.5) * 1000, abs=350)
    assert "p99" in summary.response_ms.at_least
    assert [result.met for result in summary.requirements] == [False, True, False]
    assert "lost_requests" in codes(summary)
    return summary


def test_a_killed_command_leaves_those_in_flight_and_those_in_the_queue(tmp_path):
    path = tmp_path / "killed.llrun"
    with scripted(hangs_after_50) as server:
        flags = ["--rate", "100", "--duration", "60", "--connections", "20", "--raw", "--out", path]
        with subprocess.Popen(
            [*COMMAND, "run", server.url, *flags], env=environment(), stdout=subprocess.DEVNULL
        ) as process:
            try:
                wait_until(path.exists)
                followed = open_run(path)
                wait_until(lambda: len(followed.data.series("ticks")) >= 15)
                assert not summarize(followed).requests.unfinished
            finally:
                process.kill()
    run = open_run(path)
    assert run.info.status == "interrupted"
    summary = check_the_lost(run)
    assert summary.service_ms.count == len(server.requests) == 70
    wait_until(lambda: followed.info.status == "interrupted")
    assert summarize(followed).requests == summary.requests
    assert summarize(run, Selection(from_s=0.8, to_s=1.0)).requests.unfinished == 20
    assert len(run.data.series("raw")) == len(run.data.series("samples")) == summary.requests.scheduled
    ticks = run.data.series("ticks")
    assert ticks["count"][:15].tolist() == [10] * 15
    assert ticks["p50_ms"][8] > 600
    loadlens("report", path, "--require", "errors<1%", code=1)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_dead_worker_leaves_its_requests_unfinished(workers):
    with scripted(hangs_after_50) as server:
        scenario = scenario_for(
            server.url, {"rate": 100, "duration": 60}, "fast", {"connections": 20}, {"workers": workers}
        )
        with running(scenario) as (session, future):
            wait_until(lambda: session.progress().pending > 60)
            next(p for p in psutil.Process().children() if "load.worker" in " ".join(p.cmdline())).kill()
            run = future.result(20)
    assert run.info.status == "failed" and "worker process was killed" in summarize(run).findings[0].message
    assert check_the_lost(run).service_ms.count == len(server.requests) == 70
    assert check_the_lost(open_run(run.path))


def test_many_pending_requests_are_condensed_without_growing_older():
    rows = blank_rows(5000)
    rows["due_ns"], rows["request"] = np.arange(5000) * 100_000, np.arange(5000) % 2
    rows["outcome"], rows["sent_ns"][:1234] = Outcome.UNFINISHED, rows["due_ns"][:1234]
    few = condensed(rows)
    assert len(few) < 110
    assert few["count"][few["request"] == 1].sum() == 2500
    assert few["count"][few["sent_ns"] >= 0].sum() == 1234
    assert (np.sort(np.repeat(few["due_ns"], few["count"])) >= rows["due_ns"]).all()
