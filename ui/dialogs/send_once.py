"""Sends one request, and shows it beside its reply."""

from collections.abc import Mapping

from PySide6.QtWidgets import QDialogButtonBox, QGridLayout, QWidget

from ...engine.model.scenario.scenario import Scenario
from ...engine.model.units import format_ms
from ...engine.runner.session.send_once import Exchange, send_once
from ..runtime.background import Latest
from ..widgets.controls import Reason, code_view, plain_label
from .dialog import Dialog


class SendOnce(Dialog):
    def __init__(self, parent: QWidget, scenario: Scenario, request: int, secrets: Mapping[str, str]) -> None:
        super().__init__(parent, "Send once", " ")
        self._exchange = lambda: send_once(scenario, request, secrets)
        self._work = Latest(self)
        self.reason = Reason(None)
        self.request, self.reply = code_view("", "Request as sent"), code_view("", "Reply")
        grid = QGridLayout()
        for column, view in enumerate((self.request, self.reply)):
            grid.addWidget(plain_label(view.accessibleName(), "quiet"), 0, column)
            grid.addWidget(view, 1, column)
        self.body.addWidget(self.reason)
        self.body.addLayout(grid, 1)
        self.again = self.buttons.addButton("Send again", QDialogButtonBox.ButtonRole.ActionRole)
        self.again.clicked.connect(self.send)
        self.resize(900, 520)
        self.send()

    def send(self) -> None:
        self.again.setEnabled(False)
        self.heading.setText("Waiting for the reply…")
        self.reason.say("")
        self._work.run(self._exchange, self._show, self._fail)

    def _show(self, exchange: Exchange) -> None:
        self.again.setEnabled(True)
        took = format_ms(exchange.elapsed_ms)
        self.heading.setText(
            f"Status {exchange.status} in {took}" if exchange.status else f"No reply in {took}"
        )
        self.explanation.setText(
            f"From {exchange.address}, on the {exchange.transport} transport. Not saved."
        )
        self.reason.say(exchange.error and f"A run would count this as failed: {exchange.error}")
        self.request.setPlainText(exchange.request_text)
        self.reply.setPlainText(f"{exchange.reply_head.rstrip()}\n\n{exchange.reply_body}")

    def _fail(self, why: str) -> None:
        self.again.setEnabled(True)
        self.heading.setText("Nothing was sent")
        self.explanation.clear()
        self.reason.say(why)
        self.request.clear()
        self.reply.clear()
