"""Starts worker processes and talks to them."""

import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Collection
from contextlib import suppress
from typing import IO, Self

from ...child import child_command
from ...load.protocol import ANSWERS, Answer, Failed, Message, Report, Start, framed, read_message
from ..planning.worker_count import usable_cores
from .watchdog import Watchdog

_WORKER = "loadlens.engine.load.worker.worker"
SILENCE_S = 10.0  # of a worker that reports ten times a second
_FIRST_READ_S = 60.0  # it may still be starting
_PIPE_BYTES = 2**20  # the most that Linux gives without privileges
_TUNING = {
    "OPENBLAS_NUM_THREADS": "1",  # numpy would otherwise start a spinning thread for each core
    # Each read of a large reply allocates up to 256 KB, which glibc might otherwise map and unmap every time.
    "MALLOC_MMAP_THRESHOLD_": str(4 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(16 * 2**20),
}


class Workers:
    """A worker that ends unasked or falls silent answers None, after a `Failed` that says how."""

    def __init__(self, count: int, pinned: Collection[int] = ()) -> None:
        self._pinned = pinned
        self._allowed: set[int] = set()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._answers: queue.Queue[tuple[int, Answer | None]] = queue.Queue(maxsize=20 * count)
        self._threads: list[threading.Thread] = []
        self._count = count
        self._closing = self._started = False
        self._silent_s: dict[int, float] = {}
        self.take_every_core = usable_cores() <= (len(set(pinned)) or count)

    def __enter__(self) -> Self:
        self._watchdog = Watchdog(self._give_up)
        if self._pinned and sys.platform == "linux":
            # This thread and the listeners keep off the workers' CPUs, where recording would delay sends.
            self._allowed = os.sched_getaffinity(0)
            os.sched_setaffinity(0, self._allowed.difference(self._pinned) or self._allowed)
        try:
            for number in range(self._count):
                pipe = subprocess.PIPE
                process = subprocess.Popen(
                    child_command(_WORKER), stdin=pipe, stdout=pipe, stderr=pipe, env=os.environ | _TUNING
                )
                self._processes.append(process)
                assert process.stdout
                _widen(process.stdout)
                self._threads.append(
                    threading.Thread(target=self._listen, args=(number, process), daemon=True)
                )
                self._threads[-1].start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._watchdog.close()
        if self._allowed and sys.platform == "linux":
            os.sched_setaffinity(0, self._allowed)
        for process in self._processes:
            process.kill()
        for thread in self._threads:
            while thread.is_alive():
                self.receive(0)  # it may be waiting for room
                thread.join(0.01)
        for process in self._processes:
            with suppress(OSError), process:  # closes the pipes and collects the exit status
                pass

    def send(self, message: Message, only: int | None = None) -> None:
        data = framed(message)
        starting, self._started = not self._started, self._started or isinstance(message, Start)
        for number in range(len(self._processes)) if only is None else [only]:
            stdin = self._processes[number].stdin
            assert stdin
            if starting:  # a plan may be more than the pipe holds
                self._watchdog.expect(number, SILENCE_S if self._started else _FIRST_READ_S)
            with suppress(OSError):  # its death is reported by its listener
                stdin.write(data)
                stdin.flush()
            if not self._started:
                self._watchdog.excuse(number)

    def receive(self, timeout_s: float) -> tuple[int, Answer | None] | None:
        try:
            return self._answers.get(timeout=timeout_s)
        except queue.Empty:
            return None

    def _give_up(self, number: int, silent_s: float) -> None:
        self._silent_s[number] = silent_s
        self._processes[number].kill()

    def _listen(self, number: int, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout and process.stderr
        while answer := read_message(process.stdout, ANSWERS):
            if isinstance(answer, Report):
                self._watchdog.excuse(number)  # a wait for room is not the worker's
            self._answers.put((number, answer))
            if isinstance(answer, Report) and answer.end_ns is None:
                self._watchdog.expect(number, SILENCE_S)
        if not self._closing:
            last_words = process.stderr.read().decode(errors="replace").strip().splitlines()[-1:]
            code = process.wait()
            how = f"was killed ({signal.strsignal(-code)})" if code < 0 else f"exited with code {code}"
            if silent_s := self._silent_s.get(number):
                how = f"({process.pid}) was silent for {silent_s:g} s, as if paused or stuck, and was killed"
            self._answers.put((number, Failed(": ".join([f"A worker process {how}", *last_words]))))
            self._answers.put((number, None))


def _widen(pipe: IO[bytes]) -> None:
    """Lets a worker hand over a whole report with one write."""
    with suppress(ImportError, AttributeError, OSError):
        import fcntl

        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
