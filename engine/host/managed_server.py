"""A server that Loadlens starts from the user's command, and always stops."""

import json
import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from ..child import child_command
from ..model.errors import RunError
from .processes import family_of, find_listener
from .stopping import GRACE_S, stop_all

MAX_OUTPUT_BYTES = 64 * 1024
_GUARDIAN_S = 2 * GRACE_S + 3  # to stop the server
_QUOTED_LINES = 10
_QUOTED_CHARS = 200  # of each line


class ManagedServer:
    """Runs an argument list, never a shell, under a guardian process that outlives us to stop it."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        port: int | None = None,
        unix_socket: str | None = None,
        folder: Path | None = None,
        environment: Mapping[str, str] | None = None,
        scratch: Path | None = None,
    ) -> None:
        """`environment` is added to this process's. The folder `scratch` goes with the server, however we end."""
        self.pid: int | None = None
        self._command = list(command)
        self._port = port
        self._unix_socket = unix_socket
        self._place = unix_socket or f"port {port}"
        self._folder, self._environment = folder, environment or {}
        self._scratch = scratch
        self._family: set[psutil.Process] = set()  # as it was once the server listened
        self._guardian: subprocess.Popen[bytes] | None = None
        self._readers: list[threading.Thread] = []
        self._output = b""
        self._output_lock = threading.Lock()
        self._ending: str | None = None

    def start(self, timeout_s: float = 30.0, cancelled: Callable[[], bool] = lambda: False) -> None:
        """Returns once the server accepts connections. Raises RunError, with nothing left running."""
        if self._accepts():
            raise RunError(
                f"Something already listens on {self._place}, and would be measured in place of "
                f"{self._command[0]}. Stop it or choose another port."
            )
        try:
            guardian = self._launch()
            deadline_s = time.monotonic() + timeout_s
            while not (place := self._accepts()):
                if self._ending:
                    raise RunError(self._explain(f"{self._ending} before it listened on {self._place}"))
                if cancelled():
                    raise RunError(f"Stopped while waiting for {self._command[0]} to start.")
                if time.monotonic() > deadline_s:
                    raise RunError(self._explain(f"did not listen on {self._place} within {timeout_s:g} s"))
                time.sleep(0.02)
            self.pid = find_listener(self._port, self._unix_socket, place) or self.pid
            self._note_family(guardian)
        except BaseException:
            self.stop()
            raise

    def death(self) -> str | None:
        """How the server ended, with its last output; None while it lives."""
        return self._explain(self._ending) if self._ending else None

    def take_output(self) -> str:
        """The end of what the server has printed since the last call."""
        with self._output_lock:
            output, self._output = self._output, b""
        return output.decode(errors="replace")

    def stop(self) -> None:
        guardian, self._guardian = self._guardian, None
        if guardian is None:
            return
        assert guardian.stdin
        with suppress(OSError):
            guardian.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            guardian.wait(_GUARDIAN_S)
        if guardian.returncode != 0:  # it was killed, or is paused
            guardian.kill()
            guardian.wait()
            stop_all(lambda: _left_by(guardian.pid, self._family))
        for reader in self._readers:
            reader.join(timeout=1)

    def _note_family(self, guardian: subprocess.Popen[bytes]) -> None:
        """A daemon can be traced to us only while the guardian lives."""
        with suppress(psutil.Error):
            self._family.update(psutil.Process(guardian.pid).children(recursive=True))

    def _launch(self) -> subprocess.Popen[bytes]:
        try:
            self._guardian = guardian = subprocess.Popen(
                child_command(f"{__package__}.guardian"),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=self._folder,
                env={**os.environ, **self._environment},
                bufsize=0,
                start_new_session=True,  # Ctrl+C must not take the server away from a run that drains.
            )
            assert guardian.stdin and guardian.stdout and guardian.stderr
            guardian.stdin.write(
                json.dumps([self._command, self._scratch and str(self._scratch)]).encode() + b"\n"
            )
        except OSError as error:
            place = f" in {self._folder}" if self._folder else ""
            raise RunError(f"Could not start {self._command[0]}{place}: {error.strerror}.") from error
        word, _, detail = guardian.stdout.readline().decode().strip().partition(" ")
        if word != "started":
            guardian.stdout.close()
            guardian.stderr.close()
            raise RunError(f"Could not start {self._command[0]}: {detail or 'its guardian failed'}.")
        self.pid = int(detail)
        self._readers = [
            threading.Thread(target=self._keep_output, args=(guardian.stderr,), daemon=True),
            threading.Thread(target=self._await_end, args=(guardian.stdout,), daemon=True),
        ]
        for reader in self._readers:
            reader.start()
        return guardian

    def _keep_output(self, stream: IO[bytes]) -> None:
        """Whole lines only: the end of a secret could not be told from other text, without its start."""
        within_line = False
        with stream:
            while chunk := stream.read(MAX_OUTPUT_BYTES):
                with self._output_lock:
                    output = self._output + chunk
                    if within_line or len(output) > MAX_OUTPUT_BYTES:
                        _, ended, output = output[-MAX_OUTPUT_BYTES - 1 :].partition(b"\n")
                        within_line = not ended
                    self._output = output
                if len(chunk) < 4096:
                    time.sleep(0.002)  # A server that logs each request would wake us for every line.

    def _await_end(self, stream: IO[bytes]) -> None:
        with stream:
            word, _, code = stream.readline().decode().partition(" ")
        if word == "ended" and self._guardian:
            time.sleep(0.05)  # Its last words travel through the other pipe.
            self._ending = _describe_exit(int(code))
        elif self._guardian:
            self._ending = "was stopped, because the Loadlens process that guards it was killed"

    def _accepts(self) -> str | None:
        """The path or IP address at which it does."""
        if self._unix_socket:
            places = [(socket.AF_UNIX, self._unix_socket)]
        else:
            places = [(socket.AF_INET, ("127.0.0.1", self._port)), (socket.AF_INET6, ("::1", self._port))]
        for family, address in places:
            with suppress(OSError), socket.socket(family) as probe:
                probe.settimeout(0.5)
                probe.connect(address)
                return address if isinstance(address, str) else address[0]
        return None

    def _explain(self, what: str) -> str:
        lines = self._output.decode(errors="replace").strip().splitlines()[-_QUOTED_LINES:]
        last = "\n".join(line[:_QUOTED_CHARS] + "…" * (len(line) > _QUOTED_CHARS) for line in lines)
        said = f"Its last output:\n{last}" if last else "It printed nothing."
        return f"The server ({self._command[0]}) {what}. {said}"


def _left_by(guardian_pid: int, family: Iterable[psutil.Process]) -> set[psutil.Process]:
    """These processes, those in the guardian's session, and all their descendants."""
    found = {each for each in family if each.is_running()}
    for process in psutil.process_iter() if hasattr(os, "getsid") else ():
        with suppress(OSError):
            if os.getsid(process.pid) == guardian_pid:
                found.add(process)
    return {each for process in found for each in family_of(process)}


def _describe_exit(code: int) -> str:
    if code < 0:
        return f"was ended by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with code {code}"
