"""Spaces the frames of a live view so that the window leaves the machine to the load."""

import time
from collections.abc import Callable

QUICKEST_S, SLOWEST_S = 0.15, 1.0
_CPU_SHARE = 0.3  # of a core, for the whole process


class FramePacer:
    def __init__(
        self, clock: Callable[[], float] = time.monotonic, cpu_clock: Callable[[], float] = time.process_time
    ) -> None:
        self._clocks = clock, cpu_clock
        self._last = clock(), cpu_clock()
        self._pause_s = QUICKEST_S

    def pause_s(self) -> float:
        """How long to wait before the next frame. Call it once for each."""
        now = self._clocks[0](), self._clocks[1]()
        wall_s, cpu_s = now[0] - self._last[0], now[1] - self._last[1]
        self._last = now
        if wall_s > 0:
            # Gently, so that one costly frame does not make the next ones stutter.
            factor = min(max(cpu_s / wall_s / _CPU_SHARE, 0.7), 1.4)
            self._pause_s = min(max(self._pause_s * factor, QUICKEST_S), SLOWEST_S)
        return self._pause_s
