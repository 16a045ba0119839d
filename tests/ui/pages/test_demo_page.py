import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from loadlens.engine.analysis.compare.ranking import variant_groups
from loadlens.engine.analysis.demo_story import UNFINISHED, explain
from loadlens.engine.analysis.plots.frame import extents
from loadlens.engine.analysis.plots.run_view import Question, read_run
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.run.run import Batch
from loadlens.engine.model.units import format_ms
from loadlens.engine.runner.batches.demo_scripts import SCRIPTS
from loadlens.engine.runner.batches.demos import DEMOS, DemoRunner
from loadlens.engine.store.library import Library
from loadlens.ui.pages.demo.demo_views import DemoView
from loadlens.ui.pages.demo.slide_view import SlideView
from loadlens.ui.pages.demo.slides import Played, lesson_slide, run_slide
from loadlens.ui.state.demo_reading import read_demo
from loadlens.ui.state.library_rows import rows_of
from support.synthetic import demo_runs, make_run
from support.window import make_window, until

Key = Qt.Key


def finished(qtbot, window):
    page = window.views.page("demo")
    until(qtbot, lambda: page.view and not page.stage and window.page == "demo")
    return page


def key(qtbot, window, *keys, **options):
    """Through the window's shortcuts, as a keyboard's go."""
    for each in keys:
        qtbot.keyClick(window.focusWidget(), each, **options)


def active_window(qtbot, *paths):
    window = make_window(qtbot, *paths)
    window.activateWindow()
    until(qtbot, window.isActiveWindow)
    return window


def test_a_card_runs_its_demo_live_and_its_button_reaches_the_server(qtbot):
    window = make_window(qtbot)
    cards = window.start_screen().gallery.cards
    assert list(cards) == list(DEMOS)
    qtbot.mouseClick(cards["stall"], Qt.MouseButton.LeftButton)
    stage = window.views.page("demo").stage
    assert window.page == "demo" and stage.isVisible() and not stage.on.isVisible()
    until(qtbot, lambda: (run := window.shown_run()) and run.data.series("ticks")["ok"].any())
    [freeze] = [b for b in window.url_bar.findChildren(QPushButton) if b.text() == "Freeze the server"]
    assert window.url_bar.title.text() == "Demo: A server that stalls" and window.url_bar.url.isHidden()
    freeze.click()
    until(qtbot, lambda: (window.shown_run().data.series("ticks")["max_ms"] > 700).any())
    until(qtbot, lambda: (charts := stage.view.slide.charts) and charts[0].marks)
    assert [chart.title.split()[-2] for chart in stage.view.slide.charts] == ["closed", "open"]
    window.jobs.stop()
    page = finished(qtbot, window)
    assert [marker.text for marker in page.runs[0].info.markers] == ["freeze"]
    assert window.url_bar.title.isHidden() and not window.url_bar.url.isHidden()
    assert "did not finish" in page.story.text()


def test_a_clicker_gives_the_talk_and_none_of_its_keys_wrecks_it(qtbot):
    window = active_window(qtbot)
    window.start_screen().gallery.cards["caching"].talk.click()
    page = window.views.page("demo")
    assert page.stage.view.slide.heading == "What a cache buys"
    page.start("same-statistics", {"duration": "0.2"}, stepped=True)  # the first talk gives way
    stage, job, view = page.stage, page.stage.job, page.stage.view
    assert not any(part.isVisible() for part in (window.url_bar, window.form, window.views.tabBar()))
    assert [actor.name for actor in view.slide.actors] == [
        "300/s",
        "First server",
    ] and not view.slide.question
    key(qtbot, window, Key.Key_F5, Key.Key_Escape, Key.Key_PageUp, Key.Key_Tab, Key.Key_Period)
    assert stage.curtain.isVisible() and stage.curtain.size() == window.size()
    key(qtbot, window, Key.Key_PageDown)
    assert not stage.curtain.isVisible() and stage.step.kind == "set-up" and not job.stopped
    key(qtbot, window, Key.Key_PageDown)
    assert view.slide.question == job.acts[0].question and job.allowed == 0
    key(qtbot, window, Key.Key_Space, Key.Key_Space, Key.Key_Space, Key.Key_Escape)
    until(
        qtbot,
        lambda: job.runs and view.slide.scores and view.slide.scores[0].summary == summarize(job.runs[0]),
    )
    assert stage.step == ("run", 0) and view.slide.scores[1].summary is None
    key(qtbot, window, Key.Key_Left, Key.Key_Right, Key.Key_Right)
    qtbot.wait(200)
    assert view.slide.actors[1].name == "Second server" and len(job.runs) == 1 and not job.session
    key(qtbot, window, Key.Key_Right)
    until(qtbot, lambda: not window.jobs.busy)
    key(qtbot, window, Key.Key_Right, Key.Key_Right, Key.Key_F5, Key.Key_Escape)
    until(qtbot, lambda: view.slide.caption)
    assert page.stage is stage and view.slide.heading == job.script.lesson and not window.jobs.busy
    assert [score.summary.response_ms.count for score in view.slide.scores] == [60, 60]
    key(qtbot, window, Key.Key_Q)
    assert finished(qtbot, window).runs == job.runs and window.url_bar.isVisible() and window.form.isVisible()


