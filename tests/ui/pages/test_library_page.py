from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from loadlens.engine.model.run.capacity_range import describe_range
from loadlens.engine.model.run.records import Outcome
from loadlens.engine.model.run.run import Batch
from loadlens.engine.model.scenario.scenario import Load, Request, Scenario
from loadlens.engine.store.library import Library
from loadlens.engine.store.run.run_file import edit_info
from loadlens.ui.state.library_table import COLUMNS, LibraryFilter
from support.cli import loadlens, loadlens_json
from support.filled_library import fill_library
from support.simulated import simulated_search
from support.synthetic import make_run
from support.window import accept, answering, choose, make_window, until

HEADINGS = [column.heading for column in COLUMNS]
NOON = datetime(2026, 7, 16, 12, 34).astimezone()
LAST_WEDNESDAY = NOON - timedelta(days=NOON.weekday() + 5)


def column(page, heading):
    table = page.table
    return [table.topLevelItem(row).text(HEADINGS.index(heading)) for row in range(table.topLevelItemCount())]


def sort_by(page, heading):
    header = page.table.header()
    point = QPoint(header.sectionViewportPosition(HEADINGS.index(heading)) + 20, 8)
    QTest.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=point)


def library_page(qtbot, count):
    window = make_window(qtbot)
    until(qtbot, lambda: len(window.runs.entries) == count)
    choose(window, "Library page")
    return window, window.views.page("library")


