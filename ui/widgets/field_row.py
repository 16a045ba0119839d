"""One field of the form: its label, its editor, what it inherits, and the reason when its value is wrong."""

import re

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QSizePolicy,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from ..look.icons import set_icon
from ..runtime.shared_draft import SharedDraft
from ..state.editing.inheritance import Inherited
from ..state.editing.json_layout import json_fault, looks_like_json
from ..state.fields import Field
from .card import CutLabel, link_button
from .code_edit import CodeEdit, Language
from .controls import Reason, choice_box, plain_label, plain_tip
from .template_completer import TemplateCompleter

_LABEL_CHARS = 11
_TEXT_LINES = {"lines": 3, "body": 5, "json": 5, "form": 3, "captures": 3, "toml": 3}
_LANGUAGES: dict[str, Language] = {
    "json": "json",
    "toml": "toml",
    "lines": "pairs",
    "form": "pairs",
    "captures": "pairs",
}
_LONG_CHARS = 2000
_MOST_INHERITED_LINES = 6


class Row(QWidget):
    """A label and an editor, lined up with every other row."""

    def __init__(self, label: str, editor: QWidget, help: str) -> None:
        super().__init__()
        self.editor = editor
        self.reason = Reason(editor)
        editor.setAccessibleName(label)
        editor.setAccessibleDescription(help)
        self.setToolTip(plain_tip(help))
        self.title = title = plain_label(label, "quiet")
        self.grid = grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(3)
        grid.setColumnStretch(1, 1)
        if isinstance(editor, QCheckBox):
            grid.addWidget(editor, 0, 0, 1, 2)
        else:
            title.setBuddy(editor)
            title.setMinimumWidth(title.fontMetrics().horizontalAdvance("n" * _LABEL_CHARS) - 8)
            wide = not isinstance(editor, QLineEdit | QComboBox | QSpinBox)
            grid.addWidget(title, 0, 0, 1, 1 + wide)
            grid.addWidget(editor, *((1, 0, 1, 2) if wide else (0, 1)))
        grid.addWidget(self.reason, 2, 0, 1, 2)


class InheritedNote(QWidget):
    """What the defaults add to a field, and a way to do without it."""

    def __init__(self, field: Field, shared: SharedDraft) -> None:
        super().__init__()
        self._field, self._shared, self._declined = field, shared, False
        self.heading = CutLabel(style="quiet")
        self.link = link_button("", self._toggle)
        self.lines = [CutLabel(style="inherited") for _ in range(_MOST_INHERITED_LINES)]
        top = QHBoxLayout()
        top.addWidget(self.heading, 1)
        top.addWidget(self.link)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 2)
        column.setSpacing(1)
        column.addLayout(top)
        for line in self.lines:
            column.addWidget(line)

    def say(self, inherited: Inherited) -> None:
        self._declined, label = inherited.declined, self._field.label.lower()
        lines = [
            *inherited.taken.splitlines(),
            *(f"Not yet captured: {x}" for x in inherited.waiting.splitlines()),
        ]
        self.setToolTip(plain_tip("\n".join(lines)[:2000]))
        if len(lines) > len(self.lines):
            lines[len(self.lines) - 1 :] = [f"and {len(lines) - len(self.lines) + 1} more"]
        for number, line in enumerate(self.lines):
            line.setText(lines[number][:300] if number < len(lines) else "")
            line.setVisible(number < len(lines))
        self.heading.setText("The defaults are left out" if self._declined else "From the defaults")
        self.link.setText("Inherit" if self._declined else "Leave out")
        self.link.setAccessibleName(f"{self.link.text()} the default {label}")
        key = self._field.declared
        can_be_empty = (key.is_list or key.holds_text) and not self._shared.draft.text(self._field.key)
        self.link.setVisible(self._declined or (can_be_empty and bool(inherited.taken)))

    def _toggle(self) -> None:
        self._shared.draft.decline(self._field.key, not self._declined)
        self._shared.note_change()


