"""The worst finding on one line, and the rest on request."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QLabel, QSizePolicy, QVBoxLayout, QWidget

from ...engine.analysis.plots.colours import Colour, Role
from ...engine.model.run.finding import Finding, Severity
from ..look import theme
from .card import link_button
from .controls import plain_tip

_COLOURS: dict[Severity, Role] = {"info": "accent", "warning": "warning", "error": "failure"}
_TINTS: dict[Severity, Colour] = {**_COLOURS, "warning": 1}  # a pale brown would look soiled


class FindingLine(QLabel):
    """A sentence behind the sign of its severity. Unless it wraps, it is cut to the width."""

    def __init__(self) -> None:
        super().__init__()
        self.severity: Severity = "info"
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def set_finding(self, finding: Finding, wrap: bool = True) -> None:
        self.severity = finding.severity
        self.setContentsMargins(self.fontMetrics().height() + 6, 0, 0, 0)
        self.setWordWrap(wrap)
        self.setText(finding.message if wrap else " ".join(finding.message.split()))
        self.setToolTip("" if wrap else plain_tip(finding.message))
        self.update()

    def paintEvent(self, arg__1: QPaintEvent) -> None:
        metrics, area = self.fontMetrics(), self.contentsRect()
        text, size = self.text(), metrics.height()
        if not self.wordWrap():
            text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width())
            area.setTop((self.height() - size) // 2)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(theme.colour("text"))
            painter.drawText(area, Qt.TextFlag.TextWordWrap * self.wordWrap(), text)
            sign = QRectF(1, area.top() + 1, size - 2, size - 2)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour(_COLOURS[self.severity]))
            painter.drawEllipse(sign)
            painter.setPen(theme.colour("surface"))
            painter.setFont(theme.font(0.8, bold=True))
            painter.drawText(sign, Qt.AlignmentFlag.AlignCenter, "i" if self.severity == "info" else "!")


class FindingList(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.findings: Sequence[Finding] = ()
        self._lines: list[FindingLine] = []
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(5)

    def set_findings(self, findings: Sequence[Finding], wrap: bool = True) -> None:
        self.findings = findings
        while len(self._lines) < len(findings):
            self._lines.append(FindingLine())
            self._column.addWidget(self._lines[-1])
        for index, line in enumerate(self._lines):
            line.setVisible(index < len(findings))
            if index < len(findings):
                line.set_finding(findings[index], wrap)


class FindingsBanner(QWidget):
    """With nothing to report it shows `calm`, so that plots do not jump when a finding comes; else it hides."""

    def __init__(self) -> None:
        super().__init__()
        self.findings: Sequence[Finding] = ()
        self._calm, self._open = "", False
        self._list = FindingList()
        self.more = link_button("", self._fold)
        self.row = QHBoxLayout(self)
        self.row.setContentsMargins(10, 3, 4, 3)
        self.row.addWidget(self._list, 1)
        self.row.addWidget(self.more, 0, Qt.AlignmentFlag.AlignTop)
        self.setAccessibleName("Findings")
        self.hide()
        theme.changed.connect(self._fill)

    def set_findings(self, findings: Sequence[Finding], calm: str = "") -> None:
        if (findings, calm) != (self.findings, self._calm):
            self.findings, self._calm = findings, calm
            self._fill()

    def _fold(self) -> None:
        self._open = not self._open
        self._fill()

    def _fill(self) -> None:
        shown = self.findings or [Finding("", "info", self._calm)]
        self._list.set_findings(shown if self._open else shown[:1], wrap=self._open)
        self._list.setContentsMargins(0, 3 * self._open, 0, 3 * self._open)
        self.more.setText("Less" if self._open else _folded(shown))
        self.more.setVisible(bool(self.findings))
        self.setMinimumHeight(0 if self._open else self.more.sizeHint().height() + 6)
        self.setVisible(bool(self.findings or self._calm))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(
                theme.colour(_TINTS[self.findings[0].severity] if self.findings else "faint", 0.14)
            )
            painter.drawRoundedRect(self.rect(), 7, 7)


def _folded(findings: Sequence[Finding]) -> str:
    """A calm first line must not hide a warning behind it."""
    first, *rest = findings
    warnings = sum(finding.severity != "info" for finding in rest)
    if first.severity == "info" and warnings:
        return f"{warnings} warning{'s' * (warnings > 1)}"
    return f"{len(rest)} more" if rest else "More"
