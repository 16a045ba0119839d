"""Of several servers on one port, the one that gets the load is watched."""

import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from loadlens.engine.host.processes import find_listener
from loadlens.engine.runner.session.session import Session
from support.nginx import free_port
from support.scripted import scenario_for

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
