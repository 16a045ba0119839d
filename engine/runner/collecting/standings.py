"""How far each worker has come, by its latest report. Times are on the run's axis."""

from collections.abc import Collection
from typing import Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ...load.protocol import Example, Report
from ...model.run.records import TICK_NS, UNKNOWN, Outcome, blank_rows
from ...model.run.run import EnginePause, ErrorCause
from ...store.run import binning

UNDER_WAY = np.dtype([("due_ns", "<i8"), ("sent_ns", "<i8"), ("request", "<u2"), ("count", "<u4")])


class News(Struct, frozen=True):
    """Since the last report, with any secrets still in it."""

    errors: list[ErrorCause]
    examples: list[Example]
    pauses: list[EnginePause]


class Standing(Struct, frozen=True, kw_only=True, array_like=True):
    """What a `Report` says of the worker's state."""

    worker: int
    at_ns: int
    oldest_due_ns: int
    end_ns: int | None
    under_way: bytes  # UNDER_WAY
    queued: int
    pending: int  # those two together
    positions: tuple[int, ...]
    thinking: int
    resent: int
    streams_per_connection: int | None
    split_header: str

    @classmethod
    def of(cls, worker: int, report: Report, start_ns: int) -> Self:
        taken = report.under_way
        rows = np.ones(len(taken.due_ns), UNDER_WAY)
        rows["due_ns"], rows["request"] = np.array(taken.due_ns, np.int64) - start_ns, taken.requests
        rows["sent_ns"] = np.maximum(np.array(taken.sent_ns, np.int64) - start_ns, UNKNOWN)
        return cls(
            worker=worker,
            at_ns=report.at_ns - start_ns,
            oldest_due_ns=report.oldest_due_ns - start_ns,
            end_ns=None if report.end_ns is None else report.end_ns - start_ns,
            under_way=rows.tobytes(),
            queued=report.queued,
            pending=len(rows) + report.queued,
            positions=report.positions,
            thinking=report.thinking,
            resent=report.resent,
            streams_per_connection=report.streams_per_connection,
            split_header=report.split_header,
        )

    def under_way_rows(self, most: int) -> np.ndarray:
        """As `unfinished`. If there are more than `most`, one row stands for several."""
        taken = np.frombuffer(self.under_way, UNDER_WAY)
        rows = blank_rows(len(taken))
        for name in UNDER_WAY.names or ():
            rows[name] = taken[name]
        rows["done_ns"], rows["outcome"], rows["queued"] = self.at_ns, Outcome.UNFINISHED, rows["sent_ns"] < 0
        return rows if len(rows) <= most else binning.condensed(rows)

    def condensed(self, most: int) -> Self:
        if len(self.under_way) <= most * UNDER_WAY.itemsize:
            return self
        rows = self.under_way_rows(most)[list(UNDER_WAY.names or ())]
        return replace(self, under_way=rows.astype(UNDER_WAY).tobytes())


class Standings:
    def __init__(self, workers: Collection[int]) -> None:
        self.latest: dict[int, Standing] = {}
        self.running = set(workers)
        self.heard_ns = 0  # the time of the newest report
        self._workers = len(workers)

    @property
    def unended(self) -> list[Standing]:
        """Those that run, and those that died."""
        return [each for each in self.latest.values() if each.end_ns is None]

    @property
    def complete_ticks(self) -> int:
        """How many every running worker has reported; 0 once none runs."""
        if not self.running or not self.running <= self.latest.keys():
            return 0
        return min(self.latest[worker].at_ns for worker in self.running) // TICK_NS

    @property
    def oldest_ns(self) -> int:
        """No request that was due before this is pending."""
        if len(self.latest) < self._workers:
            return 0
        # A tick's grace, for a reply that a transport had stamped but not yet handed over.
        return min((each.oldest_due_ns for each in self.unended), default=0) - TICK_NS

    def take(self, standing: Standing) -> None:
        self.latest[standing.worker] = standing
        self.heard_ns = max(self.heard_ns, standing.at_ns)
        if standing.end_ns is not None:
            self.running.discard(standing.worker)

    def lose(self, workers: Collection[int]) -> None:
        self.running.difference_update(workers)
