import json
import os

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLineEdit, QPlainTextEdit

from loadlens.engine.store.scenario_file import read_scenario
from support.scenarios import EVERYTHING
from support.window import (
    accept,
    answering,
    choose,
    make_window,
    naming,
    press,
    refuse,
    said,
    type_into,
    until,
)

WITH_SECRET = '[[request]]\nurl = "http://127.0.0.1:9/"\nheaders = ["Authorization: Bearer hunter2hunter2"]\n'


@pytest.fixture
def window(qtbot):
    window = make_window(qtbot)
    window.frame.show_setup()
    return window


def paste(qtbot, window, text):
    QGuiApplication.clipboard().setText(text)
    qtbot.keyClick(window.url_bar.url, Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)


def written(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def test_a_bad_value_is_marked_in_place_and_nothing_runs(window):
    type_into(window, url="localhost:9", connection__timeout="soon")
    window.url_bar.run.click()
    row = window.form.rows["connection.timeout"]
    assert not window.jobs.busy
    assert row.reason.isVisible() and "'soon' is not a duration" in row.reason.text()
    assert row.editor.property("invalid")
    type_into(window, connection__timeout="2 s")
    assert not row.reason.isVisible() and not row.editor.property("invalid")


def test_an_empty_url_is_a_mistake_only_once_run_is_pressed(window):
    assert not window.url_bar.reason.isVisible()
    window.url_bar.run.click()
    assert "Type an address" in window.url_bar.reason.text()


def test_run_goes_to_the_request_of_the_mix_that_is_wrong(window):
    type_into(window, url="localhost:9/a", request__headers="broken")
    window.form.requests.add.click()
    type_into(window, url="localhost:9/b", request__headers="")
    window.url_bar.run.click()
    assert window.url_bar.url.text() == "localhost:9/a"
    assert "Name: value" in window.form.rows["request.headers"].reason.text()


def test_the_form_shows_the_fields_of_the_chosen_load(window):
    rows = window.form.rows
    type_into(window, url="localhost:9", load__rate="2k")
    assert window.form.preview.outline.caption == "20k requests in 10 s"
    window.form.loop.button(1).click()
    assert rows["load.concurrency"].isVisible() and not rows["load.rate"].isVisible()
    window.form.shape.setCurrentText("Stages")
    window.form.shape.activated.emit(1)
    window.form.stages.add.click()
    window.form.stages.table.item(2, 0).setText("40")
    assert [stage.concurrency for stage in window.scenario().load.stages] == [1, 10, 40]


def test_a_file_opens_without_starting_anything_and_saves_without_loss(window, tmp_path):
    path = written(tmp_path, "all.toml", EVERYTHING)
    window.opener.open([path])
    assert not window.jobs.busy
    for row in (2, 1, 0):
        window.form.requests.list.setCurrentRow(row)
    with answering(naming(tmp_path / "copy")):
        choose(window, "Save scenario as")
    assert read_scenario(tmp_path / "copy.toml") == read_scenario(path)
    assert window.preferences.recent_files == [str(tmp_path / "copy.toml"), str(path)]


def test_secrets_stay_only_in_the_file_that_they_came_from(window, tmp_path, home):
    path = written(tmp_path, "mine.toml", WITH_SECRET)
    window.opener.open([path])
    type_into(window, load__rate="7")
    choose(window, "Save scenario")
    assert "hunter2" in path.read_text() and "rate = 7" in path.read_text()
    with answering(naming(tmp_path / "shared.toml")):
        choose(window, "Save scenario as")
    assert "without its secrets (AUTHORIZATION)" in said(window)
    choose(window, "Save scenario")
    choose(window, "Copy as command line")
    window.close()
    copied = QGuiApplication.clipboard().text()
    assert copied.startswith("loadlens run")
    for text in ((tmp_path / "shared.toml").read_text(), (home / "window.json").read_text(), copied):
        assert "hunter2" not in text and "AUTHORIZATION" in text


def test_a_pasted_curl_line_fills_the_form_keeps_the_load_and_can_be_undone(qtbot, window):
    type_into(window, url="localhost:9/before", load__rate="750")
    paste(
        qtbot, window, "curl 'http://127.0.0.1:9/orders' \\\n  -H 'X-Shop: a b' \\\n  --data-raw '{\"n\": 1}'"
    )
    assert (window.url_bar.method.currentText(), window.url_bar.url.text()) == (
        "POST",
        "http://127.0.0.1:9/orders",
    )
    assert "X-Shop: a b" in window.form.rows["request.headers"].editor.toPlainText()
    assert window.scenario().load.rate_per_s == 750
    press(window, "Undo")
    assert window.url_bar.url.text() == "localhost:9/before"


def test_a_pasted_ab_line_brings_its_own_load(qtbot, window):
    paste(qtbot, window, "ab -n 500 -c 4 http://127.0.0.1:9/")
    rows = window.form.rows
    assert window.form.loop.checkedButton().text() == "Closed loop"
    assert (rows["load.concurrency"].editor.text(), rows["load.requests"].editor.text()) == ("4", "500")


def test_a_file_named_in_a_pasted_command_is_shown_first(qtbot, window, tmp_path):
    def read_and_refuse(dialog):
        assert dialog.findChild(QPlainTextEdit).toPlainText() == str(tmp_path / "body.json")
        refuse(dialog)

    with answering(read_and_refuse):
        paste(qtbot, window, f"curl --data-binary @{tmp_path}/body.json http://127.0.0.1:9/")
    assert window.url_bar.url.text() == window.form.rows["request.body_file"].editor.text() == ""


def test_a_command_that_cannot_be_matched_is_refused_by_name(qtbot, window):
    paste(qtbot, window, "wrk -s post.lua http://127.0.0.1:9/")
    assert "-s" in said(window) and window.url_bar.url.text() == ""


def test_a_dropped_har_file_becomes_a_mix_of_the_picked_requests(qtbot, window, tmp_path):
    urls = ["127.0.0.1:9/api", "127.0.0.1:9/api", "127.0.0.1:9/logo.png", "127.0.0.1:9/cart", "ads.test/x"]
    entries = [{"request": {"method": "GET", "url": f"http://{url}", "headers": []}} for url in urls]
    data = QMimeData()
    data.setUrls(
        [QUrl.fromLocalFile(written(tmp_path, "shop.har", json.dumps({"log": {"entries": entries}})))]
    )
    no_keys = (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    with answering(accept):
        window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, *no_keys))
        until(qtbot, window.url_bar.url.text)
    mix = window.form.requests.list
    assert [mix.item(row).text() for row in range(mix.count())] == ["66.7%   GET /api", "33.3%   GET /cart"]


