"""Lists the shortcuts that the menus have."""

from collections.abc import Mapping

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QGridLayout, QWidget

from ..widgets.controls import plain_label
from .dialog import Dialog


def shortcuts_dialog(parent: QWidget, actions: Mapping[str, QAction]) -> Dialog:
    dialog = Dialog(parent, "Keyboard shortcuts", "In the library, Enter shows a run and Space ticks it.")
    native = QKeySequence.SequenceFormat.NativeText
    keyed = [(key, label) for label, action in actions.items() if (key := action.shortcut().toString(native))]
    grid = QGridLayout()
    grid.setHorizontalSpacing(16)
    grid.setColumnMinimumWidth(2, 24)  # between the halves
    for number, (key, label) in enumerate(keyed):
        half, row = divmod(number, -(-len(keyed) // 2))
        grid.addWidget(plain_label(key, "quiet"), row, 3 * half)
        grid.addWidget(plain_label(label), row, 3 * half + 1)
    dialog.body.addLayout(grid)
    return dialog
