"""The window's content: the URL bar and notices above either the start screen, or the sidebar and the pages."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QSplitter, QStackedWidget, QVBoxLayout, QWidget

from ..look import theme
from ..pages.shell import Page
from ..panels.start_screen import StartScreen
from ..state.preferences import Preferences
from .views import Views

_SIDEBAR_PX = 300


class WindowFrame(QWidget):
    sidebar_toggled = Signal(bool)

    def __init__(self, start_screen: Callable[[], StartScreen]) -> None:
        """`start_screen` builds it when it is first called."""
        super().__init__()
        self._start_screen = start_screen
        self._busy = self._bare = False
        self._sidebar_wanted = True
        self._sidebar = QSplitter(Qt.Orientation.Vertical, handleWidth=1)
        self._sidebar.setObjectName("sidebar")
        self._columns = QSplitter(childrenCollapsible=False, handleWidth=1)
        self._columns.setObjectName("columns")
        self._columns.addWidget(self._sidebar)
        self._screens = QStackedWidget()
        self._screens.addWidget(self._columns)
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(0)
        self._column.addWidget(self._screens, 1)

    def fill(
        self, url_bar: QWidget, notices: QWidget, sidebar: tuple[QWidget, QWidget], views: Views
    ) -> None:
        """Once the frame is in its window: Qt styles all that a widget holds anew whenever it gets a parent."""
        self._url_bar, self._views = url_bar, views
        self._column.insertWidget(0, url_bar)
        self._column.insertWidget(1, notices)
        for panel in sidebar:
            self._sidebar.addWidget(panel)
        self._sidebar.setSizes([620, 380])
        self._columns.addWidget(views)
        self._columns.setStretchFactor(1, 1)
        self._columns.setSizes([_SIDEBAR_PX, 1000])

    @property
    def page(self) -> Page:
        return self._views.current if self._screens.currentWidget() is self._columns else "start"

    def show_page(self, page: Page) -> None:
        if page == "start":  # which pages and menus ask for because of its demos
            self.show_start(demos=True)
            return
        self._views.turn_to(page)
        self._screens.setCurrentWidget(self._columns)
        self.show_busy(self._busy)

    def show_start(self, *, demos: bool) -> None:
        self._screens.addWidget(screen := self._start_screen())
        screen.show_demos(demos)
        self._screens.setCurrentWidget(screen)
        self.show_busy(self._busy)

    def show_live_page(self) -> None:
        """The Run page, unless the page in view follows its job itself."""
        self.show_page(self.page if self.page in ("experiment", "doctor") else "run")

    def show_busy(self, busy: bool) -> None:
        self._busy = busy
        self._url_bar.setVisible(not self._bare and (self.page != "start" or busy))

    def set_bare(self, bare: bool) -> None:
        self._bare = bare
        self._views.tabBar().setVisible(not bare)
        self._sidebar.setVisible(self._sidebar_wanted and not bare)
        self.show_busy(self._busy)

    def run_page(self) -> bool:
        """Starts what the page in view would run in place of the form, if it has anything."""
        return self.page == "demo" and self._views.run_demo_again()

    def show_setup(self) -> None:
        self._show_columns()
        self.show_sidebar(True)

    def show_sidebar(self, shown: bool) -> None:
        self._sidebar_wanted = shown
        self._sidebar.setVisible(shown and not self._bare)
        self.sidebar_toggled.emit(shown)

    def focus_on(self, field: QLineEdit) -> None:
        self._show_columns()
        if self._sidebar.isAncestorOf(field):
            self.show_sidebar(True)
        field.setFocus()
        field.selectAll()

    def present(self, on: bool) -> None:
        """Larger text and lines, and the whole width for the plots."""
        theme.apply(presentation=on)
        self.show_sidebar(not on)

    def restore(self, preferences: Preferences) -> None:
        self._columns.restoreState(preferences.columns)
        self._sidebar.restoreState(preferences.sidebar)

    def remember(self, preferences: Preferences) -> None:
        preferences.columns = bytes(self._columns.saveState().data())
        preferences.sidebar = bytes(self._sidebar.saveState().data())

    def _show_columns(self) -> None:
        """Leaves the start screen, or a talk that has the whole window."""
        self.show_page("run" if self._bare else self._views.current)
