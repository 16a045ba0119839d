"""Users who each send a request as soon as their last one ends, as ab and wrk do."""

import asyncio
import sys
from collections import deque
from time import perf_counter_ns
from typing import Any

from ..protocol import Plan
from ..requests.requests import Requests
from ..transports.pool import Channel, Pool
from .driver import Queue

_STARTS_AT_ONCE = 32
_LONGEST_BURST = 16
_FEW_USERS = 8  # up to this many, waiting for a burst would only add to their times


class ClosedLoop:
    spun_ns = 0

    def __init__(self, plan: Plan, pools: list[Pool], requests: Requests, start_ns: int) -> None:
        self._plan, self._pools, self._start_ns = plan, pools, start_ns
        self._at, self._fixed = requests.at, requests.fixed
        self._spans = deque(plan.spans)
        self._index, self._stride = plan.worker, plan.workers
        self._users = self._active = 0
        self._left = sys.maxsize
        self._counting = False
        self._span_end_ns = start_ns
        self._steady_until_ns = 0  # until then, a user whose reply came just sends again
        self._last_done_ns = start_ns
        self._answered: list[Channel] = []  # whose users are about to send again
        self._burst = 1
        self._call_soon = asyncio.get_running_loop().call_soon
        self.engine_late_until_ns = 0
        for pool in pools:
            pool.on_done, pool.on_refused = self._done, self._refused
        self._await_start()

    def tend(self, now_ns: int) -> None:
        """Moves to the stage that has begun, and starts users until it has enough."""
        while now_ns >= self._span_end_ns and self._spans:
            span = self._spans.popleft()
            self._span_end_ns = self._start_ns + round(span.end_s * 1e9)
            self._users = self._plan.own_part(span.users)
            in_bursts = self._pools[0].transport.sends_in_bursts and self._users > _FEW_USERS
            self._burst = _LONGEST_BURST if in_bursts else 1
            if self._plan.request_count is not None and not (span.warmup or self._counting):
                self._left, self._counting = self._plan.own_part(self._plan.request_count), True
        if now_ns >= self._span_end_ns:
            self._users = 0
        missing = min(self._users - self._active, self._left)
        for _ in range(min(missing, _STARTS_AT_ONCE)):
            self._start_user(now_ns)
        if missing > _STARTS_AT_ONCE:
            self._call_soon(lambda: self.tend(perf_counter_ns()))
        self._steady_until_ns = (
            self._span_end_ns if self._active <= self._users and len(self._pools) == 1 else 0
        )

    def queue(self, now_ns: int) -> Queue:
        return Queue(0, now_ns, False)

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
        self._answered.clear()
        return min(now_ns, self._start_ns + round(self._plan.spans[-1].end_s * 1e9))

    def _await_start(self) -> None:
        if (now_ns := perf_counter_ns()) < self._start_ns:
            self._call_soon(self._await_start)
        else:
            self.tend(now_ns)

    def _done(self, channel: Channel, now_ns: int) -> None:
        if now_ns < self._steady_until_ns and self._left and channel.open:
            self._left -= 1
            answered = self._answered
            answered.append(channel)
            if len(answered) >= self._burst:
                self._send_again()
            elif len(answered) == 1:
                self._call_soon(self._send_again)
            return
        self._active -= 1
        self._last_done_ns = now_ns
        if channel.open:
            channel.pool.idle.append(channel)
        self.tend(now_ns)

    def _send_again(self) -> None:
        fixed, at, index, stride = self._fixed, self._at, self._index, self._stride
        answered, self._answered = self._answered, []
        self._index += stride * len(answered)
        for channel in answered:
            if channel.open:
                channel.send(fixed or at(index), channel.done_ns, 0)
            else:
                channel.pool.dial(at(index), channel.done_ns)
            index += stride

    def _start_user(self, now_ns: int) -> None:
        outgoing = self._at(self._index)
        self._index += self._stride
        self._left -= 1
        self._active += 1
        pool = self._pools[outgoing[0].target]
        if pool.idle:
            pool.idle.pop().send(outgoing, now_ns, 0)
        else:
            pool.dial(outgoing, now_ns)

    def _refused(self, now_ns: int, sender: Any) -> None:
        """The user starts again at the next `tend`, so a dead server is not hammered."""
        self._last_done_ns = now_ns
        self._active -= 1
