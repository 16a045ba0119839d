"""Node's inspector is used with care, and left as it was found."""

import shutil
import socket
import sys
from contextlib import suppress

import msgspec
import psutil
import pytest

from loadlens.engine.runner.probes.profilers import node
from loadlens.engine.runner.probes.profilers.reports import ProfileError
from loadlens.engine.runner.probes.profilers.runtimes import runtime_of, server_of
from support.nginx import free_port
from support.planted import NODE_SERVER, accepts, listening, sampled, serving, started
from support.scripted import wait_until


def get(port, path="/"):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        return connection.recv(100)


@pytest.mark.parametrize("chosen", [True, False])
def test_an_inspector_that_was_found_stays_open_and_a_blocking_call_is_work(chosen, monkeypatch):
    monkeypatch.setattr(node, "FIRST_SEGMENT_S", 0.1)

    def stall(segments):
        if chosen:
            get(port, "/stall"), wait_until(lambda: segments)

    option = f"--inspect=127.0.0.1:{free_port() if chosen else 0}"
    with serving(["node", option, NODE_SERVER, "blocks"]) as (process, port):
        before = listening(process)
        segments = sampled(node.record, process, stall)
        assert listening(process) == before and len(before) == 2
    assert segments
    if chosen:
        assert segments[0].to_s == segments[1].from_s
        busy = [each for part in segments for each in part.timed(0) if not each.idle]
        assert any(each.frames[-1][::3] == ("refreshPrices", True) for each in busy)


def test_a_server_that_exits_is_not_kept_waiting():
    with serving(["node", "--inspect-port=0", NODE_SERVER, "spins"]) as (process, port):
        codes = []
        assert sampled(node.record, process, lambda _: (get(port, "/exit"), codes.append(process.wait(30))))
    assert codes == [0]


DIES = """
import asyncio, os, sys, psutil
from loadlens.engine.runner.probes.profilers import node_inspector
node_inspector.UNHEARD_S = 0.7
async def die():
    async with node_inspector.attached(psutil.Process(int(sys.argv[1])), bool):
        os._exit(7)
asyncio.run(die())
"""


def test_the_server_closes_the_inspector_itself_if_the_helper_dies_too():
    with serving(["node", "--inspect-port=0", NODE_SERVER, "spins"]) as (process, port):
        with started([sys.executable, "-c", DIES, str(process.pid)]) as helper:
            assert helper.wait(60) == 7
        wait_until(lambda: listening(process) == [port])
        assert get(port)


def test_a_port_that_another_program_owns_is_not_used():
    with socket.create_server(("127.0.0.1", 0)) as other:
        option = f"--inspect-port={other.getsockname()[1]}"
        refused = pytest.raises(ProfileError, match=r"Another program has port \d+.*--inspect=127.0.0.1:0")
        with serving(["node", option, NODE_SERVER, "spins"]) as (process, _), refused:
            sampled(node.record, process)
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()


def test_it_is_not_opened_to_the_network(monkeypatch):
    monkeypatch.setenv("NODE_OPTIONS", "--inspect-port=0.0.0.0:0")
    monkeypatch.setattr(psutil.Process, "send_signal", lambda *_: pytest.fail("it would have been opened"))
    refused = pytest.raises(ProfileError, match="to the network")
    with serving(["node", NODE_SERVER, "spins"]) as (process, _), refused:
        sampled(node.record, process)


def test_a_program_that_is_only_named_node_gets_no_signal(tmp_path):
    with started([shutil.copy("/bin/sleep", tmp_path / "node"), "100"]) as process:
        with pytest.raises(ProfileError, match=r"is named like Node\.js but is not"):
            sampled(node.record, process)
        assert process.poll() is None


def test_the_server_is_found_beneath_its_wrappers():
    """As `npm start` is: a node that runs a shell that runs the server."""
    port = free_port()
    wrapper = f"require('child_process').execSync('node {NODE_SERVER} spins {port} && true')"
    with started(["node", "-e", wrapper]) as npm:
        wait_until(lambda: accepts(port))
        server = server_of(npm)
        assert (listening(server), runtime_of(server), runtime_of(server.parent())) == (
            [port],
            "node",
            "native",
        )


def test_a_profile_is_read_in_order_with_libraries_set_apart():
    def call(number, name, url="", children=()):
        frame = {"functionName": name, "url": url, "lineNumber": 4 if url else -1}
        return {"id": number, "callFrame": frame, "children": children}

    nodes = [call(1, "(root)", children=[2, 3]), call(2, "(idle)"), call(3, "emit", "node:events", [4])]
    nodes += [call(4, "", "file:///srv/my%20shop/app.mjs", [5]), call(5, "f", "/srv/node_modules/a/b.js")]
    profile = {
        "nodes": nodes,
        "startTime": 1e6,
        "endTime": 5e6,
        "samples": [2, 5, 4],
        "timeDeltas": [1e6, 2e6, -1e6],
    }
    idle, own, library = node.read_profile(msgspec.convert(profile, node.CpuProfile))
    assert [(each.at_s, each.duration_s, each.idle) for each in (idle, own, library)] == [
        (1, 1.5, True),
        (2.5, 1, False),
        (3.5, 1.5, False),
    ]
    assert own.frames[-1] == ("(anonymous, line 5)", "/srv/my shop/app.mjs", 5, True)
    assert [frame.own for frame in library.frames] == [False, True, False]
