"""The cheapest server that Python allows, for measuring the engine: aiohttp would give out first."""

import asyncio
from typing import cast

_REPLY = b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok\n"
_END = b"\r\n\r\n"


class BareProtocol(asyncio.Protocol):
    """Answers each blank line, so it suits only requests without a body."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._write = cast(asyncio.Transport, transport).write
        self._tail = b""

    def data_received(self, data: bytes) -> None:
        data = self._tail + data
        self._tail = b"" if data.endswith(_END) else data[-3:]
        self._write(_REPLY * data.count(_END))
