"""The tabs, each with its page."""

from typing import TYPE_CHECKING, cast, get_args

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from ...engine.model.run.run import Run
from ..pages.shell import Page, Shell
from ..workbench.viewing import Viewing, demo_of

if TYPE_CHECKING:
    from ..pages.compare.compare_page import ComparePage
    from ..pages.demo.demo_page import DemoPage
    from ..pages.experiment.experiment_page import ExperimentPage
    from ..pages.run.run_page import RunPage

_TABS: tuple[Page, ...] = tuple(page for page in get_args(Page) if page != "start")
_HIDDEN_AT_FIRST = ("demo", "doctor")


class Views(QTabWidget):
    """A page is built when it is first shown, so that the window is up before the plots are imported."""

    changed = Signal()
    more_trials_asked = Signal(object, int)  # sets of trials, and how many more of each

    def __init__(self, shell: Shell, viewing: Viewing) -> None:
        super().__init__(documentMode=True)
        self._shell, self._shelf, self._viewing = shell, shell.runs, viewing
        self.pages: dict[Page, QWidget] = {}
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
        viewing.shown_changed.connect(lambda: self._show("run"))
        viewing.baseline_changed.connect(lambda: self._show("run"))
        viewing.sets_changed.connect(lambda: self._show("compare"))
        shell.library.page_asked.connect(lambda: self.turn_to("library"))
        viewing.chosen.connect(self._turn_to_chosen)
        viewing.shown_changed.connect(self._offer_demo)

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
            if name in ("scenario", "library"):  # Qt would show it only later, and a key may act on it now
                self.pages[name].show()
        return self.pages[name]

    def in_view(self) -> list[list[Run]]:
        """Sets of trials: what a report or an export is of."""
        if self.current in ("experiment", "demo") and (page := self.pages.get(self.current)):
            return cast("ExperimentPage | DemoPage", page).sets()
        if self.current == "compare" and self._viewing.sets:
            return [runs for _, runs in self._viewing.sets]
        return [[shown]] if (shown := self._viewing.shown) else []

    def run_demo_again(self) -> bool:
        page = cast("DemoPage", self.page("demo"))
        page.run_again()
        return bool(page.demo)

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

            return ExperimentPage(self._shell)
        if name == "history":
            from ..pages.history.history_page import HistoryPage

            return HistoryPage(self._shell)
        if name == "scenario":
            from ..pages.scenario.scenario_page import ScenarioPage

            return ScenarioPage(self._shell.shared, self._shell.once)
        if name == "library":
            from ..pages.library.library_page import LibraryPage

            library = LibraryPage(self._shell)
            library.search_asked.connect(self._show_search)
            return library
        if name == "doctor":
            from ..pages.doctor.doctor_page import DoctorPage

            return DoctorPage(self._shell)
        from ..pages.demo.demo_page import DemoPage

        return DemoPage(self._shell)

    def _feed(self, name: Page) -> None:
        if name == "run" and (run_page := cast("RunPage | None", self.pages.get(name))):
            shown = self._viewing.shown
            run_page.set_baseline(self._baseline())
            if run_page.run is not shown:
                run_page.show_run(shown)
        if name == "compare" and (compare_page := cast("ComparePage | None", self.pages.get(name))):
            compare_page.set_library(self._shelf.entries)
            compare_page.set_runs(self._viewing.sets)

    def _baseline(self) -> Run | None:
        """Of the run shown. A demo's server has nothing to do with the user's."""
        shown, baseline = self._viewing.shown, self._viewing.baseline
        return baseline if baseline is not shown and demo_of(baseline) == demo_of(shown) else None

    def _show_search(self, batch_id: str) -> None:
        self.turn_to("experiment")
        cast("ExperimentPage", self.page("experiment")).reopen(batch_id)

    def _turn_to_chosen(self) -> None:
        """A demo opens on its page, unless the user has gone from there to look at its single runs."""
        shown, page = self._viewing.shown, cast("DemoPage | None", self.pages.get("demo"))
        held = page and shown and any(run.info.id == shown.info.id for run in page.runs)
        past = demo_of(shown) and not self._shell.jobs.busy and not (page and page.stage)
        if self.current != "history":
            self.turn_to("demo" if past and not (held and self.current == "run") else "run")

    def _offer_demo(self) -> None:
        if name := demo_of(self._viewing.shown):
            self.setTabVisible(_TABS.index("demo"), True)
            if self.current == "demo" and not self._shell.jobs.busy:
                cast("DemoPage", self.page("demo")).reopen(name, self._viewing.batch_of_shown())

    def _turned(self) -> None:
        shown, baseline = self._viewing.shown, self._baseline()
        if self.current == "compare" and not self._viewing.sets and shown and baseline:
            self._viewing.compare([baseline, shown])
        self.page(self.current)
        self._offer_demo()
        self.changed.emit()

    def _show(self, name: Page) -> None:
        self._feed(name)
        self.changed.emit()
