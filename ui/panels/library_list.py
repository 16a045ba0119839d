"""The list of runs: a tick box, a colour, a name and a line of detail for each."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFont, QMouseEvent, QPainter
from PySide6.QtWidgets import QFrame, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTreeWidgetItem

from ..look import theme
from ..state.library_rows import LibraryRow
from ..state.ticks import Ticks
from ..widgets.table import Index
from .row_tree import RowTree

_STATE = Qt.CheckState


class LibraryList(RowTree):
    ticked = Signal(object, bool)  # a LibraryRow

    def __init__(self, ticks: Ticks) -> None:
        super().__init__()
        self.ticks = ticks
        self.visitor_ids: set[str] = set()
        self._just_ticked = False
        self.setHeaderHidden(True)
        self.setObjectName("library")
        self.setAccessibleName("Saved runs")
        self.setAccessibleDescription("Enter shows a run. Space ticks it for comparison.")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(_RowPainter(self))
        self.itemChanged.connect(self._tick)
        self.itemClicked.connect(self._click)

    def show_rows(self, rows: Sequence[LibraryRow]) -> None:
        self.setRootIsDecorated(any(row.children for row in rows))
        super().show_rows(rows)
        self.show_ticks()

    def texts_of(self, row: LibraryRow) -> list[str]:
        """For screen readers: the row is painted by hand."""
        return [", ".join(filter(None, (row.title, row.figure, row.tail, row.detail, row.trouble)))]

    def show_ticks(self) -> None:
        ticked = {run_id for _, ids in self.ticks.sets for run_id in ids}
        self.blockSignals(True)
        for key, row in self.rows.items():
            count = len(ticked.intersection(row.ids))
            state = _STATE.Checked if count == len(row.entries) else _STATE.PartiallyChecked
            self.items[key].setCheckState(0, state if count else _STATE.Unchecked)
        self.blockSignals(False)
        self.viewport().update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._just_ticked = False
        super().mousePressEvent(event)

    def drawRow(self, painter: QPainter, options: QStyleOptionViewItem, index: Index) -> None:
        """One band across the row, where the style would paint the indent and the item apart."""
        if self.selectionModel().isSelected(index):
            painter.fillRect(options.rect, QColor(theme.current().selection))
        super().drawRow(painter, options, index)
        if self.hasFocus() and index == self.currentIndex():
            painter.fillRect(QRect(0, options.rect.top(), 2, options.rect.height()), theme.colour("accent"))

    def _tick(self, item: QTreeWidgetItem) -> None:
        self._just_ticked = True
        self.ticked.emit(self.row_of(item), item.checkState(0) == _STATE.Checked)

    def _click(self, item: QTreeWidgetItem) -> None:
        if not self._just_ticked and len(self.selectedItems()) == 1:
            self.chosen.emit(self.row_of(item))


class _RowPainter(QStyledItemDelegate):
    def __init__(self, view: LibraryList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(100, 2 * self._view.fontMetrics().height() + 10)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view, colours = self._view, theme.current()
        row = view.row_at(index)
        self.initStyleOption(option, index)
        box = view.style().subElementRect(QStyle.SubElement.SE_ItemViewItemText, option, view)
        option.text = ""
        view.style().drawControl(QStyle.ControlElement.CE_ItemViewItem, option, painter, view)
        line_px = view.fontMetrics().height()
        upper = QRect(box.left() + 4, option.rect.top() + 5, option.rect.right() - box.left() - 14, line_px)
        lower = upper.translated(0, line_px)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        slots = (slot for slot in map(view.ticks.colour_of, row.ids) if slot is not None)
        if (slot := next(slots, None)) is not None:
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
