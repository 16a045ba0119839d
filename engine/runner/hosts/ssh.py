"""Runs the relay through the user's own `ssh`, with the user's own configuration."""

import os
import shlex
import shutil
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress

from ...child import user_environment
from ...model.errors import RunError
from ...version import VERSION
from .framing import PIECE_BYTES, printable
from .link import RELAY_FLAG

_OPTIONS = (
    "BatchMode=yes",  # an unknown host key, a password or a passphrase fails, where it would prompt
    "ConnectTimeout=10",
    "ServerAliveInterval=5",  # so that ssh itself ends after a cut, also if we were killed
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "LogLevel=ERROR",
)
_ERROR_BYTES = 4096
_SSH_FAILED, _NOT_RUNNABLE, _NOT_FOUND = 255, 126, 127
_ADVICE = {
    "IDENTIFICATION HAS CHANGED": "Its host key has changed; `{ssh}` tells more",
    "Host key verification failed": "Connect once with `{ssh}`, to check its host key and accept it",
    "Permission denied": "Loadlens cannot ask for a password or passphrase: "
    "give the host your key with `ssh-copy-id {host}`, or unlock the key with `ssh-add`",
}


class SshLauncher:
    """`hosts` come from a valid scenario. `remote_command` is read by the host's shell, so it may start with `~`."""

    def __init__(self, hosts: Sequence[str], remote_command: str = "") -> None:
        self._hosts, self._command = hosts, remote_command or "loadlens"
        self._links: list[SshLink] = []

    def launch(self) -> Sequence["SshLink"]:
        if not (program := shutil.which("ssh")):
            raise RunError("There is no ssh on the path. On Debian and Ubuntu it is in openssh-client")
        for host in self._hosts:
            self._links.append(SshLink(program, host, self._command))
        return self._links

    def close(self) -> None:
        for link in self._links:
            link.close()


class SshLink:
    private = True

    def __init__(self, program: str, host: str, command: str) -> None:
        self.name, self._command = host, command
        options = (word for option in _OPTIONS for word in ("-o", option))
        pipe = subprocess.PIPE
        # With no terminal, the ssh of a ProxyJump cannot prompt either, and Ctrl+C reaches only us.
        self._process = subprocess.Popen(
            [program, "-T", "-a", "-x", *options, "--", host, f"{command} {RELAY_FLAG}"],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            bufsize=0,
            env=user_environment() | {"SSH_ASKPASS_REQUIRE": "never"},
            start_new_session=True,
        )
        self._errors = b""
        self._error_reader = threading.Thread(target=self._read_errors, daemon=True)
        self._error_reader.start()

    def send(self, data: bytes) -> None:
        assert self._process.stdin
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[self._process.stdin.write(rest) :]
        except ValueError as error:  # closed meanwhile
            raise BrokenPipeError from error

    def receive(self) -> bytes:
        assert self._process.stdout
        if not (data := self._process.stdout.read(PIECE_BYTES)):
            self._process.stdout.close()
        return data

    def why_ended(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self._error_reader.join(0.2)  # a ControlMaster may hold the pipe open
        code, text = self._process.returncode, self._errors.decode(errors="replace")
        last_line = printable((text.strip().splitlines() or [""])[-1]).rstrip(".")
        if code == _SSH_FAILED:
            host = shlex.quote(self.name)
            advice = [
                each.format(ssh=f"ssh {host}", host=host) for sign, each in _ADVICE.items() if sign in text
            ]
            return ". ".join(
                [f"ssh failed ({last_line})" if last_line else "ssh lost the relay", *advice[:1]]
            )
        if code in (_NOT_RUNNABLE, _NOT_FOUND):
            return (
                f"Loadlens was not found there ({last_line}). If it is installed but not on the path, "
                f"name it with --remote-command. {self.how_to_install()}"
            )
        if RELAY_FLAG in text and "No such option" in text:
            return f"its Loadlens is older than this one. {self.how_to_install()}"
        how = f"ssh was killed by signal {-code}" if code and code < 0 else f"`{self._command}` ended"
        return how + (f" with code {code}" if code and code > 0 else "") + (last_line and f" ({last_line})")

    def how_to_install(self) -> str:
        host, wheel = shlex.quote(self.name), f"loadlens-{VERSION}-py3-none-any.whl"
        folder = "loadlens-relay"
        return (
            f"To install this version, run `pip wheel --no-deps -w dist .` in its checkout, and then "
            f"`ssh {host} 'cat > {wheel} && python3 -m venv --clear {folder} && {folder}/bin/pip install {wheel}' "
            f"< dist/{wheel}`, and add `--remote-command {folder}/bin/loadlens`"
        )

    def close(self) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.5)  # the relay's end is the proof that nothing stays running
        self._process.kill()
        self._process.wait()

    def _read_errors(self) -> None:
        assert self._process.stderr
        with self._process.stderr as stream:
            while data := os.read(stream.fileno(), _ERROR_BYTES):
                self._errors = (self._errors + data)[-_ERROR_BYTES:]
