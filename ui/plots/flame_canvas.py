"""The drawing area of a flame graph, and what the mouse and keys do there."""

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QFontMetricsF,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from ...engine.analysis.plots.colours import blend
from ...engine.analysis.plots.flame_layout import CallPath, FlameBox, fitted, lay_out, rows_of
from ...engine.analysis.plots.flames import FlameGraph, Tint, matches, place_of
from ...engine.analysis.profile.profile import Function
from ..look import theme
from .painting import ONE_LINE, SMALL, pen_of

_FOUND = Tint("accent", 0.5)
_MARGIN_PX, _PADDING_PX = 4, 5
_LEAST_LABEL_PX = 26
_TALLEST = 1.55  # times the height that a row needs


class FlameCanvas(QAbstractScrollArea):
    """A click or Enter zooms in on a box, and Backspace out; the arrows go from box to box.

    The boxes are painted once into a picture, over which only the outline of the current one moves.
    """

    changed = Signal()  # the current box or the zoom

    def __init__(self) -> None:
        super().__init__()
        self.graph: FlameGraph | None = None
        self.boxes: list[FlameBox] = []
        self.empty = ""
        self.zoom: CallPath = ()
        self.folds = True  # runs of library calls, where the graph is too tall otherwise
        self.search = ""
        self.marked: Function | None = None
        self._current: int | None = None
        self._row_px = 1.0
        self._picture: QPixmap | None = None
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.viewport().setMouseTracking(True)
        theme.changed.connect(self.arrange)

    @property
    def current(self) -> FlameBox | None:
        return None if self._current is None else self.boxes[self._current]

    def draw(self, graph: FlameGraph | None, empty: str = "") -> None:
        """The zoom stays, as far as the new graph has those calls."""
        self.graph, self.empty = graph, graph.empty if graph else empty
        self.arrange()

    def zoom_to(self, path: CallPath) -> None:
        self.zoom = path
        self.arrange()

    def highlight(self, search: str, marked: Function | None = None) -> None:
        self.search, self.marked = search, marked
        if found := [box for box in self.boxes if self.is_found(box)]:
            self._reveal(max(found, key=lambda box: box.right - box.left))
        self._repaint()

    def is_found(self, box: FlameBox) -> bool:
        functions = [each.function for each in (*box.folded, box.flame)]
        if self.marked:
            return self.marked in functions
        return bool(self.search and box.path) and any(matches(each, self.search) for each in functions)

    def arrange(self) -> None:
        least_px, size = QFontMetricsF(theme.font(SMALL)).height() + 3, self.viewport().size()
        was, self._current, self.boxes = self.current, None, []
        if self.graph and self.folds:
            self.boxes = fitted(self.graph.root, size.width(), int(size.height() / least_px), self.zoom)
        elif self.graph:
            self.boxes = lay_out(self.graph.root, size.width(), self.zoom)
        rows = max(rows_of(self.boxes), 1)
        self._row_px = float(int(min(max(size.height() / rows, least_px), _TALLEST * least_px)))
        bar = self.verticalScrollBar()
        above_root = bar.maximum() - bar.value()
        bar.setRange(0, max(round(rows * self._row_px) - size.height(), 0))
        bar.setPageStep(size.height())
        bar.setSingleStep(round(self._row_px))
        bar.setValue(bar.maximum() - above_root)
        self._current = next((n for n, box in enumerate(self.boxes) if was and box.path == was.path), None)
        if not above_root and (wide := [box for box in self.boxes if box.right - box.left > 0.4]):
            self._reveal(max(wide, key=lambda box: (box.flame.function.own, box.row)))
        self._repaint()
        self.changed.emit()

    def area_of(self, box: FlameBox) -> QRectF:
        bar, size = self.verticalScrollBar(), self.viewport().size()
        width = size.width() - 2 * _MARGIN_PX + 1
        left, right = round(_MARGIN_PX + box.left * width), round(_MARGIN_PX + box.right * width)
        top = size.height() + bar.maximum() - bar.value() - (box.row + 1) * self._row_px
        return QRectF(left, top + 1, max(right - left - 1, 1), self._row_px - 1)

    def paint_picture(self, painter: QPainter) -> None:
        colours, height = theme.current(), self.viewport().height()
        fonts = [theme.font(SMALL, bold=own) for own in (False, True)]
        metrics, searching = [QFontMetricsF(font) for font in fonts], bool(self.search or self.marked)
        for box in self.boxes:
            area = self.area_of(box)
            if area.bottom() < 0 or area.top() > height:
                continue
            found = searching and self.is_found(box)
            tint = _FOUND if found else box.first.tint
            dimmed = not found and (
                searching or (box.path != self.zoom and box.path == self.zoom[: len(box.path)])
            )
            fill = QColor(
                blend(colours.surface, colours.of(tint.colour), round(tint.opacity / (1 + dimmed), 2))
            )
            if area.width() < _LEAST_LABEL_PX:
                painter.fillRect(area, fill)
                continue
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(fill)
            painter.drawRoundedRect(area, 2.5, 2.5)
            own = box.flame.function.own
            area.adjust(_PADDING_PX, 0, -_PADDING_PX + 2, 0)
            name = metrics[own].elidedText(box.label, Qt.TextElideMode.ElideRight, area.width())
            painter.setFont(fonts[own])
            painter.setPen(theme.colour("muted" if dimmed else "text"))
            painter.drawText(area, ONE_LINE, name)
            area.adjust(metrics[own].horizontalAdvance(name) + 8, 0, -2, 0)
            if area.width() > _LEAST_LABEL_PX:
                painter.setFont(fonts[0])
                painter.setPen(theme.colour("text", 0.62))
                _paint_details(painter, area, box, metrics[0])

    def paintEvent(self, event: QPaintEvent) -> None:
        viewport = self.viewport()
        with QPainter(viewport) as painter:
            if not self.boxes:
                painter.fillRect(viewport.rect(), theme.colour("surface"))
                painter.setFont(theme.font())
                painter.setPen(theme.colour("faint"))
                centred = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(viewport.rect().adjusted(20, 0, -20, 0), centred, self.empty)
                return
            sharpness = self.devicePixelRatioF()
            if not self._picture or self._picture.size() != viewport.size() * sharpness:
                self._picture = QPixmap(viewport.size() * sharpness)
                self._picture.setDevicePixelRatio(sharpness)
                self._picture.fill(theme.colour("surface"))
                with QPainter(self._picture) as layer:
                    self.paint_picture(layer)
            painter.drawPixmap(0, 0, self._picture)
            if self.current:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(pen_of(theme.colour("accent" if self.hasFocus() else "text"), 1.2))
                painter.drawRoundedRect(self.area_of(self.current).adjusted(0.5, 0.5, -0.5, -0.5), 2.5, 2.5)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self._repaint()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._go_to(self._place_at(event.position()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._go_to(self._place_at(event.position()))
            if self.current:
                self.zoom_to(self.current.path)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Its first click has zoomed in already."""

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave and not self.hasFocus():
            self._go_to(None)
        return super().viewportEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        if (
            event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason)
            and self.boxes
        ):
            self._go_to(self._current or 0)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._go_to(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, place = event.key(), self._current or 0
        if not self.boxes:
            event.ignore()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) or event.text() in ("+", "="):
            self.zoom_to(self.boxes[place].path)
        elif key == Qt.Key.Key_Backspace or event.text() == "-":
            zoomed = [box for box in self.boxes if box.path == self.zoom[: len(box.path)]]
            self.zoom_to(zoomed[-2].path if len(zoomed) > 1 else ())
        elif key == Qt.Key.Key_Home:
            self.zoom_to(())
        elif (neighbours := self._neighbours(place, key)) is None:
            event.ignore()
        else:
            self._go_to(next(iter(neighbours), place))
            self._reveal(self.boxes[self._current or 0])

    def _neighbours(self, place: int, key: int) -> list[int] | None:
        """Where an arrow leads, the best first. Upwards, that is the widest call."""
        boxes, box = self.boxes, self.boxes[place]
        if key == Qt.Key.Key_Up:
            calls = [n for n, each in enumerate(boxes) if each.caller == place]
            return sorted(calls, key=lambda n: boxes[n].left - boxes[n].right)
        if key == Qt.Key.Key_Down:
            return [box.caller] * (box.caller >= 0)
        if key in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            others = range(place - 1, -1, -1) if key == Qt.Key.Key_Left else range(place + 1, len(boxes))
            return [n for n in others if boxes[n].row == box.row]
        return None

    def _place_at(self, at: QPointF) -> int | None:
        bar, size = self.verticalScrollBar(), self.viewport().size()
        row = int((size.height() + bar.maximum() - bar.value() - at.y()) // self._row_px)
        across = (at.x() - _MARGIN_PX) / (size.width() - 2 * _MARGIN_PX + 1)
        return next(
            (n for n, box in enumerate(self.boxes) if box.row == row and box.left <= across < box.right), None
        )

    def _go_to(self, place: int | None) -> None:
        if place != self._current:
            self._current = place
            self.viewport().setCursor(
                Qt.CursorShape.ArrowCursor if place is None else Qt.CursorShape.PointingHandCursor
            )
            self.viewport().update()
            self.changed.emit()

    def _reveal(self, box: FlameBox) -> None:
        """Scrolls until it shows, with a row above it."""
        area, bar = self.area_of(box), self.verticalScrollBar()
        below_px = max(area.bottom() - self.viewport().height(), 0)
        bar.setValue(bar.value() + round(below_px or min(area.top() - 1 - self._row_px, 0)))

    def _repaint(self) -> None:
        self._picture = None
        self.viewport().update()


def _paint_details(painter: QPainter, area: QRectF, box: FlameBox, metrics: QFontMetricsF) -> None:
    """The figure at the right, and the file before it, as far as there is room."""
    figure, place = box.first.figure, place_of(box.flame.function, box.flame.line)
    room_px = area.width() - metrics.horizontalAdvance(figure)
    if room_px >= 0:
        painter.drawText(area, ONE_LINE | Qt.AlignmentFlag.AlignRight, figure)
    if metrics.horizontalAdvance(place) + 8 <= room_px:
        painter.drawText(area, ONE_LINE, place)
