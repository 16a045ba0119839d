"""The pyqtgraph item for each kind of series. Items live long, and are fed with arrays."""

from typing import TypeVar

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPen, QTransform
from PySide6.QtWidgets import QGraphicsItem, QGraphicsPathItem

from ...engine.stats.robust import Floats
from ..look import theme
from .marks import Area, Cells, Dots, Line, Series, Stroke
from .scales import Scale

T = TypeVar("T", bound=QGraphicsItem)
_LEAST_PX = 100  # before its first layout, a view box has no size
_MOST_PATH_PX = 500  # a longer antialiased line is many times quicker to draw as separate segments
_DASHES: dict[Stroke, list[float]] = {"solid": [], "dash": [4, 3], "dot": [1.5, 2]}


def pen_of(colour: QColor, width: float = 1.0, stroke: Stroke = "solid") -> QPen:
    pen = QPen(colour, width * theme.scale())
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    if stroke != "solid":
        pen.setDashPattern(_DASHES[stroke])
    return pen


def faded(which: theme.Colour, opacity: float) -> QColor:
    """Opaque, so that a line drawn in segments shows no joints."""
    front, back = theme.colour(which), theme.colour("surface")
    parts = ((front.red(), back.red()), (front.green(), back.green()), (front.blue(), back.blue()))
    return QColor(*(round(a * opacity + b * (1 - opacity)) for a, b in parts))


class Items:
    """Keeps a view box showing some series, the first at the back."""

    def __init__(self, box: pg.ViewBox) -> None:
        self._box = box
        self._pools: dict[type, list] = {}
        self._used: dict[type, int] = {}
        self._to_places, self._sharpness = QTransform(), 1.0

    def show(self, series: list[Series], x: Scale, y: Scale, sharpness: float) -> None:
        """`sharpness` is the number of device pixels to one of the layout."""
        (left, right), (bottom, top) = self._box.viewRange()
        # Items are fed in pixels: many SVG viewers would stretch a stroke along with its coordinates.
        across, up = (
            max(self._box.width(), _LEAST_PX) / (right - left),
            max(self._box.height(), _LEAST_PX) / (top - bottom),
        )
        self._to_places = QTransform(1 / across, 0, 0, 1 / up, left, bottom)
        self._used, self._sharpness = {}, sharpness

        def rise(values: Floats) -> Floats:
            return (y.place(values) - bottom) * up

        for mark in series:
            run = (x.place(mark.x) - left) * across
            match mark:
                case Line():
                    self._line(mark, run, rise(mark.y))
                case Dots():
                    self._dots(mark, run, rise(mark.y))
                case Area():
                    self._area(run, rise(mark.low), rise(mark.high), mark.colour, mark.opacity)
                case Cells():
                    self._cells(mark, x.place(mark.x), y.place(mark.y))
        for kind, pool in self._pools.items():
            for item in pool[self._used.get(kind, 0) :]:
                item.hide()

    def _take(self, kind: type[T]) -> T:
        pool, index = self._pools.setdefault(kind, []), self._used.get(kind, 0)
        if index == len(pool):
            pool.append(kind())
            self._box.addItem(pool[-1], ignoreBounds=True)
        self._used[kind] = index + 1
        item = pool[index]
        item.setZValue(sum(self._used.values()))
        item.setTransform(self._to_places)
        item.show()
        return item

    def _line(self, mark: Line, x: Floats, y: Floats) -> None:
        if mark.stepped:
            x, y = np.repeat(x, 2), np.concatenate(([0], np.repeat(y, 2), [0]))
        if mark.fill:
            self._area(x, np.zeros(len(x)), np.nan_to_num(y), mark.colour, mark.fill)
        known = np.concatenate(([False], np.isfinite(y), [False]))
        alone = known[1:-1] & ~known[:-2] & ~known[2:]
        if alone.any():  # a line needs two points
            self._dots(
                Dots("", x, y, mark.colour, size=2.2 * mark.width, opacity=mark.opacity), x[alone], y[alone]
            )
        if mark.stepped:  # empty bars leave no line along the axis
            empty = y <= 0
            y = np.where(empty & np.roll(empty, 1) & np.roll(empty, -1), np.nan, y)
        item = self._take(pg.PlotCurveItem)
        jagged = mark.stroke == "solid" and np.nansum(np.abs(np.diff(y))) > _MOST_PATH_PX
        item.setSegmentedLineMode("on" if jagged else "off")
        pen = pen_of(faded(mark.colour, mark.opacity), mark.width * self._sharpness, mark.stroke)
        pen.setCosmetic(True)
        item.setData(x, y, pen=pen, antialias=True, connect="finite")

    def _dots(self, mark: Dots, x: Floats, y: Floats) -> None:
        known, colour = np.isfinite(x) & np.isfinite(y), theme.colour(mark.colour, mark.opacity)
        outline = pen_of(colour, 1.4)
        outline.setCosmetic(True)  # else it grows with the symbol, and fills it
        self._take(pg.ScatterPlotItem).setData(
            x=x[known],
            y=y[known],
            size=mark.size * theme.scale(),
            pen=outline if mark.hollow else QPen(Qt.PenStyle.NoPen),
            brush=QBrush() if mark.hollow else QBrush(colour),
            antialias=True,
        )

    def _area(self, x: Floats, low: Floats, high: Floats, colour: theme.Colour, opacity: float) -> None:
        known = np.isfinite(x) & np.isfinite(low) & np.isfinite(high)
        x, low, high = x[known], low[known], high[known]
        item = self._take(QGraphicsPathItem)
        item.setPen(QPen(Qt.PenStyle.NoPen))
        item.setBrush(theme.colour(colour, opacity))
        item.setPath(pg.arrayToQPath(np.concatenate((x, x[::-1])), np.concatenate((high, low[::-1]))))

    def _cells(self, mark: Cells, x: Floats, y: Floats) -> None:
        # On a log scale, so that a few slow requests show beside thousands of quick ones.
        level = np.log1p(mark.counts) / np.log1p(max(mark.counts.max(), 1))
        table = pg.ColorMap(None, theme.current().heat).getLookupTable(nPts=256, alpha=True)
        pixels = np.asarray(table)[(level * 255).astype(int)]
        pixels[mark.counts == 0] = 0
        item = self._take(pg.ImageItem)
        item.setImage(pixels.swapaxes(0, 1), levels=(0, 255))
        item.setRect(QRectF(x[0], y[0], x[-1] - x[0], y[-1] - y[0]))
