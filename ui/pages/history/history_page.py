"""The runs that share the shown run's requests and load, over time."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from ....engine.analysis.briefings import history_briefing
from ....engine.analysis.compare.history import History, HistoryRun, history_of
from ....engine.model.errors import InputError
from ....engine.model.run.run import describe_commit
from ....engine.model.units import format_ms, format_rate, format_share
from ...plots.plot import Plot, link
from ...runtime.background import Latest
from ...widgets.card import Card, link_button
from ...widgets.controls import plain_label
from ...widgets.findings_banner import FindingList
from ...widgets.grid import GAP_PX, PlotGrid
from ...widgets.table import Cell, FigureTable, Row
from ..shell import Shell
from .history_plots import HISTORY, ShownHistory

_FIRST_SENTENCES = 3
_NAME_CHARS, _NOTE_CHARS = 20, 28  # so that the figures stay in view


class HistoryPage(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell, self._work = shell, Latest(self)
        self.history: History | None = None
        self._pointed_id = ""
        self.heading, self.caption = plain_label(style="heading"), plain_label(style="quiet")
        self.heading.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.sentences, self.more = FindingList(), link_button("", self._tell)
        self.more.setCheckable(True)
        self.plots = {name: Plot(kind) for name, kind in HISTORY.items()}
        self.table = FigureTable("Runs, newest first")
        listing = Card("Runs", "Newest first. Click one to open it.")
        listing.body.addWidget(self.table)
        plots = list(self.plots.values())
        link(plots)
        for plot in plots:
            plot.clicked.connect(lambda number, _: self.open_run(round(number) - 1))
        for chosen in (self.table.clicked, self.table.activated):
            chosen.connect(lambda index: self.open_run(len(self.table.texts) - 1 - index.row()))
        head = QHBoxLayout()
        head.addWidget(self.heading, 1)
        head.addWidget(self.caption)
        column = QVBoxLayout(self)
        column.setContentsMargins(*[GAP_PX] * 4)
        column.setSpacing(GAP_PX)
        column.addLayout(head)
        words = QHBoxLayout()
        words.addWidget(self.sentences, 1)
        words.addWidget(self.more, 0, Qt.AlignmentFlag.AlignBottom)
        column.addLayout(words)
        column.addWidget(PlotGrid([[plots[0], listing], plots[1:]], (3, 1)), 1)
        shell.shown_changed.connect(self._refresh)  # pyright: ignore[reportAttributeAccessIssue]
        shell.runs.changed.connect(self._refresh)
        self._show(None)

    def open_run(self, index: int) -> None:
        runs = self.history.runs if self.history else ()
        entry = self._shell.runs.entry(runs[min(max(index, 0), len(runs) - 1)].id) if runs else None
        try:
            if entry:
                self._shell.show_run(self._shell.runs.open(entry))
        except InputError as error:
            self._shell.notify(str(error), error=True)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        run, entries = self._shell.shown_run(), self._shell.runs.entries
        if not self.isVisible():
            return
        if run:
            self._work.run(lambda: history_of(run.info, entries), self._show)
        else:
            self._work.cancel()
            self._show(None)

    def _tell(self) -> None:
        sentences = history_briefing(self.history) if self.history else ()
        unfolded = self.more.isChecked()
        self.sentences.set_findings(sentences if unfolded else sentences[:_FIRST_SENTENCES])
        self.more.setText("Less" if unfolded else f"{len(sentences) - _FIRST_SENTENCES} more")
        self.more.setVisible(len(sentences) > _FIRST_SENTENCES)

    def _show(self, history: History | None) -> None:
        if history and self.history and history.runs[:1] != self.history.runs[:1]:
            self.plots["latency"].canvas.zoomed.emit(None)
        self.history = history
        runs, shown = history.runs if history else (), self._shell.shown_run()
        current = next((n for n, run in enumerate(runs) if shown and run.id == shown.info.id), None)
        self.heading.setText(history.name if history else "History")
        self.caption.setText(
            f"{len(runs):,} run{'s' * (len(runs) != 1)} with these requests and this load"
            if history
            else "Choose a run in the library to see all that are like it"
        )
        self._tell()
        for plot in self.plots.values():
            plot.show_data(ShownHistory(history, current) if history else None)
        commits = bool(history and history.has_commits)
        notes = any(run.note for run in runs)
        rows = [_row(index, run, index == current, commits, notes) for index, run in enumerate(runs)]
        words = ("#", "Started", "Name", *["Commit"] * commits, *["Note"] * notes)
        self.table.set_rows((*words, "p50", "p99", "Rate", "Errors"), rows[::-1], len(words))
        if current is not None and shown and shown.info.id != self._pointed_id:
            self._pointed_id = shown.info.id
            row = self.table.model().index(len(runs) - 1 - current, 0)
            self.table.scrollTo(row, self.table.ScrollHint.PositionAtCenter)


def _row(index: int, run: HistoryRun, current: bool, commits: bool, notes: bool) -> Row:
    started = f"{run.started.astimezone():%d %b %H:%M}" if run.started else "unknown"
    name, colour = " / ".join(filter(None, (run.name, run.variant))), "text" if run.is_evidence else "muted"
    shown = (run.variant or run.name) + f", {run.status}" * (run.status != "complete")
    note = " ".join(run.note[:200].split())
    return (
        Cell(str(index + 1), "accent" if current else "muted", current),
        Cell(started, colour, current),
        Cell(
            shown if len(shown) <= _NAME_CHARS else f"…{shown[1 - _NAME_CHARS :]}", colour, current, tip=name
        ),
        *[Cell(describe_commit(run.commit), tip=describe_commit(run.commit, run.branch))] * commits,
        *[
            Cell(
                note if len(note) <= _NOTE_CHARS else f"{note[: _NOTE_CHARS - 1]}…",
                "muted",
                tip=run.note[:1000],
            )
        ]
        * notes,
        format_ms(run.p50),
        format_ms(run.p99),
        format_rate(run.throughput),
        Cell(format_share(run.error_share), "failure" if run.error_share else "muted"),
    )
