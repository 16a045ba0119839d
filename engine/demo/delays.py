"""Servers whose only work is to wait, each in its own pattern."""

import asyncio
import random
import time
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web

from .behaviour import Behaviour, Slots, reply_after
from .settings import (
    DemoSettings,
    NoiseSettings,
    OmissionSettings,
    SlotSettings,
    StallSettings,
    TrendSettings,
    TwinSettings,
    WaitSettings,
)


class FastThenSlow(Behaviour):
    def __init__(self, settings: OmissionSettings) -> None:
        self._settings = settings
        self._requests = 0

    async def reply(self, request: web.BaseRequest) -> web.Response:
        self._requests += 1
        fast = self._requests <= self._settings.fast_replies
        return await reply_after(self._settings.fast_ms if fast else self._settings.slow_ms)


class Stalling(Behaviour):
    """Freezes in the middle of each period, so that a run shows healthy time on both sides."""

    def __init__(self, settings: StallSettings) -> None:
        self._settings = settings
        self._frozen_until_s = 0.0

    def control(self, name: str) -> None:
        self._frozen_until_s = time.monotonic() + (self._settings.freeze_ms or 1000) / 1000

    async def reply(self, request: web.BaseRequest) -> web.Response:
        period_s = self._settings.period_s
        freeze_s = min(self._settings.freeze_ms / 1000, period_s)
        into_freeze_s = self.age_s() % period_s - (period_s - freeze_s) / 2
        scheduled_s = freeze_s - into_freeze_s if into_freeze_s >= 0 else 0.0
        frozen_s = max(0.0, scheduled_s, self._frozen_until_s - time.monotonic())
        return await reply_after(frozen_s * 1000 + self._settings.work_ms)


class Twin(Behaviour):
    """Both shapes have mean 26.6 ms, median 26.0 ms and deviation 3.0 ms."""

    def __init__(self, settings: TwinSettings) -> None:
        self._shape = settings.shape
        self._random = random.Random(1)

    async def reply(self, request: web.BaseRequest) -> web.Response:
        draw = self._random
        if self._shape == "skewed":
            return await reply_after(21.4 + draw.gammavariate(3, 1.74))
        return await reply_after(draw.gauss(24, 1.2) if draw.random() < 0.52 else draw.gauss(29.4, 1.5))


class Creeping(Behaviour):
    def __init__(self, settings: TrendSettings) -> None:
        self._settings = settings
        self._random = random.Random(1)

    async def reply(self, request: web.BaseRequest) -> web.Response:
        center_ms = self._settings.start_ms + self._settings.slope_ms_per_s * self.age_s()
        return await reply_after(self._random.gauss(center_ms, self._settings.deviation_ms))


class Delaying(Behaviour):
    def __init__(self, settings: WaitSettings) -> None:
        self._wait_ms = settings.wait_ms
        self._pool = ThreadPoolExecutor(settings.threads) if settings.blocking else None

    async def reply(self, request: web.BaseRequest) -> web.Response:
        if self._pool is None:
            return await reply_after(self._wait_ms)
        await asyncio.get_running_loop().run_in_executor(self._pool, time.sleep, self._wait_ms / 1000)
        return await reply_after(0)


class Noisy(Behaviour):
    """Unseeded, unlike the others: its trials are meant to differ by chance."""

    def __init__(self, settings: NoiseSettings) -> None:
        self._median_ms = settings.work_ms * (1 + settings.slowdown_percent / 100)

    async def reply(self, request: web.BaseRequest) -> web.Response:
        return await reply_after(self._median_ms * random.lognormvariate(0, 0.15))


class Limited(Behaviour):
    def __init__(self, settings: SlotSettings) -> None:
        self._slots = Slots(settings.slots)
        self._work_ms = settings.work_ms

    async def reply(self, request: web.BaseRequest) -> web.Response:
        return await reply_after(self._slots.book_ms(self._work_ms))


class Instant(Behaviour):
    def __init__(self, settings: DemoSettings) -> None:
        pass

    async def reply(self, request: web.BaseRequest) -> web.Response:
        return web.Response(body=b"ok\n")
