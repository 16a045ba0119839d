"""Tallies as a run file's rows. The metrics of format 1 have columns, and every other a row by its name."""

import sqlite3
from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from ...model.run.records import LEVELS, Group, Outcome, Tally, merge_tallies
from ...model.run.run import RunInfo
from ...stats import histogram_codec
from ...stats.histogram import Histogram
from .schema import COUNT_COLUMNS, HISTOGRAM_COLUMNS, KEY_COLUMNS

Slot = tuple[int, int, Tally]  # level, slot, tally
Row = tuple[Any, ...]

_MOST_BINS = 30_000_000
_MISFIT = "its counts do not fit its description"
_IN_SLOTS = "level = ? AND slot >= ? AND slot < ?"
_counts_of = attrgetter(*COUNT_COLUMNS)
# A live view asks for the same slots again and again.
_decode = lru_cache(maxsize=256)(histogram_codec.decode)


class TallyRows(NamedTuple):
    tallies: list[Row]
    histograms: list[Row]


def pack(slots: Sequence[Slot]) -> TallyRows:
    blobs = iter(histogram_codec.encode_all([h for *_, tally in slots for h in tally.histograms.values()]))
    rows = TallyRows([], [])
    for level, slot, tally in slots:
        key = (level, slot, *map(int, tally.group))
        encoded = {name: next(blobs) for name in tally.histograms}
        if tally.count:
            rows.tallies.append((*key, *_counts_of(tally), *map(encoded.get, HISTOGRAM_COLUMNS)))
        rows.histograms.extend((n, *key, blob) for n, blob in encoded.items() if n not in HISTOGRAM_COLUMNS)
    return rows


def insert(db: sqlite3.Connection, rows: TallyRows) -> None:
    for table, values in (("tallies", rows.tallies), ("histograms", rows.histograms)):
        if values:
            db.executemany(
                f"INSERT OR REPLACE INTO {table} VALUES ({','.join('?' * len(values[0]))})", values
            )


def fetch(
    db: sqlite3.Connection, version: int, ticks: range, settled_tick: int, metrics: Sequence[str]
) -> TallyRows:
    """What `unpack` takes. They are apart so that the file is not locked meanwhile."""
    cover = list(_cover(ticks.start, ticks.stop, settled_tick, LEVELS))
    columns = (*KEY_COLUMNS, *COUNT_COLUMNS, *_with_columns(metrics))
    counted = f"SELECT {', '.join(columns)} FROM tallies WHERE {_IN_SLOTS}"
    named = f"SELECT {', '.join(KEY_COLUMNS)}, name, data FROM histograms WHERE name = ? AND {_IN_SLOTS}"
    names = sorted(set(metrics).difference(HISTOGRAM_COLUMNS)) if version > 1 else []
    return TallyRows(
        [row for slots in cover for row in db.execute(counted, slots)],
        [row for name in names for slots in cover for row in db.execute(named, (name, *slots))],
    )


def unpack(rows: TallyRows, metrics: Sequence[str], info: RunInfo) -> list[Tally]:
    """One tally for each group."""
    columns, tallies, bins = _with_columns(metrics), [], 0

    def decoded(blob: bytes) -> Histogram:
        nonlocal bins
        histogram = _decode(blob)
        bins += len(histogram.bins)
        if bins > _MOST_BINS:
            raise ValueError("its histograms unpack to more than any run holds")
        return histogram

    for row in rows.tallies:
        counts = row[5:12]
        if any(type(number) is not int for number in counts) or min(counts[:4]) < 0:
            raise ValueError(_MISFIT)
        histograms = {name: decoded(blob) for name, blob in zip(columns, row[12:], strict=True) if blob}
        tallies.append(Tally(_group(row[:5], info), *counts, histograms=histograms))  # pyright: ignore[reportArgumentType]
    for *key, name, blob in rows.histograms:
        tallies.append(Tally.of_histograms(_group(key, info), {name: decoded(blob)}))
    return merge_tallies(tallies)


def _with_columns(metrics: Sequence[str]) -> list[str]:
    return [name for name in HISTOGRAM_COLUMNS if name in metrics]


def _group(key: Sequence[Any], info: RunInfo) -> Group:
    span, request, outcome, status, label = key
    if any(type(number) is not int for number in key) or min(key) < 0:
        raise ValueError(_MISFIT)
    if span >= max(len(info.spans), 1) or request >= len(info.request_names) or label >= len(info.labels):
        raise ValueError(_MISFIT)
    return Group(span, request, Outcome(outcome), status, label)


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
