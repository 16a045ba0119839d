"""TLS on a plain transport. Driving OpenSSL's buffers directly costs half of what an event loop's TLS does."""

import asyncio
import ssl
from typing import Any

_RECORD_BYTES = 2**14 + 256  # so one read takes a whole record


class TlsLayer(asyncio.Protocol):
    """A protocol to the socket, and a transport to the protocol inside it. `shaken` ends with the handshake."""

    __slots__ = (
        *("_fault", "_incoming", "_inner", "_open", "_outgoing", "_tls", "_transport"),
        *("abort", "get_extra_info", "get_write_buffer_size", "is_closing", "shaken"),
    )

    def __init__(self, inner: asyncio.Protocol, context: ssl.SSLContext, name: str) -> None:
        self._inner, self._incoming, self._outgoing = inner, ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=name)
        self._open = False
        self._fault: OSError | None = None
        self.shaken: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        self.abort, self.is_closing = transport.abort, transport.is_closing
        self.get_extra_info, self.get_write_buffer_size = (
            transport.get_extra_info,
            transport.get_write_buffer_size,
        )
        self._shake_hands()

    def write(self, data: bytes | memoryview) -> None:
        try:
            self._tls.write(data)
        except ssl.SSLError as error:
            return self._give_up(error)
        return self._transport.write(self._outgoing.read())

    def data_received(self, data: bytes) -> None:
        incoming = self._incoming
        incoming.write(data)
        if not self._open and not self._shake_hands():
            return
        pieces: list[bytes] = []
        ended, fault = False, None
        try:
            while not ended:
                pieces.append(self._tls.read(_RECORD_BYTES))
                ended = not pieces[-1]
                if not incoming.pending:
                    break
        except ssl.SSLWantReadError:  # half a record, or one for TLS itself, which may need an answer
            self._flush()
        except ssl.SSLError as error:
            ended, fault = True, None if isinstance(error, ssl.SSLZeroReturnError) else error
        if plain := b"".join(pieces):
            self._inner.data_received(plain)
        if ended:
            self._give_up(fault)

    def pause_writing(self) -> None:
        self._inner.pause_writing()

    def resume_writing(self) -> None:
        self._inner.resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._open:
            self._inner.connection_lost(self._fault or exc)
        elif not self.shaken.done():
            self.shaken.set_exception(self._fault or exc or ConnectionResetError())

    def _shake_hands(self) -> bool:
        try:
            self._tls.do_handshake()
        except ssl.SSLWantReadError:
            self._flush()
        except ssl.SSLError as error:
            self._flush()  # the alert
            self._give_up(error)
        else:
            self._flush()
            if not self.shaken.done() and not self.is_closing():
                self._open = True
                self._inner.connection_made(self)  # pyright: ignore[reportArgumentType]
                self.shaken.set_result(None)
        return self._open

    def _flush(self) -> None:
        if self._outgoing.pending and not self.is_closing():
            self._transport.write(self._outgoing.read())

    def _give_up(self, fault: OSError | None) -> None:
        self._fault = self._fault or fault
        self.abort()
