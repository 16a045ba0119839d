"""What the window does with saved runs: viewing, describing, deleting, opening and exporting them."""

import os
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime

import pytest
from PySide6.QtCore import QEvent, QItemSelectionModel, Qt
from PySide6.QtGui import QHelpEvent, QTextDocumentFragment
from PySide6.QtWidgets import QToolTip

from loadlens.engine.formats.exports import exporting
from loadlens.engine.model.errors import RunError
from loadlens.engine.model.run.run import Batch
from loadlens.engine.store.atomic import replacing
from loadlens.engine.store.library import Library
from loadlens.engine.store.run.run_file import open_run
from loadlens.ui.dialogs.waiting import Waiting
from loadlens.ui.runtime import run_shelf
from loadlens.ui.workbench import descriptions
from support.synthetic import make_run
from support.window import accept, answering, choose, make_window, naming, press, refuse, said, until


@pytest.fixture
def window(qtbot, home):
    make_run([40] * 200, folder=home, name="before")
    make_run([4] * 200, folder=home, name="after", tags=("cache",))
    window = make_window(qtbot)
    until(qtbot, lambda: titles(window) == ["after", "before"] and window.shown_run())
    return window


def item(window, title):
    runs = window.library.list
    return next(runs.items[key] for key, row in runs.rows.items() if row.title == title)


def titles(window):
    runs = window.library.list
    return [row.title for key, row in runs.rows.items() if not runs.items[key].parent()]


def select(window, title):
    # Left to itself, Qt would go by the Ctrl of an earlier test's last key, and toggle.
    window.library.list.setCurrentItem(item(window, title), 0, QItemSelectionModel.ClearAndSelect)


def tick(window, title, on=True):
    item(window, title).setCheckState(0, Qt.CheckState.Checked if on else Qt.CheckState.Unchecked)


def compared(window):
    return [[run.info.title for run in runs] for runs in window.views.in_view()]


def test_the_newest_run_is_shown_at_the_start_and_enter_shows_another(qtbot, window):
    assert window.shown_run().info.name == "after"
    select(window, "before")
    qtbot.keyClick(window.library.list, Qt.Key.Key_Return)
    assert window.shown_run().info.name == "before"
    assert "40.0 ms" in item(window, "before").text(0)


def test_ticked_runs_are_compared_and_keep_their_colours(qtbot, window, home):
    for trial in (1, 2, 3):
        make_run([9] * 200, folder=home, name="thrice", batch=Batch(id="b", name="thrice", trial=trial))
    until(qtbot, lambda: "thrice" in titles(window) and item(window, "thrice").childCount() == 3)
    for title in ("after", "before", "thrice"):
        tick(window, title)
    assert window.page == "compare"
    assert compared(window) == [["before"], ["after"], ["thrice"] * 3]
    tick(window, "before", False)
    tick(window, "trial 2", False)
    assert [(colour, len(ids)) for colour, ids in window.viewing.ticks.sets] == [(0, 1), (2, 2)]
    assert item(window, "thrice").checkState(0) == Qt.CheckState.PartiallyChecked


def test_search_finds_names_and_tags(window):
    window.library.search.setText("#CACHE")
    assert titles(window) == ["after"]
    window.library.search.setText("bef 100/s")
    assert titles(window) == ["before"]


def test_a_new_name_tags_and_note_are_saved_and_stay_text(qtbot, window, home):
    def edit(dialog):
        dialog.name.setText("<b>fast</b>")
        dialog.tags.setText("#gzip, level 9")
        dialog.note.setPlainText("<img src=x>")
        accept(dialog)

    select(window, "after")
    with answering(edit):
        choose(window, "Rename, tag or note")
    until(qtbot, lambda: "<b>fast</b>" in titles(window))
    info = Library(home).find("<b>fast</b>").info
    assert (info.tags, info.note) == (("gzip", "level 9"), "<img src=x>")
    assert window.shown_run().info.name == "<b>fast</b>"
    runs = window.library.list
    at = runs.visualItemRect(item(window, "<b>fast</b>")).center()
    runs.viewportEvent(QHelpEvent(QEvent.Type.ToolTip, at, at))
    tip = QTextDocumentFragment.fromHtml(QToolTip.text()).toPlainText()
    QToolTip.hideText()
    assert "<b>fast</b>" in tip and "<img src=x>" in tip


def test_a_note_that_is_too_long_is_marked_at_its_own_field(window):
    def overfill(dialog):
        dialog.note.setPlainText("word " * 5000)
        accept(dialog)
        assert dialog.isVisible() and dialog.note.property("invalid") and not dialog.name.property("invalid")
        refuse(dialog)

    select(window, "after")
    with answering(overfill):
        choose(window, "Rename, tag or note")


def test_a_deleted_run_leaves_every_view_and_undo_brings_it_back(qtbot, window, home):
    tick(window, "after")
    select(window, "after")
    choose(window, "Delete")
    assert (titles(window), window.viewing.ticks.sets, window.shown_run()) == (["before"], [], None)
    assert len(Library(home).scan().entries) == 1
    press(window, "Undo")
    until(qtbot, lambda: titles(window) == ["after", "before"])


