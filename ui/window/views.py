"""The tabs, and which runs they show: one on the Run page, the ticked ones on the Compare page."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast, get_args

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from ...engine.model.errors import InputError
from ...engine.model.run.run import Run
from ...engine.store.library import Entry
from ..pages.shell import Page
from ..panels.library_list import LibraryList
from ..state.library_rows import LibraryRow
from ..state.ticks import Ticks

if TYPE_CHECKING:
    from ..pages.compare.compare_page import ComparePage
    from ..pages.demo.demo_page import DemoPage
    from ..pages.experiment.experiment_page import ExperimentPage
    from ..pages.run.run_page import RunPage
    from ..window.main_window import MainWindow

_TABS: tuple[Page, ...] = tuple(page for page in get_args(Page) if page != "start")
_HIDDEN_AT_FIRST = ("demo", "doctor")


class Views(QTabWidget):
    """A page is built when it is first shown, so that the window is up before the plots are imported."""

    changed = Signal()
    more_trials_asked = Signal(object, int)  # sets of trials, and how many more of each

    def __init__(self, window: "MainWindow") -> None:
        super().__init__(documentMode=True)
        self._window, self._shelf = window, window.runs
        self.ticks = Ticks()
        self.shown: Run | None = None
        self.baseline: Run | None = None
        self.pages: dict[Page, QWidget] = {}
        self.follows_live = True  # until the user picks another run during a job
        self._sets: list[tuple[int, list[Run]]] = []
        self._live_ticked: list[Run] = []  # compared again once they end
        self._first_id = ""
        self._wants_latest = False
        self._holders: dict[Page, QVBoxLayout] = {}
        self.setObjectName("views")
        self.tabBar().setAccessibleName("Pages")
        for index, page in enumerate(_TABS):
            holder = QWidget()
            self._holders[page] = QVBoxLayout(holder)
            self._holders[page].setContentsMargins(0, 0, 0, 0)
            self.addTab(holder, page.title())
            self.setTabVisible(index, page not in _HIDDEN_AT_FIRST)
        self.currentChanged.connect(self._turned)

    def follow(self, runs: LibraryList) -> None:
        self._list = runs
        runs.ticked.connect(self._tick)
        runs.chosen.connect(self._choose)
        self._shelf.changed.connect(self._renew)

    @property
    def current(self) -> Page:
        return _TABS[self.currentIndex()]

    def turn_to(self, page: Page) -> None:
        self.setTabVisible(_TABS.index(page), True)
        self.setCurrentIndex(_TABS.index(page))

    def page(self, name: Page) -> QWidget:
        if name not in self.pages:
            self.pages[name] = self._build(name)
            self._holders[name].addWidget(self.pages[name])
            self._feed(name)
        return self.pages[name]

    def show_latest(self) -> None:
        """Once the library has been listed."""
        self._wants_latest = True
        self._renew()

    def show_run(self, run: Run | None) -> None:
        self._wants_latest = False
        if run:
            self._list.select_run(run.info.id)
        if run is not self.shown:
            self.shown = run
            self._feed("run")
            self._window.shown_changed.emit()
            self.changed.emit()

    def pin(self, run_id: str) -> None:
        self._window.preferences.baseline_id = run_id
        self._renew()

    def tick_only(self, runs: Sequence[Run]) -> None:
        for run in runs:
            self._shelf.hold(run)
        self.ticks.clear()
        for run in runs:
            self.ticks.tick(run.info)
        self._renew()

    def add_trials(self, runs: Sequence[Run], beside: str) -> None:
        for run in runs:
            self.ticks.tick(run.info, beside)
        self._renew()

    def put_first(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self.ticks.tick(entry.info)
        self._first_id = entries[0].info.id
        self._pick_first()
        self._renew()
        self._window.show_page("compare")

    def untick_all(self) -> None:
        self.tick_only(())

    def in_view(self) -> list[list[Run]]:
        """Sets of trials: what a report or an export is of."""
        if self.current in ("experiment", "demo") and (page := self.pages.get(self.current)):
            return cast("ExperimentPage | DemoPage", page).sets()
        if self.current == "compare" and self._sets:
            return [runs for _, runs in self._sets]
        return [[self.shown]] if self.shown else []

    def has_results(self) -> bool:
        return bool(self.in_view())

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        QTimer.singleShot(0, self, self._build_when_listed)

    def _build_when_listed(self) -> None:
        """Importing the plots would hold the interpreter, and slow the library's first listing severalfold."""
        if self._shelf.scanning and not self._shelf.entries:
            QTimer.singleShot(20, self, self._build_when_listed)
        else:
            QTimer.singleShot(0, self, lambda: self.page(self.current))

    def _build(self, name: Page) -> QWidget:
        if name == "run":
            from ..pages.run.run_page import RunPage

            return RunPage()
        if name == "compare":
            from ..pages.compare.compare_page import ComparePage

            page = ComparePage()
            page.more_trials.connect(self.more_trials_asked)
            return page
        if name == "experiment":
            from ..pages.experiment.experiment_page import ExperimentPage

            return ExperimentPage(self._window)
        if name == "history":
            from ..pages.history.history_page import HistoryPage

            return HistoryPage(self._window)
        if name == "doctor":
            from ..pages.doctor.doctor_page import DoctorPage

            return DoctorPage(self._window)
        from ..pages.demo.demo_page import DemoPage

        return DemoPage(self._window)

    def _feed(self, name: Page) -> None:
        if name == "run" and (run_page := cast("RunPage | None", self.pages.get(name))):
            # A demo's server has nothing to do with the user's.
            related = self.baseline is not self.shown and _demo_of(self.baseline) == _demo_of(self.shown)
            run_page.set_baseline(self.baseline if related else None)
            if run_page.run is not self.shown:
                run_page.show_run(self.shown)
        if name == "compare" and (compare_page := cast("ComparePage | None", self.pages.get(name))):
            compare_page.set_library(self._shelf.entries)
            compare_page.set_runs(self._sets)

    def _turned(self) -> None:
        self.page(self.current)
        self.changed.emit()

    def _choose(self, row: LibraryRow) -> None:
        if run := self._open(row.entries[-1].info.id):
            self.follows_live = run.info.status == "running"
            self.show_run(run)
            if self.current != "history":
                self.turn_to("run")

    def _tick(self, row: LibraryRow, on: bool) -> None:
        if on:
            for entry in row.entries:
                self.ticks.tick(entry.info)
            self._pick_first()
        else:
            self.ticks.untick(row.ids)
        self._renew()
        if on and len(self._sets) > 1:
            self.turn_to("compare")

    def _pick_first(self) -> None:
        """Changes are told against the run that the user named, else the baseline, else the oldest."""
        oldest_first = (entry.info.id for entry in reversed(self._shelf.entries))
        ticked = {run_id for _, ids in self.ticks.sets for run_id in ids}
        candidates = (self._first_id, self._window.preferences.baseline_id, *oldest_first)
        self.ticks.put_first(next((run_id for run_id in candidates if run_id in ticked), ""))

    def _open(self, run_id: str) -> Run | None:
        entry = self._shelf.entry(run_id)
        try:
            return self._shelf.open(entry) if entry else None
        except InputError as error:
            self._window.notices.post(str(error), error=True)
            return None

    def _renew(self) -> None:
        """Brings the pages in line with the library: runs come, go, end and are renamed."""
        entries = self._shelf.entries
        if self._wants_latest and entries:
            self.show_run(self._open(entries[0].info.id))
        elif self.shown and (fresh := self._open(self.shown.info.id)) is not self.shown:
            self.show_run(fresh)
        baseline = self._open(self._window.preferences.baseline_id)
        if baseline is not self.baseline:
            self.baseline = baseline
            self._feed("run")
        opened = {run_id: self._open(run_id) for _, ids in self.ticks.sets for run_id in ids}
        self.ticks.untick(run_id for run_id, run in opened.items() if not run)
        sets = [(colour, [run for i in ids if (run := opened[i])]) for colour, ids in self.ticks.sets]
        live = [run for run in opened.values() if run and run.info.status == "running"]
        if (sets, live) != (self._sets, self._live_ticked):
            self._sets, self._live_ticked = sets, live
            self._feed("compare")
        self._list.baseline_id = self._window.preferences.baseline_id
        self._list.show_ticks()
        self.changed.emit()


def _demo_of(run: Run | None) -> str:
    return run.info.batch.demo if run and run.info.batch else ""
