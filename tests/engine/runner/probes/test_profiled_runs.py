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
from support.nginx import free_port
from support.planted import (
    NODE_SERVER,
    PYTHON,
    accepts,
    listening,
    logged_stalls,
    serving,
    started,
)
from support.scripted import scenario_for, wait_until


def profiled(port, load, **engine):
    return Session(scenario_for(f"127.0.0.1:{port}", load, engine={"profile": True} | engine)).execute()


def check_planted(run, windows_s, name):
    top = profile_of(run, windows_s).functions[0]
    assert (top.function.name, top.function.own) == (name, True)
    # The clocks agree: little of it lies outside these times.
    rest = profile_of(run, rest_of(run, windows_s))
    assert sum(each.total_s for each in rest.functions if each.function.name == name) < top.total_s / 2
    assert rest.idle_s > 0


def test_a_blocking_sleep_in_a_managed_async_server_behind_a_shell(tmp_path):
    log, out = tmp_path / "stalls", tmp_path / "run.llrun"
    command = ["sh", "-c", f"{shlex.join(PYTHON)} asyncio $0 {log} && true", "{{var port}}"]
    (tmp_path / "shop.toml").write_text(
        "[[request]]\nurl = 'http://127.0.0.1:{{var port}}/'\n[load]\nrate = 50\nduration = 2.5\n"
        f"[engine]\npacing = 'gentle'\nprofile = true\n[server]\ncommand = {json.dumps(command)}"
    )
    result = loadlens("run", tmp_path / "shop.toml", "--allow-commands", "--out", out, "--json")
    assert "opens the inspector" in " ".join(result.stderr.split())
    check_planted(run := open_run(out), logged_stalls(log, run), "refresh_prices")
    summary = summarize(run)
    [message] = [each.message for each in summary.findings if each.code in ("stalls", "not_profiled")]
    assert " in refresh_prices (stalling_server.py:" in message
    # A crowded machine may add short ones.
    start_s, end_s = max(summary.stalls.windows_s, key=lambda window_s: window_s[1] - window_s[0])
    listing = loadlens_json("profile", out, "--from", start_s, "--to", end_s)
    top = listing["functions"][0]
    assert (listing["profiler"], top["name"], top["line"]) == ("py-spy", "refresh_prices", 18)
    # One thread, and so no gap and no overlap where one py-spy took over from another.
    whole = profile_of(run, idle=True)
    assert (whole.duration_s, whole.total_s) == pytest.approx((2.5, 2.5), rel=0.2)


@pytest.mark.parametrize(
    ("command", "profiler", "name"),
    [
        ([*PYTHON, "plain"], "py-spy", "rebuild_index"),
        (["node", "--inspect-port=0", NODE_SERVER, "spins"], "node", "rebuildIndex"),
    ],
    ids=["python", "node"],
)
def test_a_server_that_spins(tmp_path, command, profiler, name):
    """By the times that the server noted: it may starve the engine too, and then no stall is blamed on it."""
    with serving(command, log := tmp_path / "stalls") as (server, port):
        run = profiled(port, {"rate": 50, "duration": 2.5})
        assert listening(server) == [port]
    assert run.info.profiling.profiler == profiler
    check_planted(run, logged_stalls(log, run), name)


def test_forked_workers_are_kept_apart():
    with serving([*PYTHON, "forks"]) as (master, port):
        wait_until(lambda: len(master.children()) == 2)
        whole = profile_of(profiled(port, {"rate": 20, "duration": 0.4}), idle=True)
    assert whole.total_s > 2.1 * whole.duration_s  # each of the three has the same thread id
    assert whole.idle_s > 0.5 * whole.duration_s  # at least the master, which only waits in main()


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
    """Both nodes want one port for their inspectors, as a cluster's processes do."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    node = ["node", f"--inspect-port={(wanted := free_port())}", NODE_SERVER, "spins"]
    with serving(node) as (a, port), serving(node) as (b, other), serving([*PYTHON, "plain"]) as (python, _):
        nodes = [a, b]
        with started(
            [sys.executable, "-c", PARENT, *(str(each.pid) for each in (a, b, python))], stdin=-1
        ) as parent:
            assert parent.stdout.readline()
            wait_until(lambda: all(set(listening(each)) - {port, other, wanted} for each in nodes))
            [helper] = parent.children()
            spies = wait_until(helper.children)
            parent.kill()
            wait_until(lambda: not any(map(is_running, (helper, *spies))))
        assert [listening(each) for each in nodes] == [[port], [other]]
        assert accepts(port) and all(map(is_running, (*nodes, python)))
        assert psutil.STATUS_STOPPED not in [each.status() for each in (*nodes, python)]
    assert not list(tmp_path.glob("loadlens-*"))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
