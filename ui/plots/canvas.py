"""The drawing area of a plot: axes, data, crosshair, and what the mouse and keys do there."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QLineF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QFocusEvent, QFontMetricsF, QKeyEvent, QMouseEvent, QPainter, QPalette, QWheelEvent

from ...engine.stats.robust import Floats
from ..look import theme
from .annotations import SMALL, Frame, Readout, paint_annotations, paint_readout, readings_at
from .items import Items, pen_of
from .marks import Area, Mark, Note, Rule, Series, Shade
from .scales import Range, Scale, Ticks

_LEAST_DRAG_PX = 5
_DEEPEST_ZOOM = 1e-5
_KEY_STEPS = 50


class Canvas(pg.GraphicsView):
    """Ranges and the crosshair are places on an axis; `dragged` and `clicked` give values."""

    pointed = Signal(object)
    zoomed = Signal(object)
    dragged = Signal(float, float)
    clicked = Signal(float, float)

    def __init__(self, x: Scale, y: Scale, empty: str) -> None:
        super().__init__(background=None)  # pyright: ignore[reportArgumentType]
        self.x_scale, self.y_scale, self.empty = x, y, empty
        self.marks: Sequence[Mark] = ()
        self.has_data = False
        self.selectable = False
        self.x_range: Range = (0.0, 1.0)
        self.y_range: Range = (0.0, 1.0)
        self.x_ticks: Ticks = []
        self.y_ticks: Ticks = []
        self.x_reach: Range | None = None  # places to include, whatever the data
        self.y_reach: Range | None = None
        self.zoom: Range | None = None
        self.crosshair: float | None = None
        self.selected: tuple[float, float] | None = None
        self._whole: Range = (0.0, 1.0)
        self._pressed_px: float | None = None
        self._sweep: tuple[float, float] | None = None
        self._plot = pg.PlotItem(enableMenu=False)
        self._box: pg.ViewBox = self._plot.getViewBox()  # pyright: ignore[reportAttributeAccessIssue]
        self._box.disableAutoRange()
        self._plot.hideButtons()
        self._items = Items(self._box)
        self.setCentralItem(self._plot)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setRenderHint(QPainter.RenderHint.Antialiasing)
        # Left to ask for their own repaints, the items would have each frame painted twice.
        self.setViewportUpdateMode(self.ViewportUpdateMode.NoViewportUpdate)
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.restyle()
        self._box.sigResized.connect(self._place_ticks)

    @property
    def frame(self) -> Frame:
        area = self._box.mapRectToScene(self._box.rect())
        return Frame(area, self.x_scale, self.y_scale, self.x_range, self.y_range)

    @property
    def readings(self) -> list[Readout]:
        return [] if self.crosshair is None else readings_at(self.marks, self.frame, self.crosshair)

    def restyle(self) -> None:
        self._font = theme.font(SMALL)
        self._line_px = line_px = round(self._font.pointSizeF() * self.logicalDpiY() / 72 * 1.25)
        palette = self.palette()
        palette.setColor(QPalette.ColorRole.Base, theme.colour("surface"))
        self.setPalette(palette)
        self._plot.setContentsMargins(0, 0, 0, 0)
        self._plot.layout.setContentsMargins(0, line_px // 2, line_px, 0)  # pyright: ignore[reportAttributeAccessIssue]
        for side in ("left", "bottom"):
            axis = self._plot.getAxis(side)
            axis.setPen(pg.mkPen(None))
            axis.setTextPen(theme.colour("muted"))
            axis.setStyle(
                tickFont=self._font, tickLength=0, tickAlpha=0, tickTextOffset=5, hideOverlappingLabels=False
            )
        # Fixed, so that stacked time plots line up.
        self._plot.getAxis("left").setWidth(line_px * 3.7)
        self._plot.getAxis("bottom").setHeight(line_px + 6)

    def redraw(self, sharpness: float | None = None) -> None:
        """For a device with this many pixels to one of the layout, or else for the screen."""
        series = [mark for mark in self.marks if isinstance(mark, Series) and len(mark.x)]
        x_extent, _ = self.extents()
        self.has_data = x_extent is not None
        self._plot.setOpacity(float(self.has_data))  # hidden, it would not keep its layout
        if x_extent:
            exact = self.selectable or self.x_scale.name == "percentile"
            self._whole = self.x_scale.fit(*_union(x_extent, self.x_reach), 0.0 if exact else 0.03)
            self.x_range = self.zoom or self._whole
            y_extent = self.extents(self.zoom)[1] or self.y_range
            noted = any(isinstance(mark, Note) for mark in self.marks)
            self.y_range = self.y_scale.fit(*_union(y_extent, self.y_reach), 0.24 if noted else 0.1)
            self._box.setRange(xRange=self.x_range, yRange=self.y_range, padding=0)
            self._box.updateMatrix()
            self._items.show(series, self.x_scale, self.y_scale, sharpness or self.devicePixelRatioF())
            self._place_ticks()
        self.viewport().update()

    def extents(self, within: Range | None = None) -> tuple[Range | None, Range | None]:
        """The places that the marks cover on each axis. None without data."""
        xs: list[Floats] = []
        ys: list[Floats] = []
        for mark in self.marks:
            if isinstance(mark, Series):
                x = self.x_scale.place(mark.x)
                for values in (mark.low, mark.high) if isinstance(mark, Area) else (mark.y,):
                    y = self.y_scale.place(values)
                    if np.isfinite(y).any():
                        xs.append(x)
                        ys.append(
                            y[(x >= within[0]) & (x <= within[1])] if within and len(x) == len(y) else y
                        )
        for mark in self.marks if xs else ():
            if isinstance(mark, Rule) and mark.in_view:
                places, scale = (xs, self.x_scale) if mark.axis == "x" else (ys, self.y_scale)
                places.append(scale.place([mark.at]))
        return _extent(xs), _extent(ys)

    def point_at(self, place: float | None) -> None:
        self.crosshair = place
        self.viewport().update()

    def _place_ticks(self) -> None:
        area = self.frame.box
        across = min(max(int(area.width() / self._line_px / 3.6), 2), 14)
        down = min(max(int(area.height() / self._line_px / 1.45), 2), 8)
        x_ticks, y_ticks = self.x_scale.ticks(self.x_range, across), self.y_scale.ticks(self.y_range, down)
        while self._crowded(x_ticks):
            x_ticks = x_ticks[::2]
        for side, ticks, before in (("bottom", x_ticks, self.x_ticks), ("left", y_ticks, self.y_ticks)):
            if ticks != before:  # an axis keeps its picture until it is changed
                self._plot.getAxis(side).setTicks([ticks])
        self.x_ticks, self.y_ticks = x_ticks, y_ticks
        self.viewport().update()

    def _crowded(self, ticks: Ticks) -> bool:
        frame, width_of = self.frame, QFontMetricsF(self._font).horizontalAdvance
        return any(
            frame.x_px(right) - frame.x_px(left) < (width_of(first) + width_of(second)) / 2 + 3
            for (left, first), (right, second) in pairwise(ticks)
        )

    def drawBackground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        painter.fillRect(rect, theme.colour("surface"))
        if not self.has_data:
            return
        frame = self.frame
        area = frame.box
        painter.setPen(pen_of(theme.colour("grid"), 1 / theme.scale()))
        for px in (round(frame.x_px(place)) + 0.5 for place, _ in self.x_ticks):
            painter.drawLine(QLineF(px, area.top(), px, area.bottom()))
        for px in (round(frame.y_px(place)) + 0.5 for place, _ in self.y_ticks):
            painter.drawLine(QLineF(area.left(), px, area.right(), px))
        painter.fillRect(QRectF(area.left(), round(area.bottom()), area.width(), 1), theme.colour("border"))
        for mark in self.marks:
            if isinstance(mark, Shade):
                painter.fillRect(frame.stretch(mark.start, mark.end), theme.colour(mark.colour, 0.11))

    def drawForeground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if not self.has_data:
            painter.setFont(theme.font())
            painter.setPen(theme.colour("faint"))
            centred = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.rect().adjusted(20, 0, -20, -10), centred, self.empty)
            return
        frame = self.frame
        painter.setFont(self._font)
        if (window := self._sweep or self.selected) and not (area := frame.stretch(*window)).isEmpty():
            for outside in ((frame.box.left(), area.left()), (area.right(), frame.box.right())):
                veil = QRectF(outside[0], area.top(), outside[1] - outside[0], area.height())
                painter.fillRect(veil, theme.colour("surface", 0.6))
            painter.setPen(pen_of(theme.colour("accent")))
            painter.drawLines(
                [QLineF(area.topLeft(), area.bottomLeft()), QLineF(area.topRight(), area.bottomRight())]
            )
        paint_annotations(painter, frame, self.marks)
        if self.crosshair is not None and self.x_range[0] <= self.crosshair <= self.x_range[1]:
            paint_readout(painter, frame, self.crosshair, self.readings)

    def mousePressEvent(self, ev: QMouseEvent) -> None:
        if self.has_data and ev.button() == Qt.MouseButton.LeftButton:
            self._pressed_px = ev.position().x()

    def mouseMoveEvent(self, ev: QMouseEvent) -> None:
        frame, px = self.frame, ev.position().x()
        if self._pressed_px is None:
            inside = self.has_data and frame.box.contains(ev.position())
            self.pointed.emit(frame.x_at(px) if inside else None)
        elif ev.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            shift, self._pressed_px = frame.x_at(self._pressed_px) - frame.x_at(px), px
            self._zoom_to(self.x_range[0] + shift, self.x_range[1] - self.x_range[0])
        elif self._sweep or abs(px - self._pressed_px) >= _LEAST_DRAG_PX:
            start, end = sorted(self.x_scale.value(frame.x_at(each)) for each in (self._pressed_px, px))
            self._sweep = start, end
            self.pointed.emit(None)
            self.viewport().update()

    def mouseReleaseEvent(self, ev: QMouseEvent) -> None:
        frame, at = self.frame, ev.position()
        pressed, sweep, self._pressed_px, self._sweep = self._pressed_px, self._sweep, None, None
        if sweep and sweep[0] < sweep[1] and self.selectable:
            self.dragged.emit(*sweep)
        elif sweep and sweep[0] < sweep[1]:
            start, end = self.x_scale.place(sweep).tolist()
            self._zoom_to(start, end - start)
        elif pressed is not None and not ev.modifiers():
            self.clicked.emit(self.x_scale.value(frame.x_at(at.x())), self.y_scale.value(frame.y_at(at.y())))
        self.viewport().update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoomed.emit(None)

    def wheelEvent(self, ev: QWheelEvent) -> None:
        """Without Ctrl the wheel scrolls the page."""
        if self.has_data and ev.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._zoom_about(self.frame.x_at(ev.position().x()), 0.8 ** (ev.angleDelta().y() / 120))
        else:
            ev.ignore()

    def keyPressEvent(self, ev: QKeyEvent) -> None:
        """Arrows move the crosshair, and with Shift they select; plus and minus zoom."""
        low, high = self.x_range
        place = (low + high) / 2 if self.crosshair is None else self.crosshair
        if way := {Qt.Key.Key_Left.value: -1, Qt.Key.Key_Right.value: 1}.get(ev.key()):
            moved = min(max(place + way * (high - low) / _KEY_STEPS, low), high)
            self.pointed.emit(moved)
            if self.selectable and moved != place and ev.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                ends = (place, moved, *(self.selected or ()))
                self.dragged.emit(min(ends), max(ends))
        elif factor := {"+": 0.5, "=": 0.5, "-": 2.0}.get(ev.text()):
            self._zoom_about(place, factor)
        else:
            ev.ignore()

    def focusInEvent(self, event: QFocusEvent) -> None:
        """The crosshair shows which plot has the keyboard."""
        if event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason):
            self.pointed.emit(sum(self.x_range) / 2)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.pointed.emit(None)

    def leaveEvent(self, ev: QEvent) -> None:
        self.pointed.emit(None)

    def _zoom_about(self, place: float, factor: float) -> None:
        low, high = self.x_range
        self._zoom_to(place - (place - low) * factor, (high - low) * factor)

    def _zoom_to(self, start: float, size: float) -> None:
        low, high = self._whole
        size = max(size, (high - low) * _DEEPEST_ZOOM, 0.5 * self.selectable)
        start = max(min(start, high - size), low)
        self.zoomed.emit((start, start + size) if size < high - low else None)


def _extent(parts: list[Floats]) -> Range | None:
    places = np.concatenate(parts) if parts else np.empty(0)
    places = places[np.isfinite(places)]
    return (float(places.min()), float(places.max())) if len(places) else None


def _union(first: Range, second: Range | None) -> Range:
    return (min(first[0], second[0]), max(first[1], second[1])) if second else first
