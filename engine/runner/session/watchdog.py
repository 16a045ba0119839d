"""Notices a worker that has fallen silent, as one does that is paused or caught in an endless computation."""

import threading
from collections.abc import Callable

_LOOK_S = 0.25


class Watchdog:
    """It counts its own looks and reads no clock, so a pause of all processes, as by Ctrl+Z, is no silence."""

    def __init__(self, on_silence: Callable[[int, float], None]) -> None:
        """`on_silence` gets the worker and how long it was given, on the watchdog's thread."""
        self._on_silence = on_silence
        self._waits: dict[int, tuple[float, list[float]]] = {}
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def expect(self, worker: int, within_s: float) -> None:
        self._waits[worker] = within_s, [0.0]

    def excuse(self, worker: int) -> None:
        self._waits.pop(worker, None)

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        while not self._closed.wait(_LOOK_S):
            for worker, (within_s, waited_s) in self._waits.copy().items():
                waited_s[0] += _LOOK_S
                if waited_s[0] >= within_s:
                    self.excuse(worker)
                    self._on_silence(worker, within_s)
