"""Real Python and Node.js servers with a planted stall, and the profilers without a run around them."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from loadlens.engine.host.profiling_rights import traceable_environment
from loadlens.engine.runner.probes.profilers.reports import Sampling
from support.nginx import free_port
from support.scripted import wait_until

PYTHON = [sys.executable, str(Path(__file__).with_name("stalling_server.py"))]
NODE_SERVER = str(Path(__file__).with_name("stalling_server.js"))


def accepts(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@contextmanager
def started(command, **options):
    """A process that this one may profile, under Yama too. Its whole tree is killed afterwards."""
    options["env"] = os.environ | traceable_environment()
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            with suppress(psutil.Error):
                for each in [*process.children(recursive=True), process]:
                    with suppress(psutil.Error):
                        each.kill()


@contextmanager
def serving(command, *after):
    """Gives the process and its port, which is put between `command` and `after`."""
    port = free_port()
    with started([*command, str(port), *map(str, after)]) as process:
        wait_until(lambda: accepts(port))
        yield process, port


def listening(process):
    return sorted(each.laddr.port for each in process.net_connections("tcp") if each.status == "LISTEN")


def logged_stalls(log, run):
    """On the run's axis, by the server's own clock."""
    zero_s = run.info.clock.monotonic_ns / 1e9
    return [(float(start) - zero_s, float(end) - zero_s) for start, end, _ in map(str.split, log.open())]


def sampled(record, process, during=lambda segments: None):
    """The segments that a profiler sends while `during`, which sees them come, runs. Raises what the profiler raises."""
    stop, segments, threads = threading.Event(), [], []

    def work():
        try:
            during(segments)
        finally:
            stop.set()

    def began():
        threads.append(threading.Thread(target=work))
        threads[0].start()

    try:
        record(psutil.Process(process.pid), Sampling(began, segments.append, stop.wait))
    finally:
        for thread in threads:
            thread.join()
    return segments
