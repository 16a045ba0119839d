"""A menu bar whose items know when they apply."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar, QWidget

Condition = Callable[[], object]


class MenuBar(QMenuBar):
    """`items` finds each by its label, without & or dots."""

    refreshed = Signal()

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.items: dict[str, QAction] = {}
        self._conditions: list[tuple[QAction, Condition]] = []

    def refresh(self, *_: object) -> None:
        for action, condition in self._conditions:
            action.setEnabled(bool(condition()))
        self.refreshed.emit()

    def menu(self, title: str) -> QMenu:
        menu = self.addMenu(title)
        menu.aboutToShow.connect(self.refresh)
        return menu

    def add(
        self, menu: QMenu, label: str, act: Callable[[], object], *keys: str, when: Condition | None = None
    ) -> QAction:
        action = menu.addAction(label)
        action.setShortcuts([QKeySequence(key) for key in keys])
        action.triggered.connect(lambda: act())
        if keys:
            self.window().addAction(action)  # so that it works while the menu bar is hidden
        return self._note(action, when)

    def add_changing(
        self, parent: QMenu, label: str, fill: Callable[[QMenu], object], when: Condition | None = None
    ) -> None:
        """A submenu that is filled each time that it opens."""
        menu = parent.addMenu(label)
        menu.setToolTipsVisible(True)
        menu.aboutToShow.connect(lambda: (menu.clear(), fill(menu)))
        self._note(menu.menuAction(), when)

    def _note(self, action: QAction, when: Condition | None) -> QAction:
        self.items.setdefault(action.text().replace("&", "").rstrip("…"), action)
        if when:
            self._conditions.append((action, when))
        return action
