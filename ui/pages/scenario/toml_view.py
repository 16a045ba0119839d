"""The scenario as it would be saved in a new file."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from ....engine.store.scenario_file import scenario_text
from ...runtime.background import Latest
from ...runtime.shared_draft import SharedDraft
from ...state.draft import Draft
from ...widgets.code_edit import CodeEdit
from ...widgets.controls import Reason

_PAUSE_MS = 200


class TomlView(QWidget):
    def __init__(self, shared: SharedDraft) -> None:
        super().__init__()
        self._shared, self._work = shared, Latest(self)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._renew)
        self.reason = Reason(None)
        self.reason.setContentsMargins(4, 2, 4, 2)
        self.text = CodeEdit("toml")
        self.text.setAccessibleName("The scenario as TOML")
        self.text.setReadOnly(True)
        flags = Qt.TextInteractionFlag
        self.text.setTextInteractionFlags(flags.TextSelectableByMouse | flags.TextSelectableByKeyboard)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.reason)
        column.addWidget(self.text)
        shared.changed.connect(self._pause.start)
        shared.edited.connect(self._pause.start)

    def showEvent(self, event: QShowEvent) -> None:
        self._renew()

    def _renew(self) -> None:
        if self.isVisible():
            work = partial(_text_of, self._shared.draft.copy(), self._shared.folder)
            self._work.run(work, self._show, self._fail)

    def _show(self, text: str) -> None:
        self.reason.say("")
        if text != self.text.text():
            top = self.text.verticalScrollBar().value()
            self.text.setPlainText(text)
            self.text.verticalScrollBar().setValue(top)

    def _fail(self, why: str) -> None:
        self.text.clear()
        self.reason.say(f"It cannot be written yet. {why}")


def _text_of(draft: Draft, folder: Path | None) -> str:
    """By way of a snapshot, which also takes out the secrets that are half typed."""
    draft.restore(draft.snapshot())
    return scenario_text(draft.unchecked(), folder)
