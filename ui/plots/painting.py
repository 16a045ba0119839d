"""Paints a chart's shapes with Qt. pyqtgraph hands it the arrays, with no Python object for each point."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pyqtgraph as pg
from pyqtgraph.graphicsItems.PlotCurveItem import arrayToLineSegments
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QImage, QPainter, QPainterPath, QPen

from ...engine.analysis.plots.colours import blend
from ...engine.analysis.plots.frame import Box, Lettering
from ...engine.analysis.plots.marks import Stroke
from ...engine.analysis.plots.shapes import (
    DASHES,
    HEAT_LEVELS,
    Discs,
    Drawn,
    Label,
    Mosaic,
    Polygon,
    Polyline,
)
from ...engine.stats.robust import Floats
from ..look import theme

SMALL = 0.88  # the size of text inside plots
ONE_LINE = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
_ALIGNED = {"middle": Qt.AlignmentFlag.AlignHCenter, "end": Qt.AlignmentFlag.AlignRight}
_FEW_POINTS = 48  # these are quicker to add one by one than as an array
_MOST_PATH_PX = 500  # a longer antialiased line is many times quicker to draw as separate segments


def lettering() -> Lettering:
    metrics = QFontMetricsF(theme.font(SMALL))
    return Lettering(round(metrics.height()), metrics.horizontalAdvance)


def rect_of(box: Box) -> QRectF:
    return QRectF(box.left, box.top, box.width, box.height)


def pen_of(colour: QColor, width: float = 1.0, stroke: Stroke = "solid") -> QPen:
    pen = QPen(colour, width * theme.scale())
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    if stroke != "solid":
        pen.setDashPattern(DASHES[stroke])
    return pen


def paint_shapes(painter: QPainter, shapes: Iterable[Drawn]) -> None:
    for shape in shapes:
        match shape:
            case Polyline() if len(shape.x) > 1:
                _polyline(painter, shape)
            case Polygon() if len(shape.x) > 2:
                painter.fillPath(_path(shape.x, shape.y), theme.colour(shape.colour, shape.opacity))
            case Discs() if len(shape.x):
                _discs(painter, shape)
            case Mosaic():
                _mosaic(painter, shape)
            case Label():
                _label(painter, shape)


def _path(x: Floats, y: Floats) -> QPainterPath:
    if len(x) > _FEW_POINTS:
        return pg.arrayToQPath(x, y, "finite")
    path, joined = QPainterPath(), False
    for a, b in zip(x.tolist(), y.tolist(), strict=True):
        if known := math.isfinite(a + b):
            (path.lineTo if joined else path.moveTo)(a, b)
        joined = known
    return path


@lru_cache(maxsize=256)
def _line_pen(colour: str, width: float, stroke: Stroke, _scale: float) -> QPen:
    return pen_of(QColor(colour), width, stroke)


def _polyline(painter: QPainter, line: Polyline) -> None:
    colours = theme.current()
    # Opaque, so that a line drawn in segments shows no joints.
    colour = blend(colours.surface, colours.of(line.colour), line.opacity)
    pen = _line_pen(colour, line.width, line.stroke, theme.scale())
    if (
        line.stroke == "solid"
        and len(line.x) > _FEW_POINTS
        and np.nansum(np.abs(np.diff(line.y))) > _MOST_PATH_PX
    ):
        segments = arrayToLineSegments(line.x, line.y, "finite", True)
        painter.setPen(pen)
        painter.drawLines(*segments.drawargs())
    else:
        painter.strokePath(_path(line.x, line.y), pen)


def _discs(painter: QPainter, discs: Discs) -> None:
    colour = theme.colour(discs.colour, discs.opacity)
    radius = discs.size * theme.scale() / 2
    painter.setPen(pen_of(colour, 1.4) if discs.hollow else Qt.PenStyle.NoPen)
    painter.setBrush(Qt.BrushStyle.NoBrush if discs.hollow else colour)
    for x, y in zip(discs.x.tolist(), discs.y.tolist(), strict=True):
        painter.drawEllipse(QPointF(x, y), radius, radius)


def _mosaic(painter: QPainter, mosaic: Mosaic) -> None:
    heat = (
        QColor(theme.current().heat_at(level / HEAT_LEVELS)).rgba() for level in range(1, HEAT_LEVELS + 1)
    )
    pixels = np.array([0, *heat], np.uint32)[mosaic.levels]
    rows, columns = pixels.shape
    data = pixels.tobytes()  # must outlive the image
    painter.drawImage(rect_of(mosaic.box), QImage(data, columns, rows, QImage.Format.Format_ARGB32))


def _label(painter: QPainter, label: Label) -> None:
    area = rect_of(label.box)
    if label.backed:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.colour("surface", 0.8))
        painter.drawRoundedRect(area, 3, 3)
    painter.setPen(theme.colour(label.colour))
    painter.drawText(area, ONE_LINE | _ALIGNED[label.align], label.text)
