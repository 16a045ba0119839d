"""Other machines as the senders of a run: who gets which workers, whose clock reads what, and who is lost."""

import time
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Self

from msgspec.structs import replace

from ...load.protocol import (
    Address,
    Answer,
    Failed,
    Message,
    Plan,
    Reach,
    Reached,
    Ready,
    SetupSent,
    Start,
    framed,
)
from ...model.run.hosts import HostRecord
from ...model.scenario.scenario import Engine
from ...model.secrecy.scrubber import Scrubber
from ...store.run.recorder import Recorder
from ..collecting.collector import ReportReader
from ..collecting.host_reader import HostReader, HostReport
from ..hosts.assigning import assignments_for, refuse_unfit
from ..hosts.checking import HostChecker
from ..hosts.contact import HostContact
from ..hosts.fleet import Fleet
from ..hosts.framing import printable
from ..hosts.link import HostLauncher
from ..hosts.messages import Assignment, HostAnswer
from ..hosts.packing import PackedReport, unpack
from .senders import LEAD_NS

_SILENCE_S, _SILENCE_BEFORE_S = 2.8, 30.0  # under load, and before it
_MOST_BEHIND_S = 30.0  # the others' reports are held meanwhile
_LOOK_EVERY_S = 0.05
_MOST_REASON_CHARS = 1000


@dataclass
class _Host:
    name: str
    contact: HostContact
    given: Assignment
    checker: HostChecker
    addresses: tuple[Address, ...] = ()
    heard_s: float = 0.0  # on the run's axis, by its latest report
    failure: str = ""
    lost: bool = False


