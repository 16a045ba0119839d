"""A run: live, saved or imported."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar

import numpy as np
from msgspec import Struct, field

from ..scenario.scenario import Loop, Scenario
from ..scenario.span import Span
from .environment import Environment
from .example_reply import ExampleReply
from .hosts import HostRecord
from .records import FINE_TICKS, FIRST_LABELS, METRICS, Series, Tally
from .setup import SetupRecord
from .stacks import Profiling

Status = Literal["running", "complete", "stopped", "failed", "interrupted"]
NamedData = Literal["histograms", "series", "lists"]
ProbeEnd = Literal["met", "missed", "our_limit"]  # the last: missed because the load's side gave out
T = TypeVar("T")

MOSTLY_FAILED = 0.5  # the share of errors from which a run says nothing of speed


def describe_commit(commit: str | None, branch: str | None = None) -> str:
    """`1a2b3c4 (main)`; empty without a commit."""
    return (commit or "")[:7] + f" ({branch})" * bool(branch)


def new_id() -> str:
    return uuid.uuid4().hex


class ClockAnchor(Struct, frozen=True):
    """What the machine's clocks read at the run's time 0, to line up logs and profiles with it."""

    monotonic_ns: int
    unix_ns: int

    @classmethod
    def at(cls, perf_counter_ns: int) -> "ClockAnchor":
        # The closest of a few readings, as the thread may be put aside between two clocks.
        clocks = (time.perf_counter_ns, time.monotonic_ns, time.time_ns, time.perf_counter_ns)
        readings = [[clock() for clock in clocks] for _ in range(5)]
        before_ns, monotonic_ns, unix_ns, after_ns = min(readings, key=lambda each: each[3] - each[0])
        ahead_ns = perf_counter_ns - (before_ns + after_ns) // 2
        return cls(monotonic_ns + ahead_ns, unix_ns + ahead_ns)

    @property
    def moment(self) -> datetime:
        return datetime.fromtimestamp(self.unix_ns / 1e9, UTC)


class Marker(Struct, frozen=True):
    at_s: float
    text: str


class EnginePause(Struct, frozen=True):
    """A time when a worker did not run, and how many requests were in flight then."""

    start_s: float
    duration_s: float
    worker: int
    in_flight: int


class ErrorCause(Struct, frozen=True):
    """Failures with one cause. `local` says that this machine ran out of something."""

    cause: str
    count: int
    example: str
    local: bool = False
    example_body: str | None = None  # the start of one reply; None if none came


class JourneyRange(Struct, frozen=True):
    """A journey, whose steps are the requests from `first` to `last` in `RunInfo.request_names`."""

    name: str
    first: int
    last: int


class Batch(Struct, frozen=True, kw_only=True):
    """Runs that were made together, as an experiment, repeated trials, a capacity search or a demo.

    The trials of one variant share `id` and `RunInfo.variant`.
    """

    id: str
    name: str
    kind: Literal["experiment", "capacity", "demo"] = "experiment"
    trial: int = 1  # from 1
    trials: int = 1  # planned for each variant
    position: int = 0  # of the variant, in the order listed
    varied: str = ""  # what differs between variants, if it is one thing
    value: float | str | None = None  # what that thing is in this run
    rank_by: str = ""
    demo: str = ""
    probe_end: ProbeEnd | None = None  # so that the library has a search's answer without reading its data


class Reported(Struct, frozen=True, kw_only=True):
    """All that another tool's summary says. What it does not say is None or absent."""

    requests: dict[str, int] = {}  # keys of the summary's `requests`
    completed_per_s: float | None = None
    target_per_s: float | None = None
    replies: int | None = None  # all that `bytes_received` covers, timed or not
    latency_count: int | None = None
    min_ms: float | None = None
    mean_ms: float | None = None
    stdev_ms: float | None = None
    max_ms: float | None = None
    percentiles_ms: tuple[tuple[float, float], ...] = ()  # (percent, ms), rising
    service_percentiles_ms: tuple[tuple[float, float], ...] = ()
    status_codes: dict[int, int] = {}
    bytes_sent: int | None = None
    bytes_received: int | None = None


