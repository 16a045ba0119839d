"""Long work with a progress bar and a Cancel button."""

import threading
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from ...engine.model.errors import LoadlensError
from ..runtime.background import Latest
from .dialog import Dialog

T = TypeVar("T")
_QUIET_MS = 300  # quicker work shows no dialog
_STEPS = 1000


class Cancelled(LoadlensError):
    pass


class Waiting(Dialog):
    """Work gets `report`, to call with its share done; that raises Cancelled once the user has given up."""

    def __init__(self, parent: QWidget, heading: str) -> None:
        super().__init__(parent, heading)
        self.refuse_button.setText("Cancel")
        self.bar = QProgressBar(textVisible=False, maximum=0)
        self.bar.setAccessibleName(heading)
        self.body.addWidget(self.bar)
        self._cancelled = threading.Event()
        self._fraction: float | None = None
        self._work = Latest(self)
        self._timer = QTimer(self, interval=_QUIET_MS)
        self._timer.timeout.connect(self._show_progress)
        self.rejected.connect(self._cancelled.set)
        self.rejected.connect(self._timer.stop)

    def begin(
        self, work: Callable[[], T], done: Callable[[T], object], failed: Callable[[str], object]
    ) -> None:
        def end(then: Callable[[], object]) -> None:
            self._timer.stop()
            self.hide()
            self.deleteLater()
            if not self._cancelled.is_set():
                then()

        self._timer.start()
        self._work.run(work, lambda result: end(lambda: done(result)), lambda why: end(lambda: failed(why)))

    def report(self, fraction: float) -> None:
        if self._cancelled.is_set():
            raise Cancelled
        self._fraction = fraction

    def _show_progress(self) -> None:
        if self._fraction is not None:
            self.bar.setMaximum(_STEPS)
            self.bar.setValue(round(self._fraction * _STEPS))
        self.show()
