"""The server's CPU and memory, read on its own machine through a real sshd."""

import os
import subprocess
import sys

import psutil
import pytest

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.errors import RunError
from loadlens.engine.runner.session.session import Session
from support.scripted import running, scenario_for, wait_until

# It spends 5 ms of CPU on each request.
SERVER = """
import socket, time
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
while True:
    connection = listener.accept()[0]
    while connection.recv(4096):
        until = time.process_time() + 0.005
        while time.process_time() < until:
            pass
        connection.sendall(b"HTTP/1.1 204 No Content\\r\\n\\r\\n")
"""


@pytest.fixture
def server():
    with subprocess.Popen([sys.executable, "-c", SERVER], stdout=subprocess.PIPE) as process:
        process.url = f"http://127.0.0.1:{int(process.stdout.readline())}/"
        yield process
        process.kill()


def watched(server, **engine):
    load = {"rate": 40, "duration": "forever"}
    return scenario_for(
        server.url, load, connection={"connections": 1}, engine={"watch_on": "alpha"} | engine
    )


def test_readings_land_on_the_runs_clock_and_a_lost_watch_does_not_end_the_run(machines, server):
    machines.skew("alpha", 3600)
    with (machines.folder / "alpha.sh").open("a") as script:
        script.write(f"echo $$ > {machines.folder}/relay.pid\n")
    with running(watched(server)) as (session, future):
        wait_until(lambda: len(session.run.data.series("server")) >= 2)
        psutil.Process(int((machines.folder / "relay.pid").read_text())).kill()
        ours = {"name": "ssh", "ppid": os.getpid()}
        wait_until(lambda: all(each.info != ours for each in psutil.process_iter(list(ours))))
        later_s = session.progress().elapsed_s + 0.5
        wait_until(lambda: session.progress().elapsed_s > later_s)
        session.stop()
        run = future.result()
    summary = summarize(run)
    assert run.info.status == "stopped" and run.info.server_name.endswith(f"({server.pid}) on alpha")
    assert 0.5 <= run.data.series("server")["at_s"][0] < run.info.end_s
    assert 2.5 < summary.server.cpu_ms_per_request < 10 and summary.server.processes[0].memory_bytes > 1e6
    assert [each.message[:23] for each in summary.findings if each.code == "watch_lost"] == [
        "The watch on alpha ende"
    ]


def test_a_server_that_cannot_be_watched_gets_no_load(machines, server):
    session = Session(watched(server, watch_pid=2**31 - 1))
    with pytest.raises(RunError, match="cannot be watched on alpha: no process has the id"):
        session.execute()
    with pytest.raises(RunError, match="cannot be watched on stranger: ssh failed"):
        Session(watched(server, watch_on="stranger")).execute()
    assert session.run is None
