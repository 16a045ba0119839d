"""`loadlens run` as a real process."""

import json
import os
import pty
import resource
import signal
import subprocess
import time

import psutil
import pytest

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.store.library import Library
from support.cli import COMMAND, environment, loadlens, loadlens_json
from support.nginx import free_port
from support.scripted import OK, reply, scripted, wait_until
from support.synthetic import make_run

URL = "http://127.0.0.1:9/"


def start(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": environment()} | options
    command = [*COMMAND, "run", *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, **options)


def gone(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(ended, processes))


def test_flags_override_a_file_and_the_summary_has_the_promised_keys(tmp_path, home):
    (tmp_path / "body.bin").write_bytes(b"\xff{{uuid}}")
    with scripted() as server:
        (tmp_path / "s.toml").write_text(
            f'[[request]]\nurl = "{server.url}"\nheaders = ["X-A: file", "X-B: file"]\n[load]\nconcurrency = 3\n'
        )
        summary = loadlens_json(
            *("run", "s.toml", "--rate", "0.1k", "--duration", "500 ms", "--warmup", "250ms", "--name", "n"),
            *("-H", "x-a: flag", "--body", "@body.bin", "--require", "errors<1%", "--tag", "t"),
            cwd=tmp_path,
        )
    assert len(server.requests) == 75
    assert server.requests[0].startswith(b"POST / ")
    assert server.requests[0].endswith(b"X-B: file\r\nx-a: flag\r\nContent-Length: 9\r\n\r\n\xff{{uuid}}")
    failures = ("http_error", "check_failed", "connection_error", "timeout", "unsent", "unfinished")
    assert summary["requests"] == {"scheduled": 50, "ok": 50} | dict.fromkeys(failures, 0)
    assert (summary["loop"], summary["duration_s"], summary["rate"]["target"]) == ("open", 0.5, 100)
    assert summary["requirements"] == [{"expression": "errors<1%", "value": 0, "met": True}]
    figures = {"count", "min", "mean", "stdev", "p50", "p90", "p95", "p99", "p99.9", "max", "at_least"}
    assert all(set(summary[key]) == figures for key in ("response_ms", "service_ms", "send_lag_ms"))
    assert [str(path) for path in home.iterdir()] == [summary["file"]]
    assert loadlens_json("report", "n") == summary
    assert loadlens_json("list")[0]["throughput"] == summary["rate"]["completed"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["ftp://127.0.0.1/"], "url"),
        ([URL, "--rate", "fast"], "rate"),
        ([URL, "--duration", "soon"], "duration"),
        ([URL, "-H", "X: a\r\nY: b"], "line break"),
        ([URL, "--rate", "5", "--concurrency", "2"], "two loads"),
        (["missing.toml"], "missing.toml"),
        ([URL + "{{env LOADLENS_UNSET}}"], "LOADLENS_UNSET"),
        ([URL, "--cacert", "missing.pem"], "missing.pem"),
    ],
)
def test_bad_input_names_its_cause(arguments, named, home):
    result = loadlens("run", *arguments, "--json", code=2)
    assert named in result.stderr
    assert result.stdout == ""
    assert not home.exists()


def test_an_unmet_requirement_exits_1():
    with scripted(reply(0.05, OK)) as server:
        result = loadlens("run", server.url, "--requests", 5, "--require", "p50<10ms", code=1)
    assert "p50<10ms" in result.stderr


def test_once_shows_both_sides_and_saves_nothing(home):
    with scripted() as server:
        result = loadlens("run", server.url + "{{counter}}", "--once")
    assert "GET /1 HTTP/1.1" in result.stdout
    assert "HTTP/1.1 200 OK" in result.stdout
    assert len(server.requests) == 1
    assert not home.exists()


