"""Finds the head, the body and the end of an HTTP/1 reply that comes in pieces, as leniently as curl."""

import re
from collections.abc import Callable

from ....model import limits
from ...replies.causes import HEAD_TOO_LARGE, NOT_HTTP, BadReplyError, Cause, not_http
from ...replies.reply import Reply, TextReply, head_size

_STATUS = re.compile(rb"HTTP/\d(?:\.\d)? +([1-9]\d\d)(?!\d)", re.IGNORECASE)
_LENGTH = re.compile(rb"\+?(\d{1,19})(?:[ \t]*,.*)?")
_CHUNK_SIZE = re.compile(rb"[0-9a-fA-F]{1,16}(?![0-9a-fA-F])")
_ENDLESS = 2**80
_HEAD, _BODY, _CHUNK_LINE, _CHUNK, _CHUNK_END, _TRAILERS, _DONE = range(7)


class ReplyFramer:
    """For one reply. `reply` is set once the final head has come; interim ones are passed over.

    `on_head` is called then, and may set `on_body`.
    """

    __slots__ = ("_bodiless", "_left", "_on_head", "_state", "_unread", "on_body", "reply", "reusable")

    def __init__(
        self,
        on_body: Callable[[bytes], None] | None,
        *,
        bodiless: bool,
        on_head: Callable[[Reply], None] | None = None,
    ) -> None:
        self.reply: TextReply | None = None
        self.reusable = True
        self.on_body, self._on_head, self._bodiless = on_body, on_head, bodiless
        self._state, self._left = _HEAD, 0
        self._unread = b""  # the start of a head or a line

    @property
    def ends_at_close(self) -> bool:
        return self._state == _BODY and self._left > _ENDLESS // 2

    def feed(self, data: bytes) -> bool:
        """Whether the reply is complete. Raises BadReplyError."""
        if self._unread:
            data, self._unread = self._unread + data, b""
        at, end = 0, len(data)
        while at < end and self._state != _DONE:
            if self._state in (_BODY, _CHUNK):
                at = self._take_body(data, at)
            elif size := self._take_head(data[at:]) if self._state == _HEAD else self._take_line(data, at):
                at += size
            else:
                self._unread, at = data[at:], end
                if len(self._unread) > limits.REPLY_HEAD_BYTES:
                    raise BadReplyError(HEAD_TOO_LARGE)
        if at < end and data[at:].strip():
            self.reusable = False  # more came than was asked for
        return self._state == _DONE

    def _take_body(self, data: bytes, at: int) -> int:
        size = min(self._left, len(data) - at)
        self._left -= size
        if not self._left:
            self._state = _DONE if self._state == _BODY else _CHUNK_END
        if self.on_body:
            self.on_body(data[at : at + size])
        return at + size

    def _take_head(self, data: bytes) -> int:
        """How many bytes it used; 0 while the head is incomplete."""
        if data[0] in b"\r\n":
            return len(data) - len(data.lstrip(b"\r\n"))
        match = _STATUS.match(data)
        if not match and (b"\n" in data or not b"HTTP/".startswith(data[:5].upper())):
            raise BadReplyError(not_http(data))
        if not match or not (size := head_size(data)):
            return 0
        status = int(match[1])
        if status >= 200 or status == 101:
            self.reply = TextReply(status, data[:size])
            self._begin_body(self.reply, old=data[5:8] == b"1.0")
            if self._on_head:
                self._on_head(self.reply)
        return size

    def _begin_body(self, reply: TextReply, *, old: bool) -> None:
        options = b",".join(reply.header(b"connection")).lower()
        self.reusable = (
            reply.status != 101 and b"close" not in options and (not old or b"keep-alive" in options)
        )
        if self._bodiless or reply.status in (101, 204, 304):
            self._state = _DONE
        elif (codings := reply.header(b"transfer-encoding")) and b"chunked" in b",".join(codings).lower():
            self._state = _CHUNK_LINE
        elif not codings and (lengths := reply.header(b"content-length")):
            if not (length := _LENGTH.fullmatch(lengths[-1])):
                raise BadReplyError(Cause(NOT_HTTP, "its Content-Length is not a number"))
            self._left = int(length[1])
            self._state = _BODY if self._left else _DONE
        else:
            self._state, self._left, self.reusable = _BODY, _ENDLESS, False

    def _take_line(self, data: bytes, at: int) -> int:
        """A line around a chunk, or a trailer. Returns as `_take_head`."""
        end = data.find(b"\n", at)
        if end < 0:
            return 0
        if self._state == _CHUNK_LINE:
            if not (size := _CHUNK_SIZE.match(data, at)):
                raise BadReplyError(Cause(NOT_HTTP, "a chunk has no size"))
            self._left = int(size[0], 16)
            self._state = _CHUNK if self._left else _TRAILERS
        elif not data[at:end].strip(b"\r"):
            self._state = _CHUNK_LINE if self._state == _CHUNK_END else _DONE
        elif self._state == _CHUNK_END:
            raise BadReplyError(Cause(NOT_HTTP, "a chunk is longer than its size"))
        return end + 1 - at
