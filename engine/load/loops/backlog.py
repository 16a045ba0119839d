"""The requests of one share that have not left yet: a position in the schedule, never a list of objects."""

import numpy as np

from ...model.run.records import TICK_NS, Outcome, blank_rows
from ...model.scenario.schedule import NEVER_NS, Schedule
from ..requests.mix import Ints, MixShare

_CHUNK = 256
_MOST_EXACT_ROWS = 2000
_MOST_ROWS = 20_000


class Backlog:
    """`due_ns` is when the first one is due, perhaps in the future. Times are on the clock, not the run's axis."""

    __slots__ = ("_dues", "_first", "_indexes", "_next", "_schedule", "_share", "_start_ns", "due_ns")

    def __init__(self, schedule: Schedule, share: MixShare, start_ns: int, position: int = 0) -> None:
        self._schedule, self._share, self._start_ns = schedule, share, start_ns
        self._load(position, _CHUNK)

    def take(self) -> int:
        """Removes the first request and returns its index."""
        index = self._indexes[self._next]
        self._next += 1
        if self._next == len(self._dues):
            self._load(self.position, _CHUNK)
        else:
            self.due_ns = self._dues[self._next]
        return index

    def size(self, now_ns: int) -> int:
        return max(self._position_at(now_ns) - self.position, 1) if self.due_ns <= now_ns else 0

    def follow(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._load(self.position, _CHUNK)

    def give_up(
        self, before_ns: int, now_ns: int, outcome: Outcome, most_rows: int = _MOST_ROWS
    ) -> np.ndarray:
        """Removes all that were due before a time, and returns their rows."""
        start = self.position
        end = max(self._position_at(before_ns), start)
        if end - start <= _MOST_EXACT_ROWS:
            positions = np.arange(start, end)
            rows = blank_rows(len(positions))
            rows["due_ns"], rows["request"] = self._due(positions), self._share.requests(positions)
        else:
            rows = self._summarised(start, end, before_ns, most_rows)
        rows["done_ns"], rows["outcome"], rows["queued"] = now_ns, outcome, 1
        self._load(end, _CHUNK)
        return rows

    def _summarised(self, start: int, end: int, before_ns: int, most_rows: int) -> np.ndarray:
        """Rows that each stand for many requests, so that millions are written off at once.

        Counts are exact for each stage and request name. Due times are spread evenly within each piece.
        """
        first_ns, last_ns = (
            self.due_ns - self._start_ns,
            min(before_ns - self._start_ns, self._schedule.end_ns),
        )
        kinds = len(self._share.counts(0, 0))
        width_ns = TICK_NS * (1 + (last_ns - first_ns) // TICK_NS * max(kinds, 20) // most_rows)
        cuts = {*range(first_ns - first_ns % width_ns, last_ns, width_ns), *self._schedule.edges_ns}
        edges_ns = [first_ns, *sorted(cut for cut in cuts if first_ns < cut < last_ns), last_ns]
        positions = [
            start,
            *(max(self._position_at(ns + self._start_ns), start) for ns in edges_ns[1:-1]),
            end,
        ]
        points = int(np.clip(most_rows // (len(edges_ns) * kinds), 1, 100))
        pieces = range(len(edges_ns) - 1)
        counts = np.array([self._share.counts(positions[n], positions[n + 1]) for n in pieces])
        weights = np.diff(counts[:, :, None] * np.arange(points + 1) // points)
        piece, request, point = weights.nonzero()
        rows = blank_rows(len(piece))
        offsets_ns = np.diff(edges_ns)[piece] * (point + 0.5) / points
        rows["due_ns"] = self._start_ns + np.array(edges_ns)[piece] + offsets_ns.astype(np.int64)
        rows["request"], rows["count"] = request, weights[piece, request, point]
        return rows

    @property
    def position(self) -> int:
        """How many of the share have been removed."""
        return self._first + self._next

    def _position_at(self, at_ns: int) -> int:
        return self._share.position(self._schedule.count_before(at_ns - self._start_ns))

    def _due(self, positions: Ints) -> Ints:
        return np.minimum(self._schedule.due_ns(self._share.indexes(positions)) + self._start_ns, NEVER_NS)

    def _load(self, first: int, size: int) -> None:
        positions = np.arange(first, first + size)
        self._first, self._next = first, 0
        self._indexes: list[int] = self._share.indexes(positions).tolist()
        self._dues: list[int] = self._due(positions).tolist()
        self.due_ns = self._dues[0]
