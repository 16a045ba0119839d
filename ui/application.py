"""Starts the window and sees it to its end."""

import signal
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QSocketNotifier, QTimer
from PySide6.QtWidgets import QApplication

from ..engine.version import VERSION
from .dialogs.fault import FaultReporter
from .look.icons import app_icon
from .runtime.faults import Faults
from .runtime.interpreter import interpreter_for_qt
from .window.main_window import MainWindow

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def open_window(paths: Sequence[Path] = ()) -> Iterator[MainWindow]:
    """The one way to a window, for tests and benchmarks too. What it changes in the process, it puts back."""
    application = QApplication.instance() or QApplication(sys.argv[:1])
    assert isinstance(application, QApplication)
    application.setApplicationName("Loadlens")
    application.setApplicationVersion(VERSION)
    application.setDesktopFileName("loadlens")
    application.setWindowIcon(app_icon())
    with interpreter_for_qt(), Faults() as faults:
        reporter = FaultReporter()
        faults.happened.connect(reporter.show)
        window = MainWindow()
        faults.secrets = window.permits.secret_values
        window.begin(paths)
        try:
            yield window
        finally:
            window.shut_down()


def run_window(paths: list[Path]) -> int:
    """Returns the exit code: 0, or 128 plus the signal that closed the window."""
    with open_window(paths) as window, _leaving_on_signals(window):
        return QApplication.exec()


@contextmanager
def _leaving_on_signals(window: MainWindow) -> Iterator[None]:
    def leave(number: int, _: object) -> None:
        # The handler may interrupt any slot, so the work waits for the event loop.
        QTimer.singleShot(0, window, lambda: (window.shut_down(), QApplication.exit(128 + number)))

    # Python runs a handler only when it has control, which a byte on this socket gives it.
    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        signal.set_wakeup_fd(writer.fileno())
        notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(lambda: reader.recv(64))
        for number in _SIGNALS:
            signal.signal(number, leave)
        try:
            yield
        finally:
            notifier.setEnabled(False)
            signal.set_wakeup_fd(-1)
