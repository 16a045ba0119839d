"""The scenario as a tree: its sections, their items, and each journey's steps."""

from typing import Any, NamedTuple

from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import (
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
)
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from ....engine.model.units import format_share
from ...look import theme
from ...runtime.shared_draft import SharedDraft
from ...state.editing.items import Destination, Item
from ...widgets.controls import plain_tip

Index = QModelIndex | QPersistentModelIndex

_HEADINGS: dict[Destination, tuple[str, str]] = {
    "setup": ("Set-up", "Sent in order before the load, such as a login. It is not measured."),
    "request": ("Requests", "Each arrival sends one request or starts one journey, by their shares."),
    "journey": ("Journeys", "Steps that follow each other, and can pass values on."),
}
_INDENT_PX = 14


class TreeRow(NamedTuple):
    section: Destination
    item: Item | None = None  # None for the section's heading


class _Rows(QAbstractListModel):
    def __init__(self, shared: SharedDraft) -> None:
        super().__init__()
        self.draft = shared.draft
        self.rows: list[TreeRow] = []
        self.shares: dict[Item, float] = {}
        self.faults: dict[Item | None, str] = {}

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.rows)

    def flags(self, index: Index) -> Qt.ItemFlag:
        if not index.isValid() or not self.rows[index.row()].item:
            return Qt.ItemFlag.ItemIsDropEnabled
        return super().flags(index) | Qt.ItemFlag.ItemIsDragEnabled

    def supportedDropActions(self) -> Qt.DropAction:
        return Qt.DropAction.MoveAction

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        (section, item), tree = self.rows[index.row()], self.draft.items
        if role == Qt.ItemDataRole.DisplayRole:
            return tree.title(item) if item else _HEADINGS[section][0]
        if role not in (Qt.ItemDataRole.ToolTipRole, Qt.ItemDataRole.AccessibleDescriptionRole):
            return None
        lines = [tree.whole_title(item), self.faults.get(item, "")] if item else [_HEADINGS[section][1]]
        if item and item.is_sent and item.table.get("name"):
            lines.insert(1, f"{tree.method(item)} {tree.path(item)[:300]}")
        if item and item in self.shares:
            lines.append(f"{format_share(self.shares[item])} of the arrivals")
        text = "\n".join(filter(None, lines))
        return plain_tip(text) if role == Qt.ItemDataRole.ToolTipRole else text


class _RowPainter(QStyledItemDelegate):
    def __init__(self, view: QListView, rows: _Rows) -> None:
        super().__init__(view)
        self._view, self._rows = view, rows

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(1, self._view.fontMetrics().height() + 10)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        box, state = option.rect, option.state  # pyright: ignore[reportAttributeAccessIssue]
        item, tree = self._rows.rows[index.row()].item, self._rows.draft.items
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        area = box.adjusted(6, 0, -6, 0)

        def write(
            text: str, colour: Any, size: float = 1, *, bold: bool = False, right: bool = False
        ) -> None:
            """And takes its room out of the area."""
            painter.setFont(theme.font(size, bold=bold))
            painter.setPen(theme.colour(colour))
            if text.startswith("/"):  # paths differ at their ends, before any query
                path, mark, query = text.partition("?")
                start = painter.fontMetrics().elidedText(
                    path[-300:], Qt.TextElideMode.ElideLeft, area.width() - 16 * bool(mark)
                )
                text = start + mark + query
            text = painter.fontMetrics().elidedText(text[:300], Qt.TextElideMode.ElideRight, area.width())
            side = Qt.AlignmentFlag.AlignRight if right else Qt.AlignmentFlag.AlignLeft
            painter.drawText(area, side | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, text)
            taken = painter.fontMetrics().horizontalAdvance(text) + 6
            area.adjust(0 if right else taken, 0, -taken if right else 0, 0)

        if not item:
            area.adjust(0, 5, 0, 0)
            write("+", "accent", 1.15, right=True)
            write(index.data(), "muted", 0.9, bold=True)
            painter.setPen(theme.colour("border"))
            painter.drawLine(area.left(), area.center().y() + 1, area.right(), area.center().y() + 1)
        else:
            if state & QStyle.StateFlag.State_Selected:
                focused = self._view.hasFocus()
                painter.setPen(QPen(theme.colour("accent"), 1) if focused else QPen(Qt.PenStyle.NoPen))
                painter.setBrush(theme.colour("accent", 0.16))
                painter.drawRoundedRect(box.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)
            if item.kind == "step":
                painter.setPen(theme.colour("faint", 0.6))
                painter.drawLine(area.left() + 4, box.top(), area.left() + 4, box.bottom() + 1)
                area.adjust(_INDENT_PX, 0, 0, 0)
            if item in self._rows.faults:
                write("!", "failure", bold=True, right=True)
            if item in self._rows.shares and len(self._rows.shares) > 1:
                write(format_share(self._rows.shares[item]), "muted", 0.9, right=True)
            if item.is_sent:
                write(tree.method(item)[:7], "muted", 0.8, bold=True)
            title = tree.short_title(item)
            write(title, "failure" if item in self._rows.faults else "text", bold=item.kind == "journey")
        painter.restore()


