"""Wakes the event loop at a due time, to the microsecond.

A timer wakes it a little early, and then it yields with `call_soon` until the time has come, so that replies
are still read meanwhile. Gentle pacing leaves the spin out. Event loops' own timers count whole milliseconds.
"""

import asyncio
import ctypes
import os
import sys
from collections.abc import Callable, Sized
from time import perf_counter_ns
from typing import Protocol

from ...model.scenario.schedule import NEVER_NS

_LONGEST_IDLE_TURN_NS = 20_000
_LAST_WAIT_NS = 4000  # another turn of the event loop would overshoot it


class Timer(Protocol):
    early_ns: int  # how long before a due time to wake, given how late this timer can be

    def set(self, at_ns: int) -> None: ...


class LoopTimer:
    """For systems without timerfd."""

    early_ns = 1_500_000

    def __init__(self, callback: Callable[[], None]) -> None:
        self._callback = callback
        self._handle: asyncio.TimerHandle | None = None

    def set(self, at_ns: int) -> None:
        if self._handle:
            self._handle.cancel()
        delay_s = max((at_ns - perf_counter_ns()) / 1e9, 0.001)
        self._handle = asyncio.get_running_loop().call_later(delay_s, self._callback)


class FdTimer:
    """An absolute Linux timerfd on the clock that `perf_counter_ns` reads. `os` has it only from Python 3.13."""

    early_ns = 120_000

    def __init__(self, callback: Callable[[], None]) -> None:
        self._callback = callback
        libc = ctypes.PyDLL(None, use_errno=True)
        self._fd = libc.timerfd_create(1, os.O_NONBLOCK | os.O_CLOEXEC)  # CLOCK_MONOTONIC
        if self._fd < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        libc.prctl(29, 1, 0, 0, 0)  # PR_SET_TIMERSLACK: 1 ns in place of 50 µs
        self._settime, self._spec = libc.timerfd_settime, (ctypes.c_long * 4)()
        asyncio.get_running_loop().add_reader(self._fd, self._fired)

    def set(self, at_ns: int) -> None:
        self._spec[2], self._spec[3] = divmod(at_ns, 1_000_000_000)
        self._settime(self._fd, 1, self._spec, None)  # TFD_TIMER_ABSTIME

    def _fired(self) -> None:
        try:
            os.read(self._fd, 8)
        except BlockingIOError:
            return  # set again since it fired
        self._callback()


def has_fine_timers() -> bool:
    """LOADLENS_PORTABLE makes Linux take the path of other systems."""
    return sys.platform == "linux" and not os.environ.get("LOADLENS_PORTABLE")


class Pacer:
    """Calls `release(now_ns)`, which does what is due and returns when to be called next.

    `spun_ns` sums the turns of the spin in which `activity` did not grow: CPU time that was not work.
    """

    def __init__(self, release: Callable[[int], int], activity: Sized, *, precise: bool) -> None:
        self._release, self._activity = release, activity
        self._timer: Timer = (FdTimer if has_fine_timers() else LoopTimer)(self._fired)
        self._early_ns = self._timer.early_ns if precise else 0
        self._call_soon = asyncio.get_running_loop().call_soon
        self._due_ns = NEVER_NS
        self._spinning = False
        self._turn_ns = self._seen = 0
        self.spun_ns = 0

    def wake_by(self, due_ns: int) -> None:
        if due_ns < self._due_ns:
            self._due_ns = due_ns
            if not self._spinning:
                self._wait(perf_counter_ns())

    def _fired(self) -> None:
        if not self._spinning:
            self._turn_ns = 0
            self._turn()

    def _turn(self) -> None:
        now_ns = perf_counter_ns()
        if now_ns - self._turn_ns < _LONGEST_IDLE_TURN_NS and len(self._activity) == self._seen:
            self.spun_ns += now_ns - self._turn_ns
        while 0 < self._due_ns - now_ns < _LAST_WAIT_NS:
            now_ns = perf_counter_ns()
        if now_ns >= self._due_ns:
            self._spinning, self._due_ns = True, NEVER_NS
            self._due_ns = min(self._release(now_ns), self._due_ns)
            now_ns = perf_counter_ns()
        self._wait(now_ns)

    def _wait(self, now_ns: int) -> None:
        self._spinning = self._due_ns - now_ns <= self._early_ns
        if self._spinning:
            self._turn_ns, self._seen = now_ns, len(self._activity)
            self._call_soon(self._turn)
        elif self._due_ns < NEVER_NS:
            self._timer.set(self._due_ns - self._early_ns)
