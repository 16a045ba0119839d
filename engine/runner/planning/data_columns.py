"""The columns that a plan carries: each file read once, and each column encoded once for where it lands."""

from collections.abc import Callable, Collection
from pathlib import Path

from ...load.protocol import Encoding
from ...load.requests.columns import END, packed, pieces_of, unpacked
from .data_file import OnNote, read_columns

_IN_ESCAPES = b"%&\\+"  # these go first, or what replaced another byte would be encoded again


class DataColumns:
    def __init__(self) -> None:
        self._read: dict[tuple[Path, frozenset[str]], dict[str, bytes]] = {}
        self._encoded: dict[tuple[bytes, Encoding], int] = {}
        self._places: dict[bytes, int] = {}

    @property
    def all(self) -> tuple[bytes, ...]:
        return tuple(self._places)

    def read(self, path: Path, names: Collection[str], field: str, on_note: OnNote) -> dict[str, bytes]:
        if (key := (path, frozenset(names))) not in self._read:
            self._read[key] = read_columns(path, names, field, on_note)
        return self._read[key]

    def place_of(self, column: bytes) -> int:
        """In `all`."""
        return self._places.setdefault(column, len(self._places))

    def place_encoded(self, column: bytes, encoding: Encoding, encode: Callable[[str], str]) -> int:
        if (column, encoding) not in self._encoded:
            if encoding == "json_value":  # the only one that depends on the whole value
                encoded = b"".join(packed(list(map(encode, unpacked(each)))) for each in pieces_of(column))
            else:
                encoded = _byte_by_byte(column, encode)
            self._encoded[column, encoding] = self.place_of(encoded)
        return self._encoded[column, encoding]


def _byte_by_byte(column: bytes, encode: Callable[[str], str]) -> bytes:
    """As `encode` would do with each value. It either keeps all that is not ASCII, or writes each byte as %XX."""
    escapes = {byte: encode(chr(byte)).encode() for byte in range(128) if encode(chr(byte)) != chr(byte)}
    escapes |= {byte: b"%%%02X" % byte for byte in range(128, END[0]) if encode("é") != "é"}
    kept = bytes(byte for byte in range(256) if byte not in escapes)
    if not any(piece.translate(None, kept) for piece in pieces_of(column)):
        return column

    def encoded(piece: bytes) -> bytes:
        found = set(piece.translate(None, kept))
        for byte in dict.fromkeys((*_IN_ESCAPES, *found)):
            piece = piece.replace(bytes([byte]), escapes[byte]) if byte in found else piece
        return piece

    return b"".join(map(encoded, pieces_of(column)))
