"""Long work with a progress bar and a Cancel button."""

import threading
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QTimer, Signal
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
    """Work gets `report`, to call with its share done; that raises Cancelled once the user has given up.

    Work that never reports is not `cancellable`: its button only hides the dialog, and the answer still comes.
    """

    ended = Signal(bool)  # whether it succeeded

    def __init__(self, parent: QWidget, heading: str, *, cancellable: bool = True) -> None:
        super().__init__(parent, heading)
        self.refuse_button.setText("Cancel" if cancellable else "Go on in the background")
        self.bar = QProgressBar(textVisible=False, maximum=0)
        self.bar.setAccessibleName(heading)
        self.body.addWidget(self.bar)
        self._cancelled = threading.Event()
        self._fraction: float | None = None
        self._work = Latest(self)
        self._timer = QTimer(self, interval=_QUIET_MS)
        self._timer.timeout.connect(self._show_progress)
        self.rejected.connect(self._timer.stop)
        if cancellable:
            self.rejected.connect(self._cancelled.set)

    @property
    def pending(self) -> bool:
        return self._work.busy and not self._cancelled.is_set()

    def begin(
        self, work: Callable[[], T], done: Callable[[T], object], failed: Callable[[str], object]
    ) -> None:
        def end(then: Callable[[], object], succeeded: bool) -> None:
            self._timer.stop()
            self.hide()
            self.deleteLater()
            self.ended.emit(succeeded)
            if not self._cancelled.is_set():
                then()

        self._timer.start()
        self._work.run(
            work, lambda result: end(lambda: done(result), True), lambda why: end(lambda: failed(why), False)
        )

    def report(self, fraction: float) -> None:
        if self._cancelled.is_set():
            raise Cancelled
        self._fraction = fraction

    def wait_to_quit(self) -> bool:
        """Returns whether to quit: the work has succeeded, or the user does without it."""
        self._timer.stop()
        self.hide()
        text = "Loadlens quits as soon as this is done."
        dialog = Dialog(self.parentWidget(), self.heading.text(), text, "Quit without it", cautious=True)
        dialog.refuse_button.setText("Do not quit")
        dialog.body.addWidget(bar := QProgressBar(textVisible=False, maximum=0))
        bar.setAccessibleName(text)
        dialog.accept_button.clicked.connect(self._cancelled.set)
        self.ended.connect(dialog.done)  # true is Accepted
        return dialog.ask()

    def finish(self) -> None:
        """For when nothing can be asked: gives work that was not cancelled a while to end."""
        if self.pending:
            self._work.finish()

    def _show_progress(self) -> None:
        if self._fraction is not None:
            self.bar.setMaximum(_STEPS)
            self.bar.setValue(round(self._fraction * _STEPS))
        self.show()
