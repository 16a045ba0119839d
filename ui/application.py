"""Starts the window and sees it to its end."""

import signal
import socket
import sys
from pathlib import Path

from PySide6.QtCore import QSocketNotifier, QTimer
from PySide6.QtWidgets import QApplication

from ..engine.version import VERSION
from .look.icons import app_icon
from .runtime.faults import Faults
from .runtime.garbage import collect_on_gui_thread
from .window.main_window import MainWindow

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def run_window(paths: list[Path]) -> int:
    """Returns the exit code: 0, or 128 plus the signal that closed the window."""
    application = QApplication(sys.argv[:1])
    application.setApplicationName("Loadlens")
    application.setApplicationVersion(VERSION)
    application.setDesktopFileName("loadlens")
    application.setWindowIcon(app_icon())
    collect_on_gui_thread(application)
    faults = Faults()
    faults.install()
    try:
        window = MainWindow()
    except BaseException:
        sys.excepthook = sys.__excepthook__  # there is no event loop to show a dialog in
        raise
    faults.secrets = window.permits.secret_values
    window.begin(paths)

    def leave(number: int, _: object) -> None:
        # The handler may interrupt any slot, so the work waits for the event loop.
        QTimer.singleShot(0, window, lambda: (window.shut_down(), application.exit(128 + number)))

    # Python runs a handler only when it has control, which a byte on this socket gives it.
    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        signal.set_wakeup_fd(writer.fileno())
        notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(lambda: reader.recv(64))
        for number in _SIGNALS:
            signal.signal(number, leave)
        code = application.exec()
        window.shut_down()
        notifier.setEnabled(False)
        signal.set_wakeup_fd(-1)
    return code
