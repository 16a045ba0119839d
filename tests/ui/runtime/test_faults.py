import gc
import sys
import threading

from PySide6.QtWidgets import QApplication, QPlainTextEdit

from loadlens.ui.application import open_window
from loadlens.ui.dialogs.dialog import Dialog
from loadlens.ui.runtime.faults import log, log_path
from support.window import make_window, type_into, until


def test_an_error_on_any_thread_is_shown_and_logged_once_without_secrets(qtbot, logged_faults):
    secret = "hunter2" * 2
    type_into(make_window(qtbot), url="localhost:9", request__bearer=secret)

    def fail():
        raise KeyError(f"no such token {secret}")

    for _ in range(3):
        thread = threading.Thread(target=fail)
        thread.start()
        thread.join()
    until(qtbot, lambda: QApplication.activeWindow() and isinstance(QApplication.activeWindow(), Dialog))
    qtbot.addWidget(dialog := QApplication.activeWindow())
    assert len(logged_faults) == 1
    logged_faults.clear()
    for text in (dialog.findChild(QPlainTextEdit).toPlainText(), log_path().read_text()):
        assert text.count("KeyError: 'no such token [secret]'") == 1 and secret not in text


def test_a_window_leaves_the_process_as_it_found_it(qapp):
    def settings():
        return (
            gc.isenabled(),
            sys.getswitchinterval(),
            sys.excepthook,
            threading.excepthook,
            log.handlers[:],
        )

    before = settings()
    with open_window() as window:
        assert all(now != then for now, then in zip(settings(), before, strict=True))
    window.deleteLater()
    assert settings() == before