@pytest.mark.parametrize(
    "ending", [signal.SIGINT, signal.SIGTERM], ids=["as a terminal does", "as timeout does"]
)
def test_out_is_replaced_only_by_a_complete_run(tmp_path, ending):
    out = tmp_path / "kept.llrun"
    make_run([1.0] * 10).data.save_as(out)
    before = out.read_bytes()
    assert "refused" in loadlens("run", f"127.0.0.1:{free_port()}", "--out", out, code=3).stderr
    with scripted() as server:
        with start(server.url, "--duration", "60s", "--out", out, "--json") as process:
            wait_until(lambda: len(server.requests) > 20)
            children = psutil.Process(process.pid).children(recursive=True)
            os.killpg(process.pid, ending)
            stopped = json.loads(process.communicate(timeout=20)[0])
        assert (process.returncode, stopped["status"]) == (130, "stopped")
        assert gone(children)
        assert out.read_bytes() == before
        assert loadlens_json("report", stopped["file"])["requests"]["ok"] > 15
        assert loadlens_json("run", server.url, "--requests", 3, "--out", out)["file"] == str(out)
    assert len(list(tmp_path.iterdir())) == 2
    assert summarize(Library().find(str(out))).requests.ok == 3


def test_sigkill_ends_the_load_and_loses_at_most_the_last_second():
    with scripted() as server, start(server.url, "--duration", "60s", "--workers", 2) as process:
        wait_until(lambda: len(server.requests) > 250)
        assert Library().scan().entries[0].info.status == "running"
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        killed_at, arrived = time.perf_counter(), len(server.requests)
        wait_until(lambda: gone(children), 5)
    assert len(children) == 2
    assert server.arrivals[-1] < killed_at + 2
    summary = loadlens_json("report", Library().scan().entries[0].path)
    assert summary["status"] == "interrupted"
    assert arrived - 100 <= summary["requests"]["ok"] <= len(server.requests)


def test_a_parent_that_hangs_changes_nothing():
    with scripted() as server, start(server.url, "--rate", 500, "--duration", 3, "--json") as process:
        wait_until(lambda: server.requests)
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: len(server.requests) > 1100)
        process.send_signal(signal.SIGCONT)
        summary = json.loads(process.communicate(timeout=30)[0])
    assert summary["requests"]["ok"] == 1500
    assert summary["response_ms"]["max"] < 1000


JUMPING_CLOCK = """
import time
real_ns = time.time_ns
time.time_ns = lambda: real_ns() + (7200 if real_ns() // 10**9 % 2 else -7200) * 10**9
time.time = lambda: time.time_ns() / 1e9
"""


def test_a_wall_clock_that_jumps_each_second_changes_nothing(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(JUMPING_CLOCK)  # loaded by the command and by its worker
    with scripted() as server:
        summary = loadlens_json("run", server.url, "--duration", 2.2, env={"PYTHONPATH": str(tmp_path)})
    assert (summary["requests"]["ok"], summary["duration_s"]) == (220, 2.2)
    assert summary["response_ms"]["max"] < 2000


def test_a_library_that_cannot_be_written_still_yields_the_run(tmp_path, home):
    home.write_text("a file where the folder should be")
    with scripted() as server:
        result = loadlens("run", server.url, "--requests", 5, "--json", code=3, cwd=tmp_path)
    assert "could not be written" in result.stderr
    assert summarize(Library().find(json.loads(result.stdout)["file"])).requests.ok == 5


def test_a_disk_that_fills_mid_run_loses_no_measurement():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    with (
        scripted() as server,
        start(server.url, "--rate", 1000, "--duration", 2, "--json", preexec_fn=limit_file_size) as process,
    ):
        output, errors = process.communicate(timeout=60)
    assert process.returncode == 3
    assert b"could not be written" in errors
    assert json.loads(output)["requests"]["ok"] == 2000


def test_two_instances_share_a_library():
    with scripted() as server:
        processes = [start(server.url, "--duration", 1, "--name", "same") for _ in range(2)]
        for process in processes:
            process.communicate(timeout=60)
    assert [entry.info.headline.requests for entry in Library().scan().entries] == [100, 100]


def test_a_terminal_gets_a_progress_line():
    ours, theirs = pty.openpty()
    with (
        scripted() as server,
        start(server.url, "--duration", 1.5, stderr=theirs, env=environment(TERM="xterm")) as process,
    ):
        process.communicate(timeout=60)
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert "of 1.5 s" in shown
    assert "/s ok" in shown
