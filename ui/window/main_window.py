"""The window: lays out the panels, and is the shell that its pages talk to."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

from PySide6.QtCore import QMimeData, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QDialog, QLineEdit, QMainWindow, QSplitter, QStackedWidget, QVBoxLayout, QWidget

from ...engine.model.run.run import Run
from ...engine.model.scenario.scenario import Scenario
from ...engine.store.library import Library
from ..dialogs.consent import confirm_loss
from ..dialogs.files import FileChooser
from ..look import theme
from ..look.icons import recolour_icons
from ..pages.shell import Page
from ..panels.library_panel import LibraryPanel
from ..panels.notices import Action, Notices
from ..panels.setup.form import SetupForm
from ..panels.start_screen import StartScreen
from ..panels.url_bar import UrlBar
from ..runtime.jobs import Jobs, JobT
from ..runtime.run_shelf import RunShelf
from ..state.draft import Draft
from ..state.pasted import needs_importing
from ..state.preferences import load_preferences, save_preferences
from ..workbench.editor import Editor
from ..workbench.exporter import Exporter
from ..workbench.launcher import Launcher
from ..workbench.opener import Opener
from ..workbench.permits import Permits
from ..workbench.run_edits import RunEdits
from ..workbench.views import Views
from .menus import Menus

if TYPE_CHECKING:
    from ..pages.demo.demo_page import DemoPage

_SIDEBAR_PX = 300


class MainWindow(QMainWindow):
    shown_changed: ClassVar[Signal] = Signal()

    def __init__(
        self,
    ) -> None:
        super().__init__()
        library = Library()
        self.preferences, damage = load_preferences(library.folder)
        theme.apply(self.preferences.theme)
        self._start: StartScreen | None = None
        self._shut = False
        self.draft = Draft()
        self.jobs = Jobs(self)
        self.runs = RunShelf(self, library)
        self.files = FileChooser(self, self.preferences)
        self.notices = Notices()
        self.url_bar = UrlBar(self.draft)
        self.form = SetupForm(self.draft)
        self.views = Views(self)
        self.library = LibraryPanel(self.runs, self.views.ticks)
        self.views.follow(self.library.list)
        self._lay_out()
        self.setWindowTitle("Loadlens[*]")
        self.editor = Editor(self)
        self.permits = Permits(self)
        self.launcher = Launcher(self)
        self.opener = Opener(self)
        self.exporter = Exporter(self)
        self.run_edits = RunEdits(self)
        self.menus = Menus(self)
        self.jobs.busy_changed.connect(self._show_url_bar)
        theme.changed.connect(self._recolour)
        self._restore_layout()
        self.setAcceptDrops(True)
        if damage:
            self.notices.post(damage, error=True)

    def begin(self, paths: Sequence[Path] = ()) -> None:
        """Shows the window: on the start screen if there is nothing to come back to."""
        returning = self.preferences.scenario or any(self.runs.library.folder.glob("*.llrun"))
        if paths or returning:
            self.show_setup()
        else:
            self.show_page("start")
        self.show()
        (self.url_bar.url if paths or returning else self.start_screen()).setFocus()
        QTimer.singleShot(
            0, self, lambda: self.opener.open(paths, in_order=True) if paths else self.views.show_latest()
        )

    def scenario(self) -> Scenario | None:
        return self.editor.scenario()

    def set_scenario(self, scenario: Scenario) -> None:
        self.editor.replace(scenario)

    def start(
        self,
        scenario: Scenario,
        make_job: Callable[[Mapping[str, str], Library], JobT],
        on_done: Callable[[JobT, Any], object] | None = None,
        again: Callable[[], object] | None = None,
    ) -> JobT | None:
        return self.launcher.start(scenario, make_job, on_done, again)

    def set_live_actions(self, actions: Sequence[Action], title: str = "") -> None:
        self.url_bar.set_live_actions(actions, title)

    def shown_run(self) -> Run | None:
        return self.views.shown

    def show_run(self, run: Run) -> None:
        self.runs.hold(run)
        self.views.show_run(run)
        self.show_page("run")

    def compare(self, runs: Sequence[Run]) -> None:
        self.views.tick_only(runs)
        self.show_page("compare")

    def run_demo(self, name: str) -> None:
        cast("DemoPage", self.views.page("demo")).start(name)

    def show_page(self, page: Page) -> None:
        if page == "start":
            self.start_screen().show_draft(self.draft)
            self._screens.setCurrentWidget(self.start_screen())
        else:
            self.views.turn_to(page)
            self._screens.setCurrentWidget(self._columns)
        self._show_url_bar()

    def report(self, sets: Sequence[Sequence[Run]]) -> None:
        self.exporter.report(sets)

    def notify(self, text: str, *actions: Action, error: bool = False) -> None:
        self.notices.post(text, *actions, error=error)

    @property
    def page(self) -> Page:
        return self.views.current if self._screens.currentWidget() is self._columns else "start"

    def start_screen(self) -> StartScreen:
        if not self._start:
            from ..pages.demo.demo_gallery import DemoGallery

            self._start = screen = StartScreen(DemoGallery(self))
            screen.url.pasted.connect(self.editor.paste)
            screen.url.textEdited.connect(self.url_bar.url.setText)
            screen.run_asked.connect(self.launcher.run)
            screen.setup_asked.connect(lambda: self.focus_on(self.url_bar.url))
            screen.open_asked.connect(self.opener.choose)
            self._screens.addWidget(screen)
        return self._start

    def show_setup(self) -> None:
        self.show_page(self.views.current)
        self.show_sidebar(True)

    def show_sidebar(self, shown: bool) -> None:
        self._sidebar.setVisible(shown)
        self.menus.sidebar.setChecked(shown)

    def focus_on(self, field: QLineEdit) -> None:
        self.show_page(self.views.current)
        if self._sidebar.isAncestorOf(field):
            self.show_sidebar(True)
        field.setFocus()
        field.selectAll()

    def use_theme(self, mode: theme.Mode) -> None:
        self.preferences.theme = mode
        theme.apply(mode)

    def present(self, on: bool) -> None:
        """Larger text and lines, and the whole width for the plots."""
        theme.apply(presentation=on)
        self.show_sidebar(not on)

    def remember(self) -> None:
        preferences = self.preferences
        self.editor.remember()
        preferences.geometry = bytes(self.saveGeometry().data())
        preferences.columns = bytes(self._columns.saveState().data())
        preferences.sidebar = bytes(self._sidebar.saveState().data())
        preferences.open_folds = [title for title, fold in self.form.folds.items() if fold.header.isChecked()]
        save_preferences(preferences, self.runs.library.folder)

    def shut_down(self) -> None:
        """Asks nothing. What was measured is saved, and no process is left."""
        if self._shut:
            return
        self._shut = True
        for dialog in self.findChildren(QDialog):
            dialog.reject()
        self.jobs.finish()
        self.runs.close()
        self.remember()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.jobs.finish()
        if (unsaved := self.runs.unsaved()) and not confirm_loss(self, len(unsaved)):
            event.ignore()
            self.exporter.rescue(unsaved)
            return
        self.shut_down()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _files_in(event.mimeData()) or needs_importing(event.mimeData().text()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths, text = _files_in(event.mimeData()), event.mimeData().text()
        event.acceptProposedAction()
        # A dialog opened inside the drop would freeze the program that the files came from.
        QTimer.singleShot(0, self, lambda: self.opener.open(paths) if paths else self.editor.paste(text))

    def _lay_out(self) -> None:
        self._sidebar = QSplitter(Qt.Orientation.Vertical, handleWidth=1)
        self._sidebar.setObjectName("sidebar")
        self._sidebar.addWidget(self.form)
        self._sidebar.addWidget(self.library)
        self._sidebar.setSizes([620, 380])
        self._columns = QSplitter(childrenCollapsible=False, handleWidth=1)
        self._columns.setObjectName("columns")
        self._columns.addWidget(self._sidebar)
        self._columns.addWidget(self.views)
        self._columns.setStretchFactor(1, 1)
        self._columns.setSizes([_SIDEBAR_PX, 1000])
        self._screens = QStackedWidget()
        self._screens.addWidget(self._columns)
        self.setCentralWidget(content := QWidget())
        column = QVBoxLayout(content)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.url_bar)
        column.addWidget(self.notices)
        column.addWidget(self._screens, 1)

    def _restore_layout(self) -> None:
        preferences = self.preferences
        if not self.restoreGeometry(preferences.geometry):
            self.resize(self.screen().availableSize().boundedTo(QSize(1500, 940)))
        self._columns.restoreState(preferences.columns)
        self._sidebar.restoreState(preferences.sidebar)
        for title, fold in self.form.folds.items():
            fold.header.setChecked(title in preferences.open_folds)

    def _show_url_bar(self) -> None:
        self.url_bar.setVisible(self.page != "start" or self.jobs.busy)

    def _recolour(self) -> None:
        recolour_icons(self)


def _files_in(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
