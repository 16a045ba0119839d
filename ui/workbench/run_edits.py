"""Takes runs out of the library, and puts them in."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QWidget

from ...engine.model.errors import LoadlensError
from ...engine.model.run.run import Run
from ...engine.store.library import Entry
from ...engine.store.run.run_file import open_run
from ..dialogs.waiting import Waiting
from ..panels.notices import Notices
from ..runtime.run_shelf import RunShelf


class RunEdits:
    def __init__(self, parent: QWidget, shelf: RunShelf, notices: Notices) -> None:
        self._parent, self._shelf, self._notices = parent, shelf, notices
        self.deleted: list[list[Path]] = []  # what each Undo brings back, latest last

    def delete(self, entries: Sequence[Entry], visitors: Sequence[Run]) -> None:
        """A file from elsewhere is only closed."""
        shelf = self._shelf
        gone = [run.info.id for run in visitors if run.path]
        trashed: list[Path] = []
        try:
            for entry in entries:
                trashed.append(shelf.library.delete(entry.path))
                gone.append(entry.info.id)
        except LoadlensError as error:
            self._notices.post(str(error), error=True)
        if trashed:
            self.deleted.append(trashed)  # before the menus are refreshed, or Ctrl+Z would stay off
            what = f"{len(trashed)} runs" if len(trashed) > 1 else entries[0].info.title
            self._notices.post(f"Deleted {what}.", ("Undo", self.undo), topic="deleted")
        shelf.release(*gone)

    def undo(self) -> None:
        self._notices.clear("deleted")
        for path in self.deleted.pop() if self.deleted else ():
            try:
                self._shelf.library.restore(path)
            except LoadlensError as error:
                self._notices.post(str(error), error=True)
        self._shelf.refresh()

    def add(self, runs: Sequence[Run]) -> None:
        shelf, notices = self._shelf, self._notices
        dialog = Waiting(self._parent, "Adding to the library")

        def copy() -> list[Run]:
            copies = []
            for number, run in enumerate(runs):
                dialog.report(number / len(runs))
                copies.append(open_run(shelf.library.add(run)))
            return copies

        notices.clear("visitors")
        dialog.begin(copy, lambda copies: shelf.swap_in(*copies), lambda why: notices.post(why, error=True))
