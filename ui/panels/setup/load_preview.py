"""A small picture of the load that the form describes."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from ....engine.analysis.plots.colours import Role
from ...look import theme
from ...state.load_outline import Outline


class LoadPreview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.outline: Outline | None = None
        self.setAccessibleName("Preview of the load")
        self.setToolTip("The load over time. The warm-up is grey.")

    def show_outline(self, outline: Outline | None) -> None:
        self.outline = outline
        self.setAccessibleDescription(f"{outline.peak}, {outline.caption}" if outline else "")
        self.update()

    def minimumSizeHint(self) -> QSize:
        return QSize(100, round(self.fontMetrics().height() * 3.6))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(theme.font(0.88))
            painter.setPen(theme.colour("muted"))
            whole = QRectF(self.rect()).adjusted(1, 5, -1, -3)
            if not (outline := self.outline):
                painter.drawText(whole, Qt.AlignmentFlag.AlignCenter, "The load will be drawn here.")
                return
            painter.drawText(whole, Qt.AlignmentFlag.AlignBottom, outline.peak)
            painter.drawText(
                whole, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight, outline.caption
            )
            box = whole.adjusted(0, 0, 0, -painter.fontMetrics().height() - 2)
            line = [
                QPointF(box.left() + x * box.width(), box.bottom() - y * box.height())
                for x, y in outline.points
            ]
            edge = box.left() + outline.warmup_share * box.width() if outline.warmup_share else 0
            parts: tuple[tuple[Role, float, float], ...] = (
                ("faint", 0, edge),
                ("accent", edge, self.width()),
            )
            for role, left, right in parts:
                painter.setClipRect(QRectF(left, 0, right - left, self.height()))
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(theme.colour(role, 0.16))
                painter.drawPolygon(QPolygonF([box.bottomLeft(), *line, box.bottomRight()]))
                painter.setPen(QPen(theme.colour(role), 1.5))
                painter.drawPolyline(QPolygonF(line))
