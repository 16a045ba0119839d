"""A request as HTTP/1 text."""

from ...requests.patterns import joined
from ...requests.requests import RequestKind
from ...requests.values import Source


def text_of(kind: RequestKind, version: bytes) -> Source:
    lines = [part for name, value in kind.headers for part in (name, b": ", value, b"\r\n")]
    head = joined(kind.method, b" ", kind.path, b" ", version, b"\r\n", *lines)
    always_sized = kind.always_sized

    def rest(body: bytes) -> bytes:
        return b"Content-Length: %d\r\n\r\n%b" % (len(body), body) if body or always_sized else b"\r\n"

    if not kind.body.sources:
        return joined(head, rest(kind.body.pieces[0])).filler()
    head_at, body_at = head.filler(), kind.body.filler()
    return lambda index: head_at(index) + rest(body_at(index))
