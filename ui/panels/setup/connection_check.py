"""The foot of the fold for machines: a test of their connections, and what it found."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from ....engine.model.errors import InputError
from ....engine.model.scenario.checks.machines import MACHINE_KEYS
from ....engine.model.scenario.scenario import Engine
from ....engine.model.units import format_ms
from ...runtime.background import Latest
from ...runtime.shared_draft import SharedDraft
from ...widgets.card import CutLabel, link_button
from ...widgets.controls import Reason, plain_label, plain_tip

if TYPE_CHECKING:
    from ....engine.runner.session.machine_check import MachineState

_MOST_SHOWN = 8
_MOST_REASON_CHARS = 140


class ConnectionCheck(QWidget):
    asked = Signal(object)  # a scenario with only its machines; `start` follows once the user has agreed
    advice_asked = Signal(str)
    answered = Signal()

    def __init__(self, shared: SharedDraft) -> None:
        super().__init__()
        self._shared, self._work, self._stop = shared, Latest(self), threading.Event()
        self._typed: list[str] = []
        self._testing = self._load_is_sent = False
        self.states: Sequence[MachineState] = ()
        self.button = QPushButton()
        self.button.setToolTip("Start Loadlens on each machine, as a run would. No load is sent.")
        self.button.clicked.connect(lambda: self.cancel() if self._testing else self._ask())
        self.verdict = CutLabel(style="quiet")
        self.advice = link_button("How to mend it…", lambda: self.advice_asked.emit(self._advice()))
        self._results = QWidget()
        top = QHBoxLayout()
        top.addWidget(self.button)
        top.addWidget(self.verdict, 1)
        self._column = column = QVBoxLayout(self)
        column.setContentsMargins(0, 3, 0, 0)
        column.addLayout(top)
        column.addWidget(self._results)
        column.addWidget(self.advice, alignment=Qt.AlignmentFlag.AlignLeft)
        shared.changed.connect(self._follow)
        shared.typed.connect(self._follow)
        self._follow()

    def start(self, engine: Engine) -> None:
        self._stop = stop = threading.Event()

        def work() -> "list[MachineState]":
            from ....engine.runner.session.machine_check import try_machines

            return try_machines(engine, stop.is_set)

        self._show(testing=True)
        self._work.run(work, self._show, lambda _: self._show())

    def cancel(self) -> None:
        self._stop.set()
        self._work.cancel()
        self._show()

    def show_busy(self, busy: bool) -> None:
        """A test takes CPU time on the hosts, which would disturb a run."""
        self._load_is_sent = busy
        if self._testing:
            self.cancel()
        self._enable()

    def _ask(self) -> None:
        try:
            self.asked.emit(self._shared.draft.machines())
        except InputError as error:
            self._shared.point_at(error)

    def _follow(self) -> None:
        """What was found holds only for the machines that were named."""
        if (
            typed := [self._shared.draft.text(f"engine.{key}").strip() for key in MACHINE_KEYS]
        ) != self._typed:
            self._typed = typed
            self.cancel()

    def _enable(self) -> None:
        self.button.setEnabled(any(self._typed) and not self._load_is_sent)

    def _show(self, states: "Sequence[MachineState]" = (), *, testing: bool = False) -> None:
        self.states, self._testing = states, testing
        failed = sum(bool(state.problem) for state in states)
        verdict = f"{failed} of {len(states)} failed" if failed else "All ready" if states else ""
        self.button.setText("Cancel" if testing else "Test connections")
        self.verdict.setText("Connecting…" if testing else verdict)
        self.advice.setVisible(bool(failed))
        self._enable()
        old, self._results = self._results, _listing(states)
        self._column.replaceWidget(old, self._results)
        self._results.setVisible(bool(states))
        old.hide()
        old.deleteLater()
        if states:
            self.answered.emit()

    def _advice(self) -> str:
        return "\n\n".join(f"{state.name}: {state.problem}" for state in self.states if state.problem)


def _listing(states: "Sequence[MachineState]") -> QWidget:
    listing = QWidget()
    column = QVBoxLayout(listing)
    column.setContentsMargins(0, 0, 0, 0)
    column.setSpacing(2)
    for state in sorted(states, key=lambda each: (not each.problem, each.private))[:_MOST_SHOWN]:
        name = CutLabel(state.name, "title")
        name.setToolTip(plain_tip(state.name))
        column.addLayout(line := QHBoxLayout())
        line.addWidget(name, 1)
        if state.problem:
            column.addWidget(reason := Reason(None))
            cause = state.problem.partition(". ")[0].partition("\n")[0]
            cause = "SSH" + cause[3:] if cause.startswith("ssh ") else cause
            reason.say(cause if len(cause) <= _MOST_REASON_CHARS else f"{cause[:_MOST_REASON_CHARS]}…")
            continue
        role = "watches" if state.watches else f"{state.cores} core{'s' * (state.cores != 1)}"
        line.addWidget(facts := plain_label(f"{role}, {format_ms(state.round_trip_ms)} away", "quiet"))
        facts.setToolTip("The time that a message takes there and back.")
        if not state.private:
            column.addWidget(plain_label("Not encrypted, so it gets no secrets.", "caution", wrap=True))
    if len(states) > _MOST_SHOWN:
        column.addWidget(plain_label(f"and {len(states) - _MOST_SHOWN} more", "quiet"))
    return listing
