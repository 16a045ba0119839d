"""Collects garbage on the GUI thread alone."""

import gc
import itertools

from PySide6.QtCore import QObject, QTimer

_EVERY_MS = 250
_FULL_EVERY = 240  # a minute


def collect_on_gui_thread(owner: QObject) -> None:
    """Python collects on whichever thread allocates, and a widget destroyed on another thread is a crash."""
    turns = itertools.count(1)
    gc.disable()
    timer = QTimer(owner, interval=_EVERY_MS)
    timer.timeout.connect(lambda: gc.collect(1 if next(turns) % _FULL_EVERY else 2))
    timer.start()
