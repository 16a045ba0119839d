"""A reply as checks and labels see it, whatever carried it. Transports make one only when it is asked for."""

from collections.abc import Callable, Sequence
from typing import Protocol

Fields = Sequence[tuple[bytes, bytes]]


class Reply:
    """A status and headers. Each protocol keeps them in its own form, and decodes only what is read."""

    __slots__ = ("status",)
    status: int

    def line(self) -> str:
        """Such as `HTTP/1.1 404 Not Found`."""
        raise NotImplementedError

    def fields(self) -> Fields:
        """Each header's name, as the server spelt it, and its value."""
        raise NotImplementedError

    def header(self, name: bytes) -> tuple[bytes, ...]:
        """The value of each line with this name, which is given in lower case."""
        raise NotImplementedError

    def cookies_set(self) -> tuple[bytes, ...]:
        """Each Set-Cookie line, after those of the redirects that led to this reply."""
        return self.header(b"set-cookie")


class Receiver(Protocol):
    """The channel on which a reply comes. `body` is what a listener has kept of it."""

    body: bytes

    def reply(self) -> Reply: ...


BodyListener = Callable[[Receiver, bytes, int], None]  # takes each piece of a body, and the time


class TextReply(Reply):
    """An HTTP/1 head, as it came."""

    __slots__ = ("_head", "_lowered")

    def __init__(self, status: int, data: bytes) -> None:
        """`data` starts with the head, and may go on into the body."""
        self.status = status
        self._head = data[: head_size(data)]
        self._lowered = self._head.lower()

    def line(self) -> str:
        return self._head[:100].partition(b"\n")[0].strip().decode(errors="replace")

    def fields(self) -> Fields:
        lines = [line.partition(b":") for line in self._head.split(b"\n")[1:]]
        return [(name, value.strip()) for name, colon, value in lines if colon]

    def header(self, name: bytes) -> tuple[bytes, ...]:
        start, lowered, values = b"\n%b:" % name, self._lowered, ()
        at = lowered.find(start)
        while at >= 0:
            end = lowered.find(b"\n", at + 1)
            values += (self._head[at + len(start) : end].strip(),)
            at = lowered.find(start, end)
        return values


def head_size(data: bytes) -> int:
    """Up to and with the empty line, or 0 if that has not come. Lines may end in a bare LF."""
    crlf = data.find(b"\n\r\n")
    bare = data.find(b"\n\n", 0, crlf + 1 if crlf >= 0 else None)
    return bare + 2 if bare >= 0 else crlf + 3 if crlf >= 0 else 0
