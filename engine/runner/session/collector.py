"""Merges the workers' reports into one recording."""

import math
from operator import add

import numpy as np

from ...load.protocol import Plan, Report
from ...model.run.records import ROW, TICK_NS, TICK_S, UNKNOWN
from ...model.run.run import EnginePause
from ...model.scenario.schedule import Schedule
from ...model.secrecy.scrubber import Scrubber
from ...store.run import binning
from ...store.run.recorder import Recorder
from .failures import Failures
from .journey_times import JourneyTimes
from .pending import PendingRequests
from .reply_details import ReplyDetails
from .reply_labels import ReplyLabels

_WRITE_EVERY_TICKS = 5
_MOST_PAUSES = 200


class Collector:
    def __init__(self, plan: Plan, recorder: Recorder, start_ns: int, scrub: Scrubber) -> None:
        self._plan, self._recorder, self._start_ns = plan, recorder, start_ns
        self.schedule = None if plan.closed_loop else Schedule(plan.spans, plan.seed, plan.request_count)
        self._latest: dict[int, Report] = {}
        self._running = set(range(plan.workers))
        self._planned_ticks = self._written_tick = self._settled_ns = 0
        self._labels = ReplyLabels(round(recorder.file.info.warmup_s * 1e9), scrub)
        self._pending = PendingRequests(plan, start_ns)
        self._journeys = JourneyTimes(plan, recorder, start_ns) if plan.journeys else None
        self._held: list[
            np.ndarray
        ] = []  # one worker's miss explains another's `Age: 0`, so rows go together
        self._details = ReplyDetails(recorder, start_ns, scrub)
        self._failures = Failures(plan, scrub)
        self._pauses: list[EnginePause] = []

    @property
    def done(self) -> bool:
        return not self._running

    @property
    def pending(self) -> int:
        return sum(len(report.under_way.due_ns) + report.queued for report in list(self._latest.values()))

    @property
    def thinking(self) -> int:
        return sum(report.thinking for report in list(self._latest.values()))

    @property
    def end_s(self) -> float:
        """When sending ended; for a worker that died, when it was last heard."""
        ends_ns = [report.end_ns or report.at_ns for report in self._latest.values()]
        planned_s = self.schedule.end_ns / 1e9 if self.schedule else self._plan.spans[-1].end_s
        return min(max(max(ends_ns, default=0) - self._start_ns, 0) / 1e9, planned_s)

    def take(self, worker: int, report: Report) -> None:
        previous = self._latest.get(worker)
        self._latest[worker] = report
        self._add_rows(worker, report, previous.at_ns if previous else 0)
        if report.end_ns is None:
            self._add_gauges(worker, report)
        else:
            self._running.discard(worker)
        self._add_events(report)
        self._advance()

    def lose(self, worker: int) -> None:
        self._running.discard(worker)

    def close(self) -> None:
        """Writes all that is left. What a worker had not ended when it died is unfinished."""
        self._add_held()
        for worker in range(self._plan.workers):
            report = self._latest.get(worker)
            if not report or report.end_ns is None:
                until_ns = max(round(self.end_s * 1e9), report.at_ns - self._start_ns if report else 0)
                self._recorder.add(self._pending.rows(worker, report, self.schedule, until_ns))
        self._plan_ticks(math.ceil(self.end_s / TICK_S - 1e-6))
        self._describe()
        if self._journeys:
            self._journeys.record()
        self._details.record()
        self._recorder.write_all()

    def _add_rows(self, worker: int, report: Report, previous_ns: int) -> None:
        rows = np.frombuffer(bytearray(report.rows), ROW)
        sent_ns = np.concatenate((rows["sent_ns"], np.array(report.under_way.sent_ns, np.int64)))
        self._recorder.count_sent(sent_ns[sent_ns > previous_ns] - self._start_ns)
        # A change of rate that reached a paused worker late could place requests in time already written.
        floors = {"due_ns": self._settled_ns, "sent_ns": UNKNOWN, "first_byte_ns": UNKNOWN, "done_ns": 0}
        for column, floor in floors.items():
            rows[column] = np.maximum(rows[column] - self._start_ns, floor)
        if self._journeys:
            self._journeys.take(rows, report.journeys, self._settled_ns)
        self._labels.renumber(rows, worker, report.labels)
        self._details.take(worker, report.details, sum(map(len, self._held)), self._settled_ns)
        self._held.append(rows)
        if len(self._held) >= len(self._running):
            self._add_held()

    def _add_held(self) -> None:
        if self._held:
            rows, self._held = binning.joined(self._held), []
            self._labels.settle(rows)
            self._details.match(rows)
            self._recorder.add(rows)

    def _add_gauges(self, worker: int, report: Report) -> None:
        at_ns = report.at_ns - self._start_ns
        tick = at_ns // TICK_NS - 1
        [row] = self._recorder.ticks(tick, tick + 1)
        connecting = report.under_way.sent_ns.count(UNKNOWN)
        for column, value, combined in (
            ("in_flight", len(report.under_way.sent_ns) - connecting, add),
            ("backlog", report.queued + connecting, add),
            ("connections", report.connections, add),
            ("oldest_ms", (report.at_ns - report.oldest_due_ns) / 1e6, max),
            ("capped", report.capped, max),
        ):
            known = float(row[column])
            row[column] = value if math.isnan(known) else combined(known, value)
        usage = (report.cpu_percent, report.busy_percent, report.waiting_percent)
        self._recorder.add_gauge("workers", ((tick + 1) * TICK_S, worker, *usage))

    def _add_events(self, report: Report) -> None:
        if self._failures.take(report, (report.at_ns - self._start_ns) / 1e9):
            self._describe()  # a new cause does not wait for the next write
        self._pauses += report.pauses
        if len(self._pauses) > _MOST_PAUSES:
            self._pauses.remove(min(self._pauses, key=lambda pause: pause.duration_s))

    def _advance(self) -> None:
        """Shows, and now and then writes, the ticks that every running worker has reported."""
        if not self._running or not self._running <= self._latest.keys():
            return
        reports = [self._latest[worker] for worker in self._running]
        complete = (min(report.at_ns for report in reports) - self._start_ns) // TICK_NS
        if complete <= self._planned_ticks:
            return
        self._add_held()
        self._plan_ticks(complete)
        # The newest tick is left for the next write: a few of its replies are always still to come.
        if complete == 2 or complete - 1 >= self._written_tick + _WRITE_EVERY_TICKS:
            self._written_tick = (complete - 1) // _WRITE_EVERY_TICKS * _WRITE_EVERY_TICKS
            self._recorder.show(complete - 1)
            self._write((complete - 1) * TICK_NS)
        self._recorder.show(complete)

    def _write(self, until_ns: int) -> None:
        unended = {worker: report for worker, report in self._latest.items() if report.end_ns is None}
        # A tick's grace, for a reply that a transport had stamped but not yet handed over.
        oldest_ns = min(report.oldest_due_ns for report in unended.values()) - self._start_ns - TICK_NS
        if self._journeys:
            self._journeys.record(until_ns)
            oldest_ns = self._journeys.oldest_ns(oldest_ns)
        if len(self._latest) == self._plan.workers:
            self._settled_ns = max(self._settled_ns, oldest_ns - oldest_ns % TICK_NS)
        self._describe()
        self._details.record()
        pending = [
            self._pending.rows(worker, report, self.schedule, report.at_ns - self._start_ns)
            for worker, report in unended.items()
        ]
        rows = binning.joined(pending)
        self._recorder.write(self._settled_ns, rows[rows["due_ns"] < until_ns], until_ns)

    def _plan_ticks(self, end: int) -> None:
        for tick in range(self._planned_ticks, end):
            row, start_s = self._recorder.ticks(tick, tick + 1), tick * TICK_S
            if self.schedule:
                row["target_per_s"] = self.schedule.mean_rate_per_s(start_s, start_s + TICK_S)
            else:
                row["users"] = next((s.users for s in self._plan.spans if start_s + TICK_S / 2 < s.end_s), 0)
        self._planned_ticks = max(self._planned_ticks, end)

    def _describe(self) -> None:
        headers = [report.split_header for report in self._latest.values() if report.split_header]
        streams = [report.streams_per_connection or 0 for report in self._latest.values()]
        now = {
            "streams_per_connection": max(streams, default=0) or None,
            "resent": sum(report.resent for report in self._latest.values()),
            "labels": tuple(self._labels.names),
            "doubtful_misses": self._labels.doubtful_misses,
            "split_header": headers[0] if headers else "",
            "errors": self._failures.errors,
            "examples": self._failures.examples,
            "pauses": tuple(self._pauses),
        }
        file = self._recorder.file
        if any(getattr(file.info, name) != value for name, value in now.items()):
            file.update(**now)
