"""Counts requests into ticks and bins them, the same way for a run file and for a host's part of one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Literal

import numpy as np

from ...model.run.records import (
    FINE_TICKS,
    HIT,
    JOURNEY_HISTOGRAM,
    LEVELS,
    MISS,
    TICK,
    TICK_NS,
    Group,
    Outcome,
    Tally,
    blank,
)
from ...model.run.run import RunInfo
from ...stats.histogram import Ints
from . import binning

_SAMPLES_EARLY, _SAMPLES_LATE = 200, 25  # a second
# numpy is slow to make sense of an enum's member.
_OK, _CONNECTION_ERROR, _UNSENT = int(Outcome.OK), int(Outcome.CONNECTION_ERROR), int(Outcome.UNSENT)


class Intake(ABC):
    """`planned` describes the run as it began."""

    def __init__(self, planned: RunInfo) -> None:
        self.planned = planned
        self._span_starts_ns = np.array([round(span.start_s * 1e9) for span in planned.spans], np.int64)
        self._later_steps = planned.later_steps
        self._ticks = blank(TICK, 1024)
        self._used = 0
        self._changed_from = 0  # the first tick that differs from what was handed on
        self._rows: list[np.ndarray] = []  # counted in the ticks, and not yet tallied

    @abstractmethod
    def add_tally(self, tick: int, tally: Tally) -> None:
        """Takes what was binned elsewhere, or histograms by name, for a tick that is not settled yet."""

    @abstractmethod
    def add_gauge(self, name: Literal["workers", "server"], row: tuple[float, ...]) -> None:
        """One row of a series whose first column is its time in seconds."""

    @abstractmethod
    def add_rows(self, series: str, rows: np.ndarray) -> None:
        """Adds to a named series."""

    @abstractmethod
    def _add_times(self, ticks: Ints, times_ns: Ints, counts: Ints) -> None:
        """For the ticks' percentiles. The last two have a row each for response time, service time and send lag."""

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
        self._add_times(due, times_ns, np.array((timed, sent, sent)))

    def count_sent(self, sent_ns: Ints) -> None:
        if len(sent_ns):
            ticks = sent_ns // TICK_NS
            first = int(ticks.min())
            counts = np.bincount(ticks - first).astype(np.uint32)
            self.ticks(first, first + len(counts))["sent"] += counts

    def add_journeys(self, ended: np.ndarray) -> None:
        """Takes `ENDED_JOURNEY` rows, of ticks that are not settled yet."""
        spans = self._span_starts_ns[1:].searchsorted(ended["due_ns"], "right")
        keys = ((ended["due_ns"] // TICK_NS << 11 | spans) << 10 | ended["request"]) << 3 | ended["outcome"]
        ones = np.ones(len(ended), np.int64)
        for key, times in binning.histograms_by(keys, ended["response_ns"], ones, ones > 0).items():
            group = Group(key >> 13 & 0x7FF, key >> 3 & 0x3FF, Outcome(key & 7), 0, 0)
            self.add_tally(key >> 24, Tally.of_histograms(group, {JOURNEY_HISTOGRAM: times}))

    def _tallies_of(self, rows: np.ndarray, coarse_ticks: int) -> Iterator[tuple[int, Tally]]:
        """Each with its first tick. It covers that alone, or past the fine ticks `coarse_ticks` of one second."""
        fine = rows["due_ns"] < self.planned.fine_ticks * TICK_NS
        for level, which in ((LEVELS[0], fine), (coarse_ticks, ~fine)):
            for slot, tally in binning.tallies_by_slot(
                binning.picked(rows, which), level, self._span_starts_ns
            ):
                yield slot * level, tally


def by_second(rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    return binning.split_by(rows["due_ns"] // (TICK_NS * LEVELS[1]), rows)


def sample_of(rows: np.ndarray, second: int) -> np.ndarray:
    """The rows of one second that are kept. A sample of samples is the sample of all their rows."""
    return binning.thinned(rows, _SAMPLES_EARLY if second * LEVELS[1] < FINE_TICKS else _SAMPLES_LATE)
