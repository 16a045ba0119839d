"""A process that starts a server and stops all of it when its own input closes.

The input closes however Loadlens ends, even by SIGKILL. The first line in is the command as JSON.
The lines out are `started PID`, then `ended CODE`; or `failed REASON`. The server writes to our stderr.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

from ..child import user_environment

GRACE_S = 1.0
_PR_SET_CHILD_SUBREAPER = 36


def main() -> None:
    command = json.loads(sys.stdin.buffer.readline())
    if sys.platform == "linux":
        # A server that turns into a daemon, as nginx does by default, then stays our descendant.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        server = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=sys.stderr, env=user_environment()
        )
    except (OSError, ValueError) as error:
        _tell(f"failed {getattr(error, 'strerror', None) or error}")
        return
    try:
        _tell(f"started {server.pid}")
        threading.Thread(target=_report_end, args=(server,), daemon=True).start()
        sys.stdin.buffer.read()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _stop_descendants()
        os._exit(0)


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


def _descendants() -> list[psutil.Process]:
    living = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


def _stop_descendants() -> None:
    asked = _descendants()
    for process in asked:
        with suppress(psutil.Error):
            process.terminate()
    _, stubborn = psutil.wait_procs(asked, timeout=GRACE_S)
    # Look again after each round: a master may have replaced a worker meanwhile.
    deadline_s = time.monotonic() + GRACE_S
    while (left := {*stubborn, *_descendants()}) and time.monotonic() < deadline_s:
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        _, stubborn = psutil.wait_procs(left, timeout=0.1)


if __name__ == "__main__":
    main()
