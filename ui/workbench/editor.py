"""The scenario in the form: reading, replacing, pasting into and remembering it."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ...engine.model.errors import InputError
from ...engine.model.scenario.scenario import Scenario
from ...engine.store.scenario_file import parse_scenario
from ..dialogs.consent import confirm_files
from ..panels.notices import Notices
from ..panels.setup.form import SetupForm
from ..panels.url_bar import UrlBar
from ..runtime.shared_draft import SharedDraft
from ..state import fields
from ..state.draft import BLANK, Draft, locate
from ..state.editing.typed_secrets import may_end_in_password
from ..state.pasted import needs_importing, with_load_of
from ..state.preferences import Preferences


class Editor(QObject):
    replaced = Signal()
    edited = Signal()
    reading = Signal()  # the last moment to bring the form up to date
    setup_asked = Signal()  # the user has to see the form

    def __init__(
        self, parent: QWidget, shared: SharedDraft, form: SetupForm, url_bar: UrlBar, notices: Notices
    ) -> None:
        super().__init__(parent)
        self._parent, self._draft, self._notices = parent, shared.draft, notices
        self.shared, self._form, self._url_bar = shared, form, url_bar
        self.previous: Draft | None = None
        self._last_typed = fields.URL.key
        shared.typed.connect(self._note_typed)
        shared.edited.connect(self.edited)
        shared.pasted.connect(self.paste)
        shared.show()

    def scenario(self) -> Scenario | None:
        """None after pointing at what is wrong."""
        return self._read(self._draft.scenario)

    def to_send_once(self) -> Scenario | None:
        return self._read(self._draft.to_send_once)

    def point_at(self, error: InputError) -> None:
        """On the start screen or the Scenario page if that is in use, and else in the sidebar or the URL bar."""
        items, shared = self._draft.items, self.shared
        if shared.start_in_view and items.is_plain and locate(error)[0] in (fields.URL.key, fields.RATE.key):
            shared.point_at(error)
            return
        is_in_tree = bool(items.at(error.field)) or error.field in ("request", "setup")
        if on_page := is_in_tree and (shared.page_in_view or not items.is_plain):
            shared.page_asked.emit()
        else:
            self.setup_asked.emit()
        shared.point_at(error)
        if not on_page:
            problem = shared.problems[0]
            self._form.go_to(problem)
            if field := self._url_bar.address.editor_of(problem.key):
                field.setFocus()

    def pick_processes(self) -> None:
        self.setup_asked.emit()
        self._form.pick.trigger()

    def replace(self, scenario: Scenario) -> None:
        """What the form held can be brought back, so there is no need to ask."""
        if not self.holds(scenario):
            self.previous = copy(self._draft)
            self._draft.replace(scenario)
            self._show()

    def as_typed(self) -> Scenario | None:
        """It may make no sense yet. None if some field cannot even be read."""
        try:
            return self._draft.unchecked()
        except InputError:
            return None

    def holds(self, scenario: Scenario) -> bool:
        return self.as_typed() == scenario

    def clear(self) -> None:
        self.replace(BLANK)
        self.setup_asked.emit()
        self._url_bar.url.setFocus()

    def bring_back(self) -> None:
        if self.previous:
            self._draft.swap(self.previous)
            self._show()

    def restore(self, preferences: Preferences) -> None:
        for title, fold in self._form.folds.items():
            fold.header.setChecked(title in preferences.open_folds)
        with suppress(InputError):
            if preferences.form:
                self._draft.restore(preferences.form)
            else:
                self._draft.replace(parse_scenario(preferences.scenario, Path.home()))
            self._show()

    @property
    def may_be_typing_password(self) -> bool:
        key = self._last_typed
        return key in fields.FIELDS and may_end_in_password(self._draft.text(key))

    def remember(self, preferences: Preferences) -> None:
        preferences.open_folds = [
            title for title, fold in self._form.folds.items() if fold.header.isChecked()
        ]
        preferences.form, preferences.scenario = {} if self.holds(BLANK) else self._draft.snapshot(), ""

    def paste(self, text: str) -> bool:
        """Fills the form from a command or a list of URLs. Returns whether it did."""
        from ...engine.formats.commands.pasted import is_command, parse_command

        self.setup_asked.emit()
        try:
            if not is_command(text):
                return self._pick_requests(text)
            pasted = parse_command(text)
        except InputError as error:
            self._notices.post(f"That could not be pasted. {error}", error=True, topic="scenario")
            return False
        if pasted.files and not confirm_files(self._parent, pasted.files):
            return False
        self.replace(self._with_load(pasted.scenario) if pasted.tool == "curl" else pasted.scenario)
        said = " ".join((f"Filled in from the {pasted.tool} command.", *pasted.notes))
        self._notices.post(said, ("Undo", self.bring_back), topic="scenario")
        return True

    def _note_typed(self, key: str) -> None:
        self._last_typed = key

    def _pick_requests(self, urls: str) -> bool:
        from ...engine.formats.requests.mix import with_secrets
        from ...engine.formats.requests.traffic.recordings import list_source
        from ..dialogs.request_picker import RequestPicker

        picker = RequestPicker(self._parent, list_source(urls), "the pasted list")
        if not picker.ask() or not picker.mix:
            return False
        self.replace(with_secrets(self._with_load(picker.mix.scenario), picker.listing.secrets))
        self.setup_asked.emit()
        self._form.folds["Request mix"].header.setChecked(True)
        return True

    def _read(self, read: Callable[[], Scenario]) -> Scenario | None:
        self.reading.emit()
        typed = self._draft.text(fields.URL.key)
        if needs_importing(typed) and not self.paste(typed):
            return None
        try:
            return read()
        except InputError as error:
            self.point_at(error)
            return None

    def _with_load(self, imported: Scenario) -> Scenario:
        return with_load_of(self.as_typed() or BLANK, imported)

    def _show(self) -> None:
        self._notices.clear("scenario")
        self.shared.show()
        self.replaced.emit()
