"""The menus and their shortcuts."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence
from PySide6.QtWidgets import QMenu

from ...engine.model.run.run import Run
from ..dialogs.about import about_dialog
from ..dialogs.shortcuts import shortcuts_dialog
from ..look.theme import Mode
from ..runtime.faults import log_path
from ..widgets.controls import plain_item, plain_tip

if TYPE_CHECKING:
    from .main_window import MainWindow

_THEMES: dict[Mode, str] = {"system": "Follow the &system", "light": "&Light", "dark": "&Dark"}


class Menus:
    """`actions` finds each by its label, without & or dots."""

    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        self.actions: dict[str, QAction] = {}
        self._conditions: list[tuple[QAction, Callable[[], object]]] = []
        self._file(self._menu("&File"))
        self._run(self._menu("&Run"))
        library = self._menu("&Library")
        self._library(library)
        window.library.menu.addActions(library.actions())
        self._view(self._menu("&View"))
        self.demos = self._menu("&Demos")
        self.demos.aboutToShow.connect(self._fill_demos)
        self._help(self._menu("&Help"))
        for changed in (
            window.jobs.busy_changed,
            window.runs.changed,
            window.library.list.itemSelectionChanged,
            window.views.changed,
            window.editor.replaced,
        ):
            changed.connect(self.update)
        window.library.menu.aboutToShow.connect(self.update)
        self.update()

    def update(self, *_: object) -> None:
        for action, condition in self._conditions:
            action.setEnabled(bool(condition()))
        selected = [entry.info.id for entry in self._window.run_edits.selected()]
        pinned = self._window.preferences.baseline_id in selected
        self.actions["Pin as baseline"].setText("Un&pin the baseline" if pinned else "&Pin as baseline")

    def _menu(self, title: str) -> QMenu:
        menu = self._window.menuBar().addMenu(title)
        menu.aboutToShow.connect(self.update)
        return menu

    def _add(
        self,
        menu: QMenu,
        label: str,
        act: Callable[[], object],
        *keys: str,
        when: Callable[[], object] | None = None,
    ) -> QAction:
        action = menu.addAction(label)
        action.setShortcuts([QKeySequence(key) for key in keys])
        action.triggered.connect(lambda: act())
        self.actions[label.replace("&", "").rstrip("…")] = action
        if keys:
            self._window.addAction(action)  # so that it works while the menu bar is hidden
        if when:
            self._conditions.append((action, when))
        return action

    def _file(self, menu: QMenu) -> None:
        window, add = self._window, partial(self._add, menu)
        editor, views, exporter = window.editor, window.views, window.exporter
        add("&New scenario", editor.clear, "Ctrl+N")
        add("&Open or import…", window.opener.choose, "Ctrl+O")
        self.recent = menu.addMenu("Open &recent")
        self.recent.aboutToShow.connect(self._fill_recent)
        add("&Back to the previous scenario", editor.bring_back, when=lambda: editor.previous)
        menu.addSeparator()
        add("&Save scenario", editor.save, "Ctrl+S")
        add("Save scenario &as…", lambda: editor.save(elsewhere=True), "Ctrl+Shift+S")
        add("Copy as &command line", exporter.copy_command, "Ctrl+Shift+C")
        menu.addSeparator()
        add("&HTML report…", lambda: exporter.report(views.in_view()), "Ctrl+E", when=views.has_results)
        self.exports = self._exports(menu, lambda: [run for runs in views.in_view() for run in runs])
        self._conditions.append((self.exports.menuAction(), views.has_results))
        menu.addSeparator()
        add("&Quit", window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

    def _run(self, menu: QMenu) -> None:
        window, add = self._window, partial(self._add, menu)
        launcher, bar, jobs = window.launcher, window.url_bar, window.jobs
        add("&Run", launcher.run, "Ctrl+R", "F5", when=lambda: not jobs.busy)
        add("&Stop", jobs.stop, "Esc", when=lambda: jobs.busy)
        add("Send &once…", launcher.send_once, "Ctrl+Return", "Ctrl+Enter", when=lambda: not jobs.busy)
        menu.addSeparator()
        add("&Mark this moment", bar.put_mark, "Ctrl+M", when=lambda: jobs.busy)
        add("&Change the rate", bar.rate.setFocus, "Ctrl+T", when=lambda: jobs.busy)
        menu.addSeparator()
        add("&Experiment or capacity search", lambda: window.show_page("experiment"))
        add("Check this machine (&doctor)", lambda: window.show_page("doctor"))
        add("&Forget secrets and accepted hosts", window.permits.forget_all)

    def _library(self, menu: QMenu) -> None:
        window, add = self._window, partial(self._add, menu)
        edits, views, shelf = window.run_edits, window.views, window.runs

        def repeatable() -> bool:
            return any(entry.info.scenario for entry in edits.selected()[-1:]) and not window.jobs.busy

        def opened() -> list[Run]:
            return [shelf.open(entry) for entry in edits.selected()]

        def visiting() -> bool:
            return any(entry.info.id in shelf.visitor_ids for entry in edits.selected())

        add(
            "&Run again",
            lambda: window.launcher.run_again(edits.selected()[-1].info),
            "Ctrl+Shift+R",
            when=repeatable,
        )
        add("&Edit its scenario", lambda: window.launcher.edit(edits.selected()[-1].info), when=repeatable)
        add("Re&name, tag or note…", edits.describe, "F2", when=edits.saved)
        add("&Pin as baseline", edits.toggle_baseline, "Ctrl+B", when=edits.selected)
        menu.addSeparator()
        add("&Compare the selected runs", lambda: window.compare(opened()), when=lambda: edits.selected()[1:])
        add("Compare &others with this", lambda: views.put_first(edits.selected()), when=edits.selected)
        add("&Untick all", views.untick_all, when=lambda: views.ticks.sets)
        menu.addSeparator()
        self._conditions.append((self._exports(menu, opened).menuAction(), edits.selected))
        add("&Add to the library", lambda: edits.add(edits.visitors()), when=visiting)
        delete = add("&Delete", edits.delete, when=lambda: edits.saved() or visiting())
        delete.setShortcut(QKeySequence.StandardKey.Delete)
        delete.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        window.library.list.addAction(delete)
        add("Undo de&lete", edits.undo, "Ctrl+Z", when=lambda: edits.deleted)
        menu.addSeparator()
        add("&Search", partial(window.focus_on, window.library.search), "Ctrl+F")
        add("Show the library's &folder", lambda: _reveal(shelf.library.folder))

    def _view(self, menu: QMenu) -> None:
        window, add = self._window, partial(self._add, menu)
        for number, page in enumerate(("run", "compare", "experiment", "history"), 1):
            add(f"&{page.title()} page", partial(window.show_page, page), f"Ctrl+{number}")
        add("Go to the &URL", partial(window.focus_on, window.url_bar.url), "Ctrl+L")
        menu.addSeparator()
        self.sidebar = add("&Set-up and library", lambda: window.show_sidebar(self.sidebar.isChecked()), "F9")
        self.present = add(
            "&Presentation mode", lambda: window.present(self.present.isChecked()), "Ctrl+Shift+P"
        )
        add(
            "&Full screen",
            lambda: window.setWindowState(window.windowState() ^ Qt.WindowState.WindowFullScreen),
            "F11",
        )
        for action, checked in ((self.sidebar, True), (self.present, False)):
            action.setCheckable(True)
            action.setChecked(checked)
        themes, group = menu.addMenu("&Theme"), QActionGroup(menu)
        for mode, label in _THEMES.items():
            action = group.addAction(self._add(themes, label, partial(window.use_theme, mode)))
            action.setCheckable(True)
            action.setChecked(mode == window.preferences.theme)

    def _help(self, menu: QMenu) -> None:
        window, add = self._window, partial(self._add, menu)
        add("&Start screen", lambda: window.show_page("start"))
        add("&Keyboard shortcuts", lambda: shortcuts_dialog(window, self.actions).ask(), "F1")
        add("Open the &log", lambda: _reveal(log_path()))
        add("&About Loadlens", lambda: about_dialog(window).ask()).setMenuRole(QAction.MenuRole.AboutRole)

    def _exports(self, parent: QMenu, runs: Callable[[], list[Run]]) -> QMenu:
        menu = parent.addMenu("E&xport")

        def fill() -> None:
            from ...engine.formats.exports.exporting import FORMATS, obstacle

            menu.clear()
            menu.setToolTipsVisible(True)
            if not (chosen := runs()):
                return
            for key, (label, suffix) in FORMATS.items():
                action = menu.addAction(f"{label} ({suffix})…")
                if why := obstacle(chosen[0], key):
                    action.setEnabled(False)
                    action.setToolTip(plain_tip(why))
                action.triggered.connect(lambda _=False, key=key: self._window.exporter.export(runs(), key))

        menu.aboutToShow.connect(fill)
        return menu

    def _fill_recent(self) -> None:
        self.recent.clear()
        for path in map(Path, self._window.preferences.recent_files):
            action = self.recent.addAction(plain_item(f"{path.name}   ({path.parent})"))
            action.triggered.connect(lambda _=False, path=path: self._window.opener.open([path]))
        if self.recent.isEmpty():
            self.recent.addAction("No files yet").setEnabled(False)

    def _fill_demos(self) -> None:
        from ...engine.runner.batches.demos import DEMOS

        window = self._window
        self.demos.clear()
        self.demos.addAction("&Gallery").triggered.connect(lambda: window.show_page("start"))
        self.demos.addSeparator()
        for name, demo in DEMOS.items():
            action = self.demos.addAction(plain_item(demo.title))
            action.setEnabled(not window.jobs.busy)
            action.triggered.connect(lambda _=False, name=name: window.run_demo(name))


def _reveal(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(path))
