"""Runs work off the GUI thread, and hands its result back on it."""

import contextlib
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from ...engine.model.errors import LoadlensError

T = TypeVar("T")
_FINISH_S = 10


@dataclass(eq=False)
class _Request:
    work: Callable[[], Any]
    done: Callable[[Any], object]
    failed: Callable[[str], object] | None
    result: Any = None
    error: Exception | None = None


class Latest(QObject):
    """One piece of work at a time. Of those asked for meanwhile only the last runs, and only it is answered."""

    _ended = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._running: _Request | None = None
        self._wanted: _Request | None = None
        self._thread: threading.Thread | None = None
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return self._running is not None

    def run(
        self,
        work: Callable[[], T],
        done: Callable[[T], object],
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """`failed` gets the message of an expected error. Any other is raised again on the GUI thread."""
        self._wanted = _Request(work, done, failed)
        if not self._running:
            self._start(self._wanted)

    def cancel(self) -> None:
        """Work that has begun goes on, unanswered."""
        self._wanted = None

    def finish(self) -> None:
        """Before the program ends, which would cut the work off. Blocks, for some seconds at most."""
        if self._thread:
            self._thread.join(_FINISH_S)

    def _start(self, request: _Request) -> None:
        self._running = request
        self._thread = threading.Thread(target=self._execute, args=(request,), name="background", daemon=True)
        self._thread.start()

    def _execute(self, request: _Request) -> None:
        try:
            request.result = request.work()
        except Exception as error:
            request.error = error
        with contextlib.suppress(RuntimeError):  # the owner was deleted meanwhile
            self._ended.emit()

    def _deliver(self) -> None:
        request, self._running = self._running, None
        if request is None or request is not self._wanted:
            if self._wanted:
                self._start(self._wanted)
            return
        self._wanted = None
        if request.error is None:
            request.done(request.result)
            return
        if request.failed:
            request.failed(str(request.error))
        if not (request.failed and isinstance(request.error, LoadlensError | OSError)):
            raise request.error
