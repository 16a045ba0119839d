"""Records the CPU, memory and threads of a server on another machine, which a relay there reads."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from ...load.protocol import Address, Failed, Plan
from ...model.errors import RunError
from ...model.run.records import FORWARDER_SERIES, PROCESS_SERIES
from ...model.run.run import ClockAnchor
from ...model.scenario.scenario import Engine
from ...model.units import format_seconds
from ...store.run.recorder import Recorder
from ..hosts.fleet import Fleet
from ..hosts.framing import printable
from ..hosts.ssh import SshLauncher
from ..hosts.watch_messages import BeginWatch, FindServer, ServerFound, ServerRead
from .server_watch import busiest_targets, record_readings

_FIND_S = 20.0
_SILENT_S = 5.0


class RemoteWatch:
    """The user asked for it by name, so `prepare` raises RunError if there is nothing to watch.

    If the host is lost after that, the run goes on.
    """

    def __init__(self, engine: Engine, plan: Plan, stopping: Callable[[], bool]) -> None:
        self._host, self._pids, self._targets = engine.watch_on, engine.watch_pids, busiest_targets(plan)
        self._fleet, self._held = Fleet(SshLauncher([engine.watch_on], engine.remote_command)), ExitStack()
        self._stopping = stopping
        self._found: ServerFound | None = None
        self._recorder: Recorder | None = None
        self._read_s = self._now_s = 0.0

    def prepare(self, reached: Sequence[Address]) -> None:
        self._held.enter_context(self._fleet).shake_hands(self._stopping)
        [contact] = self._fleet.contacts
        contact.send(FindServer(tuple(self._pids), tuple(reached[target] for target in self._targets)))
        problem, deadline_s = contact.problem, time.monotonic() + _FIND_S
        while not (problem or self._found or self._stopping()):
            _, answer = self._fleet.receive(0.05) or (0, None)
            if isinstance(answer, ServerFound):
                self._found = answer
            elif isinstance(answer, Failed):
                problem = printable(answer.reason)
            elif time.monotonic() > deadline_s:
                problem = f"it did not answer in {_FIND_S:g} s"
            elif not answer:
                problem = contact.problem
        if problem and not self._stopping():
            raise RunError(f"The server cannot be watched on {self._host}: {problem}")

    def begin(self, recorder: Recorder, clock: ClockAnchor) -> None:
        if not (found := self._found):
            return
        self._recorder, [contact] = recorder, self._fleet.contacts
        start_ns = clock.monotonic_ns - time.monotonic_ns() + time.perf_counter_ns()
        contact.send(BeginWatch(start_ns + contact.clock.best.counter_offset_ns))
        name, forwarder = (
            each and f"{printable(each)} on {self._host}" for each in (found.name, found.forwarder)
        )
        recorder.file.update(
            server_name=name,
            forwarder=forwarder,
            commit=printable(found.commit),
            branch=printable(found.branch),
        )

    def sample(self, at_s: float) -> None:
        self._now_s = at_s
        while self._recorder and (received := self._fleet.receive(0)):
            if isinstance(read := received[1], ServerRead):
                self._read_s = read.at_s
                readings = {
                    printable(series): each for series, each in read.readings.items() if _is_ours(series)
                }
                record_readings(self._recorder, read.at_s, readings)

    def close(self) -> None:
        with self._held:
            self.sample(self._now_s)
            if self._recorder and (why := self._why_lost()):
                problem = (
                    f"The watch on {self._host} ended at {format_seconds(round(self._read_s, 1))}: {why}"
                )
                self._recorder.file.update(watch_problem=problem)

    def _why_lost(self) -> str:
        silent = self._now_s - self._read_s > _SILENT_S
        return self._fleet.contacts[0].problem or "nothing more came from it" * silent


def _is_ours(series: str) -> bool:
    return series == "server" or series.startswith((PROCESS_SERIES, FORWARDER_SERIES))
