"""Gets results out: files, reports and the clipboard."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QGuiApplication

from ...engine.model.errors import InputError, LoadlensError
from ...engine.model.run.run import Run
from ...engine.model.scenario.secrets import split_secrets
from ...engine.store.library import Library
from ...engine.store.run_file import open_run
from ...engine.store.schema import SUFFIX
from ..dialogs.waiting import Waiting

if TYPE_CHECKING:
    from ..window.main_window import MainWindow


class Exporter:
    def __init__(self, window: "MainWindow") -> None:
        self._window = window

    def export(self, runs: Sequence[Run], key: str) -> None:
        """Several runs go into a folder."""
        from ...engine.formats.exports.exporting import FORMATS, export_run, export_trials

        label, suffix = FORMATS[key]
        if len(runs) > 1:
            if folder := self._window.files.folder(f"Folder for {len(runs)} runs"):
                self._write(folder, lambda: export_trials(runs, key, folder))
        elif path := self._window.files.to_save(label, runs[0].info.title, suffix):
            self._write(path, lambda: export_run(runs[0], key, path))

    def report(self, sets: Sequence[Sequence[Run]]) -> None:
        name = " vs ".join(runs[0].info.title for runs in sets[:3])
        if not (path := self._window.files.to_save("HTML report", name, ".html")):
            return

        def write() -> None:
            from ...engine.formats.report.html_report import write_report

            write_report(path, sets)

        self._write(path, write)

    def copy_command(self) -> None:
        from ...engine.formats.commands.command_line import command_line

        if not (scenario := self._window.editor.scenario()):
            return
        try:
            QGuiApplication.clipboard().setText(command_line(scenario))
        except InputError as error:
            self._window.notices.post(error.reason, ("Save as a file…", self._window.editor.save))
            return
        left_out = " Secrets were left out." * bool(split_secrets(scenario)[1])
        self._window.notices.post(f"Copied the command line.{left_out}")

    def rescue(self, runs: Sequence[Run]) -> bool:
        """Saves runs that exist only in memory. Returns whether all are now safe."""
        window = self._window
        if len(runs) == 1:
            paths = [window.files.to_save("Save the run", runs[0].info.title, SUFFIX)]
        else:
            folder = window.files.folder(f"Folder for {len(runs)} runs")
            paths = [folder and Library(folder).path_for(run.info) for run in runs]
        for run, path in zip(runs, paths, strict=True):
            if not path:
                return False
            try:
                run.data.save_as(path)
                window.runs.swap_in(open_run(path))
            except LoadlensError as error:
                window.notices.post(str(error), error=True)
                return False
            window.preferences.remember_file(path)
            window.notices.post(f"Saved {path}", topic="saved")
        return True

    def _write(self, path: Path, work: Callable[[], object]) -> None:
        notices = self._window.notices
        show = ("Open", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(path)))
        actions = [show] if path.suffix == ".html" else []
        dialog = Waiting(self._window, f"Writing {path.name}")
        dialog.refuse_button.setText("Stop waiting")
        dialog.begin(
            work,
            lambda _: notices.post(f"Saved {path}", *actions, topic="saved"),
            lambda why: notices.post(why, error=True),
        )
