"""Undoes a Content-Encoding piece by piece, in bounded memory."""

import zlib
from collections.abc import Callable
from typing import Any

import brotli
import zstandard

Sink = Callable[[bytes], Any]

UNPACKING_ERRORS = (zlib.error, brotli.error, zstandard.ZstdError)
_STEP_BYTES = 2**16
_ZSTANDARD_STEP_BYTES = 64  # of input, which gives 2 MiB at most: its output takes no limit
_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32


def _zlib(sink: Sink) -> Sink:
    unpacker = zlib.decompressobj(_ZLIB_OR_GZIP)

    def feed(piece: bytes) -> None:
        nonlocal unpacker
        while True:
            sink(plain := unpacker.decompress(piece, _STEP_BYTES))
            piece = unpacker.unconsumed_tail
            if unpacker.eof:  # some servers pack each event by itself
                piece, unpacker = unpacker.unused_data, zlib.decompressobj(_ZLIB_OR_GZIP)
            if not piece and len(plain) < _STEP_BYTES:
                return

    return feed


def _brotli(sink: Sink) -> Sink:
    unpacker = brotli.Decompressor()

    def feed(piece: bytes) -> None:
        while plain := unpacker.process(piece, output_buffer_limit=_STEP_BYTES):
            sink(plain)
            piece = b""

    return feed


def _zstandard(sink: Sink) -> Sink:
    unpacker = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True)

    def feed(piece: bytes) -> None:
        for at in range(0, len(piece), _ZSTANDARD_STEP_BYTES):
            sink(unpacker.decompress(piece[at : at + _ZSTANDARD_STEP_BYTES]))

    return feed


# Each takes where the plain bytes go, and gives what to feed. Browsers read any other encoding as none.
UNPACKERS: dict[bytes, Callable[[Sink], Sink]] = {
    b"gzip": _zlib,
    b"x-gzip": _zlib,
    b"deflate": _zlib,
    b"br": _brotli,
    b"zstd": _zstandard,
}
