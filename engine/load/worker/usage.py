"""A worker measures itself: CPU time, real work, waiting for a core, and pauses."""

import math
import os
from time import process_time_ns
from typing import NamedTuple

_SHORTEST_PAUSE_NS = 50_000_000


class Usage(NamedTuple):
    cpu_percent: float
    busy_percent: float
    waiting_percent: float  # NaN where the system does not say


class UsageMeter:
    def __init__(self, now_ns: int) -> None:
        try:
            # Opened now: later there may be no descriptor left.
            self._schedstat: int | None = os.open("/proc/thread-self/schedstat", os.O_RDONLY)
        except OSError:
            self._schedstat = None
        self._beat = now_ns, process_time_ns()
        self._last = now_ns, process_time_ns(), 0, self._waited_ns()

    def pause_ns(self, now_ns: int, expected_ns: int) -> int:
        """How long the process did not run since the last call, beyond the expected sleep; 0 if briefly."""
        (then_ns, cpu_then_ns), self._beat = self._beat, (now_ns, process_time_ns())
        lost_ns = now_ns - then_ns - max(expected_ns, self._beat[1] - cpu_then_ns)
        return lost_ns if lost_ns >= _SHORTEST_PAUSE_NS else 0

    def usage(self, now_ns: int, spun_ns: int) -> Usage:
        """Since the last call."""
        before, self._last = self._last, (now_ns, process_time_ns(), spun_ns, self._waited_ns())
        wall, cpu, spun, waited = (new - old for new, old in zip(self._last, before, strict=True))
        scale = 100 / max(wall, 1)
        return Usage(min(cpu * scale, 100.0), min(max(cpu - spun, 0) * scale, 100.0), waited * scale)

    def _waited_ns(self) -> float:
        return math.nan if self._schedstat is None else int(os.pread(self._schedstat, 100, 0).split()[1])
