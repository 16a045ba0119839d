"""The window: makes the parts, gives each what it needs, and connects their signals."""

from collections.abc import Callable, Mapping, Sequence
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

from PySide6.QtCore import QMimeData, QSize, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QDialog, QMainWindow, QWidget

from ...engine.model.run.run import Run
from ...engine.model.scenario.scenario import Scenario
from ...engine.store.library import Library
from ..dialogs.advice import show_advice
from ..dialogs.consent import confirm_loss
from ..dialogs.files import FileChooser
from ..dialogs.waiting import Waiting
from ..look import theme
from ..look.icons import recolour_icons
from ..pages.shell import Page
from ..panels.library_panel import LibraryPanel
from ..panels.notices import Action, Notices
from ..panels.setup.form import SetupForm
from ..panels.start_screen import StartScreen
from ..panels.url_bar import UrlBar
from ..runtime.jobs import Jobs, JobT
from ..runtime.once_sender import OnceSender
from ..runtime.run_shelf import RunShelf
from ..runtime.shared_draft import SharedDraft
from ..state.draft import BLANK, Draft
from ..state.pasted import needs_importing
from ..state.preferences import load_preferences, save_preferences
from ..workbench.descriptions import Descriptions
from ..workbench.document import Document
from ..workbench.editor import Editor
from ..workbench.exporter import Exporter
from ..workbench.launcher import Launcher
from ..workbench.live_controls import LiveControls
from ..workbench.opener import Opener
from ..workbench.permits import Permits
from ..workbench.reruns import Reruns
from ..workbench.run_edits import RunEdits
from ..workbench.viewing import Viewing
from . import menus
from .frame import WindowFrame
from .menu_bar import MenuBar
from .views import Views

if TYPE_CHECKING:
    from ..pages.demo.demo_page import DemoPage

_REMEMBER_MS = 2000  # after the last edit, so that even a kill loses no more


