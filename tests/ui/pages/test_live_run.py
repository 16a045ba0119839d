import subprocess

import numpy as np
import pytest

from loadlens.engine.demo.process import DemoServer
from loadlens.ui.pages.run import live_feed
from loadlens.ui.pages.run.run_page import RunPage
from support.cli import COMMAND, environment
from support.live import LiveRun
from support.plots import settle, shown
from support.synthetic import rows_of
from support.window import make_window, until


def reached_s(page):
    line = page.plots["latency"].mark("p50")
    return line.x[-1] if line and len(line.x) else 0


def test_each_report_is_drawn_without_reading_the_figures_again(qtbot, monkeypatch):
    monkeypatch.setattr(live_feed, "_FIGURES_S", 1000)
    rows = rows_of(np.full(3000, 2.0), 400)  # at a low rate, a point pools several reports
    live, page, figures = LiveRun(rows), shown(qtbot, RunPage()), []
    live.report(10)
    page.show_run(live.run)
    settle(qtbot, page).drawn.connect(lambda: figures.append(page.view))
    for _ in range(8):
        live.report()
        until(qtbot, lambda: reached_s(page) == pytest.approx(live.ticks / 10 - 0.05))
    assert not figures
    page.hide()  # the end is noticed all the same
    live.recorder.write_all()
    live.recorder.file.finish(status="stopped", end_s=1.8)
    until(qtbot, lambda: figures)
    assert (page.view.info.status, page.view.summary.requests.ok) == ("stopped", 720)


def test_a_run_that_the_command_line_records_moves_and_ends(qtbot, home):
    window = make_window(qtbot)
    with DemoServer("slots", {"slots": 8, "work_ms": 5}) as server:
        command = [*COMMAND, "run", server.origin, "--rate", "50", "--duration", "2m"]
        with subprocess.Popen(
            command, env=environment(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as run:
            try:
                until(qtbot, lambda: window.runs.entries)
                window.show_run(window.runs.open(window.runs.entries[0]))
                page = window.views.page("run")
                until(qtbot, lambda: page.view and page.view.summary.requests.ok)
                first_s, first_count = reached_s(page), page.view.summary.requests.ok
                until(qtbot, lambda: reached_s(page) > first_s + 1)
                until(qtbot, lambda: page.view.summary.requests.ok > first_count + 50)
                assert page.view.live and "running" in page.bar.about.text()
            finally:
                run.terminate()
    until(qtbot, lambda: not page.view.live)
    assert "stopped" in page.bar.about.text()
    assert page.plots["latency"].canvas.x_range[1] == pytest.approx(page.view.info.end_s, abs=1)
    assert page.details.table.texts[0][:2] == ["OK", f"{page.view.summary.requests.ok:,}"]
