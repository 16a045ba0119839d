"""A table whose figures have bars beside them, to rank a few things at a glance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from ..look import theme
from .card import Card

_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft | Qt.TextFlag.TextSingleLine


@dataclass(frozen=True)
class Column:
    """One value for each row; None draws no bar."""

    heading: str
    values: Sequence[float | None]
    text: Callable[[float | None], str]


class BarTable(Card):
    def __init__(self, title: str, help: str = "") -> None:
        super().__init__(title, help)
        self._bars = _Bars()
        self.body.addWidget(self._bars, 1)

    @property
    def columns(self) -> Sequence[Column]:
        return self._bars.columns

    def set_rows(self, names: Sequence[str], colours: Sequence[int], columns: Sequence[Column]) -> None:
        bars = self._bars
        bars.names, bars.colours, bars.columns = names, colours, columns
        bars.setMinimumHeight((len(names) + 1) * (self.fontMetrics().height() + 3))
        spoken = (
            f"{name}: " + ", ".join(f"{each.heading} {each.text(each.values[row])}" for each in columns)
            for row, name in enumerate(names)
        )
        bars.setAccessibleName("; ".join(spoken))
        bars.update()


class _Bars(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.names: Sequence[str] = ()
        self.colours: Sequence[int] = ()
        self.columns: Sequence[Column] = ()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.names or not self.columns:
            return
        metrics = QFontMetricsF(theme.font(tabular=True))
        line_px = metrics.height()
        names_px = min(max(map(metrics.horizontalAdvance, self.names)) + line_px, self.width() * 0.36)
        column_px = (self.width() - names_px - 4) / len(self.columns)
        row_px = min((self.height() - line_px - 8) / len(self.names), line_px * 3.4)
        rows = [QRectF(4, line_px + 5 + row * row_px, names_px, row_px) for row in range(len(self.names))]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(theme.colour("text"))
            for name, row in zip(self.names, rows, strict=True):
                painter.drawText(
                    row, _LEFT, metrics.elidedText(name, Qt.TextElideMode.ElideRight, names_px - 8)
                )
                painter.fillRect(QRectF(4, round(row.top()), self.width() - 8, 1), theme.colour("grid"))
            for across, column in enumerate(self.columns):
                left = names_px + across * column_px
                painter.setFont(theme.font(0.94))
                painter.setPen(theme.colour("muted"))
                painter.drawText(QRectF(left, 2, column_px, line_px), _LEFT, column.heading)
                painter.setFont(theme.font(tabular=True))
                texts = [column.text(value) for value in column.values]
                room_px = max(column_px - max(map(metrics.horizontalAdvance, texts)) - line_px - 6, 0)
                most = max(value or 0 for value in column.values) or 1
                for value, text, row, colour in zip(column.values, texts, rows, self.colours, strict=True):
                    length_px = max(value / most * room_px, 2) if value else 0
                    bar = QRectF(left, row.top() + row_px * 0.24, length_px, row_px * 0.56)
                    painter.setPen(Qt.PenStyle.NoPen)
                    painter.setBrush(theme.colour(colour))
                    painter.drawRoundedRect(bar, 2.5, 2.5)
                    painter.setPen(theme.colour("text"))
                    painter.drawText(QRectF(bar.right() + 6, row.top(), column_px, row_px), _LEFT, text)
