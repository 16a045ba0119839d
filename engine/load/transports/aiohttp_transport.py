"""The full-featured transport: proxies, redirects and cookies, at a tenth of the speed.

Each channel has a session of its own, and so one connection, which lets our pool do the queueing and counting.
aiohttp's retries, extra headers, decompression and URL rewriting are all turned off.
"""

import asyncio
import os
import socket
from time import perf_counter_ns
from typing import Any

import aiohttp
from aiohttp.abc import AbstractCookieJar
from aiohttp.client_proto import ResponseHandler
from aiohttp.http_exceptions import HttpProcessingError
from yarl import URL

from ...model import limits
from ...model.run.records import UNKNOWN, Outcome
from ..replies.causes import CUT_SHORT, NO_REPLY, NOT_HTTP, Cause, cause_of
from ..requests.requests import Outgoing, parts_of
from .dialer import new_socket
from .pool import Channel, Pool


class _CountedWrites:
    """Stands in for an asyncio transport."""

    def __init__(self, transport: Any, channel: "_Session") -> None:
        self._transport, self._channel = transport, channel
        self.is_closing, self.get_extra_info = transport.is_closing, transport.get_extra_info

    def write(self, data: bytes) -> None:
        self._channel.wrote(len(data))
        self._transport.write(data)

    def writelines(self, pieces: Any) -> None:
        self.write(b"".join(pieces))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class _Handler(ResponseHandler):
    def __init__(self, channel: "_Session") -> None:
        super().__init__(asyncio.get_running_loop())
        self._channel = channel

    def connection_made(self, transport: Any) -> None:
        self._channel.connected()
        super().connection_made(_CountedWrites(transport, self._channel))  # pyright: ignore[reportArgumentType]

    def data_received(self, data: bytes) -> None:
        self._channel.read(len(data))
        super().data_received(data)


class _Connector(aiohttp.TCPConnector):
    """Dials the address that was resolved before the run."""

    pinned: tuple[str, int, str, int]

    async def _resolve_host(self, host: str, port: int, traces: Any = None) -> Any:
        if (host, port) != self.pinned[:2]:
            return await super()._resolve_host(host, port, traces)
        address, real_port = self.pinned[2:]
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        return [
            {"hostname": host, "host": address, "port": real_port, "family": family, "proto": 0, "flags": 0}
        ]


