"""HdrHistogram's compressed V2 encoding, as its Java tools read and write it."""

import struct
import threading
import zlib

import numpy as np
import pyhdrh  # pyright: ignore[reportMissingImports]  (hdrhistogram's compiled codec)

from .histogram import BIN_COUNT, HIGHEST_NS, Histogram, Ints

_ENVELOPE = struct.Struct(">II")  # cookie, compressed length
_HEADER = struct.Struct(">IIIIQQd")  # cookie, length, offset, digits, lowest, highest, ratio
_ENVELOPE_COOKIE = 0x1C849314
_HEADER_COOKIE = 0x1C849313
_MOST_BYTES = _HEADER.size + 9 * BIN_COUNT
_MOST_COUNT = 2**48

# The library's classes allocate 300 KB a call and inflate without bound, so its codec is called directly.
_scratch = threading.local()


def _buffers() -> tuple[Ints, np.ndarray]:
    if not hasattr(_scratch, "buffers"):
        _scratch.buffers = np.zeros(BIN_COUNT, np.int64), np.zeros(_MOST_BYTES, np.uint8)
    return _scratch.buffers


def encode(histogram: Histogram) -> bytes:
    dense, out = _buffers()
    dense[histogram.bins] = histogram.counts
    used = int(histogram.bins[-1]) + 1 if len(histogram.bins) else 0
    length = pyhdrh.encode(dense.ctypes.data, used, 8, out.ctypes.data, len(out))
    dense[histogram.bins] = 0
    header = _HEADER.pack(_HEADER_COOKIE, length, 0, 3, 1, HIGHEST_NS, 1.0)
    packed = zlib.compress(header + out[:length].tobytes(), level=1 if length > 128 else 0, wbits=9)
    return _ENVELOPE.pack(_ENVELOPE_COOKIE, len(packed)) + packed


def decode(encoded: bytes) -> Histogram:
    """Reads what `encode` wrote. Raises ValueError for anything else."""
    dense, _ = _buffers()
    try:
        inflater = zlib.decompressobj()
        payload = inflater.decompress(encoded[_ENVELOPE.size :], _MOST_BYTES)
        cookie, _, _, digits, lowest, _, _ = _HEADER.unpack_from(payload)
        if not inflater.eof or (cookie, digits, lowest) != (_HEADER_COOKIE, 3, 1):
            raise ValueError("unexpected layout")
        if len(payload) > _HEADER.size:
            pyhdrh.decode(payload, _HEADER.size, dense.ctypes.data, BIN_COUNT, 8)
    except (zlib.error, struct.error, ValueError, IndexError, OverflowError) as error:
        dense[:] = 0
        raise ValueError(f"a histogram cannot be decoded ({error})") from error
    bins = (dense != 0).nonzero()[0]
    counts = dense[bins]
    dense[bins] = 0
    if len(counts) and not 0 < counts.min() <= counts.max() < _MOST_COUNT:
        raise ValueError("a histogram holds an impossible count")
    return Histogram(bins, counts)
