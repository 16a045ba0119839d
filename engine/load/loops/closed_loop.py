"""Users who each send a request as soon as their last one ends, as ab and wrk do."""

import asyncio
import sys
from collections import deque
from functools import partial
from time import perf_counter_ns

from ...model.run.records import Outcome
from ..protocol import Plan
from ..replies.causes import Cause
from ..requests.requests import Outgoing, Requests
from ..transports.pool import Channel, Pool
from .driver import Queue

_STARTS_AT_ONCE = 32


class ClosedLoop:
    spun_ns = 0

    def __init__(self, plan: Plan, pools: list[Pool], requests: Requests, start_ns: int) -> None:
        self._plan, self._pools, self._start_ns = plan, pools, start_ns
        self._at, self._fixed, self._ledger = requests.at, requests.fixed, pools[0].ledger
        self._spans = deque(plan.spans)
        self._index, self._stride = plan.worker, plan.workers
        self._users = self._active = 0
        self._left = sys.maxsize
        self._counting = False
        self._span_end_ns = start_ns
        self._steady_until_ns = 0  # until then, a user whose reply came just sends again
        self._last_done_ns = start_ns
        self._waiting: dict[Pool, deque[tuple[Outgoing, int]]] = {pool: deque() for pool in pools}
        self.engine_late_until_ns = 0
        for pool in pools:
            pool.on_done, pool.on_ready = self._done, self._offer
            pool.on_refused = partial(self._refused, pool)
        self._await_start()

    def tend(self, now_ns: int) -> None:
        """Moves to the stage that has begun, and starts users until it has enough."""
        while now_ns >= self._span_end_ns and self._spans:
            span = self._spans.popleft()
            self._span_end_ns = self._start_ns + round(span.end_s * 1e9)
            self._users = self._plan.own_part(span.users)
            if self._plan.request_count is not None and not (span.warmup or self._counting):
                self._left, self._counting = self._plan.own_part(self._plan.request_count), True
        if now_ns >= self._span_end_ns:
            self._users = 0
        missing = min(self._users - self._active, self._left)
        for _ in range(min(missing, _STARTS_AT_ONCE)):
            self._start_user(now_ns)
        if missing > _STARTS_AT_ONCE:
            asyncio.get_running_loop().call_soon(lambda: self.tend(perf_counter_ns()))
        self._steady_until_ns = (
            self._span_end_ns if self._active <= self._users and len(self._pools) == 1 else 0
        )

    def queue(self, now_ns: int) -> Queue:
        queues = [waiting for waiting in self._waiting.values() if waiting]
        return Queue(sum(map(len, queues)), min((waiting[0][1] for waiting in queues), default=now_ns), False)

    def end_ns(self, now_ns: int) -> int | None:
        if self._active:
            return None
        if not self._left:
            return min(self._last_done_ns, self._span_end_ns)
        return self._span_end_ns if now_ns >= self._span_end_ns and not self._spans else None

    def set_rate(self, at_s: float, rate_per_s: float) -> None:
        raise ValueError("a closed loop has no rate")

    def stop(self, now_ns: int) -> int:
        self._left = 0
        for waiting in self._waiting.values():
            while waiting:
                outgoing, due_ns = waiting.popleft()
                self._ledger.never_left(outgoing[0], due_ns, now_ns, Outcome.UNFINISHED, None)
        return min(now_ns, self._start_ns + round(self._plan.spans[-1].end_s * 1e9))

    def _await_start(self) -> None:
        if (now_ns := perf_counter_ns()) < self._start_ns:
            asyncio.get_running_loop().call_soon(self._await_start)
        else:
            self.tend(now_ns)

    def _done(self, channel: Channel, now_ns: int) -> None:
        if now_ns < self._steady_until_ns and self._left and channel.open:
            self._left -= 1
            channel.send(self._fixed or self._at(self._index), now_ns, 0)
            self._index += self._stride
            return
        self._active -= 1
        self._last_done_ns = now_ns
        if channel.open:
            self._offer(channel, now_ns)
        self.tend(now_ns)

    def _start_user(self, now_ns: int) -> None:
        outgoing = self._at(self._index)
        self._index += self._stride
        self._left -= 1
        self._active += 1
        pool = self._pools[outgoing[0].target]
        if pool.idle:
            pool.idle.pop().send(outgoing, now_ns, 0)
            return
        self._waiting[pool].append((outgoing, now_ns))
        if pool.dialing < len(self._waiting[pool]):
            pool.dial()

    def _offer(self, channel: Channel, now_ns: int) -> None:
        if waiting := self._waiting[channel.pool]:
            channel.send(*waiting.popleft(), 1)
        else:
            channel.pool.idle.append(channel)

    def _refused(self, pool: Pool, started_ns: int, cause: Cause) -> None:
        """The user starts again at the next `tend`, so a dead server is not hammered."""
        if len(self._waiting[pool]) > pool.dialing:
            outgoing, due_ns = self._waiting[pool].popleft()
            self._last_done_ns = perf_counter_ns()
            self._ledger.never_left(outgoing[0], due_ns, self._last_done_ns, Outcome.CONNECTION_ERROR, cause)
            self._active -= 1
