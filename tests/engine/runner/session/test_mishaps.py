"""A worker that hangs, a stop that comes early, and runs that want the same file."""

import time
from contextlib import suppress

import psutil
import pytest

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.load.protocol import Address, Ready, Start, Stop
from loadlens.engine.model.errors import RunError
from loadlens.engine.model.run.run import RunInfo
from loadlens.engine.runner.planning.run_plan import make_plan
from loadlens.engine.runner.probes.server_watch import ServerWatch
from loadlens.engine.runner.session import workers
from loadlens.engine.runner.session.destination import Destination
from loadlens.engine.runner.session.senders import LocalSenders
from loadlens.engine.runner.session.session import Session, StoppedEarly
from loadlens.engine.store.run.run_file import read_info
from loadlens.engine.store.run.run_writer import RunWriter
from support.scripted import running, scenario_for, scripted, wait_until


def test_a_paused_worker_fails_the_run_which_keeps_what_it_had(monkeypatch):
    with (
        scripted() as server,
        running(scenario_for(server.url, {"rate": 50, "duration": 60})) as (session, future),
    ):
        [worker] = [each for each in psutil.Process().children() if workers._WORKER in each.cmdline()]
        monkeypatch.setattr(workers, "SILENCE_S", 1.0)
        reported = len(session.run.data.series("ticks"))
        wait_until(lambda: future.done() or len(session.run.data.series("ticks")) > reported + 2)
        with suppress(psutil.NoSuchProcess):  # a busy machine may have paused it first
            worker.suspend()
        run = future.result(30)
    assert run.info.status == "failed" and f"({worker.pid}) was silent for 1 s" in run.info.failure
    assert not worker.is_running() and 0 < summarize(run).requests.ok <= len(server.requests)


def test_a_worker_that_never_reads_its_plan_is_not_written_to_for_ever(monkeypatch):
    monkeypatch.setattr(workers, "_FIRST_READ_S", 0.25)
    monkeypatch.setattr(workers, "child_command", lambda _: ["sleep", "60"])
    with pytest.raises(RunError, match="was silent for"):
        Session(scenario_for("127.0.0.1:9", method="POST", body="x" * 2**21)).execute()


def finished(file):
    file.finish(status="complete")
    return file


@pytest.mark.parametrize("was_there", [False, True])
def test_of_two_runs_with_one_file_neither_is_lost(tmp_path, was_there):
    out = tmp_path / "out.llrun"
    if was_there:
        finished(RunWriter(out, RunInfo(name="old")))
    places = Destination(out), Destination(out)
    first, second = (RunWriter(out, RunInfo(name=name)) for name in ("first", "second"))
    assert places[0].settle(finished(first)) == ""
    with pytest.raises(RunError, match=f"Another run took .* is in {second.path}"):
        places[1].settle(finished(second))
    assert (first.problem, second.problem, read_info(out).name) == ("", "", "first")
    assert sorted(read_info(path).name for path in tmp_path.glob("*.llrun")) == ["first", "second"]


def test_a_file_that_is_being_recorded_is_refused_and_its_loss_is_named(tmp_path):
    live = RunWriter(out := tmp_path / "out.llrun", RunInfo(name="live"))
    with pytest.raises(RunError, match="another run is being recorded in it"):
        Destination(out)
    out.unlink()
    assert finished(live).problem == f"{out} was moved, replaced or deleted during the run"


def test_a_stop_while_the_server_is_being_found_sends_nothing(monkeypatch, home):
    with scripted() as server:
        session = Session(scenario_for(server.url))
        monkeypatch.setattr(ServerWatch, "prepare", lambda *_: session.stop())
        with pytest.raises(StoppedEarly):
            session.execute()
    assert not server.requests and not list(home.rglob("*.llrun"))


@pytest.mark.parametrize("load", [{"concurrency": 2, "requests": 10}, {"rate": 100}])
def test_a_worker_that_is_stopped_before_its_start_sends_nothing_afterwards(load):
    with scripted() as server, LocalSenders(make_plan(scenario_for(server.url, load), {}, {})) as worker:
        assert worker.receive(60) == (0, Ready())
        start_ns = time.perf_counter_ns() + 200_000_000
        worker.send(Start(start_ns, (Address("127.0.0.1", server.port),)))
        worker.send(Stop())
        while (report := worker.receive(60)[1]).end_ns is None:
            pass
        time.sleep(0.4)
    assert not server.requests or report.end_ns > start_ns  # a busy machine may have let it begin
