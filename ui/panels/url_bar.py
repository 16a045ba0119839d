"""The bar across the top: what to request, Run and Stop, and what can be done while a run goes on."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLineEdit, QProgressBar, QPushButton, QVBoxLayout

from ...engine.model import limits
from ..look.icons import set_icon
from ..runtime.shared_draft import SharedDraft
from ..widgets.address_fields import AddressFields
from ..widgets.controls import plain_item, plain_label, restyle
from .notices import Action

_MOST_TITLE_PX = 220
_STEPS = 1000


class UrlBar(QFrame):
    run_asked = Signal()
    stop_asked = Signal()
    send_asked = Signal()
    marked = Signal(str)
    rate_asked = Signal(str)

    def __init__(self, shared: SharedDraft) -> None:
        super().__init__()
        self._shared, self._busy = shared, False
        self._live_buttons: list[QPushButton] = []
        self.setObjectName("urlBar")
        self.address = AddressFields(self, shared, shows_base=True)
        self.method, self.url, self.reason = self.address.method, self.address.url, self.address.reason
        self.item = QPushButton()
        self.item.setObjectName("item")
        self.item.setToolTip("What the URL bar edits. Open the Scenario page to see it all (Ctrl+5)")
        set_icon(self.item, "tree")
        self.item.clicked.connect(shared.page_asked)
        self.url.returnPressed.connect(self.run_asked)
        self.send = QPushButton("Send once")
        self.send.setToolTip(
            "Send the selected request once, after what it needs, and show the reply (Ctrl+Enter)"
        )
        set_icon(self.send, "send")
        self.send.clicked.connect(self.send_asked)
        self.run = QPushButton()
        self.run.setObjectName("primary")
        self.run.clicked.connect(lambda: (self.stop_asked if self._busy else self.run_asked).emit())
        self._make_live_controls()
        self._row = row = QHBoxLayout()
        row.setSpacing(8)
        row.addWidget(self.item)
        row.addWidget(self.method)
        row.addWidget(self.url, 1)
        row.addWidget(self.title, 1)
        for widget in (self.rate, self.mark_text, self.mark, self.status, self.send, self.run):
            row.addWidget(widget)
        top = QVBoxLayout()
        top.setContentsMargins(12, 8, 12, 5)
        top.setSpacing(4)
        top.addLayout(row)
        top.addWidget(self.reason)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(top)
        column.addWidget(self.progress)
        self.set_busy(False)
        shared.changed.connect(self._show_item)
        shared.typed.connect(self._show_item)

    def set_busy(self, busy: bool) -> None:
        self._busy = busy
        self.run.setText(" Stop" if busy else " Run")
        self.run.setAccessibleName("Stop" if busy else "Run")
        self.run.setToolTip("Stop, and keep what was measured (Esc)" if busy else "Start the load (Ctrl+R)")
        set_icon(self.run, "stop" if busy else "run", on_accent=not busy)
        restyle(self.run, "busy", busy)
        char_px = self.fontMetrics().horizontalAdvance("0")
        self.rate.setFixedWidth(14 * char_px)
        self.mark_text.setFixedWidth(18 * char_px)
        self.status.setMinimumWidth(10 * char_px)
        self.run.setMinimumWidth(11 * char_px)
        self.send.setVisible(not busy)
        for widget in (self.mark_text, self.mark, self.status):
            widget.setVisible(busy)
        self.show_address(True)
        self.rate.hide()
        self.rate.clear()
        restyle(self.rate, "invalid", False)
        self.set_live_actions(())
        self.show_progress("Starting…" if busy else "", 0.0)

    def show_address(self, in_use: bool) -> None:
        """It is greyed out while load goes to a demo's server instead."""
        self.url.setEnabled(in_use)
        self.method.setEnabled(in_use)

    def show_progress(self, text: str, fraction: float | None) -> None:
        self.status.setText(
            self.status.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, self.width() // 4)
        )
        self.progress.setValue(_STEPS if fraction is None else round(fraction * _STEPS))
        restyle(self.progress, "endless", fraction is None)

    def set_live_actions(self, actions: Sequence[Action], title: str = "") -> None:
        """A title stands in for the URL, which a job with a server of its own does not load."""
        self.title.setText(title)
        self.title.setVisible(bool(title))
        if title:
            for widget in (self.item, self.method, self.url):
                widget.clearFocus()
        self._show_item()
        for button in self._live_buttons:
            button.hide()
            button.deleteLater()
        self._live_buttons = []
        for label, act in actions:
            button = QPushButton(plain_item(label))
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # or its going would select the method
            button.clicked.connect(lambda _=False, act=act: act())
            self._row.insertWidget(self._row.indexOf(self.rate), button)
            self._live_buttons.append(button)

    def _make_live_controls(self) -> None:
        self.title = plain_label(style="title")
        self.rate = QLineEdit(placeholderText="New rate ⏎")
        self.rate.setAccessibleName("Change the rate")
        self.rate.setToolTip(
            "Type a rate and press Enter. It holds to the end of the run, and leaves a marker."
        )
        self.rate.returnPressed.connect(lambda: self.rate_asked.emit(self.rate.text()))
        self.mark_text = QLineEdit(placeholderText="Marker text", maxLength=limits.NAME_CHARS)
        self.mark_text.setAccessibleName("Text of the marker")
        self.mark_text.returnPressed.connect(self.put_mark)
        self.mark = QPushButton("Mark")
        self.mark.setToolTip("Put a marker with this text on the plots (Ctrl+M)")
        set_icon(self.mark, "mark")
        self.mark.clicked.connect(self.put_mark)
        self.status = plain_label(style="progressText")
        self.status.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.progress = QProgressBar(textVisible=False, maximum=_STEPS)
        self.progress.setObjectName("runProgress")
        self.progress.setAccessibleName("Progress of the run")
        self.progress.setFixedHeight(3)

    def put_mark(self) -> None:
        self.marked.emit(self.mark_text.text().strip() or "mark")
        self.mark_text.clear()

    def _show_item(self) -> None:
        tree, shown = self._shared.draft.items, not self.title.text()
        title = tree.role(tree.selected)
        title = self.item.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, _MOST_TITLE_PX)
        self.item.setText(" " + plain_item(title))
        self.item.setVisible(shown and (not tree.is_plain or tree.selected is tree.defaults))
        self.url.setMinimumHeight(self.method.sizeHint().height())
        self.method.setVisible(shown and tree.selected.is_sent)
        self.url.setVisible(shown)
