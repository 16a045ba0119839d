"""Asks what to do when saving would overwrite someone else's changes."""

from functools import partial
from typing import Literal

from PySide6.QtWidgets import QDialogButtonBox, QWidget

from .dialog import Dialog

Resolution = Literal["overwrite", "reload", "elsewhere"]
_OTHERS: dict[Resolution, str] = {"reload": "Reload", "elsewhere": "Save as…"}


def ask_about_changes(parent: QWidget, file_name: str) -> Resolution | None:
    text = (
        "Overwrite gives the file the form's settings, in place of those that were changed there. "
        "Reload fills the form from the file; File > Back to the previous scenario undoes that."
    )
    dialog = Dialog(parent, f"{file_name} changed on disk", text, "Overwrite", cautious=True)
    chosen: list[Resolution] = []
    for answer, label in _OTHERS.items():
        button = dialog.buttons.addButton(label, QDialogButtonBox.ButtonRole.ActionRole)
        button.clicked.connect(partial(chosen.append, answer))
        button.clicked.connect(dialog.reject)
    return "overwrite" if dialog.ask() else next(iter(chosen), None)
