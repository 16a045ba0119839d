"""The demos as cards. One click runs one."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QRectF, QSize, Qt
from PySide6.QtGui import QFontMetricsF, QKeyEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QGridLayout, QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from ....engine.runner.batches.demos import DEMOS, Demo
from ...look import theme
from ...widgets.card import link_button
from ...widgets.controls import plain_label
from ..shell import Shell
from .demo_sketches import SKETCHES, Sketch

_GAP_PX = 12
_PAD_PX = 12
_LEAST_WIDTH_LINES = 11.3
_COLUMNS = (6, 4, 3, 2, 1)
_BLURB_SIZE = 0.94


class DemoCard(QAbstractButton):
    def __init__(self, demo: Demo, step_through: Callable[[], object]) -> None:
        super().__init__()
        self.demo = demo
        self.setText(demo.title)
        self.setAccessibleName(f"Run the demo: {demo.title}")
        self.setAccessibleDescription(demo.blurb)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.talk = link_button("Step through", step_through)
        self.talk.setAccessibleName(f"Step through the demo: {demo.title}")
        self.talk.setToolTip("As a talk, which a key or a clicker moves on")
        corner = QVBoxLayout(self)
        corner.setContentsMargins(0, 0, 4, 6)
        corner.addWidget(self.talk, 0, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight)

    def sizeHint(self) -> QSize:
        line_px = self.fontMetrics().height()
        return QSize(round(line_px * _LEAST_WIDTH_LINES), round(line_px * 11.6) + 2 * _PAD_PX)

    def keyPressEvent(self, e: QKeyEvent) -> None:
        if e.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        else:
            super().keyPressEvent(e)

    def paintEvent(self, e: QPaintEvent) -> None:
        lit, line_px = (
            self.isEnabled() and (self.underMouse() or self.hasFocus()),
            self.fontMetrics().height(),
        )
        inside = QRectF(self.rect()).adjusted(_PAD_PX, _PAD_PX, -_PAD_PX, -_PAD_PX)
        picture = QRectF(6, 6, self.width() - 12, line_px * 5)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setOpacity(1 if self.isEnabled() else 0.5)
            painter.setPen(QPen(theme.colour("accent" if lit else "border"), 1))
            painter.setBrush(theme.colour("surface"))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 10, 10)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour("accent", 0.13 if lit else 0.055))
            painter.drawRoundedRect(picture, 6, 6)
            inks = [theme.colour(0), theme.colour(1)]
            SKETCHES[self.demo.name](Sketch(painter, picture.adjusted(16, 13, -16, -11), inks))
            inside.setTop(picture.bottom() + 8)
            painter.setFont(theme.font(1.04, bold=True))
            painter.setPen(theme.colour("text"))
            title = QFontMetricsF(painter.font()).elidedText(
                self.text(), Qt.TextElideMode.ElideRight, inside.width()
            )
            painter.drawText(inside, Qt.AlignmentFlag.AlignTop, title)
            painter.setFont(theme.font(_BLURB_SIZE))
            painter.setPen(theme.colour("muted"))
            painter.drawText(
                inside.adjusted(0, line_px * 1.3, 0, 0), Qt.TextFlag.TextWordWrap, self.demo.blurb
            )
            painter.setFont(theme.font(_BLURB_SIZE, bold=True))
            painter.setPen(theme.colour("accent"))
            inside.setTop(self.talk.y())
            inside.setHeight(self.talk.height())
            painter.drawText(inside, Qt.AlignmentFlag.AlignVCenter, f"Run, {self.demo.about_s} s")


class DemoGallery(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._columns = 0
        self.cards = {
            name: DemoCard(demo, partial(shell.run_demo, name, True)) for name, demo in DEMOS.items()
        }
        head = QHBoxLayout()
        head.setSpacing(10)
        head.addWidget(plain_label("Or try a demo", "heading"), 0, Qt.AlignmentFlag.AlignBaseline)
        aside = plain_label("Each starts its own server on this machine, and measures it for real.", "quiet")
        aside.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        head.addWidget(aside, 1)
        self._grid = QGridLayout()
        self._grid.setSpacing(_GAP_PX)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(8)
        column.addLayout(head)
        column.addLayout(self._grid)
        for name, card in self.cards.items():
            card.clicked.connect(lambda _=False, name=name: shell.run_demo(name))
        self._arrange(_COLUMNS[0])

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange:
            self._fit()

    def _fit(self) -> None:
        card_px = self.fontMetrics().height() * _LEAST_WIDTH_LINES + _GAP_PX
        self._arrange(next((count for count in _COLUMNS if count * card_px <= self.width() + _GAP_PX), 1))

    def _arrange(self, columns: int) -> None:
        if columns == self._columns:
            return
        self._columns = columns
        first = min(columns, 2)  # the first card is twice as wide
        for index, card in enumerate(self.cards.values()):
            self._grid.removeWidget(card)
            self._grid.addWidget(
                card, *divmod(index and index + first - 1, columns), 1, 1 if index else first
            )
        for across in range(_COLUMNS[0]):
            self._grid.setColumnStretch(across, int(across < columns))
