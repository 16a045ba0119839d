"""Paints what lies over a plot's data: rules, labels and the crosshair's readout."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter

from ..look import theme
from .items import pen_of
from .marks import Dots, Line, Mark, Note, Rule, Shade
from .scales import Range, Scale

SMALL = 0.88  # the size of text inside plots
_REACH_PX = 14  # how far from the pointer a point may be and still be read out
_LONGEST_LABEL_PX = 240
_ONE_LINE = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine


@dataclass(frozen=True)
class Frame:
    """Where the data lies, in pixels."""

    box: QRectF
    x: Scale
    y: Scale
    x_range: Range
    y_range: Range

    def x_px(self, place: float) -> float:
        return self.box.left() + self.box.width() * _share(place, self.x_range)

    def y_px(self, place: float) -> float:
        return self.box.bottom() - self.box.height() * _share(place, self.y_range)

    def x_at(self, px: float) -> float:
        return float(np.interp(px, (self.box.left(), self.box.right()), self.x_range))

    def y_at(self, px: float) -> float:
        return float(np.interp(px, (self.box.top(), self.box.bottom()), self.y_range[::-1]))

    def point(self, x: float, y: float) -> QPointF:
        return QPointF(self.x_px(float(self.x.place(x))), self.y_px(float(self.y.place(y))))

    def stretch(self, start: float, end: float) -> QRectF:
        left, right = (self.x_px(float(self.x.place(value))) for value in (start, end))
        return QRectF(left, self.box.top(), max(right - left, 1.5), self.box.height()) & self.box


@dataclass(frozen=True)
class Readout:
    name: str
    colour: theme.Colour
    x: float
    y: float


def readings_at(marks: Sequence[Mark], frame: Frame, place: float) -> list[Readout]:
    """The value of each named series at a place on the x axis, the highest first."""
    reach = _REACH_PX / max(frame.box.width(), 1) * (frame.x_range[1] - frame.x_range[0])
    found: dict[str, Readout] = {}
    for mark in marks:
        if not (isinstance(mark, Line) or (isinstance(mark, Dots) and mark.read_out)):
            continue
        places = frame.x.place(mark.x)
        if isinstance(mark, Line) and mark.stepped:
            places = (places[1:] + places[:-1]) / 2
        if not mark.name or not np.isfinite(places).any():
            continue
        index = int(np.nanargmin(np.abs(places - place)))
        within = isinstance(mark, Line) and np.nanmin(places) <= place <= np.nanmax(places)
        if (within or abs(places[index] - place) <= reach) and np.isfinite(mark.y[index]):
            x = frame.x.value(float(places[index]))
            found.setdefault(mark.name, Readout(mark.name, mark.colour, x, float(mark.y[index])))
    return sorted(found.values(), key=lambda reading: -reading.y)


def paint_annotations(painter: QPainter, frame: Frame, marks: Sequence[Mark]) -> None:
    box, labels = frame.box, _Labels(painter, frame.box)
    for mark in marks:
        if isinstance(mark, Rule):
            at = frame.point(mark.at, mark.at)
            painter.setPen(pen_of(theme.colour(mark.colour, 0.8), 1, mark.stroke))
            if mark.axis == "x" and box.left() <= at.x() <= box.right():
                painter.drawLine(QLineF(round(at.x()) + 0.5, box.top(), round(at.x()) + 0.5, box.bottom()))
                labels.put(mark.label, mark.colour, QPointF(at.x() + 2, box.top()), 0, 0)
            elif mark.axis == "y" and box.top() <= at.y() <= box.bottom():
                painter.drawLine(QLineF(box.left(), round(at.y()) + 0.5, box.right(), round(at.y()) + 0.5))
                labels.put(mark.label, mark.colour, QPointF(box.right(), at.y() - 1), 1, 1)
        elif isinstance(mark, Shade) and not (area := frame.stretch(mark.start, mark.end)).isEmpty():
            labels.put(mark.label, mark.colour, area.topLeft(), 0, 0, backed=False)
        elif (
            isinstance(mark, Note)
            and box.left() <= (at := frame.point(mark.x, mark.y or 0)).x() <= box.right()
        ):
            above = QPointF(at.x(), box.top() if mark.y is None else at.y() - 3)
            labels.put(mark.label, mark.colour, above, 0.5, 1)


def paint_readout(painter: QPainter, frame: Frame, place: float, readings: Sequence[Readout]) -> None:
    box, x_px = frame.box, round(frame.x_px(place)) + 0.5
    painter.setPen(pen_of(theme.colour("faint")))
    painter.drawLine(QLineF(x_px, box.top(), x_px, box.bottom()))
    metrics = QFontMetricsF(painter.font())
    line_px = metrics.height() + 1
    readings = readings[: max(int((box.height() + 4) / line_px) - 1, 1)]
    heading = frame.x.text(frame.x.value(place))
    rows = [(_elided(metrics, each.name), frame.y.text(each.y)) for each in readings]
    widths = [metrics.horizontalAdvance(name + value) + line_px * 1.7 for name, value in rows]
    width = max([metrics.horizontalAdvance(heading), *widths]) + 14
    for each in readings:
        if box.contains(at := frame.point(each.x, each.y)):
            painter.setPen(pen_of(theme.colour("surface"), 1.5))
            painter.setBrush(theme.colour(each.colour))
            painter.drawEllipse(at, 3.8, 3.8)
    left = x_px + 10 if x_px + 10 + width < box.right() else max(x_px - 10 - width, 0)
    panel = QRectF(left, box.top(), width, line_px * (len(rows) + 1) + 8)
    painter.setPen(pen_of(theme.colour("faint", 0.5)))
    painter.setBrush(theme.colour("surface", 0.95))
    painter.drawRoundedRect(panel, 5, 5)
    line = QRectF(left + 7, panel.top() + 4, width - 14, line_px)
    painter.setPen(theme.colour("muted"))
    painter.drawText(line, _ONE_LINE, heading)
    for (name, value), each in zip(rows, readings, strict=True):
        line.translate(0, line_px)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.colour(each.colour))
        painter.drawEllipse(QPointF(line.left() + 3, line.center().y()), 3, 3)
        painter.setPen(theme.colour("text"))
        painter.drawText(line.adjusted(line_px * 0.75, 0, 0, 0), _ONE_LINE, name)
        painter.drawText(line, _ONE_LINE | Qt.AlignmentFlag.AlignRight, value)


class _Labels:
    """Keeps labels inside the plot and off each other. One that finds no room is left out."""

    def __init__(self, painter: QPainter, box: QRectF) -> None:
        self._painter, self._box = painter, box
        self._metrics = QFontMetricsF(painter.font())
        self._taken: list[QRectF] = []

    def put(
        self, text: str, colour: theme.Colour, at: QPointF, across: float, down: float, backed: bool = True
    ) -> None:
        """`across` and `down` say which point of the label, from 0 to 1, lies `at`."""
        if not text:
            return
        text, box = (
            self._metrics.elidedText(text, Qt.TextElideMode.ElideRight, self._box.width() * 0.9),
            self._box,
        )
        width, height = self._metrics.horizontalAdvance(text) + 8, self._metrics.height() + 1
        left = max(min(at.x() - width * across, box.right() - width), box.left())
        first = QRectF(left, max(at.y() - height * down, box.top()), width, height)
        for area in (first.translated(0, height * row) for row in (0, 1, -1, 2)):
            if area.top() >= box.top() and not any(area.intersects(other) for other in self._taken):
                self._taken.append(area)
                self._painter.setPen(Qt.PenStyle.NoPen)
                self._painter.setBrush(theme.colour("surface", 0.8 * backed))
                self._painter.drawRoundedRect(area, 3, 3)
                self._painter.setPen(theme.colour(colour))
                self._painter.drawText(area, _ONE_LINE | Qt.AlignmentFlag.AlignHCenter, text)
                return


def _elided(metrics: QFontMetricsF, text: str) -> str:
    return metrics.elidedText(text, Qt.TextElideMode.ElideRight, _LONGEST_LABEL_PX * theme.scale())


def _share(place: float, span: Range) -> float:
    return (place - span[0]) / (span[1] - span[0])
