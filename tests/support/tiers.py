"""A server of three processes, each of which uses a known time of CPU for a request."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from support.nginx import free_port

# It burns so many ms of CPU for each request, and passes it on if it is given a second port.
TIER = """
import socket, sys, threading, time
def serve(client):
    behind = sys.argv[3:] and socket.create_connection(("127.0.0.1", int(sys.argv[3])))
    while request := client.recv(4096):
        until = time.thread_time() + float(sys.argv[2]) / 1000
        while time.thread_time() < until:
            pass
        if behind:
            behind.sendall(request)
        client.sendall(behind.recv(4096) if behind else b"HTTP/1.1 204 No Content\\r\\n\\r\\n")
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print(flush=True)
while True:
    threading.Thread(target=serve, args=[listener.accept()[0]]).start()
"""


@contextmanager
def tiers(folder):
    """A forwarder in front of an application that takes 2 ms, and a database that takes 6 ms."""
    pids, behind = {}, []
    with ExitStack() as stack:
        for name, cpu_ms in (("database", 6), ("app", 2), ("docker-proxy", 1)):
            (folder / name).symlink_to(os.path.realpath(sys.executable))
            port = str(free_port())
            command = [folder / name, "-c", TIER, port, str(cpu_ms), *behind]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(process.kill)
            assert process.stdout.readline()
            pids[name], behind = process.pid, [port]
        yield SimpleNamespace(url=f"127.0.0.1:{behind[0]}", pids=pids)
