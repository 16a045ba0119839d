"""The library: a search field, the list of runs, and word of files that could not be read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QMenu, QToolButton, QVBoxLayout, QWidget

from ...engine.analysis.listing import search_answer
from ...engine.model.run.capacity_range import CapacityRange
from ...engine.model.run.run import Run
from ...engine.store.library import Entry
from ..dialogs.dialog import Dialog
from ..look.icons import set_icon
from ..runtime.background import Latest
from ..runtime.run_shelf import RunShelf
from ..state.library_rows import SEARCH_TIP, LibraryRow, rows_of
from ..state.ticks import Ticks
from ..widgets.controls import code_view, icon_button
from .library_list import LibraryList


class StandIn(Protocol):
    search: QLineEdit

    def selected_rows(self) -> list[LibraryRow]: ...


class LibraryPanel(QWidget):
    """`menu` and `commands` are filled by whoever acts on the selected runs."""

    changed = Signal()  # the runs listed, or those selected
    listed = Signal()  # `rows` is new
    page_asked = Signal()

    def __init__(self, shelf: RunShelf) -> None:
        super().__init__()
        self._shelf, self._reading = shelf, Latest(self)
        self.rows: list[LibraryRow] = []
        self.commands: Mapping[str, QAction] = {}
        self._answers: dict[tuple[str, ...], CapacityRange | None] = {}  # of searches that had to be read
        self._stand_in: StandIn | None = None
        self.search = QLineEdit(placeholderText="Search the library", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the library")
        self.search.setToolTip(SEARCH_TIP)
        lens = self.search.addAction("Search")
        set_icon(lens, "search")
        self.search.addAction(lens, QLineEdit.ActionPosition.LeadingPosition)
        self.search.textChanged.connect(self._fill)
        self.list = LibraryList(Ticks())
        self.menu = QMenu(self)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.list.customContextMenuRequested.connect(lambda at: self.menu.popup(self.list.mapToGlobal(at)))
        more = icon_button("more", "What to do with the selected runs", None)
        more.clicked.connect(lambda: self.menu.popup(more.mapToGlobal(more.rect().bottomLeft())))
        self.unreadable = QToolButton()
        self.unreadable.setObjectName("unreadable")
        self.unreadable.clicked.connect(self.show_problems)
        top = QHBoxLayout()
        top.setContentsMargins(12, 8, 6, 0)
        top.setSpacing(0)
        top.addWidget(self.search, 1)
        top.addWidget(icon_button("table", "All runs as a table (Ctrl+6)", self.page_asked.emit))
        top.addWidget(more)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(6)
        column.addLayout(top)
        column.addWidget(self.list, 1)
        column.addWidget(self.unreadable)
        shelf.changed.connect(self._relist)
        shelf.changed.connect(self.changed)
        self.list.itemSelectionChanged.connect(self.changed)
        self._relist()

    @property
    def search_in_view(self) -> QLineEdit:
        return (self._stand_in or self).search

    def give_way_to(self, page: StandIn | None) -> None:
        """While the full table is in view, the menu acts on its selection, and there is no second one."""
        self._stand_in = page
        self.setHidden(bool(page))

    @property
    def folder(self) -> Path:
        return self._shelf.library.folder

    def selected(self) -> list[Entry]:
        rows = (self._stand_in or self.list).selected_rows()
        return list({entry.info.id: entry for row in rows for entry in row.entries}.values())

    def opened(self) -> list[Run]:
        return [self._shelf.open(entry) for entry in self.selected()]

    def own(self) -> list[Entry]:
        """The selected runs that may be changed: other people's files and live runs may not."""
        visitors = self._shelf.visitor_ids
        return [e for e in self.selected() if e.info.id not in visitors and e.info.status != "running"]

    def visitors(self) -> list[Run]:
        shelf = self._shelf
        return [shelf.open(entry) for entry in self.selected() if entry.info.id in shelf.visitor_ids]

    def _relist(self) -> None:
        self.rows = rows_of(self._shelf.entries, self._answers, self.rows)
        self._fill()
        self.listed.emit()
        unread = [
            row for row in self.rows if row.is_search and not row.answer and row.ids not in self._answers
        ]
        if unread:
            self._reading.run(lambda: {row.ids: search_answer(row.entries) for row in unread}, self._answer)

    def _answer(self, answers: Mapping[tuple[str, ...], CapacityRange | None]) -> None:
        self._answers |= answers
        self._relist()

    def _fill(self) -> None:
        shelf, wanted = self._shelf, self.search.text()
        self.list.visitor_ids = shelf.visitor_ids
        self.list.empty_text = (
            "No run matches."
            if wanted
            else "Each run is saved here by itself. Tick two or more to compare them."
        )
        self.list.show_rows([row for row in self.rows if row.matches(wanted)])
        count = len(shelf.problems)
        self.unreadable.setText(f"{count} file{'s' * (count != 1)} could not be read…")
        self.unreadable.setVisible(bool(count))

    def show_problems(self) -> None:
        dialog = Dialog(
            self.window(), "Files that could not be read", "They are untouched. All other runs are listed."
        )
        dialog.body.addWidget(code_view("\n\n".join(self._shelf.problems), "Reasons"))
        dialog.resize(640, 320)
        dialog.ask()
