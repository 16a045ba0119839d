"""Counts the events in a body that comes in pieces, which may be cut at any byte. It keeps none of them."""

from codecs import BOM_UTF8
from collections.abc import Callable

_TELLING_BYTES = len(b"data: x")  # this much of a line says whether it has data


class EventCounter:
    __slots__ = ("_mark", "begun")

    def __init__(self) -> None:
        self.begun = False  # an event has data, and lacks its end
        self._mark: bytes | None = b""  # what may yet turn out to be a byte order mark

    def feed(self, piece: bytes) -> int:
        """How many events this piece completes."""
        if self._mark is not None:
            piece = self._mark + piece
            if len(piece) < len(BOM_UTF8) and BOM_UTF8.startswith(piece):
                self._mark = piece
                return 0
            piece, self._mark = piece.removeprefix(BOM_UTF8), None
        return self._count(piece) if piece else 0

    def end(self) -> int:
        """How many the body's own end completes."""
        return 0

    def _count(self, piece: bytes) -> int:
        raise NotImplementedError


class ServerSentEvents(EventCounter):
    """By the HTML standard, except that an event whose data is empty is a keep-alive."""

    __slots__ = ("_after_cr", "_line")

    def __init__(self) -> None:
        super().__init__()
        self._line, self._after_cr = b"", False

    def _count(self, piece: bytes) -> int:
        text = piece.removeprefix(b"\n") if self._after_cr else self._line + piece
        self._after_cr = piece.endswith(b"\r")
        lines, count, begun = text.splitlines(), 0, self.begun
        self._line = b"" if piece.endswith((b"\n", b"\r")) else lines.pop()[:_TELLING_BYTES]
        for line in lines:
            if not line:
                count, begun = count + begun, False
            elif line.startswith(b"data:") and line not in (b"data:", b"data: "):
                begun = True
        self.begun = begun
        return count


class JsonLines(EventCounter):
    """Each line that is not blank. The last needs no line end."""

    __slots__ = ()

    def end(self) -> int:
        return self.begun

    def _count(self, piece: bytes) -> int:
        lines = piece.translate(None, b" \t\r").split(b"\n")
        if self.begun:
            lines[0] = b"."
        self.begun = bool(lines.pop())
        return len(lines) - lines.count(b"")


COUNTERS: dict[bytes, Callable[[], EventCounter]] = {
    b"text/event-stream": ServerSentEvents,
    b"application/x-ndjson": JsonLines,
    b"application/ndjson": JsonLines,
    b"application/jsonl": JsonLines,
}
