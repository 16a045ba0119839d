"""A real FastAPI service with a login, for whole-job tests. Tokens live in memory, so a restart kills them.

Run it with `command()`, or use `with shop(log) as base_url`. All is under /api, and but for /login needs
`Authorization: Bearer TOKEN` or the cookie `session`. Each request adds a JSON line to the log, before its reply.
"""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

USER, PASSWORD = "demo", "correct-horse-9"


def command(port, log, token_life_s=0):
    return [
        sys.executable,
        str(Path(__file__).with_name("shop_server.py")),
        str(port),
        str(log),
        str(token_life_s),
    ]


def logged(log):
    """Each has `pid`, `method`, `route` (such as /api/orders/{order}), `path`, `query`, `status` and `token`."""
    lines = Path(log).read_text().split("\n") if Path(log).exists() else []
    return [json.loads(line) for line in lines[:-1]]  # the last may be half written


@contextmanager
def shop(log, token_life_s=0):
    """Gives the base URL, which ends in /api. The description is at /openapi.json, beside that."""
    with socket.create_server(("127.0.0.1", 0), backlog=512) as listener:
        port, fd = listener.getsockname()[1], listener.fileno()
        arguments = command(f"fd:{fd}", log, token_life_s)
        process = subprocess.Popen(
            arguments, pass_fds=[fd], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
    with process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield f"http://127.0.0.1:{port}/api"
        finally:
            process.kill()