def test_the_next_start_has_the_last_scenario_layout_and_theme(qtbot):
    first = make_window(qtbot)
    assert first.page == "start"
    type_into(first, url="localhost:9/again", load__rate="2k")
    first.form.folds["Engine"].header.click()
    choose(first, "Dark")
    first.close()
    second = make_window(qtbot)
    assert (second.page, second.url_bar.url.text()) == ("run", "localhost:9/again")
    assert second.form.rows["load.rate"].editor.text() == "2k"
    assert second.form.rows["engine.workers"].isVisible()
    assert second.menus.items["Dark"].isChecked()
    choose(second, "Follow the system")


def test_all_that_was_typed_comes_back_with_its_mistakes_and_without_its_secrets(qtbot, window, home):
    type_into(window, url="localhost:9/a", load__rate="lots")
    window.form.requests.add.click()
    type_into(
        window,
        url="localhost:9/b",
        request__body="{half",
        request__headers="Authorization: hunter2hunter2\nX",
    )
    assert window.close()
    assert "hunter2" not in (home / "window.json").read_text()
    second = make_window(qtbot)
    rows = second.form.rows
    assert (second.page, second.url_bar.url.text(), second.form.requests.list.count()) == (
        "run",
        "localhost:9/b",
        2,
    )
    assert rows["load.rate"].editor.text() == "lots" and rows["load.rate"].reason.isVisible()
    assert rows["request.body"].editor.toPlainText() == "{half"
    assert rows["request.headers"].editor.toPlainText() == "Authorization: {{secret AUTHORIZATION}}\nX"


