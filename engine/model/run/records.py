"""What is recorded: single requests, and what is kept of them for each interval.

Times count from the run's start, warm-up included. In a float column, NaN means no data.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple, get_args

import numpy as np

from ...stats.histogram import EMPTY, Histogram

TICK_NS = 100_000_000
TICK_S = 0.1
LEVELS = (1, 10, 100, 1000)  # ticks in a slot: 100 ms, 1 s, 10 s and 100 s
FINE_TICKS = 3000  # 100 ms histograms are kept for the first five minutes
UNKNOWN = -1
_NEVER_NS = 2**62


class Outcome(IntEnum):
    OK = 0
    HTTP_ERROR = 1
    CHECK_FAILED = 2
    CONNECTION_ERROR = 3
    TIMEOUT = 4
    UNSENT = 5
    UNFINISHED = 6

    @property
    def key(self) -> str:
        return self.name.lower()

    @property
    def censored(self) -> bool:
        """No reply came, so the response time is only a lower bound."""
        return self >= Outcome.TIMEOUT


# A reply's label indexes `RunInfo.labels`, which starts with these.
NO_LABEL, HIT, MISS = 0, 1, 2
FIRST_LABELS: tuple[str, ...] = ("", "hit", "miss")

# One request, or `count` alike. `sent_ns`, `first_byte_ns`, `connect_ns` and `tls_ns` may be UNKNOWN; the last
# two are set on the first request of a connection. `queued` says that it waited for a connection.
ROW = np.dtype(
    [
        ("due_ns", "<i8"),
        ("sent_ns", "<i8"),
        ("first_byte_ns", "<i8"),
        ("done_ns", "<i8"),
        ("bytes_received", "<i8"),
        ("status", "<u2"),
        ("outcome", "u1"),
        ("label", "u1"),
        ("queued", "u1"),
        ("bytes_sent", "<u4"),
        ("request", "<u2"),
        ("count", "<u4"),
        ("connect_ns", "<i8"),
        ("tls_ns", "<i8"),
    ]
)

# A journey that got past its first step, and has ended. `request` is that step, and `outcome` that of its last.
ENDED_JOURNEY = np.dtype([("due_ns", "<i8"), ("response_ns", "<i8"), ("request", "<u2"), ("outcome", "u1")])
JOURNEY_HISTOGRAM = "journey"  # of their `response_ns`, in groups by those two

# Row i covers [i, i + 1) × 100 ms.
TICK = np.dtype(
    [
        # What was planned; NaN in the other kind of loop.
        ("target_per_s", "<f4"),
        ("users", "<f4"),
        # Counted when they happened. `failed` is every outcome from http_error to timeout.
        ("sent", "<u4"),
        ("ok", "<u4"),
        ("failed", "<u4"),
        ("unsent", "<u4"),
        ("bytes_received", "<f4"),
        # Of the requests that were due in this tick, connection errors aside.
        ("count", "<u4"),
        ("hits", "<u4"),
        ("misses", "<u4"),
        ("p50_ms", "<f4"),
        ("p90_ms", "<f4"),
        ("p99_ms", "<f4"),
        ("max_ms", "<f4"),
        ("service_p50_ms", "<f4"),
        ("service_p99_ms", "<f4"),
        ("lag_p50_ms", "<f4"),
        ("lag_p99_ms", "<f4"),
        # At the tick's end, over all workers. `capped` is 1 if requests waited for the connection cap.
        ("in_flight", "<f4"),
        ("backlog", "<f4"),
        ("oldest_ms", "<f4"),
        ("connections", "<f4"),
        ("capped", "<f4"),
        # Journeys' steps after the first that were due in this tick. They come on top of `target_per_s`.
        ("later_steps", "<u4"),
    ]
)

# Percent of one core since the previous row. `waiting` is time spent ready to run without a core.
WORKER = np.dtype(
    [
        ("at_s", "<f8"),
        ("worker", "<u2"),
        ("cpu_percent", "<f4"),
        ("busy_percent", "<f4"),
        ("waiting_percent", "<f4"),
    ]
)
SERVER = np.dtype([("at_s", "<f8"), ("cpu_percent", "<f4"), ("memory_bytes", "<f4"), ("threads", "<f4")])
# Named series of that type, for the processes that are watched beside the server. Each ends in `NAME (PID)`.
PROCESS_SERIES, FORWARDER_SERIES = "process:", "forwarder:"

# Fields may be added to these. A file from before then reads as if they had no data.
Series = Literal["ticks", "workers", "server", "samples", "raw"]
DTYPES: dict[Series, np.dtype] = {
    "ticks": TICK,
    "workers": WORKER,
    "server": SERVER,
    "samples": ROW,
    "raw": ROW,
}

# Send lag is kept by its cause: the engine was late, or no connection was free.
Metric = Literal["response", "service", "lag_engine", "lag_connection", "wait", "transfer", "connect", "tls"]
METRICS: tuple[Metric, ...] = get_args(Metric)


def blank_rows(size: int) -> np.ndarray:
    """Single `ok` requests of which nothing else is known yet."""
    rows = np.zeros(size, ROW)
    rows["count"] = 1
    for name in ("sent_ns", "first_byte_ns", "connect_ns", "tls_ns"):
        rows[name] = UNKNOWN
    return rows


def blank(dtype: np.dtype, size: int) -> np.ndarray:
    """Rows with no data: zero counts and NaN measures."""
    rows = np.zeros(size, dtype)
    for name in dtype.names or ():
        if dtype[name].kind == "f":
            rows[name] = np.nan
    return rows


class Group(NamedTuple):
    """Requests that are alike. `span`, `request` and `label` index lists in `RunInfo`; status 0 is none."""

    span: int
    request: int
    outcome: Outcome
    status: int
    label: int


@dataclass(frozen=True, slots=True)
class Tally:
    """The requests of one group that were due in some stretch of time.

    `histograms` are by name: a `Metric`, or one that only a run knows, such as `server_timing:db`.
    """

    group: Group
    count: int
    sent: int
    bytes_sent: int
    bytes_received: int
    first_done_ns: int
    last_done_ns: int
    last_sent_ns: int
    histograms: dict[str, Histogram]

    @classmethod
    def of_histograms(cls, group: Group, histograms: dict[str, Histogram]) -> "Tally":
        """Counts no request, so merging it into another adds only the histograms."""
        return cls(group, 0, 0, 0, 0, _NEVER_NS, UNKNOWN, UNKNOWN, histograms)

    def histogram(self, metric: str) -> Histogram:
        return self.histograms.get(metric, EMPTY)


def merge_tallies(tallies: Iterable[Tally]) -> list[Tally]:
    """One tally for each group."""
    groups: dict[Group, list[Tally]] = {}
    for tally in tallies:
        groups.setdefault(tally.group, []).append(tally)
    return [parts[0] if len(parts) == 1 else _merged(parts) for parts in groups.values()]


def _merged(parts: Sequence[Tally]) -> Tally:
    named: dict[str, list[Histogram]] = {}
    for part in parts:
        for name, histogram in part.histograms.items():
            named.setdefault(name, []).append(histogram)
    return Tally(
        group=parts[0].group,
        count=sum(part.count for part in parts),
        sent=sum(part.sent for part in parts),
        bytes_sent=sum(part.bytes_sent for part in parts),
        bytes_received=sum(part.bytes_received for part in parts),
        first_done_ns=min(part.first_done_ns for part in parts),
        last_done_ns=max(part.last_done_ns for part in parts),
        last_sent_ns=max(part.last_sent_ns for part in parts),
        histograms={name: Histogram.merged(each) for name, each in named.items()},
    )
