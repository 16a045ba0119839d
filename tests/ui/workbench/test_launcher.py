import socket
import sys
import time

import psutil
import pytest
from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QLineEdit, QPlainTextEdit

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.runner.batches.batch import BatchProgress
from loadlens.engine.store.library import Library
from loadlens.engine.store.run.run_file import open_run
from support.nginx import HELLO, free_port, nginx
from support.window import (
    PATIENCE_MS,
    accept,
    answering,
    choose,
    make_window,
    naming,
    press,
    refuse,
    run_and_wait,
    said,
    type_into,
    until,
)


@pytest.fixture
def server():
    log = "log_format seen '$request_uri $http_authorization';"
    with nginx(f"access_log $FOLDER/access.log seen; {HELLO}", http=log) as running:
        yield running


@pytest.fixture
def window(qtbot, server):
    window = make_window(qtbot)
    window.frame.show_setup()
    type_into(window, url=server.url, load__rate="200", load__duration="500ms")
    return window


def start_long_run(qtbot, window):
    type_into(window, load__duration="60s")
    window.url_bar.run.click()
    until(qtbot, lambda: (run := window.shown_run()) and run.data.series("ticks")["sent"].sum() > 20)
    return window.shown_run()


def workers():
    return [child for child in psutil.Process().children() if "load.worker" in " ".join(child.cmdline())]


def test_a_url_and_a_rate_typed_on_the_start_screen_are_run_and_saved(qtbot, server, home):
    window = make_window(qtbot)
    type_into(window, load__duration="500ms")
    screen = window.start_screen()
    qtbot.keyClicks(screen.url, f"localhost:{server.port}/first")
    screen.rate.selectAll()
    qtbot.keyClicks(screen.rate, "60\r")
    assert window.page == "run" and window.url_bar.run.accessibleName() == "Stop"
    until(qtbot, lambda: not window.jobs.busy)
    assert server.log() == ["/first -"] * 30
    [row] = window.library.list.rows.values()
    assert (row.title, row.trouble) == (f"localhost:{server.port}/first", "")
    assert Library(home).find(row.title).info.headline.requests == 30


def test_the_rate_is_changed_and_a_mark_is_set_by_hand_and_stop_keeps_the_run(qtbot, window):
    run = start_long_run(qtbot, window)
    bar = window.url_bar
    until(qtbot, lambda: bar.status.text().endswith("/ 60 s") and bar.rate.isVisible())
    qtbot.keyClicks(bar.rate, "lots\r")
    assert "not a positive number" in bar.reason.text()
    bar.rate.clear()
    qtbot.keyClicks(bar.rate, "1k\r")
    qtbot.keyClicks(bar.mark_text, "cache on\r")
    until(qtbot, lambda: len(run.info.markers) == 2 and run.data.series("ticks")["sent"].max() >= 90)
    choose(window, "Stop")
    until(qtbot, lambda: not window.jobs.busy)
    saved = open_run(run.path).info
    assert (saved.status, {marker.text for marker in saved.markers}) == (
        "stopped",
        {"rate 1,000/s", "cache on"},
    )


def test_a_hanging_gui_thread_does_not_touch_the_measurement(qtbot, window, server):
    window.url_bar.run.click()
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not window.jobs.job.runs:  # the whole run passes without one event being handled
        assert time.monotonic() < deadline
        sum(range(1000))
    until(qtbot, lambda: not window.jobs.busy)
    assert summarize(window.shown_run()).requests.ok == len(server.log()) == 100


def test_a_killed_worker_is_reported_its_data_kept_and_the_next_run_works(qtbot, window):
    run = start_long_run(qtbot, window)
    [worker] = workers()
    worker.kill()
    until(qtbot, lambda: not window.jobs.busy)
    assert "worker" in said(window) and "kept" in said(window)
    saved = open_run(run.path).info
    assert saved.status == "failed" and saved.headline.requests > 20
    type_into(window, load__duration="200ms")
    assert run_and_wait(qtbot, window).info.status == "complete"
    assert "worker" not in said(window)


def test_closing_the_window_keeps_the_run_and_leaves_no_worker(qtbot, window):
    run = start_long_run(qtbot, window)
    assert workers()
    window.close()
    assert not workers()
    assert open_run(run.path).info.status == "stopped"


def test_an_unreachable_target_is_named_and_saves_nothing(qtbot, window, home):
    type_into(window, url=f"127.0.0.1:{free_port()}")
    assert run_and_wait(qtbot, window) is None
    assert "127.0.0.1" in said(window) and window.notices.shown[0].error
    assert not Library(home).scan().entries


def test_a_missing_body_file_is_marked_at_its_field(qtbot, window, tmp_path):
    type_into(window, request__body_file=str(tmp_path / "gone.json"))
    window.url_bar.run.click()
    until(qtbot, window.form.rows["request.body_file"].reason.isVisible)
    assert "gone.json" in window.form.rows["request.body_file"].reason.text()


