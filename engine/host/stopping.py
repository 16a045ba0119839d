"""Ends a set of processes: first by asking, then by force."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

from .processes import is_alive

GRACE_S = 1.0


def stop_all(find: Callable[[], Iterable[psutil.Process]]) -> None:
    """`find` is asked again after each round: a master may have replaced a worker meanwhile."""
    asked = _living(find())
    for process in asked:
        with suppress(psutil.Error):
            process.terminate()
    _, stubborn = psutil.wait_procs(asked, timeout=GRACE_S)
    deadline_s = time.monotonic() + GRACE_S
    while (left := _living([*stubborn, *find()])) and time.monotonic() < deadline_s:
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        _, stubborn = psutil.wait_procs(left, timeout=0.1)


def _living(processes: Iterable[psutil.Process]) -> set[psutil.Process]:
    return set(filter(is_alive, processes))
