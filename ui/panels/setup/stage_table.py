"""Edits the stages of a load."""

from dataclasses import astuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QHeaderView, QTableWidget, QTableWidgetItem, QVBoxLayout, QWidget

from ...state.draft import Draft, StageRow
from ..controls import icon_button

_MOST_ROWS_SHOWN = 6


class StageTable(QWidget):
    edited = Signal()

    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self._draft = draft
        self.table = table = QTableWidget(0, 4)
        table.setAccessibleName("Stages")
        table.setTabKeyNavigation(False)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        table.itemChanged.connect(self._store)
        self.add = icon_button("add", "Add a stage", self._add, labelled=True)
        self.remove = icon_button("remove", "Remove", self._remove, labelled=True)
        buttons = QHBoxLayout()
        buttons.addWidget(self.add)
        buttons.addWidget(self.remove)
        buttons.addStretch()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addWidget(table)
        column.addLayout(buttons)
        self.setFocusProxy(table)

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
        rows_px = min(len(stages), _MOST_ROWS_SHOWN) * table.verticalHeader().defaultSectionSize()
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
