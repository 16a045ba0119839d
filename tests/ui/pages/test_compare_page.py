import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from loadlens.engine.analysis.plots.marks import Area, Line
from loadlens.engine.model.run.finding import Finding
from loadlens.engine.model.run.records import Outcome
from loadlens.ui.pages.compare.compare_page import ComparePage
from support.mixes import mix_run
from support.plots import drag, labels, settle, shown
from support.synthetic import make_run


def run_near(centre_ms, name, rate_per_s=100.0, **info):
    return make_run(
        centre_ms * np.random.default_rng(1).lognormal(0, 0.1, 500), rate_per_s, name=name, **info
    )


@pytest.fixture
def show(qtbot):
    page = shown(qtbot, ComparePage())

    def show(*groups):
        page.set_runs(groups)
        return settle(qtbot, page)

    return show


def row(page, name):
    return next(row for row in page.tables.table.texts if row[0] == name)


def test_of_several_runs_the_banner_leads_with_the_one_that_got_worse(show):
    runs = {"old": 20, "twin": 20, "fast": 5, "slow": 80}
    page = show(*((colour, [run_near(ms, name)]) for colour, (name, ms) in enumerate(runs.items())))
    slow, fast, twin = (each.message for each in page.banner.findings if each.code == "conclusion")
    assert page.banner.findings[0].message == slow and slow.startswith("Against old, slow is worse")
    assert fast.startswith("Against old, fast is better") and "twin" in twin


def test_each_run_keeps_its_colour_and_the_change_is_drawn_and_said(show):
    page = show((3, [run_near(20, "old")]), (0, [run_near(5, "new")]))
    for kind in ("latency", "throughput", "histogram", "cdf", "percentiles"):
        colours = {mark.name: mark.colour for mark in page.plots[kind].chart.marks if hasattr(mark, "width")}
        assert (colours["old"], colours["new"]) == (3, 0)
    assert page.plots["ratio"].mark("new").y == pytest.approx(0.25, rel=0.01)
    assert labels(page.plots["cdf"]) == ["KS 1.00"]
    assert (row(page, "p50")[3], row(page, "p50")[5]) == ("75% lower", "better")
    assert page.banner.findings[0].message.startswith("Against old, new is better in p50 (75% lower)")
    assert page.grid.verticalScrollBar().maximum() == 0
    page.copy.click()
    assert "| 75% lower |" in QApplication.clipboard().text() and page.copy.text() == "Copied"


def test_trials_are_a_band_with_their_noise(show):
    page = show((0, [run_near(ms, "old") for ms in (10, 11, 12)]))
    [band] = [mark for mark in page.plots["percentiles"].chart.marks if isinstance(mark, Area)]
    assert band.high / band.low == pytest.approx(1.2, rel=0.01)
    page.tables.views.choose("Noise")
    assert float(page.tables.table.texts[0][-1].rstrip("%")) == pytest.approx(100 * 2 / 11, abs=0.3)


def test_an_open_result_offers_more_trials(qtbot, show):
    old, new = run_near(10, "old"), run_near(11, "new")
    page = show((0, [old]), (1, [new]))
    assert row(page, "p50")[5] == "inconclusive"
    with qtbot.waitSignal(page.more_trials) as asked:
        page.offer.click()
    assert asked.args == [[[old], [new]], 4]


def test_reruns_are_named_by_what_differed_and_warned_about(show):
    page = show((0, [run_near(10, "api")]), (1, [run_near(10, "api", 200.0)]))
    assert [key.name for key in page.legend.keys] == ["api (100/s)", "api (200/s)"]
    assert page.banner.findings[0].code == "not_comparable"
    page.tables.views.choose("What differed")
    assert any(row[2] == "load.rate" and row[3] != row[4] for row in page.tables.table.texts)


def test_side_by_side_plots_share_their_axes(show):
    page = show((0, [run_near(2, "a")]), (1, [run_near(50, "b")]), (2, [run_near(400, "c")]))
    page.shown.pick("Histogram")
    page.arrangement.choose("Side by side")
    page.grab()
    assert [plot.title.text() for plot in page.apart.plots] == ["a", "b", "c"]
    [(low, high)] = {plot.canvas.x_range for plot in page.apart.plots}
    assert 10**low < 2 and 10**high > 400
    assert len({plot.canvas.y_range for plot in page.apart.plots}) == 1
    assert row(page, "b")[2] == "25× slower"


def test_a_time_window_applies_to_every_run(qtbot, show):
    page = show(
        (0, [make_run(np.repeat([10.0, 80.0], [700, 300]), name="a")]),
        (1, [make_run([20.0] * 1000, name="b")]),
    )
    assert row(page, "p50")[1:3] == ["10.0 ms", "20.0 ms"]
    drag(qtbot, page.plots["latency"], 7.5, 9.5)
    assert row(settle(qtbot, page), "p50")[1:3] == ["80.0 ms", "20.0 ms"]
    page.copy.click()
    assert QApplication.clipboard().text().startswith("Only 7.5 s to 9.5 s of each run.")


def test_an_empty_run_gets_no_verdict_and_no_runs_get_a_hint(show):
    page = show((0, [make_run([], name="empty")]), (1, [run_near(5, "full")]))
    assert {row[5] for row in page.tables.table.texts} == {"inconclusive"}
    assert show().empty.isVisible()


def test_a_warning_behind_the_conclusion_is_announced(show):
    banner, calm = show().banner, Finding("", "info", "Better.")
    banner.set_findings([calm, Finding("", "warning", "The machine differs."), calm])
    assert banner.more.text() == "1 warning"
    banner.set_findings([calm, calm])
    assert banner.more.text() == "1 more"


def test_a_trial_that_mostly_failed_is_named_before_the_conclusion(show):
    refused = run_near(1, "new", columns={"outcome": Outcome.HTTP_ERROR, "status": 401})
    page = show((0, [run_near(10, "old")]), (1, [run_near(10, "new"), refused]))
    first = page.banner.findings[0]
    assert first.code == "failed_trials" and refused.info.id[:8] in first.message
    assert row(page, "trials")[1:3] == ["1", "1, 1 left out"]
    assert row(page, "p50")[1] == row(page, "p50")[2]


def test_requests_that_changed_come_first_and_a_click_narrows_the_plots_to_one(qtbot, show):
    draw = np.random.default_rng(1)
    before, after = {"home": 10, "search": 200, "cart": 20}, {"cart": 40, "search": 10, "home": 10}
    page = show((0, [mix_run(draw, before, name="old")]), (1, [mix_run(draw, after, name="new")]))
    table = page.tables.table
    assert [(row[0], row[-1]) for row in table.texts[:2]] == [("cart", "worse"), ("search", "better")]
    table.clicked.emit(table.model().index(1, 0))
    settle(qtbot, page)
    assert page.requests.currentText() == "search"
    for name, values in (("latency", "y"), ("cdf", "x")):
        lines = [mark for mark in page.plots[name].chart.marks if isinstance(mark, Line)]
        assert [np.nanmedian(getattr(line, values)) for line in lines] == pytest.approx([200, 10], rel=0.3)
    page.tables.views.choose("Figures")
    assert row(page, "p50")[3].endswith("× faster")
    page.copy.click()
    assert "| cart |" in QApplication.clipboard().text()
    assert show((0, [run_near(1, "a")]), (1, [run_near(1, "b")])).requests.isHidden()
