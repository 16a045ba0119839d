"""Gathers requests into intervals and writes them. Late replies add to the interval in which they were due.

An interval stays in memory until it is settled: no request that was due in it is still pending.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np

from ...model import limits
from ...model.errors import InputError
from ...model.run.records import (
    DTYPES,
    FINE_TICKS,
    HIT,
    JOURNEY_HISTOGRAM,
    LEVELS,
    MISS,
    TICK,
    TICK_NS,
    Group,
    Outcome,
    Series,
    Tally,
    blank,
    blank_rows,
    merge_tallies,
)
from ...model.run.run import RunInfo
from ...stats.histogram import Histogram, Ints
from . import binning, lost_requests
from .chunks import Chunk, slot_ticks
from .run_writer import RunWriter
from .schema import MOST_TICKS
from .tally_rows import Slot
from .tick_percentiles import TickPercentiles

_FINE, _SECOND, *_COARSE = LEVELS
MOST_FINE_REQUESTS = 8  # a larger mix is kept by the second, or binning would take a core
_SAMPLES_EARLY, _SAMPLES_LATE = 200, 25  # a second
# numpy is slow to make sense of an enum's member.
_OK, _CONNECTION_ERROR, _UNSENT = int(Outcome.OK), int(Outcome.CONNECTION_ERROR), int(Outcome.UNSENT)
_END = MOST_TICKS + LEVELS[-1]


class Recorder:
    def __init__(self, file: RunWriter, *, raw: bool = False) -> None:
        self.file = file
        if len(file.info.request_names) > MOST_FINE_REQUESTS:
            file.update(fine_ticks=0)
        self._raw = raw
        self._span_starts_ns = np.array([round(span.start_s * 1e9) for span in file.info.spans], np.int64)
        self._ticks = blank(TICK, 1024)
        self._used = self._shown = self._settled = 0
        self._changed_from = 0  # the first tick that differs from the file
        self._rows: list[np.ndarray] = []
        self._percentiles = TickPercentiles()
        self._open: dict[tuple[int, int], dict[Group, Tally]] = {}
        self._changed: set[tuple[int, int, Group]] = set()
        self._chunks: dict[tuple[Series, int], np.ndarray] = {}
        self._changed_chunks: set[tuple[Series, int]] = set()
        self._writes = 0
        self._later_steps = file.info.later_steps

    def ticks(self, start: int, end: int) -> np.ndarray:
        """These ticks, to be changed in place."""
        if end > len(self._ticks):
            self._ticks = np.concatenate((self._ticks, blank(TICK, end + end // 4 - len(self._ticks))))
        self._used = max(self._used, end)
        self._changed_from = min(self._changed_from, start)
        return self._ticks[start:end]

    def add(self, rows: np.ndarray) -> None:
        """Takes requests that have ended. Their sending is counted apart, by `count_sent`."""
        if not len(rows):
            return
        self._rows.append(rows)
        due_ns, sent_ns, done_ns = (rows[name].copy() for name in ("due_ns", "sent_ns", "done_ns"))
        outcome, counts = rows["outcome"].copy(), rows["count"].astype(np.int64)
        due, done = due_ns // TICK_NS, done_ns // TICK_NS
        first = min(int(due.min()), int(done.min()))
        ticks = self.ticks(first, max(int(due.max()), int(done.max())) + 1)

        def totals(tick: Ints, kind: np.ndarray, amounts: np.ndarray) -> np.ndarray:
            """A row for each kind, from 0 to 7, and a column for each tick."""
            return np.bincount((tick - first) << 3 | kind, amounts, 8 * len(ticks)).reshape(-1, 8).T

        ended = totals(done, outcome, counts).astype(np.uint32)
        ticks["ok"] += ended[_OK]
        ticks["failed"] += ended[_OK + 1 : _UNSENT].sum(axis=0, dtype=np.uint32)
        ticks["unsent"] += ended[_UNSENT]
        if (received := np.bincount(done - first, counts * rows["bytes_received"], len(ticks))).any():
            part = slice(int(done.min()) - first, None)
            ticks["bytes_received"][part] = np.fmax(ticks["bytes_received"][part], 0) + received[part]
        timed = counts * (outcome != _CONNECTION_ERROR)
        labelled = totals(due, np.minimum(rows["label"], MISS + 1), timed).astype(np.uint32)
        ticks["count"] += labelled.sum(axis=0, dtype=np.uint32)
        ticks["hits"] += labelled[HIT]
        ticks["misses"] += labelled[MISS]
        if self._later_steps:
            later = counts * np.isin(rows["request"], self._later_steps)
            ticks["later_steps"] += np.bincount(due - first, later, len(ticks)).astype(np.uint32)
        sent = timed * (sent_ns >= 0)
        times_ns = np.array((done_ns - due_ns, done_ns - sent_ns, sent_ns - due_ns))
        self._percentiles.add(self._ticks, due, times_ns, np.array((timed, sent, sent)))

    def count_sent(self, sent_ns: Ints) -> None:
        if len(sent_ns):
            ticks = sent_ns // TICK_NS
            first = int(ticks.min())
            counts = np.bincount(ticks - first).astype(np.uint32)
            self.ticks(first, first + len(counts))["sent"] += counts

    def add_interval(self, start_ns: int, end_ns: int, response: Histogram, request: int = 0) -> None:
        """Takes a histogram in place of single requests. It belongs to the tick in which it starts."""
        if not response.count:
            return
        first = start_ns // TICK_NS
        ticks = self.ticks(first, max(first + 1, round(end_ns / TICK_NS)))
        ticks["count"][0] += response.count
        ticks["ok"] += np.diff(np.linspace(0, response.count, len(ticks) + 1).round()).astype(np.uint32)
        self._percentiles.add_responses(self._ticks, first, response)
        group = Group(0, request, Outcome.OK, 0, 0)
        tally = Tally(group, response.count, 0, 0, 0, start_ns, end_ns, -1, {"response": response})
        self.add_tally(first, tally)

    def add_tally(self, tick: int, tally: Tally) -> None:
        """Takes what was binned elsewhere, or histograms by name, for a tick that is not settled yet."""
        if tick < self.file.info.fine_ticks:
            self._merge(_FINE, tick, [tally])
        self._merge(_SECOND, tick // _SECOND, [tally])

    def add_journeys(self, ended: np.ndarray) -> None:
        """Takes `ENDED_JOURNEY` rows, of ticks that are not settled yet."""
        spans = self._span_starts_ns[1:].searchsorted(ended["due_ns"], "right")
        keys = ((ended["due_ns"] // TICK_NS << 11 | spans) << 10 | ended["request"]) << 3 | ended["outcome"]
        ones = np.ones(len(ended), np.int64)
        for key, times in binning.histograms_by(keys, ended["response_ns"], ones, ones > 0).items():
            group = Group(key >> 13 & 0x7FF, key >> 3 & 0x3FF, Outcome(key & 7), 0, 0)
            self.add_tally(key >> 24, Tally.of_histograms(group, {JOURNEY_HISTOGRAM: times}))

    def add_gauge(self, name: Literal["workers", "server"], row: tuple[float, ...]) -> None:
        """One row of a series whose first column is its time in seconds."""
        slot = int(row[0] * 1e9) // (TICK_NS * slot_ticks(name))
        self._extend(name, slot, np.array([row], DTYPES[name]))

    def show(self, complete_ticks: int) -> None:
        """Lets live readers see the ticks before this one."""
        self.ticks(complete_ticks, complete_ticks)
        self._shown = max(self._shown, complete_ticks)
        shown = self._ticks[: self._shown]
        shown.flags.writeable = False
        self.file.show_ticks(shown)

    def write(self, settled_ns: int, pending: np.ndarray | None = None, until_ns: int | None = None) -> None:
        """Saves all that is new. No request due before `settled_ns` may be added later.

        `pending` are the requests that have not ended, which count if this write turns out to be the last.
        Those due from `until_ns` on wait for the next write, so that most intervals are packed only once.
        """
        chunks = self._take_rows(until_ns)
        if pending is not None:
            chunks.append((lost_requests.SERIES, 0, 0, pending))
        settled = self._settled = max(self._settled, settled_ns // TICK_NS)
        slots: list[Slot] = [(level, n, self._open[level, n][group]) for level, n, group in self._changed]
        self._changed.clear()
        slots += self._roll_up(settled)
        for name, slot in self._changed_chunks:
            chunks.append((name, slot, 0, self._chunks[name, slot]))
        self._changed_chunks.clear()
        size = slot_ticks("ticks")
        for slot in range(self._changed_from // size, math.ceil(self._shown / size)):
            chunks.append(("ticks", slot, 0, self._ticks[slot * size : min((slot + 1) * size, self._shown)]))
        self._changed_from = self._shown
        self.file.write(chunks, slots, settled)
        for name, slot in list(self._chunks):
            if (slot + 1) * slot_ticks(name) + _SECOND <= settled:
                del self._chunks[name, slot]
        self._percentiles.forget(settled)

    def write_all(self) -> None:
        """Saves everything, as nothing more will come."""
        self.show(self._used)
        self.write(_END * TICK_NS, blank_rows(0))

    def _take_rows(self, until_ns: int | None) -> list[Chunk]:
        """Tallies and samples the rows that came since the last write; returns their raw chunks."""
        parts, self._rows = self._rows, []
        for number, part in enumerate(parts):
            if until_ns is not None and (later := part["due_ns"] >= until_ns).any():
                parts[number] = binning.picked(part, ~later)
                self._rows.append(binning.picked(part, later))
        if not any(map(len, parts)):
            return []
        rows = binning.joined(parts)
        fine = rows["due_ns"] < self.file.info.fine_ticks * TICK_NS
        added: dict[tuple[int, int], list[Tally]] = {}
        for level, part in ((_FINE, binning.picked(rows, fine)), (_SECOND, binning.picked(rows, ~fine))):
            for slot, tally in binning.tallies_by_slot(part, level, self._span_starts_ns):
                added.setdefault((_SECOND, slot * level // _SECOND), []).append(tally)
                if level == _FINE:
                    added.setdefault((_FINE, slot), []).append(tally)
        for (level, slot), tallies in added.items():
            self._merge(level, slot, tallies)
        self._writes += 1
        raw: list[Chunk] = []
        for second, part in binning.split_by(rows["due_ns"] // (TICK_NS * _SECOND), rows):
            most = _SAMPLES_EARLY if second * _SECOND < FINE_TICKS else _SAMPLES_LATE
            added_to = ("samples", second) in self._chunks
            self._extend("samples", second, binning.thinned(part, most))
            if added_to:
                self._chunks["samples", second] = binning.thinned(self._chunks["samples", second], most)
            if self._raw:
                raw.append(("raw", second, self._writes, part))
        return raw

    def _extend(self, name: Series, slot: int, rows: np.ndarray) -> None:
        known = self._chunks.get((name, slot))
        self._chunks[name, slot] = rows if known is None else binning.joined([known, rows])
        self._changed_chunks.add((name, slot))

    def _merge(self, level: int, slot: int, tallies: list[Tally]) -> None:
        groups = self._open.setdefault((level, slot), {})
        known = [groups[group] for group in {tally.group for tally in tallies} if group in groups]
        for tally in merge_tallies(known + tallies):
            groups[tally.group] = tally
            if level not in _COARSE:
                self._changed.add((level, slot, tally.group))

    def _roll_up(self, settled: int) -> list[Slot]:
        """Drops settled slots from memory, adding seconds into 10 s and those into 100 s."""
        finished: list[Slot] = []
        for level, above in zip(LEVELS, (None, *_COARSE, None), strict=True):
            rising: dict[int, list[Tally]] = {}
            for key in [key for key in self._open if key[0] == level and (key[1] + 1) * level <= settled]:
                tallies = self._open.pop(key).values()
                if level in _COARSE:
                    finished += [(*key, tally) for tally in tallies]
                if above:
                    rising.setdefault(key[1] * level // above, []).extend(tallies)
            for slot, tallies in rising.items():
                self._merge(above or level, slot, tallies)
        return finished


def record_requests(
    path: Path | None,
    info: RunInfo,
    rows: np.ndarray,
    *,
    raw: bool = False,
    progress: Callable[[float], None] = lambda fraction: None,
) -> RunWriter:
    """Records finished requests, in any order, due from 0 on. The caller then calls `finish`."""
    if len(rows) and (
        rows["due_ns"].max() > limits.RUN_S * 1e9 or rows["done_ns"].max() >= MOST_TICKS * TICK_NS
    ):
        raise InputError(
            f"these requests span more than the {limits.RUN_S // 3600} hours that a run may last"
        )
    recorder = Recorder(RunWriter(path, info), raw=raw)
    order = rows["due_ns"].argsort(kind="stable")
    try:
        for start in range(0, len(rows), 30_000):
            part = rows.take(order[start : start + 30_000])
            recorder.add(part)
            # Another tool's file has one time for a request's start, which is kept as its due time.
            sent_ns = np.maximum(part["sent_ns"], part["due_ns"])
            recorder.count_sent(sent_ns[(part["sent_ns"] >= 0) | (part["outcome"] < Outcome.UNSENT)])
            recorder.write(int(part["due_ns"][-1]))
            progress(start / len(rows))
        recorder.write_all()
    except BaseException:
        recorder.file.discard()
        raise
    return recorder.file
