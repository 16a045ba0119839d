"""What closed loops share: how many users each stage has, and when they are done."""

import asyncio
import sys
from collections import deque
from time import perf_counter_ns
from typing import Any

from ..protocol import Plan
from ..transports.pool import Channel, Pool

_STARTS_AT_ONCE = 32
_LONGEST_BURST = 16
_FEW_USERS = 8  # up to this many, waiting for a burst would only add to their times


class UserLoop:
    """A subclass calls `_await_start` once it is set up."""

    def __init__(self, plan: Plan, pools: list[Pool], start_ns: int) -> None:
        self._plan, self._pools, self._start_ns = plan, pools, start_ns
        self._spans = deque(plan.spans)
        self._index, self._stride = plan.worker, plan.workers
        self._users = self._active = 0
        self._left = sys.maxsize
        self._counting = False
        self._span_end_ns = start_ns
        self._steady_until_ns = 0  # until then, a user whose reply came just sends again
        self._last_done_ns = start_ns
        self._burst = 1
        self._call_soon = asyncio.get_running_loop().call_soon
        self.engine_late_until_ns = 0
        for pool in pools:
            pool.on_done, pool.on_refused = self._done, self._refused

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

    def end_ns(self, now_ns: int) -> int | None:
        if self._active:
            return None
        if not self._left:
            return min(self._last_done_ns, self._span_end_ns)
        return self._span_end_ns if now_ns >= self._span_end_ns and not self._spans else None

    def set_rate(self, at_s: float, rate_per_s: float) -> None:
        raise ValueError("a closed loop has no rate")

    def stop(self, now_ns: int) -> int:
        self._spans.clear()  # a stage that began after this would start its users
        self._left = 0
        return min(now_ns, self._start_ns + round(self._plan.spans[-1].end_s * 1e9))

    def _await_start(self) -> None:
        if (now_ns := perf_counter_ns()) < self._start_ns:
            self._call_soon(self._await_start)
        else:
            self.tend(now_ns)

    def _start_user(self, now_ns: int) -> None:
        raise NotImplementedError

    def _done(self, channel: Channel, now_ns: int) -> None:
        raise NotImplementedError

    def _refused(self, now_ns: int, sender: Any) -> None:
        """The user starts again at the next `tend`, so a dead server is not hammered."""
        self._last_done_ns = now_ns
        self._active -= 1
