"""Hands a file or folder to the program that the desktop has for it."""

import shutil
import sys
from pathlib import Path

from PySide6.QtCore import QProcess, QProcessEnvironment, QUrl
from PySide6.QtGui import QDesktopServices

from ...engine.child import user_environment


def open_on_desktop(path: Path) -> None:
    # Qt would start the browser with the bundle's libraries in place of the system's.
    if getattr(sys, "frozen", False) and (opener := shutil.which("xdg-open")):
        process, environment = QProcess(), QProcessEnvironment()
        for name, value in user_environment().items():
            environment.insert(name, value)
        process.setProcessEnvironment(environment)
        process.setProgram(opener)
        process.setArguments([str(path.absolute())])
        process.startDetached()
    else:
        QDesktopServices.openUrl(QUrl.fromLocalFile(path))
