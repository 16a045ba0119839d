"""The sampled requests of some time, each with how much later than usual it was answered."""

import math
from functools import cached_property

import numpy as np

from ....model.run.records import LEVELS, TICK_S, Outcome, Tally
from ....model.run.run import Run
from ....stats.robust import Floats
from ..streams import streaming_requests

_USUAL = 0.3  # the quantile that counts as usual: stalls may hold most requests, and leave it as it is
_LABELS = 256


class Stretch:
    """Requests are in the order in which their replies were `expected_s`, and `late_s` is how long after that they came.

    Both count from the send, so that nothing that delayed the engine is in them. What is usual is judged for each
    request name and cache label apart. `slots` are the ticks of `expected_s`, counted from the stretch's first.
    """

    def __init__(self, run: Run, ticks: np.ndarray, first_tick: int) -> None:
        self.run, self.ticks, self.first_tick = run, ticks, first_tick
        self.start_s, self.end_s = first_tick * TICK_S, (first_tick + len(ticks)) * TICK_S
        rows = run.data.series("samples", self.start_s + 1e-6, self.end_s)
        outcome, due_s = rows["outcome"], rows["due_ns"] / 1e9
        answered = outcome < int(Outcome.CONNECTION_ERROR)
        timed = (
            (answered | (outcome == int(Outcome.TIMEOUT))) & (due_s >= self.start_s) & (due_s < self.end_s)
        )
        # A stream ends when it has said everything, or when the listening is over.
        kept = np.flatnonzero(timed & ~np.isin(rows["request"], list(streaming_requests(run))))
        answered, due_s, done_s = answered[kept], due_s[kept], rows["done_ns"][kept] / 1e9
        sent_s = np.maximum(rows["sent_ns"][kept] / 1e9, due_s)
        kinds = rows["request"][kept].astype(np.int64) * _LABELS + rows["label"][kept]
        self._usual_s, usual_s = _usual(kinds, done_s - sent_s, answered)
        order = (sent_s + usual_s).argsort()
        self.due_s, self.sent_s, self.done_s = due_s[order], sent_s[order], done_s[order]
        self.answered, self.queued = answered[order], rows["queued"][kept[order]] > 0
        self.connect_s = rows["connect_ns"][kept[order]] / 1e9  # below 0 on a connection that was open
        self.expected_s = self.sent_s + usual_s[order]
        self.late_s = self.done_s - self.expected_s
        self.slots = ((self.expected_s - self.start_s) / TICK_S).astype(np.int64)
        self._metric = "service" if run.info.transport else "response"
        self._read: dict[range, list[Tally]] = {}
        self.thinned = int(ticks["count"].sum()) > 1.1 * len(kept)

    def between(self, from_s: float, to_s: float) -> slice:
        """The requests whose replies were expected in this time."""
        return slice(*self.expected_s.searchsorted((from_s, to_s)).tolist())

    def ticks_between(self, from_s: float, to_s: float) -> np.ndarray:
        first, end = math.floor(from_s / TICK_S), math.ceil(to_s / TICK_S)
        return self.ticks[max(first - self.first_tick, 0) : max(end - self.first_tick, 0)]

    @cached_property
    def latest(self) -> np.ndarray:
        """The latest request of each slot that has any. A tick's slowest request is always among the samples."""
        order = np.lexsort((self.late_s, self.slots))
        return order[np.diff(self.slots, append=-1) != 0]

    @cached_property
    def replies_s(self) -> Floats:
        return np.sort(self.done_s[self.answered])

    @cached_property
    def workers(self) -> np.ndarray:
        return self.run.data.series("workers", self.start_s, self.end_s + TICK_S)

    @cached_property
    def spread_s(self) -> float:
        """The narrowest range that holds 30% of the requests: small for sharp modes, however far apart they are."""
        late_s = np.sort(self.late_s[self.answered])
        size = math.ceil(_USUAL * len(late_s))
        return float((late_s[size:] - late_s[:-size]).min()) if 0 < size < len(late_s) else math.inf

    def counted(self, from_s: float, to_s: float, late_s: float) -> int:
        """How many of all requests that were due about then, sampled or not, were so late."""
        count = 0
        for tally in self._tallies(from_s, to_s):
            usual_s = self._usual_s.get(tally.group.request * _LABELS + tally.group.label)
            if usual_s is not None and tally.group.outcome != Outcome.CONNECTION_ERROR:
                count += tally.histogram(self._metric).count_between((usual_s + late_s) * 1e9, math.inf)
        return count

    def own_share(self, from_s: float, to_s: float, late_s: float) -> float:
        """Of such a count, where other crowds fall into the same seconds. Each tick's percentiles tell their sizes."""
        late = (self.due_s[self.late_s >= late_s] / TICK_S).astype(np.int64)
        late = np.intersect1d(late, self.counted_ticks(from_s, to_s))
        ticks = self.ticks[np.clip(late - self.first_tick, 0, len(self.ticks) - 1)]
        level_ms = 1000 * (min(self._usual_s.values()) + late_s)
        reached = [ticks[column] >= level_ms for column in ("p50_ms", "p90_ms", "p99_ms")]
        most = np.select(reached, (1.0, 0.5, 0.1), 0.01) * np.maximum(ticks["count"], 1)
        return float(most[np.isin(late, _ticks_of(from_s, to_s))].sum() / most.sum())

    def counted_lag_s(self, from_s: float, to_s: float) -> float:
        """The engine's worst delay of the same requests."""
        return (
            max((each.histogram("lag_engine").max or 0 for each in self._tallies(from_s, to_s)), default=0)
            / 1e9
        )

    def counted_ticks(self, from_s: float, to_s: float) -> range:
        """The ticks that such a count covers: whole seconds, where the run keeps no finer histograms."""
        ticks = _ticks_of(from_s, to_s)
        if ticks.stop <= self.run.info.fine_ticks:
            return ticks
        return range(ticks.start - ticks.start % LEVELS[1], ticks.stop + -ticks.stop % LEVELS[1])

    def _tallies(self, from_s: float, to_s: float) -> list[Tally]:
        ticks = self.counted_ticks(from_s, to_s)
        if ticks not in self._read:
            self._read[ticks] = self.run.data.tallies(ticks.start, ticks.stop, (self._metric, "lag_engine"))
        return self._read[ticks]


def _ticks_of(from_s: float, to_s: float) -> range:
    return range(math.floor(from_s / TICK_S), math.floor(to_s / TICK_S) + 1)


def _usual(kinds: np.ndarray, took_s: Floats, answered: np.ndarray) -> tuple[dict[int, float], Floats]:
    """For each kind, and for each request. A kind that was never answered is never late."""
    names, owners = np.unique(kinds, return_inverse=True)
    sizes, replies = np.bincount(owners), np.bincount(owners, answered)
    ranked = took_s[np.lexsort((took_s, ~answered, owners))]
    usual_s = ranked[sizes.cumsum() - sizes + (_USUAL * replies).astype(np.int64)]
    return dict(zip(names.tolist(), usual_s.tolist(), strict=True)), usual_s[owners]
