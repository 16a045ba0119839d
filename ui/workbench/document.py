"""The scenario's file: opening it, saving to it, and keeping up with changes that others make to it."""

from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from ...engine.model.errors import InputError, RunError
from ...engine.model.scenario.scenario import Scenario
from ...engine.model.scenario.secrets import split_secrets
from ...engine.store.scenario_file import ScenarioFile
from ..dialogs.changed_on_disk import ask_about_changes
from ..dialogs.files import FileChooser
from ..panels.notices import Notices
from .editor import Editor

_POLL_MS = 1000  # editors save by renaming, which a watch on the file would not survive
_PAUSE_MS = 400
_TOPIC = "file"


class Document(QObject):
    retitled = Signal(str, bool)  # the file's name, and whether the form has been edited since

    def __init__(self, parent: QWidget, editor: Editor, files: FileChooser, notices: Notices) -> None:
        super().__init__(parent)
        self._parent, self._editor, self._files, self._notices = parent, editor, files, notices
        self._file: ScenarioFile | None = None
        self._unedited: Scenario | None = None  # what the form held when it was last opened or saved
        self._seen: object = None  # the state on disk that was last looked at
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self.look_at_disk)
        editor.replaced.connect(lambda: self._use(None))
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._retitle)
        # Reading a large draft at each key would make typing stutter.
        editor.edited.connect(lambda: self._pause.start() if editor.shared.is_large else self._retitle())
        editor.reading.connect(self.look_at_disk)

    def open(self, path: Path) -> None:
        """Nothing is sent or started. Raises InputError."""
        self._load(ScenarioFile.read(path))
        self._editor.setup_asked.emit()
        if (items := self._editor.shared.draft.items).setup or items.journeys:
            self._editor.shared.page_asked.emit()

    def close(self) -> None:
        self._timer.stop()

    def save(self) -> None:
        if not (scenario := self._editor.scenario()):
            return
        if self._file:
            self._save_over(scenario)
        else:
            self.save_as()

    def save_as(self) -> None:
        if not (scenario := self._editor.scenario()):
            return
        file = self._file
        name = file.path.stem if file else scenario.name or "scenario"
        if not (path := self._files.to_save("Save the scenario", name, ".toml")):
            return
        if file and path.resolve() == file.path.resolve():
            self._save_over(scenario)
        else:
            self._write(ScenarioFile(path), scenario)

    def copy_command(self) -> None:
        from ...engine.formats.commands.command_line import command_line

        if not (scenario := self._editor.scenario()):
            return
        try:
            QGuiApplication.clipboard().setText(command_line(scenario))
        except InputError as error:
            self._notices.post(error.reason, ("Save as a file…", self.save))
            return
        left_out = " Secrets were left out." * bool(split_secrets(scenario)[1])
        self._notices.post(f"Copied the command line.{left_out}")

    def reload(self) -> None:
        if self._file:
            try:
                self._load(ScenarioFile.read(self._file.path))
                self._notices.post(f"Reloaded {self._file.path.name}, which changed on disk.", topic=_TOPIC)
            except InputError as error:
                self._notices.post(f"{error}. The form is as it was.", error=True, topic=_TOPIC)

    def look_at_disk(self) -> None:
        """A change there is taken over, unless the form has been edited too."""
        if not (file := self._file) or (stamp := _stamp(file.path)) == self._seen:
            return
        self._seen = stamp
        if not self._conflicts():
            self._notices.clear(_TOPIC)
        elif not self._edited():
            self.reload()
        else:
            text = f"{file.path.name} changed on disk, and the form has changes that are not saved."
            keep = ("Keep mine", lambda: None)
            self._notices.post(text, ("Reload", self.reload), keep, topic=_TOPIC)

    def _conflicts(self) -> bool:
        """Whether the file now says something else. New comments or layout are taken over, as the form has none."""
        assert self._file
        if not _stamp(self._file.path):
            return False
        try:
            now = ScenarioFile.read(self._file.path)
        except InputError:
            return True
        if now.scenario == self._file.scenario:
            self._file = now
        return self._file is not now

    def _save_over(self, scenario: Scenario) -> None:
        conflict, file = self._conflicts(), self._file  # in this order: looking may take over new comments
        assert file
        if not conflict:
            self._write(file, scenario)
            return
        answer = ask_about_changes(self._parent, file.path.name)
        if answer == "reload":
            self.reload()
        elif answer == "elsewhere":
            self.save_as()
        elif answer == "overwrite":
            try:
                self._write(ScenarioFile.read(file.path), scenario)
            except InputError:
                self._write(file, scenario)

    def _write(self, file: ScenarioFile, scenario: Scenario) -> None:
        try:
            saved = file.write(scenario)
        except (InputError, RunError) as error:
            self._notices.post(str(error), ("Save elsewhere…", self.save_as), error=True, topic=_TOPIC)
            return
        self._use(saved)
        self._files.remember(saved.path)
        name, secrets = saved.path.name, split_secrets(scenario)[1]
        if saved.holds_secrets:
            text = f"Saved {name}. It holds secrets in plain text, as it did when it was opened."
        elif secrets:
            text = f"Saved {name} without its secrets ({', '.join(secrets)}). A run of it asks for them."
        else:
            text = f"Saved {name}."
        self._notices.post(text, topic=_TOPIC)

    def _load(self, file: ScenarioFile) -> None:
        assert file.scenario
        self._editor.replace(file.scenario)
        self._use(file)

    def _use(self, file: ScenarioFile | None) -> None:
        self._file, self._unedited = file, self._editor.as_typed()
        self._editor.shared.folder = file.path.absolute().parent if file else None
        self._notices.clear(_TOPIC)
        self._retitle()
        if file:
            self._seen = _stamp(file.path)
            self._timer.start()
        else:
            self._timer.stop()

    def _edited(self) -> bool:
        return self._editor.as_typed() != self._unedited

    def _retitle(self) -> None:
        self.retitled.emit(*((self._file.path.name, self._edited()) if self._file else ("", False)))


def _stamp(path: Path) -> object:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns
