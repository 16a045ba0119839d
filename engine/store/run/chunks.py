"""A run file's series and lists, as compressed chunks.

A series is stored with the fields that it had when it was written, and read as the fields that are asked for.
The five series of format 1 keep its layout for ever; the fields that they gain go in a series `NAME+`.
"""

import math
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Literal, TypeVar

import msgspec
import numpy as np

from ...model.run.records import ROW, TICK_S, blank, blank_rows
from .schema import MOST_TICKS

T = TypeVar("T")
Chunk = tuple[str, int, int, np.ndarray]  # series, slot, part, rows
PackedChunk = tuple[str, int, int, bytes]

_NumberType = Literal["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]
_Fields = Annotated[list[tuple[str, _NumberType]], msgspec.Meta(min_length=1, max_length=100)]


def _layout(fields: Iterable[Sequence[str]]) -> np.dtype:
    return np.dtype([(name, f"<{kind}") for name, kind in fields])


def _frozen(text: str) -> np.dtype:
    return _layout(field.split(":") for field in text.split())


_ROW_1 = _frozen(
    "due_ns:i8 sent_ns:i8 first_byte_ns:i8 done_ns:i8 bytes_received:i8 status:u2 outcome:u1 label:u1"
    " queued:u1 bytes_sent:u4 request:u2 count:u4 connect_ns:i8 tls_ns:i8"
)
FORMAT_1_LAYOUTS = {
    "ticks": _frozen(
        "target_per_s:f4 users:f4 sent:u4 ok:u4 failed:u4 unsent:u4 bytes_received:f4 count:u4 hits:u4"
        " misses:u4 p50_ms:f4 p90_ms:f4 p99_ms:f4 max_ms:f4 service_p50_ms:f4 service_p99_ms:f4"
        " lag_p50_ms:f4 lag_p99_ms:f4 in_flight:f4 backlog:f4 oldest_ms:f4 connections:f4 capped:f4"
    ),
    "workers": _frozen("at_s:f8 worker:u2 cpu_percent:f4 busy_percent:f4 waiting_percent:f4"),
    "server": _frozen("at_s:f8 cpu_percent:f4 memory_bytes:f4 threads:f4"),
    "samples": _ROW_1,
    "raw": _ROW_1,
}
_MOST_SERIES_BYTES = 300 * 2**20
_MOST_LIST_BYTES = 64 * 2**20
_TOO_MUCH = "its data unpacks to more than any run holds"


def slot_ticks(series: str) -> int:
    return 10 if series in ("samples", "raw") else 100


def slots_between(series: str, start_s: float, end_s: float | None) -> range:
    slot_s, end = slot_ticks(series) * TICK_S, MOST_TICKS // slot_ticks(series) + 1
    return range(int(start_s // slot_s), end if end_s is None else math.ceil(min(end_s / slot_s, end)))


def timed_chunks(series: str, part: int, rows: np.ndarray) -> Iterator[Chunk]:
    """Rows in the slots of their `at_s`."""
    slots = (rows["at_s"] // (slot_ticks(series) * TICK_S)).astype(np.int64)
    for slot in np.unique(slots).tolist():
        yield series, slot, part, rows[slots == slot]


def pack(chunks: Iterable[Chunk]) -> tuple[list[PackedChunk], dict[str, str]]:
    """Rows for the table `chunks`, and the fields of each series that format 1 does not define."""
    packed: list[PackedChunk] = []
    described: dict[str, str] = {}
    for series, slot, part, rows in chunks:
        for name, layout in _stored_as(series, rows.dtype).items():
            packed.append((name, slot, part, zlib.compress(_as(layout, rows).tobytes(), 1)))
            if name not in FORMAT_1_LAYOUTS:
                described[name] = msgspec.json.encode(_fields_of(layout)).decode()
    return packed, described


def pack_entries(entries: Sequence[object]) -> bytes:
    return zlib.compress(msgspec.json.encode(entries), 1)


def fetch_series(
    db: sqlite3.Connection, version: int, series: str, slots: range
) -> list[tuple[np.dtype, list[bytes]]]:
    """What `unpack_series` takes. They are apart so that the file is not locked meanwhile."""
    layouts = {series: FORMAT_1_LAYOUTS[series]} if series in FORMAT_1_LAYOUTS else {}
    if version > 1:
        stored = f"{series}+" if layouts else series
        for (fields,) in db.execute("SELECT fields FROM series WHERE name = ?", (stored,)):
            layouts[stored] = _layout(msgspec.json.decode(fields, type=_Fields))
    query = "SELECT data FROM chunks WHERE series = ? AND slot >= ? AND slot < ? ORDER BY slot, part"
    return [
        (layout, [blob for (blob,) in db.execute(query, (name, slots.start, slots.stop))])
        for name, layout in layouts.items()
    ]


def unpack_series(series: str, fetched: list[tuple[np.dtype, list[bytes]]], dtype: np.dtype) -> np.ndarray:
    """Fields that the file lacks have no data, and those that `dtype` lacks are left out."""
    most_rows = _MOST_SERIES_BYTES // dtype.itemsize
    chunk_rows = {"ticks": slot_ticks("ticks"), "samples": 1000}.get(series, most_rows)
    stored = []
    for layout, blobs in fetched:
        most_bytes = min(most_rows * layout.itemsize, _MOST_SERIES_BYTES)
        data = bytearray()
        for blob in blobs:
            data += _inflate(blob, min(chunk_rows * layout.itemsize, most_bytes - len(data)))
        stored.append(np.frombuffer(data, layout))
    if len({len(part) for part in stored}) > 1:
        raise ValueError("the parts of a series differ in length")
    return _as(dtype, *stored)


def unpack_list(parts: Iterable[tuple[int, bytes]], kind: type[T]) -> list[T]:
    entries: list[T] = []
    left = _MOST_LIST_BYTES
    for first, blob in parts:
        if first != len(entries):
            raise ValueError("a piece of a list is missing")
        text = _inflate(blob, left)
        left -= len(text)
        entries += msgspec.json.decode(text, type=list[kind])  # pyright: ignore[reportInvalidTypeForm]
    return entries


def _fields_of(dtype: np.dtype) -> _Fields:
    return msgspec.convert([(name, dtype[name].str[1:]) for name in dtype.names or ()], _Fields)


def _stored_as(series: str, dtype: np.dtype) -> dict[str, np.dtype]:
    first = FORMAT_1_LAYOUTS.get(series)
    if first is None:
        return {series: _layout(_fields_of(dtype))}
    if dtype == first:
        return {series: first}
    gained = [field for field in _fields_of(dtype) if field[0] not in (first.names or ())]
    return {series: first} | ({f"{series}+": _layout(gained)} if gained else {})


def _as(dtype: np.dtype, *parts: np.ndarray) -> np.ndarray:
    """Rows of this type, with each field from the part that has it."""
    if parts and parts[0].dtype == dtype:
        return parts[0]
    size = len(parts[0]) if parts else 0
    rows = blank_rows(size) if dtype == ROW else blank(dtype, size)
    for part in parts:
        for name in set(part.dtype.names or ()).intersection(dtype.names or ()):
            rows[name] = part[name]
    return rows


def _inflate(blob: bytes, most_bytes: int) -> bytes:
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(blob, most_bytes + 1)
    except zlib.error as error:
        raise ValueError(str(error)) from error
    if len(data) > most_bytes:
        raise ValueError(_TOO_MUCH)
    if not inflater.eof:
        raise ValueError("a piece of its data is incomplete")
    return data
