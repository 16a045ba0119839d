"""A process that starts a server and stops all of it when its own input closes.

The input closes however Loadlens ends, even by SIGKILL. The first line in is JSON: the command, and a folder
to remove afterwards or null. The lines out are `started PID`, then `ended CODE`; or `failed REASON`. The server writes to our stderr.
"""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

from ..child import user_environment
from .stopping import stop_all

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def main() -> None:
    command, scratch = json.loads(sys.stdin.buffer.readline())
    if sys.platform == "linux":
        # A server that turns into a daemon, as nginx does by default, then stays our descendant.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        _serve(command)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        stop_all(lambda: psutil.Process().children(recursive=True))
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


def _serve(command: list[str]) -> None:
    try:
        server = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            env=user_environment(),
            preexec_fn=_end_with_parent if sys.platform == "linux" else None,
        )
    except (OSError, ValueError) as error:
        _tell(f"failed {getattr(error, 'strerror', None) or error}")
        return
    _tell(f"started {server.pid}")
    threading.Thread(target=_report_end, args=(server,), daemon=True).start()
    sys.stdin.buffer.read()


def _end_with_parent() -> None:
    """For when we are killed together with Loadlens, and nobody is left to stop the server."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)


def _tell(line: str) -> None:
    with suppress(OSError):
        os.write(sys.stdout.fileno(), f"{line}\n".encode())


def _report_end(server: subprocess.Popen[bytes]) -> None:
    code = server.wait()
    if sys.platform == "linux":
        # Success may only mean that it forked into the background: follow what it left behind.
        with suppress(ChildProcessError):
            while code == 0:
                code = os.waitstatus_to_exitcode(os.wait()[1])
    _tell(f"ended {code}")


if __name__ == "__main__":
    main()
