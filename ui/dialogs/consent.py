"""What the window asks before it sends load, runs a command, profiles a server or reads a file."""

from collections.abc import Sequence

from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from ...engine.model.plain_text import spelled_out
from ...engine.model.scenario.checks.consent import WHAT_IT_DOES
from ..widgets.controls import code_view, plain_label
from .dialog import Dialog


def ask_secrets(parent: QWidget, names: Sequence[str]) -> dict[str, str] | None:
    text = "They are never saved, so a run or a scenario that is opened again does not hold them."
    dialog = Dialog(parent, "This scenario needs secrets", text, "Continue")
    lines = {name: QLineEdit(echoMode=QLineEdit.EchoMode.Password, maxLength=2**20) for name in names}
    dialog.body.addLayout(form := QFormLayout())
    for name, line in lines.items():
        line.setAccessibleName(name)
        line.setToolTip("For a header, all that follows the colon.")
        line.setPlaceholderText("Bearer …" if name.startswith("AUTHORIZATION") else "")
        line.textChanged.connect(
            lambda: dialog.accept_button.setEnabled(all(e.text() for e in lines.values()))
        )
        form.addRow(plain_label(name), line)
    dialog.accept_button.setEnabled(False)
    lines[names[0]].setFocus()
    return {name: line.text() for name, line in lines.items()} if dialog.ask() else None


def confirm_hosts(parent: QWidget, hosts: Sequence[str]) -> bool:
    text = (
        "Load can slow a service or take it down. Go on only if it is yours, or its owner has agreed. "
        "You are asked once for each host."
    )
    return _confirm(parent, "Send load to another machine?", text, hosts, "Send load")


def confirm_commands(parent: QWidget, commands: Sequence[str]) -> bool:
    text = "This scenario starts its own server. The command runs on this machine, with all your rights."
    return _confirm(parent, "Run this command?", text, commands, "Run it")


def confirm_machines(parent: QWidget, machines: Sequence[str], installs_dask: bool) -> bool:
    text = (
        "This scenario runs Loadlens on other machines, with your rights there. "
        "Those that send load are given its requests, files and secrets."
    ) + " Dask will first be installed here, which takes a minute." * installs_dask
    return _confirm(parent, "Use these machines?", text, machines, "Use them")


def confirm_profile(parent: QWidget) -> bool:
    return Dialog(parent, "Profile the server?", WHAT_IT_DOES, "Profile it", cautious=True).ask()


def confirm_files(parent: QWidget, paths: Sequence[str], source: str = "pasted command") -> bool:
    text = f"The {source} names files on this machine. What they hold may be sent to the server."
    return _confirm(parent, "Use these files?", text, paths, "Use them")


def confirm_loss(parent: QWidget, count: int) -> bool:
    what = f"{count} runs" if count > 1 else "A run"
    text = "The library could not be written, so what was measured is only in this window."
    dialog = Dialog(parent, f"{what} would be lost", text, "Quit without saving", cautious=True)
    dialog.refuse_button.setText("Save elsewhere…")
    return dialog.ask()


def _confirm(parent: QWidget, question: str, text: str, lines: Sequence[str], accept: str) -> bool:
    dialog = Dialog(parent, question, text, accept, cautious=True)
    shown = list(map(spelled_out, lines))
    view = code_view("\n".join(shown), question)
    rows = sum(1 + len(line) // 50 for line in shown)
    view.setFixedHeight(view.fontMetrics().lineSpacing() * min(rows, 18) + 22)
    dialog.body.addWidget(view)
    return dialog.ask()
