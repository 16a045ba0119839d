"""One field of the form: its label, its editor, and the reason when its value is wrong."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QGridLayout,
    QLineEdit,
    QPlainTextEdit,
    QSpinBox,
    QWidget,
)

from ..look.icons import set_icon
from ..state.draft import Draft
from ..state.fields import Field
from .controls import Reason, choice_box, code_font, plain_label, plain_tip

_LABEL_CHARS = 11
_TEXT_LINES = {"lines": 3, "body": 5, "toml": 3}


class Row(QWidget):
    """A label and an editor, lined up with every other row."""

    def __init__(self, label: str, editor: QWidget, help: str) -> None:
        super().__init__()
        self.editor = editor
        self.reason = Reason(editor)
        editor.setAccessibleName(label)
        editor.setAccessibleDescription(help)
        self.setToolTip(plain_tip(help))
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(3)
        grid.setColumnStretch(1, 1)
        if isinstance(editor, QCheckBox):
            grid.addWidget(editor, 0, 0, 1, 2)
        else:
            title = plain_label(label, "quiet")
            title.setBuddy(editor)
            title.setMinimumWidth(title.fontMetrics().horizontalAdvance("n" * _LABEL_CHARS) - 8)
            wide = not isinstance(editor, QLineEdit | QComboBox | QSpinBox)
            grid.addWidget(title, 0, 0)
            grid.addWidget(editor, *((1, 0, 1, 2) if wide else (0, 1)))
        grid.addWidget(self.reason, 2, 0, 1, 2)


class FieldRow(Row):
    edited = Signal()

    def __init__(self, field: Field, draft: Draft) -> None:
        self.field, self._draft, self._filling = field, draft, False
        super().__init__(field.label, _editor_for(field), field.help)
        editor = self.editor
        if isinstance(editor, QCheckBox):
            editor.toggled.connect(self._store)
        elif isinstance(editor, QComboBox):
            editor.currentIndexChanged.connect(lambda index: self._store(field.choices[index][0]))
        elif isinstance(editor, QPlainTextEdit):
            # toPlainText would turn no-break spaces into plain ones.
            document = editor.document()
            editor.textChanged.connect(lambda: self._store(document.toRawText().replace("\u2029", "\n")))
        elif isinstance(editor, QLineEdit):
            editor.textChanged.connect(self._store)
            self._add_button(editor)

    def fill(self) -> None:
        """Shows what the draft holds."""
        editor, field = self.editor, self.field
        value = self._draft.value(field.key)
        self._filling = True
        if isinstance(editor, QCheckBox):
            editor.setChecked(field.on_by_default if value is None else value)
        elif isinstance(editor, QComboBox):
            editor.setCurrentIndex(next((n for n, c in enumerate(field.choices) if c[0] == value), 0))
        elif isinstance(editor, QPlainTextEdit):
            editor.setPlainText(self._draft.text(field.key))
        elif isinstance(editor, QLineEdit):
            editor.setText(self._draft.text(field.key))
            if field.kind not in ("file", "folder"):  # of a path, the end says most
                editor.setCursorPosition(0)
        self._filling = False

    def _store(self, value: str | bool | None) -> None:
        if not self._filling:
            self._draft.set(self.field.key, value)
            self.edited.emit()

    def _add_button(self, line: QLineEdit) -> None:
        kind = self.field.kind
        if kind not in ("secret", "file", "folder"):
            return
        action = line.addAction("Show" if kind == "secret" else "Browse")
        set_icon(action, "eye" if kind == "secret" else "folder")
        line.addAction(action, QLineEdit.ActionPosition.TrailingPosition)
        action.triggered.connect(lambda: self._reveal(line) if kind == "secret" else self._browse(line))

    def _reveal(self, line: QLineEdit) -> None:
        modes = QLineEdit.EchoMode
        line.setEchoMode(modes.Normal if line.echoMode() == modes.Password else modes.Password)

    def _browse(self, line: QLineEdit) -> None:
        if self.field.kind == "folder":
            chosen = QFileDialog.getExistingDirectory(self, self.field.label, line.text())
        else:
            chosen, _ = QFileDialog.getOpenFileName(self, self.field.label, line.text())
        if chosen:
            line.setText(chosen)


def _editor_for(field: Field) -> QWidget:
    if field.kind == "flag":
        return QCheckBox(field.label)
    if field.kind == "choice":
        return choice_box(field.choices)
    if field.kind in _TEXT_LINES:
        box = QPlainTextEdit()
        box.setFont(code_font())
        box.setPlaceholderText(field.example)
        box.setTabChangesFocus(True)
        box.setFixedHeight(box.fontMetrics().lineSpacing() * _TEXT_LINES[field.kind] + 18)
        return box
    line = QLineEdit()
    line.setMaxLength(2**20)
    line.setPlaceholderText(field.example)
    if field.kind == "secret":
        line.setEchoMode(QLineEdit.EchoMode.Password)
    return line
