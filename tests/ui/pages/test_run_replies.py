"""Streams, Server-Timing and failed replies, as the window, the terminal and the report show them."""

import html
import re

import numpy as np
import pytest

from loadlens.app.cli.terminal.output import console
from loadlens.app.cli.terminal.show_summary import print_summary
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.formats.report.html_report import write_report
from loadlens.engine.model.run.example_reply import ExampleReply, RequestFacts
from loadlens.engine.model.run.records import Outcome
from loadlens.engine.model.run.run import ErrorCause
from loadlens.ui.pages.run import live_feed
from loadlens.ui.pages.run.run_page import RunPage
from support.live import LiveRun
from support.paged import Page, paged
from support.plots import settle, shown
from support.scripted import scenario_for
from support.streamed import streamed, tokens
from support.synthetic import make_run, rows_of
from support.window import make_window, said, until

BREAKDOWN = [
    ["db", "50%", "100 ms"],
    ["render", "20%", "40.0 ms"],
    ["Unexplained, at least", "30%", "60.0 ms"],
    ["Unexplained, at most", "50%", "100 ms"],
    ["Response", "100%", "200 ms"],
]


@pytest.fixture(scope="module")
def run():
    return streamed(tokens(0.12), duration_s=5, timing_ms={"render": 40, "db": 100})


def tiles(page):
    return {name: tile.reading.value for name, tile in page.tiles.tiles.items() if tile.isVisible()}


def offered(plot):
    return [name for name, button in plot.views.buttons.items() if button.isVisible()]


def test_the_window_has_them_only_for_a_run_that_does(qtbot, run):
    page = shown(qtbot, RunPage())
    latency, throughput, percentiles = (page.plots[name] for name in ("latency", "throughput", "percentiles"))
    page.show_run(make_run(np.full(200, 5.0)))
    assert "First event" not in tiles(settle(qtbot, page))
    assert ("Stream" in offered(latency), offered(percentiles)) == (False, [])

    page.show_run(run)
    assert tiles(settle(qtbot, page)).items() >= {"First event": "120 ms", "Event gap": "20.0 ms"}.items()
    assert [row[:3] for row in page.details.table.texts] == BREAKDOWN
    for plot, name in ((latency, "Stream"), (throughput, "Events"), (percentiles, "Server-Timing")):
        assert name in offered(plot)
        plot.views.choose(name)
    settle(qtbot, page)
    assert latency.mark("first event").y == pytest.approx(120, rel=0.002)
    assert latency.mark("gap").y == pytest.approx(20, rel=0.002)
    assert np.median(throughput.mark("events").y) == 100
    assert percentiles.mark("db").y == pytest.approx(100, rel=0.002)


def test_the_terminal_and_the_report_have_the_same_figures(run, tmp_path):
    with console.capture() as printed:
        print_summary(summarize(run))
    write_report(tmp_path / "report.html", [[run]])
    page = (tmp_path / "report.html").read_text()
    terminal, report = (
        " ".join(text.split()) for text in (printed.get(), html.unescape(re.sub("<[^>]*>", " ", page)))
    )
    for name, share, p50 in BREAKDOWN:
        assert f"{name} {share} {p50}" in terminal
        assert f"{name} {share} 100 {p50}" in report
    assert "First event 120 ms" in terminal
    assert "Events 500," in terminal
    for text in ("first event, p50 120 ms", "500 events", "Latency: Stream", "Percentiles: Server-Timing"):
        assert text in report


def test_a_run_that_begins_to_fail_says_so_before_its_next_figures(qtbot, monkeypatch):
    monkeypatch.setattr(live_feed, "_FIGURES_S", 1000)
    failed = np.arange(1000) >= 100
    live = LiveRun(
        rows_of(np.full(1000, 5.0), outcome=failed * Outcome.HTTP_ERROR, status=np.where(failed, 401, 200))
    )
    page = shown(qtbot, RunPage())
    live.report(10)
    page.show_run(live.run)
    assert not settle(qtbot, page).view.alarm
    sent, body = RequestFacts(credentials="typed"), "<b>Who?</b>"
    live.recorder.file.update(
        errors=(ErrorCause("HTTP 401", 50, "GET /", example_body=body),),
        examples=(ExampleReply(cause="HTTP 401", request=0, status=401, body=body, sent=sent),),
    )
    live.report(5)
    until(qtbot, lambda: page.view.alarm)
    message = page.banner.findings[0].message
    assert message.startswith("Most requests have been failing since 1 s: HTTP 401")
    assert "the token has probably expired" in message
    assert message.endswith(f"The reply: {body}")
    page.show_run(None)


def test_an_experiment_that_fails_says_so_on_its_own_page(qtbot):
    with paged("fast", {"": Page({"allow": "POST"}, b"Not this way", 405)}) as server:
        window = make_window(qtbot)
        window.set_scenario(scenario_for(server.url, {"rate": 50, "duration": "1m"}))
        window.show_page("experiment")
        page = window.views.page("experiment")
        page.plan.values.setText("50, 60")
        page.go.click()
        until(qtbot, lambda: "does not take GET, only POST" in said(window))
        assert "The reply: Not this way" in said(window)
        window.jobs.stop()
        until(qtbot, lambda: not window.jobs.busy)
