"""Servers that show what a cache does: one inside the application, one in front of it."""

import asyncio
import random
import time

from aiohttp import web

from .behaviour import Behaviour, Slots
from .settings import FibonacciSettings, ProxySettings

MAX_FIBONACCI = 35
_MAX_PAGES = 100_000


def _fibonacci(n: int) -> int:
    return n if n < 2 else _fibonacci(n - 1) + _fibonacci(n - 2)


class Fibonacci(Behaviour):
    """`/fib/N`, computed on the event loop so that requests queue for the one thread."""

    def __init__(self, settings: FibonacciSettings) -> None:
        self._caches = settings.cache
        self._known: dict[int, int] = {}
        self._numbers = {f"/fib/{n}": n for n in range(MAX_FIBONACCI + 1)}

    async def reply(self, request: web.BaseRequest) -> web.Response:
        if (n := self._numbers.get(request.path)) is None:
            return web.Response(status=404, text=f"Ask for /fib/N, with N from 0 to {MAX_FIBONACCI}.\n")
        if not self._caches:
            return web.Response(text=f"{_fibonacci(n)}\n")
        hit = n in self._known
        if not hit:
            self._known[n] = _fibonacci(n)
        return web.Response(text=f"{self._known[n]}\n", headers={"X-Cache": "HIT" if hit else "MISS"})


class CacheProxy(Behaviour):
    """Every path is a page. The origin renders one at a time; requests for the same page share a fetch."""

    def __init__(self, settings: ProxySettings) -> None:
        self._settings = settings
        self._origin = Slots(1)
        self._fetched_at_s: dict[str, float] = {}  # In the future while the fetch is under way.
        self._random = random.Random(1)

    def control(self, name: str) -> None:
        self._fetched_at_s.clear()

    async def reply(self, request: web.BaseRequest) -> web.Response:
        settings = self._settings
        if not settings.cache:
            return await self._page(request, self._origin.book_ms(settings.origin_ms), {})
        now_s = time.monotonic()
        age_s = now_s - self._fetched_at_s.get(request.path, float("-inf"))
        edited = self._random.random() * 100 < settings.edits_percent_per_s * self.age_s()
        if 0 <= age_s < settings.expiry_s and not edited:
            return await self._page(request, settings.hit_ms, {"X-Cache": "HIT", "Age": str(int(age_s))})
        if age_s < 0:
            wait_ms = -age_s * 1000
        else:
            wait_ms = self._origin.book_ms(settings.origin_ms)
            if len(self._fetched_at_s) >= _MAX_PAGES:
                self._fetched_at_s.clear()
            self._fetched_at_s[request.path] = now_s + wait_ms / 1000
        return await self._page(request, wait_ms + settings.hit_ms, {"X-Cache": "MISS", "Age": "0"})

    async def _page(self, request: web.BaseRequest, delay_ms: float, headers: dict[str, str]) -> web.Response:
        await asyncio.sleep(delay_ms / 1000)
        return web.Response(text=f"This is {request.path}\n", headers=headers)
