"""The menus and their shortcuts. Each is given the parts that it acts on."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QLineEdit, QMenu

from ...engine.model.run.follow_ups import with_profile
from ...engine.model.run.run import Run
from ..dialogs.about import about_dialog
from ..dialogs.shortcuts import shortcuts_dialog
from ..look import theme
from ..panels.library_panel import LibraryPanel
from ..panels.url_bar import UrlBar
from ..runtime.desktop import open_on_desktop
from ..runtime.faults import log_path
from ..runtime.jobs import Jobs
from ..state.preferences import Preferences
from ..widgets.controls import plain_item, plain_tip
from ..workbench.descriptions import Descriptions
from ..workbench.document import Document
from ..workbench.editor import Editor
from ..workbench.exporter import Exporter
from ..workbench.launcher import Launcher
from ..workbench.opener import Opener
from ..workbench.permits import Permits
from ..workbench.reruns import Reruns
from ..workbench.run_edits import RunEdits
from ..workbench.viewing import Viewing
from .frame import WindowFrame
from .menu_bar import MenuBar
from .views import Views

_THEMES: dict[theme.Mode, str] = {"system": "Follow the &system", "light": "&Light", "dark": "&Dark"}


def add_file_menu(
    bar: MenuBar, editor: Editor, document: Document, opener: Opener, exporter: Exporter, views: Views
) -> None:
    add = partial(bar.add, menu := bar.menu("&File"))
    add("&New scenario", editor.clear, "Ctrl+N")
    add("&Open or import…", opener.choose, "Ctrl+O")
    bar.add_changing(menu, "Open &recent", partial(_fill_recent, opener))
    add("&Back to the previous scenario", editor.bring_back, when=lambda: editor.previous)
    menu.addSeparator()
    add("&Save scenario", document.save, "Ctrl+S")
    add("Save scenario &as…", document.save_as, "Ctrl+Shift+S")
    add("Copy as &command line", document.copy_command, "Ctrl+Shift+C")
    menu.addSeparator()
    add("&HTML report…", lambda: exporter.report(views.in_view()), "Ctrl+E", when=views.in_view)
    fill = partial(_fill_exports, exporter, lambda: [run for runs in views.in_view() for run in runs])
    bar.add_changing(menu, "E&xport", fill, when=views.in_view)
    menu.addSeparator()
    add("&Quit", bar.window().close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)
    for changed in (editor.replaced, views.changed):
        changed.connect(bar.refresh)


def add_run_menu(
    bar: MenuBar, launcher: Launcher, jobs: Jobs, url_bar: UrlBar, permits: Permits, frame: WindowFrame
) -> None:
    add = partial(bar.add, menu := bar.menu("&Run"))
    add("&Run", lambda: frame.run_page() or launcher.run(), "Ctrl+R", "F5", when=lambda: not jobs.busy)
    add("&Stop", jobs.stop, "Esc", when=lambda: jobs.busy)
    add("Send &once", launcher.send_once, "Ctrl+Return", "Ctrl+Enter", when=lambda: not jobs.busy)
    menu.addSeparator()
    add("&Mark this moment", url_bar.put_mark, "Ctrl+M", when=lambda: jobs.busy)
    add("&Change the rate", url_bar.rate.setFocus, "Ctrl+T", when=lambda: jobs.busy)
    menu.addSeparator()
    add("&Experiment or capacity search", lambda: frame.show_page("experiment"))
    add("Check this machine (&doctor)", lambda: frame.show_page("doctor"))
    add("&Forget secrets and accepted hosts", permits.forget_all)
    jobs.busy_changed.connect(bar.refresh)


def add_library_menu(
    bar: MenuBar,
    panel: LibraryPanel,
    edits: RunEdits,
    descriptions: Descriptions,
    reruns: Reruns,
    viewing: Viewing,
    exporter: Exporter,
    jobs: Jobs,
    frame: WindowFrame,
) -> None:
    """It is the panel's own menu too."""
    add, selected = partial(bar.add, menu := bar.menu("&Library")), panel.selected

    def repeatable() -> bool:
        return any(entry.info.scenario for entry in selected()[-1:]) and not jobs.busy

    add("&Run again", lambda: reruns.run_again(selected()[-1].info), "Ctrl+Shift+R", when=repeatable)
    add(
        "Run again &with a profile",
        lambda: reruns.run_again(selected()[-1].info, profile=True),
        when=lambda: repeatable() and with_profile(selected()[-1].info),
    )
    add("&Edit its scenario", lambda: reruns.edit(selected()[-1].info), when=repeatable)
    add("Re&name, tag or note…", lambda: descriptions.edit(panel.own()), "F2", when=panel.own)
    pin = add("&Pin as baseline", lambda: viewing.toggle_pin(selected()), "Ctrl+B", when=selected)
    bar.refreshed.connect(
        lambda: pin.setText("Un&pin the baseline" if viewing.is_pinned(selected()) else "&Pin as baseline")
    )
    menu.addSeparator()
    add("&Compare the selected runs", lambda: viewing.compare_listed(selected()), when=lambda: selected()[1:])
    add("Compare &others with this", lambda: viewing.put_first(selected()), when=selected)
    add("&Untick all", viewing.untick_all, when=lambda: viewing.sets)
    menu.addSeparator()
    bar.add_changing(menu, "E&xport", partial(_fill_exports, exporter, panel.opened), when=selected)
    add("&Add to the library", lambda: edits.add(panel.visitors()), when=panel.visitors)
    delete = add(
        "&Delete",
        lambda: edits.delete(panel.own(), panel.visitors()),
        when=lambda: panel.own() or panel.visitors(),
    )
    delete.setShortcut(QKeySequence.StandardKey.Delete)
    delete.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
    panel.list.addAction(delete)
    panel.commands = bar.items
    add("Undo de&lete", edits.undo, "Ctrl+Z", when=lambda: edits.deleted)
    menu.addSeparator()
    add("&Search", lambda: frame.focus_on(panel.search_in_view), "Ctrl+F")
    add("Show the library's &folder", lambda: open_on_desktop(panel.folder))
    panel.menu.addActions(menu.actions())
    for changed in (panel.changed, panel.menu.aboutToShow):
        changed.connect(bar.refresh)


