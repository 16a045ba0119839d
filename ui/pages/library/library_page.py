"""Every run in a table, under the filters that narrow it."""

from datetime import date
from typing import get_args

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QFrame, QHBoxLayout, QLineEdit, QPushButton, QVBoxLayout, QWidget

from ...state.library_rows import SEARCH_TIP, LibraryRow
from ...state.library_table import LibraryFilter, Period, Result, Workload, workloads_of
from ...widgets.card import CutLabel, link_button
from ...widgets.controls import choice_box
from ...widgets.grid import GAP_PX
from ..shell import Shell
from .run_table import RunTable

_ALL = "All requests and loads"
_BUTTONS = {
    "Compare": "Compare the selected runs",
    "Pin": "Pin as baseline",
    "Note…": "Rename, tag or note",
}


class LibraryPage(QWidget):
    """`buttons` finds each by its label."""

    search_asked = Signal(str)  # the batch of a capacity search, to be shown

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell, self._panel = shell, shell.library
        self._workloads: list[Workload] = []
        self._stale = True
        self.search = QLineEdit(placeholderText="Name, note, commit or URL", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the library")
        self.search.setToolTip(SEARCH_TIP)
        self.workload = choice_box([(None, _ALL)])
        self.workload.setToolTip("Only runs with the same requests and load can be set against each other.")
        self.period = choice_box((each, each) for each in get_args(Period))
        self.period.setToolTip("A week starts on Monday.")
        self.result = choice_box((each, each) for each in get_args(Result))
        self.result.setToolTip(
            "A failure is an error, a requirement that was not met, or a run that broke off."
        )
        self.table = RunTable()
        self.count = CutLabel(style="quiet")
        self.reset = link_button("Show all", self._reset)
        self.unreadable = link_button("", self._panel.show_problems)
        self.buttons = {label: QPushButton(label) for label in ("Open", *_BUTTONS)}
        self._lay_out()
        self._connect()

    def selected_rows(self) -> list[LibraryRow]:
        return self.table.selected_rows()

    def showEvent(self, event: QShowEvent) -> None:
        self._panel.give_way_to(self)
        if self._stale:
            self._relist()
        if not self.selected_rows() and (run := self._shell.shown_run()):
            self.table.select_run(run.info.id)
        self._follow_selection()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._panel.give_way_to(None)

    def _lay_out(self) -> None:
        filters, foot = QHBoxLayout(), QHBoxLayout()
        filters.addWidget(self.search, 2)
        for box, name in (
            (self.workload, "Requests and load"),
            (self.period, "When"),
            (self.result, "Result"),
        ):
            box.setAccessibleName(name)
            if box is not self.workload:
                box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            filters.addWidget(box, 4 * (box is self.workload))
        foot.addWidget(self.count, 1)
        for widget in (self.reset, self.unreadable, *self.buttons.values()):
            foot.addWidget(widget)
        card = QFrame()
        card.setObjectName("card")
        inside = QVBoxLayout(card)
        inside.setContentsMargins(4, 4, 4, 4)
        inside.addWidget(self.table)
        column = QVBoxLayout(self)
        column.setContentsMargins(*[GAP_PX] * 4)
        column.setSpacing(GAP_PX)
        column.addLayout(filters)
        column.addWidget(card, 1)
        column.addLayout(foot)

    def _connect(self) -> None:
        panel, table = self._panel, self.table
        self.search.textChanged.connect(self._filter)
        for box in (self.workload, self.period, self.result):
            box.currentIndexChanged.connect(self._filter)
        self.buttons["Open"].clicked.connect(lambda: self._open(self.selected_rows()[0]))
        for label, command in _BUTTONS.items():
            self.buttons[label].clicked.connect(panel.commands[command].trigger)
            self.buttons[label].setToolTip(command)
        panel.commands["Pin as baseline"].triggered.connect(self._follow_selection)
        table.addAction(panel.commands["Delete"])
        table.chosen.connect(self._open)
        table.itemSelectionChanged.connect(self._follow_selection)
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        table.customContextMenuRequested.connect(
            lambda at: panel.menu.popup(table.viewport().mapToGlobal(at))
        )
        panel.listed.connect(self._relist)

    @property
    def _chosen(self) -> LibraryFilter:
        index = self.workload.currentIndex()
        workload = self._workloads[index - 1] if index > 0 else None
        return LibraryFilter(
            self.search.text(), workload, self.period.currentData(), self.result.currentData()
        )

    def _relist(self) -> None:
        self._stale = not self.isVisible()
        if self._stale:
            return
        chosen, box = self._chosen.workload, self.workload
        self._workloads = workloads_of(self._panel.rows)
        identities = [None, *(each.identity for each in self._workloads)]
        box.blockSignals(True)
        box.clear()
        box.addItems([_ALL, *(each.label for each in self._workloads)])
        box.setCurrentIndex(
            identities.index(chosen.identity) if chosen and chosen.identity in identities else 0
        )
        box.blockSignals(False)
        box.view().setMinimumWidth(min(box.view().sizeHintForColumn(0) + 30, 900))
        self.unreadable.setText(self._panel.unreadable.text())
        self.unreadable.setVisible(bool(self._shell.runs.problems))
        self._filter()

    def _filter(self) -> None:
        chosen, every = self._chosen, self._panel.rows
        rows = chosen.applied(every, date.today())
        shown, total = (sum(len(row.entries) for row in each) for each in (rows, every))
        self.count.setText(f"{shown:,} of " * (shown < total) + f"{total:,} run{'s' * (total != 1)}")
        self.reset.setVisible(chosen != LibraryFilter())
        self.table.empty_text = "No run matches." if every else "Each run is saved here by itself."
        self.table.show_rows(rows)

    def _reset(self) -> None:
        self.search.clear()
        for box in (self.workload, self.period, self.result):
            box.setCurrentIndex(0)

    def _follow_selection(self) -> None:
        self._panel.changed.emit()
        self.table.baseline_id = self._panel.list.baseline_id
        self.table.viewport().update()
        rows = self.selected_rows()
        for label, command in _BUTTONS.items():
            self.buttons[label].setEnabled(self._panel.commands[command].isEnabled())
        self.buttons["Pin"].setText(
            "Unpin" if any(self.table.baseline_id in row.ids for row in rows) else "Pin"
        )
        self.buttons["Open"].setEnabled(len(rows) == 1)

    def _open(self, row: LibraryRow) -> None:
        if row.is_search and row.info.batch:
            self.search_asked.emit(row.info.batch.id)
        else:
            self._panel.list.chosen.emit(row)
