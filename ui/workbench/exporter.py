"""Gets results out: files, reports and the clipboard."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QWidget

from ...engine.model.errors import LoadlensError
from ...engine.model.run.run import Run
from ...engine.store.library import Library
from ...engine.store.run.run_file import open_run
from ...engine.store.run.schema import SUFFIX
from ..dialogs.files import FileChooser
from ..dialogs.waiting import Waiting
from ..panels.notices import Notices
from ..runtime.desktop import open_on_desktop
from ..runtime.run_shelf import RunShelf


class Exporter:
    def __init__(self, parent: QWidget, shelf: RunShelf, files: FileChooser, notices: Notices) -> None:
        self._parent, self._shelf, self._files, self._notices = parent, shelf, files, notices

    def export(self, runs: Sequence[Run], key: str) -> None:
        """Several runs go into a folder."""
        from ...engine.formats.exports.exporting import FORMATS, export_run, export_trials

        label, suffix = FORMATS[key]
        if len(runs) > 1:
            if folder := self._files.folder(f"Folder for {len(runs)} runs"):
                self._write(folder, lambda: export_trials(runs, key, folder))
        elif path := self._files.to_save(label, runs[0].info.title, suffix):
            self._write(path, lambda: export_run(runs[0], key, path))

    def report(self, sets: Sequence[Sequence[Run]]) -> None:
        name = " vs ".join(runs[0].info.title for runs in sets[:3])
        if not (path := self._files.to_save("HTML report", name, ".html")):
            return
        entries = self._shelf.entries

        def write() -> None:
            from ...engine.formats.report.html_report import write_report

            write_report(path, sets, library=entries)

        self._write(path, write)

    def offer_rescue(self, why: str) -> None:
        count = len(self._shelf.unsaved())
        text = f"{f'{count} runs are' if count > 1 else 'The run is'} only in this window. {why}."
        self._notices.post(text, ("Save elsewhere…", self.rescue), error=True, topic="unsaved")

    def rescue(self) -> bool:
        """Saves the runs that exist only in memory. Returns whether all are safe."""
        runs = self._shelf.unsaved()
        if len(runs) == 1:
            paths = [self._files.to_save("Save the run", runs[0].info.title, SUFFIX)]
        else:
            folder = self._files.folder(f"Folder for {len(runs)} runs")
            paths = [folder and Library(folder).path_for(run.info) for run in runs]
        for run, path in zip(runs, paths, strict=True):
            if not path:
                return False
            try:
                run.data.save_as(path)
                self._shelf.swap_in(open_run(path))
            except LoadlensError as error:
                self._notices.post(str(error), error=True)
                return False
            self._files.remember(path)
            self._notices.post(f"Saved {path}", topic="saved")
        return True

    def _write(self, path: Path, work: Callable[[], object]) -> None:
        notices = self._notices
        show = ("Open", lambda: open_on_desktop(path))
        actions = [show] if path.suffix == ".html" else []
        dialog = Waiting(self._parent, f"Writing {path.name}", cancellable=False)
        dialog.begin(
            work,
            lambda _: notices.post(f"Saved {path}", *actions, topic="saved"),
            lambda why: notices.post(why, error=True),
        )
