import threading
import time

from PySide6.QtWidgets import QWidget

from loadlens.ui.dialogs.waiting import Waiting
from support.window import refuse, until


def test_long_work_shows_its_progress_and_cancel_ends_it_unanswered(qtbot):
    qtbot.addWidget(parent := QWidget())
    dialog, ended, answers = Waiting(parent, "Reading"), threading.Event(), []

    def work():
        try:
            for _ in range(6000):
                dialog.report(0.25)
                time.sleep(0.01)
        finally:
            ended.set()

    dialog.begin(work, answers.append, answers.append)
    until(qtbot, lambda: dialog.isVisible() and dialog.bar.maximum())
    assert dialog.bar.value() / dialog.bar.maximum() == 0.25
    refuse(dialog)
    until(qtbot, lambda: ended.is_set() and not parent.findChildren(Waiting))
    assert answers == []
