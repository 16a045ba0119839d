"""A card that draws one kind of chart."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Generic, TypeVar

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QMenu, QSizePolicy

from ...engine.analysis.plots.chart import BLANK, Chart, ChartKind
from ...engine.analysis.plots.marks import Mark, keys_of
from ...engine.analysis.plots.scales import LATENCY, LATENCY_LINEAR, Range
from ..look import theme
from ..widgets.card import Card
from ..widgets.controls import plain_item, plain_tip
from . import export
from .canvas import Canvas
from .legend import Legend

T = TypeVar("T")
LEAST_HEIGHT_PX = 72


class Plot(Card, Generic[T]):
    """A drag zooms in, as does Ctrl with the wheel; Shift with a drag pans; a double click zooms out."""

    clicked = Signal(float, float)

    def __init__(self, kind: ChartKind[T], least_height_px: int = LEAST_HEIGHT_PX) -> None:
        help = f"{kind.about} {kind.hint}".strip()
        super().__init__(kind.title, help, kind.views)
        self.kind = kind
        self.data: T | None = None
        self.chart = BLANK  # with the marks that the legend hides
        self.heading = ""  # in place of the chart's title
        self.keyed = kind.keyed  # false where several plots share one legend
        self.linear = False  # latency, by the user's choice
        for name, caption in kind.captions.items():
            self.views.buttons[name].setToolTip(plain_tip(caption))
        self.legend = Legend()
        self.legend.hidden = set(kind.hidden)
        self.canvas = Canvas()
        self.canvas.setAccessibleName(f"{kind.title} plot")
        self.canvas.setAccessibleDescription(help)
        self.canvas.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._least_height_px = least_height_px  # of the canvas
        self.canvas.setMinimumHeight(round(least_height_px * theme.scale()))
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
        self.views.changed.connect(self._refill)
        theme.changed.connect(self._restyle)
        self._refill()

    @property
    def has_data(self) -> bool:
        return self.canvas.has_data

    def as_csv(self) -> str:
        return export.csv_of(self.canvas.chart)

    def show_data(self, data: T | None) -> None:
        self.data = data
        self._refill()

    def draw(self, chart: Chart) -> None:
        self.chart = chart
        self.redraw()

    def mark(self, name: str) -> Mark | None:
        """The foremost mark of this name that is drawn."""
        return next((mark for mark in reversed(self.canvas.chart.marks) if mark.name == name), None)

    def set_linear(self, linear: bool) -> None:
        self.linear = linear
        self.redraw()

    def zoom(self, span: Range | None) -> None:
        self.canvas.zoom = span
        self.redraw()

    def redraw(self) -> None:
        chart = self.chart
        title = self.heading or chart.title or self.kind.title
        keys = keys_of(chart.marks) if self.keyed else []
        if (title, keys) != (self.title.text(), self.legend.keys):
            self.title.setText(title)
            self.legend.set_keys(keys)
            self._place_legend()
        self.canvas.draw(
            replace(
                chart,
                y=LATENCY_LINEAR if self.linear and chart.y is LATENCY else chart.y,
                marks=[mark for mark in chart.marks if mark.name not in self.legend.hidden],
                empty=chart.empty or self.kind.empty,
            )
        )

    def menu(self) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if not self.enlarger.isHidden():
            menu.addAction(
                "Show all plots" if self.enlarger.isChecked() else "Enlarge", self.enlarge_asked.emit
            )
        if self.canvas.zoom:
            menu.addAction("Zoom out", lambda: self.canvas.zoomed.emit(None))
        if self.chart.y is LATENCY:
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

    def paint_picture(self, painter: QPainter) -> None:
        """The title, legend and data, without the card's buttons."""
        keyed = self.keyed
        self._lay_out(keyed=True)  # a picture needs a legend, even where the page has one for all its plots
        try:
            painter.fillRect(self.rect(), theme.colour("surface"))
            painter.setFont(theme.font(bold=True))
            painter.setPen(theme.colour("text"))
            painter.drawText(self.title.geometry(), Qt.AlignmentFlag.AlignVCenter, self.title.text())
            painter.translate(self.legend.pos())
            self.legend.paint(painter)
            painter.translate(self.canvas.pos() - self.legend.pos())
            self.canvas.paint_picture(painter)
        finally:
            self._lay_out(keyed)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place_legend()

    def _refill(self) -> None:
        data, kind = self.data, self.kind
        for name, offered in kind.offers.items():
            self.views.offer(name, data is not None and offered(data))
        self.draw(BLANK if data is None else kind.chart(data, self.views.current))

    def _lay_out(self, keyed: bool) -> None:
        self.keyed = keyed
        self.redraw()
        for _ in range(2):  # the legend wraps once it has its width
            self.body.invalidate()
            self.body.activate()

    def _place_legend(self) -> None:
        """Beside the title if it fits there, else below."""
        items = (self.header.itemAt(place) for place in range(self.header.count()))
        taken_px = sum(item.sizeHint().width() for item in items if item and item.widget() is not self.legend)
        room_px = self.width() - taken_px - (44 if self.enlarger.isHidden() else 30)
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
        self.canvas.setMinimumHeight(round(self._least_height_px * theme.scale()))
        self.canvas.restyle()


def link(plots: Sequence[Plot]) -> None:
    """Gives plots one crosshair and one zoom."""
    for plot in plots:
        for other in plots:
            if other is not plot:
                plot.canvas.pointed.connect(other.canvas.point_at)
                plot.canvas.zoomed.connect(other.zoom)