class FieldRow(Row):
    """Follows the draft, whoever edits it. A text box that `grows` takes the room that there is."""

    def __init__(self, field: Field, shared: SharedDraft, *, grows: bool = False) -> None:
        self.field, self._shared, self._draft = field, shared, shared.draft
        self._filling = self._storing = self._stale = self._revealed = False
        self.note: InheritedNote | None = None
        super().__init__(field.label, _editor_for(field, grows), field.help)
        editor = self.editor
        if isinstance(editor, QCheckBox):
            editor.toggled.connect(self._store)
        elif isinstance(editor, QComboBox):
            editor.currentIndexChanged.connect(lambda index: self._store(field.choices[index][0]))
        elif isinstance(editor, CodeEdit):
            editor.textChanged.connect(lambda: self._store(editor.text()))
            self.grid.setRowStretch(1, 1)
            if not grows:
                self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        elif isinstance(editor, QLineEdit):
            editor.textChanged.connect(self._store)
            self._add_button(editor)
        if field.declared.option.templates and isinstance(editor, QLineEdit | CodeEdit):
            self.completer = TemplateCompleter(editor, shared.scope)
        shared.changed.connect(self.fill)
        shared.typed.connect(self._follow)
        shared.judged.connect(self._mark)

    def fill(self) -> None:
        """Shows what the draft holds."""
        editor, field = self.editor, self.field
        value, inherited = self._draft.value(field.key), self._shared.inherited(field.key)
        self._filling, self._stale = True, False
        if isinstance(editor, QCheckBox):
            editor.setChecked(field.on_by_default != bool(inherited) if value is None else value)
        elif isinstance(editor, QComboBox):
            editor.setCurrentIndex(next((n for n, c in enumerate(field.choices) if c[0] == value), 0))
        elif isinstance(editor, CodeEdit):
            text = self._draft.text(field.key)
            if len(text) > _LONG_CHARS and not self.isVisible():
                self._stale = True
            elif text or editor.document().isUndoAvailable() or not editor.document().isEmpty():
                editor.setPlainText(text)  # also ends the undo history, which was another item's
        elif isinstance(editor, QLineEdit):
            editor.setText(self._draft.text(field.key))
            if field.kind not in ("file", "folder"):  # of a path, the end says most
                editor.setCursorPosition(0)
        self._filling = False
        self._restyle()

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self.fill()
            self._mark()

    def _follow(self, key: str) -> None:
        if (
            key.replace("journey.", "request.") == self.field.key.replace("journey.", "request.")
            and not self._storing
        ):
            self.fill()
        elif key.startswith("request."):
            self._restyle()

    def _restyle(self) -> None:
        """What follows from the text, and from the item's other fields."""
        editor, field = self.editor, self.field
        if isinstance(editor, QLineEdit) and field.kind == "secret":
            # A template says where the secret comes from, and is none itself.
            shown = self._revealed or re.fullmatch(r"\{\{[^{}]*\}{0,2}", editor.text())
            editor.setEchoMode(QLineEdit.EchoMode.Normal if shown else QLineEdit.EchoMode.Password)
        elif isinstance(editor, CodeEdit) and field.kind == "body":
            editor.colouring.use("json" if looks_like_json(self._draft.text(field.key)) else "plain")
        if inherited := self._shared.inherited(field.key):
            if not self.note:
                self.note = InheritedNote(field, self._shared)
                self.grid.addWidget(self.note, 3, 0, 1, 2)
                QWidget.setTabOrder(editor, self.note.link)
            self.note.say(inherited)
        if self.note:
            self.note.setVisible(bool(inherited))

    def _mark(self) -> None:
        problem = self._shared.problem_at(self.field.key)
        reason = problem.error.reason if problem else ""
        if self.field.kind == "json" and isinstance(self.editor, CodeEdit):
            blamed = reason.startswith("this is not JSON") and not self._stale
            fault = json_fault(self.editor.text(), templates=self._shared.has_templates) if blamed else None
            self.editor.underline(fault.position if fault else None)
            reason = f"Line {fault.line}: {fault.reason}" if fault else reason
        self.reason.say(reason)

    def _store(self, value: str | bool | None) -> None:
        if not self._filling:
            self._storing, self._stale = True, False
            self._shared.set(self.field.key, value)
            self._storing = False

    def _add_button(self, line: QLineEdit) -> None:
        kind = self.field.kind
        if kind not in ("secret", "file", "folder"):
            return
        action = line.addAction("Show" if kind == "secret" else "Browse")
        set_icon(action, "eye" if kind == "secret" else "folder")
        line.addAction(action, QLineEdit.ActionPosition.TrailingPosition)
        action.triggered.connect(lambda: self._reveal() if kind == "secret" else self._browse(line))

    def _reveal(self) -> None:
        self._revealed = not self._revealed
        self._restyle()

    def _browse(self, line: QLineEdit) -> None:
        if self.field.kind == "folder":
            chosen = QFileDialog.getExistingDirectory(self, self.field.label, line.text())
        else:
            chosen, _ = QFileDialog.getOpenFileName(self, self.field.label, line.text())
        if chosen:
            line.setText(chosen)


def _editor_for(field: Field, grows: bool) -> QWidget:
    if field.kind == "flag":
        return QCheckBox(field.label)
    if field.kind == "choice":
        return choice_box(field.choices)
    if field.kind in _TEXT_LINES:
        box = CodeEdit(_LANGUAGES.get(field.kind, "plain") if field.key != "require" else "plain")
        box.setPlaceholderText(field.example)
        height_px = box.fontMetrics().lineSpacing() * _TEXT_LINES[field.kind] + 18
        (box.setMinimumHeight if grows else box.setFixedHeight)(height_px)
        return box
    line = QLineEdit()
    line.setMaxLength(2**20)
    line.setPlaceholderText(field.example)
    return line