def test_a_run_that_the_library_cannot_take_is_saved_elsewhere(qtbot, server, home, tmp_path):
    home.write_text("a file where the folder should be")
    window = make_window(qtbot)
    type_into(window, url=server.url, load__duration="300ms")
    run_and_wait(qtbot, window)
    assert "could not be written" in said(window)
    with answering(refuse, lambda files: files.reject()):
        assert not window.close()
    with answering(naming(tmp_path / "rescued")):
        press(window, "Save elsewhere…")
    assert open_run(tmp_path / "rescued.llrun").info.headline.requests == 30
    assert window.close()


def test_running_a_saved_run_again_asks_for_its_secret_once(qtbot, window, server, home):
    def give(dialog):
        dialog.findChild(QLineEdit).setText("second-token")
        accept(dialog)

    type_into(window, request__bearer="first-token", load__duration="50ms")
    run_and_wait(qtbot, window)
    with answering(give):
        choose(window, "Run again")
    until(qtbot, lambda: not window.jobs.busy)
    with answering():
        run_and_wait(qtbot, window)
    assert server.log() == ["/ Bearer first-token"] * 10 + ["/ Bearer second-token"] * 20
    window.close()
    assert not [path for path in home.iterdir() if b"-token" in path.read_bytes()]


class IdleJob:
    """Sends nothing, so the question about another machine can be answered with yes."""

    session, runs, problems = None, (), ()

    def __init__(self, *_):
        pass

    def execute(self):
        pass

    stop = execute

    def progress(self):
        return BatchProgress("")


def test_another_machine_is_asked_about_once(qtbot, window, monkeypatch):
    looked_up = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_, **__: looked_up.append(host) or [])

    def read_and_refuse(dialog):
        assert dialog.findChild(QPlainTextEdit).toPlainText() == "shop.invalid"
        qtbot.keyClick(dialog, Qt.Key.Key_Return)

    type_into(window, url="http://shop.invalid/")
    with answering(read_and_refuse):
        assert window.start(window.scenario(), IdleJob) is None
    with answering(accept):
        assert window.start(window.scenario(), IdleJob)
    window.close()
    second = make_window(qtbot)
    with answering():
        assert second.start(second.scenario(), IdleJob)
    assert not looked_up


def test_a_profile_is_asked_about_once_for_each_server(window):
    def read_and_refuse(dialog):
        assert "can run code in the server" in " ".join(each.text() for each in dialog.findChildren(QLabel))
        refuse(dialog)

    window.form.rows["engine.profile"].editor.click()
    for answers, starts in (([read_and_refuse], False), ([accept], True), ([], True)):
        with answering(*answers):
            assert (window.permits.for_load(window.scenario()) is not None) == starts
    type_into(window, url="http://127.0.0.1:9/")
    with answering(refuse):
        assert window.start(window.scenario(), IdleJob) is None


def test_a_server_command_runs_only_after_it_was_seen_and_accepted(qtbot, window, tmp_path):
    script = "import pathlib, sys; pathlib.Path('ran').touch(); sys.exit('no config')"
    (tmp_path / "own.toml").write_text(
        f'[[request]]\nurl = "127.0.0.1:{{{{var port}}}}"\n[server]\ncommand = ["{sys.executable}", "-c", "{script}"]'
    )

    def read_and_refuse(dialog):
        assert "pathlib.Path" in dialog.findChild(QPlainTextEdit).toPlainText()
        refuse(dialog)

    window.opener.open([tmp_path / "own.toml"])
    with answering(read_and_refuse):
        window.url_bar.run.click()
    assert not window.jobs.busy and not (tmp_path / "ran").exists()
    with answering(accept):
        run_and_wait(qtbot, window)
    assert (tmp_path / "ran").exists() and "no config" in said(window)


def test_a_closed_loop_is_followed_by_the_offer_of_an_open_one(qtbot, window):
    window.form.loop.button(1).click()
    type_into(window, load__concurrency="1", load__duration="1s")
    type_into(window, server__demo="slots", url="127.0.0.1:{{var port}}")
    closed = run_and_wait(qtbot, window)
    [notice] = window.notices.shown
    next(iter(notice.buttons.values())).click()
    until(qtbot, lambda: not window.jobs.busy)
    [[first], [second]] = window.views.in_view()
    assert (window.page, first.info.id, second.info.loop) == ("compare", closed.info.id, "open")
    assert second.info.scenario.load.rate_per_s == pytest.approx(closed.info.headline.requests, rel=0.05)


