"""A list of the form, with buttons to add and remove rows."""

from collections.abc import Callable

from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from ...widgets.controls import icon_button

MOST_ROWS_SHOWN = 6


class EditableList(QWidget):
    def __init__(self, view: QWidget, noun: str, add: Callable[[], None], remove: Callable[[], None]) -> None:
        super().__init__()
        self.add = icon_button("add", f"Add a {noun}", add, labelled=True)
        self.remove = icon_button("remove", "Remove", remove, labelled=True)
        buttons = QHBoxLayout()
        buttons.addWidget(self.add)
        buttons.addWidget(self.remove)
        buttons.addStretch()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addWidget(view)
        column.addLayout(buttons)
        self.setFocusProxy(view)
