"""Each channel has a session of its own, and so one connection, which lets our pool do the queueing and counting.

aiohttp's retries, redirects, cookies, extra headers and URL rewriting are all turned off.
"""

import asyncio
import os
import re
import socket
from time import perf_counter_ns
from typing import Any

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from ....model import limits
from ....model.run.records import UNKNOWN, Outcome
from ....model.scenario.syntax.address import Origin, redirected
from ...captures.cookies import CookieJar, beside_typed
from ...replies.causes import BadReplyError, Cause, cause_of
from ...replies.reply import Reply
from ...requests.requests import Builder, Outgoing, RequestKind
from ..dialer import Dialer, new_socket
from ..pool import Channel, Pool, raise_faults
from .redirects import MOST_REDIRECTS, NOWHERE, Hop, RedirectedReply, location_of, next_hop
from .socket_handler import SocketHandler, header_text


class _Connector(aiohttp.TCPConnector):
    """Dials the address that was resolved before the run. Only a redirect leads to any other."""

    pinned: tuple[str, int, str, int]
    routes: str

    async def _resolve_host(self, host: str, port: int, traces: Any = None) -> Any:
        if (host, port) != self.pinned[:2]:
            return await super()._resolve_host(
                *redirected(Origin("http", host.lower(), port), self.routes), traces
            )
        address, real_port = self.pinned[2:]
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        return [
            {"hostname": host, "host": address, "port": real_port, "family": family, "proto": 0, "flags": 0}
        ]


class _Session(Channel):
    def __init__(self, pool: Pool, jar: CookieJar | None) -> None:
        super().__init__(pool)
        self._jar = jar
        self._written = 0
        self._task: asyncio.Task[None] | None = None
        self._handler: SocketHandler | None = None
        self._reply: Reply | None = None
        self._cookies_set: tuple[bytes, ...] = ()  # by the redirects of the present request
        settings = pool.dialer.connection
        self._follows = settings.follow_redirects
        self._session = aiohttp.ClientSession(
            connector=self._connector(),
            cookie_jar=aiohttp.DummyCookieJar(),
            version=aiohttp.HttpVersion10 if settings.http10 else aiohttp.HttpVersion11,
            timeout=aiohttp.ClientTimeout(total=None),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            max_field_size=limits.REPLY_HEAD_BYTES,
            proxy=_proxy_url(settings.proxy),
        )
        self._session._retry_connection = False
        # Its own keeps only the last of two names that differ in case.
        self._session._prepare_headers = lambda headers: CIMultiDict(headers or ())

    def send(self, outgoing: Outgoing, due_ns: int, queued: int) -> None:
        self.kind, hop, self.tail = outgoing
        self.due_ns, self.queued = due_ns, queued
        self._written = self.received = self.first_ns = 0
        self.body, self._cookies_set = b"", ()
        self.sent_ns = perf_counter_ns()
        self._task = asyncio.get_running_loop().create_task(self._exchange(hop))
        self._task.add_done_callback(raise_faults)

    def reply(self) -> Reply:
        assert self._reply
        return RedirectedReply(self._reply, self._cookies_set) if self._cookies_set else self._reply

    def close(self) -> None:
        if self.open:
            if self._task:
                self._task.cancel()
            self._task = asyncio.get_running_loop().create_task(self._session.close())
        self.pool.drop(self)

    def fail(self, outcome: Outcome, cause: Cause | None) -> None:
        if self._handler is not None:  # it has a length
            self._handler.end_upload()
        if not self.has_left() and outcome == Outcome.TIMEOUT:
            outcome, cause = Outcome.CONNECTION_ERROR, cause_of(TimeoutError())
        super().fail(outcome, cause)

    def hang_up(self) -> None:
        if self._handler is not None:
            self._handler.end_upload()
        self.close()
        self.complete(perf_counter_ns(), self.reply().status)

    def has_left(self) -> bool:
        return bool(self._written)

    def connected(self, handler: SocketHandler) -> None:
        if self.sent_ns and not self._written:  # aiohttp connects and shakes hands in one step
            self.setup_ns, self.queued = (perf_counter_ns() - self.sent_ns, UNKNOWN), 1
            self.pool.dialer.connect_ns = self.setup_ns[0]

    def wrote(self, handler: SocketHandler, size: int) -> None:
        if self.sent_ns:
            if not self._written:
                self.sent_ns = perf_counter_ns()
            self._written += size
            self._handler, self.tail = handler, self.kind.tail(self._written)
            handler.closes = self.kind.closes

    def read(self, size: int, now_ns: int) -> None:
        self.first_ns = self.first_ns or now_ns
        self.received += size

    def take_head(self, reply: Reply) -> bool:
        if not self.sent_ns or (self._follows and location_of(reply)):
            return False
        self._reply = reply
        if reply.status >= 400 or self.kind.examined:
            self.begin(reply.status, perf_counter_ns())
        return bool(self.kind.on_body or self.reader)

    def take_piece(self, piece: bytes) -> None:
        now_ns = perf_counter_ns()
        if self.sent_ns and self.kind.on_body:
            self.kind.on_body(self, piece, now_ns)
        if self.reader:
            self.reader.feed(piece, now_ns)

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
            # A plain HOST:PORT is meant for the URL's host alone.
            rules = settings.connect_to.split(",")
            connector.routes = ",".join(
                rule for rule in rules if re.sub(r"\[.*?\]", "", rule).count(":") == 3
            )
        connector._factory = lambda: SocketHandler(self)  # pyright: ignore[reportAttributeAccessIssue]
        return connector

    async def _exchange(self, first: Hop) -> None:
        hop = first
        try:
            for _ in range(MOST_REDIRECTS + 1):
                self._reply, done_ns = await self._fetch(hop, at_home=hop.url.raw_host == first.url.raw_host)
                if not (self._follows and location_of(self._reply)):
                    break
                self._cookies_set += self._reply.cookies_set()
                hop = next_hop(first, hop, self._reply)
            else:
                raise BadReplyError(Cause(NOWHERE, f"there were more than {MOST_REDIRECTS}"))
        except (aiohttp.ClientError, BadReplyError, OSError, ValueError) as error:
            self._task = None
            return self.fail(Outcome.CONNECTION_ERROR, self._cause(error))
        self._task = None
        return self.complete(done_ns, self._reply.status)

    async def _fetch(self, hop: Hop, *, at_home: bool) -> tuple[Reply, int]:
        self._handler = None
        sni = self.pool.dialer.connection.sni if at_home and hop.url.scheme == "https" else ""
        jar = self.sender.jar if self.sender else self._jar
        async with self._session.request(
            hop.method,
            hop.url,
            headers=_with_cookies(hop, jar) if jar else hop.headers,
            data=hop.body or None,
            allow_redirects=False,
            server_hostname=sni or None,
        ):
            assert self._handler is not None and self._handler.reply
            if jar:
                jar.receive(self._handler.reply, *_place_of(hop))
            return self._handler.reply, self._handler.done_ns

    def _cause(self, error: Exception) -> Cause:
        """Without aiohttp's own text where that would quote the URL, which may hold a secret."""
        if isinstance(error, BadReplyError):
            return error.cause
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            return cause_of(error.certificate_error)
        if isinstance(error, aiohttp.ClientConnectorDNSError):
            return Cause("name unknown", error.host)
        if isinstance(error, aiohttp.ClientConnectorError):
            return cause_of(error.os_error)
        if isinstance(error, aiohttp.ClientHttpProxyError):
            return Cause("refused by the proxy", f"status {error.status}")
        idle_since_ns = self._handler.done_ns if self._handler is not None else 0
        if isinstance(error, aiohttp.ServerDisconnectedError):
            return self.cause_of_loss(None, idle_since_ns)
        if isinstance(error, OSError):
            plain = OSError(error.errno, os.strerror(error.errno)) if error.errno else ConnectionResetError()
            return self.cause_of_loss(plain, idle_since_ns)
        return Cause("request failed", type(error).__name__)


