"""HTTP/2, over TLS or in clear text with prior knowledge. Each channel is a place for one stream."""

import asyncio
from contextlib import suppress
from time import perf_counter_ns
from typing import Any

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import H2Error
from h2.settings import SettingCodes

from ...model import limits
from ...model.run.records import Outcome
from ..replies.causes import CUT_SHORT, NO_REPLY, NOT_HTTP, Cause, cause_of
from ..requests.requests import Outgoing, parts_of
from .pool import Channel, Pool

_MOST_STREAMS = 100
_WINDOW_BYTES = 2**24
_HOP_BY_HOP = {b"host", b"connection", b"keep-alive", b"proxy-connection", b"upgrade"}
_CONFIG = H2Configuration(
    validate_outbound_headers=False,
    normalize_outbound_headers=False,
    validate_inbound_headers=False,
    normalize_inbound_headers=False,
)
_TURNED_AWAY = Cause("request turned away by GOAWAY", "the server closed the connection as it was sent")


class _DrainingConnection(H2Connection):
    def _receive_goaway_frame(self, frame: Any) -> tuple[list[Any], list[events.Event]]:
        """h2 would refuse every later frame, but a server goes on answering the streams that it accepted."""
        event = events.ConnectionTerminated()
        event.error_code, event.last_stream_id = frame.error_code, frame.last_stream_id
        return [], [event]


class _Stream(Channel):
    def __init__(self, pool: Pool, link: "_Link") -> None:
        super().__init__(pool)
        self._link = link
        self.id = self.status = self.written = 0
        self.reply = self.body = b""
        self.unsent = memoryview(b"")

    def send(self, outgoing: Outgoing, due_ns: int, queued: int) -> None:
        self.kind, wire, self.tail = outgoing
        self.due_ns, self.queued = due_ns, queued
        self.status = self.written = self.received = self.first_ns = 0
        self.body = b""
        self.sent_ns = perf_counter_ns()
        self._link.start(self, wire)

    def close(self) -> None:
        self._link.release(self)
        self.pool.drop(self)