class ItemList(QListView):
    add_asked = Signal(str)  # a section
    dropped = Signal(object, object)  # where the selected item is to go, and before which

    def __init__(self, shared: SharedDraft) -> None:
        super().__init__()
        self._shared, self._model = shared, _Rows(shared)
        self._sought, self._filling = "", False
        self._drop_y: int | None = None
        self.setObjectName("items")
        self.setAccessibleName("Items of the scenario")
        self.setModel(self._model)
        self.setItemDelegate(_RowPainter(self, self._model))
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setDragDropMode(QListView.DragDropMode.InternalMove)
        self.setDropIndicatorShown(False)
        self.selectionModel().currentChanged.connect(self._select)
        shared.changed.connect(self.fill)
        shared.typed.connect(self._follow)
        shared.judged.connect(self._mark)

    @property
    def rows(self) -> list[TreeRow]:
        return self._model.rows

    def seek(self, text: str) -> None:
        """Lists only the requests whose name, method or URL holds each word."""
        self._sought = text
        self.fill()

    def fill(self) -> None:
        tree, words = self._shared.draft.items, self._sought.casefold().split()

        def is_sought(item: Item) -> bool:
            text = f"{tree.title(item)} {tree.method(item)} {item.table.get('url')}".casefold()
            return item is tree.selected or all(word in text for word in words)

        rows = [TreeRow("setup", tree.defaults), TreeRow("setup"), *(TreeRow("setup", x) for x in tree.setup)]
        requests = filter(is_sought, tree.requests) if words else tree.requests
        rows += (TreeRow("request"), *(TreeRow("request", item) for item in requests), TreeRow("journey"))
        for journey in tree.journeys:
            rows += (TreeRow("journey", journey), *(TreeRow(journey, step) for step in journey.steps))
        self._filling = True
        if rows != self.rows:
            top = self.verticalScrollBar().value()
            self._model.beginResetModel()
            self._model.rows = rows
            self._model.endResetModel()
            self.doItemsLayout()
            self.verticalScrollBar().setValue(top)
        self.setCurrentIndex(self._model.index([row.item for row in rows].index(tree.selected)))
        self._filling = False
        self._follow("request.weight")

    def drop_place(self, point: QPoint) -> tuple[Destination, Item | None, int] | None:
        """Where the selected item would go from here, before which item, and the height of that gap."""
        index, moved = self.indexAt(point), self._shared.draft.items.selected
        below_all = not index.isValid()
        index = self._model.index(len(self.rows) - 1) if below_all else index
        box = self.visualRect(index)
        gap = index.row() + (point.y() > box.center().y() or not self.rows[index.row()].item)
        y = box.top() if gap == index.row() else box.bottom() + 1
        if gap < 2 or moved.kind == "defaults":
            return None
        (section, above), after = self.rows[gap - 1], self.rows[gap].item if gap < len(self.rows) else None
        if moved.kind == "journey" or below_all:
            fits = section not in ("setup", "request") and not (after and after.kind == "step")
            return ("journey", after, y) if fits else None
        return (above if above and above.kind == "journey" else section), after, y

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if not index.isValid():
            self.setFocus()
        elif (row := self.rows[index.row()]).item:
            super().mousePressEvent(event)
        elif (
            event.button() == Qt.MouseButton.LeftButton
            and event.position().x() > self.viewport().width() - 30
        ):
            self.add_asked.emit(row.section)

    def dragMoveEvent(self, e: QDragMoveEvent) -> None:
        super().dragMoveEvent(e)  # scrolls at the edges
        place = self.drop_place(e.position().toPoint())
        e.setAccepted(bool(place))
        self._show_gap(place[2] if place else None)

    def dragLeaveEvent(self, e: QDragLeaveEvent) -> None:
        super().dragLeaveEvent(e)
        self._show_gap(None)

    def dropEvent(self, e: QDropEvent) -> None:
        self._show_gap(None)
        self.stopAutoScroll()
        self.setState(QListView.State.NoState)
        if place := self.drop_place(e.position().toPoint()):
            e.accept()
            self.dropped.emit(*place[:2])

    def paintEvent(self, e: QPaintEvent) -> None:
        super().paintEvent(e)
        if self._drop_y is not None:
            with QPainter(self.viewport()) as painter:
                painter.fillRect(
                    QRect(4, self._drop_y - 1, self.viewport().width() - 8, 2), theme.colour("accent")
                )

    def _show_gap(self, y: int | None) -> None:
        self._drop_y = y
        self.viewport().update()

    def _select(self, index: QModelIndex) -> None:
        if not self._filling and index.isValid() and (item := self.rows[index.row()].item):
            self._shared.select(item)

    def _follow(self, key: str) -> None:
        if key.endswith(".weight"):
            self._model.shares = self._shared.draft.items.shares()
        self.viewport().update()

    def _mark(self) -> None:
        self._model.faults = {each.item: each.error.reason for each in reversed(self._shared.problems)}
        self.viewport().update()
