"""A small drop-down whose choices may change while a run is live."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox

_LONGEST_LABEL = 32


class Picker(QComboBox):
    """Hidden while there is nothing to choose between. `activated` tells of the user's choices alone."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._choices: Sequence[tuple[Any, str]] = ()
        self.setObjectName("compact")
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    @property
    def value(self) -> Any:
        return self._choices[self.currentIndex()][0] if self._choices else None

    def set_choices(self, choices: Sequence[tuple[Any, str]], value: object) -> None:
        """Shows the first if `value` is not among them."""
        if self.view().isVisible():  # the user is choosing
            return
        if choices != self._choices:
            self._choices = choices
            self.clear()
            self.addItems(
                [
                    t if len(t) <= _LONGEST_LABEL else f"{t[:12]}…{t[13 - _LONGEST_LABEL :]}"
                    for _, t in choices
                ]
            )
        self.setCurrentIndex(next((i for i, (each, _) in enumerate(choices) if each == value), 0))
        if self.parent():  # else it would open as a window
            self.setVisible(len(choices) > 1)

    def pick(self, label: str) -> None:
        """As if the user had."""
        self.setCurrentIndex([text for _, text in self._choices].index(label))
        self.activated.emit(self.currentIndex())

    def wheelEvent(self, e: QWheelEvent) -> None:
        e.ignore()
