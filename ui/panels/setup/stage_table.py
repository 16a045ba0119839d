"""Edits the stages of a load."""

from dataclasses import astuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from ...state.draft import Draft, StageRow
from .editable_list import MOST_ROWS_SHOWN, EditableList


class StageTable(EditableList):
    edited = Signal()

    def __init__(self, draft: Draft) -> None:
        table = QTableWidget(0, 4)
        super().__init__(table, "stage", self._add, self._remove)
        self._draft = draft
        self.table = table
        table.setAccessibleName("Stages")
        table.setTabKeyNavigation(False)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        table.itemChanged.connect(self._store)

    def fill(self) -> None:
        table, stages, closed = self.table, self._draft.stages, self._draft.loop == "closed"
        table.blockSignals(True)
        table.setHorizontalHeaderLabels(["Users" if closed else "Rate", "Time", "Arrival", "Name"])
        table.setColumnHidden(2, closed)
        table.setRowCount(len(stages))
        for row, stage in enumerate(stages):
            for column, text in enumerate(astuple(stage)):
                table.setItem(row, column, QTableWidgetItem(text))
        table.blockSignals(False)
        rows_px = min(len(stages), MOST_ROWS_SHOWN) * table.verticalHeader().defaultSectionSize()
        table.setFixedHeight(table.horizontalHeader().sizeHint().height() + rows_px + 4)
        self.remove.setEnabled(len(stages) > 1)

    def _store(self, item: QTableWidgetItem) -> None:
        cells = list(astuple(self._draft.stages[item.row()]))
        cells[item.column()] = item.text()
        self._draft.stages[item.row()] = StageRow(*cells)
        self.edited.emit()

    def _current(self) -> int:
        row = self.table.currentRow()
        return row if row >= 0 else len(self._draft.stages) - 1

    def _add(self) -> None:
        row = self._current()
        before = self._draft.stages[row]
        self._draft.stages.insert(row + 1, StageRow(before.load.rpartition(":")[2], before.duration))
        self.fill()
        self.table.setCurrentCell(row + 1, 0)
        self.edited.emit()

    def _remove(self) -> None:
        del self._draft.stages[self._current()]
        self.fill()
        self.edited.emit()
