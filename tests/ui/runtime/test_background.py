import threading

from PySide6.QtCore import QObject

from loadlens.engine.model.errors import InputError
from loadlens.ui.runtime.background import Latest


def test_only_the_last_request_is_answered_and_on_the_gui_thread(qtbot):
    owner, gate, ran, answers = QObject(), threading.Event(), [], []
    latest = Latest(owner)
    for number in range(4):
        latest.run(
            lambda number=number: (gate.wait(30), ran.append(number), threading.current_thread())[-1],
            lambda worker, number=number: answers.append((number, worker, threading.current_thread())),
        )
    gate.set()
    qtbot.waitUntil(lambda: not latest.busy)
    [(number, worker, receiver)] = answers
    assert (ran, number) == ([0, 3], 3)
    assert worker is not receiver is threading.main_thread()


def test_bad_input_is_a_message_and_a_bug_is_raised_too(qtbot):
    owner, said = QObject(), []
    latest = Latest(owner)

    def refuse():
        raise InputError("not a run file")

    with qtbot.captureExceptions() as raised:
        for work in (refuse, lambda: 1 / 0):
            latest.run(work, said.append, said.append)
            qtbot.waitUntil(lambda: not latest.busy)
    assert said == ["not a run file", "division by zero"]
    assert [kind for kind, *_ in raised] == [ZeroDivisionError]
