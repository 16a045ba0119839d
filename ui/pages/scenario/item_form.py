"""The fields of the selected item."""

from collections.abc import Iterable
from typing import cast

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QTabBar,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from ....engine.analysis.plots.colours import Role
from ....engine.model.scenario import scenario
from ...look import theme
from ...runtime.shared_draft import Problem, SharedDraft
from ...state import fields
from ...state.editing.base_url import shared_base, use_shared_base
from ...state.editing.items import Item, ItemKind
from ...widgets.address_fields import AddressFields
from ...widgets.card import Card, link_button
from ...widgets.code_edit import CodeEdit
from ...widgets.controls import Reason, plain_label, plain_tip
from ...widgets.field_row import FieldRow
from .body_editor import KINDS, BodyEditor

_TITLES: dict[ItemKind, tuple[str, str]] = {
    "defaults": ("Defaults", "Every request has these, unless it says otherwise. Headers merge by name."),
    "setup": ("Set-up step", ""),
    "request": ("Request", ""),
    "journey": ("Journey", "Its steps follow each other, and each can use what an earlier one captured."),
    "step": ("Step", ""),
}
_ON_TOP = ("request.name", "request.weight", "request.think", "request.every")
_OF_JOURNEY = ("journey.name", "journey.weight")
_OWN_PLACE = (fields.URL.key, fields.METHOD.key)  # under More only for the defaults
_MAIN_BOXES, _MAIN_BOX_LINES = ("request.headers", fields.CAPTURE.key), 11  # their tabs are named after them
_CAPTURE_HELP = "Click a value in the reply, or write it here:"


def _tabs() -> dict[str, tuple[str, ...]]:
    """A key that is declared later lands with its fold, or else under More."""

    def of(fold: str) -> Iterable[str]:
        return (field.key for field in fields.FOLDS[fold] if field.key.startswith("request."))

    tabs = {
        "Body": tuple(KINDS.values()),
        "Headers": ("request.headers", *of(scenario.IDENTITY)),
        "Capture": (fields.CAPTURE.key,),
        "Checks": tuple(of(scenario.CHECKS)),
    }
    placed = {*_ON_TOP, *(key for keys in tabs.values() for key in keys)}
    rest = [key for key in fields.FIELDS if key.startswith("request.") and key not in placed]
    return tabs | {"More": tuple(sorted(rest, key=lambda key: key in _OWN_PLACE))}


_TABS = _tabs()


class DottedTabs(QTabBar):
    """A dot follows the name of each tab that has something in it."""

    def __init__(self) -> None:
        super().__init__()
        self.dots: dict[int, Role | None] = {}

    def paintEvent(self, arg__1: QPaintEvent) -> None:
        super().paintEvent(arg__1)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for index, role in self.dots.items():
                if role and self.isTabVisible(index):
                    box = self.tabRect(index)
                    painter.setBrush(theme.colour(role))
                    painter.drawEllipse(QPointF(box.right() - 3.5, box.top() + box.height() * 0.3), 2.5, 2.5)


