"""The real main window, and ways to answer its dialogs."""

from contextlib import ExitStack, contextmanager

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QListView

from loadlens.ui.application import open_window

PATIENCE_MS = 40_000
OPEN_WINDOWS = ExitStack()  # tests/ui/conftest.py empties it after each test


def make_window(qtbot, *paths):
    window = OPEN_WINDOWS.enter_context(open_window(paths))
    qtbot.addWidget(window, before_close_func=lambda window: window.shut_down())
    return window


def until(qtbot, condition):
    qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)


def type_into(window, **texts):
    """`load__rate="2k"` types into the form's field for load.rate."""
    for name, text in texts.items():
        editor = window.url_bar.url if name == "url" else window.form.rows[name.replace("__", ".")].editor
        (getattr(editor, "setPlainText", None) or editor.setText)(text)


def choose(window, label):
    """As from the menu, which must offer it."""
    window.menus.refresh()
    action = window.menus.items[label]
    assert action.isEnabled(), f"{label} is greyed out"
    action.trigger()


def run_and_wait(qtbot, window):
    window.url_bar.run.click()
    assert window.jobs.busy, said(window)
    until(qtbot, lambda: not window.jobs.busy)
    return window.shown_run()


def said(window):
    return " | ".join(notice.text for notice in window.notices.shown)


def press(window, label):
    """A button in a notice."""
    [button] = [notice.buttons[label] for notice in window.notices.shown if label in notice.buttons]
    button.click()


def accept(dialog):
    dialog.accept_button.click()


def refuse(dialog):
    dialog.refuse_button.click()


def naming(path):
    """An answer to a file dialog."""

    def answer(dialog):
        assert isinstance(dialog, QFileDialog)
        dialog.findChild(QListView, "listView").clearSelection()  # it would count before the typed name
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()

    return answer


@contextmanager
def answering(*answers, lingering=False):
    """Gives each dialog that opens to the next function. Fails if there are more or fewer.

    With `lingering`, the last dialog may stay open until something else closes it.
    """
    waiting, failures = list(answers), []

    def look():
        if (dialog := QApplication.activeModalWidget()) and (waiting or not lingering):
            try:
                assert waiting, f"unexpected dialog: {dialog.accessibleName()}"
                waiting.pop(0)(dialog)
            except Exception as error:
                failures.append(error)
                dialog.reject()

    timer = QTimer(interval=10)
    timer.timeout.connect(look)
    timer.start()
    try:
        yield waiting
    finally:
        timer.stop()
    if failures:
        raise failures[0]
    assert not waiting, f"{len(waiting)} dialogs did not open"
