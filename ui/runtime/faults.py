"""The log file, and the dialog for errors that nobody expected."""

import logging
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QMessageLogContext, QObject, Qt, QtMsgType, Signal, qInstallMessageHandler
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication, QDialogButtonBox

from ...engine.model.errors import LoadlensError
from ...engine.model.scenario.secrets import scrub
from ...engine.store.library import home_folder
from ...engine.version import VERSION
from ..dialogs.dialog import Dialog
from ..widgets.controls import code_view

_LOG_BYTES = 2**20
log = logging.getLogger("loadlens")


def log_path() -> Path:
    return home_folder() / "loadlens.log"


class Faults(QObject):
    """Takes errors from any thread. `secrets` gives the values that must reach neither log nor dialog."""

    _happened = Signal(str, str)

    def __init__(self) -> None:
        super().__init__()
        self.secrets: Callable[[], Iterable[str]] = tuple
        self.dialog: Dialog | None = None
        self._seen: set[str] = set()
        self._happened.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def install(self) -> None:
        handler: logging.Handler
        try:
            log_path().parent.mkdir(parents=True, exist_ok=True)
            handler = RotatingFileHandler(log_path(), maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8")
        except OSError:
            handler = logging.StreamHandler()
        handler.setFormatter(_ScrubbingFormatter(lambda: self.secrets()))
        logging.raiseExceptions = False  # a full disk is reported where it matters
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        log.info("Loadlens %s started", VERSION)
        sys.excepthook = self.report
        threading.excepthook = lambda hit: self.report(hit.exc_type, hit.exc_value, hit.exc_traceback)
        qInstallMessageHandler(_log_qt_message)

    def report(
        self, kind: type[BaseException], error: BaseException | None, trace: TracebackType | None
    ) -> None:
        details = scrub("".join(traceback.format_exception(kind, error, trace)), self.secrets())
        # A fault in painting comes back many times a second.
        if details not in self._seen or isinstance(error, LoadlensError):
            self._seen.add(details)
            log.error("%s", details)
            self._happened.emit(details, scrub(str(error), self.secrets()) * isinstance(error, LoadlensError))

    def _show(self, details: str, cause: str) -> None:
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


class _ScrubbingFormatter(logging.Formatter):
    def __init__(self, secrets: Callable[[], Iterable[str]]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        return scrub(super().format(record), self._secrets())


def _log_qt_message(kind: QtMsgType, _: QMessageLogContext, message: str) -> None:
    log.log(logging.DEBUG if kind == QtMsgType.QtDebugMsg else logging.WARNING, "Qt: %s", message)
    if kind == QtMsgType.QtFatalMsg:
        print(message, file=sys.stderr)
