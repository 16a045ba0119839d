"""A server that compresses one page for every request, or once."""

import gzip
import random
from collections.abc import Callable

import brotli
import zstandard
from aiohttp import web

from .behaviour import Behaviour
from .settings import CompressionSettings

PAGE_BYTES = 24 * 1024


def sample_page() -> bytes:
    """A product list that compresses about as well as real HTML, the same every time."""
    draw = random.Random(1)
    words = ["".join(draw.choices("etaoinshrdlucm", k=draw.randint(3, 9))) for _ in range(300)]
    page = "<!doctype html><title>Products</title><ul>\n"
    while len(page) < PAGE_BYTES:
        title, text = " ".join(draw.choices(words, k=3)), " ".join(draw.choices(words, k=12))
        page += (
            f'<li class="product"><a href="/products/{draw.randrange(100_000)}">{title}</a>'
            f'<p class="description">{text}</p><span class="price">{draw.uniform(1, 99):.2f}</span></li>\n'
        )
    return page.encode()[:PAGE_BYTES]


class Compressing(Behaviour):
    def __init__(self, settings: CompressionSettings) -> None:
        page, level = sample_page(), settings.level
        self._page = page
        self._encoders: dict[str, Callable[[], bytes]] = {
            "gzip": lambda: gzip.compress(page, level),
            "br": lambda: brotli.compress(page, quality=level),
            "zstd": lambda: zstandard.compress(page, level),
        }
        self._cached = {name: encode() for name, encode in self._encoders.items()} if settings.cache else {}

    async def reply(self, request: web.BaseRequest) -> web.Response:
        """Uses the first encoding offered that it knows."""
        for offer in request.headers.get("Accept-Encoding", "").lower().split(","):
            if (name := offer.strip()) in self._encoders:
                body = self._cached.get(name) or self._encoders[name]()
                return web.Response(body=body, content_type="text/html", headers={"Content-Encoding": name})
        return web.Response(body=self._page, content_type="text/html")
