"""The requests of a mix. The URL bar and the form edit the selected one."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QListWidget

from ....engine.model.units import format_share
from ...state.draft import Draft
from .editable_list import MOST_ROWS_SHOWN, EditableList


class RequestList(EditableList):
    selected = Signal()

    def __init__(self, draft: Draft) -> None:
        view = QListWidget()
        super().__init__(view, "request", self._add, self._remove)
        self._draft = draft
        self.list = view
        self.list.setAccessibleName("Requests of the mix")
        self.list.setToolTip("The URL bar, headers, body and checks are those of the selected request.")
        self.list.currentRowChanged.connect(self._select)

    def fill(self) -> None:
        pairs = zip(self._draft.request_shares(), self._draft.request_titles(), strict=True)
        lines = [f"{format_share(share)}   {title}" for share, title in pairs]
        self.list.blockSignals(True)
        if lines != [self.list.item(row).text() for row in range(self.list.count())]:
            self.list.clear()
            self.list.addItems(lines)
        self.list.setCurrentRow(self._draft.selected)
        self.list.blockSignals(False)
        self.list.setFixedHeight(min(len(lines), MOST_ROWS_SHOWN) * self.list.sizeHintForRow(0) + 8)
        self.remove.setEnabled(len(lines) > 1)

    def _select(self, row: int) -> None:
        self._draft.selected = max(row, 0)
        self.selected.emit()

    def _add(self) -> None:
        self._draft.add_request()
        self.selected.emit()

    def _remove(self) -> None:
        self._draft.remove_request()
        self.selected.emit()
