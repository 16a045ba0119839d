"""A small web shop with a fault that is common in async servers: one blocking call, made only now and then."""

import asyncio
import html
import json
import time

from aiohttp import web

from .behaviour import Behaviour
from .settings import ShopSettings

_PRODUCTS = 40


class Shop(Behaviour):
    def __init__(self, settings: ShopSettings) -> None:
        self._settings = settings
        self._prices = _price_list()
        self._fresh_until_s = settings.period_s / 2  # so that a run shows healthy time on both sides
        self._refreshing: asyncio.Task[None] | None = None

    async def reply(self, request: web.BaseRequest) -> web.Response:
        return web.Response(text=render_page(self.current_prices()), content_type="text/html")

    def current_prices(self) -> dict[str, int]:
        if self.age_s() >= self._fresh_until_s:
            self._fresh_until_s += self._settings.period_s * (
                (self.age_s() - self._fresh_until_s) // self._settings.period_s + 1
            )
            if self._settings.fixed:
                self._refreshing = asyncio.create_task(self.refresh_prices())
            else:
                self._prices = download_prices(self._settings.download_ms)
        return self._prices

    async def refresh_prices(self) -> None:
        """The same wait, while requests are answered from the prices at hand."""
        await asyncio.sleep(self._settings.download_ms / 1000)
        self._prices = _price_list()


def download_prices(takes_ms: float) -> dict[str, int]:
    time.sleep(takes_ms / 1000)  # stands for a blocking HTTP client
    return _price_list()


def render_page(prices: dict[str, int]) -> str:
    rows = "".join(map(render_row, prices, prices.values()))
    return f"<!doctype html><table>{rows}</table><script>const prices = {json.dumps(prices)}</script>"


def render_row(product: str, cents: int) -> str:
    return f"<tr><td>{html.escape(product)}<td>{cents / 100:,.2f}"


def _price_list() -> dict[str, int]:
    return {f"Product {number}": 199 + 350 * number for number in range(_PRODUCTS)}
