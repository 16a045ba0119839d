"""Uses a `loadlens` program as a user would: its commands, and a demo in its window under Xvfb.

python3 packaging/try_bundle.py PROGRAM    a bundle's, or one that pip installed
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

_PATIENCE_S = 90
_CLOSED_BY_SIGTERM = 143
_SCENARIO = """
[[request]]
url = "http://127.0.0.1:{{var port}}/"
[load]
duration = "1s"
[server]
command = ["sh", "-c", 'env > variables; exec "$0" -m http.server --bind 127.0.0.1 $1', %s, "{{var port}}"]
"""
# Like a host, it runs the command with nothing of the caller's environment.
_SSH = '#!/bin/sh\nfor command; do :; done\nexec env -i sh -c "$command"\n'


def try_bundle(program: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try_commands(program, folder)
        try_window(program, folder)


def try_commands(program: Path, folder: Path) -> None:
    environment = {"PATH": f"{folder}:{os.defpath}", "LOADLENS_HOME": str(folder / "commands")}
    (folder / "try.toml").write_text(_SCENARIO % json.dumps(sys.executable))
    (folder / "ssh").touch(0o755)
    (folder / "ssh").write_text(_SSH)

    def loadlens(*arguments: str) -> Any:
        return json.loads(output([program, *arguments, "--json"], environment, folder))

    def replies(name: str, *flags: str) -> int:
        return loadlens("run", "try.toml", "--allow-commands", "--name", name, *flags)["requests"]["ok"]

    for transport in ("fast", "aiohttp"):
        require(replies(transport, "--transport", transport) == 100, f"the {transport} transport sends load")
    variables = (folder / "variables").read_text()
    require(str(program.parent) not in variables, "a server gets none of the bundle's variables", variables)
    relayed = replies("relayed", "--ssh", "here", "--remote-command", shlex.quote(str(program)))
    require(relayed == 100, "a relay sends load")
    replies("profiled", "--profile", "--concurrency", "2")  # at 100/s, every sample may find the server idle
    require(loadlens("profile", "profiled")["functions"], "its own py-spy profiles a server")
    loadlens("compare", "fast", "aiohttp", "--html", "report.html")
    require("<svg" in (folder / "report.html").read_text(encoding="utf-8"), "a report has its plots")


def try_window(program: Path, folder: Path) -> None:
    home = folder / "window"
    with virtual_screen() as display, ExitStack() as stack:
        environment = {
            "PATH": os.defpath,
            "HOME": str(folder),
            "LOADLENS_HOME": str(home),
            "DISPLAY": display,
        }
        errors = stack.enter_context((folder / "errors").open("w+"))
        window = stack.enter_context(running([program], env=environment, cwd=folder, stderr=errors))

        def wait_until(happened: Callable[[], object], what: str) -> None:
            deadline = time.monotonic() + _PATIENCE_S
            while not happened() and window.poll() is None and time.monotonic() < deadline:
                time.sleep(0.5)
            require(happened(), what, Path(errors.name).read_text())

        def shown() -> list[str]:
            search = ["xdotool", "search", "--onlyvisible", "--name", "Loadlens"]
            return subprocess.run(search, env=environment, capture_output=True, text=True).stdout.split()

        def complete_runs() -> int:
            listed = json.loads(output([program, "list", "--json"], environment, folder))
            return sum(run["status"] == "complete" for run in listed)

        wait_until(shown, "the window opens")
        # The Demos menu lists the gallery, and then coordinated omission: a closed and an open loop.
        keys = ["sleep", "2", "key", "--delay", "700", "alt+d", "Down", "Return"]
        output(["xdotool", "windowfocus", shown()[0], *keys], environment, folder)
        wait_until(lambda: complete_runs() >= 2, "a demo runs in the window")
        time.sleep(3)  # its results are drawn last
        window.terminate()
        closed = window.wait(_PATIENCE_S) == _CLOSED_BY_SIGTERM
        said = "".join(file.read_text() for file in (Path(errors.name), *home.glob("*.log")))
        require(closed and "Traceback" not in said, "the window closes, having met no error", said)


@contextmanager
def virtual_screen() -> Iterator[str]:
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1600x1000x24"]
    with running(command, stdout=subprocess.PIPE) as server:
        assert server.stdout
        yield f":{int(server.stdout.readline())}"


@contextmanager
def running(command: list[Path] | list[str], **options: Any) -> Iterator[subprocess.Popen[Any]]:
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def output(command: list[str | Path], environment: dict[str, str], folder: Path) -> str:
    done = subprocess.run(
        command, env=environment, cwd=folder, capture_output=True, text=True, timeout=_PATIENCE_S
    )
    if done.returncode:
        sys.exit(f"FAILED: {' '.join(map(str, command))}\n{done.stderr}")
    return done.stdout


def require(holds: object, what: str, details: str = "") -> None:
    if not holds:
        sys.exit(f"FAILED: {what}\n{details}")
    print(f"ok: {what}", flush=True)


if __name__ == "__main__":
    try_bundle(Path(sys.argv[1]).absolute())