def test_what_was_typed_is_on_disk_before_the_window_closes_unless_it_may_be_a_password(
    qtbot, home, monkeypatch
):
    monkeypatch.setattr("loadlens.ui.window.main_window._REMEMBER_MS", 0)
    window = make_window(qtbot)

    def on_disk_after(**texts):
        type_into(window, **texts)
        qtbot.wait(1)
        return (home / "window.json").read_text()

    assert "localhost:9" in on_disk_after(url="localhost:9")
    for typed in ("http://ann:1234", "ann:1234", "http://ann:1234@localhost:9"):
        assert "ann:1234" not in on_disk_after(url=typed)
    assert "shop:8000/items" in on_disk_after(url="shop:8000/items")
    assert "ann:1234" not in on_disk_after(connection__proxy="http://ann:1234")
    assert "ann:1234" not in on_disk_after(connection__proxy="", vars="to = 'http://ann:1234'")
    type_into(window, url="shop:8001")
    window.close()
    assert make_window(qtbot).url_bar.url.text() == "shop:8001"


def test_a_file_in_a_folder_whose_name_is_not_utf8_keeps_nothing_from_being_remembered(
    window, tmp_path, home
):
    (folder := tmp_path / os.fsdecode(b"caf\xe9")).mkdir()
    window.opener.open([written(folder, "a.toml", 'request = [{ url = "localhost:9/a", body_file = "b" }]')])
    window.close()
    assert "localhost:9/a" in (home / "window.json").read_text()


def test_a_path_that_cannot_be_looked_at_is_refused_by_name(window, tmp_path):
    window.opener.open([tmp_path / ("n" * 300 + ".toml")])
    assert "File name too long" in said(window)


def test_a_library_that_cannot_be_looked_at_keeps_no_window_from_opening(qtbot, tmp_path, monkeypatch):
    monkeypatch.setenv("LOADLENS_HOME", str(tmp_path / ("n" * 300)))
    window = make_window(qtbot)
    assert window.page == "start" and window.close()


def test_a_window_in_which_nothing_was_typed_starts_on_the_start_screen_again(qtbot, window):
    window.close()
    assert make_window(qtbot).page == "start"


def test_the_settings_of_the_first_release_are_read(qtbot, home):
    home.mkdir()
    scenario = 'format = 1\n\n[[request]]\nurl = "localhost:9/old"\n\n[load]\nrate = 2000\n'
    (home / "window.json").write_text(json.dumps({"scenario": scenario, "open_folds": ["Engine"]}))
    for _ in range(2):
        window = make_window(qtbot)
        assert (window.url_bar.url.text(), window.scenario().load.rate_per_s) == ("localhost:9/old", 2000)
        window.close()


@pytest.mark.parametrize("damage", [b"\xff\x00{", b'{"theme": 3}', b"[" * 5000])
def test_damaged_settings_are_reported_and_kept(qtbot, home, damage):
    home.mkdir()
    (home / "window.json").write_bytes(damage)
    window = make_window(qtbot)
    assert "damaged" in said(window)
    window.close()
    assert (home / "window.damaged.json").read_bytes() == damage


def test_every_control_of_the_shell_has_a_name(window):
    for panel in (window.url_bar, window.form, window.library):
        for kind in (QLineEdit, QComboBox, QPlainTextEdit, QAbstractButton):
            for control in panel.findChildren(kind):
                inner = isinstance(control.parent(), QComboBox | QLineEdit) or "qt_" in control.objectName()
                text = control.text() if kind is QAbstractButton else ""
                assert inner or control.accessibleName() or text, control