class MainWindow(QMainWindow):
    """Pages know it only as a `Shell`, and all other parts only as the parent of their dialogs."""

    shown_changed: ClassVar[Signal] = Signal()

    def __init__(self) -> None:
        super().__init__()
        library = Library()
        self.preferences, damage = load_preferences(library.folder)
        theme.apply(self.preferences.theme)
        self._start: StartScreen | None = None
        self._shut = False
        self.draft = Draft()
        self.shared = SharedDraft(self, self.draft)
        self.once = OnceSender(self, self.draft)
        self.jobs = Jobs(self)
        self.runs = RunShelf(self, library)
        self._remembering = QTimer(self, singleShot=True, interval=_REMEMBER_MS)
        self._make_panels()
        self._make_workbench()
        self._connect()
        self._make_menus()
        self._restore()
        self.setAcceptDrops(True)
        if damage:
            self.notices.post(damage, error=True)

    def _make_panels(self) -> None:
        self.notices = Notices()
        self.url_bar = UrlBar(self.shared)
        self.form = SetupForm(self.shared)
        self.library = LibraryPanel(self.runs)
        self.viewing = Viewing(self.runs, self.library.list, self.preferences, self.notices)
        self.views = Views(self, self.viewing)
        self.frame = WindowFrame(self._fresh_start_screen)
        self.setCentralWidget(self.frame)
        self.frame.fill(self.url_bar, self.notices, (self.form, self.library), self.views)

    def _make_workbench(self) -> None:
        notices, shelf = self.notices, self.runs
        files = FileChooser(self, self.preferences)
        self.editor = editor = Editor(self, self.shared, self.form, self.url_bar, notices)
        self.document = Document(self, editor, files, notices)
        self.permits = Permits(self, editor, self.preferences.accepted_hosts, notices)
        self.launcher = Launcher(self, self.jobs, shelf, editor, self.permits, notices)
        self.live_controls = LiveControls(self.url_bar, self.jobs, notices)
        self.reruns = Reruns(self, self.launcher, editor, self.viewing, shelf, notices)
        self.run_edits = RunEdits(self, shelf, notices)
        self.descriptions = Descriptions(self, shelf, self.preferences.unsaved_descriptions, notices)
        self.exporter = Exporter(self, shelf, files, notices)
        self.opener = Opener(self, editor, self.document, self.viewing, shelf, files, notices)

    def _connect(self) -> None:
        self.url_bar.run_asked.connect(self.launcher.run)
        self.url_bar.send_asked.connect(self.launcher.send_once)
        self.editor.setup_asked.connect(self.frame.show_setup)
        self.shared.page_asked.connect(lambda: self.frame.show_page("scenario"))
        self.launcher.walk_asked.connect(self.once.send)
        self.once.refused.connect(self.editor.point_at)
        self.editor.replaced.connect(self.once.forget)
        self.form.connections.asked.connect(self._test_connections)
        self.form.connections.advice_asked.connect(lambda text: show_advice(self, text))
        self.editor.edited.connect(self._remembering.start)
        self.editor.replaced.connect(self._remembering.start)
        self._remembering.timeout.connect(lambda: self.editor.may_be_typing_password or self.remember())
        self.document.retitled.connect(self._show_title)
        self.descriptions.changed.connect(self.remember)
        self.opener.add_asked.connect(self.run_edits.add)
        self.viewing.page_asked.connect(self.frame.show_page)
        self.viewing.shown_changed.connect(self.shown_changed)
        self.views.more_trials_asked.connect(self.reruns.more_trials)
        self.launcher.starting.connect(self._prepare_for_job)
        self.launcher.started.connect(self.url_bar.show_address)
        self.launcher.started.connect(self.frame.show_live_page)
        self.launcher.single_run_started.connect(self.live_controls.follow_single_run)
        self.launcher.page_asked.connect(self.frame.show_page)
        self.launcher.comparison_asked.connect(self.viewing.compare)
        self.launcher.unsaved.connect(self.exporter.offer_rescue)
        self.jobs.busy_changed.connect(self.frame.show_busy)
        self.jobs.busy_changed.connect(self.runs.pause)
        self.jobs.busy_changed.connect(self.form.connections.show_busy)
        self.jobs.busy_changed.connect(self.shared.judge)
        self.jobs.run_began.connect(self.viewing.show_live)
        self.jobs.run_ended.connect(self.runs.swap_in)
        theme.changed.connect(self._recolour)

    def _test_connections(self, machines: Scenario) -> None:
        if self.permits.for_machines(machines):
            self.form.connections.start(machines.engine)

    def _make_menus(self) -> None:
        self.menus = bar = MenuBar(self)
        self.setMenuBar(bar)
        jobs, frame = self.jobs, self.frame
        menus.add_file_menu(bar, self.editor, self.document, self.opener, self.exporter, self.views)
        menus.add_run_menu(bar, self.launcher, jobs, self.url_bar, self.permits, frame)
        menus.add_library_menu(
            bar,
            self.library,
            self.run_edits,
            self.descriptions,
            self.reruns,
            self.viewing,
            self.exporter,
            jobs,
            frame,
        )
        menus.add_view_menu(bar, frame, self.url_bar.url, self.preferences)
        menus.add_demos_menu(bar, self.run_demo, frame)
        menus.add_help_menu(bar, frame)
        bar.refresh()

    def begin(self, paths: Sequence[Path] = ()) -> None:
        """Shows the window: on the start screen if there is nothing to come back to."""
        returning = not self.editor.holds(BLANK) or bool(glob("*.llrun", root_dir=self.runs.library.folder))
        if paths or returning:
            self.frame.show_setup()
        else:
            self.frame.show_start(demos=False)
        self.show()
        (self.url_bar.url if paths or returning else self.start_screen()).setFocus()
        QTimer.singleShot(
            0, self, lambda: self.opener.open(paths, in_order=True) if paths else self.viewing.show_latest()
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
        return self.viewing.shown

    def show_run(self, run: Run) -> None:
        self.viewing.show_run(run)

    def compare(self, runs: Sequence[Run]) -> None:
        self.viewing.compare(runs)

    def run_demo(self, name: str, stepped: bool = False) -> None:
        cast("DemoPage", self.views.page("demo")).start(name, stepped=stepped)

    def set_bare(self, bare: bool) -> None:
        self.frame.set_bare(bare)

    def show_page(self, page: Page) -> None:
        self.frame.show_page(page)

    def report(self, sets: Sequence[Sequence[Run]]) -> None:
        self.exporter.report(sets)

    def notify(self, text: str, *actions: Action, error: bool = False) -> None:
        self.notices.post(text, *actions, error=error)

    @property
    def page(self) -> Page:
        return self.frame.page

    def start_screen(self) -> StartScreen:
        if not self._start:
            self._start = screen = StartScreen(self.shared, self._make_gallery)
            screen.demo_asked.connect(self._run_first_demo)
            screen.run_asked.connect(self.launcher.run)
            screen.setup_asked.connect(lambda: self.frame.focus_on(self.url_bar.url))
            screen.open_asked.connect(self.opener.choose)
        return self._start

    def remember(self) -> None:
        self._remembering.stop()
        preferences = self.preferences
        self.editor.remember(preferences)
        self.frame.remember(preferences)
        preferences.geometry = bytes(self.saveGeometry().data())
        save_preferences(preferences, self.runs.library.folder)

    def shut_down(self) -> None:
        """Asks nothing. What was measured is saved, and no process is left."""
        if self._shut:
            return
        self._shut = True
        for dialog in self.findChildren(QDialog):
            dialog.reject()
        self.form.connections.cancel()
        self.jobs.finish()
        for work in self.findChildren(Waiting):
            work.finish()
        self.descriptions.close()
        self.document.close()
        self.runs.close()
        self.remember()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._shut or self._may_close():
            self.shut_down()
        else:
            event.ignore()

    def _may_close(self) -> bool:
        """Asks about whatever closing would lose."""
        self.jobs.finish()
        if (unsaved := self.runs.unsaved()) and not confirm_loss(self, len(unsaved)):
            self.exporter.rescue()
            return False
        while work := next((work for work in self.findChildren(Waiting) if work.pending), None):
            if not work.wait_to_quit():
                return False
        return True

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _files_in(event.mimeData()) or needs_importing(event.mimeData().text()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths, text = _files_in(event.mimeData()), event.mimeData().text()
        event.acceptProposedAction()
        # A dialog opened inside the drop would freeze the program that the files came from.
        QTimer.singleShot(0, self, lambda: self.opener.open(paths) if paths else self.editor.paste(text))

    def _restore(self) -> None:
        preferences = self.preferences
        if not self.restoreGeometry(preferences.geometry):
            self.resize(self.screen().availableSize().boundedTo(QSize(1500, 940)))
        self.frame.restore(preferences)
        self.editor.restore(preferences)
        self._show_title("", False)

    def _fresh_start_screen(self) -> StartScreen:
        if not (items := self.draft.items).selected.is_sent:  # its URL is a request's
            self.shared.select(items.first_sent())
        return self.start_screen()

    def _make_gallery(self) -> QWidget:
        from ..pages.demo.demo_gallery import DemoGallery

        return DemoGallery(self)

    def _run_first_demo(self) -> None:
        from ...engine.runner.batches.demos import DEMOS

        self.run_demo(next(iter(DEMOS)))

    def _prepare_for_job(self) -> None:
        self.notices.clear_errors()
        self.remember()
        self.views.page("run")  # building it would compete with the run's first requests
        self.viewing.follows_live = True

    def _show_title(self, file_name: str, edited: bool) -> None:
        name = file_name.replace("[*]", "[*][*]")
        self.setWindowTitle(f"{name}[*] – Loadlens" if name else "Loadlens[*]")
        self.setWindowModified(edited)

    def _recolour(self) -> None:
        recolour_icons(self)


def _files_in(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
