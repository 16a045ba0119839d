"""Starting, steering and stopping a built-in server in a process of its own."""

import json
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from typing import Self

import msgspec

from ..child import child_command
from ..model.errors import InputError, RunError
from .settings import read_settings, server_kind


class DemoServer:
    """Listens on loopback only, and ends with the process that started it. Port 0 takes a free one."""

    def __init__(self, name: str, settings: Mapping[str, object] | None = None, port: int = 0) -> None:
        self.name = name
        self.settings = read_settings(name, settings or {})
        self.port = port
        self.pid: int | None = None
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        self._process = process = subprocess.Popen(
            child_command(f"{__package__}.serve"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,  # Ctrl+C must not take the server away from a run that drains.
        )
        assert process.stdout
        try:
            settings = msgspec.to_builtins(self.settings)
            self._send(json.dumps({"name": self.name, "settings": settings, "port": self.port}))
            with process.stdout:
                word, _, detail = process.stdout.readline().decode().strip().partition(" ")
            if word != "listening":
                place = f" on port {self.port}" if self.port else ""
                raise RunError(f"The {self.name} server could not start{place}: {detail or 'it exited'}.")
        except BaseException:
            self.stop()
            raise
        self.port, self.pid = int(detail), process.pid

    def control(self, name: str) -> None:
        if all(control.name != name for control in server_kind(self.name).controls):
            raise InputError(f"The {self.name} server has no control {name!r}.")
        self._send(name)

    def death(self) -> str | None:
        """How the server ended; None while it lives."""
        if self._process is None or (code := self._process.poll()) is None:
            return None
        return f"The {self.name} server exited with code {code}."

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            assert process.stdin
            process.kill()
            process.wait()
            process.stdin.close()

    def _send(self, line: str) -> None:
        if (process := self._process) and process.stdin:
            with suppress(OSError, ValueError):  # It has died or been stopped, which is reported elsewhere.
                process.stdin.write(f"{line}\n".encode())
