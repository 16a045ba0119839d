"""Records each journey that has ended in the interval in which it began, and keeps that interval open until then."""

from collections import Counter

import numpy as np

from ...load.protocol import Plan
from ...model.run.records import ENDED_JOURNEY, TICK_NS, Outcome
from ...store.run.intake import Intake


class JourneyTimes:
    def __init__(self, plan: Plan, intake: Intake, start_ns: int) -> None:
        self._intake, self._start_ns = intake, start_ns
        self._is_first = np.zeros(len(plan.requests), bool)
        self._is_first[[journey.steps[0] for journey in plan.journeys]] = True
        self._under_way: Counter[int] = Counter()  # by the tick in which they began
        self._ended = np.zeros(0, ENDED_JOURNEY)

    def take(self, rows: np.ndarray, ended_rows: bytes, settled_ns: int) -> None:
        """Of one report. `rows` are its requests, already on the run's axis and no earlier than `settled_ns`."""
        ended = np.frombuffer(bytearray(ended_rows), ENDED_JOURNEY)
        ended["due_ns"] = np.maximum(ended["due_ns"] - self._start_ns, settled_ns)
        self._ended = np.concatenate((self._ended, ended))
        # Exactly those that get past their first step have a row when they end.
        begun = self._is_first[rows["request"]] & (rows["outcome"] == int(Outcome.OK))
        self._under_way += _by_tick(rows["due_ns"][begun])
        self._under_way -= _by_tick(ended["due_ns"])

    def oldest_ns(self, otherwise_ns: int) -> int:
        """The start of the earliest tick that a journey may still add to, if that is before `otherwise_ns`."""
        return min([otherwise_ns, *(tick * TICK_NS for tick in self._under_way)])

    def record(self, until_ns: int | None = None) -> None:
        """Those that began from `until_ns` on wait, as their first steps do."""
        now = self._ended["due_ns"] < (np.inf if until_ns is None else until_ns)
        self._intake.add_journeys(self._ended[now])
        self._ended = self._ended[~now]


def _by_tick(due_ns: np.ndarray) -> Counter[int]:
    ticks, counts = np.unique(due_ns // TICK_NS, return_counts=True)
    return Counter(dict(zip(ticks.tolist(), counts.tolist(), strict=True)))
