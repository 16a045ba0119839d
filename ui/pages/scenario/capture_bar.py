"""Makes the capture that a click asks for, says what it did, and offers the next step."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAccessible, QAccessibleEvent
from PySide6.QtWidgets import QAbstractButton, QFrame, QHBoxLayout, QPushButton, QSizePolicy, QVBoxLayout

from ...runtime.shared_draft import SharedDraft
from ...state.editing import capturing
from ...state.editing.capturing import CaptureUse
from ...state.editing.items import Destination, Item, ItemTree
from ...state.editing.reply_lines import Capturable
from ...widgets.card import link_button
from ...widgets.controls import plain_item, plain_label

Offer = tuple[str, Callable[[], object]]

_MOVED = {
    "setup": " The request is now set-up, sent once before the load.",
    "step": " The request now starts a journey.",
}


class CaptureBar(QFrame):
    """`buttons` finds each offer by its label. The first is the likeliest."""

    captured = Signal()
    added = Signal()

    def __init__(self, shared: SharedDraft) -> None:
        super().__init__()
        self._shared, self._changing = shared, False
        self.setObjectName("captureBar")
        self.label = plain_label(wrap=True)
        self.label.setMinimumWidth(1)
        self.buttons: dict[str, QAbstractButton] = {}
        self._links = QHBoxLayout()
        self._links.addStretch()
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(10, 8, 10, 6)
        self._column.addWidget(self.label)
        self._column.addLayout(self._links)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.hide()
        shared.changed.connect(self._withdraw)

    @property
    def _tree(self) -> ItemTree:
        return self._shared.draft.items

    def capture(self, item: Item, value: Capturable, text: str) -> None:
        """`text` is the value as the reply has it."""
        tree, was_plain, known = self._tree, item.kind == "request", value.source in item.captures.values()
        name = capturing.capture(tree, item, value)
        self._show_change()
        self.captured.emit()
        offers: list[Offer] = []
        use = capturing.use_of(name, value.source, text)
        if use and not capturing.is_default(tree, name):
            header = capturing.line_for(use, name, value.source).partition(":")[0]
            label = "Send it back as a cookie" if use == "cookie" else f"Send as {header[:20]} header"
            offers.append((label, partial(self._send_by_default, use, name, value.source)))
        elif not use:
            noun = "step" if item.kind == "step" else "request"
            offers.append((f"Add a {noun} that uses it", partial(self._add_user, item, name)))
        if was_plain:
            other: tuple[str, Destination] = (
                ("Make it set-up", "setup") if item.kind == "step" else ("Make it a journey", "journey")
            )
            offers.append((other[0], partial(self._do, lambda: tree.move(other[1]))))
        said = f"{'This is' if known else 'Captured as'} {{{{captured {name}}}}}."
        self._say(said + _MOVED[item.kind] * was_plain, offers, undo=not known)

    def _send_by_default(self, use: CaptureUse, name: str, source: str) -> None:
        tree, line = self._tree, capturing.line_for(use, name, source)
        own = capturing.send_by_default(tree, use, name, source)
        self._show_change()
        said, offers = f"The defaults now send {line}", list[Offer]()
        if own:
            said += f"\n{own:,} {'has its' if own == 1 else 'have their'} own, which wins."
            drop = partial(capturing.drop_their_own, tree, use, line)
            offers.append(("Use the default there too", partial(self._do, drop)))
        elif tree.requests or tree.journeys:
            said += "\nRun (Ctrl+R) sends it with the load."
        else:
            offers += (
                ("Add a request", partial(self._add, "request")),
                ("Add a journey", partial(self._add, "journey")),
            )
        self._say(said, offers, undo=True)

    def _add(self, where: Destination) -> None:
        self._do(lambda: self._tree.add(where))
        self.added.emit()

    def _add_user(self, item: Item, name: str) -> None:
        self._do(lambda: capturing.add_user_of(self._tree, item, name))
        self.added.emit()

    def _do(self, change: Callable[[], object]) -> None:
        change()
        self._shared.note_change()

    def _show_change(self) -> None:
        self._changing = True
        self._shared.note_change()
        self._changing = False

    def _withdraw(self) -> None:
        """The offers were for things as they stood."""
        if not self._changing:
            self.hide()

    def _say(self, text: str, offers: list[Offer], undo: bool) -> None:
        for button in self.buttons.values():
            button.hide()
            button.deleteLater()
        self.buttons = {}
        self.label.setText(text)
        for label, act in offers[:1]:
            self.buttons[label] = first = QPushButton(plain_item(label))
            first.setObjectName("primary")
            first.setMinimumWidth(1)
            first.clicked.connect(lambda _=False, act=act: act())
            self._column.insertWidget(1, first, alignment=Qt.AlignmentFlag.AlignLeft)
        for label, act in (*offers[1:], *[("Undo", partial(self._do, self._tree.undo))] * undo):
            self.buttons[label] = link = link_button(label, lambda _=False, act=act: act())
            self._links.insertWidget(self._links.count() - 1, link)
        self.setAccessibleName(text)
        self.show()
        for button in self.buttons.values():
            button.show()
        if offers:
            self.buttons[offers[0][0]].setFocus()
        QAccessible.updateAccessibility(QAccessibleEvent(self, QAccessible.Event.Alert))
