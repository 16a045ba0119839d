"""Keeps the recorder from delaying the workers when they leave it no core of its own.

The system would let each run for some milliseconds in turn, and every request due meanwhile would leave late.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter_ns

_WORK_NS = 500_000
_REST_S = 0.002  # long enough for a busy worker to catch up
_MOST_BEHIND_NS = 300_000_000  # then recording comes first


@contextmanager
def giving_way(reported_ns: int) -> Iterator[None]:
    """The thread rests after each short stretch of work on a report. That costs half as much CPU time again.

    The work is many small calls in several layers. A profile hook comes between them, so that none need know.
    """
    if sys.getprofile():
        yield
        return
    rest_at_ns, last_ns = perf_counter_ns() + _WORK_NS, reported_ns + _MOST_BEHIND_NS

    def between_calls(frame: object, event: str, argument: object) -> None:
        nonlocal rest_at_ns
        if rest_at_ns < perf_counter_ns() < last_ns:
            time.sleep(_REST_S)
            rest_at_ns = perf_counter_ns() + _WORK_NS

    sys.setprofile(between_calls)
    try:
        yield
    finally:
        sys.setprofile(None)