def test_the_pinned_baseline_is_remembered(qtbot, window):
    select(window, "before")
    choose(window, "Pin as baseline")
    window.close()
    second = make_window(qtbot)
    until(qtbot, lambda: second.viewing.baseline)
    assert second.viewing.baseline.info.name == "before"


def test_the_baseline_is_drawn_behind_other_runs_but_not_behind_a_demo(window, monkeypatch):
    drawn = []
    monkeypatch.setattr(window.views.page("run"), "set_baseline", drawn.append)
    select(window, "before")
    choose(window, "Pin as baseline")
    assert drawn[-1].info.name == "before"
    window.show_run(make_run([5] * 50, batch=Batch(id="d", name="stall", kind="demo", demo="stall")))
    assert drawn[-1] is None


def test_an_unreadable_file_is_reported_while_the_rest_load(qtbot, window, home):
    (home / "cut.llrun").write_bytes(window.shown_run().path.read_bytes()[:5000])
    window.runs.refresh()
    until(qtbot, window.library.unreadable.isVisible)
    assert "cut.llrun" in window.runs.problems[0]
    assert titles(window) == ["after", "before"]
    with answering(refuse):
        window.library.unreadable.click()


def test_runs_from_elsewhere_are_overlaid_uncopied_until_added(qtbot, tmp_path, home):
    paths = [make_run([ms] * 200, folder=tmp_path / "mail", name=f"at {ms}").path for ms in (5, 50)]
    (tmp_path / "bad.llrun").write_text("not a run")
    window = make_window(qtbot, paths[0], tmp_path / "bad.llrun", paths[1])
    until(qtbot, lambda: window.page == "compare")
    assert compared(window) == [["at 5"], ["at 50"]]
    assert "bad.llrun" in said(window)
    assert not Library(home).scan().entries
    select(window, "at 5")
    choose(window, "Run again")
    assert not window.jobs.busy and "Check what it sends" in said(window)
    window.reruns.more_trials(window.views.in_view(), 4)
    assert not window.jobs.busy and "no more trials" in said(window)
    press(window, "Add to the library")
    until(qtbot, lambda: not window.runs.visitor_ids)
    assert len(Library(home).scan().entries) == 2 and all(path.exists() for path in paths)
    assert compared(window) == [["at 5"], ["at 50"]]
    later = make_window(qtbot)
    until(qtbot, lambda: later.runs.entries)
    select(later, "at 5")
    choose(later, "Run again")
    assert not later.jobs.busy and "Check what it sends" in said(later)


def test_another_tools_results_are_imported_and_an_unknown_file_adds_nothing(qtbot, window, tmp_path, home):
    rows = "".join(f"{1700000000000 + 10 * n},25,home,200,true\n" for n in range(300))
    (tmp_path / "old.jtl").write_text(f"timeStamp,elapsed,label,responseCode,success\n{rows}")
    (tmp_path / "notes.txt").write_text("buy milk\n")
    window.opener.open([tmp_path / "notes.txt", tmp_path / "old.jtl"])
    until(qtbot, lambda: window.shown_run().info.source != "loadlens")
    assert window.shown_run().info.headline.p50_ms == pytest.approx(25, rel=0.01)
    assert "notes.txt" in said(window)
    assert len(Library(home).scan().entries) == 3


def test_the_export_menu_writes_the_run_in_view(qtbot, window, tmp_path):
    exports = window.menus.items["Export"].menu()
    exports.aboutToShow.emit()
    [action] = [action for action in exports.actions() if ".llrun" in action.text()]
    with answering(naming(tmp_path / "mail")):
        action.trigger()
    until(qtbot, lambda: "Saved" in said(window))
    assert open_run(tmp_path / "mail.llrun").info.name == "after"


def test_the_report_of_the_compare_page_holds_each_ticked_run(qtbot, window, tmp_path):
    tick(window, "before")
    tick(window, "after")
    with answering(naming(tmp_path / "report.html")):
        choose(window, "HTML report")
    until(qtbot, lambda: "Saved" in said(window))
    text = (tmp_path / "report.html").read_text()
    assert "40.0 ms" in text and "4.00 ms" in text


def test_picked_runs_are_compared_with_the_oldest_whatever_their_names(window, tmp_path):
    new, old = (
        make_run(
            [5] * 50, folder=tmp_path / "mail", name=name, started=datetime(2026, 1, day, tzinfo=UTC)
        ).path
        for name, day in (("after", 2), ("before", 1))
    )
    window.opener.open([new, old])
    assert compared(window) == [["before"], ["after"]]
    window.opener.open([new, old], in_order=True)
    assert compared(window) == [["after"], ["before"]]


def note(window, text, was=""):
    def edit(dialog):
        assert dialog.note.toPlainText() == was
        dialog.note.setPlainText(text)
        accept(dialog)

    select(window, "after")
    with answering(edit):
        choose(window, "Rename, tag or note")


def reader_of(run):
    """Holds a read lock, as a database browser does."""
    db = sqlite3.connect(run.path)
    db.execute("BEGIN")
    db.execute("SELECT * FROM meta").fetchall()
    return closing(db)


