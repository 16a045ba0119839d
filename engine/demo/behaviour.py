"""What the built-in servers have in common."""

import asyncio
import heapq
import time
from abc import ABC, abstractmethod
from functools import cached_property

from aiohttp import web


class Behaviour(ABC):
    @abstractmethod
    async def reply(self, request: web.BaseRequest) -> web.Response: ...

    def control(self, name: str) -> None:
        raise ValueError(f"no control called {name}")

    @cached_property
    def _first_request_s(self) -> float:
        return time.monotonic()

    def age_s(self) -> float:
        """Time since the first request, so that a story starts with its run and not with the process."""
        first_request_s = self._first_request_s
        return time.monotonic() - first_request_s


async def reply_after(delay_ms: float) -> web.Response:
    await asyncio.sleep(delay_ms / 1000)
    return web.Response(body=b"ok\n", content_type="text/plain")


class Slots:
    """Workers that each do one job at a time. Jobs are booked ahead, so late timers cost no capacity."""

    def __init__(self, count: int) -> None:
        self._free_at_s = [0.0] * count

    def book_ms(self, work_ms: float) -> float:
        """How long from now until a job that arrives now is finished."""
        now_s = time.monotonic()
        done_s = max(now_s, self._free_at_s[0]) + work_ms / 1000
        heapq.heapreplace(self._free_at_s, done_s)
        return (done_s - now_s) * 1000
