"""Follows the reports of a run's workers or hosts, and decides when the recording is shown and written."""

import math
from typing import Any, Protocol

import numpy as np

from ...load.protocol import Plan
from ...model.run.records import TICK_NS, TICK_S
from ...model.run.run import EnginePause
from ...model.scenario.schedule import Schedule
from ...model.secrecy.scrubber import Scrubber
from ...store.run import binning
from ...store.run.recorder import Recorder
from .failures import Failures
from .pending import PendingRequests
from .reply_labels import ReplyLabels
from .standings import News, Standings

_WRITE_EVERY_TICKS = 5
_MOST_PAUSES = 200


class ReportReader(Protocol):
    """Puts one kind of report into the recorder."""

    labels: ReplyLabels

    def take(self, source: int, report: Any, standings: Standings) -> News: ...

    def add_held(self) -> None:
        """Once every source has reported a tick."""
        ...

    def settle(self, oldest_ns: int, until_ns: int | None) -> int:
        """Before a write of what was due before `until_ns`. Returns the time before which nothing more will come."""
        ...


class Collector:
    def __init__(self, plan: Plan, recorder: Recorder, reader: ReportReader, scrub: Scrubber) -> None:
        self._plan, self._recorder, self._reader = plan, recorder, reader
        self.schedule = None if plan.closed_loop else Schedule(plan.spans, plan.seed, plan.request_count)
        self.standings = Standings(range(plan.workers))
        self._planned_ticks = self._written_tick = 0
        self._pending = PendingRequests(plan)
        self._failures = Failures(plan, scrub)
        self._pauses: list[EnginePause] = []

    @property
    def done(self) -> bool:
        return not self.standings.running

    @property
    def pending(self) -> int:
        return sum(each.pending for each in list(self.standings.latest.values()))

    @property
    def thinking(self) -> int:
        return sum(each.thinking for each in list(self.standings.latest.values()))

    @property
    def end_s(self) -> float:
        """When sending ended; for a worker that died, when it was last heard."""
        ends_ns = [
            each.at_ns if each.end_ns is None else each.end_ns for each in self.standings.latest.values()
        ]
        planned_s = self.schedule.end_ns / 1e9 if self.schedule else self._plan.spans[-1].end_s
        return min(max([0, *ends_ns]) / 1e9, planned_s)

    def take(self, source: int, report: object) -> None:
        """A report of the kind that the reader takes."""
        news = self._reader.take(source, report, self.standings)
        if self._failures.take(news, self.standings.heard_ns / 1e9):
            self._describe()  # a new cause does not wait for the next write
        self._pauses += news.pauses
        while len(self._pauses) > _MOST_PAUSES:
            self._pauses.remove(min(self._pauses, key=lambda pause: pause.duration_s))
        self._advance()

    def close(self) -> None:
        """Writes all that is left. What a worker had not ended when it died is unfinished."""
        self._reader.add_held()
        end_ns = round(self.end_s * 1e9)
        for worker in range(self._plan.workers):
            last = self.standings.latest.get(worker)
            if not last or last.end_ns is None:
                rows = self._pending.rows(worker, last, self.schedule, max(end_ns, last.at_ns if last else 0))
                if self._recorder.planned.hosts:  # one that is cut off may have had its replies at once
                    rows["done_ns"] = np.maximum(rows["due_ns"], last.at_ns if last else 0)
                self._recorder.add_lost(worker, rows)
        self._plan_ticks(math.ceil(self.end_s / TICK_S - 1e-6))
        self._describe()
        self._reader.settle(0, None)
        self._recorder.write_all()

    def _advance(self) -> None:
        """Shows, and now and then writes, the ticks that every running worker has reported."""
        complete = self.standings.complete_ticks
        if complete <= self._planned_ticks:
            return
        self._reader.add_held()
        self._plan_ticks(complete)
        # The newest tick is left for the next write: a few of its replies are always still to come.
        if complete == 2 or complete - 1 >= self._written_tick + _WRITE_EVERY_TICKS:
            self._written_tick = (complete - 1) // _WRITE_EVERY_TICKS * _WRITE_EVERY_TICKS
            self._recorder.show(complete - 1)
            self._write((complete - 1) * TICK_NS)
        self._recorder.show(complete)

    def _write(self, until_ns: int) -> None:
        settled_ns = self._reader.settle(self.standings.oldest_ns, until_ns)
        self._describe()
        rows = binning.joined(
            [
                self._pending.rows(each.worker, each, self.schedule, each.at_ns)
                for each in self.standings.unended
            ]
        )
        self._recorder.write(settled_ns, binning.picked(rows, rows["due_ns"] < until_ns), until_ns)

    def _plan_ticks(self, end: int) -> None:
        for tick in range(self._planned_ticks, end):
            row, start_s = self._recorder.ticks(tick, tick + 1), tick * TICK_S
            if self.schedule:
                row["target_per_s"] = self.schedule.mean_rate_per_s(start_s, start_s + TICK_S)
            else:
                row["users"] = next((s.users for s in self._plan.spans if start_s + TICK_S / 2 < s.end_s), 0)
        self._planned_ticks = max(self._planned_ticks, end)

    def _describe(self) -> None:
        latest = self.standings.latest.values()
        headers = [each.split_header for each in latest if each.split_header]
        streams = [each.streams_per_connection or 0 for each in latest]
        now = {
            "streams_per_connection": max(streams, default=0) or None,
            "resent": sum(each.resent for each in latest),
            "labels": tuple(self._reader.labels.names),
            "doubtful_misses": self._reader.labels.doubtful_misses,
            "split_header": headers[0] if headers else "",
            "errors": self._failures.errors,
            "examples": self._failures.examples,
            "pauses": tuple(self._pauses),
        }
        file = self._recorder.file
        if any(getattr(file.info, name) != value for name, value in now.items()):
            file.update(**now)
