"""The server that gets the load is watched, all of it and nothing else."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil
import pytest

from loadlens.engine.host.processes import ProcessTree, find_listener
from loadlens.engine.host.server_processes import ServerProcesses
from loadlens.engine.runner.session.session import Session
from support.nginx import free_port
from support.planted import started
from support.scripted import scenario_for, scripted, wait_until

SERVER = """
import socket, sys
listener = socket.create_server((sys.argv[1], int(sys.argv[2])), reuse_port=True)
print(flush=True)
while True:
    connection = listener.accept()[0]
    while connection.recv(4096):
        connection.sendall(b"HTTP/1.1 204 No Content\\r\\n\\r\\n")
"""


@pytest.fixture
def start():
    with ExitStack() as stack:

        def started(host, port):
            command = [sys.executable, "-c", SERVER, host, str(port)]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(process.kill)
            assert process.stdout.readline()
            return process.pid

        yield started


def test_the_listener_is_the_one_at_the_address(start):
    port = free_port()
    first, second = start("127.0.0.1", port), start("127.0.0.2", port)
    hosts = ("127.0.0.1", "127.0.0.2", "127.0.0.3", "::ffff:127.0.0.2", "0.0.0.0", "::1")
    assert [find_listener(port, None, host) for host in hosts] == [first, second, None, second, first, None]


def test_servers_that_share_a_port_are_not_taken_for_their_shell(start):
    port = free_port()
    pids = start("127.0.0.1", port), start("127.0.0.1", port)
    assert find_listener(port, None) in pids


def test_a_run_watches_the_server_that_answered_and_that_gets_most(start, monkeypatch):
    port = free_port()
    first, second = start("127.0.0.1", port), start("127.0.0.2", port)
    mix = [{"url": f"127.0.0.1:{port}"}, {"url": f"127.0.0.2:{port}", "weight": 4}]
    assert Session(scenario_for(mix)).execute().info.server_name.endswith(f"({second})")
    found = [(0, 0, 0, "", (host, 0)) for host in ("127.0.0.3", "127.0.0.1", "127.0.0.2")]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: found)
    assert Session(scenario_for(f"localhost:{port}")).execute().info.server_name.endswith(f"({first})")


def test_a_server_within_loadlens_is_neither_watched_nor_profiled():
    with scripted() as server:
        run = Session(scenario_for(server.url, engine={"profile": True})).execute()
    assert (run.info.server_name, run.info.profiling.has_stacks) == ("", False)
    assert "a process of its own" in run.info.profiling.problem


STARTS_LOADLENS = (
    """
import subprocess, sys
subprocess.run([sys.executable, "-c", """
    + repr("""
import os, subprocess, sys
from loadlens.engine.host.server_processes import ServerProcesses
with subprocess.Popen(["cat"], stdin=subprocess.PIPE):
    print(ServerProcesses(listener=os.getppid()).sample()["server"].threads, flush=True)
subprocess.run([sys.executable, "-c", sys.argv[1], str(os.getppid())])
""")
    + """, sys.argv[1]])
"""
)
HELPER = """
import sys, psutil
from loadlens.engine.runner.probes.profilers.runtimes import tree_of
print(len(tree_of(psutil.Process(int(sys.argv[1])))))
"""


def test_loadlens_is_no_part_of_a_server_that_started_it():
    threads, profiled = subprocess.check_output([sys.executable, "-c", STARTS_LOADLENS, HELPER]).split()
    assert (threads, profiled) == (b"1", b"1")


FORKS = """
import os, sys, time
print(flush=True)
sys.stdin.readline()
if not os.fork():
    while time.process_time() < 0.3:
        pass
    print(flush=True)
sys.stdin.readline()
"""


def test_a_process_that_is_forked_for_the_load_counts_from_its_start(monkeypatch):
    with started([sys.executable, "-c", FORKS], stdin=subprocess.PIPE) as master:
        master.stdout.readline()
        monkeypatch.setattr(time, "perf_counter", lambda: 0.0)
        tree = ProcessTree(master.pid)
        os.write(master.stdin.fileno(), b"\n")
        master.stdout.readline()
        monkeypatch.setattr(time, "perf_counter", lambda: 1.0)
        assert tree.sample().cpu_percent == pytest.approx(30, abs=5)


def test_arguments_in_a_servers_title_are_not_stored(tmp_path):
    title = "shop-server-v2 --token=hunter2"
    (tmp_path / title).symlink_to("/bin/sleep")
    with started([tmp_path / title, "100"]) as server:
        wait_until(lambda: psutil.Process(server.pid).name() == title)  # its arguments appear a moment later
        assert ServerProcesses([server.pid]).name == f"shop-server-v2 ({server.pid})"
