"""Reads a run file."""

import sqlite3
import threading
import weakref
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..model.errors import InputError, RunError
from ..model.run.records import (
    DTYPES,
    LEVELS,
    METRICS,
    TICK_S,
    Group,
    Metric,
    Outcome,
    Series,
    Tally,
    merge_tallies,
)
from ..model.run.run import Run, RunInfo
from ..stats import histogram_codec
from . import schema
from .atomic import replacing

CHUNK_TICKS: dict[Series, int] = {"ticks": 100, "workers": 100, "server": 100, "samples": 10, "raw": 10}
_MOST_CHUNK_BYTES: dict[Series, int] = {
    "ticks": CHUNK_TICKS["ticks"] * DTYPES["ticks"].itemsize,
    "workers": 2**20,
    "server": 2**20,
    "samples": 2**16,
    "raw": 2**27,
}
_MOST_SERIES_BYTES = 300 * 2**20
_MOST_BINS = 30_000_000

# A live view asks for the same slots again and again.
_decode = lru_cache(maxsize=256)(histogram_codec.decode)


class RunFile:
    """The `Recording` in one SQLite database."""

    def __init__(
        self, db: sqlite3.Connection, path: Path | None, info: RunInfo, progress: schema.WriterState | None
    ) -> None:
        self._lock = threading.RLock()
        self._path, self._info, self._progress = path, info, progress
        self._ticks: np.ndarray | None = None
        self._use(db)

    def _use(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._close = weakref.finalize(self, db.close)

    @property
    def info(self) -> RunInfo:
        return self._info

    @property
    def path(self) -> Path | None:
        return self._path

    def series(self, name: Series, start_s: float = 0.0, end_s: float | None = None) -> np.ndarray:
        """Ticks always come whole, so that row i is tick i."""
        if name != "ticks":
            return self._read_series(name, start_s, end_s)
        if self._ticks is None:
            self._ticks = self._read_series(name, 0.0, None)
        return self._ticks

    def tallies(self, start_tick: int, end_tick: int, metrics: Sequence[Metric] = METRICS) -> list[Tally]:
        wanted: list[Metric] = [metric for metric in METRICS if metric in metrics]
        query = (
            f"SELECT {', '.join((*schema.KEY_COLUMNS, *schema.COUNT_COLUMNS, *wanted))} FROM tallies"
            " WHERE level = ? AND slot >= ? AND slot < ?"
        )
        with schema.reading(self._path):
            with self._lock:
                settled = self._progress.settled_tick if self._progress else end_tick
                ranges = _cover(start_tick, end_tick, settled, LEVELS)
                rows = [row for slots in ranges for row in self._db.execute(query, slots)]
            tallies, bins = [], 0
            for row in rows:
                tallies.append(self._tally(row, wanted))
                bins += sum(len(histogram.bins) for histogram in tallies[-1].histograms.values())
                if bins > _MOST_BINS:
                    raise ValueError("its histograms unpack to more than any run holds")
            return merge_tallies(tallies)

    def save_as(self, path: Path) -> None:
        try:
            with replacing(path) as draft, closing(sqlite3.connect(draft)) as copy, self._lock:
                self._db.backup(copy)
        except sqlite3.Error as error:
            raise RunError(f"{path} could not be written: {error}") from error

    def _tally(self, row: tuple[Any, ...], metrics: list[Metric]) -> Tally:
        numbers, blobs = row[:12], row[12:]
        span, request, outcome, status, label, *counts = numbers
        info = self._info
        known = (
            span < max(len(info.spans), 1) and request < len(info.request_names) and label < len(info.labels)
        )
        if not known or any(type(n) is not int for n in numbers) or min(*numbers[:9]) < 0:
            raise ValueError("its counts do not fit its description")
        histograms = {metric: _decode(blob) for metric, blob in zip(metrics, blobs, strict=True) if blob}
        return Tally(Group(span, request, Outcome(outcome), status, label), *counts, histograms=histograms)  # pyright: ignore[reportArgumentType]

    def _read_series(self, name: Series, start_s: float, end_s: float | None) -> np.ndarray:
        chunk_s = CHUNK_TICKS[name] * TICK_S
        last = schema.MOST_TICKS // CHUNK_TICKS[name]
        if end_s is not None:
            last = min(last, int(np.ceil(min(end_s / chunk_s, last + 1))) - 1)
        query = "SELECT data FROM chunks WHERE series = ? AND slot BETWEEN ? AND ? ORDER BY slot, part"
        with schema.reading(self._path):
            with self._lock:
                blobs = self._db.execute(query, (name, int(start_s // chunk_s), last)).fetchall()
            data = bytearray()
            for (blob,) in blobs:
                data += _inflate(blob, _MOST_CHUNK_BYTES[name])
                if len(data) > _MOST_SERIES_BYTES:
                    raise ValueError("its data unpacks to more than any run holds")
            rows = np.frombuffer(data, DTYPES[name])
            if name in ("samples", "raw") and len(rows):
                self._check_rows(rows)
        rows.flags.writeable = False
        return rows

    def _check_rows(self, rows: np.ndarray) -> None:
        sizes = {"request": self._info.request_names, "label": self._info.labels, "outcome": Outcome}
        if any(rows[column].max() >= len(values) for column, values in sizes.items()):
            raise ValueError("its requests do not fit its description")


def open_run(path: Path) -> Run:
    """Opens a run file read-only. Raises InputError if it is not a sound one."""
    with schema.reading(path):
        db = schema.connect(path)
        try:
            file = RunFile(db, path, *schema.read_info(db))
        except BaseException:
            db.close()
            raise
    return Run(file)


def read_info(path: Path) -> RunInfo:
    """What a run is, without its data."""
    with schema.reading(path), closing(schema.connect(path)) as db:
        return schema.read_info(db)[0]


def edit_info(path: Path, **changes: Any) -> RunInfo:
    """Changes fields of `RunInfo`, such as the name, tags or note. A `Run` that is open keeps the old ones."""
    with schema.reading(path), closing(schema.connect(path, writable=True)) as db:
        info = replace(schema.read_info(db)[0], **changes)
        if info.status == "running":
            raise InputError("this run is still being recorded; change it when it has ended")
        try:
            with db:
                schema.write_info(db, info)
        except sqlite3.OperationalError as error:
            raise RunError(f"{path} could not be changed: {error}") from error
    return info


def _inflate(blob: bytes, most_bytes: int) -> bytes:
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(blob, most_bytes + 1)
    except zlib.error as error:
        raise ValueError(str(error)) from error
    if len(data) > most_bytes:
        raise ValueError("its data unpacks to more than any run holds")
    if not inflater.eof:
        raise ValueError("a piece of its data is incomplete")
    return data


def _cover(start: int, end: int, settled: int, levels: tuple[int, ...]) -> Iterator[tuple[int, int, int]]:
    """The fewest slots that make up [start, end), as (level, first, end). Coarse ones exist once settled."""
    if start >= end or not levels:
        return
    level = levels[-1]
    first = -(-start // level)
    last = (min(end, settled) if level > LEVELS[1] else end) // level
    if first >= last:
        yield from _cover(start, end, settled, levels[:-1])
        return
    yield from _cover(start, first * level, settled, levels[:-1])
    yield level, first, last
    yield from _cover(last * level, end, settled, levels[:-1])
