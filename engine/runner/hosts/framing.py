"""Cuts a link's bytes into messages, each of which follows its size."""

from collections.abc import Iterator

PIECE_BYTES = 2**18
_SHOWN_CHARS = 300


class FrameSplitter:
    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._held = bytearray()

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Raises ValueError for a size beyond the limit, which is what any stray text reads as."""
        self._held += data
        while len(self._held) >= 4:
            end = 4 + int.from_bytes(self._held[:4])
            if end > 4 + self._most_bytes:
                raise ValueError(f"it starts with “{printable(self._held[:80].decode(errors='replace'))}”")
            if len(self._held) < end:
                return
            frame = bytes(memoryview(self._held)[4:end])
            del self._held[:end]
            yield frame


def printable(text: str, most_chars: int = _SHOWN_CHARS) -> str:
    """Another machine's text, as one short line that cannot steer a terminal."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text[: 4 * most_chars]).split())
    return line if len(line) <= most_chars else f"{line[:most_chars]}…"
