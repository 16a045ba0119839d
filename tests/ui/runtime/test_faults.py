import sys
import threading

import pytest
from PySide6.QtCore import qInstallMessageHandler
from PySide6.QtWidgets import QPlainTextEdit

from loadlens.ui.runtime.faults import Faults, log, log_path
from support.window import until


@pytest.fixture
def faults(qtbot, monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    monkeypatch.setattr(log, "handlers", [])
    faults = Faults()
    faults.install()
    yield faults
    qInstallMessageHandler(None)
    log.handlers[0].close()


def test_an_error_on_any_thread_is_shown_and_logged_once_without_secrets(qtbot, faults):
    secret = "hunter2" * 2
    faults.secrets = lambda: [secret]

    def fail():
        raise KeyError(f"no such token {secret}")

    for _ in range(3):
        thread = threading.Thread(target=fail)
        thread.start()
        thread.join()
    until(qtbot, lambda: faults.dialog)
    qtbot.addWidget(faults.dialog)
    for text in (faults.dialog.findChild(QPlainTextEdit).toPlainText(), log_path().read_text()):
        assert text.count("KeyError: 'no such token [secret]'") == 1 and secret not in text
