"""Sends each request when the schedule says, whatever became of the earlier ones."""

import numpy as np

from ...model.run.records import Outcome
from ...model.scenario.schedule import NEVER_NS, Schedule
from ..protocol import Plan
from ..replies.causes import NEVER_SENT
from ..requests.mix import Mix
from ..requests.requests import Requests
from ..transports.pool import Channel, Pool
from .backlog import Backlog
from .driver import Queue
from .pacer import Pacer

# Dialing costs as much as ten requests. In bursts it would make the engine later still, and so dial yet more.
_DIALS_AT_ONCE = 2


class _Lane:
    """One target's queue. A due request takes a free channel, or opens its own, or at the cap waits its turn."""

    def __init__(self, loop: "OpenLoop", pool: Pool, backlog: Backlog, requests: Requests) -> None:
        self.backlog, self.pool = backlog, pool
        self._loop, self._requests = loop, requests
        self._timeout_ns = round(pool.dialer.connection.timeout_s * 1e9)
        # Expiring a little late lets an overloaded queue do it in batches.
        self._patience_ns = self._timeout_ns + min(self._timeout_ns // 100, 10_000_000)
        self._starved = False
        self._recorded = 0
        self._in_bursts = pool.transport.sends_in_bursts
        pool.on_done, pool.on_room = self._free, self._wake
        pool.on_refused = lambda *_: self._wake()

    def release(self, now_ns: int) -> int:
        backlog, idle = self.backlog, self.pool.idle
        if backlog.due_ns < now_ns - self._patience_ns:
            self.expire(now_ns)
        while (due_ns := backlog.due_ns) <= now_ns:
            if not idle:
                return self._dial(now_ns)
            queued = self._starved and due_ns > self._loop.engine_late_until_ns
            index = backlog.take()
            idle.pop().send(self._requests.fixed or self._requests.at(index), due_ns, queued)
        self._starved = False
        return due_ns

    def expire(self, now_ns: int) -> None:
        if self.backlog.due_ns < now_ns - self._timeout_ns:
            rows = self.backlog.give_up(now_ns - self._timeout_ns, now_ns, Outcome.UNSENT)
            if len(rows):
                self.pool.ledger.rows += rows.tobytes()
                kind = self._requests.kinds[rows["request"][0]]
                self.pool.ledger.blame(NEVER_SENT, kind, int(rows["count"].sum(dtype=np.int64)))

    def _dial(self, now_ns: int) -> int:
        """Opens a channel for each due request; returns when to look again."""
        self._starved = True
        pool, backlog = self.pool, self.backlog
        # While replies keep coming, the engine is what is late, and they free the channels that we have.
        recorded, self._recorded = self._recorded, len(pool.ledger.rows)
        if recorded != self._recorded:
            return now_ns
        for _ in range(_DIALS_AT_ONCE):
            if pool.room <= 0:
                return NEVER_NS
            due_ns = backlog.due_ns
            pool.dial(self._requests.at(backlog.take()), due_ns)
            if backlog.due_ns > now_ns:
                self._starved = False
                return backlog.due_ns
        return now_ns

    def _free(self, channel: Channel, now_ns: int) -> None:
        if not channel.open:
            return
        self.pool.idle.append(channel)
        if not self._in_bursts and self.backlog.due_ns <= now_ns:
            self._send_first(now_ns)
        if self._starved:
            self._wake()

    def _send_first(self, now_ns: int) -> None:
        backlog = self.backlog
        if backlog.due_ns < now_ns - self._patience_ns:
            self.expire(now_ns)
        if (due_ns := backlog.due_ns) <= now_ns:
            queued = self._starved and due_ns > self._loop.engine_late_until_ns
            self.pool.idle.pop().send(self._requests.at(backlog.take()), due_ns, queued)
        if backlog.due_ns > now_ns and self._starved:
            self._starved = False
            self._wake()

    def _wake(self) -> None:
        self._loop.pacer.wake_by(self.backlog.due_ns)


class OpenLoop:
    def __init__(self, plan: Plan, pools: list[Pool], requests: Requests, mix: Mix, start_ns: int) -> None:
        self._schedule = Schedule(plan.spans, plan.seed, plan.request_count)
        self._start_ns, self._pools = start_ns, pools
        # While the engine itself is behind, busy connections are its fault and not the cap's.
        self.engine_late_until_ns = 0
        self._lanes: list[_Lane] = []
        for target, pool in enumerate(pools):
            if share := mix.share(plan, target, plan.worker):
                self._lanes.append(_Lane(self, pool, Backlog(self._schedule, share, start_ns), requests))
        release = self._lanes[0].release if len(self._lanes) == 1 else self._release
        self.pacer = Pacer(release, pools[0].ledger.rows, precise=plan.precise)
        self.pacer.wake_by(start_ns)

    @property
    def spun_ns(self) -> int:
        return self.pacer.spun_ns

    def tend(self, now_ns: int) -> None:
        for lane in self._lanes:
            lane.expire(now_ns)

    def queue(self, now_ns: int) -> Queue:
        waiting = [lane for lane in self._lanes if lane.backlog.due_ns <= now_ns]
        positions = {lane.pool: lane.backlog.position for lane in self._lanes}
        return Queue(
            size=sum(lane.backlog.size(now_ns) for lane in waiting),
            oldest_due_ns=min((lane.backlog.due_ns for lane in waiting), default=now_ns),
            capped=any(not lane.pool.idle and len(lane.pool.channels) >= lane.pool.cap for lane in waiting),
            positions=tuple(positions.get(pool, 0) for pool in self._pools),
        )

    def end_ns(self, now_ns: int) -> int | None:
        end_ns = self._start_ns + self._schedule.end_ns
        return (
            end_ns
            if now_ns >= end_ns and all(lane.backlog.due_ns == NEVER_NS for lane in self._lanes)
            else None
        )

    def set_rate(self, at_s: float, rate_per_s: float) -> None:
        self._schedule = self._schedule.with_rate(at_s, rate_per_s)
        for lane in self._lanes:
            lane.backlog.follow(self._schedule)
            self.pacer.wake_by(lane.backlog.due_ns)

    def stop(self, now_ns: int) -> int:
        for lane in self._lanes:
            lane.expire(now_ns)
            lane.pool.ledger.rows += lane.backlog.give_up(now_ns, now_ns, Outcome.UNFINISHED).tobytes()
            lane.backlog.due_ns = NEVER_NS
        return min(now_ns, self._start_ns + self._schedule.end_ns)

    def _release(self, now_ns: int) -> int:
        return min([lane.release(now_ns) for lane in self._lanes], default=NEVER_NS)