class _Session(Channel):
    def __init__(self, pool: Pool, jar: AbstractCookieJar) -> None:
        super().__init__(pool)
        self._written = 0
        self._task: asyncio.Task[None] | None = None
        settings = pool.dialer.connection
        self._session = aiohttp.ClientSession(
            connector=self._connector(),
            cookie_jar=jar,
            version=aiohttp.HttpVersion10 if settings.http10 else aiohttp.HttpVersion11,
            timeout=aiohttp.ClientTimeout(total=None),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            auto_decompress=False,
            max_line_size=limits.REPLY_HEAD_BYTES,
            max_field_size=limits.REPLY_HEAD_BYTES,
            proxy=_proxy_url(settings.proxy),
        )
        self._session._retry_connection = False

    def send(self, outgoing: Outgoing, due_ns: int, queued: int) -> None:
        self.kind, wire, _ = outgoing
        self.due_ns, self.queued = due_ns, queued
        self._written = self.received = self.first_ns = 0
        self.count_sent(0)
        self.sent_ns = perf_counter_ns()
        self._task = asyncio.get_running_loop().create_task(self._exchange(wire))
        self._task.add_done_callback(lambda task: task.cancelled() or task.result())

    def close(self) -> None:
        if self.open:
            if self._task:
                self._task.cancel()
            self._task = asyncio.get_running_loop().create_task(self._session.close())
        self.pool.drop(self)

    def fail(self, outcome: Outcome, cause: Cause | None) -> None:
        if not self._written and outcome == Outcome.TIMEOUT:
            outcome, cause = Outcome.CONNECTION_ERROR, cause_of(TimeoutError())
        super().fail(outcome, cause)

    def has_left(self) -> bool:
        return bool(self._written)

    def connected(self) -> None:
        if self.sent_ns and not self._written:  # aiohttp connects and shakes hands in one step
            self.setup_ns, self.queued = (perf_counter_ns() - self.sent_ns, UNKNOWN), 1

    def wrote(self, size: int) -> None:
        if self.sent_ns:
            if not self._written:
                self.sent_ns = perf_counter_ns()
            self._written += size
            self.count_sent(self._written)

    def read(self, size: int) -> None:
        self.first_ns = self.first_ns or perf_counter_ns()
        self.received += size

    def _connector(self) -> aiohttp.BaseConnector:
        dialer = self.pool.dialer
        settings, address = dialer.connection, dialer.address
        lifetime: dict[str, Any] = (
            {"force_close": True} if settings.no_keepalive else {"keepalive_timeout": 86400}
        )
        if not address.port:
            connector = aiohttp.UnixConnector(address.host, limit=0, **lifetime)
        else:
            connector = _Connector(
                limit=0,
                ssl=dialer.tls or True,
                happy_eyeballs_delay=None,
                socket_factory=lambda info: new_socket(info[0], settings),
                **lifetime,
            )
            proxy = _proxy_url(settings.proxy)
            named = (
                (proxy.raw_host or "", proxy.port or 0) if proxy else (dialer.origin.host, dialer.origin.port)
            )
            connector.pinned = (*named, address.host, address.port)
        connector._factory = lambda: _Handler(self)  # pyright: ignore[reportAttributeAccessIssue]
        return connector

    async def _exchange(self, wire: bytes) -> None:
        parts, origin, settings = parts_of(wire), self.pool.dialer.origin, self.pool.dialer.connection
        # aiohttp writes these two itself, and must, to get them right after a redirect.
        own_host = origin.authority.encode()
        headers = [
            (name.decode(), value.decode())
            for name, value in parts.headers
            if name != b"Content-Length" and (name, value) != (b"Host", own_host)
        ]
        body = b""
        try:
            async with self._session.request(
                parts.method.decode(),
                URL(f"{origin.scheme}://{origin.authority}{parts.target.decode()}", encoded=True),
                headers=headers,
                data=parts.body or None,
                allow_redirects=settings.follow_redirects,
                server_hostname=(settings.sni or None) if origin.scheme == "https" else None,
            ) as response:
                while piece := await response.content.readany():
                    if self.ledger.keeps_bodies and len(body) < limits.CHECKED_BODY_BYTES:
                        body += piece
        except (aiohttp.ClientError, HttpProcessingError, OSError, ValueError) as error:
            self._task = None
            return self.fail(Outcome.CONNECTION_ERROR, _cause(error))
        self._task = None
        line = f"HTTP/{'.'.join(map(str, response.version or ()))} {response.status} {response.reason or ''}"
        lines = b"".join([b"%b: %b\r\n" % pair for pair in response.raw_headers])
        reply = b"%b\r\n%b\r\n" % (line.encode(errors="replace"), lines)
        return self.complete(perf_counter_ns(), response.status, reply, body)


def _proxy_url(text: str) -> URL | None:
    return URL(text if "://" in text else f"http://{text}") if text else None


def _cause(error: Exception) -> Cause:
    """Without aiohttp's own text where that would quote the URL, which may hold a secret."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return cause_of(error.certificate_error)
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return Cause("name unknown", error.host)
    if isinstance(error, aiohttp.ClientConnectorError):
        return cause_of(error.os_error)
    if isinstance(error, aiohttp.ServerDisconnectedError):
        return NO_REPLY
    if isinstance(error, aiohttp.ClientPayloadError):
        return CUT_SHORT
    if isinstance(error, aiohttp.TooManyRedirects | aiohttp.RedirectClientError):
        return Cause("redirects lead nowhere")
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return Cause("refused by the proxy", f"status {error.status}")
    if isinstance(error, aiohttp.ClientResponseError | HttpProcessingError):
        return Cause(NOT_HTTP, error.message.partition("\n")[0][:100].rstrip(":"))
    if isinstance(error, OSError):
        return cause_of(
            OSError(error.errno, os.strerror(error.errno)) if error.errno else ConnectionResetError()
        )
    return Cause("request failed", type(error).__name__)


class AiohttpTransport:
    def __init__(self, cookies: bool) -> None:
        # `unsafe` keeps the cookies of IP hosts too.
        self._jar = aiohttp.CookieJar(unsafe=True) if cookies else aiohttp.DummyCookieJar()

    async def open(self, pool: Pool) -> Channel:
        return _Session(pool, self._jar)

    async def reach(self, pool: Pool) -> Channel:
        """aiohttp cannot take over a connection, so this one is closed unused."""
        probe, _, _ = await pool.dialer.connect(_Probe)
        probe.transport.abort()
        return await self.open(pool)

    def connections(self, pool: Pool) -> int:
        return len(pool.channels)


class _Probe(asyncio.Protocol):
    def connection_made(self, transport: Any) -> None:
        self.transport = transport
