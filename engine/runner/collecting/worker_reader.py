"""Bins the reports of the workers on this machine, for the run file or for a relay to pass on."""

import math
from collections.abc import Callable
from operator import add

import numpy as np

from ...load.protocol import Plan, Report
from ...model.run.records import ROW, TICK_NS, TICK_S, UNKNOWN
from ...store.run import binning
from ...store.run.intake import Intake
from .journey_times import JourneyTimes
from .reply_details import ReplyDetails
from .reply_labels import ReplyLabels
from .standings import News, Standing, Standings


class WorkerReader:
    """`alone` says that no other host sees replies of this run."""

    def __init__(
        self, plan: Plan, intake: Intake, start_ns: int, scrub: Callable[[str], str], *, alone: bool = True
    ) -> None:
        self.labels = ReplyLabels(round(intake.planned.warmup_s * 1e9), scrub, alone=alone)
        self._intake, self._start_ns, self._settled_ns = intake, start_ns, 0
        self._journeys = JourneyTimes(plan, intake, start_ns) if plan.journeys else None
        self._details = ReplyDetails(intake, start_ns, scrub)
        # One worker's miss explains another's `Age: 0`, so rows go together.
        self._held: list[np.ndarray] = []
        self._reported_ns: dict[int, int] = {}

    def take(self, source: int, report: Report, standings: Standings) -> News:
        self._add_rows(source, report)
        if len(self._held) >= len(standings.running):
            self.add_held()
        if report.end_ns is None:
            self._add_gauges(source, report)
        standings.take(Standing.of(source, report, self._start_ns))
        return News(report.errors, report.details.examples, report.pauses)

    def add_held(self) -> None:
        if self._held:
            rows, self._held = binning.joined(self._held), []
            self.labels.settle(rows)
            self._details.match(rows)
            self._intake.add(rows)

    def settle(self, oldest_ns: int, until_ns: int | None) -> int:
        if self._journeys:
            self._journeys.record(until_ns)
            oldest_ns = self._journeys.oldest_ns(oldest_ns)
        self._details.record()
        self._settled_ns = max(self._settled_ns, oldest_ns - oldest_ns % TICK_NS)
        return self._settled_ns

    def _add_rows(self, worker: int, report: Report) -> None:
        rows = np.frombuffer(bytearray(report.rows), ROW)
        sent_ns = np.concatenate((rows["sent_ns"], np.array(report.under_way.sent_ns, np.int64)))
        self._intake.count_sent(sent_ns[sent_ns > self._reported_ns.get(worker, 0)] - self._start_ns)
        self._reported_ns[worker] = report.at_ns
        # A change of rate that reached a paused worker late could place requests in time already written.
        floors = {"due_ns": self._settled_ns, "sent_ns": UNKNOWN, "first_byte_ns": UNKNOWN, "done_ns": 0}
        for column, floor in floors.items():
            rows[column] = np.maximum(rows[column] - self._start_ns, floor)
        if self._journeys:
            self._journeys.take(rows, report.journeys, self._settled_ns)
        self.labels.renumber(rows, worker, report.labels)
        self._details.take(worker, report.details, sum(map(len, self._held)), self._settled_ns)
        self._held.append(rows)

    def _add_gauges(self, worker: int, report: Report) -> None:
        at_ns = report.at_ns - self._start_ns
        tick = at_ns // TICK_NS - 1
        [row] = self._intake.ticks(tick, tick + 1)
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
        self._intake.add_gauge("workers", ((tick + 1) * TICK_S, worker, *usage))
