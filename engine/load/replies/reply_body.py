"""Decodes the start of a reply's body, for checks and for Send once. Never timed."""

import re
import zlib

import brotli
import zstandard

from ...model.limits import CHECKED_BODY_BYTES

_ENCODING = re.compile(rb"\ncontent-encoding:[ \t]*([\w-]+)", re.IGNORECASE)


def head_of(reply: bytes) -> bytes:
    return re.split(rb"\r?\n\r?\n", reply, maxsplit=1)[0]


def decoded(reply: bytes, body: bytes) -> bytes:
    """A body that is not what its header says comes back as it is."""
    match = _ENCODING.search(head_of(reply))
    encoding = match[1].lower() if match else b""
    try:
        if encoding in (b"gzip", b"x-gzip", b"deflate"):
            return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, CHECKED_BODY_BYTES)
        if encoding == b"br":
            return brotli.Decompressor().process(body, output_buffer_limit=CHECKED_BODY_BYTES)
        if encoding == b"zstd":
            return zstandard.ZstdDecompressor().stream_reader(body).read(CHECKED_BODY_BYTES)
    except (zlib.error, brotli.error, zstandard.ZstdError):
        pass
    return body
