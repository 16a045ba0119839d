"""Names why a connection failed."""

import errno
import os
import ssl
from typing import NamedTuple

from ...model.run.example_reply import CLOSED, RESET, SPEAKS_HTTP2, SPEAKS_TLS
from ...model.units import format_ms


class Cause(NamedTuple):
    name: str
    detail: str = ""
    local: bool = False  # this machine ran out of something
    start: bytes = b""  # of what came in place of a reply


class BadReplyError(Exception):
    def __init__(self, cause: Cause) -> None:
        super().__init__(cause.name)
        self.cause = cause


NEVER_SENT = Cause("never sent", "waited a whole timeout in our queue")
NO_REPLY = Cause(CLOSED)
CUT_SHORT = Cause("reply cut short")
HEAD_TOO_LARGE = Cause("reply headers too large")
NOT_HTTP = "reply is not valid HTTP"
ENDLESS = "a stream had begun and did not end; listen ends an endless one"

_LOCAL = {
    errno.EMFILE: "out of file descriptors",
    errno.ENFILE: "out of file descriptors",
    errno.EADDRNOTAVAIL: "out of local ports",
    errno.EADDRINUSE: "out of local ports",
    errno.ENOBUFS: "out of socket memory",
    errno.ENOMEM: "out of socket memory",
}


def not_http(start: bytes) -> Cause:
    """For what stands where a status line should."""
    if start[:2] in (b"\x15\x03", b"\x16\x03"):  # an alert or a handshake
        return Cause(NOT_HTTP, SPEAKS_TLS)
    if start[:1] == b"\0" and start[3:9] in (b"\4\0\0\0\0\0", b"\7\0\0\0\0\0"):  # SETTINGS or GOAWAY
        return Cause(NOT_HTTP, SPEAKS_HTTP2)
    return Cause(NOT_HTTP, "it has no status line", start=start)


def closed_while_idle(idle_ns: int) -> Cause:
    return Cause(
        "the server closed an idle connection as we sent",
        f"it had been idle for {format_ms(idle_ns / 1e6)}; if that is the server's keep-alive timeout, raise it",
    )


def cause_of(error: BaseException) -> Cause:
    if isinstance(error, ssl.SSLCertVerificationError):
        return Cause("certificate not trusted", error.verify_message)
    if isinstance(error, ssl.SSLError):
        return Cause("TLS failed", (error.reason or str(error)).lower().replace("_", " "))
    if isinstance(error, TimeoutError):
        return Cause("connecting timed out")
    number = error.errno if isinstance(error, OSError) else None
    if number in _LOCAL:
        return Cause(_LOCAL[number], os.strerror(number), local=True)
    if isinstance(error, ConnectionResetError | BrokenPipeError):
        return Cause(RESET)
    if number and number > 0:
        return Cause(os.strerror(number).lower())
    return Cause("connection failed", str(error)[:200])
