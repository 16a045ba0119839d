"""The table of runs, which a click on a heading sorts."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from PySide6.QtCore import Qt
from PySide6.QtGui import QBrush, QColor, QFontMetrics, QKeyEvent, QKeySequence, QPalette, QResizeEvent
from PySide6.QtWidgets import QApplication, QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from ....engine.analysis.plots.colours import Role
from ...look import theme
from ...panels.row_tree import RowTree
from ...state.library_rows import LibraryRow
from ...state.library_table import COLUMNS, in_order
from ...widgets.table import Index

_SIZE = 0.94
_PADDING_PX = 16
_PLACES = {column.heading: place for place, column in enumerate(COLUMNS)}
_NAME, _NOTE, _COMMIT = _PLACES["Name"], _PLACES["Note"], _PLACES["Commit"]


class RunTable(RowTree):
    def __init__(self) -> None:
        super().__init__()
        self._listed: Sequence[LibraryRow] = ()
        self._texts: WeakKeyDictionary[LibraryRow, list[str]] = WeakKeyDictionary()
        self._widths = [0] * len(COLUMNS)
        self._sorted_by, self._descending = _PLACES["Started"], True
        self.setObjectName("runs")
        self.setAccessibleName("All runs")
        self.setAccessibleDescription("Enter opens a run.")
        self.setColumnCount(len(COLUMNS))
        self.setAllColumnsShowFocus(True)
        self.setExpandsOnDoubleClick(False)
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
        self.itemDoubleClicked.connect(lambda item: self.chosen.emit(self.row_of(item)))
        theme.changed.connect(self._measure)

    def show_rows(self, rows: Sequence[LibraryRow]) -> None:
        self._listed = rows
        super().show_rows(in_order(rows, COLUMNS[self._sorted_by], self._descending))
        self._measure()

    def texts_of(self, row: LibraryRow) -> list[str]:
        if row not in self._texts:
            self._texts[row] = [column.text(row) for column in COLUMNS]
        return self._texts[row]

    def sort_by(self, place: int) -> None:
        """The best come first, and the second time last."""
        self._descending = not self._descending if place == self._sorted_by else COLUMNS[place].highest_first
        self._sorted_by = place
        self.show_rows(self._listed)
        self.scrollToTop()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            from ....engine.formats.exports.csv_export import spreadsheet_text

            lines = ("\t".join(map(spreadsheet_text, self.texts_of(row))) for row in self.selected_rows())
            QApplication.clipboard().setText("\n".join(lines))
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share_width()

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
        self._widths[_NAME] += 2 * self.indentation()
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
        row, place = self._table.row_at(index), index.column()
        option.font = theme.font(_SIZE, tabular=place not in (_NAME, _NOTE))
        option.displayAlignment = _alignment(place)
        if place == _NAME:
            option.textElideMode = Qt.TextElideMode.ElideMiddle  # reruns differ at the end
            option.text = "★ " * (self._table.baseline_id in row.ids) + option.text
        if option.state & QStyle.StateFlag.State_Selected:
            # The style sheet would take the red from a failure.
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
