"""py-spy's traces, the user's code against libraries, and what counts as idle."""

import os
import sys
import sysconfig
import time
from types import SimpleNamespace

import msgspec
import psutil
import pytest

from loadlens.engine.host import profiling_rights
from loadlens.engine.runner.probes.profilers import py_spy
from loadlens.engine.runner.probes.profilers.python_code import PythonCall, PythonCode, is_idle
from loadlens.engine.runner.probes.profilers.reports import ProfileError
from support.planted import sampled, started
from support.scripted import wait_until

LOOP = "asyncio.runners:run asyncio.base_events:run_until_complete asyncio.base_events:run_forever"
ONCE = f"{LOOP} asyncio.base_events:_run_once"
UVICORN = "<module> main uvicorn.main:run uvicorn.server:run"
ASGI = f"{UVICORN} {ONCE} asyncio.events:_run uvicorn.protocols.http.h11_impl:run_asgi"
THREAD = "threading:_bootstrap threading:_bootstrap_inner threading:run"
HTTP = "socketserver:finish_request http.server:handle http.server:handle_one_request"
GUNICORN = "gunicorn:<module> gunicorn.arbiter:run gunicorn.arbiter:spawn_worker gunicorn.workers.sync:run"
WSGI = f"{GUNICORN} gunicorn.workers.sync:handle_request flask.app:wsgi_app"


def idle(path):
    """A library's calls are MODULE:FUNCTION. After `|` comes the line that the innermost is running."""
    calls, _, line = path.partition("|")
    return is_idle([PythonCall(name, ":" not in name) for name in calls.split()], line)


@pytest.mark.parametrize(
    "path",
    [
        f"{UVICORN} {ONCE} selectors:select",
        f"{UVICORN} asyncio.runners:run",
        f"runpy:_run_code <module> click.core:invoke serve {ONCE} selectors:select",
        f"<module> main aiohttp.web:run_app {ONCE} selectors:select",
        "<module> main | loop.run_forever()",
        "<module> main asyncio.base_events:run_forever asyncio.base_events:_run_once select | select.select([a])",
        "<module> socketserver:serve_forever selectors:select",
        f"{THREAD} serve socketserver:serve_forever selectors:select",
        "<module> flask.app:run werkzeug.serving:run_simple socketserver:serve_forever selectors:select",
        f"<module> socketserver:serve_forever {HTTP} socket:readinto",
        f"{THREAD} {HTTP} socket:readinto",
        "<module> serve socket:accept",
        f"{THREAD} concurrent.futures.thread:_worker | work_item = work_queue.get(block=True)",
        "threading:_bootstrap anyio._backends._asyncio:run queue:get threading:wait",
        f"{GUNICORN} gunicorn.workers.sync:wait | ret = select.select(self.wait_fds, [], [], timeout)",
        f"{THREAD} pymongo.periodic_executor:_run | time.sleep(self._min_interval)",
        "multiprocessing.resource_tracker:main | for line in f:",
        "<module> main threading:join threading:_wait_for_tstate_lock",
        "<module> main multiprocessing.process:join multiprocessing.popen_fork:wait multiprocessing.popen_fork:poll"
        " | pid, sts = os.waitpid(self.pid, flag)",
        "<module> main uvicorn.main:run uvicorn.supervisors.multiprocess:run threading:wait threading:wait",
        f"{THREAD} _obey | for line in sys.stdin.buffer:",
        "threading:_shutdown",
    ],
)
def test_waiting_for_work_is_idle(path):
    assert idle(path)


@pytest.mark.parametrize(
    "path",
    [
        f"{ASGI} handle | time.sleep(0.3)",
        f"{ASGI} handle | select.select([], [], [], 0.3)",
        f"{ASGI} handle subprocess:run subprocess:_communicate selectors:select",
        f"{ASGI} handle concurrent.futures._base:result threading:wait",
        f"{ASGI} handle requests.api:get http.client:_read_status socket:readinto",
        f"{ASGI} main threading:join",
        f"{ASGI} installed.shop:handle | time.sleep(0.3)",
        f"{UVICORN} asyncio.runners:run refresh | time.sleep(0.3)",
        f"{UVICORN} asyncio.runners:run installed.shop:refresh threading:wait",
        f"{UVICORN} {ONCE} | handle = self._ready.popleft()",
        f"{WSGI} view {ONCE} selectors:select",
        f"{WSGI} view queue:get threading:wait",
        f"{WSGI} django.db.backends.utils:execute psycopg.waiting:wait_selector selectors:select",
        f"flask.app:__call__ flask.app:dispatch_request view {ONCE} selectors:select",
        f"{THREAD} {HTTP} do_POST socket:readinto",
        f"{THREAD} {HTTP} do_GET | with lock:",
        f"<module> socketserver:serve_forever {HTTP} do_GET {ONCE} selectors:select",
        f"{THREAD} concurrent.futures.thread:_worker concurrent.futures.thread:run job socket:accept",
        f"{THREAD} refresher | time.sleep(3)",
        f"{THREAD} refresher queue:get threading:wait",
        f"{THREAD} redis.client:listen socket:readinto",
        "<module> serve answer subprocess:run subprocess:_communicate selectors:select",
        "<module> serve answer threading:join",
    ],
)
def test_work_and_waits_beneath_it_are_not(path):
    assert not idle(path)


