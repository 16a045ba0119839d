"""What the sidebar's list of runs and the Library page's table have in common."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QItemSelectionModel, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QTreeWidget, QTreeWidgetItem

from ..look import theme
from ..state.library_rows import LibraryRow, describe
from ..widgets.controls import plain_tip
from ..widgets.table import Index

_KEY = Qt.ItemDataRole.UserRole


class RowTree(QTreeWidget):
    """`rows` and `items` go by the rows' keys, and have the trials and probes too."""

    chosen = Signal(object)  # a LibraryRow, to be opened

    def __init__(self) -> None:
        super().__init__()
        self.rows: dict[str, LibraryRow] = {}
        self.items: dict[str, QTreeWidgetItem] = {}
        self.baseline_id = self.empty_text = ""
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)

    def show_rows(self, rows: Sequence[LibraryRow]) -> None:
        """Keeps what is selected, unfolded and in view."""
        selected = {row.key for row in self.selected_rows()}
        unfolded = {key for key, row in self.rows.items() if row.children and self.items[key].isExpanded()}
        current, scrolled = (
            self.currentIndex().siblingAtColumn(0).data(_KEY),
            self.verticalScrollBar().value(),
        )
        self.blockSignals(True)
        self.clear()
        self.rows, self.items = {}, {}
        self.addTopLevelItems([self._add(row) for row in rows])
        for key in unfolded & self.items.keys():
            self.items[key].setExpanded(True)
        if current in self.items:
            self.setCurrentItem(self.items[current], 0, QItemSelectionModel.SelectionFlag.NoUpdate)
        for key in selected & self.items.keys():
            self.items[key].setSelected(True)
        self.blockSignals(False)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)
        self.itemSelectionChanged.emit()

    def texts_of(self, row: LibraryRow) -> list[str]:
        """One for each column."""
        raise NotImplementedError

    def row_of(self, item: QTreeWidgetItem) -> LibraryRow:
        return self.rows[item.data(0, _KEY)]

    def row_at(self, index: Index) -> LibraryRow:
        return self.rows[index.sibling(index.row(), 0).data(_KEY)]

    def selected_rows(self) -> list[LibraryRow]:
        return [self.row_of(item) for item in self.selectedItems()]

    def select_run(self, run_id: str) -> None:
        """Its own row if that is unfolded, else the one that holds it."""
        flags = QItemSelectionModel.SelectionFlag
        for key, row in self.rows.items():
            if run_id in row.ids and not self.items[key].isExpanded():
                self.setCurrentItem(self.items[key], 0, flags.ClearAndSelect | flags.Rows)
                return

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and (item := self.currentItem()):
            self.chosen.emit(self.row_of(item))
        else:
            super().keyPressEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (item := self.itemAt(event.pos())):
            QToolTip.showText(event.globalPos(), plain_tip(describe(self.row_of(item))), self)
            return True
        return super().viewportEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.rows:
            with QPainter(self.viewport()) as painter:
                painter.setPen(theme.colour("muted"))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(20, 0, -20, 0), flags, self.empty_text)

    def _add(self, row: LibraryRow) -> QTreeWidgetItem:
        item = QTreeWidgetItem(self.texts_of(row))
        item.setData(0, _KEY, row.key)
        self.rows[row.key], self.items[row.key] = row, item
        if row.children:
            item.addChildren([self._add(child) for child in row.children])
        return item
