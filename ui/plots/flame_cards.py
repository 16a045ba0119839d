"""A flame graph and its table of functions, as two cards that work together."""

import csv
import io
from collections.abc import Callable, Sequence

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QKeySequence, QPainter, QShortcut
from PySide6.QtWidgets import QApplication, QCheckBox, QHBoxLayout, QLineEdit, QMenu, QSizePolicy

from ...engine.analysis.plots.flame_layout import lay_out
from ...engine.analysis.plots.flames import FlameGraph, FunctionRow, place_of
from ...engine.formats.exports.csv_export import spreadsheet_text
from ..look import theme
from ..runtime.background import Latest
from ..widgets.card import Card, CutLabel, link_button
from ..widgets.controls import plain_tip
from ..widgets.table import Cell, FigureTable
from . import export
from .flame_canvas import FlameCanvas
from .legend import Legend

Reader = Callable[[bool], FlameGraph | None]  # given whether to keep idle stacks; it runs off the GUI thread
_MOST_ROWS = 100
_HINT = (
    "A click zooms in on a box, and a click on a box below it zooms out. With the keys: the arrows, Enter, Backspace "
    "and Home."
)


class FlameCard(Card):
    """`functions` is the card with the table, for the page to place."""

    drawn = Signal()

    def __init__(self, views: Sequence[str] = ()) -> None:
        super().__init__("Profile", views=views)
        self.graph: FlameGraph | None = None
        self._reader: Reader | None = None
        self._empty = ""
        self._work = Latest(self)
        self.canvas, self.legend, self.functions = FlameCanvas(), Legend(), FunctionsCard()
        self.canvas.setAccessibleName("Flame graph")
        self.canvas.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.canvas.setMinimumHeight(110)
        self.legend.setEnabled(False)  # a key to the colours, with nothing to hide
        self.idle = QCheckBox("Show idle")
        self.idle.setToolTip("Show also the time that the server spent waiting for work")
        self.zoom_out = link_button("Zoom out", lambda: self.canvas.zoom_to(()))
        self.status = CutLabel(style="quiet")
        self.status.setAccessibleName("The function under the pointer")
        self.header.insertWidget(1, self.legend, 1)
        foot = QHBoxLayout()
        foot.setContentsMargins(4, 2, 4, 0)
        foot.addWidget(self.status, 1)
        foot.addWidget(self.zoom_out)
        foot.addWidget(self.idle)
        self.body.addWidget(self.canvas, 1)
        self.body.addLayout(foot)

        self.canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._pop_up)
        self.canvas.changed.connect(self._describe)
        self.idle.toggled.connect(self._read)
        self.functions.picked.connect(self.canvas.highlight)
        find = QShortcut(QKeySequence("/"), self.canvas, context=Qt.ShortcutContext.WidgetShortcut)
        find.activated.connect(self.functions.search.setFocus)
        theme.changed.connect(self._describe)
        self._describe()

    @property
    def busy(self) -> bool:
        return self._work.busy

    @property
    def has_data(self) -> bool:
        return bool(self.canvas.boxes)

    def show_graph(self, reader: Reader | None, empty: str = "") -> None:
        """`empty` is said if the reader has no graph."""
        self._reader, self._empty = reader, empty
        self._read()

    def reset(self) -> None:
        """For another run."""
        self.canvas.zoom = ()
        self.functions.search.clear()
        self.show_graph(None)

    def menu(self) -> QMenu:
        menu, box = QMenu(self), self.canvas.current
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if not self.enlarger.isHidden():
            menu.addAction(
                "Show all plots" if self.enlarger.isChecked() else "Enlarge", self.enlarge_asked.emit
            )
        if self.canvas.zoom:
            menu.addAction("Zoom out", self.zoom_out.click)
        if box and (place := place_of(box.flame.function, box.flame.line, whole=True)):
            menu.addAction("Copy file and line", lambda: QApplication.clipboard().setText(place))
        for text, checked, act in (
            ("Show idle stacks", self.idle.isChecked(), self.idle.toggle),
            ("Fold library calls to fit", self.canvas.folds, self._toggle_folding),
        ):
            action = menu.addAction(text, act)
            action.setCheckable(True)
            action.setChecked(checked)
        menu.addSeparator()
        export.add_actions(menu, self)
        return menu

    def paint_picture(self, painter: QPainter) -> None:
        """The title, legend, boxes and caption, without the card's buttons."""
        painter.fillRect(self.rect(), theme.colour("surface"))
        caption = self.graph.caption if self.graph else ""
        for label, text in ((self.title, self.title.text()), (self.status, caption)):
            painter.setFont(theme.font(bold=label is self.title))
            painter.setPen(theme.colour("text" if label is self.title else "muted"))
            painter.drawText(label.geometry(), Qt.AlignmentFlag.AlignVCenter, text)
        painter.translate(self.legend.pos())
        self.legend.paint(painter)
        painter.translate(self.canvas.pos() - self.legend.pos())
        painter.setClipRect(self.canvas.viewport().rect())
        self.canvas.paint_picture(painter)

    def as_csv(self) -> str:
        """A row for each function."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        if self.graph:
            writer.writerow(["function", "file", "line", *self.graph.value_names])
            for row in self.graph.rows():
                names = map(spreadsheet_text, (row.function.name, row.function.file))
                writer.writerow([*names, row.line or "", *(f"{value:.6g}" for value in row.values)])
        return text.getvalue()

    def _read(self) -> None:
        reader, idle, width_px = self._reader, self.idle.isChecked(), self.canvas.width()
        if not reader:
            self._work.cancel()
            self._draw(None)
            return

        def read() -> FlameGraph | None:
            if graph := reader(idle):
                lay_out(graph.root, width_px)  # a graph makes its boxes when they are first asked for
            return graph

        self._work.run(read, self._draw, self._fail)

    def _draw(self, graph: FlameGraph | None) -> None:
        self.graph = graph
        if graph:
            self.title.setText(graph.title)
            self.title.setToolTip(plain_tip(f"{graph.about} {_HINT}"))
            self.canvas.setAccessibleDescription(f"{graph.about} {_HINT}")
            self.legend.set_keys(list(graph.keys))
        self.canvas.draw(graph, self._empty)
        self.functions.show_graph(graph)
        self.drawn.emit()

    def _fail(self, why: str) -> None:
        self._empty = why
        self._draw(None)

    def _describe(self) -> None:
        box, text, tip = self.canvas.current, self.graph.caption if self.graph else "", ""
        if box:
            function, line = box.flame.function, box.flame.line
            text = " · ".join(filter(None, (function.name, place_of(function, line), box.flame.figures)))
            way = " › ".join(each.function.name for each in (*box.folded, box.flame)) * bool(box.folded)
            tip = "\n".join(filter(None, (place_of(function, line, whole=True), way)))
        for widget in (self.status, self.idle):
            widget.setFont(theme.font(0.94))
        self.status.setText(" ".join(text.split()))
        self.status.setFixedHeight(self.zoom_out.sizeHint().height())
        self.canvas.viewport().setToolTip(tip and plain_tip(tip))
        self.zoom_out.setVisible(bool(self.canvas.zoom))

    def _toggle_folding(self) -> None:
        self.canvas.folds = not self.canvas.folds
        self.canvas.arrange()

    def _pop_up(self, at: QPoint) -> None:
        self.menu().popup(self.mapToGlobal(at))


class FunctionsCard(Card):
    picked = Signal(str, object)  # what is searched for, and the function of the chosen row

    def __init__(self) -> None:
        super().__init__(
            "Functions",
            "Self is the time in a function itself, and total that and all that it calls. Choose a row to see it in "
            "the flame graph.",
        )
        self._graph: FlameGraph | None = None
        self._rows: list[FunctionRow] = []
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.setObjectName("compact")
        self.search.setAccessibleName("Search functions and files")
        self.table = FigureTable("Functions")
        self.table.setSelectionMode(FigureTable.SelectionMode.SingleSelection)
        self.table.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.header.insertWidget(2, self.search, 3)
        self.body.addWidget(self.table, 1)
        self.search.textChanged.connect(self._search)
        self.table.selectionModel().selectionChanged.connect(self._pick)

    def show_graph(self, graph: FlameGraph | None) -> None:
        """The chosen function stays chosen, in whatever row it now is."""
        chosen, search = self._chosen(), self.search.text().strip()
        self._graph, self._rows = graph, graph.rows(_MOST_ROWS, search) if graph else []
        cells = [
            [
                Cell(
                    " ".join(row.function.name.split()),
                    dot=row.colour,
                    bold=row.function.own,
                    tip=f"{row.function.name}\n{place_of(row.function, row.line, whole=True)}".strip(),
                ),
                *(
                    [Cell(place_of(row.function, row.line), "muted")]
                    if graph and len(graph.headings) < 3
                    else []
                ),
                *row.figures,
            ]
            for row in self._rows
        ]
        if graph and cells:
            texts = len(cells[0]) - len(graph.headings)
            self.table.set_rows(("Function", "File")[:texts] + graph.headings, cells, texts)
        else:
            self.table.set_rows([""], [[Cell("No function matches.", "faint")]] * bool(graph and search))
        place = next(
            (n for n, row in enumerate(self._rows) if chosen and row.function == chosen.function), None
        )
        if place is None:
            self.table.clearSelection()
        elif self._chosen() is not self._rows[place]:
            self.table.selectRow(place)
        self._pick()

    def _chosen(self) -> FunctionRow | None:
        places = [index.row() for index in self.table.selectionModel().selectedRows()]
        return self._rows[places[0]] if places and places[0] < len(self._rows) else None

    def _search(self) -> None:
        self.table.clearSelection()
        self.show_graph(self._graph)

    def _pick(self) -> None:
        chosen = self._chosen()
        self.picked.emit(self.search.text().strip(), chosen and chosen.function)
