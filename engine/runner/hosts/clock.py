"""How a host's clock stands to ours. A reading that came back within t was taken within t/2 of the middle."""

from collections import deque
from typing import NamedTuple

_KEPT = 20  # five seconds of pings


class ClockReading(NamedTuple):
    error_ns: int
    counter_offset_ns: int  # the host's perf_counter_ns, less ours
    unix_offset_ns: int


class HostClock:
    """`fix` settles the offset by which a run's start is given to the host. Later readings show its drift."""

    def __init__(self) -> None:
        self.readings = 0
        self._latest: deque[ClockReading] = deque(maxlen=_KEPT)
        self._fixed: ClockReading | None = None
        self._error_ns = 0

    @property
    def best(self) -> ClockReading:
        return self._fixed or min(self._latest.copy())

    @property
    def error_ns(self) -> int:
        """The most by which the host's schedule can have been from ours, so far."""
        return max(self._error_ns, self.best.error_ns)

    @property
    def round_trip_ns(self) -> int:
        """What a message usually takes there and back."""
        errors_ns = sorted(reading.error_ns for reading in self._latest.copy())
        return 2 * errors_ns[len(errors_ns) * 3 // 4]

    def take(self, sent_ns: int, counter_ns: int, unix_ns: int, back_ns: int, back_unix_ns: int) -> None:
        half_ns = (back_ns - sent_ns + 1) // 2
        self._latest.append(
            ClockReading(half_ns, counter_ns - (back_ns - half_ns), unix_ns - (back_unix_ns - half_ns))
        )
        self.readings += 1
        if fixed := self._fixed:
            # Each bounds the error at its moment, and clocks hardly drift within a few seconds.
            moves = [(abs(r.counter_offset_ns - fixed.counter_offset_ns), r.error_ns) for r in self._latest]
            certain_ns = moves[-1][0] - half_ns
            self._error_ns = max(self._error_ns, min(map(sum, moves)), certain_ns)

    def fix(self) -> None:
        self._fixed = self.best
