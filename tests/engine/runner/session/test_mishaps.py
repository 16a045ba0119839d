"""A worker that hangs, and runs that want the same file."""

from contextlib import suppress

import psutil
import pytest

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.errors import RunError
from loadlens.engine.model.run.run import RunInfo
from loadlens.engine.runner.session import workers
from loadlens.engine.runner.session.destination import Destination
from loadlens.engine.runner.session.session import Session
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
