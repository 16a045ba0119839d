"""The set-up form: the load first, and all else that a scenario can say in folds."""

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import (
    QButtonGroup,
    QFrame,
    QHBoxLayout,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from ....engine.model.errors import InputError
from ...state import fields
from ...state.draft import Draft, locate
from ...state.load_outline import outline_of
from ...widgets.controls import Reason, choice_box
from ...widgets.field_row import FieldRow, Row
from .fold import Fold
from .load_preview import LoadPreview
from .request_list import RequestList
from .stage_table import StageTable

_LOOPS = {
    "Open loop": "Requests start on schedule whether or not replies come, as with real traffic.",
    "Closed loop": "Each user waits for a reply before sending again, as ab and wrk do. This hides stalls.",
}
_SHAPES = (("constant", "Constant"), ("ramp", "Ramp"), ("steps", "Steps"), ("stages", "Stages"))
_ENDINGS = (
    ("time", "After a time"),
    ("count", "After a count"),
    ("either", "At time or count"),
    ("stopped", "When stopped"),
)
_PAUSE_MS = 500  # half-typed values are not scolded


class SetupForm(QScrollArea):
    """`rows` holds an editor for each scenario key. The URL bar edits the method and URL."""

    edited = Signal()
    filled = Signal()
    url_judged = Signal(str, str)  # the key at fault and why, or two empty strings

    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self._draft = draft
        self.rows: dict[str, FieldRow] = {}
        self.folds: dict[str, Fold] = {}
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self.mark_problems)
        self.setAccessibleName("Set-up")
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        content = QWidget()
        content.setObjectName("clear")
        column = QVBoxLayout(content)
        column.setContentsMargins(12, 10, 12, 8)
        column.setSpacing(5)
        self.reason = Reason(None)
        column.addWidget(self.reason)
        self._add_load(column)
        column.addWidget(self._row(fields.NAME))
        self._add_folds(column)
        column.addStretch()
        self.setWidget(content)
        self.fill()

    def fill(self) -> None:
        """Shows a draft that was changed from outside."""
        draft = self._draft
        for row in self.rows.values():
            row.fill()
        self.loop.button(draft.loop == "closed").setChecked(True)
        self._show_choices()
        self._refresh()
        self.mark_problems()
        self.filled.emit()

    def note_edit(self) -> None:
        self._refresh()
        if isinstance(row := self.sender(), FieldRow):
            row.reason.say("")
        self._pause.start()
        self.edited.emit()

    def mark_problems(self) -> None:
        self._pause.stop()
        self._clear_marks()
        for error in self._draft.problems():
            # An address that has yet to be typed is no mistake.
            if locate(error)[0] != fields.URL.key or self._draft.text(fields.URL.key):
                self._mark(error)

    def point_at(self, error: InputError) -> None:
        """Marks the field at fault, and takes the user there."""
        key, index = locate(error)
        if key.startswith("request.") and index is not None and index != self._draft.selected:
            self._draft.selected = min(index, len(self._draft.request_titles()) - 1)
            self.fill()
        self.mark_problems()
        if row := self._mark(error):
            row.editor.setFocus()
            QTimer.singleShot(0, self, lambda: self.ensureWidgetVisible(row))

    def _add_load(self, column: QVBoxLayout) -> None:
        self.loop = QButtonGroup(self)
        pair = QHBoxLayout()
        pair.setSpacing(0)
        for number, (label, help) in enumerate(_LOOPS.items()):
            button = QPushButton(label)
            button.setObjectName(("firstHalf", "secondHalf")[number])
            button.setCheckable(True)
            button.setToolTip(help)
            self.loop.addButton(button, number)
            pair.addWidget(button)
        self.loop.idClicked.connect(self._choose)
        column.addLayout(pair)
        self.shape, self.ending = choice_box(_SHAPES), choice_box(_ENDINGS)
        self.shape.activated.connect(self._choose)
        self.ending.activated.connect(self._choose)
        self.stages = StageTable(self._draft)
        self.stages.edited.connect(self.note_edit)
        help = "Each stage holds a rate, or ramps as FROM:TO. Its arrival may be constant or poisson."
        self.stage_row = Row("Stages", self.stages, help)
        column.addWidget(Row("Shape", self.shape, "How the load changes over the run."))
        for field in fields.LOAD:
            if field.key == "load.duration":
                column.addWidget(self.stage_row)
                column.addWidget(Row("Ends", self.ending, "What ends the run. Stop always does."))
            column.addWidget(self._row(field))
        self.preview = LoadPreview()
        column.addWidget(self.preview)

    def _add_folds(self, column: QVBoxLayout) -> None:
        self.requests = RequestList(self._draft)
        self.requests.selected.connect(self.fill)
        self.requests.selected.connect(self.edited)
        folds = QVBoxLayout()
        folds.setSpacing(0)
        for title, members in fields.FOLDS.items():
            self.folds[title] = fold = Fold(title)
            if members is fields.MIX:
                fold.rows.addWidget(self.requests)
            for field in members:
                fold.rows.addWidget(self._row(field))
            folds.addWidget(fold)
        column.addLayout(folds)

    def _row(self, field: fields.Field) -> FieldRow:
        self.rows[field.key] = row = FieldRow(field, self._draft)
        row.edited.connect(self.note_edit)
        return row

    def _choose(self) -> None:
        loop = "closed" if self.loop.checkedId() else "open"
        self._draft.choose(loop, self.shape.currentData(), self.ending.currentData())
        self.fill()
        self.edited.emit()

    def _show_choices(self) -> None:
        draft = self._draft
        self.shape.clear()
        for value, label in _SHAPES:
            if draft.loop == "open" or value in ("constant", "stages"):
                self.shape.addItem(label, value)
        self.shape.setCurrentIndex(self.shape.findData(draft.shape))
        self.ending.setCurrentIndex(self.ending.findData(draft.ending))
        used = {f"load.{name}" for name in draft.load_keys()}
        for field in (*fields.LOAD, fields.ARRIVAL):
            self.rows[field.key].setVisible(field.key in used)
        self.stage_row.setVisible("load.stages" in used)
        self.stages.fill()

    def _refresh(self) -> None:
        """The parts that follow from the fields."""
        self.requests.fill()
        for title, members in fields.FOLDS.items():
            count = sum(self._draft.is_set(field.key) for field in members)
            badge = f"{count} set" if count else ""
            if members is fields.MIX and (requests := self.requests.list.count()) > 1:
                badge = f"{self._draft.selected + 1} of {requests}"
            self.folds[title].badge.setText(badge)
        try:
            self.preview.show_outline(outline_of(self._draft.load()))
        except InputError:
            self.preview.show_outline(None)

    def _clear_marks(self) -> None:
        for row in (*self.rows.values(), self.stage_row, self):
            row.reason.say("")
        self.url_judged.emit("", "")

    def _mark(self, error: InputError) -> Row | None:
        key, index = locate(error)
        if key.startswith("request.") and index not in (None, self._draft.selected):
            self.reason.say(f"Request {(index or 0) + 1} of the mix, {key.partition('.')[2]}: {error.reason}")
        elif key in (fields.URL.key, fields.METHOD.key):
            self.url_judged.emit(key, error.reason)
        elif key == "load.stages":
            self.stage_row.reason.say(error.reason if index is None else f"Stage {index + 1}: {error.reason}")
            return self.stage_row
        elif (row := self.rows.get(key)) and not row.isHidden():
            row.reason.say(error.reason)
            for title, members in fields.FOLDS.items():
                if row.field in members:
                    self.folds[title].header.setChecked(True)
            return row
        else:
            self.reason.say(str(error))
        return None
