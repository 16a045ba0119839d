"""HdrHistogram's compressed V2 encoding, as its Java tools read and write it."""

import struct
import threading
import zlib
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyhdrh  # pyright: ignore[reportMissingImports]  (hdrhistogram's compiled codec)

from .histogram import BIN_COUNT, HIGHEST_NS, Histogram, Ints

_ENVELOPE = struct.Struct(">II")  # cookie, compressed length
_HEADER = struct.Struct(">IIIIQQd")  # cookie, length, offset, digits, lowest, highest, ratio
_ENVELOPE_COOKIE = 0x1C849314
_HEADER_COOKIE = 0x1C849313
_MOST_BYTES = _HEADER.size + 9 * BIN_COUNT
_MOST_COUNT = 2**48
_LEAST_PACKED_BYTES = 256  # less is stored as it is: it would hardly shrink
_LEB128_SHIFTS = 7 * np.arange(8)

# The library's classes allocate 300 KB a call and inflate without bound, so its decoder is called directly.
_scratch = threading.local()


def _dense() -> Ints:
    if not hasattr(_scratch, "dense"):
        _scratch.dense = np.zeros(BIN_COUNT, np.int64)
    return _scratch.dense


def encode(histogram: Histogram) -> bytes:
    return encode_all([histogram])[0]


def encode_all(histograms: Sequence[Histogram]) -> list[bytes]:
    """All at once and from the occupied bins alone: the library's encoder walks every bin of each."""
    if not histograms:
        return []
    bins = np.concatenate([histogram.bins for histogram in histograms])
    edges = np.cumsum([0, *(len(histogram.bins) for histogram in histograms)])
    gaps = np.diff(bins, prepend=-1) - 1
    firsts = edges[edges < len(bins)]
    gaps[firsts] = bins[firsts]
    # Before each count comes minus the number of empty bins, or 0 for a single one; all in ZigZag LEB128.
    numbers = np.empty(2 * len(bins), np.int64)
    numbers[::2] = (2 * gaps - 1) * (gaps > 1)
    numbers[1::2] = 2 * np.concatenate([histogram.counts for histogram in histograms])
    present = np.ones(len(numbers), bool)
    present[::2] = gaps > 0
    kept = present.nonzero()[0]
    numbers, starts = numbers.take(kept), kept.searchsorted(2 * edges)
    out = numbers.astype(np.uint8)
    if len(long := (numbers > 0x7F).nonzero()[0]):  # few need more than a byte
        groups = numbers[long, None] >> _LEB128_SHIFTS
        coded = (groups & 0x7F | (groups > 0x7F) << 7).astype(np.uint8)
        out[long] = coded[:, 0]
        rows, places = (groups[:, 1:] > 0).nonzero()
        out = np.insert(out, long[rows] + 1, coded[rows, places + 1])
        starts += long[rows].searchsorted(starts)
    data = out.tobytes()
    return [_packed(data[start:end]) for start, end in pairwise(starts.tolist())]


def _packed(counts: bytes) -> bytes:
    header = _HEADER.pack(_HEADER_COOKIE, len(counts), 0, 3, 1, HIGHEST_NS, 1.0)
    # Counts hardly repeat, so a search for matches would triple the time and save nothing.
    level = 1 if len(counts) > _LEAST_PACKED_BYTES else 0
    deflater = zlib.compressobj(level, wbits=9, memLevel=5, strategy=zlib.Z_HUFFMAN_ONLY)
    packed = deflater.compress(header + counts) + deflater.flush()
    return _ENVELOPE.pack(_ENVELOPE_COOKIE, len(packed)) + packed


def decode(encoded: bytes) -> Histogram:
    """Reads what `encode` wrote. Raises ValueError for anything else."""
    dense = _dense()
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
