"""Messages above the pages, each with the buttons that answer it."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAccessible, QAccessibleEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton, QSizePolicy, QVBoxLayout, QWidget
from shiboken6 import isValid

from ..widgets.controls import icon_button, plain_item, plain_label, plain_tip

Action = tuple[str, Callable[[], object]]  # a button's label, and what it does

_MOST = 3
_PASSING_MS = 6000
_MOST_LINES, _MOST_CHARS = 6, 700


class Notice(QFrame):
    def __init__(self, text: str, actions: Sequence[Action], error: bool, topic: str) -> None:
        super().__init__()
        self.text, self.error, self.topic = text, error, topic
        self.setObjectName("notice")
        self.setProperty("error", error)
        self.setAccessibleName(text)
        lines = text.splitlines()
        # A server's last output ends with the cause, so the end is kept.
        shown = lines if len(lines) <= _MOST_LINES else [lines[0], "…", *lines[2 - _MOST_LINES :]]
        self.label = plain_label("\n".join(line[:_MOST_CHARS] for line in shown), wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.label.setSizePolicy(policy)
        if self.label.text() != text:
            self.label.setToolTip(plain_tip(text[-4000:]))
        self.row = QHBoxLayout(self)
        self.row.setContentsMargins(12, 4, 4, 4)
        self.row.addWidget(self.label, 1)
        self.buttons: dict[str, QPushButton] = {}
        for label, act in actions:
            self.buttons[label] = button = QPushButton(plain_item(label))
            button.clicked.connect(lambda _=False, act=act: self._answer(act))
            self.row.addWidget(button)
        self.closer = icon_button("close", "Dismiss", self.dismiss)
        self.row.addWidget(self.closer)

    def dismiss(self) -> None:
        self.hide()
        self.deleteLater()

    def _answer(self, act: Callable[[], object]) -> None:
        """An action that returns False was called off, so the offer stands."""
        if act() is not False and isValid(self):
            self.dismiss()


class Notices(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(0)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)

    @property
    def shown(self) -> list[Notice]:
        return [notice for notice in self.findChildren(Notice) if not notice.isHidden()]

    def post(self, text: str, *actions: Action, error: bool = False, topic: str = "") -> Notice:
        """It replaces an earlier one on its topic. One that needs no answer goes by itself."""
        self.clear(topic or text)
        for old in sorted(self.shown, key=lambda notice: notice.error and bool(notice.buttons))[: 1 - _MOST]:
            old.dismiss()
        notice = Notice(text, actions, error, topic or text)
        self._column.addWidget(notice)
        notice.show()
        if not actions and not error:
            QTimer.singleShot(_PASSING_MS + 30 * len(text), notice, notice.dismiss)
        QAccessible.updateAccessibility(QAccessibleEvent(notice, QAccessible.Event.Alert))
        return notice

    def clear_errors(self) -> None:
        """Those that only told of something. One that offers a remedy stays until it is answered."""
        for notice in self.shown:
            if notice.error and not notice.buttons:
                notice.dismiss()

    def clear(self, topic: str) -> None:
        for notice in self.shown:
            if notice.topic == topic:
                notice.dismiss()
