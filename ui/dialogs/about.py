"""What this program is, and what it is built on."""

import platform

from PySide6 import __version__ as pyside_version
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QWidget

from ...engine.store.library import home_folder
from ...engine.version import VERSION
from ..look.icons import app_icon
from ..widgets.controls import plain_label
from .dialog import Dialog


def about_dialog(parent: QWidget) -> Dialog:
    dialog = Dialog(parent, f"Loadlens {VERSION}", "A desktop workbench for benchmarking HTTP servers.")
    logo = plain_label()
    logo.setPixmap(app_icon().pixmap(64, 64))
    facts = plain_label(
        f"Python {platform.python_version()} on {platform.system()}, with Qt for Python {pyside_version} "
        "(used under the LGPL), pyqtgraph, NumPy, SciPy, HdrHistogram and aiohttp.\n\n"
        f"Runs, settings and the log are in {home_folder()}",
        wrap=True,
    )
    facts.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    row = QHBoxLayout()
    row.setSpacing(16)
    row.addWidget(logo, alignment=Qt.AlignmentFlag.AlignTop)
    row.addWidget(facts, 1)
    dialog.body.addLayout(row)
    return dialog
