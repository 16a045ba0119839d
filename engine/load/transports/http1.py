"""The fast transport: HTTP/1.x with one write for each request, and no task, future or timer."""

import asyncio
import re
from time import perf_counter_ns
from typing import Any

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from ...model import limits
from ...model.run.records import Outcome
from ..replies.causes import CUT_SHORT, HEAD_TOO_LARGE, NO_REPLY, NOT_HTTP, Cause, cause_of
from ..replies.labels import Labeler
from ..replies.ledger import ROW_MIDDLE, SHORT_ROW
from ..replies.reply import TextReply
from ..replies.reply_body import head_of
from ..requests.requests import Outgoing
from .pool import Channel, Pool

_SIZED = re.compile(rb"\n(content-length:|transfer-encoding:[^\n]*chunked)", re.IGNORECASE)
_INTERIM = re.compile(rb"(?:HTTP/1\.\d 1\d\d.*?\r?\n\r?\n)+", re.DOTALL)
_LENGTH = re.compile(rb"\ncontent-length: *(\d+)\r", re.IGNORECASE)
_LEARN_ONE_IN = 30
_MOST_KNOWN = 64
_pack = SHORT_ROW.pack
_AWAITING, _IN_BODY, _DONE = range(3)


class KnownReplies:
    """Replies that need no parsing, because one with the very same head and length was parsed before.

    Most servers repeat a head until its Date changes. Where they do not, the cost is one lookup.
    """

    def __init__(self) -> None:
        self.by_length: dict[int, tuple[bytes, bytes]] = {}  # the head, and the middle of its row
        self.skip = 0

    def learn(self, reply: bytes, status: int, labeler: Labeler) -> None:
        """Takes a whole reply that the parser accepted, and after which the connection stays open."""
        self.skip = _LEARN_ONE_IN
        head = reply[: reply.find(b"\r\n\r\n") + 4]
        length = _LENGTH.search(head)
        if length and len(head) + int(length[1]) == len(reply) and b"transfer-encoding" not in head.lower():
            if len(self.by_length) >= _MOST_KNOWN:
                self.by_length.clear()
            self.by_length[len(reply)] = (
                head,
                ROW_MIDDLE.pack(len(reply), status, Outcome.OK, labeler.label(TextReply(status, head))),
            )


class Http1Channel(Channel, asyncio.Protocol):
    __slots__ = (
        "_body",
        "_by_length",
        "_feed",
        "_known",
        "_parser",
        "_reply",
        "_reusable",
        "_state",
        "_status",
        "_transport",
        "_write",
    )

    def __init__(self, pool: Pool, known: KnownReplies) -> None:
        super().__init__(pool)
        self._known, self._by_length = known, known.by_length
        self._reply = self._body = b""
        self._state, self._status = _AWAITING, 0
        self._reusable = not pool.dialer.connection.no_keepalive
        self._new_parser()

    def connection_made(self, transport: Any) -> None:
        self._transport, self._write = transport, transport.write

    def send(self, outgoing: Outgoing, due_ns: int, queued: int) -> None:
        self.kind, wire, self.tail = outgoing
        self.due_ns = due_ns
        self.queued = queued
        self.received = 0
        self._state = _AWAITING
        write = self._write
        self.sent_ns = perf_counter_ns()
        try:
            write(wire)
        except RuntimeError:  # uvloop has closed the socket, and will call connection_lost next
            return

    def data_received(self, data: bytes) -> None:
        now_ns = perf_counter_ns()
        if not self.sent_ns:
            return self.close()  # nothing was asked: a 408 before an idle close, or noise
        if not self.received:
            known = self._by_length.get(len(data))
            if known and data.startswith(known[0]) and self.kind.plain and not self.setup_ns:
                self.rows += _pack(
                    self.due_ns, self.sent_ns, now_ns, now_ns, known[1], self.queued, self.tail
                )
                self.sent_ns = 0
                on_done = self.pool.on_done  # CPython calls a local faster than a stored function
                return on_done(self, now_ns)
            self.first_ns = now_ns
            self._reply = data
        elif self._state == _AWAITING:
            self._reply += data
        self.received += len(data)
        try:
            self._feed(data)
        except HttpParserUpgrade:
            self._state, self._status, self._reusable = _DONE, self._parser.get_status_code(), False
        except HttpParserError as error:
            if self._state != _DONE:
                return self.fail(Outcome.CONNECTION_ERROR, Cause(NOT_HTTP, str(error)))
            self._reusable = False
        if self._state == _DONE:
            if not self._reusable:
                self.close()
            elif self._known.skip:
                self._known.skip -= 1
            elif self._reply is data and self._status < 400 and self.kind.plain:
                self._known.learn(data, self._status, self.ledger.labeler)
            return self.complete(now_ns, self._status, self._reply, self._body)
        if self._state == _AWAITING and self.received > limits.REPLY_HEAD_BYTES:
            self.fail(Outcome.CONNECTION_ERROR, HEAD_TOO_LARGE)
        return None

    def on_headers_complete(self) -> None:
        parser = self._parser
        if self._state == _DONE:  # a second reply to one request
            self._reusable = False
        elif (status := parser.get_status_code()) >= 200:
            if not self._status:  # an interim reply came first
                self._skip_interim()
            self._status = status
            self._state = _IN_BODY
            if not parser.should_keep_alive():
                self._reusable = False
            if self.kind.is_head:
                # The parser would wait for the body that the headers describe.
                self._state = _DONE
                self._new_parser()
        else:
            self._status = 0

    def on_message_complete(self) -> None:
        if self._state == _IN_BODY:
            self._state = _DONE

    def connection_lost(self, exc: Exception | None) -> None:
        self.pool.drop(self)
        if not self.sent_ns:
            return
        if self._state == _IN_BODY and exc is None and not _SIZED.search(head_of(self._reply)):
            self.complete(perf_counter_ns(), self._status, self._reply, self._body)  # closing ends this body
        else:
            cause = CUT_SHORT if self.received else cause_of(exc) if exc else NO_REPLY
            self.fail(Outcome.CONNECTION_ERROR, cause)

    def close(self) -> None:
        self._transport.abort()
        self.pool.drop(self)

    def _new_parser(self) -> None:
        self._parser = HttpResponseParser(self)  # pyright: ignore[reportArgumentType]  (callbacks are optional)
        self._feed = self._parser.feed_data

    def _skip_interim(self) -> None:
        if interim := _INTERIM.match(self._reply):
            self._reply = self._reply[interim.end() :]


class _KeepingChannel(Http1Channel):
    """Keeps the start of each body. The parser copies bodies only if it finds `on_body`."""

    __slots__ = ()

    def send(self, outgoing: Outgoing, due_ns: int, queued: int) -> None:
        self._body = b""
        super().send(outgoing, due_ns, queued)

    def on_body(self, body: bytes) -> None:
        if len(self._body) < limits.CHECKED_BODY_BYTES:
            self._body += body


class Http1Transport:
    def __init__(self) -> None:
        self._known = KnownReplies()

    async def open(self, pool: Pool) -> Channel:
        kind = _KeepingChannel if pool.ledger.keeps_bodies else Http1Channel
        channel, connect_ns, tls_ns = await pool.dialer.connect(lambda: kind(pool, self._known))
        channel.setup_ns = connect_ns, tls_ns
        return channel

    reach = open

    def connections(self, pool: Pool) -> int:
        return len(pool.channels)
