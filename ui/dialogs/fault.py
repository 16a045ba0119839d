"""The dialog for errors that nobody expected."""

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication, QDialogButtonBox

from ...engine.version import VERSION
from ..runtime.faults import log_path
from ..widgets.controls import code_view
from .dialog import Dialog


class FaultReporter(QObject):
    """Shows one fault at a time; the log has the rest."""

    def __init__(self) -> None:
        super().__init__()
        self.dialog: Dialog | None = None

    def show(self, details: str, cause: str) -> None:
        if self.dialog and self.dialog.isVisible():
            return
        text = f"This is a fault in Loadlens. Saved runs are safe, and a run goes on. The log is {log_path()}"
        self.dialog = dialog = Dialog(
            None, "That did not work" if cause else "Something went wrong", cause or text
        )
        if not cause:
            dialog.body.addWidget(code_view(details, "Details of the error"))
            copy = dialog.buttons.addButton("Copy details", QDialogButtonBox.ButtonRole.ActionRole)
            copy.clicked.connect(
                lambda: QGuiApplication.clipboard().setText(f"Loadlens {VERSION}\n{details}")
            )
            dialog.resize(720, 420)
        dialog.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        dialog.setModal(QApplication.activeModalWidget() is not None)
        dialog.show()
