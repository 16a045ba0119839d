"""The steps of the last Send once: how each ended, and what it captured."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from ....engine.analysis.plots.colours import Role
from ....engine.model.units import format_ms
from ...look import theme
from ...runtime.once_sender import OnceSender
from ...state.editing.items import Item, ItemTree
from ...widgets.controls import code_font, plain_tip

_MOST_ROWS_SHOWN = 8
_MOST_VALUE_CHARS = 300


class WalkList(QTreeWidget):
    chosen = Signal(object)  # an item

    def __init__(self) -> None:
        super().__init__()
        self._items: list[Item] = []  # for each row
        self._texts: list[list[str]] = []
        self.setAccessibleName("Steps that were sent")
        self.setObjectName("walk")
        self.setColumnCount(3)
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.currentItemChanged.connect(self._choose)

    def fill(self, once: OnceSender, tree: ItemTree, shown: Item | None) -> None:
        present, rows = set(tree), list[tuple[Item, list[str], Role]]()
        for item in (step for step in once.steps if step in present):
            if not (reply := once.replies.get(item)):
                rows.append((item, [f" –  {tree.whole_title(item)}", "not sent", ""], "faint"))
                continue
            sent = reply.exchange
            cells = [
                f"{'✗' if sent.error else '✓'}  {tree.whole_title(item)}",
                str(sent.status or "no reply"),
            ]
            rows.append((item, [*cells, format_ms(sent.elapsed_ms)], "failure" if sent.error else "text"))
            for name, value in sent.captured.items():
                rows.append((item, [f"   {name} = {' '.join(value[:_MOST_VALUE_CHARS].split())}"], "muted"))
        self.blockSignals(True)
        self._items = [item for item, _, _ in rows]
        if (texts := [[*cells, theme.current().of(role)] for _, cells, role in rows]) != self._texts:
            self._texts = texts
            self.clear()
            for *cells, colour in texts:
                self._add_row(cells, colour)
        row = self.topLevelItem(self._items.index(shown)) if shown and shown in self._items else None
        if row:
            self.setCurrentItem(row)
        else:
            self.clearSelection()
        self.blockSignals(False)
        self.setFixedHeight(min(len(rows), _MOST_ROWS_SHOWN) * max(self.sizeHintForRow(0), 0) + 4)
        self.setVisible(len(rows) > 1)

    def _add_row(self, cells: list[str], colour: str) -> None:
        row = QTreeWidgetItem(self, cells)
        row.setToolTip(0, plain_tip(cells[0].strip()))
        for column in range(len(cells)):
            row.setForeground(column, QColor(colour))
            if column:
                row.setTextAlignment(column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        if len(cells) == 1:
            row.setFirstColumnSpanned(True)
            row.setFont(0, code_font())
            row.setFlags(Qt.ItemFlag.NoItemFlags)

    def _choose(self, row: QTreeWidgetItem | None) -> None:
        if row:
            self.chosen.emit(self._items[self.indexOfTopLevelItem(row)])
