"""One HTTP/2 connection. All that a read leads to goes out in one write."""

import asyncio
import struct
from collections.abc import Callable
from time import perf_counter_ns
from typing import Any

from ....model import limits
from ....model.run.records import Outcome
from ...replies.causes import HEAD_TOO_LARGE, NOT_HTTP, BadReplyError, Cause
from ..upload import is_backed_up
from . import frames
from .bodies import Bodies
from .fields import NO_TABLE, FieldReader, decoded_string
from .frames import DATA, END_HEADERS, END_STREAM, HEADERS, MOST_BYTES, PADDED, PRIORITISED, frame
from .stream import Stream

MOST_STREAMS = 100
_WINDOW = 2**30  # ours, for the connection and for each stream; given again when half is used
_MOST_REFUSALS = 10
_NO_LENGTH = -(2**62)
_pack_head, _head_at = frames.HEAD.pack, frames.HEAD.unpack_from


class Link(asyncio.Protocol):
    """`room` is how many more streams it takes now. `on_change` hears when that may have grown, or it retires."""

    __slots__ = (
        *("_active", "_bodies", "_continued", "_farewell", "_fields", "_next_id", "_on_change", "_out"),
        *("_paused", "_read_ns", "_reading", "_rest", "_spare_in", "_spare_out", "_starting", "_transport"),
        *("_unacknowledged", "awaited", "most_streams", "retired", "room", "settled"),
    )

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self.room = self.most_streams = 0
        self.retired = False
        self.awaited = False  # streams wait for room
        self.settled = asyncio.Event()  # the server's settings came, or never will
        self._fields = FieldReader()
        self._starting: list[Stream] = []  # they leave with the next write
        self._active: dict[int, Stream] = {}
        self._bodies = Bodies()
        self._out: list[bytes] = []
        self._rest = b""
        self._continued: tuple[int, int, bytes] | None = None  # stream, flags and the start of a header block
        self._next_id = 1
        self._unacknowledged = self._read_ns = 0
        self._spare_in = self._spare_out = 0  # bytes of no stream; the next one that ends takes them
        self._reading = self._paused = False
        self._farewell: Cause | None = None

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        ours = (frames.ENABLE_PUSH, 0, frames.INITIAL_WINDOW_SIZE, _WINDOW)
        settings = struct.pack(">HIHIHI", *ours, frames.MAX_HEADER_LIST_SIZE, limits.REPLY_HEAD_BYTES)
        self._say(frames.PREFACE + frame(frames.SETTINGS, 0, 0, settings))
        self._say(frame(frames.WINDOW_UPDATE, 0, 0, (_WINDOW - frames.FIRST_WINDOW).to_bytes(4)))
        self._flush()

    def start(self, stream: Stream) -> None:
        self.room -= 1
        self._starting.append(stream)
        if not self._reading:
            self._flush()

    def cancel(self, stream: Stream, code: int) -> None:
        if stream in self._starting:
            self._starting.remove(stream)
            self.room += 1
        elif self._active.get(stream.id) is stream:
            self._say(frame(frames.RST_STREAM, 0, stream.id, code.to_bytes(4)))
            self._release(stream)
            if not self._reading:
                self._flush()

    def retire(self) -> None:
        """Takes no more requests, and closes after the last reply."""
        self.retired, self.room = True, -frames.LAST_ID
        self._on_change()
        self._hand_back()
        if not self._active:
            self._transport.abort()

    def data_received(self, data: bytes) -> None:
        now_ns = self._read_ns = perf_counter_ns()
        self._reading = True
        try:
            self._read_frames(self._rest + data if self._rest else data, now_ns)
        except BadReplyError as error:
            return self._end(lambda _, cause=error.cause: cause)
        finally:
            self._reading = False
        return self._flush()

    def pause_writing(self) -> None:
        self._paused = True

    def resume_writing(self) -> None:
        self._paused = False
        asyncio.get_running_loop().call_soon(self._flush)

    def connection_lost(self, exc: Exception | None) -> None:
        self._end(lambda stream: self._farewell or stream.cause_of_loss(exc, self._read_ns))

    def _flush(self) -> None:
        out = self._out
        if self._starting:
            self._open_streams()
        if self._bodies.streams and not self._paused and self._bodies.write_slice(out):
            asyncio.get_running_loop().call_soon(self._flush)
        if out and not self._transport.is_closing():
            self._transport.write(b"".join(out))
        out.clear()
        if self.retired and not self._active:
            self._transport.abort()
        elif self._next_id > frames.LAST_ID - 2 * MOST_STREAMS and not self.retired:
            self.retire()

    def _open_streams(self) -> None:
        out, active, number, now_ns = self._out, self._active, self._next_id, perf_counter_ns()
        for stream in self._starting:
            block, flags = stream.block, 0 if stream.request_body else END_STREAM
            if number > 1 and len(block) <= MOST_BYTES and not stream.left:
                out += _pack_head(len(block) << 8 | HEADERS, flags | END_HEADERS, number), block
            else:
                out.append(frames.header_frames(NO_TABLE * (number == 1) + block, flags, number))
                stream.bytes_sent += len(out[-1]) - (0 if stream.left else frames.HEAD.size + len(block))
                stream.pool.ledger.resent += stream.left
            if not stream.left:  # one that is sent again keeps its time, and so its deadline
                stream.sent_ns, stream.left = now_ns, True
            stream.id, active[number] = number, stream
            if not flags:
                self._bodies.add(stream)
            number += 2
        self._next_id = number
        self._starting.clear()

    def _say(self, data: bytes) -> None:
        self._out.append(data)
        self._spare_out += len(data)

    def _read_frames(self, data: bytes, now_ns: int) -> None:
        active, at, end = self._active, 0, len(data)
        while end - at >= 9:
            head, flags, number = _head_at(data, at)
            size, kind, start = head >> 8, head & 0xFF, at + 9
            if size > MOST_BYTES:
                raise BadReplyError(Cause(NOT_HTTP, "a frame is too large"))
            if start + size > end:
                break
            at = start + size
            if stream := active.get(number):
                stream.received += 9 + size
            else:
                self._spare_in += 9 + size
            if self._continued or kind > HEADERS:
                self._take_other(kind, flags, number & frames.LAST_ID, data[start:at], now_ns)
            elif kind == HEADERS:
                self._take_headers(number, flags, data[start:at], now_ns)
            else:
                self._unacknowledged += size
                if stream:
                    self._take_data(stream, flags, data, start, at, now_ns)
        self._rest = data[at:]
        if self._unacknowledged > _WINDOW // 2:
            self._say(frame(frames.WINDOW_UPDATE, 0, 0, self._unacknowledged.to_bytes(4)))
            self._unacknowledged = 0

    def _take_headers(self, number: int, flags: int, block: bytes, now_ns: int) -> None:
        if flags & (PADDED | PRIORITISED):
            block = frames.unpadded(HEADERS, flags, block)
        if not flags & END_HEADERS:
            self._continued = number, flags & END_STREAM, block
            return None
        names, values = self._fields.read(block)  # for any stream, since it may change the table
        stream = self._active.get(number)
        if not stream:
            return None
        if not stream.status:  # else these are trailers
            stream.first_ns = stream.first_ns or now_ns
            try:
                status = int(decoded_string(values[names.index(b":status")]))
                sized = b"content-length" in names and status not in (204, 304) and not stream.kind.is_head
                length = int(decoded_string(values[names.index(b"content-length")])) if sized else _NO_LENGTH
            except ValueError:
                return self._reject(stream, "its status or length is not a number")
            if 200 <= status <= 999:
                stream.status, stream.names, stream.values = status, names, values
                stream.missing, stream.unacknowledged = length, 0
                if status >= 400 or stream.kind.examined:
                    stream.begin(status, now_ns)
        if flags & END_STREAM:
            self._finish(stream, now_ns)
        return None

    def _take_data(self, stream: Stream, flags: int, data: bytes, start: int, end: int, now_ns: int) -> None:
        size = end - start
        if flags & PADDED or stream.kind.on_body or stream.reader:
            piece = frames.unpadded(DATA, flags, data[start:end])
            stream.missing -= len(piece)
            if stream.kind.on_body and piece and stream.status:
                stream.kind.on_body(stream, piece, now_ns)
            if stream.reader:
                stream.reader.feed(piece, now_ns)
        else:
            stream.missing -= size
        if flags & END_STREAM:
            return self._finish(stream, now_ns)
        stream.unacknowledged += size
        if stream.unacknowledged > _WINDOW // 2:
            self._say(frame(frames.WINDOW_UPDATE, 0, stream.id, stream.unacknowledged.to_bytes(4)))
            stream.unacknowledged = 0
        return None

    def _finish(self, stream: Stream, now_ns: int) -> None:
        if not stream.status:
            return self._reject(stream, "it has no status")
        if stream.missing and stream.missing > _NO_LENGTH:
            return self._reject(stream, "its body is not as long as its Content-Length")
        if stream.unsent:  # answered early: no request is to wait behind what was written of this one
            self.cancel(stream, frames.CANCEL)
            if is_backed_up(self._transport):
                self.retire()
        else:
            self._release(stream)
        if stream.bytes_sent or self._spare_in or self._spare_out:
            stream.received += self._spare_in
            stream.bytes_sent += self._spare_out
            self._spare_in = self._spare_out = 0
            stream.count_bytes()
        return stream.complete(now_ns, stream.status)

    def _release(self, stream: Stream) -> None:
        del self._active[stream.id]
        if stream.unsent:
            self._bodies.remove(stream)
        self.room += 1
        if self.awaited:
            self._on_change()

    def _reject(self, stream: Stream, why: str) -> None:
        self.cancel(stream, frames.PROTOCOL_ERROR)
        stream.fail(Outcome.CONNECTION_ERROR, Cause(NOT_HTTP, why))

    def _take_other(self, kind: int, flags: int, number: int, payload: bytes, now_ns: int) -> None:
        try:
            if self._continued or kind == frames.CONTINUATION:
                self._take_continuation(kind, flags, number, payload, now_ns)
            elif kind == frames.WINDOW_UPDATE:
                [size] = struct.unpack(">I", payload)
                self._bodies.widen(number, size & frames.LAST_ID)
            elif kind == frames.RST_STREAM and (stream := self._active.get(number)):
                self._take_reset(stream, *struct.unpack(">I", payload))
            elif kind == frames.SETTINGS and not flags & frames.ACK:
                self._take_settings(dict(struct.iter_unpack(">HI", payload)))
            elif kind == frames.PING and not flags & frames.ACK:
                self._say(frame(frames.PING, frames.ACK, 0, payload))
            elif kind == frames.GOAWAY:
                self._take_goaway(*struct.unpack_from(">II", payload))
            elif kind == frames.PUSH_PROMISE:
                raise BadReplyError(Cause(NOT_HTTP, "the server pushed, though we had turned that off"))
        except struct.error as error:
            raise BadReplyError(Cause(NOT_HTTP, "a frame has the wrong size")) from error

    def _take_continuation(self, kind: int, flags: int, number: int, payload: bytes, now_ns: int) -> None:
        if kind != frames.CONTINUATION or not self._continued or self._continued[0] != number:
            raise BadReplyError(Cause(NOT_HTTP, "its headers are interrupted"))
        (_, first_flags, block), self._continued = self._continued, None
        if len(block) > limits.REPLY_HEAD_BYTES:
            raise BadReplyError(HEAD_TOO_LARGE)
        self._take_headers(number, first_flags | flags & END_HEADERS, block + payload, now_ns)

    def _take_settings(self, settings: dict[int, int]) -> None:
        self._say(frame(frames.SETTINGS, frames.ACK, 0))
        if frames.INITIAL_WINDOW_SIZE in settings:
            self._bodies.set_first_window(settings[frames.INITIAL_WINDOW_SIZE])
        before = self.most_streams if self.settled.is_set() else MOST_STREAMS
        most = min(settings.get(frames.MAX_CONCURRENT_STREAMS, before), MOST_STREAMS)
        self.room += most - self.most_streams
        self.most_streams = most
        self.settled.set()
        self._hand_back()
        self._on_change()

    def _take_reset(self, stream: Stream, code: int) -> None:
        self._release(stream)
        if code == frames.REFUSED_STREAM:
            self._send_again(stream, refused=True)
        else:
            stream.fail(Outcome.CONNECTION_ERROR, Cause("stream reset", frames.error_name(code)))

    def _take_goaway(self, last_id: int, code: int) -> None:
        last_id &= frames.LAST_ID
        if code:
            self._farewell = Cause("connection ended by GOAWAY", frames.error_name(code))
        self.retire()
        for stream in [stream for stream in self._active.values() if stream.id > last_id]:
            self._release(stream)
            self._send_again(stream, refused=not last_id)

    def _send_again(self, stream: Stream, *, refused: bool) -> None:
        """The server has declared that it did not process this request (RFC 9113, 8.7)."""
        stream.refusals += refused
        if stream.refusals > _MOST_REFUSALS or stream.status:
            cause = Cause("stream refused", f"the server declined it {stream.refusals} times")
            stream.fail(Outcome.CONNECTION_ERROR, self._farewell or cause)
        else:
            stream.placer.place(stream)

    def _hand_back(self) -> None:
        """Those that were about to leave go elsewhere, if there is no room for them after all."""
        while self.room < 0 and self._starting:
            self.room += 1
            stream = self._starting.pop()
            stream.placer.place(stream)

    def _end(self, cause_for: Callable[[Stream], Cause]) -> None:
        self._transport.abort()
        self.retire()
        self.settled.set()
        for stream in list(self._active.values()):
            self._release(stream)
            stream.fail(Outcome.CONNECTION_ERROR, cause_for(stream))
