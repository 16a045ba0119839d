"""One server for all three transports, whose replies are scripted by path."""

import asyncio
from collections import Counter
from contextlib import contextmanager
from typing import NamedTuple

from support.scripted import scripted
from support.scripted_h2 import scripted_h2

TRANSPORTS = ["fast", "aiohttp", "http2"]
SSE = {"content-type": "text/event-stream; charset=utf-8"}
NDJSON = {"content-type": "Application/X-NDJSON"}


class Page(NamedTuple):
    """`body` is bytes, which leave with the head in one write, or pieces and seconds to sleep between them."""

    headers: dict
    body: object = b"ok"
    status: int = 200
    delay_s: float = 0.0


def on(transport, **connection):
    if transport == "http2":
        return {"connection": {"http2": True, **connection}}
    return {"transport": transport, "connection": connection}


@contextmanager
def paged(transport, pages):
    """A page may be a function of how often its path was asked for. `asked` counts that."""
    asked = Counter()

    async def page_at(path):
        name = path.decode().strip("/")
        asked[name] += 1
        page = pages[name](asked[name]) if callable(pages[name]) else pages[name]
        await asyncio.sleep(page.delay_s)
        return page

    async def send(pieces, write):
        for piece in pieces:
            await (write(piece) if isinstance(piece, bytes) else asyncio.sleep(piece))

    async def over_http1(server, writer):
        page = await page_at(server.requests[-1].split()[1])
        lines = "".join(f"{name}: {value}\r\n" for name, value in page.headers.items())
        head = f"HTTP/1.1 {page.status} X\r\n{lines}".encode()
        if isinstance(page.body, bytes):
            return writer.write(head + b"Content-Length: %d\r\n\r\n%b" % (len(page.body), page.body))

        async def write(piece):
            writer.write(b"%x\r\n%b\r\n" % (len(piece), piece))
            await writer.drain()

        writer.write(head + b"Transfer-Encoding: chunked\r\n\r\n")
        await send(page.body, write)
        return await write(b"")

    async def over_http2(server, peer, stream, headers):
        page = await page_at(dict(headers)[b":path"])
        if isinstance(page.body, bytes):
            return peer.answer(stream, page.status, page.headers.items(), page.body)

        async def write(piece):
            peer.h2.send_data(stream, piece, end_stream=not piece)
            peer.flush()

        peer.h2.send_headers(stream, [(":status", str(page.status)), *page.headers.items()])
        peer.flush()
        await send(page.body, write)
        return await write(b"")

    with scripted_h2(over_http2) if transport == "http2" else scripted(over_http1) as server:
        server.asked = asked
        yield server


def mix_of(server, pages, **own):
    """A request for each page, with the keys given under its name."""
    return [{"url": server.url + name, "name": name, **own.get(name, {})} for name in pages]
