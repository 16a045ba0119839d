"""Findings, each told whole: the first, and the rest on request."""

import re
from collections.abc import Mapping, Sequence

from PySide6.QtCore import QEvent, QObject, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QLabel, QScrollArea, QSizePolicy, QVBoxLayout, QWidget

from ...engine.analysis.plots.colours import Colour, Role
from ...engine.model.run.finding import Finding, Severity
from ..look import theme
from .card import link_button

_COLOURS: dict[Severity, Role] = {"info": "accent", "warning": "warning", "error": "failure"}
_TINTS: dict[Severity, Colour] = {**_COLOURS, "warning": 1}  # a pale brown would look soiled
_PLAIN_TINTS: dict[Severity, Colour] = {**_TINTS, "info": "faint"}
_MOST_LINES = 7  # more scroll, so that the plots keep their room
_FLAG = re.compile(r" \(--[a-z-]+(?: [\d.]+s?)?\)")  # how to do it on the command line
_LONG_WORD = re.compile(r"\S{30}(?=\S{10})")


class FindingLine(QWidget):
    """A sentence behind the sign of its severity, with a link to its evidence if it has one."""

    followed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.severity: Severity = "info"
        self.label, self.link = QLabel(wordWrap=True), link_button("Show", self.followed.emit)
        self.label.setTextFormat(Qt.TextFormat.PlainText)
        self.label.setAlignment(Qt.AlignmentFlag.AlignTop)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.label.setSizePolicy(policy)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.label, 1)
        row.addWidget(self.link, 0, Qt.AlignmentFlag.AlignTop)

    def say(self, sentence: str, severity: Severity, evidence: str = "") -> None:
        """`evidence` says what the link shows."""
        self.severity, sentence = severity, _FLAG.sub("", sentence)
        self.label.setContentsMargins(self.fontMetrics().height() + 6, 3, 0, 2)
        self.label.setText(_LONG_WORD.sub("\\g<0>\N{ZERO WIDTH SPACE}", sentence))  # so that a URL wraps too
        self.label.setAccessibleName(sentence)
        self.link.setToolTip(evidence)
        self.link.setAccessibleName(evidence)
        self.link.setVisible(bool(evidence))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        size = self.fontMetrics().height() - 2
        sign = QRectF(1, self.label.y() + 4, size, size)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour(_COLOURS[self.severity]))
            painter.drawEllipse(sign)
            painter.setPen(theme.colour("surface"))
            painter.setFont(theme.font(0.8, bold=True))
            painter.drawText(sign, Qt.AlignmentFlag.AlignCenter, "i" if self.severity == "info" else "!")


class FindingList(QWidget):
    followed = Signal(str)  # the code of the finding whose link was clicked

    def __init__(self) -> None:
        super().__init__()
        self.findings: Sequence[Finding] = ()
        self.lines: list[FindingLine] = []
        self.evidence: Mapping[str, str] = {}  # what a link shows, by the code of its finding
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(0)

    def set_findings(
        self, findings: Sequence[Finding], instead: str = "", severity: Severity = "info"
    ) -> None:
        """`instead` is said, with this severity, when there are none."""
        self.findings = findings
        said: list[tuple[str, Severity, str]] = [
            (each.message, each.severity, self.evidence.get(each.code, "")) for each in findings
        ] or [(instead, severity, "")] * bool(instead)
        while len(self.lines) < len(said):
            self.lines.append(line := FindingLine())
            line.followed.connect(self._follow)
            self._column.addWidget(line)
        for place, line in enumerate(self.lines):
            line.setVisible(place < len(said))
            if place < len(said):
                line.say(*said[place])

    def _follow(self) -> None:
        place = next(place for place, line in enumerate(self.lines) if line is self.sender())
        self.followed.emit(self.findings[place].code)


class FindingsBanner(QWidget):
    """With nothing to report it says something `instead`, so that plots do not jump when a finding comes; else it hides."""

    def __init__(self) -> None:
        super().__init__()
        self.findings: Sequence[Finding] = ()
        self.instead, self._open = "", False
        self._steady = False
        self._severity: Severity = "info"
        self.list = FindingList()
        self.list.setObjectName("clear")
        # It also keeps a new sentence from laying out and repainting the whole page, each second of a run.
        self._pane = QScrollArea(widgetResizable=True)
        self._pane.setWidget(self.list)
        self._pane.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._pane.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._pane.installEventFilter(self)
        self.more = link_button("", lambda: self.unfold(not self._open))
        self.row = QHBoxLayout(self)
        self.row.setContentsMargins(10, 4, 4, 4)
        self.row.addWidget(self._pane, 1)
        self.row.addWidget(self.more, 0, Qt.AlignmentFlag.AlignTop)
        self.setAccessibleName("Findings")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.hide()
        theme.changed.connect(self._fill)

    def set_findings(
        self,
        findings: Sequence[Finding],
        instead: str = "",
        severity: Severity = "info",
        *,
        steady: bool = False,
    ) -> None:
        """While `steady` it only grows, so that changing sentences do not shake the plots."""
        shown = (self.findings, self.instead, self._severity, self._steady)
        if (findings, instead, severity, steady) != shown:
            self.findings, self.instead, self._severity = findings, instead, severity
            was_steady, self._steady = self._steady, steady
            self._fill(shrink=not (steady and was_steady))

    def unfold(self, unfolded: bool) -> None:
        if unfolded != self._open:
            self._open = unfolded
            self._fill()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._fit(shrink=not self._steady)
        return False

    def _fill(self, shrink: bool = True) -> None:
        self.list.set_findings(
            self.findings if self._open else self.findings[:1], self.instead, self._severity
        )
        self.more.setText("Less" if self._open else _folded(self.findings))
        self.more.setVisible(len(self.findings) > 1)
        self.setVisible(bool(self.findings or self.instead))
        self._fit(shrink)
        self.update()

    def _fit(self, shrink: bool) -> None:
        lines = [line for line in self.list.lines if not line.isHidden()]
        needed_px = max(
            sum(line.heightForWidth(self._pane.width()) for line in lines), self.more.sizeHint().height()
        )
        most_px = max(_MOST_LINES * (self.fontMetrics().lineSpacing() + 2), self.window().height() // 6)
        self._pane.setVerticalScrollBarPolicy(
            Qt.ScrollBarPolicy.ScrollBarAsNeeded
            if needed_px > most_px
            else Qt.ScrollBarPolicy.ScrollBarAlwaysOff
        )
        self._pane.setFixedHeight(max(min(needed_px, most_px), 0 if shrink else self._pane.minimumHeight()))

    def paintEvent(self, event: QPaintEvent) -> None:
        tint = _TINTS[self.findings[0].severity] if self.findings else _PLAIN_TINTS[self._severity]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(theme.colour(tint, 0.4))
            for fill in (theme.colour("surface"), theme.colour(tint, 0.12)):
                painter.setBrush(fill)
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 7.5, 7.5)


def _folded(findings: Sequence[Finding]) -> str:
    """A calm first line must not hide a warning behind it."""
    rest = findings[1:]
    warnings = sum(finding.severity != "info" for finding in rest)
    if warnings and findings[0].severity == "info":
        return f"{warnings} warning{'s' * (warnings > 1)}"
    return f"{len(rest)} more"