class _Link(asyncio.Protocol):
    """One connection."""

    def __init__(self, owner: "Http2Transport", pool: Pool) -> None:
        self._owner, self._pool = owner, pool
        self._h2 = _DrainingConnection(_CONFIG)
        self._active: dict[int, _Stream] = {}
        self._started = self._unclaimed_in = self._unclaimed_out = 0
        self.channels: set[_Stream] = set()
        self.retired = False
        self.settled = asyncio.Event()  # the server's settings came, or never will

    @property
    def most_streams(self) -> int:
        return max(min(self._h2.remote_settings.max_concurrent_streams, _MOST_STREAMS), 1)

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        self._h2.initiate_connection()
        self._h2.update_settings(
            {
                SettingCodes.ENABLE_PUSH: 0,
                SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW_BYTES,
                SettingCodes.MAX_HEADER_LIST_SIZE: limits.REPLY_HEAD_BYTES,
            }
        )
        self._h2.increment_flow_control_window(_WINDOW_BYTES)
        self._flush()

    def start(self, stream: _Stream, wire: bytes) -> None:
        parts, origin = parts_of(wire), self._pool.dialer.origin
        named = [(name.lower(), value) for name, value in parts.headers]
        authority = next((value for name, value in named if name == b"host"), origin.authority.encode())
        headers = [
            (b":method", parts.method),
            (b":scheme", origin.scheme.encode()),
            (b":authority", authority),
        ]
        headers += [(b":path", parts.target), *(pair for pair in named if pair[0] not in _HOP_BY_HOP)]
        try:
            stream.id = self._h2.get_next_available_stream_id()
            self._active[stream.id] = stream
            self._h2.send_headers(stream.id, headers, end_stream=not parts.body)
        except H2Error as error:
            asyncio.get_running_loop().call_soon(self._end, Cause("HTTP/2 failed", str(error)))
            return self.retire()
        stream.unsent = memoryview(parts.body)
        self._send_body(stream)
        stream.written += self._flush(claimed=True)
        self._started += 1
        # A server that closes after so many requests will do so again; leaving first loses none.
        if self._started == self._owner.requests_allowed:
            self.retire()
        return None

    def release(self, stream: _Stream) -> None:
        self.channels.discard(stream)
        if self._active.pop(stream.id, None):
            with suppress(H2Error):
                self._h2.reset_stream(stream.id, ErrorCodes.CANCEL)
            self._flush()
        if not self.channels:
            self.retire()
            self._transport.abort()

    def retire(self) -> None:
        """Takes no more requests, and closes after the last reply."""
        if self.retired:
            return
        self.retired = True
        self._owner.links.discard(self)
        for stream in [stream for stream in self.channels if not stream.sent_ns]:
            stream.close()
        if not self.channels:
            self._transport.abort()

    def data_received(self, data: bytes) -> None:
        now_ns = perf_counter_ns()
        self._unclaimed_in += len(data)
        try:
            happened = self._h2.receive_data(data)
            # First, so that no stream which ends in this batch starts a request that is bound to be lost.
            happened.sort(key=lambda event: not isinstance(event, events.ConnectionTerminated))
            for event in happened:
                self._handle(event, now_ns)
        except (H2Error, ValueError) as error:
            return self._end(Cause(NOT_HTTP, str(error)[:200]))
        self._flush()
        return None

    def connection_lost(self, exc: Exception | None) -> None:
        self._end(cause_of(exc) if exc else NO_REPLY)

    def _handle(self, event: Any, now_ns: int) -> None:
        stream = self._active.get(getattr(event, "stream_id", 0))
        if isinstance(event, events.DataReceived):
            self._h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            if stream and self._pool.ledger.keeps_bodies and len(stream.body) < limits.CHECKED_BODY_BYTES:
                stream.body += event.data
        elif isinstance(event, events.ResponseReceived) and stream:
            stream.first_ns, stream.status = now_ns, int(dict(event.headers).get(b":status", b""))
            if not 100 <= stream.status <= 999:
                raise ValueError(f"status {stream.status}")
            lines = [b"%b: %b\r\n" % (name, value) for name, value in event.headers if name[:1] != b":"]
            stream.reply = b"HTTP/2 %d\r\n%b\r\n" % (stream.status, b"".join(lines))
        elif isinstance(event, events.StreamEnded) and stream:
            self._claim_bytes(stream)
            if not stream.unsent:
                del self._active[stream.id]
            if self.retired or stream.unsent:
                stream.close()
            stream.complete(now_ns, stream.status, stream.reply, stream.body)
        elif isinstance(event, events.StreamReset) and stream:
            self._fail(stream, Cause("stream reset", getattr(event.error_code, "name", "")))
        elif isinstance(event, events.ConnectionTerminated):
            self._go_away(event.last_stream_id or 0, graceful=not event.error_code)
        elif isinstance(event, events.RemoteSettingsChanged | events.WindowUpdated):
            self.settled.set()
            for waiting in self._active.values():
                self._send_body(waiting)

    def _go_away(self, last_id: int, *, graceful: bool) -> None:
        accepted = (last_id + 1) // 2
        if graceful and 0 < accepted <= self._started and last_id in self._active:
            self._owner.requests_allowed = accepted
        self.retire()
        for stream in [stream for stream in self._active.values() if stream.id > last_id]:
            self._fail(stream, _TURNED_AWAY)

    def _send_body(self, stream: _Stream) -> None:
        with suppress(H2Error):  # the stream was reset; its event follows
            while size := min(
                len(stream.unsent),
                max(self._h2.local_flow_control_window(stream.id), 0) if stream.unsent else 0,
                self._h2.max_outbound_frame_size,
            ):
                piece, stream.unsent = stream.unsent[:size], stream.unsent[size:]
                self._h2.send_data(stream.id, bytes(piece), end_stream=not stream.unsent)

    def _flush(self, *, claimed: bool = False) -> int:
        data = self._h2.data_to_send()
        if data and not self._transport.is_closing():
            self._transport.write(data)
        self._unclaimed_out += 0 if claimed else len(data)
        return len(data)

    def _claim_bytes(self, stream: _Stream) -> None:
        """Streams share packets, so each takes the bytes that moved since the last one ended. Totals are exact."""
        stream.received, self._unclaimed_in = self._unclaimed_in, 0
        stream.count_sent(stream.written + self._unclaimed_out)
        self._unclaimed_out = 0

    def _fail(self, stream: _Stream, cause: Cause) -> None:
        self._claim_bytes(stream)
        stream.fail(Outcome.CONNECTION_ERROR, CUT_SHORT if stream.status and cause is NO_REPLY else cause)

    def _end(self, cause: Cause) -> None:
        self.retire()
        self.settled.set()
        for stream in [stream for stream in self.channels if stream.sent_ns]:
            self._fail(stream, cause)
        self._transport.abort()


class Http2Transport:
    def __init__(self, most_connections: int) -> None:
        self.links: set[_Link] = set()
        self.requests_allowed = 0  # on one connection, once a server has shown its limit
        self._most_connections = most_connections
        self._opening = asyncio.Lock()

    async def open(self, pool: Pool) -> Channel:
        setup_ns = None
        async with self._opening:  # those who come meanwhile share the new connection
            while not (link := next((k for k in self.links if len(k.channels) < k.most_streams), None)):
                if len(self.links) < self._most_connections:
                    setup_ns = await self._connect(pool)
                else:
                    await asyncio.sleep(0.005)
        stream = _Stream(pool, link)
        stream.setup_ns = setup_ns
        link.channels.add(stream)
        return stream

    reach = open

    def connections(self, pool: Pool) -> int:
        return len(self.links)

    async def _connect(self, pool: Pool) -> tuple[int, int]:
        link, connect_ns, tls_ns = await pool.dialer.connect(lambda: _Link(self, pool))
        try:
            await link.settled.wait()
        except BaseException:
            link.retire()
            raise
        if link.retired:
            raise OSError("the server did not answer in HTTP/2")
        self.links.add(link)
        pool.cap = self._most_connections * link.most_streams
        return connect_ns, tls_ns
