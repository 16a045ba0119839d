import os
import socket
import subprocess
import sys
import time

import psutil
import pytest

from loadlens.engine.host.managed_server import MAX_OUTPUT_BYTES, ManagedServer
from loadlens.engine.host.processes import ProcessTree, find_listener
from loadlens.engine.model.errors import RunError
from support.nginx import free_port

# A master and a busy worker that share the socket, ignore SIGTERM, and end by themselves if a test fails.
STUBBORN = """
import os, signal, socket, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
signal.alarm(60)
if "daemon" in sys.argv and os.fork():
    sys.exit()
signal.alarm(60)
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
if os.fork():
    time.sleep(60)
os.setsid()
signal.alarm(60)
while True:
    pass
"""
PLAIN = "import socket, sys, time; s = socket.create_server(('127.0.0.1', int(sys.argv[1]))); time.sleep(60)"


def until(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not (found := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return found


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_daemon_is_found_sampled_and_stopped_whole():
    port = free_port()
    server = ManagedServer([sys.executable, "-c", STUBBORN, str(port), "daemon"], port=port)
    server.start()
    try:
        master = psutil.Process(server.pid)
        (worker,) = until(master.children)
        assert find_listener(port, None) == master.pid
        tree = ProcessTree(master.pid)
        time.sleep(0.4)
        sample = tree.sample()
        assert 5 < sample.cpu_percent < 130 and sample.threads == 2 and sample.memory_bytes > 2**20
        assert server.death() is None
    finally:
        server.stop()
    assert not alive(master) and not alive(worker) and tree.sample() is None


@pytest.mark.parametrize("with_guardian", [False, True])
def test_no_server_outlives_a_killed_parent(with_guardian, tmp_path):
    (scratch := tmp_path / "copies").mkdir()
    script = (
        "import sys; from loadlens.engine.host.managed_server import ManagedServer\n"
        "ManagedServer([sys.executable, '-c', *sys.argv[2:]], port=int(sys.argv[3]), scratch=sys.argv[1]).start()\n"
        "print(flush=True); input()"
    )
    server, count = (PLAIN, 2) if with_guardian else (STUBBORN, 3)
    command = [sys.executable, "-c", script, scratch, server, str(free_port())]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        assert until(lambda: len(psutil.Process(parent.pid).children(recursive=True)) == count)
        family = psutil.Process(parent.pid).children(recursive=True)
        if with_guardian:
            psutil.Process(parent.pid).suspend()
            family[0].kill()
        parent.kill()
    assert until(lambda: not any(map(alive, family)))
    assert with_guardian or not scratch.exists()


@pytest.mark.parametrize(
    ("command", "timeout_s", "message"),
    [
        ([sys.executable, "-c", "raise SystemExit('bad config')"], 30, r"(?s)code 1 before.*bad config"),
        (["no-such-server; true"], 30, "No such file"),
        ([sys.executable, "-c", "import time; time.sleep(30)"], 0.2, "did not listen"),
    ],
)
def test_a_failure_to_start_is_explained(command, timeout_s, message):
    with pytest.raises(RunError, match=message):
        ManagedServer(command, port=free_port()).start(timeout_s)


def test_a_port_in_use_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.raises(RunError, match="already listens"):
        ManagedServer([sys.executable, "-V"], port=listener.getsockname()[1]).start()


def test_death_is_reported_with_the_end_of_a_long_output():
    port = free_port()
    script = (
        f"import socket, time; s = socket.create_server(('127.0.0.1', {port})); s.accept(); time.sleep(0.3);"
        "print('line\\n' * 200_000, flush=True); raise SystemExit('out of memory')"
    )
    server = ManagedServer([sys.executable, "-c", script], port=port)
    server.start()
    death = until(server.death)
    server.stop()
    assert death.endswith("out of memory") and len(death) < 2500
    output = server.take_output()
    assert MAX_OUTPUT_BYTES - 5 < len(output) <= MAX_OUTPUT_BYTES and output.startswith("line\n")


def test_a_listener_is_found_by_its_unix_socket(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("u") / "s")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen()
        assert find_listener(None, path) == os.getpid()
    assert find_listener(None, path) is None


def test_a_daemon_does_not_outlive_a_killed_guardian_in_silence():
    port = free_port()
    server = ManagedServer([sys.executable, "-c", STUBBORN, str(port), "daemon"], port=port)
    server.start()
    try:
        master = psutil.Process(server.pid)
        (worker,) = until(master.children)
        [guardian] = [each for each in master.parents() if each.ppid() == os.getpid()]
        guardian.kill()
        assert "guards it was killed" in until(server.death)
    finally:
        server.stop()
    assert not alive(master) and not alive(worker)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(RunError, match=r"Could not start true in .*gone: No such file"):
        ManagedServer(["true"], port=free_port(), folder=tmp_path / "gone").start()
