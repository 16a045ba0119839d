"""A request's body, as JSON, text, a form or a file."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QFileDialog, QHBoxLayout, QVBoxLayout, QWidget

from ....engine.model.scenario.syntax.form import FormField
from ...runtime.shared_draft import SharedDraft
from ...state.editing.field_text import Typed, text_of
from ...state.editing.json_layout import formatted, json_fault, looks_like_json
from ...state.fields import FIELDS, METHOD
from ...widgets.card import CutLabel, ViewSwitch, link_button
from ...widgets.code_edit import CodeEdit
from ...widgets.field_row import FieldRow

KINDS = {"JSON": "request.json", "Text": "request.body", "Form": "request.form", "File": "request.body_file"}
_JSON, _TEXT, _FORM, _FILE = KINDS.values()


class BodyEditor(QWidget):
    """A request has one body. Another kind's is kept aside, so that going back loses nothing."""

    def __init__(self, shared: SharedDraft) -> None:
        super().__init__()
        self._shared, self._draft = shared, shared.draft
        self._item, self._filling = None, False
        self._mend: Callable[[], object] = lambda: None
        self.kind = ViewSwitch(list(KINDS))
        self.kind.setAccessibleName("Kind of body")
        self.kind.changed.connect(self._switch)
        self.format = link_button("Format", self._format)
        self.format.setToolTip("Lay out the JSON. Templates stay as they are (Ctrl+Shift+F)")
        shortcut = QShortcut(QKeySequence("Ctrl+Shift+F"), self, self._format)
        shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        self.upload = link_button("Add a file…", self._add_file)
        self.rows = {key: FieldRow(FIELDS[key], shared, grows=True) for key in KINDS.values()}
        self.advice, self.mend = CutLabel(style="caution"), link_button("", lambda: self._mend())
        top, bottom = QHBoxLayout(), QHBoxLayout()
        top.addWidget(self.kind)
        top.addStretch()
        top.addWidget(self.format)
        top.addWidget(self.upload)
        bottom.addWidget(self.advice, 1)
        bottom.addWidget(self.mend)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addLayout(top)
        for key, row in self.rows.items():
            column.addWidget(row, 0 if key == _FILE else 1)
        column.addLayout(bottom)
        column.addStretch()
        shared.changed.connect(self._fill)
        shared.typed.connect(self._fill)

    @property
    def _key(self) -> str:
        return KINDS[self.kind.current]

    def _fill(self) -> None:
        draft, item = self._draft, self._draft.items.selected
        given = [key for key in self.rows if draft.text(key)]
        if self._key not in given and (given or item is not self._item):
            key = next(iter(given or filter(self._shared.inherited, self.rows)), _JSON)
            self._filling = True
            self.kind.choose(next(name for name, each in KINDS.items() if each == key))
            self._filling = False
        self._item = item
        for key, row in self.rows.items():
            row.setVisible(key == self._key or key in given)
            row.title.setVisible(len(given) > 1)
        is_json = self._key == _JSON or (self._key == _TEXT and looks_like_json(draft.text(_TEXT)))
        self.format.setVisible(is_json)
        self.upload.setVisible(self._key == _FORM)
        self._advise(bool(given), is_json and self._key == _TEXT)

    def _advise(self, has_body: bool, is_json_as_text: bool) -> None:
        """The two mistakes that a server answers with a bare 405 or 422."""
        tree, inherited = self._draft.items, self._shared.inherited("request.headers")
        headers = f"{self._draft.text('request.headers')}\n{inherited.taken if inherited else ''}"
        advice = label = ""
        if has_body and tree.selected.is_sent and tree.method(tree.selected) == "GET":
            advice, label = "Most servers ignore a GET's body.", "Use POST"
            self._mend = lambda: self._shared.set(METHOD.key, "POST")
        elif is_json_as_text and "content-type" not in headers.lower():
            advice, label = "This has no Content-Type.", "Send as JSON"
            self._mend = lambda: self.kind.choose("JSON")
        self.advice.setText(advice)
        self.mend.setText(label)
        for widget in (self.advice, self.mend):
            widget.setVisible(bool(advice))

    def _switch(self) -> None:
        if self._filling:
            return
        item, chosen = self._draft.items.selected, FIELDS[self._key].declared.name
        given = [FIELDS[key] for key in self.rows if self._draft.text(key)]
        for field in given:
            name = field.declared.name
            if len(given) == 1 and {field.key, self._key} == {_JSON, _TEXT}:
                item.table[chosen] = Typed(text_of(item.table.pop(name), field))
            elif name != chosen:
                item.parked[name] = item.table.pop(name)
        if not self._draft.text(self._key) and chosen in item.parked:
            item.table[chosen] = item.parked.pop(chosen)
        self._shared.note_change()

    def _format(self) -> None:
        row = self.rows[self._key]
        if (
            self.format.isHidden()
            or not isinstance(row.editor, CodeEdit)
            or not (text := row.editor.text()).strip()
        ):
            return
        templates = self._shared.has_templates
        if fault := json_fault(text, templates=templates):
            row.editor.underline(fault.position)
            row.reason.say(f"Line {fault.line}: {fault.reason}")
        else:
            row.editor.retype(formatted(text, templates=templates))

    def _add_file(self) -> None:
        chosen, _ = QFileDialog.getOpenFileName(
            self, "A file to upload", str(self._shared.folder or Path.home())
        )
        box = self.rows[_FORM].editor
        if chosen and isinstance(box, CodeEdit):
            box.appendPlainText(FormField("file", file=chosen).line)
            cursor = box.textCursor()  # on the field's name, which is the server's to choose
            cursor.setPosition(box.document().lastBlock().position())
            cursor.setPosition(cursor.position() + len("file"), cursor.MoveMode.KeepAnchor)
            box.setTextCursor(cursor)
            box.setFocus()