def test_omission_opens_from_files_with_a_bar_for_each_request(qtbot, tmp_path):
    planned = DemoRunner("coordinated-omission").planned
    runs = [
        make_run(
            [25] * 120 + [2950] * slow, 40, folder=tmp_path / "mail", raw=True,
            scenario=single, loop=single.load.loop, variant=variant, batch=batch,
        )
        for (single, variant, batch), slow in zip(planned, (1, 120), strict=True)
    ]  # fmt: skip
    window = make_window(qtbot, *(run.path for run in reversed(runs)))
    page = finished(qtbot, window)
    above, below = (page.view.cards[f"Each request of the {loop} loop"] for loop in ("closed", "open"))
    assert [key.name for key in below.legend.keys] == ["240 sent"]
    assert [key.name for key in above.legend.keys] == ["118 never sent", "121 sent"]
    assert len(below.mark("240 sent").x) == 4 * 240
    assert above.mark("118 never sent").y.max() == pytest.approx(2950)
    assert format_ms(summarize(runs[1]).response_ms.p90) in page.story.text().replace("\u00a0", " ")
    assert page.view.cards["Figures"].table.texts[1][:2] == ["open loop", "240"]
    page.overlay.click()
    assert window.page == "compare" and window.views.in_view() == page.sets()


def test_a_past_demo_reopens_from_the_library_and_ctrl_r_runs_it_with_the_settings_shown(qtbot):
    folder = Library().folder
    [past], others = demo_runs("hidden-trend", {"duration": 0.5}, folder), demo_runs("stall", None, folder)
    unknown = make_run([5] * 9, folder=folder, batch=Batch(id="x", name="x", kind="demo", demo="newer"))
    window = active_window(qtbot)
    until(qtbot, lambda: len(window.runs.entries) == 4)

    def pick(run):
        window.library.list.chosen.emit(
            next(r for r in rows_of(window.runs.entries, {}, ()) if run.info.id in r.ids)
        )
        return window.page

    assert (pick(unknown), pick(others[0])) == ("run", "demo")
    page = finished(qtbot, window)
    assert {run.info.id for run in page.runs} == {run.info.id for run in others}
    window.show_page("run")
    assert (pick(others[1]), pick(past)) == ("run", "demo")
    assert page.heading.text() == "A hidden trend" and page.settings.fields["duration"].text() == "0.5"
    slope = page.settings.fields["slope_ms_per_s"]
    slope.setText("steep")
    page.again.click()
    assert not window.jobs.busy and "steep" in page.settings.reason.text() and slope.property("invalid")
    slope.setText("60")
    slope.setFocus()
    key(qtbot, window, Key.Key_R, modifier=Qt.KeyboardModifier.ControlModifier)
    assert window.jobs.job.scenario.vars["slope_ms_per_s"] == 60 and not slope.property("invalid")
    assert finished(qtbot, window).view.cards["Latency"].has_data
    [again] = page.runs
    assert summarize(again).response_ms.count == 100 and again.info.id != past.info.id
    window.run_edits.delete([window.runs.entry(again.info.id)], [])
    assert not page.view and not page.overlay.isEnabled()


@pytest.mark.parametrize("name", DEMOS)
def test_every_demo_has_slides_for_its_first_run_and_its_lesson(qtbot, name):
    runs = demo_runs(name, {"repeat": 2} if name == "noise" else None)
    views = [read_run(Question(run, samples=True)) for run in runs]
    variants, script = [group[0].info.variant or "" for group in variant_groups(runs)], SCRIPTS[name]
    first = run_slide(name, "", script.measures, Played(variants, views[:1]))
    lesson = lesson_slide(name, script, Played(variants, views))
    assert lesson.caption in explain(name, runs) and lesson.caption != UNFINISHED
    assert [bool(score.summary) for score in first.scores] in ([], [True] + [False] * (len(variants) - 1))
    qtbot.addWidget(view := SlideView())
    for slide in (first, lesson):
        assert len(slide.charts) <= 2 and (slide.scores or extents(slide.charts[0])[0])
        view.show_slide(slide)
        assert not view.grab().isNull()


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
