"""The audit's checks, warnings first, each with the command that fixes it."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QGridLayout, QLineEdit, QPushButton, QVBoxLayout, QWidget

from ....engine.analysis.plots.colours import Role
from ....engine.host.audit import Check
from ...look import theme
from ...widgets.controls import code_font, plain_label

_SIGNS: dict[str, tuple[str, Role]] = {
    "warn": ("!", "warning"),
    "ok": ("✓", "good"),
    "unknown": ("?", "faint"),
}


class CheckRow(QWidget):
    def __init__(self, check: Check, copy: Callable[[str], object], title_lines: int) -> None:
        super().__init__()
        self.check = check
        self.setAccessibleName(f"{check.title}: {check.state}")
        self.title = plain_label(check.title, "title" if check.state == "warn" else "")
        self.reading = plain_label(check.reading, "quiet" if check.state == "unknown" else "", wrap=True)
        self.copy: QPushButton | None = None
        line_px = self.fontMetrics().height()
        grid = QGridLayout(self)
        grid.setContentsMargins(line_px * 2, 7, 6, 7)
        grid.setVerticalSpacing(4)
        grid.setColumnMinimumWidth(0, line_px * title_lines)
        grid.setColumnStretch(1, 1)
        grid.addWidget(self.title, 0, 0)
        grid.addWidget(self.reading, 0, 1, 1, 2)
        if check.advice:
            grid.addWidget(plain_label(check.advice, "quiet", wrap=True), 1, 0, 1, 3)
        if check.fix:
            command = QLineEdit(check.fix, readOnly=True)
            command.setFont(code_font())
            command.setCursorPosition(0)
            command.setAccessibleName(f"Command for {check.title}")
            self.copy = QPushButton("Copy")
            self.copy.setAccessibleName(f"Copy the command for {check.title}")
            self.copy.clicked.connect(lambda: copy(check.fix))
            grid.addWidget(command, 2, 0, 1, 2)
            grid.addWidget(self.copy, 2, 2)

    def paintEvent(self, event: QPaintEvent) -> None:
        letter, colour = _SIGNS[self.check.state]
        size = self.fontMetrics().height()
        sign = QRectF(5, self.title.geometry().center().y() - size / 2 + 1, size, size)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(4, 0, self.width() - 8, 1, theme.colour("grid"))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour(colour))
            painter.drawEllipse(sign)
            painter.setPen(theme.colour("surface"))
            painter.setFont(theme.font(0.8, bold=True))
            painter.drawText(sign, Qt.AlignmentFlag.AlignCenter, letter)


class CheckList(QWidget):
    def __init__(self, copy: Callable[[str], object], title_lines: int = 10) -> None:
        """The titles' column is as wide as so many lines are high."""
        super().__init__()
        self.rows: list[CheckRow] = []
        self._copy, self._title_lines = copy, title_lines
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 5, 0, 0)
        self._column.setSpacing(0)

    def set_checks(self, checks: Sequence[Check]) -> None:
        checks = sorted(checks, key=lambda check: list(_SIGNS).index(check.state))
        if checks == [row.check for row in self.rows]:
            return
        for row in self.rows:
            row.hide()
            row.deleteLater()
        self.rows = [CheckRow(check, self._copy, self._title_lines) for check in checks]
        for row in self.rows:
            self._column.addWidget(row)
