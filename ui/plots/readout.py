"""What follows the pointer over a plot: the crosshair with its readout, and the selection."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter

from ...engine.analysis.plots.colours import Colour
from ...engine.analysis.plots.frame import Box, Frame
from ...engine.analysis.plots.marks import Dots, Line, Mark
from ..look import theme
from .painting import ONE_LINE, pen_of, rect_of

_REACH_PX = 14  # how far from the pointer a point may be and still be read out
_LONGEST_LABEL_PX = 240


@dataclass(frozen=True)
class Readout:
    name: str
    colour: Colour
    x: float
    y: float


def readings_at(marks: Sequence[Mark], frame: Frame, place: float) -> list[Readout]:
    """The value of each named series at a place on the x axis, the highest first."""
    reach = _REACH_PX / max(frame.box.width, 1) * (frame.x_range[1] - frame.x_range[0])
    found: dict[str, Readout] = {}
    for mark in marks:
        if not (isinstance(mark, Line) or (isinstance(mark, Dots) and mark.read_out)):
            continue
        places = frame.x.place(mark.x)
        if isinstance(mark, Line) and mark.stepped:
            places = (places[1:] + places[:-1]) / 2
        if not mark.name or not len(known := np.flatnonzero(np.isfinite(places))):
            continue
        index = int(known[np.abs(places[known] - place).argmin()])
        within = isinstance(mark, Line) and places[known].min() <= place <= places[known].max()
        if (within or abs(places[index] - place) <= reach) and np.isfinite(mark.y[index]):
            x = frame.x.value(float(places[index]))
            found.setdefault(mark.name, Readout(mark.name, mark.colour, x, float(mark.y[index])))
    return sorted(found.values(), key=lambda reading: -reading.y)


def paint_selection(painter: QPainter, frame: Frame, area: Box) -> None:
    """Veils what lies outside it."""
    for outside in (frame.box._replace(right=area.left), frame.box._replace(left=area.right)):
        painter.fillRect(rect_of(outside), theme.colour("surface", 0.6))
    painter.setPen(pen_of(theme.colour("accent")))
    painter.drawLines([QLineF(x, area.top, x, area.bottom) for x in (area.left, area.right)])


def paint_readout(painter: QPainter, frame: Frame, place: float, readings: Sequence[Readout]) -> None:
    box, x_px = rect_of(frame.box), round(frame.x_px(place)) + 0.5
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
        if box.contains(at := QPointF(*frame.point(each.x, each.y))):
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
    painter.drawText(line, ONE_LINE, heading)
    for (name, value), each in zip(rows, readings, strict=True):
        line.translate(0, line_px)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.colour(each.colour))
        painter.drawEllipse(QPointF(line.left() + 3, line.center().y()), 3, 3)
        painter.setPen(theme.colour("text"))
        painter.drawText(line.adjusted(line_px * 0.75, 0, 0, 0), ONE_LINE, name)
        painter.drawText(line, ONE_LINE | Qt.AlignmentFlag.AlignRight, value)


def _elided(metrics: QFontMetricsF, text: str) -> str:
    return metrics.elidedText(text, Qt.TextElideMode.ElideRight, _LONGEST_LABEL_PX * theme.scale())
