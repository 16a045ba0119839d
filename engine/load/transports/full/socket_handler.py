"""Stands between aiohttp and its socket, to time and count the bytes and to read replies as the fast transport does.

aiohttp's parser refuses much that curl accepts. So it is told only that a reply has ended.
"""

import asyncio
import re
from collections.abc import Callable
from time import perf_counter_ns
from typing import Any, Protocol

from aiohttp.client_proto import ResponseHandler

from ...replies.causes import BadReplyError
from ...replies.reply import Reply
from ..http1.framer import ReplyFramer
from ..upload import LARGE_BYTES, Upload

# aiohttp sends headers as UTF-8. Any other byte passes through it as a private-use character.
_TO_PRIVATE = {0xDC00 + byte: 0x10FF00 + byte for byte in range(0x80, 0x100)}
_PRIVATE = re.compile(rb"\xf4\x8f[\xbe\xbf].", re.DOTALL)


def header_text(value: bytes) -> str:
    return (
        value.decode() if value.isascii() else value.decode(errors="surrogateescape").translate(_TO_PRIVATE)
    )


class Observer(Protocol):
    """The request that a connection is working for."""

    def connected(self, handler: "SocketHandler") -> None: ...

    def wrote(self, handler: "SocketHandler", size: int) -> None: ...

    def read(self, size: int, now_ns: int) -> None: ...

    def take_head(self, reply: Reply) -> bool:
        """Whether it wants the body."""
        ...

    def take_piece(self, piece: bytes) -> None: ...


class SocketHandler(ResponseHandler):
    def __init__(self, observer: Observer) -> None:
        super().__init__(asyncio.get_running_loop())
        self._observer = observer
        self._framer: ReplyFramer | None = None
        self._upload: Upload | None = None
        self._uploading = 0
        self._tunnelling = False
        self.reply: Reply | None = None  # the last that was complete
        self.done_ns = 0
        self.closes = False

    def connection_made(self, transport: Any) -> None:
        self._socket = transport
        self._observer.connected(self)
        super().connection_made(_Writes(transport, self._write))  # pyright: ignore[reportArgumentType]

    def data_received(self, data: bytes) -> None:
        if not data:  # aiohttp nudges its own parser
            return None
        now_ns = perf_counter_ns()
        if not self._framer:
            return self._socket.abort()  # nothing was asked
        self._observer.read(len(data), now_ns)
        try:
            if self._framer.feed(data):
                self._end_reply(now_ns)
        except BadReplyError as error:
            self.set_exception(error)
            self._socket.abort()
        return None

    def connection_lost(self, exc: BaseException | None) -> None:
        if self._framer and self._framer.ends_at_close and exc is None:
            self._end_reply(perf_counter_ns())
        self.end_upload()
        super().connection_lost(exc)

    def pause_writing(self) -> None:
        if self._upload:
            self._upload.pause()

    def resume_writing(self) -> None:
        if self._upload:
            self._upload.resume()

    def end_upload(self) -> bool:
        """Whether all of the request has left. If not, the connection is dropped, with what it still holds."""
        if not self._upload:
            return True
        (sent, whole), self._upload = self._upload.stop(), None
        self._observer.wrote(self, sent - self._uploading)
        if not whole:
            self._socket.abort()
        return whole

    def _write(self, data: bytes) -> None:
        if not data:
            return
        first = not self._framer
        if first:
            head, gap, body = data.partition(b"\r\n\r\n")
            if not head.isascii():
                data = (
                    _PRIVATE.sub(lambda match: (ord(match[0].decode()) & 0xFF).to_bytes(), head) + gap + body
                )
            if b"100-continue" in head.lower():  # like the fast transport, it does not wait to be asked
                self._loop.call_soon(super().data_received, b"HTTP/1.1 100 Continue\r\n\r\n")
        self._observer.wrote(self, len(data))
        if first:
            self._tunnelling = data.startswith(b"CONNECT ")
            bodiless = self._tunnelling or data.startswith(b"HEAD ")
            self._framer = ReplyFramer(None, bodiless=bodiless, on_head=self._take_head)
        if len(data) > LARGE_BYTES:
            self._upload, self._uploading = Upload(self._socket, data), len(data)
            self._upload.write()
        else:
            self._socket.write(data)

    def _take_head(self, reply: Reply) -> None:
        assert self._framer
        if not self._tunnelling and self._observer.take_head(reply):
            self._framer.on_body = self._observer.take_piece

    def _end_reply(self, now_ns: int) -> None:
        framer, self._framer = self._framer, None
        assert framer and framer.reply
        self.reply, self.done_ns = framer.reply, now_ns
        reusable = self.end_upload() and framer.reusable and not self.closes
        status, closing = max(self.reply.status, 200), b"" if reusable else b"Connection: close\r\n"
        super().data_received(b"HTTP/1.1 %d .\r\n%bContent-Length: 0\r\n\r\n" % (status, closing))


class _Writes:
    """Stands in for an asyncio transport."""

    def __init__(self, transport: Any, write: Callable[[bytes], None]) -> None:
        self._transport, self._write = transport, write
        self.is_closing, self.get_extra_info = transport.is_closing, transport.get_extra_info

    def write(self, data: bytes) -> None:
        self._write(bytes(data))

    def writelines(self, pieces: Any) -> None:
        self._write(b"".join(pieces))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)
