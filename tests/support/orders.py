"""A scripted shop for journeys, over HTTP/1 or HTTP/2, which logs what really arrived.

POST /orders answers with an id and a cookie that names it. `?wait=S` delays any reply, and `?status=N` sets its status.
"""

import asyncio
import json
import time
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from loadlens.engine.model.scenario.tables import from_data
from support.scripted import scripted
from support.scripted_h2 import scripted_h2

CREATE = {"name": "create", "method": "POST", "url": "/orders", "capture": {"order": "$.id"}}
READ = {"name": "read", "url": "/orders/{{captured order}}"}


class Logged(NamedTuple):
    at_s: float
    path: str
    query: dict
    headers: dict
    order: int | None  # the one that it created


class Orders:
    def __init__(self, fault):
        self.log, self.url, self._ids, self._fault = [], "", count(1), fault

    def to(self, start):
        return [each for each in self.log if each.path.startswith(start)]

    @property
    def created(self):
        return {each.order: each for each in self.log if each.order}

    @property
    def read(self):
        return {int(each.path.split("/")[2]): each for each in self.to("/orders/")}

    async def answer(self, target, headers):
        parts = urlsplit(target)
        query, order = dict(parse_qsl(parts.query)), next(self._ids) if parts.path == "/orders" else None
        self.log.append(logged := Logged(time.perf_counter(), parts.path, query, headers, order))
        await asyncio.sleep(float(query.get("wait", 0)))
        usual = (
            int(query.get("status", 200)),
            [("set-cookie", f"sid=s{order}; Path=/")] * bool(order),
            {"id": order},
        )
        status, fields, body = self._fault(logged) or usual
        return status, fields, json.dumps(body).encode()

    async def http1(self, server, writer):
        first, *lines = server.requests[-1].partition(b"\r\n\r\n")[0].decode().split("\r\n")
        headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
        status, fields, body = await self.answer(first.split()[1], headers)
        head = "".join(f"{name}: {value}\r\n" for name, value in [*fields, ("content-length", len(body))])
        writer.write(f"HTTP/1.1 {status} X\r\n{head}\r\n".encode() + body)

    async def http2(self, server, peer, stream, headers):
        headers = {name.decode(): value.decode() for name, value in headers}
        peer.answer(stream, *await self.answer(headers[":path"], headers))

    def scenario(self, steps, load, transport="fast", *, requests=(), connection=None, engine=None, **more):
        return from_data(
            {
                "defaults": {"base_url": self.url},
                "request": list(requests),
                "journey": [{"name": "buy", "step": steps}],
                "load": load,
                "connection": {"timeout": 20, "http2": transport == "http2"} | (connection or {}),
                "engine": {
                    "transport": "aiohttp" if transport == "aiohttp" else "auto",
                    "pacing": "gentle",
                    "workers": 1,
                }
                | (engine or {}),
            }
            | more
        )


@contextmanager
def orders(transport="fast", fault=lambda logged: None):
    """`fault` may give another status, headers and body."""
    shop = Orders(fault)
    with scripted_h2(shop.http2) if transport == "http2" else scripted(shop.http1) as server:
        shop.url = server.url
        yield shop
