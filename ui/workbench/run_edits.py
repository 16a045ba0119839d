"""What can be done to the runs selected in the library."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...engine.model.errors import LoadlensError
from ...engine.model.run.run import Run
from ...engine.store.library import Entry
from ...engine.store.run_file import edit_info, open_run
from ..dialogs.describe_run import DescribeRun
from ..dialogs.waiting import Waiting

if TYPE_CHECKING:
    from ..window.main_window import MainWindow


class RunEdits:
    def __init__(self, window: "MainWindow") -> None:
        self._window, self._shelf = window, window.runs
        self.deleted: list[list[Path]] = []  # what each Undo brings back, latest last

    def selected(self) -> list[Entry]:
        rows = self._window.library.list.selected_rows()
        return list({entry.info.id: entry for row in rows for entry in row.entries}.values())

    def saved(self) -> list[Entry]:
        """The selected runs that may be changed: other people's files and live runs may not."""
        visitors = self._shelf.visitor_ids
        return [e for e in self.selected() if e.info.id not in visitors and e.info.status != "running"]

    def visitors(self) -> list[Run]:
        shelf = self._shelf
        return [shelf.open(entry) for entry in self.selected() if entry.info.id in shelf.visitor_ids]

    def describe(self) -> None:
        if entries := self.saved():
            dialog = DescribeRun(self._window, entries[0].info, len(entries))
            if dialog.ask():
                self.change(entries, dialog.changes())

    def change(self, entries: Sequence[Entry], changes: dict[str, Any]) -> None:
        """`title` is the variant's name for a run that has one."""
        changed = []
        for entry in entries:
            names = {"title": "variant" if entry.info.variant else "name"}
            try:
                edit_info(entry.path, **{names.get(key, key): value for key, value in changes.items()})
                changed.append(open_run(entry.path))
            except LoadlensError as error:
                self._window.notices.post(str(error), error=True)
                break
        self._shelf.swap_in(*changed)

    def toggle_baseline(self) -> None:
        ids = [entry.info.id for entry in self.selected()]
        if ids:
            self._window.views.pin("" if self._window.preferences.baseline_id in ids else ids[-1])

    def delete(self) -> None:
        """A file from elsewhere is only closed."""
        shelf, entries = self._shelf, self.saved()
        gone = [run.info.id for run in self.visitors() if run.path]
        trashed: list[Path] = []
        try:
            for entry in entries:
                trashed.append(shelf.library.delete(entry.path))
                gone.append(entry.info.id)
        except LoadlensError as error:
            self._window.notices.post(str(error), error=True)
        shelf.release(*gone)
        if trashed:
            self.deleted.append(trashed)
            what = f"{len(trashed)} runs" if len(trashed) > 1 else entries[0].info.title
            self._window.notices.post(f"Deleted {what}.", ("Undo", self.undo), topic="deleted")

    def undo(self) -> None:
        self._window.notices.clear("deleted")
        for path in self.deleted.pop() if self.deleted else ():
            try:
                self._shelf.library.restore(path)
            except LoadlensError as error:
                self._window.notices.post(str(error), error=True)
        self._shelf.refresh()

    def add(self, runs: Sequence[Run]) -> None:
        shelf, notices = self._shelf, self._window.notices
        dialog = Waiting(self._window, "Adding to the library")

        def copy() -> list[Run]:
            copies = []
            for number, run in enumerate(runs):
                dialog.report(number / len(runs))
                copies.append(open_run(shelf.library.add(run)))
            return copies

        notices.clear("visitors")
        dialog.begin(copy, lambda copies: shelf.swap_in(*copies), lambda why: notices.post(why, error=True))
