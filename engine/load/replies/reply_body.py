"""Keeps and decodes the start of a reply's body, for checks and for Send once. Decoding is never timed."""

import zlib

import brotli
import zstandard

from ...model.limits import CHECKED_BODY_BYTES
from .reply import Receiver, Reply


def keep_body(receiver: Receiver, piece: bytes, now_ns: int) -> None:
    if len(receiver.body) < CHECKED_BODY_BYTES:
        receiver.body += piece


def decoded(reply: Reply, body: bytes) -> bytes:
    """A body that is not what its header says comes back as it is."""
    encodings = reply.header(b"content-encoding")
    if not encodings:
        return body
    encoding = encodings[0].lower()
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
