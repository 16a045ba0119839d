"""How Python has to run while there is a window."""

import gc
import itertools
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QTimer

_COLLECT_MS = 250
_FULL_EVERY = 240  # a minute
_SWITCH_S = 0.0005


@contextmanager
def interpreter_for_qt() -> Iterator[None]:
    collecting, switch_s = gc.isenabled(), sys.getswitchinterval()
    # Painting gives up the interpreter lock many times a frame, and waits this long for a busy thread each time.
    sys.setswitchinterval(_SWITCH_S)
    # Python collects on whichever thread allocates, and a widget destroyed on another thread is a crash.
    gc.disable()
    turns = itertools.count(1)
    timer = QTimer(interval=_COLLECT_MS)
    timer.timeout.connect(lambda: gc.collect(1 if next(turns) % _FULL_EVERY else 2))
    timer.start()
    try:
        yield
    finally:
        timer.stop()
        sys.setswitchinterval(switch_s)
        if collecting:
            gc.enable()
