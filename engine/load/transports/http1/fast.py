"""The fast transport: HTTP/1.x with one write for each request, and no task, future or timer.

Most replies are well formed and come in one read. llhttp parses those, with a single call back into Python.
Any other goes, from its first byte, to a `ReplyFramer`.
"""

import asyncio
from time import perf_counter_ns
from types import SimpleNamespace
from typing import Any

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from ....model.run.records import UNKNOWN, Outcome
from ...replies.causes import BadReplyError, Cause
from ...replies.reply import Reply, TextReply
from ...requests.requests import ROW_TAIL, Builder, Outgoing, RequestKind
from ..dialer import Dialer
from ..pool import Channel, Pool
from ..upload import LARGE_BYTES, Upload
from .framer import ReplyFramer
from .text import text_of


class Http1Channel(Channel, asyncio.Protocol):
    __slots__ = (
        *("_body_parser", "_data", "_framer", "_parser", "_pieces"),
        *("_plain_parser", "_status", "_transport", "_upload", "_write"),
    )

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self._data, self._status = b"", 0
        self._framer: ReplyFramer | None = None
        self._upload: Upload | None = None
        self._pieces: list[bytes] = []
        self._plain_parser = self._parser = self._new_parser()
        self._body_parser = self._new_parser(on_body=self._pieces.append)  # only this one copies bodies

    def connection_made(self, transport: Any) -> None:
        self._transport, self._write = transport, transport.write

    def send(self, outgoing: Outgoing, due_ns: int, queued: int) -> None:
        kind, text, self.tail = outgoing
        self.kind = kind
        self.due_ns = due_ns
        self.queued = queued
        self.received = 0
        self.body = self._data = b""
        self._framer = self._new_framer() if kind.is_head or kind.closes else None
        write = self._write if len(text) <= LARGE_BYTES else self._start_upload
        self.sent_ns = perf_counter_ns()
        try:
            write(text)
        except RuntimeError:  # uvloop has closed the socket, and will call connection_lost next
            return

    def data_received(self, data: bytes) -> None:
        now_ns = perf_counter_ns()
        if not self.sent_ns:
            return self.close()  # nothing was asked: a 408 before an idle close, or noise
        if self._framer:
            return self._frame(data, now_ns)
        on_body = self.kind.on_body
        parser = self._parser = self._body_parser if on_body else self._plain_parser
        self._status = 0
        try:
            parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade):
            self._status = 0
        if self._status < 200:
            return self._start_again(data, now_ns)
        self.first_ns = now_ns
        self.received = len(data)
        self._data = data
        if on_body and self._pieces:
            on_body(self, b"".join(self._pieces), now_ns)
            self._pieces.clear()
        return self.complete(now_ns, self._status)

    def reply(self) -> Reply:
        return (self._framer and self._framer.reply) or TextReply(self._status, self._data)

    def whole_body(self) -> bytes | None:
        if self._framer:
            return None
        pieces: list[bytes] = []
        ReplyFramer(pieces.append, bodiless=False).feed(self._data)
        return b"".join(pieces)

    def hang_up(self) -> None:
        self.close()
        self._end_framed(perf_counter_ns())

    def pause_writing(self) -> None:
        if self._upload:
            self._upload.pause()

    def resume_writing(self) -> None:
        if self._upload:
            self._upload.resume()

    def connection_lost(self, exc: Exception | None) -> None:
        self.pool.drop(self)
        if self.sent_ns and self._framer and self._framer.ends_at_close and exc is None:
            self._end_framed(perf_counter_ns())
        elif self.sent_ns:
            self.fail(Outcome.CONNECTION_ERROR, self.cause_of_loss(exc, self.done_ns))

    def fail(self, outcome: Outcome, cause: Cause | None) -> None:
        self._end_upload()
        super().fail(outcome, cause)

    def close(self) -> None:
        self._transport.abort()
        self.pool.drop(self)

    def _start_upload(self, text: bytes) -> None:
        self._framer, self._upload = self._new_framer(), Upload(self._transport, text)
        self._upload.write()

    def _new_parser(self, **callbacks: Any) -> HttpResponseParser:
        listener: Any = SimpleNamespace(on_message_complete=self._parsed, **callbacks)
        return HttpResponseParser(listener)

    def _parsed(self) -> None:
        """Leaves the status only if this is the one reply in the read, and the connection stays open."""
        parser = self._parser
        self._status = parser.get_status_code() if not self._status and parser.should_keep_alive() else -1

    def _start_again(self, data: bytes, now_ns: int) -> None:
        """The parser is left in the middle of a reply, or in error."""
        if self._parser is self._plain_parser:
            self._plain_parser = self._new_parser()
        else:
            self._pieces.clear()
            self._body_parser = self._new_parser(on_body=self._pieces.append)
        self._framer = self._new_framer()
        self._frame(data, now_ns)

    def _new_framer(self) -> ReplyFramer:
        kind = self.kind
        return ReplyFramer(kind.on_body and self._take_piece, bodiless=kind.is_head, on_head=self._take_head)

    def _take_head(self, reply: Reply) -> None:
        if reply.status >= 400 or self.kind.examined:
            self.begin(reply.status, perf_counter_ns())
            if self.reader and self._framer:
                self._framer.on_body = self._take_piece

    def _take_piece(self, piece: bytes) -> None:
        now_ns = perf_counter_ns()
        if self.kind.on_body:
            self.kind.on_body(self, piece, now_ns)
        if self.reader:
            self.reader.feed(piece, now_ns)

    def _frame(self, data: bytes, now_ns: int) -> None:
        assert self._framer
        if not self.received:
            self.first_ns = now_ns
        self.received += len(data)
        try:
            ended = self._framer.feed(data)
        except BadReplyError as error:
            return self.fail(Outcome.CONNECTION_ERROR, error.cause)
        return self._end_framed(now_ns) if ended else None

    def _end_framed(self, now_ns: int) -> None:
        framer = self._framer
        assert framer and framer.reply
        if (self._upload and not self._end_upload()) or not framer.reusable or self.kind.closes:
            self.close()
        self.complete(now_ns, framer.reply.status)

    def _end_upload(self) -> bool:
        """Whether all of the request has left. If not, the next would be timed behind the rest."""
        if not self._upload:
            return True
        (sent, whole), self._upload = self._upload.stop(), None
        self.tail = self.kind.tail(sent)
        return whole


class Http1Transport:
    capped = False
    sends_in_bursts = True

    def __init__(self, dialer: Dialer) -> None:
        self._version = b"HTTP/1.0" if dialer.connection.http10 else b"HTTP/1.1"

    def prepare(self, kind: RequestKind) -> Builder:
        text_at, number, pack = text_of(kind, self._version), kind.number, ROW_TAIL.pack

        def build(index: int) -> Outgoing:
            text = text_at(index)
            return kind, text, pack(len(text), number, 1, UNKNOWN, UNKNOWN)

        return build

    async def open(self, pool: Pool) -> Channel:
        channel, connect_ns, tls_ns = await pool.dialer.connect(lambda: Http1Channel(pool))
        channel.setup_ns = connect_ns, tls_ns
        return channel

    reach = open

    def connections(self, pool: Pool) -> int:
        return len(pool.channels)

    def close(self) -> None:
        pass
