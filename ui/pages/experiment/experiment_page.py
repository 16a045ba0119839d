"""Builds an experiment or a capacity search on the current scenario, runs it, and reopens past ones."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from ....engine.analysis.compare.capacity import capacity_of, probes_of
from ....engine.analysis.compare.ranking import analyze_experiment, variant_groups
from ....engine.model.errors import InputError
from ....engine.model.run.follow_ups import with_unused_name
from ....engine.model.run.run import Run
from ....engine.model.scenario.scenario import Scenario
from ....engine.runner.batches.capacity import CapacitySearch
from ....engine.runner.batches.experiment import ExperimentRunner
from ....engine.store.library import Entry, Library
from ....engine.store.run.run_file import open_run
from ...runtime.background import Latest
from ...widgets.card import ViewSwitch
from ...widgets.controls import choice_box, plain_label
from ...widgets.grid import GAP_PX
from ..shell import Shell
from .experiment_forms import CapacityForm, ExperimentForm
from .experiment_results import CapacityResults, RankingResults

RANK, CAPACITY = "Vary and rank", "Find the capacity"
_HINTS = {
    RANK: "Runs the set-up with each value in turn, and ranks the results.",
    CAPACITY: "Finds the highest load at which the set-up still meets the requirements.",
}
_STEPS = 1000
_Job = ExperimentRunner | CapacitySearch


class ExperimentPage(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell, self._work = shell, Latest(self)
        self._job: _Job | None = None
        self._drawn = 0  # of the job's runs or probes
        self._runs: dict[str, Sequence[Run]] = {RANK: (), CAPACITY: ()}
        self._batches: dict[str, list[Entry]] = {}
        self.mode = ViewSwitch((RANK, CAPACITY))
        self.plan, self.search = ExperimentForm(), CapacityForm()
        self.ranking, self.capacity = RankingResults(), CapacityResults()
        self.past = choice_box(())
        self.past.setObjectName("compact")
        self.past.setAccessibleName("Past experiments")
        self.past.setMinimumContentsLength(26)
        self.go = QPushButton()
        self.go.setObjectName("primary")
        self.overlay, self.report = QPushButton("Overlay"), QPushButton("HTML report…")
        self.overlay.setToolTip("Show these runs on the Compare page")
        self.status = plain_label(style="quiet")
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.bar = QProgressBar(maximum=_STEPS)
        self.bar.setAccessibleName("Progress")
        self._lay_out()
        self.mode.changed.connect(self._turn)
        self.past.activated.connect(lambda index: self.reopen(self.past.itemData(index)))
        self.go.clicked.connect(lambda: shell.jobs.stop() if self._job else self.start())
        self.overlay.clicked.connect(lambda: shell.compare([run for runs in self.sets() for run in runs]))
        self.report.clicked.connect(lambda: shell.report(self.sets()))
        for form in (self.plan, self.search):
            form.submitted.connect(self.start)
        self.ranking.row_chosen.connect(self._open_variant)
        self.capacity.row_chosen.connect(self._open_probe)
        shell.jobs.ticked.connect(self._follow)
        shell.jobs.busy_changed.connect(self._show_state)
        shell.runs.changed.connect(self._list_past)
        shell.runs.changed.connect(self._drop_deleted)
        self._turn()
        self._list_past()
        if self._batches and not shell.jobs.busy:
            self.reopen(next(iter(self._batches)))

    def sets(self) -> list[list[Run]]:
        """The trials of each variant, or of each load, that is shown."""
        return variant_groups(self._runs[self.mode.current])

    def start(self) -> None:
        if self._shell.jobs.busy or not (given := self._shell.scenario()):
            return
        mode = self.mode.current
        form = self.plan if mode == RANK else self.search
        try:
            scenario = form.applied_to(given)
            search = None if mode == RANK else (self.search.by, self.search.highest())

            def make(secrets: Mapping[str, str], library: Library | None) -> _Job:
                named = with_unused_name(scenario, (each.info for each in self._shell.runs.entries))
                if not search:
                    return ExperimentRunner(named, library=library, secrets=secrets, allow_commands=True)
                by, most = search
                return CapacitySearch(
                    named, by=by, most=most, library=library, secrets=secrets, allow_commands=True
                )

            make({}, None)  # sends nothing, and finds a bad value before the user is asked for consent
        except InputError as error:
            form.point_at(error)
            return
        form.point_at(None)
        self._launch(mode, scenario, make)

    def _launch(
        self, mode: str, scenario: Scenario, make: Callable[[Mapping[str, str], Library], _Job]
    ) -> None:
        if job := self._shell.start(scenario, make, self._end, lambda: self._launch(mode, scenario, make)):
            self.mode.choose(mode)
            self._job, self._drawn = job, 0
            self._work.cancel()
            self._clear(mode)
            if isinstance(job, CapacitySearch) and job.ignored:
                self._shell.notify(job.ignored)

    def reopen(self, batch_id: str | None) -> None:
        if self._job:
            self._shell.notify("An experiment is going on. Wait for it, or press Stop.")
            return
        self._list_past()
        if not (entries := self._batches.get(batch_id or "")) or not (batch := entries[0].info.batch):
            return
        self.mode.choose(CAPACITY if batch.kind == "capacity" else RANK)
        self._analyse(self.mode.current, lambda: [open_run(entry.path) for entry in reversed(entries)])

    def _clear(self, mode: str) -> None:
        self._runs[mode] = ()
        if mode == RANK:
            self.ranking.show_ranking(None)
        else:
            self.capacity.show_search((), None)
        self._show_state()

    def _drop_deleted(self) -> None:
        for mode, runs in self._runs.items():
            kept = [run for run in runs if self._shell.runs.entry(run.info.id)]
            if len(kept) < len(runs) and not self._job:
                self._clear(mode)
                if kept:
                    self._analyse(mode, kept.copy)

    def _lay_out(self) -> None:
        self._forms, self._results = QStackedWidget(), QStackedWidget()
        for form, results in ((self.plan, self.ranking), (self.search, self.capacity)):
            self._forms.addWidget(form)
            self._results.addWidget(results)
        self._forms.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        head, fields, foot = QHBoxLayout(), QHBoxLayout(), QHBoxLayout()
        head.addWidget(self.mode)
        head.addStretch(1)
        for widget in (self.past, self.overlay, self.report):
            head.addWidget(widget)
        fields.setSpacing(GAP_PX)
        fields.addWidget(self._forms, 1)
        fields.addWidget(self.go, 0, Qt.AlignmentFlag.AlignBottom)
        foot.addWidget(self.status, 3)
        foot.addWidget(self.bar, 2)
        card = QFrame()
        card.setObjectName("card")
        inside = QVBoxLayout(card)
        inside.setContentsMargins(10, 8, 10, 8)
        inside.addLayout(fields)
        inside.addWidget(self.plan.reason)
        inside.addWidget(self.search.reason)
        inside.addLayout(foot)
        column = QVBoxLayout(self)
        column.setContentsMargins(*[GAP_PX] * 4)
        column.setSpacing(GAP_PX)
        column.addLayout(head)
        column.addWidget(card)
        column.addWidget(self._results, 1)

    def _turn(self) -> None:
        for stack in (self._forms, self._results):
            stack.setCurrentIndex(int(self.mode.current == CAPACITY))
        for form in (self.plan, self.search):
            form.point_at(None)
        self._show_state()

    def _show_state(self) -> None:
        mode, running = self.mode.current, self._job is not None
        runs = self._runs[mode]
        self.go.setText("Stop and keep" if running else "Run experiment" if mode == RANK else "Find capacity")
        self.go.setEnabled(running or not self._shell.jobs.busy)
        for widget in (self.mode, self._forms):
            widget.setEnabled(not running)
        self.past.setEnabled(not running and bool(self._batches))
        batch = runs[0].info.batch if runs else None
        self.past.setCurrentIndex(max(self.past.findData(batch.id), 0) if batch else 0)
        for button in (self.overlay, self.report):
            button.setEnabled(bool(runs) and not running)
        self.bar.setVisible(running)
        if not running:
            self.status.setText(_HINTS[mode])

    def _follow(self) -> None:
        if not (job := self._job):
            return
        progress = job.progress()
        self.status.setText(progress.text)
        self.bar.setValue(round((progress.fraction or 0) * _STEPS))
        done = len(job.probes if isinstance(job, CapacitySearch) else job.runs)
        if done != self._drawn:
            self._drawn = done
            self._draw(job, ended=False)

    def _end(self, job: _Job, _: object) -> None:
        self._job = None
        self._draw(job, ended=True)
        self._show_state()
        if isinstance(job, ExperimentRunner) and len(job.runs) > 1 and len(variant_groups(job.runs)) == 1:
            self._shell.compare(job.runs)  # there is nothing to rank, and that page shows the noise

    def _draw(self, job: _Job, ended: bool) -> None:
        runs = list(job.runs)
        if isinstance(job, CapacitySearch):
            self._runs[CAPACITY] = runs
            self.capacity.show_search(list(job.probes), job.result(), ended)
        elif runs:
            self._analyse(RANK, lambda: runs)

    def _analyse(self, mode: str, read: Callable[[], Sequence[Run]]) -> None:
        def work() -> tuple[Sequence[Run], Callable[[], None]]:
            runs = read()
            if mode == CAPACITY:
                probes = probes_of(runs)
                result = capacity_of(probes, "concurrency" if runs[0].info.loop == "closed" else "rate")
                return runs, lambda: self.capacity.show_search(probes, result)
            ranking, scenario = analyze_experiment(runs).ranking, runs[0].info.scenario
            return runs, lambda: self.ranking.show_ranking(ranking, scenario.require if scenario else ())

        def show(found: tuple[Sequence[Run], Callable[[], None]]) -> None:
            self._runs[mode], draw = found
            draw()
            self._show_state()

        self._work.run(work, show, lambda why: self._shell.notify(why, error=True))

    def _list_past(self) -> None:
        batches: dict[str, list[Entry]] = {}
        for entry in self._shell.runs.entries:
            info = entry.info
            if (
                info.batch
                and info.batch.kind != "demo"
                and info.variant
                and info.status != "running"
                and entry.path.name
            ):
                batches.setdefault(info.batch.id, []).append(entry)
        if batches == self._batches and self.past.count():
            return
        self._batches = batches
        self.past.clear()
        self.past.addItem("Past experiments", None)
        for batch_id, entries in batches.items():
            self.past.addItem(_describe(entries[-1]), batch_id)
        self._show_state()

    def _open_variant(self, row: int) -> None:
        name = self.ranking.ranked[row].name
        self._shell.show_run(next(run for run in reversed(self._runs[RANK]) if run.info.title == name))

    def _open_probe(self, row: int) -> None:
        self._shell.show_run(self.capacity.listed[row].run)


def _describe(first: Entry) -> str:
    batch, started = first.info.batch, first.info.started
    assert batch
    what = "capacity" if batch.kind == "capacity" else f"by {batch.varied.rpartition('.')[2] or 'variant'}"
    return f"{batch.name}, {what}" + (f", {started.astimezone():%d %b %H:%M}" if started else "")
