"""Why machines could not be reached, whole, with the commands that mend it."""

import re

from PySide6.QtWidgets import QWidget

from ..widgets.controls import code_view
from .dialog import Dialog

_LONG_COMMAND = re.compile(r" `(?=[^ ,.])([^`]{40,})`[,.]? ?")  # gets a line of its own, to be copied


def show_advice(parent: QWidget, text: str) -> None:
    where = "In the window, --remote-command is the field Command." if "--remote-command" in text else ""
    dialog = Dialog(parent, "These machines are not ready", where)
    text = _LONG_COMMAND.sub(r"\n\n    \1\n\n", text).replace("\n\n\n\n", "\n\n").rstrip()
    dialog.body.addWidget(code_view(text, "What went wrong"))
    dialog.resize(720, 340)
    dialog.ask()
