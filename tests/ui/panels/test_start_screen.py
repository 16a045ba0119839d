import pytest
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLineEdit

from support.window import choose, make_window, type_into


@pytest.fixture
def window(qtbot):
    return make_window(qtbot)


def in_view(window, kind):
    return [each for each in window.centralWidget().findChildren(kind) if each.isVisible()]


def retype(qtbot, field, text):
    field.selectAll()
    qtbot.keyClicks(field, text)


def test_a_new_user_sees_a_url_a_rate_and_run_and_the_demos_on_request(window, monkeypatch):
    screen, started = window.start_screen(), []
    assert in_view(window, QLineEdit) == [screen.url, screen.rate] and not in_view(window, QComboBox)
    buttons = [button.text().strip() for button in in_view(window, QAbstractButton)]
    assert buttons == ["Run", "Open a file", "More settings", "Run a demo", "see them all"]
    monkeypatch.setattr(window, "run_demo", started.append)
    screen.demo.click()
    screen.all_demos.click()
    assert screen.gallery.isVisible() and started == list(screen.gallery.cards)[:1]
    choose(window, "Start screen")
    assert not screen.gallery.isVisible()
    window.show_page("start")
    assert screen.gallery.isVisible()


def test_the_rate_is_the_forms(qtbot, window):
    screen = window.start_screen()
    retype(qtbot, screen.rate, "2k")
    assert (window.form.rows["load.rate"].editor.text(), screen.plan.text()) == ("2k", "20k requests in 10 s")
    type_into(window, load__rate="7")
    assert screen.rate.text() == "7"
    window.form.loop.button(1).click()
    assert not screen.rate.isVisible() and screen.plan.text().startswith("10 users")


def test_a_mistake_in_either_field_is_told_there_and_any_other_in_the_form(qtbot, window):
    screen = window.start_screen()
    screen.run.click()
    assert window.page == "start" and "Type an address" in screen.url_reason.text()
    retype(qtbot, screen.url, "localhost:9")
    retype(qtbot, screen.rate, "lots")
    choose(window, "Run")
    assert (window.page, window.focusWidget(), window.jobs.busy) == ("start", screen.rate, False)
    assert "'lots' is not" in screen.rate_reason.text() and not screen.url_reason.isVisible()
    retype(qtbot, screen.rate, "5")
    assert not screen.rate_reason.isVisible()
    type_into(window, connection__timeout="soon")
    screen.run.click()
    assert window.page == "run" and window.form.rows["connection.timeout"].reason.isVisible()