class ItemForm(Card):
    """`rows` holds an editor for each key."""

    step_asked = Signal()

    def __init__(self, shared: SharedDraft) -> None:
        super().__init__("Request")
        self._shared, self._draft = shared, shared.draft
        self._item: Item | None = None
        self.explanation = plain_label(style="quiet", wrap=True)
        self.reason = Reason(None)
        self.address = AddressFields(self, shared, shows_base=False)
        self.address.url.setMinimumWidth(80)
        self.base_label = plain_label("Base URL", "quiet")
        self.rows = {key: FieldRow(fields.FIELDS[key], shared) for key in (*_ON_TOP, *_OF_JOURNEY)}
        self.shorten = link_button("", self._shorten)
        self.add_step = QPushButton("Add a step")
        self.add_step.clicked.connect(self.step_asked)
        self.body_editor = BodyEditor(shared)
        # The scenario's requirements, beside what they can name: under Checks, and for a journey.
        self.require, self._journey_require = (FieldRow(fields.FIELDS["require"], shared) for _ in range(2))
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setObjectName("fields")
        self.tab_bar = DottedTabs()
        self.tabs.setTabBar(self.tab_bar)
        self.tab_bar.setAccessibleName("Parts of the request")
        self.tab_bar.setExpanding(False)
        self.tab_bar.setUsesScrollButtons(False)
        for title, keys in _TABS.items():
            self.tabs.addTab(self._make_tab(title, keys), title)
        line = QHBoxLayout()
        for widget in (self.base_label, self.address.method, self.address.url):
            line.addWidget(widget, widget is self.address.url)
        column = QVBoxLayout()
        column.setContentsMargins(4, 6, 4, 5)
        column.setSpacing(6)
        column.addWidget(self.explanation)
        column.addWidget(self.reason)
        column.addLayout(line)
        column.addWidget(self.address.reason)
        column.addWidget(self.shorten, alignment=Qt.AlignmentFlag.AlignRight)
        for key in (*_ON_TOP, *_OF_JOURNEY):
            column.addWidget(self.rows[key])
        column.addWidget(self.add_step, alignment=Qt.AlignmentFlag.AlignLeft)
        column.addWidget(self._journey_require)
        column.addWidget(self.tabs, 1)
        column.addStretch()
        self.body.addLayout(column, 1)
        self.header.addStrut(self.fontMetrics().height() + 8)
        shared.changed.connect(self._fill)
        shared.typed.connect(self._follow)
        shared.judged.connect(self._mark)
        theme.changed.connect(self._align)
        self._align()

    def focus(self) -> None:
        """On what a new item needs first."""
        if self._draft.items.selected.kind == "journey":
            self.rows["journey.name"].editor.setFocus()
        else:
            self.address.url.setFocus()
            self.address.url.end(False)

    def show_key(self, key: str) -> QWidget | None:
        """Turns to its tab. Returns its editor."""
        kind = self._draft.items.selected.kind
        if kind == "journey":
            key = key.replace("request.", "journey.")
        elif (editor := self.address.editor_of(key)) and not editor.isHidden():
            return editor
        for index, keys in enumerate(_TABS.values()):
            if key in keys:
                self.tabs.setCurrentIndex(index)
        return self.rows[key].editor if key in self.rows else None

    def go_to(self, problem: Problem) -> None:
        if editor := self.show_key(problem.key):
            editor.setFocus()

    def _make_tab(self, title: str, keys: tuple[str, ...]) -> QScrollArea:
        content = QWidget()
        content.setObjectName("clear")
        column = QVBoxLayout(content)
        column.setContentsMargins(0, 8, 0, 0)
        if title == "Body":
            self.rows |= self.body_editor.rows
            column.addWidget(self.body_editor, 1)
        for key in keys if title != "Body" else ():
            self.rows[key] = row = FieldRow(fields.FIELDS[key], self._shared)
            row.title.setHidden(key in _MAIN_BOXES or row.field.kind == "flag")
            column.addWidget(row)
        if title == "Checks":
            column.addSpacing(10)
            column.addWidget(self.require)
        if title == "Capture":
            column.insertWidget(0, plain_label(_CAPTURE_HELP, "quiet", wrap=True))
            column.addWidget(plain_label("Later requests use it as {{captured NAME}}.", "quiet", wrap=True))
        column.addStretch()
        area = QScrollArea(widgetResizable=True)
        area.setFrameShape(QFrame.Shape.NoFrame)
        area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        area.setWidget(content)
        return area

    def _align(self) -> None:
        labels = [row.title for row in self.rows.values() if isinstance(row.editor, QLineEdit | QComboBox)]
        width_px = max(self.fontMetrics().horizontalAdvance(label.text()) for label in labels) + 2
        for label in (*labels, self.base_label):
            label.setMinimumWidth(width_px)
        self.address.method.setFixedWidth(max(width_px, self.address.method.sizeHint().width()))
        for key in _MAIN_BOXES:
            self.rows[key].editor.setFixedHeight(_MAIN_BOX_LINES * self.fontMetrics().lineSpacing())

    def _follow(self, key: str) -> None:
        self._mark_tabs()
        if key == fields.BASE_URL.key:
            self._offer_base()
        elif key.endswith(".name"):
            self._suggest_requirement()

    def _suggest_requirement(self) -> None:
        tree = self._draft.items
        item, journey = tree.selected, tree.journey_of(tree.selected)
        path = (journey, item) if item.kind == "step" else (item,) * (item.kind in ("request", "journey"))
        names = [str(each.table.get("name") or "").strip() for each in path if each]
        part = f"{'/'.join(names)}:" if names and all(names) else ""
        for row in (self.require, self._journey_require):
            row.title.setText("A run of this scenario must meet")
            cast(CodeEdit, row.editor).setPlaceholderText(f"e.g. {part}p99<50ms\n     {part}errors<1%")

    def _offer_base(self) -> None:
        tree = self._draft.items
        base, items = shared_base(tree) if tree.selected is tree.defaults else ("", [])
        urls = f"{len(items):,} URL{'s' * (len(items) > 1)}"
        self.shorten.setText(
            f"Take it out of {urls}" if self._draft.text(fields.BASE_URL.key) else f"Take it from {urls}"
        )
        self.shorten.setToolTip(plain_tip(f"They start with {base}, and would then follow the base URL."))
        self.shorten.setVisible(bool(items))

    def _shorten(self) -> None:
        use_shared_base(self._draft.items)
        self._shared.note_change()

    def _fill(self) -> None:
        draft, tree = self._draft, self._draft.items
        item = tree.selected
        is_journey, is_defaults = item.kind == "journey", item is tree.defaults
        title, explanation = _TITLES[item.kind]
        if item.kind == "step" and (journey := tree.journey_of(item)):
            title = f"Step {journey.steps.index(item) + 1} of {tree.title(journey)}"
        self.title.setText(title)
        self.explanation.setText(explanation)
        self.explanation.setVisible(bool(explanation))
        self.base_label.setVisible(is_defaults)
        self.address.method.setVisible(item.is_sent)
        self.address.url.setVisible(not is_journey)
        for key in _ON_TOP:
            self.rows[key].setVisible(
                not is_journey and (draft.is_set(key) if is_defaults else draft.applies(key))
            )
        for key in _OF_JOURNEY:
            self.rows[key].setVisible(is_journey)
        for key in _OWN_PLACE:
            self.rows[key].setVisible(is_defaults)
        self.add_step.setVisible(is_journey)
        self._journey_require.setVisible(is_journey)
        self._suggest_requirement()
        self.tabs.setVisible(not is_journey)
        if not is_journey:
            self.tabs.setTabVisible(list(_TABS).index("Capture"), draft.applies(fields.CAPTURE.key))
        if item is not self._item and not is_journey:
            in_use = [index for index, title in enumerate(_TABS) if self._is_in_use(title)]
            if self.tabs.currentIndex() not in in_use:
                self.tabs.setCurrentIndex(next(iter(in_use), int(is_defaults)))
        self._item = item
        self._offer_base()
        self._mark_tabs()

    def _keys_of(self, title: str) -> list[str]:
        return [key for key in _TABS[title] if key not in _OWN_PLACE or not self.rows[key].isHidden()]

    def _is_in_use(self, title: str) -> bool:
        return any(self._draft.is_set(key) or self._shared.inherited(key) for key in self._keys_of(title))

    def _mark_tabs(self) -> None:
        for index, title in enumerate(_TABS):
            keys = self._keys_of(title)
            role: Role | None = "faint" if self._is_in_use(title) else None
            role = "accent" if any(map(self._draft.is_set, keys)) else role
            role = "failure" if any(map(self._shared.problem_at, keys)) else role
            self.tab_bar.dots[index] = role
            tips = {"faint": "From the defaults", "accent": "In use", "failure": "Something here is wrong"}
            self.tabs.setTabToolTip(index, tips.get(role or "", ""))
        self.tab_bar.update()

    def _mark(self) -> None:
        """Each row marks itself. What has no row is said at the top."""
        own = (each for each in self._shared.problems if each.item is self._draft.items.selected)
        self.reason.say(next((each.error.reason for each in own if each.key not in fields.FIELDS), ""))
        self._mark_tabs()