def test_whose_code_a_file_is(tmp_path):
    (tmp_path / "app.py").write_text("pass  # time.sleep(1)\nselect.select([listener], [], [])\n")
    process = SimpleNamespace(
        pid=os.getpid(), cwd=lambda: str(tmp_path), cmdline=lambda: ["python", "app.py"]
    )
    code = PythonCode(process)
    own = ["/srv/shop/views.py", "app.py", "/srv/bin/serve.py", "loadlens/engine/demo/delays.py"]
    others = [f"{sysconfig.get_path('stdlib')}/json/encoder.py", psutil.__file__, "/srv/.venv/bin/uvicorn"]
    others += [
        "/usr/lib/python3/dist-packages/flask/app.py",
        "<frozen runpy>",
        "<string>",
        "asyncio/events.py",
    ]
    frames, _ = code.stack(tuple(("f", file, 1) for file in own + others))
    assert [frame.own for frame in frames] == [True] * len(own) + [False] * len(others)
    assert frames[1].file == str(tmp_path / "app.py")
    assert [code.stack((("<module>", "app.py", line),))[1] for line in (0, 1, 2, 3)] == [
        False,
        False,
        True,
        False,
    ]


def test_a_thread_that_has_ended_does_not_stay_in_its_stack():
    def event(phase, thread, at_ms, name, line=1):
        place = {"filename": "/srv/app.py", "line": line}
        return {"ph": phase, "tid": thread, "ts": at_ms * 1000, "name": name, "args": place}

    names = {1: ["thread (70): MainThread", "<module>"], 2: ["thread (71): T", "Thread._bootstrap", "gone"]}
    names[3] = ["thread (72): T", "Thread._bootstrap", "brief"]
    events = [event("B", thread, 100, name) for thread in names for name in names[thread]]
    events += [event("E", thread, 2100, name) for thread in names for name in reversed(names[thread])]
    timed = py_spy.read_trace(
        msgspec.json.encode(events), 50.0, 0.01, PythonCode(psutil.Process()), {71: 50.39}
    )
    assert {each.frames[-1].name: (each.at_s, each.duration_s) for each in timed} == {
        "<module>": pytest.approx((50.09, 2.0)),
        "gone": pytest.approx((50.09, 0.3)),
        "brief": pytest.approx((50.09, 0.01)),
    }


def test_costly_samples_are_taken_less_often():
    assert [py_spy.affordable_rate_per_s(50, share) for share in (0, 0.025, 0.05, 0.5)] == [100, 50, 25, 20]


THREADS = """
import sys, threading, time
def brief(): time.sleep(0.3)
print(flush=True)
sys.stdin.readline()
thread = threading.Thread(target=brief, name="hunter2")
thread.start(), thread.join(), print(time.monotonic(), flush=True)
sys.stdin.readline()
"""


def test_segments_join_up_and_hold_no_command_line_or_thread_name(monkeypatch):
    monkeypatch.setattr(py_spy, "FIRST_SEGMENT_S", 0.1)
    monkeypatch.setenv("PATH", os.defpath)
    ended_s = []

    def during(segments):
        os.write(process.stdin.fileno(), b"\n")
        ended_s.append(float(process.stdout.readline()))
        time.sleep(0.6)
        wait_until(lambda: segments)

    with started([sys.executable, "-c", THREADS, "--password", "hunter2"], stdin=-1) as process:
        process.stdout.readline()
        first, second, *_ = sampled(py_spy.record, process, during)
    assert first.to_s == second.from_s and b"hunter2" not in msgspec.json.encode([first, second])
    brief = [each for part in (first, second) for each in part.timed(0) if each.frames[-1].name == "brief"]
    assert brief[0].frames[-1].own and brief[-1].at_s + brief[-1].duration_s < ended_s[0] + 0.4


def test_a_refusal_names_the_remedy(tmp_path, monkeypatch):
    (stand_in := tmp_path / "py-spy").write_text(
        "#!/bin/sh\necho 'Permission Denied: Try running again' >&2; exit 1"
    )
    stand_in.chmod(0o755)
    monkeypatch.setattr(py_spy, "find_py_spy", lambda: str(stand_in))
    monkeypatch.setattr(profiling_rights, "ptrace_scope", lambda _: 1)
    with pytest.raises(ProfileError, match=r"may not read .*`\[server\]`.*sysctl kernel.yama.ptrace_scope=0"):
        sampled(py_spy.record, psutil.Process())
    monkeypatch.setattr(py_spy, "find_py_spy", lambda: None)
    with pytest.raises(ProfileError, match="pip install py-spy"):
        sampled(py_spy.record, psutil.Process())
