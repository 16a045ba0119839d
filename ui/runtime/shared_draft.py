"""The one draft that the URL bar, the sidebar and the Scenario page edit, and the news of its changes."""

from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from ...engine.model.errors import InputError
from ..state.draft import Draft, locate
from ..state.editing.completions import TemplateScope
from ..state.editing.field_text import read_table
from ..state.editing.inheritance import Inherited, inherited_by
from ..state.editing.items import Item
from ..state.fields import URL
from .background import Latest

_PAUSE_MS = 500  # half-typed values are not scolded
_MANY_ITEMS = 50  # more take long enough to check that typing would stutter


class Problem(NamedTuple):
    error: InputError
    item: Item | None
    key: str  # of its field
    stage: int | None


class SharedDraft(QObject):
    typed = Signal(str)  # one field changed: its key
    changed = Signal()  # anything may have, the selection too
    edited = Signal()  # by the user, after either of those
    judged = Signal()  # `problems` is new
    pointed = Signal(object)  # the user is to be taken to this problem
    page_asked = Signal()
    pasted = Signal(str)  # a command or a list of URLs, into a URL's field

    def __init__(self, parent: QObject, draft: Draft) -> None:
        super().__init__(parent)
        self.draft = draft
        self.problems: list[Problem] = []
        self.folder: Path | None = None  # of the open file
        self.page_in_view = self.start_in_view = False  # the Scenario page, and the start screen
        self._inherited: dict[str, Inherited] | None = None
        self._judging = Latest(self)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self.judge)

    @property
    def is_large(self) -> bool:
        return len(self.draft.items) > _MANY_ITEMS

    @property
    def has_templates(self) -> bool:
        """Whether the selected item's are filled."""
        items = self.draft.items
        choices = (item.table.get("templates") for item in (items.selected, items.defaults))
        return next((each for each in choices if each is not None), True)

    def set(self, key: str, value: str | bool | None) -> None:
        self.draft.set(key, value)
        self.note_typed(key)

    def note_typed(self, key: str) -> None:
        """Its mark goes at once, and comes back after a pause if it is still deserved."""
        self._inherited = None
        self._judging.cancel()
        self._pause.start()
        self.typed.emit(key)
        if problem := self.problem_at(key):
            self.problems.remove(problem)
            self.judged.emit()
        self.edited.emit()

    def note_change(self) -> None:
        self.show()
        self.edited.emit()

    def select(self, item: Item) -> None:
        if item is not self.draft.items.selected:
            self.draft.items.selected, self._inherited = item, None
            self.changed.emit()
            self.judged.emit()

    def show(self) -> None:
        """A draft that was changed from outside."""
        self._inherited, self.problems = None, []
        self.changed.emit()
        self.judge()

    def judge(self) -> None:
        self._pause.stop()
        self._judging.cancel()
        if self.is_large:
            self.judged.emit()
            self._judging.run(self.draft.copy().problems, self._mark)
        else:
            self._mark(self.draft.problems())

    def point_at(self, error: InputError) -> None:
        """Marks the field at fault, and takes the user there."""
        problem = self._placed(error)
        self.select(problem.item or self.draft.items.selected)
        self._pause.stop()
        self._judging.cancel()
        if not self.is_large:
            self._mark(self.draft.problems())
        self.problems = [problem, *(each for each in self.problems if each[1:] != problem[1:])]
        self.judged.emit()
        self.pointed.emit(problem)

    def problem_at(self, key: str) -> Problem | None:
        """In this field, as it shows the selected item."""
        key = key.replace("journey.", "request.")
        items = (None, self.draft.items.selected)
        found = (each for each in self.problems if each.key == key)
        return next((each for each in found if each.item in items or not key.startswith("request.")), None)

    def inherited(self, key: str) -> Inherited | None:
        if self._inherited is None:
            self._inherited = inherited_by(self.draft.items.selected, self.draft.items)
        return self._inherited.get(key.removeprefix("request.")) if key.startswith("request.") else None

    def scope(self) -> TemplateScope | None:
        """Of the selected item. None while its templates are off."""
        from ...engine.runner.planning.data_file import column_names

        items = self.draft.items
        own, defaults = items.selected.table, items.defaults.table
        if not self.has_templates:
            return None
        files = (read_table({"data_file": each.get("data_file")}, "request", "") for each in (own, defaults))
        file = next((each["data_file"] for each in files if each), "")
        captured = {name: items.title(step) for name, step in items.captured_for(items.selected).items()}
        return TemplateScope(captured, self.draft.variables(), column_names(Path(file)) if file else ())

    def _placed(self, error: InputError) -> Problem:
        return Problem(error, self.draft.items.at(error.field), *locate(error))

    def _mark(self, errors: list[InputError]) -> None:
        # An address that has yet to be typed is no mistake.
        placed = map(self._placed, errors)
        self.problems = [
            each for each in placed if each.key != URL.key or not each.item or each.item.table.get("url")
        ]
        self.judged.emit()
