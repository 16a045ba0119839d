"""Names why a connection failed."""

import errno
import os
import ssl
from typing import NamedTuple


class Cause(NamedTuple):
    name: str
    detail: str = ""
    local: bool = False  # this machine ran out of something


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
