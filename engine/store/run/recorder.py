"""Gathers requests into intervals and writes them. Late replies add to the interval in which they were due.

An interval stays in memory until it is settled: no request that was due in it is still pending.
"""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from ...model import limits
from ...model.errors import InputError
from ...model.run.records import (
    DTYPES,
    FINE_TICKS,
    LEVELS,
    TICK_NS,
    Group,
    Outcome,
    Series,
    Tally,
    blank_rows,
    merge_tallies,
)
from ...model.run.run import RunInfo
from ...stats.histogram import Histogram, Ints
from . import binning, lost_requests
from .chunks import Chunk, slot_ticks
from .intake import Intake, by_second, sample_of
from .parts import BinnedPart, add_ticks, of_host
from .run_writer import RunWriter
from .schema import MOST_TICKS
from .tally_rows import Slot
from .tick_percentiles import TickPercentiles

_FINE, _SECOND, *_COARSE = LEVELS
MOST_FINE_REQUESTS = 8  # a larger mix is kept by the second, or binning would take a core
_MOST_FINE_HOSTS = 8  # each has histograms of its own in every slot
_END = MOST_TICKS + LEVELS[-1]


def fine_ticks_for(kinds_of_request: int, hosts: int) -> int:
    return FINE_TICKS if kinds_of_request <= MOST_FINE_REQUESTS and hosts <= _MOST_FINE_HOSTS else 0


class Recorder(Intake):
    def __init__(self, file: RunWriter, *, raw: bool = False) -> None:
        self.file = file
        if not fine_ticks_for(len(file.info.request_names), len(file.info.hosts)):
            file.update(fine_ticks=0)
        super().__init__(file.info)
        self._raw = raw
        self._shown = self._settled = 0
        self._part_tallies: list[tuple[int, Tally]] = []
        self._part_rows: list[np.ndarray] = []
        self._percentiles = TickPercentiles()
        self._open: dict[tuple[int, int], dict[Group, Tally]] = {}
        self._changed: set[tuple[int, int, Group]] = set()
        self._chunks: dict[tuple[Series, int], np.ndarray] = {}
        self._changed_chunks: set[tuple[Series, int]] = set()
        self._writes = 0

    def add_parts(self, parts: Sequence[BinnedPart]) -> None:
        """Takes what hosts have binned, of ticks that are not settled yet."""
        times: dict[tuple[int, int], list[Histogram]] = {}
        for part in parts:
            if len(part.ticks):
                add_ticks(self.ticks(part.first_tick, part.first_tick + len(part.ticks)), part.ticks)
            for key, histogram in part.times.items():
                times.setdefault(key, []).append(histogram)
            self._part_tallies += part.tallies
            self._part_rows.append(part.rows)
            for series, rows in part.series.items():
                if series != "workers":
                    self.add_rows(series, rows)
        if gauges := [part.series["workers"] for part in parts if "workers" in part.series]:
            rows = binning.joined(gauges)
            slots = (rows["at_s"] * 1e9).astype(np.int64) // (TICK_NS * slot_ticks("workers"))
            for slot in np.unique(slots).tolist():
                self._extend("workers", slot, rows[slots == slot])
        if times:
            self.ticks(min(times)[0], max(times)[0] + 1)
            merged = {key: Histogram.merged(each) for key, each in times.items()}
            self._percentiles.add_histograms(self._ticks, merged)

    def add_lost(self, worker: int, rows: np.ndarray) -> None:
        """Takes the requests of a worker that died, which also count as those of its host."""
        self.add(rows)
        for number, host in enumerate(self.planned.hosts):
            if host.first_worker <= worker < host.first_worker + host.workers:
                tallies = self._tallies_of(rows, _SECOND)
                self._add_tallies(
                    [(at, Tally.of_histograms(t.group, of_host(number, t))) for at, t in tallies]
                )

    def add_interval(self, start_ns: int, end_ns: int, response: Histogram, request: int = 0) -> None:
        """Takes a histogram in place of single requests. It belongs to the tick in which it starts."""
        if not response.count:
            return
        first = start_ns // TICK_NS
        ticks = self.ticks(first, max(first + 1, round(end_ns / TICK_NS)))
        ticks["count"][0] += response.count
        ticks["ok"] += np.diff(np.linspace(0, response.count, len(ticks) + 1).round()).astype(np.uint32)
        self._percentiles.add_histograms(self._ticks, {(first, 0): response})
        group = Group(0, request, Outcome.OK, 0, 0)
        tally = Tally(group, response.count, 0, 0, 0, start_ns, end_ns, -1, {"response": response})
        self.add_tally(first, tally)

    def add_tally(self, tick: int, tally: Tally) -> None:
        self._add_tallies([(tick, tally)])

    def add_rows(self, series: str, rows: np.ndarray) -> None:
        self.file.add_rows(series, rows)

    def add_gauge(self, name: Literal["workers", "server"], row: tuple[float, ...]) -> None:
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

    def _add_times(self, ticks: Ints, times_ns: Ints, counts: Ints) -> None:
        self._percentiles.add(self._ticks, ticks, times_ns, counts)

    def _take_rows(self, until_ns: int | None) -> list[Chunk]:
        """Tallies and samples what came since the last write; returns the raw chunks."""
        own, self._rows = _split_at(until_ns, self._rows)
        tallied, self._part_rows = _split_at(until_ns, self._part_rows)
        end = _END if until_ns is None else until_ns // TICK_NS
        tallies = [each for each in self._part_tallies if each[0] < end]
        self._part_tallies = [each for each in self._part_tallies if each[0] >= end]
        self._add_tallies([*tallies, *self._tallies_of(own, _SECOND)])
        if not len(rows := binning.joined([own, tallied]) if len(tallied) else own):
            return []
        self._writes += 1
        raw: list[Chunk] = []
        for second, part in by_second(rows):
            added_to = ("samples", second) in self._chunks
            self._extend("samples", second, sample_of(part, second))
            if added_to:
                self._chunks["samples", second] = sample_of(self._chunks["samples", second], second)
            if self._raw:
                raw.append(("raw", second, self._writes, part))
        return raw

    def _add_tallies(self, tallies: list[tuple[int, Tally]]) -> None:
        by_tick: dict[int, list[Tally]] = {}
        for tick, tally in tallies:
            by_tick.setdefault(tick, []).append(tally)
        seconds: dict[int, list[Tally]] = {}
        for tick, alike in by_tick.items():
            if tick < self.planned.fine_ticks:
                self._merge(_FINE, tick, alike := merge_tallies(alike))
            seconds.setdefault(tick // _SECOND, []).extend(alike)
        for second, alike in seconds.items():
            self._merge(_SECOND, second, alike)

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


def _split_at(until_ns: int | None, parts: list[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The rows that were due before then, and the rest."""
    before, rest = [], []
    for part in parts:
        if until_ns is not None and (later := part["due_ns"] >= until_ns).any():
            rest.append(binning.picked(part, later))
            part = binning.picked(part, ~later)
        before.append(part)
    return binning.joined(before or [blank_rows(0)]), rest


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
