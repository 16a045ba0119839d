"""The fold for machines, against a real sshd."""

import pytest
from PySide6.QtWidgets import QLabel, QPlainTextEdit

from support.sshd import sshd
from support.window import accept, answering, make_window, refuse, type_into, until


@pytest.fixture
def ssh_server(monkeypatch):
    with sshd() as server:
        monkeypatch.setenv("PATH", server.path)
        yield server


def test_connections_are_tested_after_consent_while_the_window_goes_on(qtbot, ssh_server):
    window = make_window(qtbot)
    check, shown = window.form.connections, []

    def reading(answer):
        return lambda dialog: (shown.append(dialog.findChild(QPlainTextEdit).toPlainText()), answer(dialog))

    assert not check.button.isEnabled()
    type_into(window, engine__ssh="-v")
    check.button.click()
    assert "cannot start with -" in window.form.rows["engine.ssh"].reason.text()

    type_into(window, url="127.0.0.1:9", engine__ssh="alpha\nstranger")
    for button in (window.url_bar.run, check.button):
        with answering(reading(refuse)):
            button.click()
        assert "send load from stranger, over SSH" in shown.pop()
    assert not window.jobs.busy and check.verdict.text() == ""

    with answering(accept):
        check.button.click()
    assert (check.verdict.text(), check.button.text()) == ("Connecting…", "Cancel")
    until(qtbot, lambda: check.states)
    texts = " | ".join(label.text() for label in check.findChildren(QLabel))
    assert "1 of 2 failed" in texts and "stranger | SSH failed (Host key" in texts and " away" in texts
    with answering(reading(refuse)):
        check.advice.click()
    assert "`ssh stranger`" in shown.pop()

    type_into(window, engine__ssh="alpha")
    assert not check.states and window.form.pick.isVisible()
    type_into(window, engine__watch_on="beta")
    assert not window.form.pick.isVisible()
