"""The table of runs, which a click on a heading sorts."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from PySide6.QtCore import QEvent, QItemSelectionModel, Qt, Signal
from PySide6.QtGui import (
    QBrush,
    QColor,
    QFontMetrics,
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QPalette,
    QResizeEvent,
)
from PySide6.QtWidgets import (
    QApplication,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolTip,
    QTreeWidget,
    QTreeWidgetItem,
)

from ....engine.analysis.plots.colours import Role
from ...look import theme
from ...state.library_rows import LibraryRow, describe
from ...state.library_table import COLUMNS, in_order
from ...widgets.controls import plain_tip
from ...widgets.table import Index

_KEY = Qt.ItemDataRole.UserRole
_SIZE = 0.94
_PADDING_PX = 16
_INDENT_PX = 14
_PLACES = {column.heading: place for place, column in enumerate(COLUMNS)}
_NAME, _NOTE, _COMMIT = _PLACES["Name"], _PLACES["Note"], _PLACES["Commit"]


class RunTable(QTreeWidget):
    """`rows` finds each row by its key, trials and probes too."""

    opened = Signal(object)  # a LibraryRow

    def __init__(self) -> None:
        super().__init__()
        self.rows: dict[str, LibraryRow] = {}
        self.baseline_id = self.empty_text = ""
        self._listed: Sequence[LibraryRow] = ()
        self._items: dict[str, QTreeWidgetItem] = {}
        self._texts: WeakKeyDictionary[LibraryRow, list[str]] = WeakKeyDictionary()
        self._widths = [0] * len(COLUMNS)
        self._sorted_by, self._descending = _PLACES["Started"], True
        self.setObjectName("runs")
        self.setAccessibleName("All runs")
        self.setAccessibleDescription("Enter opens a run.")
        self.setColumnCount(len(COLUMNS))
        self.setUniformRowHeights(True)
        self.setAllColumnsShowFocus(True)
        self.setExpandsOnDoubleClick(False)
        self.setIndentation(_INDENT_PX)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setItemDelegate(_CellPainter(self))
        header = self.header()
        header.setSectionsClickable(True)
        header.setSectionsMovable(False)
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.sectionClicked.connect(self.sort_by)
        for place, column in enumerate(COLUMNS):
            self.headerItem().setToolTip(place, column.about)
            self.headerItem().setTextAlignment(place, _alignment(place))
        self.itemDoubleClicked.connect(lambda item: self.opened.emit(self._row_of(item)))
        theme.changed.connect(self._measure)

    def show_rows(self, rows: Sequence[LibraryRow]) -> None:
        """Keeps what is selected, unfolded and in view."""
        self._listed, scrolled = rows, self.verticalScrollBar().value()
        selected, current = (
            {row.key for row in self.selected_rows()},
            self.currentIndex().siblingAtColumn(0).data(_KEY),
        )
        unfolded = {key for key, row in self.rows.items() if row.children and self._items[key].isExpanded()}
        self.blockSignals(True)
        self.clear()
        self.rows, self._items = {}, {}
        ordered = in_order(rows, COLUMNS[self._sorted_by], self._descending)
        self.addTopLevelItems([self._item(row) for row in ordered])
        for key in unfolded & self._items.keys():
            self._items[key].setExpanded(True)
        if current in self._items:
            self.setCurrentItem(self._items[current], 0, QItemSelectionModel.SelectionFlag.NoUpdate)
        for key in selected & self._items.keys():
            self._items[key].setSelected(True)
        self.blockSignals(False)
        self._measure()
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)
        self.itemSelectionChanged.emit()

    def sort_by(self, place: int) -> None:
        """The best come first, and the second time last."""
        self._descending = not self._descending if place == self._sorted_by else COLUMNS[place].highest_first
        self._sorted_by = place
        self.show_rows(self._listed)
        self.scrollToTop()

    def selected_rows(self) -> list[LibraryRow]:
        return [self._row_of(item) for item in self.selectedItems()]

    def select_run(self, run_id: str) -> None:
        if row := next((row for row in self._listed if run_id in row.ids), None):
            flags = QItemSelectionModel.SelectionFlag
            self.setCurrentItem(self._items[row.key], 0, flags.ClearAndSelect | flags.Rows)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and (item := self.currentItem()):
            self.opened.emit(self._row_of(item))
        elif event.matches(QKeySequence.StandardKey.Copy):
            from ....engine.formats.exports.csv_export import spreadsheet_text

            lines = ([column.text(row) for column in COLUMNS] for row in self.selected_rows())
            QApplication.clipboard().setText(
                "\n".join("\t".join(map(spreadsheet_text, line)) for line in lines)
            )
        else:
            super().keyPressEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (item := self.itemAt(event.pos())):
            QToolTip.showText(event.globalPos(), plain_tip(describe(self._row_of(item))), self)
            return True
        return super().viewportEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.rows:
            with QPainter(self.viewport()) as painter:
                painter.setPen(theme.colour("muted"))
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, self.empty_text)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share_width()

    def _row_of(self, item: QTreeWidgetItem) -> LibraryRow:
        return self.rows[item.data(0, _KEY)]

    def _item(self, row: LibraryRow) -> QTreeWidgetItem:
        if row not in self._texts:
            self._texts[row] = [column.text(row) for column in COLUMNS]
        item = QTreeWidgetItem(self._texts[row])
        item.setData(0, _KEY, row.key)
        self.rows[row.key], self._items[row.key] = row, item
        if row.children:
            item.addChildren([self._item(child) for child in row.children])
        return item

    def _measure(self) -> None:
        """Only the longest texts: measuring all of a large library would be slow."""
        font = theme.font(_SIZE, tabular=True)
        self.header().setFont(font)
        texts = [self._texts[row] for row in self.rows.values()]
        for place, column in enumerate(COLUMNS):
            arrow = (" ↓" if self._descending else " ↑") * (place == self._sorted_by)
            self.headerItem().setText(place, column.heading + arrow)
            longest = sorted({cells[place] for cells in texts}, key=len)[-12:]
            widths = map(QFontMetrics(font).horizontalAdvance, (f" {column.heading} ↓ ", *longest))
            self._widths[place] = max(widths) + _PADDING_PX
            if place == _COMMIT:
                self.setColumnHidden(place, not any(longest))
        self._widths[_NAME] += 2 * _INDENT_PX
        self._share_width()

    def _share_width(self) -> None:
        """Figures stay whole. Name and note share the rest."""
        widths = [0 if self.isColumnHidden(place) else width for place, width in enumerate(self._widths)]
        air_px = min(max(self.viewport().width() - sum(widths), 0) // len(widths), 2 * _PADDING_PX)
        widths = [width and width + air_px for width in widths]
        room = max(self.viewport().width() - sum(widths) + widths[_NAME] + widths[_NOTE], 220)
        widths[_NAME] = min(widths[_NAME], max(room * 3 // 5, room - widths[_NOTE]))
        widths[_NOTE] = room - widths[_NAME]
        for place, width in enumerate(widths):
            if width:
                self.setColumnWidth(place, width)


class _CellPainter(QStyledItemDelegate):
    def __init__(self, table: RunTable) -> None:
        super().__init__(table)
        self._table = table

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        row, place = self._table.rows[index.sibling(index.row(), 0).data(_KEY)], index.column()
        option.font = theme.font(_SIZE, tabular=place not in (_NAME, _NOTE))
        option.displayAlignment = _alignment(place)
        if place == _NAME:
            option.textElideMode = Qt.TextElideMode.ElideMiddle  # reruns differ at the end
            option.text = "★ " * (self._table.baseline_id in row.ids) + option.text
        if (
            option.state & QStyle.StateFlag.State_Selected
        ):  # the style sheet would take the red from a failure
            option.state &= ~QStyle.StateFlag.State_Selected
            option.backgroundBrush = QBrush(QColor(theme.current().selection))
        palette = QPalette(option.palette)
        palette.setColor(QPalette.ColorRole.Text, theme.colour(_role(row, place)))
        option.palette = palette


def _role(row: LibraryRow, place: int) -> Role:
    column = COLUMNS[place]
    if column.heading == "Errors":
        return row.trouble_role
    if column.is_speed:
        return "text" if row.figures.counts else "faint"
    return "text" if place == _NAME else "muted"


def _alignment(place: int) -> Qt.AlignmentFlag:
    side = Qt.AlignmentFlag.AlignRight if COLUMNS[place].is_figure else Qt.AlignmentFlag.AlignLeft
    return side | Qt.AlignmentFlag.AlignVCenter
