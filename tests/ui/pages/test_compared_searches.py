import pytest
from PySide6.QtWidgets import QApplication

from loadlens.engine.analysis.plots.marks import Line, Shade
from loadlens.engine.model.run.capacity_range import describe_range
from loadlens.engine.store.library import Library
from loadlens.ui.pages.experiment.experiment_results import CapacityResults
from support.cli import loadlens
from support.plots import labels, settle, shown
from support.simulated import simulated_search
from support.window import make_window, until


@pytest.fixture(scope="module")
def searches():
    return simulated_search(150, "old"), simulated_search(450, "new")


@pytest.fixture
def saved(searches, home):
    home.mkdir(exist_ok=True)
    for run in (run for search in searches for run in search.runs):
        path = Library(home).path_for(run.info)
        path.parent.mkdir(parents=True, exist_ok=True)
        run.data.save_as(path)
    return searches


def test_the_answer_of_a_search_is_drawn_as_a_range(qtbot, searches):
    result, results = searches[0].result(), shown(qtbot, CapacityResults())
    results.show_search(searches[0].probes, result)
    [band] = [mark for mark in results.plots["latency"].chart.marks if isinstance(mark, Shade)]
    assert (band.start, band.end) == (result.capacity, result.fails_at)
    said = f"{result.capacity} to {result.fails_at}/s"
    assert all(said in labels(plot) for plot in results.plots.values())
    assert said in results.sentences.findings[0].message


def test_two_ticked_searches_are_two_curves_and_one_verdict(qtbot, saved):
    window = make_window(qtbot)
    until(qtbot, lambda: len(window.library.list.rows) >= 2)
    for row in [row for row in window.library.list.rows.values() if row.children]:
        window.library.list.ticked.emit(row, True)
    assert window.page == "compare"
    page = settle(qtbot, window.views.page("compare"))
    view, latency = page.searches, page.searches.plots["latency"]
    assert view.isVisible() and not page.grid.isVisible() and latency.title.text() == "p99 by rate"
    curves = {mark.name: mark for mark in latency.chart.marks if isinstance(mark, Line)}
    for name, search in zip(("old", "new"), saved, strict=True):
        assert list(curves[name].x) == sorted({probe.load for probe in search.probes})
        assert {window.viewing.ticks.colour_of(run.info.id) for run in search.runs} == {curves[name].colour}
    assert len(curves) == 2 and {curve.colour for curve in curves.values()} == {0, 1}
    old, new = view.table.texts
    assert [old[2], new[2]] == [describe_range(search.result()) for search in saved]
    assert new[3].endswith("× higher") and new[4] == "better"
    assert view.banner.findings[0].message.startswith("Against old, new is better in capacity")
    view.copy.click()
    assert "better in capacity" in QApplication.clipboard().text()

    window.viewing.compare([search.runs[0] for search in saved])  # two probes of one load are two runs
    assert len(settle(qtbot, page).sides) == 2 and page.grid.isVisible() and not view.isVisible()


def test_the_report_of_two_probes_is_of_their_whole_searches(saved, tmp_path):
    loadlens("compare", *(search.runs[-1].info.id for search in saved), "--html", tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "Against old, new is better in capacity" in page
    assert all(describe_range(search.result()) in page for search in saved)
    assert 'aria-label="p99 by rate"' in page and 'aria-label="Histogram"' not in page
