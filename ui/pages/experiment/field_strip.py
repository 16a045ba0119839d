"""A few fields side by side, each under its label."""

from typing import TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QSizePolicy, QVBoxLayout, QWidget

from ....engine.model.errors import InputError
from ...widgets.controls import Reason, plain_label, plain_tip, restyle

EditorT = TypeVar("EditorT", bound=QWidget)


class FieldStrip(QWidget):
    """Its owner places `reason`, which says what is wrong with the outlined field."""

    submitted = Signal()  # Enter, in a text field

    def __init__(self) -> None:
        super().__init__()
        self.editors: dict[str, QWidget] = {}
        self.reason = Reason(None)
        self._holders: dict[str, QWidget] = {}
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(0, 0, 0, 0)
        self._row.setSpacing(8)

    def add(self, key: str, label: str, editor: EditorT, share: int, help: str = "") -> EditorT:
        """`key` is the field that an InputError names, and `share` the field's part of the width."""
        title = plain_label(label, "quiet")
        title.setBuddy(editor)
        editor.setAccessibleName(label)
        editor.setAccessibleDescription(help)
        editor.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        if isinstance(editor, QLineEdit):
            editor.returnPressed.connect(self.submitted)
        self.editors[key], self._holders[key] = editor, QWidget()
        self._holders[key].setToolTip(help and plain_tip(help))
        column = QVBoxLayout(self._holders[key])
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addWidget(title)
        column.addWidget(editor)
        self._row.addWidget(self._holders[key], share)
        return editor

    def offer(self, key: str, offered: bool) -> None:
        self._holders[key].setVisible(offered)

    def point_at(self, error: InputError | None) -> None:
        """An error in no field of the strip is quoted with its key."""
        own = bool(error and error.field in self.editors)
        at_fault = error and error.field
        self.reason.say("" if error is None else error.reason if own else str(error))
        for key, editor in self.editors.items():
            restyle(editor, "invalid", key == at_fault)
            if key == at_fault:
                editor.setFocus()


def text_field(text: str = "", example: str = "") -> QLineEdit:
    return QLineEdit(text, placeholderText=example)
