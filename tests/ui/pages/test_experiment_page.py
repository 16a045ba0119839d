import pytest

from loadlens.engine.demo.process import DemoServer
from loadlens.engine.model.scenario.scenario import Load, Request, Scenario
from loadlens.ui.pages.experiment.experiment_page import CAPACITY
from support.window import answering, make_window, naming, said, type_into, until


@pytest.fixture(scope="module")
def url():
    """Good for 40 requests a second."""
    with DemoServer("slots", {"slots": 2, "work_ms": 50}) as server:
        yield server.origin


def open_page(qtbot, url, **load):
    window = make_window(qtbot)
    window.set_scenario(Scenario(name="slots", requests=(Request(url=url),), load=Load(**load)))
    window.show_page("experiment")
    page = window.views.page("experiment")
    page.plan.trials.setText("1")
    page.plan.cooldown.setText("0")
    return window, page


def test_a_sweep_is_ranked_drawn_reported_and_reopened(qtbot, url, tmp_path):
    window, page = open_page(qtbot, url, duration_s=0.8)
    page.plan.varied.setCurrentText("Users")
    page.plan.values.setText("1, 4, 16")
    page.go.click()
    until(qtbot, lambda: "of 3" in page.status.text() and "left" in page.status.text())
    until(qtbot, lambda: not window.jobs.busy and len(page.ranking.ranked) == 3)
    assert window.page == "experiment"
    rates, waits = (
        page.ranking.plots["throughput"].mark("throughput"),
        page.ranking.plots["latency"].mark("p50"),
    )
    assert list(rates.x) == [1, 4, 16] and rates.y[0] < 25 < rates.y[2] < 45
    assert waits.y[2] > 3 * waits.y[0]
    assert list(page.ranking.plots["knee"].mark("p50").x) == list(rates.y)
    table = page.ranking.table.texts
    assert table[0][2] == "best" and table[2][:2] == ["3", "users=1"]
    with answering(naming(tmp_path / "sweep.html")):
        page.report.click()
    until(qtbot, lambda: "Saved" in said(window))
    assert "users=16" in (tmp_path / "sweep.html").read_text()

    later = make_window(qtbot)
    until(qtbot, lambda: len(later.runs.entries) == 3)
    later.show_page("experiment")
    reopened = later.views.page("experiment")
    until(qtbot, lambda: reopened.ranking.table.texts == table)
    assert reopened.past.currentText().startswith("slots, by users")
    reopened.ranking.row_chosen.emit(2)
    assert later.page == "run" and later.shown_run().info.variant == "users=1"
    later.run_edits.delete([later.runs.entry(later.shown_run().info.id)], [])
    until(qtbot, lambda: len(reopened.ranking.ranked) == 2)
    reopened.overlay.click()
    assert sorted(entry.info.variant for entry in later.runs.entries) == ["users=16", "users=4"]


def test_stop_keeps_what_was_done(qtbot, url):
    window, page = open_page(qtbot, url, duration_s=0.3)
    page.plan.values.setText("10, 20")
    page.plan.trials.setText("50")
    page.go.click()
    until(qtbot, lambda: page.ranking.ranked)
    assert page.go.text() == "Stop and keep"
    page.reopen("a search that was opened in the library")
    assert "is going on" in said(window)
    page.go.click()
    until(qtbot, lambda: page.report.isEnabled())
    assert sorted(row[1] for row in page.ranking.table.texts) == ["rate=10", "rate=20"]
    assert 2 <= len(window.runs.entries) < 20


def test_bad_values_are_marked_in_place_and_nothing_is_sent(qtbot, url):
    window, page = open_page(qtbot, url)
    page.plan.values.setText("10, lots")
    page.go.click()
    assert "lots" in page.plan.reason.text() and page.plan.values.property("invalid")
    page.mode.choose(CAPACITY)
    search = page.search
    for field, bad in (
        (search.require, "p95<3"),
        (search.require, ""),
        (search.most, "0"),
        (search.duration, "forever"),
    ):
        good = field.text()
        field.setText(bad)
        page.go.click()
        assert field.property("invalid") and search.reason.isVisible()
        field.setText(good)
    type_into(window, url="")
    page.go.click()
    assert not window.jobs.busy and not window.runs.entries


def test_a_search_is_drawn_as_it_goes_and_says_at_least_when_nothing_failed(qtbot, url):
    window, page = open_page(qtbot, url, concurrency=1)
    page.mode.choose(CAPACITY)
    page.search.search_by.setCurrentText("Users")
    page.search.require.setText("p50<2s, errors<1%")
    page.search.most.setText("2")
    page.search.duration.setText("300ms")
    page.go.click()
    until(qtbot, lambda: page.capacity.table.texts)
    assert window.jobs.busy
    until(qtbot, lambda: not window.jobs.busy)
    assert list(page.capacity.plots["steps"].mark("met").y) == [1, 2, 2]
    rules = {
        mark.label: mark.at for mark in page.capacity.plots["latency"].chart.marks if hasattr(mark, "label")
    }
    assert rules == {"p50<2s": 2000, "at least 2 users": 2}
    [conclusion] = page.capacity.sentences.findings
    assert "at least 2 users" in conclusion.message
    page.capacity.show_search((), None)
    page.reopen(page.past.itemData(1))
    until(qtbot, lambda: list(page.capacity.sentences.findings) == [conclusion])
