"""Whole runs against real servers with a planted stall."""

import json
import shlex
import sys

import psutil
import pytest

from loadlens.engine.analysis.profile.profile import profile_of, rest_of
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.runner.session.session import Session
from loadlens.engine.store.run.run_file import open_run
from support.cli import loadlens, loadlens_json
from support.planted import (
    NODE_SERVER,
    PYTHON,
    accepts,
    listening,
    logged_stalls,
    serving,
    started,
    wait_until,
)
from support.scripted import scenario_for

LOAD = {"rate": 100, "duration": 3.2}


def profiled(port, load=LOAD, **engine):
    return Session(scenario_for(f"127.0.0.1:{port}", load, engine={"profile": True} | engine)).execute()


def check_planted(run, log, name, file):
    stalls = logged_stalls(log, run)
    top = profile_of(run, stalls).functions[0]
    assert (top.function.name, top.function.own) == (name, True) and top.function.file.endswith(file)
    assert run.info.profiling.problem == ""
    rest = profile_of(run, rest_of(run, stalls))
    assert sum(each.total_s for each in rest.functions if each.function.name == name) < top.total_s / 2
    assert rest.idle_s > 0
    return top


def test_a_blocking_sleep_in_a_managed_async_server_behind_a_shell(tmp_path):
    log, out = tmp_path / "stalls", tmp_path / "run.llrun"
    script = f"{shlex.join(PYTHON)} asyncio $0 {log} && true"
    (tmp_path / "shop.toml").write_text(
        "[[request]]\nurl = 'http://127.0.0.1:{{var port}}/'\n[load]\nrate = 100\nduration = 3.2\n"
        f"[engine]\npacing = 'gentle'\nprofile = true\n[server]\ncommand = {json.dumps(['sh', '-c', script, '{{var port}}'])}"
    )
    result = loadlens("run", tmp_path / "shop.toml", "--allow-commands", "--out", out, "--json")
    assert "opens the inspector" in result.stderr
    run = open_run(out)
    assert check_planted(run, log, "refresh_prices", "stalling_server.py").line == 19
    start_s, end_s = logged_stalls(log, run)[0]
    listing = loadlens_json("profile", out, "--from", start_s, "--to", end_s)
    assert (listing["profiler"], listing["functions"][0]["name"]) == ("py-spy", "refresh_prices")
    # One thread, and so no gap and no overlap where one py-spy took over from another.
    whole = profile_of(run, idle=True)
    assert whole.total_s == pytest.approx(whole.duration_s, rel=0.1) and whole.duration_s == pytest.approx(
        3.2
    )


def test_a_node_server_that_spins(tmp_path):
    with serving(["node", "--inspect-port=0", NODE_SERVER, "spins"], log := tmp_path / "stalls") as (
        node,
        port,
    ):
        run = profiled(port)
        assert listening(node) == [port]
    assert run.info.profiling.profiler == "node"
    assert check_planted(run, log, "rebuildIndex", "stalling_server.js").line == 11


def test_forked_workers_are_kept_apart(tmp_path):
    with serving([*PYTHON, "forks"], log := tmp_path / "stalls") as (master, port):
        wait_until(lambda: len(master.children()) == 2)
        run = profiled(port, {"rate": 100, "duration": 1.2})
    top = profile_of(run, logged_stalls(log, run)).functions[0]
    assert top.function.name == "rebuild_index"
    whole = profile_of(run, idle=True)
    assert whole.total_s == pytest.approx(3 * whole.duration_s, rel=0.2)
    assert whole.idle_s > 0.8 * whole.duration_s  # the master, which only waits in main()


def test_the_run_goes_on_without_the_tool(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with serving([*PYTHON, "plain"]) as (_, port), started(["/bin/sleep", "100"]) as native:
        run = profiled(port, None, watch_pid=native.pid)
    summary = summarize(run)
    [message] = [each.message for each in summary.findings if each.code == "not_profiled"]
    assert message.startswith("The server was not profiled. sleep (") and "Install it: `sudo " in message
    assert (summary.requests.ok, profile_of(run)) == (5, None)


PARENT = """
import sys
from loadlens.engine.runner.probes.profiler import ServerProfiler
profiler = ServerProfiler(lambda: list(map(int, sys.argv[1:])), str, bool)
profiler.prepare(())
print(flush=True)
sys.stdin.read()
"""


def test_a_killed_loadlens_leaves_no_profiler_and_no_inspector(tmp_path, monkeypatch):
    """The cluster's processes all want Node's default port."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with (
        serving(["node", NODE_SERVER, "cluster"]) as (node, port),
        serving([*PYTHON, "plain"]) as (python, _),
    ):
        nodes = [node, *wait_until(lambda: len(node.children()) == 2 and node.children())]
        command = [sys.executable, "-c", PARENT, str(node.pid), str(python.pid)]
        with started(command, stdin=-1) as parent:
            assert parent.stdout.readline()
            wait_until(lambda: [len(set(listening(each)) - {port, 9229}) for each in nodes] == [1, 1, 1])
            [helper] = parent.children()
            spies = wait_until(helper.children)
            parent.kill()
            wait_until(lambda: not any(map(is_running, (helper, *spies))))
        assert [listening(each) for each in nodes] == [[port], [], []]
        assert accepts(port) and all(map(is_running, (*nodes, python)))
        assert psutil.STATUS_STOPPED not in [each.status() for each in (*nodes, python)]
    assert not list(tmp_path.glob("loadlens-*"))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
