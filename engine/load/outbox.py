"""Standard output as a way to send messages. A thread does the writing, so a slow reader holds nobody up."""

import os
import queue
import threading
from collections.abc import Callable


class Outbox:
    """`on_closed` is called on the writing thread, once the reader has gone."""

    def __init__(self, on_closed: Callable[[], object]) -> None:
        self.unsent_bytes = 0
        self._on_closed, self._lock = on_closed, threading.Lock()
        self._queue: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._output = os.dup(1)
        os.dup2(2, 1)  # a stray print must not break the framing
        threading.Thread(target=self._write, daemon=True).start()

    def put(self, data: bytes) -> None:
        """From any thread. Never blocks."""
        with self._lock:
            self.unsent_bytes += len(data)
        self._queue.put(data)

    def _write(self) -> None:
        try:
            while True:
                rest = memoryview(self._queue.get())
                while rest:
                    written = os.write(self._output, rest)
                    rest = rest[written:]
                    with self._lock:
                        self.unsent_bytes -= written
        except OSError:
            self._on_closed()
