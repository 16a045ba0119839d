import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.units import format_ms
from loadlens.engine.runner.batches.demos import DEMOS
from loadlens.ui.pages.demo.demo_views import DemoView
from loadlens.ui.state.demo_reading import read_demo
from support.synthetic import make_run
from support.window import make_window, until


def finished(qtbot, window):
    page = window.views.page("demo")
    until(qtbot, lambda: page.view and window.page == "demo")
    return page


def test_a_card_runs_its_demo_live_and_its_button_reaches_the_server(qtbot):
    window = make_window(qtbot)
    cards = window.start_screen().gallery.cards
    assert list(cards) == list(DEMOS)
    qtbot.mouseClick(cards["stall"], Qt.MouseButton.LeftButton)
    assert window.page == "run"
    until(qtbot, lambda: (run := window.shown_run()) and run.data.series("ticks")["ok"].any())
    [freeze] = [b for b in window.url_bar.findChildren(QPushButton) if b.text() == "Freeze the server"]
    assert window.url_bar.title.text() == "Demo: A server that stalls" and window.url_bar.url.isHidden()
    freeze.click()
    until(qtbot, lambda: (window.shown_run().data.series("ticks")["max_ms"] > 700).any())
    window.jobs.stop()
    page = finished(qtbot, window)
    assert [marker.text for marker in page.runs[0].info.markers] == ["freeze"]
    assert window.url_bar.title.isHidden() and not window.url_bar.url.isHidden()
    assert "did not finish" in page.story.text()


def test_omission_ends_on_a_bar_for_each_request_and_quotes_the_runs(qtbot):
    window = make_window(qtbot)
    window.views.page("demo").start("coordinated-omission", {"slower": "0.7"})
    page = finished(qtbot, window)
    closed, opened = (summarize(run).response_ms for run in page.runs)
    above, below = (page.view.cards[f"Each request of the {loop} loop"] for loop in ("closed", "open"))
    assert above.y() < below.y()
    assert [key.name for key in below.legend.keys] == ["240 sent"]
    omitted, sent = (key.name for key in above.legend.keys)
    assert sent == f"{closed.count} sent" and omitted.endswith(" never sent")
    assert len(below.mark("240 sent").x) == 4 * 240
    assert int(omitted.split()[0]) > 20 and above.mark(omitted).y.max() > 800
    assert format_ms(opened.p90) in page.story.text().replace("\u00a0", " ")
    assert page.view.cards["Figures"].table.texts[1][:2] == ["open loop", "240"]
    page.overlay.click()
    assert window.page == "compare" and window.views.in_view() == [[run] for run in page.runs]


def test_a_setting_is_checked_in_place_and_changes_the_next_run(qtbot):
    window = make_window(qtbot)
    page = window.views.page("demo")
    page.start("hidden-trend", {"duration": "0.5"})
    finished(qtbot, window)
    slope = page.settings.fields["slope_ms_per_s"]
    slope.setText("steep")
    page.again.click()
    assert not window.jobs.busy and "steep" in page.settings.reason.text() and slope.property("invalid")
    slope.setText("60")
    page.settings.fields["duration"].setText("1500 ms")
    page.again.click()
    dots = finished(qtbot, window).view.cards["Latency"].mark("request")
    assert len(dots.x) == 300 and np.median(dots.y[dots.x > 1.2]) > 85
    assert not slope.property("invalid")


@pytest.mark.parametrize("name", DEMOS)
def test_every_view_draws_a_demo_that_was_stopped_early(qtbot, name):
    runs = [make_run(np.linspace(20, 30, 200), variant="first, 1 user", raw=True)]
    qtbot.addWidget(view := DemoView(read_demo(name, runs)))
    view.show()
    assert not view.grab().isNull()
    assert any(card.canvas.has_data for card in view.cards.values() if hasattr(card, "canvas"))


def test_bars_and_trials_show_the_runs_figures(qtbot):
    runs = [
        make_run(np.full(100, took_ms), rate, variant=name, columns={"bytes_received": size})
        for name, took_ms, rate, size in (("a", 1, 100, 24_000), ("a", 1.2, 100, 24_000), ("b", 2, 50, 3000))
    ]
    qtbot.addWidget(view := DemoView(read_demo("compression", runs)))
    rates, sizes = view.cards["Throughput and size"].columns
    assert rates.values == pytest.approx([100, 50], rel=0.02) and sizes.values == [24_000, 3000]
    qtbot.addWidget(view := DemoView(read_demo("noise", runs)))
    assert view.cards["p50 of each trial"].mark("a").y == pytest.approx([1, 1.2], rel=0.01)
