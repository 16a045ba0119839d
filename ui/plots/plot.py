"""A card that draws marks: the base of every plot."""

from collections.abc import Sequence

from PySide6.QtCore import QPoint, QRect, Qt, Signal
from PySide6.QtGui import QPainter, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QMenu, QSizePolicy

from ..look import theme
from ..widgets.card import Card
from ..widgets.controls import plain_item
from . import export
from .canvas import Canvas
from .legend import Legend, keys_of
from .marks import Mark
from .scales import LATENCY, LATENCY_LINEAR, Range, Scale


class Plot(Card):
    """A drag zooms in, as does Ctrl with the wheel; Shift with a drag pans; a double click zooms out."""

    clicked = Signal(float, float)
    least_height_px = 72  # of the canvas

    def __init__(
        self, title: str, x: Scale, y: Scale, empty: str = "", help: str = "", views: Sequence[str] = ()
    ) -> None:
        super().__init__(title, help, views)
        self.marks: Sequence[Mark] = ()
        self.keyed = True  # false where several plots share one legend
        self.linear = False  # latency, by the user's choice
        self.legend = Legend()
        self.canvas = Canvas(x, y, empty)
        self.canvas.setAccessibleName(f"{title} plot")
        self.canvas.setAccessibleDescription(help)
        self.canvas.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.canvas.setMinimumHeight(round(self.least_height_px * theme.scale()))
        self._y, self._stale = y, False
        self._below = QHBoxLayout()
        self._below.setContentsMargins(4, 0, 0, 0)
        self.header.insertWidget(1, self.legend, 1)
        self.body.addLayout(self._below)
        self.body.addWidget(self.canvas, 1)
        self.canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._pop_up)
        self.canvas.pointed.connect(self.canvas.point_at)
        self.canvas.zoomed.connect(self.zoom)
        self.canvas.clicked.connect(self.clicked)
        self.legend.toggled.connect(self.redraw)
        theme.changed.connect(self._restyle)

    def draw(self, marks: Sequence[Mark]) -> None:
        """Replaces what is drawn. The first mark is at the back."""
        self.marks = marks
        self.redraw()

    def mark(self, name: str) -> Mark | None:
        """The foremost mark of this name that is drawn."""
        return next((mark for mark in reversed(self.canvas.marks) if mark.name == name), None)

    def set_scales(self, x: Scale, y: Scale) -> None:
        """For the next `draw`."""
        self.canvas.x_scale, self._y = x, y

    def set_linear(self, linear: bool) -> None:
        self.linear = linear
        self.redraw()

    def zoom(self, span: Range | None) -> None:
        self.canvas.zoom = span
        self.redraw()

    def redraw(self) -> None:
        self.canvas.y_scale = LATENCY_LINEAR if self.linear and self._y is LATENCY else self._y
        self.canvas.marks = [mark for mark in self.marks if mark.name not in self.legend.hidden]
        self.legend.set_keys(keys_of(self.marks) if self.keyed else [])
        self._stale = not self.isVisible()
        if not self._stale:
            self._place_legend()
            self.canvas.redraw()

    def menu(self) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if not self.enlarger.isHidden():
            menu.addAction(
                "Show all plots" if self.enlarger.isChecked() else "Enlarge", self.enlarge_asked.emit
            )
        if self.canvas.zoom:
            menu.addAction("Zoom out", lambda: self.canvas.zoomed.emit(None))
        if self._y is LATENCY:
            action = menu.addAction("Logarithmic latency axis", lambda: self.set_linear(not self.linear))
            action.setCheckable(True)
            action.setChecked(not self.linear)
        if self.legend.keys:
            series = menu.addMenu("Show")
            for key in self.legend.keys:
                action = series.addAction(
                    plain_item(key.name), lambda name=key.name: self.legend.toggle(name)
                )
                action.setCheckable(True)
                action.setChecked(key.name not in self.legend.hidden)
        menu.addSeparator()
        export.add_actions(menu, self)
        return menu

    def paint_picture(self, painter: QPainter, sharpness: float) -> None:
        """The title, legend and data, without the card's buttons."""
        keyed = self.keyed
        self._lay_out(keyed=True)  # a picture needs a legend, even where the page has one for all its plots
        self.canvas.redraw(sharpness)
        try:
            painter.fillRect(self.rect(), theme.colour("surface"))
            painter.setFont(theme.font(bold=True))
            painter.setPen(theme.colour("text"))
            painter.drawText(self.title.geometry(), Qt.AlignmentFlag.AlignVCenter, self.title.text())
            painter.translate(self.legend.pos())
            self.legend.paint(painter)
            painter.translate(self.canvas.pos() - self.legend.pos())
            area = QRect(QPoint(), self.canvas.size())
            self.canvas.render(painter, area, area)
        finally:
            self._lay_out(keyed)

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self.redraw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place_legend()

    def _lay_out(self, keyed: bool) -> None:
        self.keyed = keyed
        self.redraw()
        for _ in range(2):  # the legend wraps once it has its width
            self.body.invalidate()
            self.body.activate()

    def _place_legend(self) -> None:
        """Beside the title if it fits there, else below."""
        room_px = self.width() - self.title.sizeHint().width() - self.views.sizeHint().width() - 48
        beside = self.legend.one_line_px() <= room_px
        if beside and self._below.count():
            self._below.removeWidget(self.legend)
            self.header.insertWidget(1, self.legend, 1)
        elif not beside and not self._below.count():
            self.header.removeWidget(self.legend)
            self._below.addWidget(self.legend)

    def _pop_up(self, at: QPoint) -> None:
        self.canvas.pointed.emit(None)
        self.menu().popup(self.mapToGlobal(at))

    def _restyle(self) -> None:
        self.canvas.setMinimumHeight(round(self.least_height_px * theme.scale()))
        self.canvas.restyle()
        self.redraw()


def link(plots: Sequence[Plot]) -> None:
    """Gives plots one crosshair and one zoom."""
    for plot in plots:
        for other in plots:
            if other is not plot:
                plot.canvas.pointed.connect(other.canvas.point_at)
                plot.canvas.zoomed.connect(other.zoom)
