"""The `[server]` of a scenario: keeping the right one up for each run."""

import os
import re
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import psutil

from ...demo.process import DemoServer
from ...demo.settings import server_kind
from ...host.managed_server import ManagedServer
from ...host.profiling_rights import traceable_environment
from ...model import limits
from ...model.errors import RunError
from ...model.scenario.effective import work_of
from ...model.scenario.scenario import Scenario, Value
from ...model.scenario.secrets import fill_secrets, scrub, secret_values
from ...model.scenario.syntax import template
from ...store.user_files import read_text
from ..planning.run_plan import first_address

_FIELD = "server.command"
_COPIES = "loadlens-files-"  # and the id of the process that made the folder


def check_server(single: Scenario) -> None:
    """Raises now what would otherwise end an experiment halfway."""
    if (server := single.server) and server.demo:
        DemoServer(server.demo, _demo_settings(single))
    elif server:
        for word in server.command:
            _fill_word(word, single, {"port": 1} | single.vars, lambda name, text: name)


class ServerKeeper:
    """Starts a run's server, unless the same one is up and may stay. It is the `Server` of a session."""

    def __init__(self, secrets: Mapping[str, str], cancelled: Callable[[], bool]) -> None:
        self._secrets, self._cancelled = secrets, cancelled
        self._running: DemoServer | ManagedServer | None = None
        self._running_for: object = None
        self._copies: tempfile.TemporaryDirectory[str] | None = None
        self._free_port = 0
        self._hidden: set[str] = set()  # a server that stays may print what an earlier run sent

    @property
    def pid(self) -> int | None:
        return self._running.pid if self._running else None

    def death(self) -> str | None:
        death = self._running.death() if self._running else None
        return death and scrub(death, self._hidden)

    def output(self) -> str:
        running = self._running
        return scrub(running.take_output(), self._hidden) if isinstance(running, ManagedServer) else ""

    def hide(self, secrets: Iterable[str]) -> None:
        self._hidden.update(secrets)

    def control(self, name: str) -> None:
        if isinstance(running := self._running, DemoServer):
            running.control(name)

    def provide(self, single: Scenario) -> dict[str, Value]:
        """Returns the variables that the run needs to reach it."""
        server = single.server
        if server is None:
            self.stop()
            return {}
        self._hidden.update(secret_values(single, self._secrets))
        port = self._port(single)
        wanted = (server, single.vars, port, single.engine.profile)
        if server.restart or wanted != self._running_for or self.death():
            self.stop()
            try:
                self._start(single, port)
            except RunError as error:
                raise RunError(scrub(str(error), self._hidden)) from None
            self._running_for = wanted
        return {"port": port}

    def stop(self) -> None:
        running, self._running, self._running_for = self._running, None, None
        if running:
            running.stop()
        if self._copies:
            self._copies.cleanup()
            self._copies = None

    def _port(self, single: Scenario) -> int:
        """The port that is named, else the one that the requests go to, else a free one that is then kept."""
        assert single.server
        if single.server.port:
            return single.server.port
        if not self._free_port:
            with socket.create_server(("127.0.0.1", 0)) as listener:
                self._free_port = listener.getsockname()[1]
        values = {"port": self._free_port} | single.vars
        return first_address(single, values, self._secrets).port or self._free_port

    def _start(self, single: Scenario, port: int) -> None:
        server = single.server
        assert server
        if server.demo:
            self._running = DemoServer(server.demo, _demo_settings(single), port)
            self._running.start()
            return
        values = single.vars | {"port": port}
        command = [
            fill_secrets(_fill_word(word, single, values, self._copy), self._secrets, _FIELD)
            for word in server.command
        ]
        address = first_address(single, values, self._secrets)
        folder = Path(server.directory) if server.directory else None
        environment = traceable_environment() if single.engine.profile else None
        self._running = ManagedServer(
            command,
            port=port,
            unix_socket=None if address.port else address.host,
            folder=folder,
            environment=environment,
            scratch=Path(self._copies.name) if self._copies else None,
        )
        self._running.start(server.startup_timeout_s, self._cancelled)

    def _copy(self, name: str, text: str) -> str:
        try:
            self._copies = self._copies or _folder_for_copies()
            # A folder each, so that two files may share a name.
            path = Path(tempfile.mkdtemp(dir=self._copies.name)) / Path(name).name.removesuffix(".in")
            path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise RunError(f"A copy of {name} could not be written: {error.strerror}") from error
        return str(path)


def _folder_for_copies() -> tempfile.TemporaryDirectory[str]:
    """It first removes any that was left when a Loadlens and its guardian were both killed."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_COPIES}*"):
        if (maker := re.match(rf"{_COPIES}([0-9]{{1,9}})-", folder.name)) and not psutil.pid_exists(
            int(maker[1])
        ):
            shutil.rmtree(folder, ignore_errors=True)
    return tempfile.TemporaryDirectory(prefix=f"{_COPIES}{os.getpid()}-", ignore_cleanup_errors=True)


def _fill_word(
    word: str, single: Scenario, values: Mapping[str, Value], copy: Callable[[str, str], str]
) -> str:
    """`copy` gets each {{file}}'s name and filled-in text, and returns the path that takes its place."""
    folder = Path(single.server.directory if single.server else "")

    def path_of(name: str) -> str:
        text = read_text(folder / name, limits.SCENARIO_FILE_BYTES, _FIELD)
        return copy(name, template.fill_vars(text, values, name))

    return template.substitute(template.fill_vars(word, values, _FIELD), "file", path_of)


def _demo_settings(single: Scenario) -> dict[str, Value]:
    """Every variable but those that only the requests use, so that a misspelt setting is an error."""
    assert single.server
    known = server_kind(single.server.demo).settings.__struct_fields__
    used = {"port", *(field.argument for field in template.fields_in(str(work_of(single))))}
    return {name: value for name, value in single.vars.items() if name in known or name not in used}
