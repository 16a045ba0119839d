"""Catches the errors that nobody expected, and writes the log file."""

import logging
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType
from typing import Self

from PySide6.QtCore import QMessageLogContext, QObject, Qt, QtMsgType, Signal, qInstallMessageHandler

from ...engine.model.errors import LoadlensError
from ...engine.model.scenario.secrets import scrub
from ...engine.store.library import home_folder
from ...engine.version import VERSION

_LOG_BYTES = 2**20
log = logging.getLogger("loadlens")


def log_path() -> Path:
    return home_folder() / "loadlens.log"


class Faults(QObject):
    """Takes errors from any thread. `secrets` gives the values that must reach neither log nor dialog."""

    happened = Signal(str, str)  # the traceback, and the message if it is one for users
    _caught = Signal(str, str)

    def __init__(self) -> None:
        super().__init__()
        self.secrets: Callable[[], Iterable[str]] = tuple
        self._seen: set[str] = set()
        self._caught.connect(self.happened, Qt.ConnectionType.QueuedConnection)

    def __enter__(self) -> Self:
        handler: logging.Handler
        try:
            log_path().parent.mkdir(parents=True, exist_ok=True)
            handler = RotatingFileHandler(log_path(), maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8")
        except OSError:
            handler = logging.StreamHandler()
        handler.setFormatter(_ScrubbingFormatter(lambda: self.secrets()))
        self._before = (logging.raiseExceptions, sys.excepthook, threading.excepthook)
        self._handler = handler
        logging.raiseExceptions = False  # a full disk is reported where it matters
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        log.info("Loadlens %s started", VERSION)
        sys.excepthook = self.report
        threading.excepthook = lambda hit: self.report(hit.exc_type, hit.exc_value, hit.exc_traceback)
        self._qt_handler = qInstallMessageHandler(_log_qt_message)
        return self

    def __exit__(self, *_: object) -> None:
        logging.raiseExceptions, sys.excepthook, threading.excepthook = self._before
        qInstallMessageHandler(self._qt_handler)  # pyright: ignore[reportArgumentType]
        log.removeHandler(self._handler)
        self._handler.close()

    def report(
        self, kind: type[BaseException], error: BaseException | None, trace: TracebackType | None
    ) -> None:
        details = scrub("".join(traceback.format_exception(kind, error, trace)), self.secrets())
        # A fault in painting comes back many times a second.
        if details not in self._seen or isinstance(error, LoadlensError):
            self._seen.add(details)
            log.error("%s", details)
            self._caught.emit(details, scrub(str(error), self.secrets()) * isinstance(error, LoadlensError))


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
