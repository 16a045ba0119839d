"""HTTP/2's frames (RFC 9113), and a request as frames."""

import struct
from collections.abc import Callable
from typing import NamedTuple

from ....model.scenario.syntax.address import Origin
from ...replies.causes import NOT_HTTP, BadReplyError, Cause
from ...requests.patterns import Pattern, joined
from ...requests.requests import RequestKind
from .fields import encoded_field, encoded_name, encoded_string

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
HEAD = struct.Struct(">IBI")  # length and type, flags, stream
MOST_BYTES = 2**14  # of a payload; every server takes as much
FIRST_WINDOW = 2**16 - 1
LAST_ID = 2**31 - 1

DATA, HEADERS, PRIORITY, RST_STREAM, SETTINGS, PUSH_PROMISE, PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = (
    range(10)
)
END_STREAM, ACK, END_HEADERS, PADDED, PRIORITISED = 0x01, 0x01, 0x04, 0x08, 0x20
ENABLE_PUSH, MAX_CONCURRENT_STREAMS, INITIAL_WINDOW_SIZE, MAX_HEADER_LIST_SIZE = 2, 3, 4, 6
PROTOCOL_ERROR, REFUSED_STREAM, CANCEL = 1, 7, 8

_ERRORS = (
    *("NO_ERROR", "PROTOCOL_ERROR", "INTERNAL_ERROR", "FLOW_CONTROL_ERROR", "SETTINGS_TIMEOUT"),
    *("STREAM_CLOSED", "FRAME_SIZE_ERROR", "REFUSED_STREAM", "CANCEL", "COMPRESSION_ERROR"),
    *("CONNECT_ERROR", "ENHANCE_YOUR_CALM", "INADEQUATE_SECURITY", "HTTP_1_1_REQUIRED"),
)
_NOT_SENT = {b"host", b"connection", b"keep-alive", b"proxy-connection", b"transfer-encoding", b"upgrade"}


class Framed(NamedTuple):
    block: bytes  # the headers
    body: bytes


def error_name(code: int) -> str:
    return _ERRORS[code] if code < len(_ERRORS) else f"error {code}"


def frame(kind: int, flags: int, stream: int, payload: bytes | memoryview = b"") -> bytes:
    return HEAD.pack(len(payload) << 8 | kind, flags, stream) + payload


def header_frames(block: bytes, flags: int, stream: int) -> bytes:
    pieces = [block[at : at + MOST_BYTES] for at in range(0, len(block), MOST_BYTES)]
    return b"".join(
        frame(
            CONTINUATION if n else HEADERS,
            (0 if n else flags) | END_HEADERS * (n == len(pieces) - 1),
            stream,
            piece,
        )
        for n, piece in enumerate(pieces)
    )


def unpadded(kind: int, flags: int, payload: bytes) -> bytes:
    """What a DATA or HEADERS frame carries."""
    padded = bool(flags & PADDED)
    start = padded + (5 if kind == HEADERS and flags & PRIORITISED else 0)
    end = len(payload) - (payload[0] if padded and payload else 0)
    if start > end:
        raise BadReplyError(Cause(NOT_HTTP, "a frame is shorter than its padding"))
    return payload[start:end]


def framed_from(kind: RequestKind, origin: Origin) -> Callable[[int], Framed]:
    headers = [(name.lower(), value) for name, value in kind.headers]
    fields = [
        (b":method", joined(kind.method)),
        (b":scheme", joined(origin.scheme.encode())),
        (b":authority", dict(headers).get(b"host", joined(origin.authority.encode()))),
        (b":path", kind.path),
        *((name, value) for name, value in headers if name not in _NOT_SENT),
    ]
    block_at = joined(*(_field(name, value) for name, value in fields)).filler()
    body_at, always_sized, length = kind.body.filler(), kind.always_sized, encoded_name(b"content-length")

    def framed(index: int) -> Framed:
        block, body = block_at(index), body_at(index)
        if body or always_sized:
            block += length + encoded_string(b"%d" % len(body))
        return Framed(block, body)

    return framed


def _field(name: bytes, value: Pattern) -> bytes | Pattern:
    if not value.sources:
        return encoded_field(name, value.pieces[0])
    value_at = value.filler()
    return Pattern((encoded_name(name), b""), (lambda index: encoded_string(value_at(index)),))
