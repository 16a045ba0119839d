"""What a session needs of those who send its load, and the workers on this machine as such."""

from collections.abc import Callable, Collection
from typing import Protocol, Self

from ...load.protocol import Address, Answer, Message, Plan, Reach, Reached, Start
from ...model.run.hosts import HostRecord
from ...model.secrecy.scrubber import Scrubber
from ...store.run.recorder import Recorder
from ..collecting.collector import ReportReader
from ..collecting.host_reader import HostReport
from ..collecting.worker_reader import WorkerReader
from ..planning.run_plan import for_worker
from .workers import Workers

LEAD_NS = 20_000_000


class Senders(Protocol):
    """Each source is a worker or a host, and answers like a worker. Once entered, each has its plan."""

    @property
    def plan(self) -> Plan: ...

    @property
    def sources(self) -> int: ...

    @property
    def lead_ns(self) -> int:
        """A command reaches every worker within this time."""
        ...

    @property
    def take_every_core(self) -> bool: ...

    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...

    def send(self, message: Message, only: int | None = None) -> None: ...

    def receive(self, timeout_s: float) -> tuple[int, Answer | HostReport | None] | None:
        """A source that ends unasked answers None, after a `Failed` that says how."""
        ...

    def reach(self, answer: Callable[[], tuple[int, Reached]]) -> list[tuple[Address, ...]]:
        """For each machine, where each target answered."""
        ...

    def start(self, at_ns: int, recorder: Recorder, scrub: Scrubber) -> ReportReader: ...

    def workers_of(self, source: int) -> Collection[int]: ...

    def hosts(self) -> tuple[HostRecord, ...]: ...


class LocalSenders(Workers):
    lead_ns = LEAD_NS

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan.workers, plan.cpus[: plan.workers])
        self.plan, self.sources = plan, plan.workers
        self._addresses: tuple[Address, ...] = ()

    def __enter__(self) -> Self:
        super().__enter__()
        for number in range(self.sources):
            self.send(for_worker(self.plan, number), number)
        return self

    def reach(self, answer: Callable[[], tuple[int, Reached]]) -> list[tuple[Address, ...]]:
        self.send(Reach(), 0)
        self._addresses = answer()[1].addresses
        return [self._addresses]

    def start(self, at_ns: int, recorder: Recorder, scrub: Scrubber) -> ReportReader:
        self.send(Start(at_ns, self._addresses))
        return WorkerReader(self.plan, recorder, at_ns, scrub)

    def workers_of(self, source: int) -> Collection[int]:
        return [source]

    def hosts(self) -> tuple[HostRecord, ...]:
        return ()
