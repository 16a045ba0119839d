"""A real nginx on loopback, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

NGINX = shutil.which("nginx", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))
HELLO = 'location / { return 200 "Hello world\\n"; }'


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def configuration(folder, servers, connections=4096):
    """One foreground process that keeps all its files in `folder`."""
    temporary = "".join(
        f"{kind}_temp_path {folder}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    return f"""
        daemon off; master_process off; pid {folder}/pid; error_log stderr;
        events {{ worker_connections {connections}; }}
        http {{ {temporary} access_log off; keepalive_requests 100000000; {servers} }}
    """


@dataclass
class Nginx:
    port: int
    folder: Path
    pid: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/"

    def log(self):
        """The lines of `$FOLDER/access.log`."""
        return (self.folder / "access.log").read_text().splitlines()


@contextmanager
def nginx(server=HELLO, *, http="", listen="", port=None, connections=4096, inside=()):
    """`server` goes in the server block and `http` before it; both may use $FOLDER and $PORT.

    `inside` is a command that enters a network namespace.
    """
    assert NGINX, "nginx is not installed"
    port = port or free_port()
    with tempfile.TemporaryDirectory(prefix="ll") as name:
        blocks = f"{http} server {{ listen 127.0.0.1:$PORT backlog=4096 {listen}; {server} }}"
        blocks = blocks.replace("$FOLDER", name).replace("$PORT", str(port))
        (Path(name) / "nginx.conf").write_text(configuration(name, blocks, connections))
        process = subprocess.Popen([*inside, NGINX, "-e", "stderr", "-p", name, "-c", f"{name}/nginx.conf"])
        try:
            deadline = time.monotonic() + 20
            while not (Path(name) / "pid").exists():  # written once it listens
                assert process.poll() is None and time.monotonic() < deadline, "nginx did not start"
                time.sleep(0.01)
            yield Nginx(port, Path(name), process.pid)
        finally:
            process.kill()
            process.wait()
