"""Names why a connection failed."""

import errno
import os
import ssl
from typing import NamedTuple

from ...model.units import format_ms


class Cause(NamedTuple):
    name: str
    detail: str = ""
    local: bool = False  # this machine ran out of something


class BadReplyError(Exception):
    def __init__(self, cause: Cause) -> None:
        super().__init__(cause.name)
        self.cause = cause


NEVER_SENT = Cause("never sent", "waited a whole timeout in our queue")
NO_REPLY = Cause("connection closed before a reply")
CUT_SHORT = Cause("reply cut short")
HEAD_TOO_LARGE = Cause("reply headers too large")
NOT_HTTP = "reply is not valid HTTP"

_LOCAL = {
    errno.EMFILE: "out of file descriptors",
    errno.ENFILE: "out of file descriptors",
    errno.EADDRNOTAVAIL: "out of local ports",
    errno.EADDRINUSE: "out of local ports",
    errno.ENOBUFS: "out of socket memory",
    errno.ENOMEM: "out of socket memory",
}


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
        return Cause("connection reset")
    if number and number > 0:
        return Cause(os.strerror(number).lower())
    return Cause("connection failed", str(error)[:200])
