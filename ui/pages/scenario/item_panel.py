"""The tree, with all that adds, moves and removes its items."""

from collections.abc import Callable
from functools import partial
from typing import cast

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QMenu, QToolButton, QWidget

from ...runtime.shared_draft import SharedDraft
from ...state.editing.items import Destination, Item, ItemTree
from ...widgets.card import Card, link_button
from ...widgets.controls import Reason, icon_button, plain_item, plain_label
from .item_list import ItemList

_SOUGHT_FROM = 20  # requests
_MOST_CHANGE_CHARS = 50


class ItemPanel(Card):
    """`commands` finds each action by its label."""

    edit_asked = Signal()  # the selected item's fields are next

    def __init__(self, shared: SharedDraft) -> None:
        super().__init__("Scenario")
        self._shared = shared
        self.commands: dict[str, QAction] = {}
        self.list = ItemList(shared)
        self.list.add_asked.connect(self.add)
        self.list.dropped.connect(self._move)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.list.customContextMenuRequested.connect(self._pop_up)
        self.list.installEventFilter(self)
        self.search = QLineEdit(placeholderText="Find a request", clearButtonEnabled=True)
        self.search.setAccessibleName("Find a request")
        self.search.textChanged.connect(self.list.seek)
        self.reason = Reason(None)
        self.reason.setContentsMargins(6, 2, 2, 2)
        self._make_menus()
        self.change = plain_label(style="quiet", wrap=True)
        self.change.setMinimumWidth(1)
        self.undo = link_button("Undo", self.commands["Undo"].trigger)
        self._footer = QWidget()
        footer = QHBoxLayout(self._footer)
        footer.setContentsMargins(6, 2, 0, 2)
        footer.addWidget(self.change, 1)
        footer.addWidget(self.undo)
        for widget in (self.search, self.list, self.reason, self._footer):
            self.body.addWidget(widget)
        shared.changed.connect(self._refresh)
        shared.judged.connect(self._mark)

    @property
    def _tree(self) -> ItemTree:
        return self._shared.draft.items

    def add(self, where: Destination) -> None:
        self._do(lambda tree: tree.add(where))
        self.edit_asked.emit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Here Ctrl+Z is the tree's, and not the library's."""
        if not isinstance(event, QKeyEvent) or event.type() == QEvent.Type.KeyRelease:
            return False
        if event.matches(QKeySequence.StandardKey.Undo):
            act = self.commands["Undo"].trigger
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not (
            event.modifiers() & Qt.KeyboardModifier.ControlModifier
        ):
            act = self.edit_asked.emit
        else:
            return False
        event.accept()
        if event.type() == QEvent.Type.KeyPress:
            act()
        return True

    def _make_menus(self) -> None:
        self._adding, self._editing = adding, editing = QMenu(self), QMenu(self)
        self._command(adding, "Add a request", partial(self.add, "request"), "Ins")
        self._command(adding, "Add a set-up step", partial(self.add, "setup"))
        self._command(adding, "Add a journey", partial(self.add, "journey"))
        self._command(adding, "Add a step to this journey", self._add_step, "Shift+Ins")
        self._command(editing, "Duplicate", partial(self._do, ItemTree.duplicate), "Ctrl+D")
        self._command(editing, "Move up", partial(self._do, lambda tree: tree.shift(-1)), "Alt+Up")
        self._command(editing, "Move down", partial(self._do, lambda tree: tree.shift(1)), "Alt+Down")
        self.moving = editing.addMenu("Move to")
        self.moving.aboutToShow.connect(self._list_destinations)
        self._command(editing, "Remove", partial(self._do, ItemTree.remove), "Del")
        editing.addSeparator()
        self._command(editing, "Undo", partial(self._do, ItemTree.undo), "Ctrl+Z")
        for icon, name, menu in (("add", "Add", adding), ("more", "Duplicate, move or remove", editing)):
            button = icon_button(icon, name, None, labelled=menu is adding)
            button.setMenu(menu)
            button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
            self.header.addWidget(button)

    def _command(self, menu: QMenu, label: str, act: Callable[[], object], key: str = "") -> None:
        self.commands[label] = action = menu.addAction(label)
        action.triggered.connect(lambda: act())
        action.setShortcut(QKeySequence(key))
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.list.addAction(action)

    def _list_destinations(self) -> None:
        tree = self._tree
        places: list[tuple[str, Destination]] = [("Set-up", "setup"), ("Requests", "request")]
        places += ((f"The journey {tree.title(each)[:60]}", each) for each in tree.journeys)
        places.append(("A new journey", "journey"))
        self.moving.clear()
        for label, where in places:
            action = self.moving.addAction(plain_item(label))
            action.setEnabled(where not in (tree.selected.kind, tree.journey_of(tree.selected)))
            action.triggered.connect(lambda _=False, where=where: self._move(cast(Destination, where)))

    def _pop_up(self, point: QPoint) -> None:
        menu = QMenu(self)
        menu.addActions(self._adding.actions())
        menu.addSeparator()
        menu.addActions(self._editing.actions())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(self.list.viewport().mapToGlobal(point))

    def _add_step(self) -> None:
        if journey := self._tree.journey_of(self._tree.selected):
            self.add(journey)

    def _move(self, where: Destination, before: Item | None = None) -> None:
        self._do(lambda tree: tree.move(where, before))

    def _do(self, change: Callable[[ItemTree], object]) -> None:
        change(self._tree)
        self._shared.note_change()

    def _refresh(self) -> None:
        tree = self._tree
        for label, applies in (
            ("Add a step to this journey", tree.journey_of(tree.selected)),
            ("Duplicate", tree.selected is not tree.defaults),
            ("Move up", tree.can_shift(-1)),
            ("Move down", tree.can_shift(1)),
            ("Remove", tree.can_remove()),
            ("Undo", tree.last_change),
        ):
            self.commands[label].setEnabled(bool(applies))
        self.moving.setEnabled(tree.selected.is_sent)
        self.change.setText(
            tree.last_change[:_MOST_CHANGE_CHARS] + "…" * bool(tree.last_change[_MOST_CHANGE_CHARS:])
        )
        self._footer.setVisible(bool(tree.last_change))
        self.search.setVisible(len(tree.requests) >= _SOUGHT_FROM or bool(self.search.text()))

    def _mark(self) -> None:
        whole = (each for each in self._shared.problems if each.key in ("request", "setup"))
        self.reason.say(next((each.error.reason for each in whole), ""))