def _proxy_url(text: str) -> URL | None:
    return URL(text if "://" in text else f"http://{text}") if text else None


def _place_of(hop: Hop) -> tuple[Origin, bytes]:
    url = hop.url
    return Origin(url.scheme, (url.raw_host or "").lower(), url.port or 0), url.raw_path.encode()


def _with_cookies(hop: Hop, jar: CookieJar) -> list[tuple[str, str]]:
    if not (kept := jar.header(*_place_of(hop))):
        return hop.headers
    typed = "; ".join(value for name, value in hop.headers if name.lower() == "cookie")
    others = [pair for pair in hop.headers if pair[0].lower() != "cookie"]
    return [*others, ("Cookie", header_text(beside_typed(kept, typed.encode())))]


class AiohttpTransport:
    capped = sends_in_bursts = False

    def __init__(self, dialer: Dialer, jar: CookieJar | None) -> None:
        self._origin, self._jar = dialer.origin, jar

    def prepare(self, kind: RequestKind) -> Builder:
        start, method, tail = (
            f"{self._origin.scheme}://{self._origin.authority}",
            kind.method.decode(),
            kind.tail(0),
        )
        # aiohttp writes the usual Host itself, and must, to get it right after a redirect.
        usual = (b"Host", (self._origin.authority.encode(),))
        headers = [
            (name.decode(), value.filler()) for name, value in kind.headers if (name, value.pieces) != usual
        ]
        path_at, body_at = kind.path.filler(), kind.body.filler()

        def build(index: int) -> Outgoing:
            url = URL(start + path_at(index).decode(), encoded=True)
            named = [(name, header_text(value_at(index))) for name, value_at in headers]
            return kind, Hop(method, url, named, body_at(index)), tail

        return build

    async def open(self, pool: Pool) -> Channel:
        return _Session(pool, self._jar)

    async def reach(self, pool: Pool) -> Channel:
        """aiohttp cannot take over a connection, so this one is closed unused."""
        probe, _, _ = await pool.dialer.connect(_Probe)
        probe.transport.abort()
        return await self.open(pool)

    def connections(self, pool: Pool) -> int:
        return len(pool.channels)

    def close(self) -> None:
        pass


class _Probe(asyncio.Protocol):
    def connection_made(self, transport: Any) -> None:
        self.transport = transport