class HostSenders:
    """`stopping` cuts the handshake short."""

    take_every_core = False

    def __init__(
        self,
        launcher: HostLauncher,
        plan: Plan,
        engine: Engine,
        scrub: Scrubber,
        stopping: Callable[[], bool],
    ) -> None:
        self.plan = plan
        self._fleet, self._engine, self._scrub, self._stopping = Fleet(launcher), engine, scrub, stopping
        self._hosts: list[_Host] = []
        self._notices: deque[tuple[int, Failed | None]] = deque()
        self._start_ns: int | None = None
        self._looked_s = 0.0

    @property
    def sources(self) -> int:
        return len(self._hosts)

    @property
    def lead_ns(self) -> int:
        round_trip_ns = max(host.contact.clock.round_trip_ns for host in self._hosts)
        return min(2 * LEAD_NS + round_trip_ns + 200_000 * self.sources, 10**9)

    def __enter__(self) -> Self:
        fleet = self._fleet.__enter__()
        try:
            fleet.shake_hands(self._stopping)
            refuse_unfit(fleet, self.plan, has_secrets=not self._scrub.is_empty)
            given = assignments_for(self.plan, self._engine, [each.cores for each in fleet.contacts])
            self.plan = replace(self.plan, workers=sum(each.workers for each in given))
            plan = framed(self.plan)  # once, as it may hold large files
            for name, contact, each in zip(fleet.names, fleet.contacts, given, strict=False):
                self._hosts.append(_Host(name, contact, each, HostChecker(self.plan, each)))
                contact.send(each)
                contact.send_framed(plan)
        except BaseException:
            fleet.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._fleet.__exit__()

    def send(self, message: Message, only: int | None = None) -> None:
        data = framed(message)
        for host in self._hosts if only is None else [self._hosts[only]]:
            host.contact.send_framed(data)

    def receive(self, timeout_s: float) -> tuple[int, Answer | HostReport | None] | None:
        self._look_for_silence()
        if self._notices:
            return self._notices.popleft()
        number, answer = self._fleet.receive(timeout_s) or (self.sources, None)
        if number >= self.sources or (host := self._hosts[number]).lost:
            return None
        if answer is None:
            return self._lose(number, host.contact.problem)
        try:
            return number, self._checked(host, answer)
        except ValueError as error:
            return self._lose(
                number, f"it sent a report that does not fit this run ({printable(str(error))})"
            )

    def reach(self, answer: Callable[[], tuple[int, Reached]]) -> list[tuple[Address, ...]]:
        self.send(Reach())
        while not all(host.addresses for host in self._hosts):
            number, reached = answer()
            self._hosts[number].addresses = reached.addresses
        return [host.addresses for host in self._hosts]

    def start(self, at_ns: int, recorder: Recorder, scrub: Scrubber) -> ReportReader:
        self._start_ns = at_ns
        for host in self._hosts:
            host.contact.clock.fix()
            host.contact.send(Start(at_ns + host.contact.clock.best.counter_offset_ns, host.addresses))
        return HostReader(recorder, scrub)

    def workers_of(self, source: int) -> Collection[int]:
        return self._hosts[source].given.own_workers

    def hosts(self) -> tuple[HostRecord, ...]:
        return tuple(
            HostRecord(
                name=host.name,
                first_worker=host.given.first_worker,
                workers=host.given.workers,
                cores=host.contact.cores,
                system=printable(host.contact.hello.system if host.contact.hello else ""),
                is_this_machine=host.contact.is_this_machine,
                addresses=tuple(dict.fromkeys(map(str, host.addresses))),
                clock_offset_ms=round(host.contact.clock.best.unix_offset_ns / 1e6, 3),
                clock_error_ms=round(host.contact.clock.error_ns / 1e6 + 0.0005, 3),
                failure=host.failure,
            )
            for host in self._hosts
        )

    def _checked(self, host: _Host, answer: HostAnswer) -> Answer | HostReport:
        if isinstance(answer, PackedReport):
            if self._start_ns is None:
                raise ValueError("the run has not begun")
            report = unpack(answer)
            host.checker.check_report(report, self._elapsed_s())
            host.heard_s = max([0, *(each.at_ns for each in report.standings)]) / 1e9
            return report
        if isinstance(answer, Failed):
            return self._failed(host, answer.reason)
        if isinstance(answer, Reached):
            host.checker.check_reached(answer)
        elif isinstance(answer, SetupSent):
            host.checker.check_setup(answer)
        elif not isinstance(answer, Ready):
            raise ValueError("it was not asked to watch a server")
        return answer

    def _look_for_silence(self) -> None:
        if time.monotonic() - self._looked_s < _LOOK_EVERY_S:
            return
        self._looked_s = time.monotonic()
        patience_s = _SILENCE_BEFORE_S if self._start_ns is None else _SILENCE_S
        for number, host in enumerate(self._hosts):
            if host.contact.silent_s() > patience_s:
                self._fleet.abandon(
                    number, f"it is cut off or frozen: nothing came from it for {patience_s:g} s"
                )
            elif self._elapsed_s() > host.heard_s + _MOST_BEHIND_S and not (
                host.failure or host.checker.done
            ):
                reason = f"its reports are {_MOST_BEHIND_S:g} s behind: it, the link or this machine cannot keep up"
                self._notices.append((number, self._failed(host, reason)))

    def _elapsed_s(self) -> float:
        return 0.0 if self._start_ns is None else (time.perf_counter_ns() - self._start_ns) / 1e9

    def _lose(self, number: int, reason: str) -> None:
        """Its load ends too, if it still runs, as it hears no more pings."""
        host = self._hosts[number]
        host.lost = True
        host.contact.fall_silent()
        if host.checker.done:
            return
        if self._start_ns is not None:
            later = "," if self.plan.closed_loop else ", and its share of the schedule after that,"
            reason += f". What it had under way at its last report, at {host.heard_s:.1f} s{later} counts as unfinished"
        self._notices += [(number, self._failed(host, reason)), (number, None)]

    def _failed(self, host: _Host, reason: str) -> Failed:
        reason = printable(self._scrub(reason[: 4 * _MOST_REASON_CHARS]), _MOST_REASON_CHARS)
        host.failure = host.failure or reason
        return Failed(f"Host {host.name}: {reason}")