def test_send_once_shows_the_request_and_the_reply(qtbot, window, server):
    type_into(window, request__headers="X-Count: {{counter 7}}")
    window.url_bar.send.click()
    panel = window.views.page("scenario").replies
    until(qtbot, panel.reply.toPlainText)
    assert "X-Count: 7" in panel.sent.toPlainText()
    assert "Hello world" in panel.reply.toPlainText() and panel.reply.isVisible()
    assert panel.title.text().startswith("Status 200")
    assert len(server.log()) == 1 and not window.runs.entries


def test_more_trials_are_offered_only_for_the_state_that_the_server_is_in(qtbot, window):
    def one_more(dialog):
        assert dialog.ticked() == [False, True]
        assert dialog.boxes[0].text() != dialog.boxes[1].text()
        dialog.trials.setValue(1)
        accept(dialog)

    type_into(window, load__duration="100ms")
    before, after = run_and_wait(qtbot, window), run_and_wait(qtbot, window)
    window.compare([before, after])
    with answering(one_more):
        window.views.page("compare").more_trials.emit([[before], [after]], 3)
    until(qtbot, lambda: not window.jobs.busy)
    assert window.page == "compare" and [len(runs) for runs in window.views.in_view()] == [1, 2]
    window.close()
    window = make_window(qtbot)
    until(qtbot, lambda: window.library.rows)
    assert [(row.title, [trial.title for trial in row.children]) for row in window.library.rows] == [
        (f"{before.info.name} (rerun 1)", ["trial 1", "trial 2"]),
        (before.info.name, []),
    ]
    assert len(window.runs.library.find_trials(after.info.name)) == 2
    window.reruns.run_again(after.info)
    until(qtbot, lambda: not window.jobs.busy)
    assert (window.shown_run().info.name, window.scenario().name) == (f"{before.info.name} (rerun 2)", "")


def test_run_again_after_a_failure_runs_what_failed_and_not_the_form(qtbot, window, server):
    start_long_run(qtbot, window)
    type_into(window, url=f"{server.url}other", load__rate="7")
    workers()[0].kill()
    until(qtbot, lambda: not window.jobs.busy)
    failed = window.shown_run()
    press(window, "Run again")
    until(qtbot, lambda: window.shown_run() is not failed)
    assert window.shown_run().info.scenario == replace(
        failed.info.scenario, name=f"{failed.info.name} (rerun 1)"
    )
    assert window.url_bar.url.text().endswith("other")


def test_run_again_after_a_demo_has_failed_runs_the_demo(qtbot, window):
    window.run_demo("stall")
    until(qtbot, lambda: (run := window.shown_run()) and run.data.series("ticks")["sent"].sum())
    workers()[0].kill()
    until(qtbot, lambda: not window.jobs.busy)
    failed = window.shown_run()
    press(window, "Run again")
    until(qtbot, lambda: window.shown_run() is not failed)
    assert window.shown_run().info.batch.demo == "stall" and window.url_bar.title.isVisible()


def test_a_stall_is_followed_by_the_offer_of_a_profile_which_stays_on_once_taken_up(
    qtbot, window, monkeypatch
):
    monkeypatch.setattr("loadlens.engine.analysis.findings.stalls.needs_profile", lambda run: True)
    type_into(window, load__duration="0.1s", request__bearer="typed-secret")
    run_and_wait(qtbot, window)
    until(qtbot, lambda: "The server stalled" in said(window))
    asked = []
    monkeypatch.setattr(window.permits, "for_load", asked.append)
    press(window, "Run again with a profile")
    assert [(each.engine.profile, each.requests[0].bearer) for each in asked] == [(True, "typed-secret")]
    assert not window.editor.scenario().engine.profile  # it was refused, so the offer stands
    assert "The server stalled" in said(window)
    with monkeypatch.context() as patch:
        patch.setattr(window.launcher, "run_scenario", lambda *_: True)
        press(window, "Run again with a profile")
    assert window.editor.scenario().engine.profile and window.form.rows["engine.profile"].editor.isChecked()
    window.form.rows["engine.profile"].editor.click()
    choose(window, "Run again with a profile")  # as for a run of another day
    assert [each.engine.profile for each in asked] == [True, True]


def test_a_saturated_engine_is_followed_by_the_offer_of_more_workers(qtbot, window, server, monkeypatch):
    # Whether a real worker is saturated depends on what else the machine does.
    monkeypatch.setattr("loadlens.engine.analysis.findings.engine.needs_more_workers", lambda run: True)
    monkeypatch.setattr(psutil, "cpu_count", lambda logical=True: 8)
    type_into(window, load__duration="0.3s", request__headers="Authorization: Bearer typed-secret")
    first = run_and_wait(qtbot, window)
    until(qtbot, lambda: "fully busy" in said(window))
    press(window, "Run again with 2 workers")
    until(qtbot, lambda: not window.jobs.busy)
    [[one], [two]] = window.views.in_view()
    assert (window.page, one.info.id, two.info.workers) == ("compare", first.info.id, 2)
    assert set(server.log()) == {"/ Bearer typed-secret"}
