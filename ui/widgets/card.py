"""The frame around a plot or a table: a title, a choice of views, and room to be enlarged."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QApplication,
    QButtonGroup,
    QFrame,
    QHBoxLayout,
    QLabel,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from .controls import plain_tip, restyle


def link_button(text: str, act: Callable[[], object]) -> QToolButton:
    button = QToolButton()
    button.setObjectName("link")
    button.setText(text)
    button.setCursor(Qt.CursorShape.PointingHandCursor)
    button.clicked.connect(act)
    return button


def view_button(name: str) -> QToolButton:
    button = QToolButton()
    button.setObjectName("view")
    button.setText(name)
    button.setCheckable(True)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button


class CopyLink(QToolButton):
    """Copies some Markdown, and says for a moment that it has."""

    _LABEL = "Copy as Markdown"

    def __init__(self, markdown: Callable[[], str]) -> None:
        super().__init__()
        self._markdown = markdown
        self.setObjectName("link")
        self.setText(self._LABEL)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.clicked.connect(self._copy)

    def _copy(self) -> None:
        QApplication.clipboard().setText(self._markdown())
        self.setMinimumWidth(self.width())
        self.setText("Copied")
        QTimer.singleShot(2000, self, lambda: self.setText(self._LABEL))


class CutLabel(QLabel):
    """Plain text on one line, which gives way to its neighbours with an ellipsis."""

    def __init__(self, text: str = "", style: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setObjectName(style)
        self.setMinimumWidth(1)

    def paintEvent(self, arg__1: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width() + 1)
        with QPainter(self) as painter:
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, text)


class ViewSwitch(QWidget):
    """A row of names, of which one is chosen."""

    changed = Signal(str)

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.current = names[0] if names else ""
        self.buttons: dict[str, QToolButton] = {}
        row, self._group = QHBoxLayout(self), QButtonGroup(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(0)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        for name in names:
            self.buttons[name] = button = view_button(name)
            button.setChecked(name == self.current)
            self._group.addButton(button)
            row.addWidget(button)
        self._group.buttonToggled.connect(self._toggled)

    def choose(self, name: str) -> None:
        self.buttons[name].setChecked(True)

    def offer(self, name: str, offered: bool) -> None:
        """The chosen view stays on offer, so that it holds from one run to the next, and so does the way back."""
        first = next(iter(self.buttons))
        self.buttons[name].setVisible(offered or (self.current != first and name in (self.current, first)))

    def _toggled(self, button: QToolButton, checked: bool) -> None:
        if checked:
            self.current = button.text()
            self.changed.emit(self.current)


class Card(QFrame):
    enlarge_asked = Signal()

    def __init__(self, title: str, help: str = "", views: Sequence[str] = ()) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName(title)
        self.enlarger = QToolButton(self)  # shown by the grid that holds the card
        self.enlarger.setObjectName("enlarge")
        self.enlarger.setCheckable(True)
        self.enlarger.setToolTip("Enlarge, or show all again")
        self.enlarger.setAccessibleName(f"Enlarge {title}")
        self.enlarger.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.enlarger.clicked.connect(self.enlarge_asked)
        self.enlarger.hide()
        self.title = CutLabel(title, "title")
        self.title.setToolTip(help and plain_tip(help))
        self.views = ViewSwitch(views)
        self.header = QHBoxLayout()
        self.header.setSpacing(4)
        self.title.setContentsMargins(0, 0, 8, 0)
        self.header.setContentsMargins(4, 0, 0, 0)
        self.header.addWidget(self.title)
        self.header.addStretch()
        self.header.addWidget(self.views)
        self.header.addWidget(self.enlarger)
        self.body = QVBoxLayout(self)
        self.body.setContentsMargins(6, 6, 6, 3)
        self.body.setSpacing(1)
        self.body.addLayout(self.header)

    def point_out(self) -> None:
        """Outlines it for a moment."""
        restyle(self, "pointed", True)
        QTimer.singleShot(1800, self, lambda: restyle(self, "pointed", False))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.enlarge_asked.emit()
