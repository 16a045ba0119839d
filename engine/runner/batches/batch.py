"""What experiments and capacity searches share: one run after another, each with its server."""

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ...model.errors import InputError, RunError
from ...model.run.run import Batch, Run
from ...model.scenario.scenario import Scenario
from ...store.library import Library
from ..session.session import Session, StoppedEarly
from .server_consent import commands_of, files_of
from .servers import ServerKeeper


class BatchProgress(NamedTuple):
    """`text` is a few words, such as `Run 3 of 15: gzip, 40 s left`."""

    text: str
    fraction: float | None = None
    left_s: float | None = None


class BatchRunner:
    """`execute` blocks; all else may be called from any thread meanwhile.

    `runs` keeps what was done, whatever `execute` raises. `problems` says why runs are in no file, and `notes`
    tells anything else about where they went.
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        library: Library | None = None,
        secrets: Mapping[str, str] | None = None,
        allow_commands: bool = False,
    ) -> None:
        if (commands := commands_of(scenario)) and not allow_commands:
            listed = "".join(f"\n  {line}" for line in (*commands, *files_of(scenario)))
            raise InputError(
                f"this scenario starts a server. To let it, add --allow-commands:{listed}", "server.command"
            )
        self.scenario = scenario
        self.session: Session | None = None
        self.runs: list[Run] = []
        self.problems: list[str] = []
        self.notes: list[str] = []
        self._library, self._secrets = library, secrets or {}
        self._stop = threading.Event()
        self._server = ServerKeeper(self._secrets, self._stop.is_set)

    @property
    def stopped(self) -> bool:
        return self._stop.is_set()

    def stop(self) -> None:
        self._stop.set()
        if session := self.session:
            session.stop()

    def control(self, name: str) -> None:
        """Freezes or flushes a built-in server, and leaves a marker."""
        if (session := self.session) and session.run:
            self._server.control(name)
            session.mark(name)

    def _await_turn(self) -> bool:
        """Between the start of a run's server and its load. False if the run is not to be made."""
        return True

    def _run(
        self, single: Scenario, variant: str | None, batch: Batch | None, out: Path | None = None
    ) -> Run | None:
        """None if Stop came first."""
        if self.stopped:
            return None
        try:
            values = self._server.provide(single)
        except RunError:
            if self.stopped:
                return None
            raise
        if not self._await_turn():
            return None
        self.session = session = Session(
            single,
            out=out,
            library=self._library,
            secrets=self._secrets,
            values=values,
            variant=variant,
            batch=batch,
            server=self._server if single.server else None,
        )
        if self.stopped:
            session.stop()
        try:
            run = session.execute()
            self.runs.append(run)
        except StoppedEarly:
            return None
        finally:
            self.session = None
        self.problems += [session.problem] if session.problem else []
        self.notes += [session.note] if session.note else []
        return run