def test_a_note_waits_for_a_lock_off_the_gui_thread_and_is_saved_when_it_goes(qtbot, window, monkeypatch):
    threads, edit_info = set(), descriptions.edit_info
    monkeypatch.setattr(
        descriptions,
        "edit_info",
        lambda *a, **k: threads.add(threading.current_thread()) or edit_info(*a, **k),
    )
    with reader_of(window.shown_run()):
        note(window, "first")
        until(qtbot, lambda: "Another program is using after-" in said(window))
        note(window, "second", was="first")
    until(qtbot, lambda: window.shown_run().info.note == "second")
    assert "Another program" not in said(window) and not window.preferences.unsaved_descriptions
    assert threading.main_thread() not in threads


def test_a_note_that_could_not_be_saved_before_quitting_is_saved_at_the_next_start(qtbot, window, home):
    with reader_of(window.shown_run()):
        note(window, "gzip on")
        assert window.close()
    assert Library(home).find("after").info.note == ""
    make_window(qtbot)
    until(qtbot, lambda: Library(home).find("after").info.note == "gzip on")


def test_a_note_is_kept_through_any_other_failure(qtbot, window, monkeypatch):
    def full(path, **_):
        raise RunError(f"{path} could not be changed: database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(descriptions, "edit_info", full)
        note(window, "gzip on")
        until(qtbot, lambda: "disk is full. What you typed is kept" in said(window))
    press(window, "Try again")
    until(qtbot, lambda: window.shown_run().info.note == "gzip on")


def test_a_run_that_is_locked_outright_is_refused_by_name(qtbot, window, home):
    with closing(sqlite3.connect(Library(home).find("before").path)) as db:
        db.execute("BEGIN EXCLUSIVE")
        select(window, "before")
        qtbot.keyClick(window.library.list, Qt.Key.Key_Return)
    assert "locked by another program" in said(window) and window.shown_run().info.name == "after"


def test_many_compared_runs_and_their_time_window_outlast_changes_in_the_library(
    qtbot, window, home, monkeypatch
):
    for trial in range(1, 33):
        make_run([9] * 200, folder=home, name="many", batch=Batch(id="b", name="many", trial=trial))
    until(qtbot, lambda: "many" in titles(window) and item(window, "many").childCount() == 32)
    tick(window, "after")
    tick(window, "many")
    page = window.views.page("compare")
    page.select_time(0.5, 1.0)
    chosen, many, opened = page.selection, window.views.in_view()[1], []
    monkeypatch.setattr(run_shelf, "open_run", lambda path, **_: opened.append(path) or open_run(path))
    make_run([1] * 10, folder=home, name="newcomer")
    note(window, "renamed runs are compared again")
    until(qtbot, lambda: "newcomer" in titles(window) and window.views.in_view()[0][0].info.note)
    until(qtbot, lambda: not page.busy)
    assert opened == [] and window.views.in_view()[1] == many
    assert page.selection == chosen and page.plots["latency"].canvas.selected == (0.5, 1.0)
    assert [row.title for row in window.library.list.selected_rows()] == ["after"]


@pytest.fixture
def exported(qtbot, window, tmp_path, monkeypatch):
    """An export that has begun. It ends, or fails, when `release` is called."""

    class Export:
        path, go, error = tmp_path / "out" / "slow.csv", threading.Event(), None

        def release(self, _=None):
            self.go.set()

    def slowly(run, key, path):
        with replacing(path) as draft:
            draft.write_text("whole")
            export.go.wait(60)
            if export.error:
                raise export.error

    export = Export()
    export.path.parent.mkdir()
    monkeypatch.setattr(exporting, "export_run", slowly)
    with answering(naming(export.path)):
        window.exporter.export([window.shown_run()], "csv")
    until(qtbot, lambda: os.listdir(export.path.parent))
    yield export
    export.release()


def test_quitting_waits_for_an_export(window, exported):
    with answering(refuse):
        assert not window.close()
    with answering(exported.release, lingering=True):
        assert window.close()
    assert os.listdir(exported.path.parent) == ["slow.csv"] and exported.path.read_text() == "whole"


def test_the_window_stays_if_the_export_that_it_waited_for_fails(window, exported):
    exported.error = OSError(28, "No space left on device")
    with answering(exported.release, lingering=True):
        assert not window.close()
    assert "No space left" in said(window) and not os.listdir(exported.path.parent)


def test_an_export_can_be_given_up_in_order_to_quit(window, exported):
    with answering(accept):
        assert window.close()
    assert not exported.path.exists()


def test_a_signal_lets_an_export_finish(window, exported):
    threading.Timer(0.2, exported.release).start()
    window.shut_down()
    assert exported.path.read_text() == "whole"


def test_an_export_that_was_sent_to_the_background_still_reports(qtbot, window, exported):
    until(qtbot, window.findChild(Waiting).isVisible)
    refuse(window.findChild(Waiting))
    exported.release()
    until(qtbot, lambda: f"Saved {exported.path}" in said(window))
