"""The scenario's items in brief. The URL bar and the form edit the selected one."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget

from ....engine.model.units import format_share
from ...runtime.shared_draft import SharedDraft
from ...state.editing.items import Item
from .editable_list import MOST_ROWS_SHOWN, EditableList


class RequestList(EditableList):
    def __init__(self, shared: SharedDraft) -> None:
        view = QListWidget()
        super().__init__(view, "request", self._add, self._remove)
        self._shared, self._draft = shared, shared.draft
        self._items: list[Item] = []
        self._lines: list[str] = []
        self.list = view
        view.setAccessibleName("Requests of the mix")
        view.setToolTip("The URL bar, headers, body and checks are those of the selected request.")
        view.setUniformItemSizes(True)
        view.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # paths differ at their ends
        view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        view.currentRowChanged.connect(lambda row: shared.select(self._items[max(row, 0)]))

    def fill(self) -> None:
        tree = self._draft.items
        self._items = [
            item for item in tree if item is not tree.defaults or item is tree.selected or not tree.is_plain
        ]
        shares = tree.shares()

        def line(item: Item) -> str:
            if item.kind in ("request", "journey"):
                return f"{format_share(shares.get(item))}   {tree.title(item)}"
            return f"        › {tree.title(item)}" if item.kind == "step" else tree.whole_title(item)

        lines = list(map(line, self._items))
        self.list.blockSignals(True)
        if lines != self._lines:
            self.list.clear()
            self.list.addItems(lines)
            self._lines = lines
        self.list.setCurrentRow(self._items.index(tree.selected))
        self.list.blockSignals(False)
        self.list.setFixedHeight(min(len(lines), MOST_ROWS_SHOWN) * self.list.sizeHintForRow(0) + 8)
        self.remove.setEnabled(tree.can_remove())

    def _add(self) -> None:
        """A copy of the selected request, as most of a mix shares its host and headers."""
        tree = self._draft.items
        if tree.selected.kind == "request":
            tree.duplicate()
            tree.selected.table["name"] = None
        else:
            tree.add("request")
        self._shared.note_change()

    def _remove(self) -> None:
        self._draft.items.remove()
        self._shared.note_change()
