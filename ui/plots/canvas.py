"""The drawing area of a plot: axes, data, crosshair, and what the mouse and keys do there."""

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import (
    QFocusEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from ...engine.analysis.plots.chart import BLANK, Chart
from ...engine.analysis.plots.frame import Frame, Ranges, frame_of, ranges_of
from ...engine.analysis.plots.scales import Range
from ..look import theme
from .layer import Layer, paint_axes, paint_marks
from .painting import SMALL, lettering
from .readout import Readout, paint_readout, paint_selection, readings_at

_LEAST_DRAG_PX, _REACH_PX = 5, 8
_DEEPEST_ZOOM = 1e-5
_KEY_STEPS = 50
_NO_DATA = Ranges((0.0, 1.0), (0.0, 1.0), (0.0, 1.0))


class Canvas(QWidget):
    """Ranges and the crosshair are places on an axis; `dragged` and `clicked` give values.

    The crosshair and the selection are painted over a cached layer, so moving them paints no curve.
    """

    pointed = Signal(object)
    zoomed = Signal(object)
    dragged = Signal(float, float)
    clicked = Signal(float, float)

    def __init__(self) -> None:
        super().__init__()
        self.chart = BLANK
        self.selectable = False
        self.zoom: Range | None = None  # for the next `draw`
        self.crosshair: float | None = None
        self.selected: tuple[float, float] | None = None
        self._ranges = _NO_DATA
        self._layer, self._lettering = Layer(), lettering()
        self._frame: Frame | None = None
        self._pressed_px: float | None = None
        self._sweep: tuple[float, float] | None = None
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    @property
    def has_data(self) -> bool:
        return self._ranges is not _NO_DATA

    @property
    def frame(self) -> Frame:
        self._frame = self._frame or frame_of(
            self.chart, self._ranges, (self.width(), self.height()), self._lettering
        )
        return self._frame

    @property
    def x_range(self) -> Range:
        return self._ranges.x

    @property
    def y_range(self) -> Range:
        return self._ranges.y

    @property
    def reach(self) -> float:
        """How far along the x axis a click may miss."""
        return self.frame.x_at(_REACH_PX) - self.frame.x_at(0.0)

    @property
    def readings(self) -> list[Readout]:
        return [] if self.crosshair is None else readings_at(self.chart.marks, self.frame, self.crosshair)

    def draw(self, chart: Chart) -> None:
        """Repaints only where it differs from the last chart: of a live run, that is the newest points."""
        ranges = ranges_of(chart, self.zoom) or _NO_DATA
        if (chart.x, chart.y, ranges) != (self.chart.x, self.chart.y, self._ranges):
            self._frame = None
        self.chart, self._ranges = chart, ranges
        self._renew()

    def restyle(self) -> None:
        self._lettering, self._frame = lettering(), None
        self._layer.clear()
        self._renew()

    def point_at(self, place: float | None) -> None:
        if place != self.crosshair:
            self.crosshair = place
            self.update()

    def select(self, stretch: tuple[float, float] | None) -> None:
        if stretch != self.selected:
            self.selected = stretch
            self.update()

    def paint_picture(self, painter: QPainter) -> None:
        """Past the layer, so that it is sharp on any device."""
        paint_axes(painter, self.frame, self._lettering)
        paint_marks(painter, self.frame, self.chart.marks, self._lettering, self.rect())
        self._paint_selection(painter)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._frame = None
        self._renew()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if not self.has_data:
                painter.fillRect(self.rect(), theme.colour("surface"))
                painter.setFont(theme.font())
                painter.setPen(theme.colour("faint"))
                centred = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(20, 0, -20, -10), centred, self.chart.empty)
                return
            painter.drawPixmap(
                0, 0, self._layer.picture(self.size(), self.devicePixelRatioF(), self._lettering)
            )
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_selection(painter)
            if self.crosshair is not None and self.x_range[0] <= self.crosshair <= self.x_range[1]:
                painter.setFont(theme.font(SMALL))
                paint_readout(painter, self.frame, self.crosshair, self.readings)

    def _renew(self) -> None:
        if not self.has_data:
            self._layer.clear()
            self.update()
            return
        changed = self._layer.change(self.frame, self.chart.marks, self.size())
        if not changed.isEmpty():
            self.update(changed if self.crosshair is None else self.rect())

    def _paint_selection(self, painter: QPainter) -> None:
        if (window := self._sweep or self.selected) and (area := self.frame.stretch(*window)):
            paint_selection(painter, self.frame, area)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.has_data and event.button() == Qt.MouseButton.LeftButton:
            self._pressed_px = event.position().x()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        frame, px = self.frame, event.position().x()
        if self._pressed_px is None:
            inside = self.has_data and frame.box.holds(px, event.position().y())
            self.pointed.emit(frame.x_at(px) if inside else None)
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            shift, self._pressed_px = frame.x_at(self._pressed_px) - frame.x_at(px), px
            self._zoom_to(self.x_range[0] + shift, self.x_range[1] - self.x_range[0])
        elif self._sweep or abs(px - self._pressed_px) >= _LEAST_DRAG_PX:
            start, end = sorted(frame.x.value(frame.x_at(each)) for each in (self._pressed_px, px))
            self._sweep = start, end
            self.pointed.emit(None)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        frame, at = self.frame, event.position()
        pressed, sweep, self._pressed_px, self._sweep = self._pressed_px, self._sweep, None, None
        if sweep and sweep[0] < sweep[1] and self.selectable:
            self.dragged.emit(*sweep)
        elif sweep and sweep[0] < sweep[1]:
            start, end = frame.x.place(sweep).tolist()
            self._zoom_to(start, end - start)
        elif pressed is not None and not event.modifiers():
            self.clicked.emit(frame.x.value(frame.x_at(at.x())), frame.y.value(frame.y_at(at.y())))
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoomed.emit(None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Without Ctrl the wheel scrolls the page."""
        if self.has_data and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._zoom_about(self.frame.x_at(event.position().x()), 0.8 ** (event.angleDelta().y() / 120))
        else:
            event.ignore()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Arrows move the crosshair, and with Shift they select; plus and minus zoom."""
        low, high = self.x_range
        place = (low + high) / 2 if self.crosshair is None else self.crosshair
        if way := {Qt.Key.Key_Left.value: -1, Qt.Key.Key_Right.value: 1}.get(event.key()):
            moved = min(max(place + way * (high - low) / _KEY_STEPS, low), high)
            self.pointed.emit(moved)
            if self.selectable and moved != place and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                ends = (place, moved, *(self.selected or ()))
                self.dragged.emit(min(ends), max(ends))
        elif factor := {"+": 0.5, "=": 0.5, "-": 2.0}.get(event.text()):
            self._zoom_about(place, factor)
        else:
            event.ignore()

    def focusInEvent(self, event: QFocusEvent) -> None:
        """The crosshair shows which plot has the keyboard."""
        if event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason):
            self.pointed.emit(sum(self.x_range) / 2)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.pointed.emit(None)

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed.emit(None)

    def _zoom_about(self, place: float, factor: float) -> None:
        low, high = self.x_range
        self._zoom_to(place - (place - low) * factor, (high - low) * factor)

    def _zoom_to(self, start: float, size: float) -> None:
        low, high = self._ranges.whole
        size = max(size, (high - low) * _DEEPEST_ZOOM, 0.5 * self.selectable)
        start = max(min(start, high - size), low)
        self.zoomed.emit((start, start + size) if size < high - low else None)
