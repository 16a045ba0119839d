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
_PLAIN_TINTS: dict[Severity, Colour] = {**_TINTS, "info": "faint"}


class FindingLine(QLabel):
    """A sentence behind the sign of its severity. Unless it wraps, it is cut to the width."""

    def __init__(self) -> None:
        super().__init__()
        self.severity: Severity = "info"
        self.sentence = ""
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def say(self, sentence: str, severity: Severity, wrap: bool) -> None:
        self.sentence, self.severity = sentence if wrap else " ".join(sentence.split()), severity
        self.setContentsMargins(self.fontMetrics().height() + 6, 0, 0, 0)
        if wrap != self.wordWrap():
            self.setWordWrap(wrap)
        # One line has one height. A new text would lay out and repaint the whole page, each second of a run.
        self.setText(sentence if wrap else " ")
        self.setAccessibleName(sentence)
        self.setToolTip("" if wrap else plain_tip(sentence))
        self.update()

    def paintEvent(self, arg__1: QPaintEvent) -> None:
        metrics, area = self.fontMetrics(), self.contentsRect()
        text, size = self.sentence, metrics.height()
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
        self.lines: list[FindingLine] = []
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(5)

    def set_findings(
        self,
        findings: Sequence[Finding],
        instead: str = "",
        severity: Severity = "info",
        *,
        wrap: bool = True,
    ) -> None:
        """`instead` is said, with this severity, when there are none."""
        self.findings = findings
        said: list[tuple[str, Severity]] = [(finding.message, finding.severity) for finding in findings]
        said = said or [(instead, severity)] * bool(instead)
        while len(self.lines) < len(said):
            self.lines.append(FindingLine())
            self._column.addWidget(self.lines[-1])
        for index, line in enumerate(self.lines):
            line.setVisible(index < len(said))
            if index < len(said):
                line.say(*said[index], wrap)


class FindingsBanner(QWidget):
    """With nothing to report it says something `instead`, so that plots do not jump when a finding comes; else it hides."""

    def __init__(self) -> None:
        super().__init__()
        self.findings: Sequence[Finding] = ()
        self.instead, self._open = "", False
        self._whole = False
        self._severity: Severity = "info"
        self._list = FindingList()
        self.more = link_button("", self._fold)
        self.row = QHBoxLayout(self)
        self.row.setContentsMargins(10, 3, 4, 3)
        self.row.addWidget(self._list, 1)
        self.row.addWidget(self.more, 0, Qt.AlignmentFlag.AlignTop)
        self.setAccessibleName("Findings")
        self.hide()
        theme.changed.connect(self._fill)

    def set_findings(
        self, findings: Sequence[Finding], instead: str = "", severity: Severity = "info"
    ) -> None:
        if (findings, instead, severity) != (self.findings, self.instead, self._severity):
            self.findings, self.instead, self._severity = findings, instead, severity
            self._fill()

    def set_whole(self, whole: bool) -> None:
        """Whether the first finding takes all the lines that it needs. While it keeps changing, it should not."""
        if whole != self._whole:
            self._whole = whole
            self._fill()

    def _fold(self) -> None:
        self._open = not self._open
        self._fill()

    def _fill(self) -> None:
        wrap = self._open or (self._whole and bool(self.findings))
        shown = self.findings if self._open else self.findings[:1]
        self._list.set_findings(shown, self.instead, self._severity, wrap=wrap)
        self._list.setContentsMargins(0, 3 * wrap, 0, 3 * wrap)
        self.more.setText("Less" if self._open else _folded(self.findings))
        self.more.setVisible(len(self.findings) > self._whole)
        self.setMinimumHeight(0 if wrap else self.more.sizeHint().height() + 6)
        self.setVisible(bool(self.findings or self.instead))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(
                theme.colour(
                    _TINTS[self.findings[0].severity] if self.findings else _PLAIN_TINTS[self._severity], 0.14
                )
            )
            painter.drawRoundedRect(self.rect(), 7, 7)


def _folded(findings: Sequence[Finding]) -> str:
    """A calm first line must not hide a warning behind it."""
    rest = findings[1:]
    warnings = sum(finding.severity != "info" for finding in rest)
    if warnings and findings[0].severity == "info":
        return f"{warnings} warning{'s' * (warnings > 1)}"
    return f"{len(rest)} more" if rest else "More"
