"""Keeps a worker's house while load runs: timeouts, pauses, a report each tick, and the end."""

import asyncio
from collections.abc import Callable, Sequence
from time import perf_counter_ns

from ...model import limits
from ...model.run.example_reply import TIMED_OUT
from ...model.run.records import TICK_NS, UNKNOWN
from ...model.run.run import EnginePause
from ...model.units import format_ms
from ..loops.driver import Driver
from ..protocol import Plan, Report, UnderWay
from ..replies.causes import Cause
from ..transports.pool import Pool
from .usage import UsageMeter

_BEAT_NS = 10_000_000
_LAST_NS = (limits.RUN_S + 2 * limits.TIMEOUT_S) * 10**9  # only journeys can outlast it; a run file cannot


class Supervisor:
    def __init__(
        self, plan: Plan, driver: Driver, pools: list[Pool], start_ns: int, send: Callable[[Report], None]
    ) -> None:
        self._worker, self._driver, self._pools, self._start_ns, self._send = (
            plan.worker,
            driver,
            pools,
            start_ns,
            send,
        )
        self._ledger = pools[0].ledger
        self._loop = asyncio.get_running_loop()
        self._timeout_ns = round(plan.connection.timeout_s * 1e9)
        self._timed_out = Cause(
            TIMED_OUT, f"no complete reply in {format_ms(self._timeout_ns / 1e6, keep_zeros=False)}"
        )
        self._meter = UsageMeter(perf_counter_ns())
        self._sweep_at_ns = start_ns + self._timeout_ns
        self._report_at_ns = start_ns + TICK_NS
        self._pauses: list[EnginePause] = []
        self._in_flight = 0
        self._ended = False
        self._beat()

    def stop(self) -> None:
        if not self._ended:
            self._end(self._driver.stop(perf_counter_ns()))

    def _beat(self) -> None:
        if self._ended:
            return
        now_ns = perf_counter_ns()
        if paused_ns := self._meter.pause_ns(now_ns, _BEAT_NS):
            start_s = max(now_ns - paused_ns - self._start_ns, 0) / 1e9
            self._pauses.append(
                EnginePause(round(start_s, 3), round(paused_ns / 1e9, 3), self._worker, self._in_flight)
            )
            self._driver.engine_late_until_ns = now_ns
            # Replies piled up meanwhile. They are read before anything is called late.
            self._sweep_at_ns = max(self._sweep_at_ns, now_ns + TICK_NS)
        self._driver.tend(now_ns)
        self._ledger.labeler.search_again()
        self._ledger.inspector.beat()
        self._in_flight = sum(len(pool.channels) - len(pool.idle) for pool in self._pools)
        if now_ns >= self._sweep_at_ns:
            self._loop.call_later(0.001, self._sweep, now_ns - self._timeout_ns)  # after sockets are read
        pending = self._in_flight or any(pool.dialing for pool in self._pools)
        if not pending and (end_ns := self._driver.end_ns(now_ns)) is not None:
            self._end(end_ns)
            return
        if now_ns >= self._report_at_ns:
            if now_ns - self._start_ns > _LAST_NS:
                self.stop()
                return
            self._report(None)
        wait_ns = min(_BEAT_NS, max(self._report_at_ns - now_ns, 0) + 1_000_000)
        self._loop.call_later(wait_ns / 1e9, self._beat)

    def _sweep(self, sent_before_ns: int) -> None:
        earliest_ns = perf_counter_ns()
        for pool in self._pools:
            for channel in pool.busy():
                if 0 < channel.sent_ns <= sent_before_ns:
                    channel.time_out(self._timed_out)
                elif channel.sent_ns:
                    earliest_ns = min(earliest_ns, channel.sent_ns)
        self._sweep_at_ns = earliest_ns + self._timeout_ns

    def _end(self, end_ns: int) -> None:
        self._ended = True
        for pool in self._pools:
            pool.close()
        self._report(end_ns)

    def _under_way(self, steps: Sequence[tuple[int, int]]) -> UnderWay:
        busy = [channel for pool in self._pools for channel in pool.busy()]
        waiting = [(due_ns, kind.number) for p in self._pools for kind, due_ns, _ in p.dialing.values()]
        waiting += steps
        return UnderWay(
            due_ns=[channel.due_ns for channel in busy] + [due_ns for due_ns, _ in waiting],
            sent_ns=[c.sent_ns if c.has_left() else UNKNOWN for c in busy] + [UNKNOWN] * len(waiting),
            requests=[channel.kind.number for channel in busy] + [number for _, number in waiting],
        )

    def _report(self, end_ns: int | None) -> None:
        now_ns = perf_counter_ns()
        queue, usage = self._driver.queue(now_ns), self._meter.usage(now_ns, self._driver.spun_ns)
        under_way = self._under_way(queue.steps)
        if usage.busy_percent > 90:
            self._driver.engine_late_until_ns = now_ns + TICK_NS
        report = Report(
            at_ns=now_ns,
            rows=self._ledger.take_rows(),
            journeys=self._driver.take_journeys(),
            thinking=queue.thinking,
            under_way=under_way,
            queued=queue.size,
            positions=queue.positions,
            oldest_due_ns=min([queue.oldest_due_ns, *under_way.due_ns]),
            connections=sum(pool.transport.connections(pool) for pool in self._pools),
            capped=queue.capped or any(pool.transport.capped for pool in self._pools),
            streams_per_connection=self._ledger.streams_per_connection,
            resent=self._ledger.resent,
            cpu_percent=usage.cpu_percent,
            busy_percent=usage.busy_percent,
            waiting_percent=usage.waiting_percent,
            pauses=self._pauses,
            errors=self._ledger.take_errors(),
            details=self._ledger.inspector.take_details(),
            secrets=self._ledger.take_secrets(),
            labels=self._ledger.labeler.labels,
            split_header=self._ledger.labeler.header,
            end_ns=end_ns,
        )
        self._send(report)
        self._pauses = []
        self._report_at_ns = now_ns + TICK_NS - (now_ns - self._start_ns) % TICK_NS
