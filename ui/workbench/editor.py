"""The scenario in the form: where it came from, and saving, replacing and remembering it."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from ...engine.model import limits
from ...engine.model.errors import InputError, RunError
from ...engine.model.scenario.scenario import Scenario
from ...engine.model.scenario.secrets import split_secrets
from ...engine.store.atomic import replacing
from ...engine.store.scenario_file import parse_scenario, read_scenario, scenario_text, write_scenario
from ...engine.store.user_files import read_bytes
from ..dialogs.consent import confirm_files
from ..state import fields
from ..state.draft import BLANK, Draft, locate
from ..state.pasted import needs_importing, with_load_of

if TYPE_CHECKING:
    from ...engine.formats.requests.request_lists import ListedRequest
    from ..window.main_window import MainWindow


class Editor(QObject):
    replaced = Signal()

    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self._draft = window, window.draft
        self.path: Path | None = None
        self._file_has_secrets = False
        self.previous: Draft | None = None
        window.form.edited.connect(self._note_edit)
        window.url_bar.edited.connect(window.form.note_edit)
        window.form.filled.connect(window.url_bar.fill)
        window.form.url_judged.connect(window.url_bar.judge)
        window.url_bar.url.pasted.connect(self.paste)
        with suppress(InputError):
            self._show(parse_scenario(window.preferences.scenario, Path.home()))

    def scenario(self) -> Scenario | None:
        """None after pointing at what is wrong."""
        typed = self._draft.text(fields.URL.key)
        if needs_importing(typed) and not self.paste(typed):
            return None
        try:
            return self._draft.scenario()
        except InputError as error:
            self.point_at(error)
            return None

    def point_at(self, error: InputError) -> None:
        self._window.show_setup()
        self._window.form.point_at(error)
        if locate(error)[0] == fields.URL.key:
            self._window.url_bar.url.setFocus()

    def replace(self, scenario: Scenario, path: Path | None = None) -> None:
        """What the form held can be brought back, so there is no need to ask."""
        if not path and self.holds(scenario):
            return
        self.previous = copy(self._draft)
        self.path = path
        self._file_has_secrets = bool(path and split_secrets(scenario)[1])
        self._show(scenario)

    def holds(self, scenario: Scenario) -> bool:
        try:
            return self._draft.unchecked() == scenario
        except InputError:
            return False

    def clear(self) -> None:
        self.replace(BLANK)
        self._window.show_setup()
        self._window.url_bar.url.setFocus()

    def bring_back(self) -> None:
        if self.previous:
            self._draft.swap(self.previous)
            self.path, self._file_has_secrets = None, False
            self._show(None)

    def open(self, path: Path) -> None:
        """Nothing is sent or started. Raises InputError."""
        self.replace(read_scenario(path), path)
        self._window.show_setup()

    def save(self, *, elsewhere: bool = False) -> None:
        window = self._window
        if not (scenario := self.scenario()):
            return
        path = self.path
        if elsewhere or not path:
            name = self.path.stem if self.path else scenario.name or "scenario"
            if not (path := window.files.to_save("Save the scenario", name, ".toml")):
                return
        secrets = split_secrets(scenario)[1]
        # A file that its author wrote with secrets keeps them. No other file gets any.
        same_file = self.path is not None and path.resolve() == self.path.resolve()
        keep = same_file and self._file_has_secrets
        try:
            backup = _write(scenario, path, keep_secrets=keep, same_file=same_file)
        except (InputError, RunError) as error:
            window.notices.post(
                str(error), ("Save elsewhere…", lambda: self.save(elsewhere=True)), error=True
            )
            return
        self.path, self._file_has_secrets = path, keep
        window.preferences.remember_file(path)
        self._show_title()
        if secrets and keep:
            text = f"Saved {path.name}. It holds secrets in plain text, as it did when it was opened."
        elif secrets:
            text = f"Saved {path.name} without its secrets ({', '.join(secrets)}). A run of it asks for them."
        else:
            text = f"Saved {path.name}."
        kept = f" Comments cannot be carried over, so the old text is in {backup.name}." if backup else ""
        window.notices.post(text + kept, topic="scenario")

    def remember(self) -> None:
        with suppress(InputError):  # then the last one that made sense is kept
            self._window.preferences.scenario = scenario_text(self._draft.scenario())

    def paste(self, text: str) -> bool:
        """Fills the form from a command or a list of URLs. Returns whether it did."""
        from ...engine.formats.commands.pasted import is_command, parse_command
        from ...engine.formats.requests.request_lists import parse_url_list

        window = self._window
        window.show_setup()
        try:
            if not is_command(text):
                return self.pick_requests(parse_url_list(text), "the pasted list")
            pasted = parse_command(text)
        except InputError as error:
            window.notices.post(f"That could not be pasted. {error}", error=True, topic="scenario")
            return False
        if pasted.files and not confirm_files(window, pasted.files):
            return False
        self.replace(self._with_load(pasted.scenario) if pasted.tool == "curl" else pasted.scenario)
        said = " ".join((f"Filled in from the {pasted.tool} command.", *pasted.notes))
        window.notices.post(said, ("Undo", self.bring_back), topic="scenario")
        return True

    def pick_requests(self, entries: Sequence["ListedRequest"], source: str) -> bool:
        from ...engine.formats.requests.request_lists import mix_of
        from ..dialogs.request_picker import RequestPicker

        picker = RequestPicker(self._window, entries, source)
        if not picker.ask():
            return False
        self.replace(self._with_load(mix_of(picker.picked())))
        self._window.show_setup()
        self._window.form.folds["Request mix"].header.setChecked(True)
        return True

    def _with_load(self, imported: Scenario) -> Scenario:
        try:
            return with_load_of(self._draft.unchecked(), imported)
        except InputError:
            return with_load_of(BLANK, imported)

    def _show(self, scenario: Scenario | None) -> None:
        if scenario:
            self._draft.replace(scenario)
        self._window.notices.clear("scenario")
        self._window.form.fill()
        self._show_title()
        self.replaced.emit()

    def _show_title(self) -> None:
        name = self.path.name.replace("[*]", "[*][*]") if self.path else ""
        self._window.setWindowTitle(f"{name}[*] – Loadlens" if name else "Loadlens[*]")
        self._window.setWindowModified(False)

    def _note_edit(self) -> None:
        self._window.setWindowModified(self.path is not None)


def _write(scenario: Scenario, path: Path, *, keep_secrets: bool, same_file: bool) -> Path | None:
    """Returns the copy that was made of a file with comments."""
    backup = None
    if same_file and path.is_file():
        with suppress(InputError):
            if read_scenario(path) == scenario:
                return None
        old = read_bytes(path, limits.SCENARIO_FILE_BYTES)
        if b"#" in old:
            with replacing(backup := path.with_name(f"{path.name}.bak")) as draft:
                shutil.copymode(path, draft)
                draft.write_bytes(old)
    write_scenario(scenario, path, keep_secrets=keep_secrets)
    return backup