def add_view_menu(bar: MenuBar, frame: WindowFrame, url: QLineEdit, preferences: Preferences) -> None:
    add, window = partial(bar.add, menu := bar.menu("&View")), bar.window()

    def use_theme(mode: theme.Mode) -> None:
        preferences.theme = mode
        theme.apply(mode)

    for number, page in enumerate(("run", "compare", "experiment", "history", "scenario", "library"), 1):
        label = "S&cenario page" if page == "scenario" else f"&{page.title()} page"
        add(label, partial(frame.show_page, page), f"Ctrl+{number}")
    add("Go to the &URL", partial(frame.focus_on, url), "Ctrl+L")
    menu.addSeparator()
    sidebar: QAction = add("&Set-up and library", lambda: frame.show_sidebar(sidebar.isChecked()), "F9")
    present: QAction = add("&Presentation mode", lambda: frame.present(present.isChecked()), "Ctrl+Shift+P")
    add(
        "&Full screen",
        lambda: window.setWindowState(window.windowState() ^ Qt.WindowState.WindowFullScreen),
        "F11",
    )
    for action, checked in ((sidebar, True), (present, False)):
        action.setCheckable(True)
        action.setChecked(checked)
    frame.sidebar_toggled.connect(sidebar.setChecked)
    themes, group = menu.addMenu("&Theme"), QActionGroup(menu)
    for mode, label in _THEMES.items():
        action = group.addAction(bar.add(themes, label, partial(use_theme, mode)))
        action.setCheckable(True)
        action.setChecked(mode == preferences.theme)


def add_demos_menu(bar: MenuBar, run_demo: Callable[[str, bool], object], frame: WindowFrame) -> None:
    menu = bar.menu("&Demos")

    def fill() -> None:
        from ...engine.runner.batches.demos import DEMOS

        if not menu.isEmpty():
            return
        menu.addAction("&Gallery").triggered.connect(lambda: frame.show_page("start"))
        menu.addSeparator()
        talks = QMenu("&Step through", menu)
        for name, demo in DEMOS.items():
            for parent in (menu, talks):
                bar.add(parent, plain_item(demo.title), partial(run_demo, name, parent is talks))
        menu.addSeparator()
        menu.addMenu(talks)

    menu.aboutToShow.connect(fill)


def add_help_menu(bar: MenuBar, frame: WindowFrame) -> None:
    add, window = partial(bar.add, bar.menu("&Help")), bar.window()
    add("&Start screen", lambda: frame.show_start(demos=False))
    add("&Keyboard shortcuts", lambda: shortcuts_dialog(window, bar.items).ask(), "F1")
    add("Open the &log", lambda: open_on_desktop(log_path()))
    add("&About Loadlens", lambda: about_dialog(window).ask()).setMenuRole(QAction.MenuRole.AboutRole)


def _fill_exports(exporter: Exporter, runs: Callable[[], Sequence[Run]], menu: QMenu) -> None:
    from ...engine.formats.exports.exporting import FORMATS, obstacle

    if not (chosen := runs()):
        return
    for key, kind in FORMATS.items():
        action = menu.addAction(f"{kind.label} ({kind.suffix})…")
        if why := obstacle(chosen[0], key):
            action.setEnabled(False)
            action.setToolTip(plain_tip(why))
        action.triggered.connect(lambda _=False, key=key: exporter.export(runs(), key))


def _fill_recent(opener: Opener, menu: QMenu) -> None:
    for path in opener.recent():
        action = menu.addAction(plain_item(f"{path.name}   ({path.parent})"))
        action.triggered.connect(lambda _=False, path=path: opener.open([path]))
    if menu.isEmpty():
        menu.addAction("No files yet").setEnabled(False)
