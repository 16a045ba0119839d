"""A legend that lies outside the data, wraps when it must, and hides a series at a click."""

from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QFontMetricsF, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from ...engine.analysis.plots.marks import Key
from ..look import theme
from .painting import SMALL, pen_of

_LONGEST_NAME_PX = 190


class Legend(QWidget):
    toggled = Signal(str)

    def __init__(self, size: float = SMALL) -> None:
        super().__init__()
        self.keys: list[Key] = []
        self.hidden: set[str] = set()
        self._size = size
        self._places: list[tuple[Key, str, QRectF]] = []
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setAccessibleName("Legend")
        self._lay_out()
        theme.changed.connect(self._lay_out)

    def set_keys(self, keys: list[Key]) -> None:
        if keys != self.keys:
            self.keys = keys
            self.setAccessibleDescription(", ".join(key.name for key in keys))
            self._lay_out()

    def toggle(self, name: str) -> None:
        self.hidden ^= {name}
        self.update()
        self.toggled.emit(name)

    def one_line_px(self) -> float:
        return sum(area.width() for _, _, area in self._places)

    def sizeHint(self) -> QSize:
        return QSize(40, self.height())

    def _lay_out(self) -> None:
        metrics = QFontMetricsF(theme.font(self._size))
        line_px, left, top = metrics.height() + 2, 0.0, 0.0
        longest_px = max(
            _LONGEST_NAME_PX * theme.scale(), self.width() / max(len(self.keys), 1) - 2 * line_px
        )
        self._places = []
        for key in self.keys:
            name = metrics.elidedText(key.name, Qt.TextElideMode.ElideMiddle, longest_px)
            width = metrics.horizontalAdvance(name) + line_px * 1.65
            if left and left + width > self.width() + line_px * 0.6:
                left, top = 0.0, top + line_px
            self._places.append((key, name, QRectF(left, top, width, line_px)))
            left += width
        self.setFixedHeight(round(top + line_px) if self.keys else 0)
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._lay_out()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint(painter)

    def paint(self, painter: QPainter) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(theme.font(self._size))
        for key, name, area in self._places:
            off, size, middle = key.name in self.hidden, area.height(), round(area.center().y())
            colour = theme.colour("faint", 0.5) if off else theme.colour(key.colour, key.opacity)
            if key.stroke:
                painter.setPen(pen_of(colour, 2, "solid" if key.stroke == "solid" else "dot"))
                painter.drawLine(QLineF(area.left() + 1, middle, area.left() + size * 0.68, middle))
            else:
                painter.setPen(pen_of(colour, 1.2))
                painter.setBrush(Qt.BrushStyle.NoBrush if key.hollow else colour)
                painter.drawEllipse(QPointF(area.left() + size * 0.42, middle), size * 0.2, size * 0.2)
            painter.setPen(theme.colour("faint" if off else "muted" if self._size < 1 else "text"))
            one_line = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
            painter.drawText(area.adjusted(size * 0.95, 0, 0, 0), one_line, name)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for key, _, area in self._places:
            if event.button() == Qt.MouseButton.LeftButton and area.contains(event.position()):
                self.toggle(key.name)
                return