def test_last_weeks_best_is_found_pinned_noted_and_listed(qtbot, home, monkeypatch):
    monkeypatch.setattr("loadlens.ui.pages.library.library_page.date", SimpleNamespace(today=NOON.date))

    def make(name, ms, days=0, rate=100, **more):
        started = LAST_WEDNESDAY + timedelta(days=days)
        return make_run([ms] * 100, rate, folder=home, name=name, started=started, **more)

    refused = {"outcome": Outcome.HTTP_ERROR, "status": 401}
    load, requests = Load(rate_per_s=100, duration_s=1), (Request(url="http://127.0.0.1:9/"),)
    make("older", 2, -7)
    make("refused", 1, -2, columns=refused)
    make("cut short", 3, -1, status="stopped")
    make("best", 9, commit="abcdef0123", branch="fast", note="=pool\nof 20")
    make("slow", 1500, 1, scenario=Scenario(requests=requests, load=load, require=("p99<1s", "errors<1%")))
    make("other load", 4, 2, rate=50)
    for trial, (ms, columns) in enumerate(((20, None), (1, refused), (30, None), (22, None)), 1):
        make("trials", ms, 3, columns=columns, batch=Batch(id="b", name="trials", trial=trial, trials=4))
    window, page = library_page(qtbot, 10)
    assert window.library.isHidden() and page.count.text() == "10 runs"
    page.workload.setCurrentIndex(page.workload.findText("GET 127.0.0.1:9/ · 100/s for 1 s (6)"))
    page.period.setCurrentText("Last week")
    sort_by(page, "p99")
    assert list(zip(*(column(page, each) for each in ("Name", "p99", "Errors")), strict=True)) == [
        ("best", "9.00 ms", "0%"),
        ("trials", "22.0 ms", "25%"),
        ("slow", "1.50 s", "not met"),
        ("refused", "1.00 ms", "100%"),
        ("cut short", "3.00 ms", "stopped"),
    ]
    assert column(page, "Started")[0].startswith("Wed") and column(page, "Started")[0].endswith(":34")
    sort_by(page, "p99")
    assert column(page, "Name") == ["slow", "trials", "best", "cut short", "refused"]
    page.result.setCurrentText("With failures")
    assert (column(page, "Name"), page.count.text()) == (["slow", "trials", "refused"], "6 of 10 runs")
    page.reset.click()
    page.search.setText("ABCDEF fast")
    page.table.setCurrentIndex(page.table.model().index(0, 0))
    QTest.keyClick(page.table, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert QApplication.clipboard().text().split("\t")[-2:] == ["abcdef0", "'=pool of 20"]
    page.buttons["Pin"].click()
    assert window.viewing.baseline.info.name == "best"
    with answering(lambda dialog: (dialog.note.setPlainText("keep"), accept(dialog))):
        page.buttons["Note…"].click()
    until(qtbot, lambda: column(page, "Note") == ["keep"])
    window.menus.items["Delete"].trigger()
    assert column(page, "Name") == []
    window.menus.items["Undo delete"].trigger()  # as by its key, with no menu opened
    until(qtbot, lambda: column(page, "Name") == ["best"])
    page.table.setCurrentIndex(page.table.model().index(0, 0))
    page.buttons["Open"].click()
    assert (window.page, window.shown_run().info.name, window.library.isHidden()) == ("run", "best", False)
    choose(window, "History page")
    history = window.views.page("history").table
    until(qtbot, lambda: ["best", "abcdef0", "keep"] in [row[2:5] for row in history.texts])

    lines = {line.split()[3]: line for line in loadlens("list").stdout.splitlines()[2:]}
    assert lines["best"].endswith("keep") and "(not met)" in lines["slow"] and "100%" in lines["refused"]
    assert [run["unmet"] for run in loadlens_json("list") if run["unmet"]] == [["p99<1s"]]
    sunday = LAST_WEDNESDAY.date() + timedelta(days=4)
    for today, count in ((sunday, 1), (sunday + timedelta(days=1), 6), (sunday + timedelta(days=8), 0)):
        assert len(LibraryFilter(period="Last week").applied(window.library.rows, today)) == count


@pytest.fixture(scope="module")
def search():
    return simulated_search(130)


@pytest.mark.parametrize("is_old", [False, True])
def test_a_search_shows_its_answer_and_opens_on_its_page(qtbot, home, search, is_old):
    for run in search.runs:
        path = Library(home).add(run)
        assert run.info.batch.probe_end
        if is_old:  # as 1.0.0 saved it
            edit_info(path, batch=replace(run.info.batch, probe_end=None))
    result = search.result()
    assert result.capacity <= 135 and not result.at_least
    window, page = library_page(qtbot, len(search.runs))
    until(qtbot, lambda: column(page, "Rate") == [describe_range(result)])
    assert column(page, "Errors") == [""] and window.library.rows[0].figure == describe_range(result)
    if not is_old:
        assert loadlens_json("list")[0]["search"]["fails_at"] == result.fails_at
        return
    assert describe_range(result) in loadlens("list").stdout
    page.table.chosen.emit(window.library.rows[0])
    until(qtbot, lambda: len(window.views.in_view()) > 1)
    assert window.page == "experiment"


def test_changes_are_told_against_the_pinned_run_or_else_the_oldest(qtbot, home):
    old, _, new = (
        make_run([5] * 100, folder=home, name=name, started=NOON + timedelta(days=day))
        for day, name in enumerate(("old", "middle", "new"))
    )
    window, page = library_page(qtbot, 3)

    def compared():
        assert window.page == "compare"
        return [runs[0].info.name for runs in window.views.in_view()]

    for baseline_id, first in (("", "old"), (new.info.id, "new")):
        window.viewing.pin(baseline_id)
        window.show_page("library")
        page.table.selectAll()
        page.buttons["Compare"].click()
        assert compared()[0] == first and len(compared()) == 3
    window.viewing.untick_all()
    window.show_run(old)
    window.show_page("compare")
    assert compared() == ["new", "old"]


def test_the_sidebar_keeps_its_place_when_a_run_is_added(qtbot, home):
    fill_library(home, 30)
    window = make_window(qtbot)
    bar = window.library.list.verticalScrollBar()
    until(qtbot, lambda: window.shown_run() and bar.maximum() > 300)
    bar.setValue(300)
    window.runs.hold(make_run([5] * 10, folder=home))
    qtbot.wait(20)
    assert bar.value() == 300
