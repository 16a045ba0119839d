"""Events are counted alike however a body is cut or packed."""

import gzip
import re
import tracemalloc
import zlib
from itertools import pairwise

import brotli
import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from loadlens.engine.load.protocol import EVENTS_ROW
from loadlens.engine.load.replies.events import JsonLines, ServerSentEvents
from loadlens.engine.load.replies.readers import StreamReader

BOM = "\ufeff".encode()
CUTS = st.lists(st.integers(0, 10**4), max_size=30)
SSE_LINES = st.sampled_from(
    [
        *(b"", b"", b"", b"data: x", b"data:x", b"data:  ", "data: \u2028é\x85\x0b".encode(), b"data: a: b"),
        *(
            b"data",
            b"data:",
            b"data: ",
            b"data :x",
            b" data: x",
            b"Data: x",
            b"database: x",
            BOM + b"data: x",
        ),
        *(b":", b": data: x", b"event: ping", b"id: 1", b"retry: 5", b" "),
    ]
)


def pieces_of(data, cuts):
    edges = sorted({0, len(data), *(cut % (len(data) + 1) for cut in cuts)})
    return [data[start:end] for start, end in pairwise(edges)]


def dispatched(data):
    """As the HTML standard says, on a whole text."""
    count, values = 0, []
    for line in re.split("\r\n|\r|\n", data.decode("utf-8-sig", "replace"))[:-1]:
        name, _, value = line.partition(":")
        if not line:
            count, values = count + any(values), []
        elif name == "data":
            values.append(value.removeprefix(" "))
    return count


@given(
    st.sampled_from([b"", BOM]),
    st.lists(st.tuples(SSE_LINES, st.sampled_from([b"\n", b"\r", b"\r\n"]))),
    CUTS,
)
def test_each_server_sent_event_counts_with_the_byte_that_ends_it(mark, lines, cuts):
    data = mark + b"".join(line + end for line, end in lines)
    for pieces in (pieces_of(data, cuts), pieces_of(data, range(len(data))), [data]):
        counter, seen, count = ServerSentEvents(), b"", 0
        for piece in pieces:
            seen, count = seen + piece, count + counter.feed(piece) + counter.feed(b"")
            assert count == dispatched(seen)
        assert not counter.end()


@given(st.sampled_from([b"", BOM]), st.lists(st.sampled_from([b"\n", b"\r\n", b" ", b"{}", b'"\\n"'])), CUTS)
def test_each_json_line_counts_and_blank_ones_do_not(mark, parts, cuts):
    data, counter = b"".join(parts), JsonLines()
    count = sum(map(counter.feed, pieces_of(mark + data, cuts)))
    *whole, last = data.split(b"\n")
    assert (count, counter.end()) == (sum(bool(line.strip()) for line in whole), bool(last.strip()))


def flushing(encoding):
    """Packs each piece so that it can be unpacked at once."""
    if encoding == "members":
        return gzip.compress
    if encoding == "frames":
        return zstandard.compress
    if encoding == "br":
        packer = brotli.Compressor(quality=2)
        return lambda piece: packer.process(piece) + packer.flush()
    if encoding == "zstd":
        packer = zstandard.ZstdCompressor().compressobj()
        return lambda piece: packer.compress(piece) + packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
    packer = zlib.compressobj(wbits=31 if encoding == "gzip" else 15)
    return lambda piece: packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH)


def reader_for(encoding, records):
    name = {"members": "gzip", "frames": "zstd"}.get(encoding, encoding)
    return StreamReader(200, ServerSentEvents(), name.encode(), records, 0, 0)


@given(
    st.sampled_from(["gzip", "members", "deflate", "br", "zstd", "frames"]),
    st.lists(st.sampled_from([1, 1, 2, 15_000]), min_size=1, max_size=4),
    CUTS,
)
def test_packed_events_count_as_they_come(encoding, bursts, cuts):
    pack, records = flushing(encoding), bytearray()
    reader = reader_for(encoding, records)
    for moment, size in enumerate(bursts):
        for piece in pieces_of(pack(b"data: x\n\n" * size), cuts):
            reader.feed(piece, moment)
    rows = np.frombuffer(records, EVENTS_ROW)
    assert np.bincount(rows["at_ns"], rows["count"]).tolist() == bursts
    assert not reader.problem


@pytest.mark.parametrize("encoding", ["", "gzip", "br", "zstd"])
def test_memory_does_not_grow_with_an_event(encoding):
    pack = flushing(encoding) if encoding else bytes
    pieces = [pack(b"data: "), *(pack(b"x" * (2**23 if encoding else 2**16)) for _ in range(2))]
    pieces += [] if encoding else pieces[-1:] * 200
    pieces.append(pack(b"\n\n"))
    reader = reader_for(encoding, bytearray())
    tracemalloc.start()
    for piece in pieces:
        reader.feed(piece, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert reader.events == 1
    assert peak < 6 * 2**20


@pytest.mark.parametrize(
    ("body", "why"),
    [(b"data: x\n\n", "Content-Encoding"), (zstandard.compress(bytes(2**26)), "more than 32 MiB")],
    ids=["not packed", "too dense"],
)
def test_a_stream_that_cannot_be_unpacked_says_so(body, why):
    reader = reader_for("zstd", bytearray())
    reader.feed(body, 1)
    assert why in reader.problem.detail
