"""What open loops share: a queue for each target, and when to dial, to wait and to give up."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from ...model.run.records import Outcome
from ...model.scenario.schedule import NEVER_NS, Schedule
from ..protocol import Plan
from ..replies.causes import NEVER_SENT
from ..requests.requests import RequestKind
from ..transports.pool import Pool
from .driver import Queue
from .pacer import Pacer

# Dialing costs as much as ten requests. In bursts it would make the engine later still, and so dial yet more.
_DIALS_AT_ONCE = 2


class DueQueue(Protocol):
    """What a lane needs of its queue; `Backlog` describes each."""

    due_ns: int

    @property
    def position(self) -> int: ...

    def size(self, now_ns: int) -> int: ...

    def follow(self, schedule: Schedule) -> None: ...

    def give_up(self, before_ns: int, now_ns: int, outcome: Outcome) -> np.ndarray: ...


Q = TypeVar("Q", bound=DueQueue)
L = TypeVar("L", bound="Lane[Any]")


class Lane(Generic[Q]):
    """One target's queue. A due request takes a free channel, or opens its own, or at the cap waits its turn."""

    def __init__(self, loop: "LaneLoop[Any]", pool: Pool, backlog: Q, kinds: Sequence[RequestKind]) -> None:
        self.backlog, self.pool = backlog, pool
        self._loop, self._kinds = loop, kinds
        self._timeout_ns = round(pool.dialer.connection.timeout_s * 1e9)
        # Expiring a little late lets an overloaded queue do it in batches.
        self._patience_ns = self._timeout_ns + min(self._timeout_ns // 100, 10_000_000)
        self._starved = False
        self._recorded = 0
        pool.on_room = self._wake

    def expire(self, now_ns: int) -> None:
        if self.backlog.due_ns < now_ns - self._timeout_ns:
            rows = self.backlog.give_up(now_ns - self._timeout_ns, now_ns, Outcome.UNSENT)
            if len(rows):
                self.pool.ledger.rows += rows.tobytes()
                kind = self._kinds[rows["request"][0]]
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
            self._dial_first()
            if backlog.due_ns > now_ns:
                self._starved = False
                return backlog.due_ns
        return now_ns

    def _dial_first(self) -> None:
        raise NotImplementedError

    def _wake(self) -> None:
        self._loop.pacer.wake_by(self.backlog.due_ns)


class LaneLoop(Generic[L]):
    """A subclass adds its lanes, and then calls `_begin`."""

    pacer: Pacer

    def __init__(self, plan: Plan, pools: list[Pool], start_ns: int) -> None:
        self._schedule = Schedule(plan.spans, plan.seed, plan.request_count)
        self._start_ns, self._pools, self._precise = start_ns, pools, plan.precise
        # While the engine itself is behind, busy connections are its fault and not the cap's.
        self.engine_late_until_ns = 0
        self._lanes: list[L] = []

    def _begin(self, release: Callable[[int], int]) -> None:
        self.pacer = Pacer(release, self._pools[0].ledger.rows, precise=self._precise)
        self.pacer.wake_by(self._start_ns)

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
