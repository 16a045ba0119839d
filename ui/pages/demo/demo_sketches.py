"""The drawings on the demo cards: the shape of each effect, with no axes, since they are not measurements."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

_X = np.linspace(0, 1, 120)


class Sketch:
    """Draws in a unit square whose origin is at the bottom left. `ink` indexes the colours."""

    def __init__(self, painter: QPainter, box: QRectF, colours: Sequence[QColor]) -> None:
        self._painter, self._box, self._colours = painter, box, colours

    def line(
        self, x: ArrayLike, y: ArrayLike, ink: int, *, filled: bool = False, dashed: bool = False
    ) -> None:
        points = self._points(x, y)
        if filled:
            floor = [QPointF(points[-1].x(), self._box.bottom()), QPointF(points[0].x(), self._box.bottom())]
            self._use(ink, 0, 0.18)
            self._painter.drawPolygon(QPolygonF(points + floor))
        self._use(ink, 2, 0, dashed)
        self._painter.drawPolyline(points)

    def dots(self, x: ArrayLike, y: ArrayLike, ink: int, radius: float = 3.2, opacity: float = 1) -> None:
        self._use(ink, 0, opacity)
        for point in self._points(x, y):
            self._painter.drawEllipse(point, radius, radius)

    def bar(
        self, left: float, bottom: float, width: float, height: float, ink: int, hollow: bool = False
    ) -> None:
        self._use(ink, 1 if hollow else 0, 0 if hollow else 0.9)
        corners = self._points([left, left + width], [bottom + height, bottom])
        self._painter.drawRoundedRect(QRectF(*corners), 1.5, 1.5)

    def _points(self, x: ArrayLike, y: ArrayLike) -> list[QPointF]:
        box = self._box
        pairs = zip(*np.broadcast_arrays(x, y), strict=True)
        return [QPointF(box.left() + a * box.width(), box.bottom() - b * box.height()) for a, b in pairs]

    def _use(self, ink: int, width: float, opacity: float, dashed: bool = False) -> None:
        fill = QColor(self._colours[ink])
        fill.setAlphaF(opacity)
        pen = QPen(self._colours[ink], width, Qt.PenStyle.DotLine if dashed else Qt.PenStyle.SolidLine)
        pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        self._painter.setPen(pen if width else Qt.PenStyle.NoPen)
        self._painter.setBrush(fill)


def _bell(center: float, width: float) -> np.ndarray:
    return np.exp(-(((_X - center) / width) ** 2))


def _omission(sketch: Sketch) -> None:
    for row in range(9):
        slow = row >= 4
        width = 0.58 if slow else 0.04
        sketch.bar(row * 0.052, 0.93 - row * 0.115, width, 0.07, int(row > 4), hollow=row > 4)


def _stall_hunt(sketch: Sketch) -> None:
    x = [0, 0.08, 0.08, 0.14, 0.28, 0.28, 0.34, 0.46]
    sketch.line(x, [0.04, 0.04, 1, 0.04, 0.04, 1, 0.04, 0.04], 0, filled=True)
    sketch.line([0.33, 0.6], 0.74, 1, dashed=True)
    for row, boxes in enumerate(
        ([(0, 1)], [(0, 0.86), (0.88, 0.12)], [(0, 0.16), (0.18, 0.68)], [(0.18, 0.64)])
    ):
        for left, width in boxes:
            sketch.bar(
                0.55 + 0.45 * left, row * 0.215, 0.45 * width, 0.18, int(left == 0.18), hollow=left != 0.18
            )


def _stall(sketch: Sketch) -> None:
    x = [0, 0.2, 0.2, 0.38, 0.65, 0.65, 0.83, 1]
    sketch.line(x, [0.12, 0.12, 1, 0.12, 0.12, 1, 0.12, 0.12], 1, filled=True)
    sketch.line([0, 1], 0.03, 0)


def _caching(sketch: Sketch) -> None:
    for index, height in enumerate((0.12, 0.12, 0.5, 1)):
        sketch.bar(0.04 + index * 0.245, 0, 0.185, height, int(index > 1))


def _cache_proxy(sketch: Sketch) -> None:
    sketch.line(_X[:60], _bell(0.22, 0.07)[:60], 0, filled=True)
    sketch.line(_X[60:], 0.42 * _bell(0.76, 0.09)[60:], 1, filled=True)


def _twins(sketch: Sketch) -> None:
    sketch.line(_X, 0.8 * (_bell(0.26, 0.09) + _bell(0.68, 0.09)), 0, filled=True)
    skewed = np.maximum(_X - 0.18, 0) ** 2 * np.exp(-_X * 10)
    sketch.line(_X, skewed / skewed.max(), 1, filled=True)


def _trend(sketch: Sketch) -> None:
    scatter = np.random.default_rng(3).uniform(-0.22, 0.22, len(_X))
    sketch.dots(_X, 0.24 + 0.52 * _X + scatter, 0, 1.6, 0.6)
    sketch.line([0, 1], [0.24, 0.76], 1)


def _blocking(sketch: Sketch) -> None:
    x = np.linspace(0.02, 0.98, 5)
    for ink, y in enumerate((np.minimum(x, 0.28), x)):
        sketch.line(x, y, ink)
        sketch.dots(x, y, ink)


def _compression(sketch: Sketch) -> None:
    for row, (size, speed) in enumerate(((0.48, 0.48), (0.16, 0.2), (0.11, 0.05), (0.14, 0.3))):
        sketch.bar(0.49 - size, 0.81 - row * 0.27, size, 0.19, 0)
        sketch.bar(0.51, 0.81 - row * 0.27, speed, 0.19, 1)


def _engine_limit(sketch: Sketch) -> None:
    sketch.line([0, 0.3, 1], [0, 0.3, 0.3], 0, filled=True)
    sketch.line([0.3, 0.8, 1], [0.3, 0.8, 0.8], 1)
    sketch.line([0.8, 1], [0.8, 1], 1, dashed=True)


def _noise(sketch: Sketch) -> None:
    offsets = np.array([0.02, -0.1, 0.11, -0.03, 0.05])
    for index, level in enumerate((0.26, 0.28, 0.8)):
        x = 0.05 + index * 0.345 + np.linspace(0, 0.2, 5)
        sketch.dots(x, level + np.roll(offsets, 2 * index), int(index == 2))
        sketch.line([x[0] - 0.03, x[-1] + 0.03], level, int(index == 2), dashed=True)


SKETCHES: dict[str, Callable[[Sketch], None]] = {
    "find-the-stall": _stall_hunt,
    "coordinated-omission": _omission,
    "stall": _stall,
    "caching": _caching,
    "cache-proxy": _cache_proxy,
    "same-statistics": _twins,
    "hidden-trend": _trend,
    "blocking-vs-async": _blocking,
    "compression": _compression,
    "engine-limit": _engine_limit,
    "noise": _noise,
}
