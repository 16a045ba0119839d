"""What makes results noisy on this machine, how fast it is, and how much the engine can send here."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QGuiApplication, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from ....engine.host.audit import Check, audit_machine
from ....engine.host.canaries import CANARIES, full_canaries
from ....engine.host.profiling_rights import profiler_checks
from ....engine.model.errors import LoadlensError
from ....engine.model.run.run import Run
from ....engine.model.units import format_count, format_rate
from ....engine.runner.batches.batch import BatchProgress
from ....engine.runner.batches.ceiling import Ceiling, measure_ceiling
from ...widgets.card import Card
from ...widgets.controls import plain_label
from ...widgets.grid import GAP_PX, PlotGrid
from ...widgets.table import FigureTable
from ..shell import Shell
from .check_list import CheckList


class Checkup:
    """A job of the window's, so that no load can be sent meanwhile. Each result is set when it is known."""

    session = None
    runs: Sequence[Run] = ()
    problems: Sequence[str] = ()

    def __init__(self, folder: Path) -> None:
        self._folder, self._stopped = folder, False
        self.checks: list[Check] = []
        self.profilers: list[Check] = []
        self.canaries: dict[str, float] = {}
        self.ceiling: Ceiling | None = None

    def execute(self) -> None:
        self.checks, self.profilers = audit_machine(), profiler_checks()
        if not self._stopped:
            self.canaries = full_canaries(self._folder if self._folder.is_dir() else None)
        if not self._stopped:
            self.ceiling = measure_ceiling()

    def stop(self) -> None:
        self._stopped = True

    def progress(self) -> BatchProgress:
        if self.canaries:
            return BatchProgress("Measuring the engine…", 0.6)
        return BatchProgress("Timing the canaries…", 0.2) if self.checks else BatchProgress("Auditing…", 0.0)


class DoctorPage(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self.checkup: Checkup | None = None
        self.status = plain_label(style="quiet")
        self.again = QPushButton("Check again")
        self.again.clicked.connect(self.check)
        self.checks = CheckList(self._copy)
        audit = Card("Sources of noise", "Loadlens only reads these settings. It changes nothing.")
        audit.body.addWidget(self.checks)
        audit.body.addStretch(1)
        self.profilers = CheckList(self._copy, 6)
        profilers = Card("Profilers", "Which servers on this machine can be profiled during a run.")
        profilers.body.addWidget(self.profilers)
        profilers.body.addStretch(1)
        self.ceiling, self.advice = plain_label(style="brand"), plain_label(style="quiet", wrap=True)
        engine = Card("Engine ceiling", "A closed loop against a built-in server on loopback.")
        for label in (self.ceiling, self.advice):
            label.setContentsMargins(4, 0, 4, 4)
            label.setAlignment(Qt.AlignmentFlag.AlignTop)
            engine.body.addWidget(label)
        self.canaries = FigureTable("Canaries")
        canaries = Card("Canaries", "Small fixed jobs. When one moves with a result, the machine changed.")
        canaries.body.addWidget(self.canaries)
        head = QHBoxLayout()
        head.setSpacing(12)
        head.addWidget(plain_label("This machine", "heading"))
        head.addWidget(self.status, 1)
        head.addWidget(self.again)
        column = QVBoxLayout(self)
        column.setContentsMargins(*[GAP_PX] * 4)
        column.setSpacing(GAP_PX)
        column.addLayout(head)
        column.addWidget(PlotGrid([[audit], [engine, profilers, canaries]], (13, 7), (0, 0, 1)), 1)
        shell.jobs.ticked.connect(self._fill)
        shell.jobs.busy_changed.connect(self._fill)
        self._fill()

    def check(self) -> None:
        if not self._shell.jobs.busy:
            self.checkup = Checkup(self._shell.runs.library.folder)
            self._shell.jobs.start(self.checkup, self._end)

    def showEvent(self, event: QShowEvent) -> None:
        if not self.checkup:
            QTimer.singleShot(0, self, self.check)

    def _end(self, _: object, error: Exception | None) -> None:
        if isinstance(error, LoadlensError):
            self._shell.notify(str(error), error=True)
        elif error:
            raise error

    def _copy(self, command: str) -> None:
        QGuiApplication.clipboard().setText(command)
        self._shell.notify("Copied the command.")

    def _fill(self) -> None:
        checkup, jobs = self.checkup or Checkup(Path()), self._shell.jobs
        working = jobs.job is checkup
        self.again.setEnabled(not jobs.busy)
        self.again.setText("Check again" if self.checkup else "Check")
        if working:
            self.status.setText(checkup.progress().text)
        elif jobs.busy:
            self.status.setText("A check would disturb the run. It can be made when the run has ended.")
        else:
            self.status.setText(_tally(checkup.checks))
        self.checks.set_checks(checkup.checks)
        self.profilers.set_checks(checkup.profilers)
        missing = "…" if working else "unknown"
        rows = [
            (label, _amount(checkup.canaries[key], unit) if key in checkup.canaries else missing)
            for key, (label, unit) in CANARIES.items()
        ]
        self.canaries.set_rows(("", ""), rows)
        ceiling = checkup.ceiling
        self.ceiling.setText(
            "≥ " * ceiling.at_least + format_rate(ceiling.rate_per_s) if ceiling else missing
        )
        self.advice.setText(ceiling.sentence if ceiling else "The most that one worker can send here.")


def _amount(value: float, unit: str) -> str:
    if unit == "/s":
        return format_rate(value)
    return f"{value:,.0f} {unit}" if value >= 100 else f"{format_count(value)} {unit}"


def _tally(checks: Sequence[Check]) -> str:
    words = {"warn": "to look at", "ok": "fine", "unknown": "unknown"}
    counts = {word: sum(check.state == state for check in checks) for state, word in words.items()}
    return ", ".join(f"{count} {word}" for word, count in counts.items() if count)
