"""A connect that is stuck behind a full listen backlog delays its own request and no other."""

import socket
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.runner.session.session import Session
from support.scripted import OK, running, scenario_for, wait_until


@contextmanager
def short_backlog(pause_s):
    """At the tenth request the server stands still, and the kernel drops the SYNs that its backlog cannot hold."""
    served, awake, over = [], threading.Event(), threading.Event()
    awake.set()

    def serve(connection):
        with connection, suppress(OSError):
            while request := connection.recv(4096):
                served.append(request)
                if len(served) == 10:
                    awake.clear()
                    over.wait(pause_s)
                    awake.set()
                awake.wait()
                connection.sendall(OK)

    def accept():
        with suppress(OSError):
            while awake.wait():
                threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0), backlog=1) as listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}", served
        finally:
            over.set()
            listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize(
    ("transport", "load", "no_keepalive"),
    [
        ("fast", {"rate": 100, "requests": 60}, False),
        ("fast", {"rate": 100, "requests": 60}, True),
        ("fast", {"concurrency": 8, "duration": 1.3}, True),
        ("aiohttp", {"rate": 100, "requests": 60}, True),
    ],
)
def test_a_stuck_connect_delays_its_own_request_alone(transport, load, no_keepalive):
    with short_backlog(0.15) as (url, served):
        scenario = scenario_for(url, load, transport, {"no_keepalive": no_keepalive}, {"raw": True})
        run = Session(scenario).execute()
    rows = run.data.series("raw")
    assert summarize(run).requests.ok == len(rows) == len(served)
    stuck, lag_ns = rows["connect_ns"] > 0.9e9, rows["sent_ns"] - rows["due_ns"]
    assert 0 < stuck.sum() < len(rows)
    assert (lag_ns[stuck] >= rows["connect_ns"][stuck]).all()
    assert (lag_ns[~stuck] < 0.9e9).all()


def test_stop_leaves_those_that_are_connecting_unfinished():
    with short_backlog(60) as (url, _):
        scenario = scenario_for(url, {"rate": 100, "requests": 30})
        with running(scenario) as (session, future):
            wait_until(lambda: session.progress().elapsed_s > 0.5 and session.progress().pending >= 21)
            time.sleep(0.1)
            session.stop()
            summary = summarize(future.result())
    assert summary.requests.ok + summary.requests.unfinished == 30
    assert summary.service_ms.count < 20
