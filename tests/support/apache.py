"""A real Apache on loopback."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from support.nginx import Nginx, free_port
from support.planted import accepts

APACHE = shutil.which("apache2", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))


@contextmanager
def apache(directives, modules=()):
    """One foreground process. The directives may use $FOLDER, which is also the document root."""
    assert APACHE, "apache2 is not installed"
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="ll") as name:
        os.chmod(name, 0o777)  # started as root, it serves as nobody
        loaded = [
            f"LoadModule {module}_module /usr/lib/apache2/modules/mod_{module}.so"
            for module in ("mpm_event", "authz_core", *modules)
        ]
        lines = [
            *loaded,
            f"ServerName 127.0.0.1\nListen 127.0.0.1:{port}\nUser #65534\nGroup #65534",
            "PidFile $FOLDER/pid\nErrorLog $FOLDER/error.log\nDocumentRoot $FOLDER\nMaxKeepAliveRequests 0",
            directives,
        ]
        (Path(name) / "conf").write_text("\n".join(lines).replace("$FOLDER", name) + "\n")
        process = subprocess.Popen([APACHE, "-X", "-d", name, "-f", f"{name}/conf"])
        try:
            deadline = time.monotonic() + 20
            while not accepts(port):
                assert process.poll() is None and time.monotonic() < deadline, "Apache did not start"
                time.sleep(0.02)
            yield Nginx(port, Path(name), process.pid)
        finally:
            process.kill()
            process.wait()
