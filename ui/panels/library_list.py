"""The list of runs: a tick box, a colour, a name and a line of detail for each."""

from collections.abc import Sequence

from PySide6.QtCore import (
    QEvent,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QPointF,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QFont, QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QFrame,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolTip,
    QTreeWidget,
    QTreeWidgetItem,
)

from ..look import theme
from ..state.library_rows import LibraryRow, describe
from ..state.ticks import Ticks
from ..widgets.controls import plain_tip

Index = QModelIndex | QPersistentModelIndex
_KEY = Qt.ItemDataRole.UserRole
_STATE = Qt.CheckState


class LibraryList(QTreeWidget):
    ticked = Signal(object, bool)  # a LibraryRow
    chosen = Signal(object)

    def __init__(self, ticks: Ticks) -> None:
        super().__init__()
        self.setHeaderHidden(True)
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.ticks, self.baseline_id, self.empty_text = ticks, "", ""
        self.visitor_ids: set[str] = set()
        self.rows: dict[str, LibraryRow] = {}
        self.items: dict[str, QTreeWidgetItem] = {}
        self._just_ticked = False
        self.setObjectName("library")
        self.setAccessibleName("Saved runs")
        self.setAccessibleDescription("Enter shows a run. Space ticks it for comparison.")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(_RowPainter(self))
        self.itemChanged.connect(self._tick)
        self.itemClicked.connect(self._click)

    def show_rows(self, rows: Sequence[LibraryRow]) -> None:
        """Keeps what is selected, unfolded and in view."""
        selected = [item.data(0, _KEY) for item in self.selectedItems()]
        unfolded = [key for key, row in self.rows.items() if row.children and self.items[key].isExpanded()]
        current = self.currentIndex().data(_KEY)
        scrolled = self.verticalScrollBar().value()
        self.clear()
        self.rows, self.items = {}, {}
        self.addTopLevelItems([self._item(row) for row in rows])
        self.setRootIsDecorated(any(row.children for row in rows))
        if current in self.items:
            self.setCurrentItem(self.items[current], 0, QItemSelectionModel.SelectionFlag.NoUpdate)
        for key in self.items.keys() & selected:
            self.items[key].setSelected(True)
        for key in self.items.keys() & unfolded:
            self.items[key].setExpanded(True)
        self.verticalScrollBar().setValue(scrolled)
        self.show_ticks()

    def show_ticks(self) -> None:
        ticked = {run_id for _, ids in self.ticks.sets for run_id in ids}
        self.blockSignals(True)
        for key, row in self.rows.items():
            count = len(ticked.intersection(row.ids))
            state = _STATE.Checked if count == len(row.entries) else _STATE.PartiallyChecked
            self.items[key].setCheckState(0, state if count else _STATE.Unchecked)
        self.blockSignals(False)
        self.viewport().update()

    def selected_rows(self) -> list[LibraryRow]:
        return [self.rows[item.data(0, _KEY)] for item in self.selectedItems()]

    def select_run(self, run_id: str) -> None:
        for key, row in self.rows.items():
            parent = self.items[key].parent()
            if run_id in row.ids and not self.items[key].isExpanded() and (not parent or parent.isExpanded()):
                self.setCurrentItem(self.items[key], 0, QItemSelectionModel.SelectionFlag.ClearAndSelect)
                return

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (row := self.rows.get(self.indexAt(event.pos()).data(_KEY))):
            QToolTip.showText(event.globalPos(), plain_tip(describe(row)), self)
            return True
        return super().viewportEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._just_ticked = False
        super().mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and (item := self.currentItem()):
            self.chosen.emit(self.rows[item.data(0, _KEY)])
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.rows:
            with QPainter(self.viewport()) as painter:
                painter.setPen(theme.colour("muted"))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(20, 0, -20, 0), flags, self.empty_text)

    def drawRow(self, painter: QPainter, options: QStyleOptionViewItem, index: Index) -> None:
        """One band across the row, where the style would paint the indent and the item apart."""
        if self.selectionModel().isSelected(index):
            painter.fillRect(options.rect, QColor(theme.current().selection))
        super().drawRow(painter, options, index)
        if self.hasFocus() and index == self.currentIndex():
            painter.fillRect(QRect(0, options.rect.top(), 2, options.rect.height()), theme.colour("accent"))

    def _item(self, row: LibraryRow) -> QTreeWidgetItem:
        item = QTreeWidgetItem(
            [", ".join(filter(None, (row.title, row.figure, row.tail, row.detail, row.trouble)))]
        )
        item.setData(0, _KEY, row.key)
        item.setCheckState(0, _STATE.Unchecked)
        self.rows[row.key], self.items[row.key] = row, item
        item.addChildren([self._item(child) for child in row.children])
        return item

    def _tick(self, item: QTreeWidgetItem) -> None:
        self._just_ticked = True
        self.ticked.emit(self.rows[item.data(0, _KEY)], item.checkState(0) == _STATE.Checked)

    def _click(self, item: QTreeWidgetItem) -> None:
        if not self._just_ticked and len(self.selectedItems()) == 1:
            self.chosen.emit(self.rows[item.data(0, _KEY)])


class _RowPainter(QStyledItemDelegate):
    def __init__(self, view: LibraryList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(100, 2 * self._view.fontMetrics().height() + 10)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view, colours = self._view, theme.current()
        row = view.rows[index.data(_KEY)]
        self.initStyleOption(option, index)
        box = view.style().subElementRect(QStyle.SubElement.SE_ItemViewItemText, option, view)
        option.text = ""
        view.style().drawControl(QStyle.ControlElement.CE_ItemViewItem, option, painter, view)
        line_px = view.fontMetrics().height()
        upper = QRect(box.left() + 4, option.rect.top() + 5, option.rect.right() - box.left() - 14, line_px)
        lower = upper.translated(0, line_px)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if (
            slot := next((s for i in row.ids if (s := view.ticks.colour_of(i)) is not None), None)
        ) is not None:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour(slot))
            painter.drawEllipse(
                QPointF(upper.left() + line_px * 0.3, upper.center().y() + 1), *[line_px * 0.3] * 2
            )
            upper.setLeft(upper.left() + round(line_px * 0.9))
        font = QFont(view.font())
        painter.setFont(font)
        title = "★ " * (view.baseline_id in row.ids) + row.title
        _draw_pair(
            painter, upper, (title, colours.text), (row.figure, colours.text), Qt.TextElideMode.ElideMiddle
        )
        font.setPointSizeF(font.pointSizeF() * 0.88)
        painter.setFont(font)
        detail = "not in the library · " * (row.ids[0] in view.visitor_ids) + row.detail
        colour = colours.of(row.trouble_role) if row.trouble else colours.muted
        _draw_pair(
            painter,
            lower,
            (detail, colours.muted),
            (row.trouble or row.tail, colour),
            Qt.TextElideMode.ElideRight,
        )
        painter.restore()


def _draw_pair(
    painter: QPainter, box: QRect, left: tuple[str, str], right: tuple[str, str], cut: Qt.TextElideMode
) -> None:
    """Two texts with their colours. The left one gives way."""
    metrics, middle = painter.fontMetrics(), Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
    painter.setPen(QColor(right[1]))
    painter.drawText(box, Qt.AlignmentFlag.AlignRight | middle, right[0])
    room_px = box.width() - metrics.horizontalAdvance(right[0]) - 8 * bool(right[0])
    painter.setPen(QColor(left[1]))
    painter.drawText(box, middle, metrics.elidedText(left[0], cut, room_px))
