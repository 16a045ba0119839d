"""Edits a saved run's name, tags and note."""

from typing import Any

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from ...engine.model import limits
from ...engine.model.run.run import RunInfo
from ..state.preferences import Description
from ..widgets.field_row import Row
from .dialog import Dialog

_NOTE_CHARS = 20_000


class DescribeRun(Dialog):
    def __init__(self, parent: QWidget, info: RunInfo, count: int) -> None:
        super().__init__(parent, "Name, tags and note", f"For {count} runs." if count > 1 else "", "Save")
        self.name = QLineEdit(info.title, maxLength=limits.NAME_CHARS)
        self.tags = QLineEdit(
            ", ".join(info.tags), placeholderText="before, gzip", maxLength=limits.NAME_CHARS
        )
        self.note = QPlainTextEdit(
            placeholderText="What was different about the server?", tabChangesFocus=True
        )
        self.note.setPlainText(info.note)
        self.note.setFixedHeight(110)
        self._before = self._typed()
        self._name_row = Row("Name", self.name, "What the library, legends and tables call it.")
        self.body.addWidget(self._name_row)
        self.body.addWidget(Row("Tags", self.tags, "Words to find it by, with commas between."))
        self._note_row = Row("Note", self.note, "Saved in the run's file.")
        self.body.addWidget(self._note_row)
        self.name.selectAll()
        self.name.setFocus()

    def changes(self) -> Description:
        """Only what was edited, so that tagging several runs leaves each its own name."""
        return Description(
            **{key: value for key, value in self._typed().items() if value != self._before[key]}
        )

    def accept(self) -> None:
        nameless, too_long = not self.name.text().strip(), len(self.note.toPlainText()) > _NOTE_CHARS
        self._name_row.reason.say("a run needs a name" * nameless)
        self._note_row.reason.say(f"a note may have {_NOTE_CHARS:,} characters at most" * too_long)
        if not (nameless or too_long):
            super().accept()

    def _typed(self) -> dict[str, Any]:
        tags = (" ".join(tag.split()).lstrip("#") for tag in self.tags.text().split(","))
        return {
            "title": " ".join(self.name.text().split()),
            "tags": tuple(dict.fromkeys(filter(None, tags))),
            "note": self.note.toPlainText(),
        }
