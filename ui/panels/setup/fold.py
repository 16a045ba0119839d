"""A section of the form that opens and closes."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QToolButton, QVBoxLayout, QWidget

from ...look.icons import set_icon
from ...widgets.controls import plain_label


class Fold(QWidget):
    toggled = Signal(bool)

    def __init__(self, title: str) -> None:
        super().__init__()
        self.header = header = QToolButton()
        header.setObjectName("fold")
        header.setText(title)
        header.setCheckable(True)
        header.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        header.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        header.toggled.connect(self._show_body)
        self.badge = plain_label("", "badge")
        beside = QHBoxLayout(header)
        beside.setContentsMargins(0, 0, 6, 0)
        beside.addWidget(self.badge, alignment=Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._body = QWidget()
        self.rows = QVBoxLayout(self._body)
        self.rows.setContentsMargins(0, 4, 0, 10)
        self.rows.setSpacing(5)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(header)
        column.addWidget(self._body)
        self._show_body(False)

    def _show_body(self, shown: bool) -> None:
        set_icon(self.header, "unfolded" if shown else "folded")
        self._body.setVisible(shown)
        self.toggled.emit(shown)
