"""Beside the fields: the last reply, the request as it was sent, or the scenario's TOML."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QVBoxLayout

from ....engine.model.units import format_ms
from ...look import theme
from ...runtime.once_sender import LastReply, OnceSender
from ...runtime.shared_draft import SharedDraft
from ...state.editing.items import Item
from ...state.editing.reply_lines import Capturable
from ...widgets.card import Card
from ...widgets.code_edit import CodeEdit
from ...widgets.controls import Reason, plain_label, plain_tip
from .capture_bar import CaptureBar
from .reply_view import ReplyView
from .toml_view import TomlView
from .walk_list import WalkList

REPLY, SENT, TOML = "Reply", "Sent", "TOML"
_NOT_YET = "Send once (Ctrl+Enter) shows the reply here.\nClick a value in it to capture it."


class ReplyPanel(Card):
    def __init__(self, shared: SharedDraft, once: OnceSender) -> None:
        super().__init__("Last reply", views=(REPLY, SENT, TOML))
        self._shared, self._once = shared, once
        self._shown: LastReply | None = None
        self.steps = WalkList()
        self.steps.chosen.connect(shared.select)
        self._rule = QFrame()
        self._rule.setObjectName("rule")
        self.reason = Reason(None)
        self.reason.setContentsMargins(4, 4, 4, 2)
        self.reason.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.empty = plain_label(style="quiet", wrap=True)
        self.empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.reply = ReplyView()
        self.reply.picked.connect(self._capture)
        self.sent = CodeEdit("http", templates=False)
        self.sent.setAccessibleName("Request as sent")
        self.sent.setReadOnly(True)
        self.toml = TomlView(shared)
        self.bar = CaptureBar(shared)
        self.hint = plain_label("Click a value to capture it.", "quiet")
        self.hint.setContentsMargins(4, 2, 4, 4)
        column = QVBoxLayout()
        column.setContentsMargins(0, 4, 0, 3)
        column.setSpacing(2)
        for widget in (self.steps, self._rule, self.reason, self.empty, self.reply, self.sent, self.toml):
            column.addWidget(widget, widget in (self.empty, self.reply, self.sent, self.toml))
        column.addWidget(self.bar)
        column.addWidget(self.hint)
        column.addStretch()
        self.body.addLayout(column, 1)
        self.header.addStrut(self.fontMetrics().height() + 8)
        for changed in (shared.changed, shared.typed, once.changed, self.views.changed, theme.changed):
            changed.connect(self._fill)
        once.changed.connect(self.bar.hide)
        once.ended.connect(self._show_outcome)

    @property
    def item(self) -> Item | None:
        """Whose reply is shown. For a journey or the defaults, the last that was sent."""
        tree, once = self._shared.draft.items, self._once
        if tree.selected.is_sent:
            return tree.selected
        steps = tree.selected.steps or [step for step in once.steps if step in set(tree)]
        return next((step for step in reversed(steps) if step in once.replies), None)

    def turn_to_reply(self) -> None:
        if self.views.current == TOML:
            self.views.choose(REPLY)

    def _fill(self) -> None:
        once, view, item = self._once, self.views.current, self.item
        reply = once.replies.get(item) if item and not once.failure else None
        if reply is not self._shown:
            self.sent.setPlainText(reply.exchange.request_text[:100_000] if reply else "")
        self._shown = reply
        self.reply.show_lines(reply.lines if reply else (), item.captures if item else {})
        self.steps.fill(once, self._shared.draft.items, item)
        if view == TOML:
            self.steps.hide()
            self.bar.hide()
        self._rule.setVisible(not self.steps.isHidden())
        title, reason, empty = self._words(reply, item)
        self.title.setText("Without its secrets" if view == TOML else title)
        sent = reply and reply.exchange
        where = (
            f"From {sent.address}, on the {sent.transport} transport. Not saved."
            if sent and sent.address
            else ""
        )
        self.title.setToolTip(where and plain_tip(where))
        self.reason.say("" if view == TOML else reason)
        self.reply.setVisible(view == REPLY and bool(self.reply.lines))
        self.sent.setVisible(view == SENT and bool(reply))
        self.toml.setVisible(view == TOML)
        self.empty.setText(empty)
        self.empty.setVisible(all(widget.isHidden() for widget in (self.reply, self.sent, self.toml)))
        self.hint.setVisible(not self.reply.isHidden() and self.bar.isHidden() and not reason)

    def _words(self, reply: LastReply | None, item: Item | None) -> tuple[str, str, str]:
        """The title, what went wrong, and what stands in place of a reply."""
        once = self._once
        if once.busy:
            return "Waiting for the reply…", "", ""
        if once.failure:
            return "Nothing was sent", once.failure, ""
        if not reply:
            return (
                ("Not sent", "", "A step before it failed.")
                if item in once.steps
                else ("Last reply", "", _NOT_YET)
            )
        sent, took = reply.exchange, format_ms(reply.exchange.elapsed_ms)
        effects = {"setup": "A run would send no load", "step": "A run would end the journey here"}
        effect = effects.get(item.kind if item else "", "A run would count this as failed")
        status_line = sent.reply_head.partition("\n")[0]
        # The step's name and its status line are in view already.
        cause = sent.error.replace(f"({sent.title}: ", "(").removesuffix(f" ({status_line})")
        reason = cause and (f"{effect}: {cause}" if sent.address else cause)
        return f"Status {sent.status} in {took}" if sent.status else "No reply", reason, ""

    def _show_outcome(self) -> None:
        """A step that failed is what there is to see."""
        once, present = self._once, set(self._shared.draft.items)
        failed = (step for step in once.steps if (reply := once.replies.get(step)) and reply.exchange.error)
        if (step := next(failed, None)) and step in present:
            self._shared.select(step)

    def _capture(self, value: Capturable) -> None:
        if item := self.item:
            line = next(line for line in self.reply.lines if line.value is value)
            self.bar.capture(item, value, line.text[value.start : value.end])
            self.hint.hide()