class Doubts(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Counts in another tool's file that may mean more failures than the tool admits."""

    lost: int = 0  # sent, and neither answered nor reported as failed
    dropped_iterations: int = 0
    odd_lengths: int = 0  # replies of another length than the first, unless errors explain them


class Headline(Struct, frozen=True, kw_only=True):
    """A copy of a few figures, so that the library lists runs without reading their data."""

    requests: int | None = None
    p50_ms: float | None = None
    p99_ms: float | None = None
    completed_per_s: float | None = None
    error_share: float | None = None
    unmet: tuple[str, ...] = ()  # of the scenario's requirements

    @property
    def mostly_failed(self) -> bool:
        return (self.error_share or 0) >= MOSTLY_FAILED


class RunInfo(Struct, frozen=True, kw_only=True):
    id: str = field(default_factory=new_id)
    name: str
    variant: str | None = None
    batch: Batch | None = None
    tags: tuple[str, ...] = ()
    note: str = ""
    started: datetime | None = field(default_factory=lambda: datetime.now(UTC))
    clock: ClockAnchor | None = None  # an import and format 1 have none
    status: Status = "running"
    failure: str = ""  # why, if the status is "failed"
    source: str = "loadlens"  # else the tool that it was imported from
    version: str = ""  # of the source
    from_elsewhere: bool = False  # it was added to a library as a file, so its scenario may be anyone's
    loop: Loop | None = None
    scenario: Scenario | None = None  # of this one run, without secrets
    scenario_problem: str = ""  # follows "the run", if it has a scenario that this version cannot read

    spans: tuple[Span, ...] = ()  # as planned; `end_s` says how far the run came
    end_s: float | None = None  # when sending ended; replies may come later
    fine_ticks: int = FINE_TICKS  # how long histograms are kept for each 100 ms
    request_names: tuple[str, ...] = ("",)
    journeys: tuple[JourneyRange, ...] = ()
    setup: tuple[SetupRecord, ...] = ()
    data_notes: tuple[str, ...] = ()  # what was doubtful in the data files
    labels: tuple[str, ...] = FIRST_LABELS
    split_header: str = ""  # the header that the labels come from
    doubtful_misses: int = 0  # replies after the warm-up that are labelled as misses and may be hits
    unrecorded: tuple[str, ...] = ()  # what an import lacks: "outcomes", "bytes_sent", "bytes_received"
    reported: Reported | None = None  # set in place of recorded data
    doubts: Doubts = Doubts()

    transport: str | None = None
    workers: int | None = None  # on all hosts together
    hosts: tuple[HostRecord, ...] = ()  # none if this machine sent the load itself
    connection_cap: int | None = None
    streams_per_connection: int | None = None  # over HTTP/2, the most that the server and we allowed
    resent: int | None = None  # HTTP/2 streams that the server declared unprocessed, and that were sent again
    addresses: tuple[str, ...] = ()
    local_target: bool = False
    environment: Environment | None = None
    markers: tuple[Marker, ...] = ()
    pauses: tuple[EnginePause, ...] = field(default=(), name="stalls")  # as format 1 stores them
    errors: tuple[ErrorCause, ...] = ()
    examples: tuple[ExampleReply, ...] = ()
    server_name: str = ""  # the watched process, or the first of several
    forwarder: str = ""  # the process on the port, if it only forwards and so no server is watched
    watch_problem: str = ""  # why the watch of a server on another machine ended early
    commit: str = ""  # that the server's directory was at, if it is in a git repository
    branch: str = ""
    server_output: str = ""
    profiling: Profiling | None = None  # if a profile was asked for
    headline: Headline = Headline()

    @property
    def warmup_s(self) -> float:
        return self.spans[0].end_s if self.spans and self.spans[0].warmup else 0.0

    @property
    def later_steps(self) -> list[int]:
        """The requests that a reply makes due, and not the schedule."""
        numbers = range(len(self.request_names))
        return [n for journey in self.journeys for n in numbers[journey.first + 1 : journey.last + 1]]

    @property
    def sent_from(self) -> str:
        """The names of the machines that sent the load."""
        own = self.environment.host if self.environment else ""
        return ", ".join(sorted(host.name for host in self.hosts)) or own

    @property
    def only_followed(self) -> bool:
        """The machine that `environment` describes is not known to have sent or served, so it explains no result."""
        served = self.server_name and not (self.scenario and self.scenario.engine.watch_on)
        return bool(self.hosts) and not (served or any(host.is_this_machine for host in self.hosts))

    @property
    def title(self) -> str:
        """What legends and tables call this run."""
        return self.variant or self.name


def trial_key(info: RunInfo) -> tuple[str, str | None]:
    """Equal for the trials of one variant in one batch. Trials added to a lone run have its id as their batch's."""
    return (info.batch.id if info.batch else info.id), info.variant


class Recording(Protocol):
    """A run's data. It grows while the run is live, and any thread may read it."""

    @property
    def info(self) -> RunInfo: ...

    @property
    def path(self) -> Path | None:
        """None while the run exists only in memory."""
        ...

    def series(self, name: Series, start_s: float = 0.0, end_s: float | None = None) -> np.ndarray:
        """Read-only rows of `records.DTYPES[name]`, from the chunks that overlap this time."""
        ...

    def tallies(self, start_tick: int, end_tick: int, metrics: Sequence[str] = METRICS) -> list[Tally]:
        """One tally for each group. Past `info.fine_ticks` the edges must be whole seconds.

        A group that has a named histogram and no requests comes, with a count of 0, only if that is asked for.
        """
        ...

    def names(self, kind: NamedData, prefix: str = "") -> list[str]:
        """What this run has stored by name, beyond what every run has."""
        ...

    def named_series(
        self, name: str, dtype: np.dtype, start_s: float = 0.0, end_s: float | None = None
    ) -> np.ndarray:
        """The rows whose `at_s` is in exactly this time, in order. Fields that were not stored have no data."""
        ...

    def named_list(self, name: str, kind: type[T]) -> list[T]:
        """Entries that rows refer to by their index. Read it after the rows, as a live list grows."""
        ...

    def save_as(self, path: Path, **changes: Any) -> None:
        """Writes a copy in the same format. A file that is there is replaced only once the copy is whole."""
        ...


@dataclass(frozen=True, eq=False)
class Run:
    """One type for live, saved and imported runs. Ask `analysis` for its figures."""

    data: Recording

    @property
    def info(self) -> RunInfo:
        return self.data.info

    @property
    def path(self) -> Path | None:
        return self.data.path
