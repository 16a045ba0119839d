"""The set-up form: the load first, and all else that a scenario can say in folds."""

import re

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QButtonGroup,
    QFrame,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from ....engine.model.errors import InputError
from ....engine.model.scenario.scenario import MACHINES
from ...look.icons import set_icon
from ...runtime.shared_draft import Problem, SharedDraft
from ...state import fields
from ...state.load_outline import outline_of
from ...widgets.card import link_button
from ...widgets.controls import Reason, choice_box
from ...widgets.field_row import FieldRow, Row
from .connection_check import ConnectionCheck
from .fold import Fold
from .load_preview import LoadPreview
from .request_list import RequestList
from .stage_table import StageTable

_WATCH = "engine.watch_pid"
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


class SetupForm(QScrollArea):
    """`rows` holds an editor for each scenario key. The URL bar edits the method and URL."""

    def __init__(self, shared: SharedDraft) -> None:
        super().__init__()
        self._shared, self._draft = shared, shared.draft
        self.rows: dict[str, FieldRow] = {}
        self.folds: dict[str, Fold] = {}
        self.setAccessibleName("Set-up")
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        content = QWidget()
        content.setObjectName("clear")
        column = QVBoxLayout(content)
        self.setWidget(content)  # while it is empty, or Qt would style every field twice
        column.setContentsMargins(12, 10, 12, 8)
        column.setSpacing(5)
        self.reason = Reason(None)
        column.addWidget(self.reason)
        self._add_load(column)
        column.addWidget(self._row(fields.NAME))
        self.page_link = link_button("", shared.page_asked.emit)
        self.page_link.setToolTip("Open the Scenario page (Ctrl+5)")
        self.page_link.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self.page_link.setMinimumWidth(1)
        column.addWidget(self.page_link)
        self._add_folds(column)
        column.addStretch()
        shared.changed.connect(self._fill)
        shared.typed.connect(self._refresh)
        shared.judged.connect(self._mark)

    def go_to(self, problem: Problem) -> None:
        if row := self._row_of(problem):
            self._unfold(row)
            row.editor.setFocus()
            QTimer.singleShot(0, self, lambda: self.ensureWidgetVisible(row))

    def _fill(self) -> None:
        draft = self._draft
        self.loop.button(draft.loop == "closed").setChecked(True)
        self._show_choices()
        for title, members in fields.FOLDS.items():
            for field in members:
                if field.key.startswith("request."):
                    self.rows[field.key].setVisible(draft.applies(field.key))
            self.folds[title].setVisible(any(draft.applies(field.key) for field in members))
        self._refresh()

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
        self.stages.edited.connect(lambda: self._shared.note_typed("load.stages"))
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
        self.requests = RequestList(self._shared)
        folds = QVBoxLayout()
        folds.setSpacing(0)
        column.addLayout(folds)
        for title, members in fields.FOLDS.items():
            self.folds[title] = fold = Fold(title)
            folds.addWidget(fold)
            if members is fields.MIX:
                fold.rows.addWidget(self.requests)
            for field in members:
                fold.rows.addWidget(self._row(field))
        self.connections = ConnectionCheck(self._shared)
        self.connections.answered.connect(
            lambda: QTimer.singleShot(50, self, lambda: self.ensureWidgetVisible(self.connections, 0, 8))
        )
        self.folds[MACHINES].rows.addWidget(self.connections)
        self.pick = action = QAction("Pick processes (Alt+Down)", self)
        action.setShortcut("Alt+Down")
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        set_icon(action, "search")
        action.triggered.connect(self._pick_processes)
        if isinstance(line := self.rows[_WATCH].editor, QLineEdit):
            line.addAction(action, QLineEdit.ActionPosition.TrailingPosition)

    def _pick_processes(self) -> None:
        from ...dialogs.process_picker import ProcessPicker

        typed = re.findall("[0-9]{1,10}", self._draft.text(_WATCH))
        picker = ProcessPicker(self.window(), list(map(int, typed)))
        if picker.ask():
            self._shared.set(_WATCH, ", ".join(map(str, picker.pids)))
            self._unfold(self.rows[_WATCH])

    def _row(self, field: fields.Field) -> FieldRow:
        self.rows[field.key] = row = FieldRow(field, self._shared)
        return row

    def _choose(self) -> None:
        loop = "closed" if self.loop.checkedId() else "open"
        self._draft.choose(loop, self.shape.currentData(), self.ending.currentData())
        self._shared.note_change()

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
        tree = self._draft.items
        self.requests.fill()
        self.pick.setVisible(not self._draft.text("engine.watch_on").strip())  # it lists this machine's
        self.page_link.setText(f"{tree.summary()}…")
        self.page_link.setVisible(not tree.is_plain)
        for title, members in fields.FOLDS.items():
            count = sum(self._draft.is_set(field.key) for field in members)
            badge = f"{count} set" if count else ""
            if members is fields.MIX and (requests := self.requests.list.count()) > 1:
                badge = f"{self.requests.list.currentRow() + 1:,} of {requests:,}" if tree.is_plain else ""
            self.folds[title].badge.setText(badge)
        try:
            self.preview.show_outline(
                outline_of(self._draft.load(), "arrivals" if tree.journeys else "requests")
            )
        except InputError:
            self.preview.show_outline(None)

    def _mark(self) -> None:
        """Each row marks itself. What has no row here is said at the top."""
        self.stage_row.reason.say("")
        tree, elsewhere = self._draft.items, ""
        for problem in self._shared.problems:
            error, item, key, stage = problem
            if key == "load.stages":
                self.stage_row.reason.say(
                    error.reason if stage is None else f"Stage {stage + 1}: {error.reason}"
                )
            elif item and self._shared.page_in_view:
                continue
            elif row := self._row_of(problem):
                self._unfold(row)
            elif not item:
                elsewhere = elsewhere or (error.reason if key == "request" else str(error))
            elif item is not tree.selected or key not in (fields.URL.key, fields.METHOD.key):
                elsewhere = elsewhere or f"{tree.whole_title(item)}, {key.partition('.')[2]}: {error.reason}"
        self.reason.say(elsewhere)

    def _row_of(self, problem: Problem) -> Row | None:
        if problem.key == "load.stages":
            return self.stage_row
        row = self.rows.get(problem.key)
        return row if row and not row.isHidden() and self._shared.problem_at(problem.key) is problem else None

    def _unfold(self, row: Row) -> None:
        for fold in self.folds.values():
            if fold.isAncestorOf(row):
                fold.header.setChecked(True)
