import numpy as np
import pytest
from PySide6.QtWidgets import QToolButton

from loadlens.engine.model.run.records import HIT, MISS, Outcome
from loadlens.engine.model.run.run import Marker, Reported, Run, RunInfo
from loadlens.engine.model.run.setup import SetupRecord
from loadlens.engine.model.scenario.scenario import Load, Request, Scenario
from loadlens.engine.model.scenario.span import lay_out
from loadlens.engine.store.run.recorder import Recorder
from loadlens.engine.store.run.run_writer import RunWriter
from loadlens.ui.pages.run.run_page import RunPage
from support.plots import drag, labels, settle, shown
from support.simulated_journeys import simulate_journeys
from support.synthetic import make_run, rows_of

STEP = np.repeat([10.0, 80.0], [600, 400])  # 10 s, slow from the sixth on


@pytest.fixture
def page(qtbot):
    return shown(qtbot, RunPage())


@pytest.fixture
def show(qtbot, page):
    def show(run):
        page.show_run(run)
        return settle(qtbot, page)

    return show


def tile(page, name):
    return page.tiles.tiles[name].reading


def around(centre_ms, count):
    return centre_ms * np.random.default_rng(1).lognormal(0, 0.08, count)


def test_tiles_and_lines_show_the_run(show):
    page = show(make_run(STEP))
    assert [tile(page, name).value for name in ("p50", "p99", "Errors")] == ["10.0 ms", "80.0 ms", "0"]
    line = page.plots["latency"].mark("p50")
    assert line.y[line.x < 6] == pytest.approx(10, rel=0.002)
    assert line.y[line.x > 6] == pytest.approx(80, rel=0.002)
    assert np.median(page.plots["throughput"].mark("ok").y) == 100
    assert page.plots["histogram"].mark("requests").y.max() == pytest.approx(0.6)
    assert ["Status 200 OK", "1,000", "100%"] in page.details.table.texts


def test_dragging_a_time_window_recomputes_every_figure(qtbot, show):
    page = show(make_run(STEP))
    drag(qtbot, page.plots["throughput"], 7, 9)
    settle(qtbot, page)
    assert tile(page, "p50").value == "80.0 ms"
    assert page.plots["percentiles"].mark("response").y.min() == pytest.approx(80, rel=0.002)
    assert page.plots["histogram"].mark("requests").y.max() == 1
    assert page.details.table.texts[0] == ["OK", "200", "100%"]
    assert (page.bar.time.currentText(), page.plots["latency"].canvas.selected) == ("7 s to 9 s", (7, 9))
    page.bar.zoom.click()
    assert settle(qtbot, page).plots["machine"].canvas.zoom == page.plots["latency"].canvas.x_range == (7, 9)
    page.bar.reset.click()
    assert tile(settle(qtbot, page), "p50").value == "10.0 ms"


def test_a_marker_a_request_or_an_outcome_can_be_picked(qtbot, show):
    failed = np.arange(1000) >= 900
    columns = {
        "request": np.arange(1000) % 2,
        "outcome": failed * Outcome.HTTP_ERROR,
        "status": 200 + 303 * failed,
    }
    page = show(
        make_run(
            STEP, columns=columns, request_names=("a", "b"), scenario=None, markers=(Marker(6, "deploy"),)
        )
    )
    assert "deploy" in labels(page.plots["latency"])
    assert (tile(page, "Errors").value, tile(page, "Errors").tone) == ("10%", "failure")
    for picker, label, note in (
        (page.bar.time, "After deploy", "100 of 400"),
        (page.bar.request, "b", "50 of 200"),
        (page.bar.outcome, "HTTP error", "50 of 50"),
    ):
        picker.pick(label)
        assert tile(settle(qtbot, page), "Errors").note == note


def test_a_stage_can_be_picked(qtbot, show):
    spans = lay_out(Load(steps=(100, 101), duration_s=5))
    page = show(make_run(np.repeat([10.0, 80.0], 500), spans=spans))
    page.details.topic.pick("Stages")
    assert [row[2] for row in page.details.table.texts] == ["10.0 ms", "80.0 ms"]
    page.bar.time.pick("Stage 101/s")
    assert tile(settle(qtbot, page), "p50").value == "80.0 ms"


@pytest.mark.parametrize(
    ("now_ms", "note", "tone"), [(4, "60% lower", "good"), (11, "10% higher (noise)", "muted")]
)
def test_a_change_from_the_baseline_is_grey_within_noise(page, show, now_ms, note, tone):
    page.set_baseline(make_run(np.full(500, 10.0)))
    show(make_run(np.full(500, now_ms)))
    assert (tile(page, "p50").note, tile(page, "p50").note_tone) == (note, tone)
    assert page.plots["percentiles"].mark("baseline").y == pytest.approx(10, rel=0.002)


@pytest.mark.parametrize(
    ("other", "why"),
    [
        ({"rate_per_s": 50.0}, "another load"),
        ({"scenario": Scenario(requests=(Request(url="http://127.0.0.1:9/other"),))}, "other requests"),
    ],
)
def test_a_baseline_of_other_work_gives_no_verdict_and_says_why(page, show, other, why):
    page.set_baseline(make_run(np.full(500, 10.0), name="pinned", **other))
    show(make_run(np.full(500, 1.0)))
    assert {each.reading.note_tone for each in page.tiles.tiles.values()} == {"muted"}
    assert tile(page, "p50").note == "service 1.00 ms"
    assert f"no verdict ({why}) against pinned" in page.bar.about.text()


def test_quick_failures_are_not_called_better_than_the_baseline(page, show):
    page.set_baseline(make_run(np.full(500, 10.0)))
    show(make_run(np.full(500, 1.0), columns={"outcome": (np.arange(500) % 10 > 0) * Outcome.HTTP_ERROR}))
    assert tile(page, "p50").note == "service 1.00 ms"


def test_timeouts_give_a_lower_bound_and_a_closed_loop_is_named(show):
    page = show(make_run(STEP, columns={"outcome": (STEP > 10) * Outcome.TIMEOUT}, loop="closed"))
    assert (tile(page, "p99").value, tile(page, "p99").note) == ("≥ 80.0 ms", "at least")
    assert tile(page, "p50").note == "closed loop"


def test_hits_and_misses_are_drawn_apart_with_their_modes(show):
    miss = np.arange(2000) % 5 == 0
    page = show(
        make_run(
            np.where(miss, around(40, 2000), around(2, 2000)), columns={"label": np.where(miss, MISS, HIT)}
        )
    )
    assert [page.plots["histogram"].mark(name).y.sum() for name in ("hits", "misses")] == pytest.approx(
        [0.8, 0.2]
    )
    assert [label.split()[0] for label in labels(page.plots["histogram"])] == ["80%", "20%"]
    assert page.plots["hit_ratio"].isVisible()
    assert page.plots["hit_ratio"].mark("hits").y == pytest.approx(0.8)
    page.plots["histogram"].legend.toggle("averages")
    assert any(label.startswith("mean 9.") for label in labels(page.plots["histogram"]))
    assert not show(make_run(STEP)).plots["hit_ratio"].isVisible()


def test_a_drift_is_drawn_with_its_slope(show):
    page = show(make_run(20 + 2 * np.arange(1000) / 100))
    assert page.plots["latency"].mark("trend").label == "trend: 20.0 ms + 2.00 ms each second"


def test_a_step_is_marked_and_gets_no_trend_line(qtbot, show):
    page = show(make_run(np.concatenate((around(5, 1000), around(20, 1000)))))
    page.plots["latency"].views.choose("Samples")
    latency = settle(qtbot, page).plots["latency"]
    [rule] = [mark for mark in latency.chart.marks if getattr(mark, "label", "").startswith("step to ")]
    assert rule.at == pytest.approx(10, abs=0.2) and latency.mark("trend") is None


def test_one_click_leaves_out_a_slow_start(qtbot, show):
    page = show(make_run(np.concatenate((around(90, 200), around(10, 1800)))))
    assert page.view.summary.response_ms.p99 > 80
    assert page.skip_start.isVisible()
    page.skip_start.click()
    assert settle(qtbot, page).view.summary.response_ms.p99 < 15
    assert not page.skip_start.isVisible()


def test_the_heatmap_and_the_samples_hold_the_requests(qtbot, show):
    page = show(make_run(STEP))
    page.plots["latency"].views.choose("Heatmap")
    assert settle(qtbot, page).plots["latency"].mark("requests").counts.sum() == 1000
    page.plots["latency"].views.choose("Samples")
    assert set(settle(qtbot, page).plots["latency"].mark("request").y) == {10, 80}


def test_an_unmet_requirement_is_drawn_in_red_and_said_first(show):
    page = show(
        make_run(
            STEP, scenario=Scenario(requests=(Request(url="http://127.0.0.1:9/"),), require=("p99<50ms",))
        )
    )
    [rule] = [
        mark for mark in page.plots["percentiles"].chart.marks if getattr(mark, "label", "") == "p99<50ms"
    ]
    assert (rule.at, rule.colour) == (50, "failure")
    assert page.banner.findings[0].message == "Not met: p99<50ms."


def test_a_summary_is_drawn_as_points(show):
    reported = Reported(percentiles_ms=((50, 2.0), (99, 9.0)), completed_per_s=500)
    page = show(Run(RunWriter(None, RunInfo(name="wrk", source="wrk", status="complete", reported=reported))))
    points = page.plots["percentiles"].mark("response")
    assert (type(points).__name__, list(points.y)) == ("Dots", [2, 9])
    assert [tile(page, name).value for name in ("p50", "p90")] == ["2.00 ms", "–"]
    assert not page.plots["latency"].canvas.has_data and not page.plots["histogram"].canvas.has_data


@pytest.mark.parametrize(
    ("latencies_ms", "outcome"),
    [
        ([], Outcome.OK),
        ([0.0], Outcome.OK),
        ([5.0] * 300, Outcome.CONNECTION_ERROR),
        ([5.0] * 300, Outcome.UNSENT),
    ],
)
def test_every_view_of_a_degenerate_run_is_drawn_without_nan(qtbot, page, show, latencies_ms, outcome):
    page.set_baseline(make_run([]))
    show(make_run(latencies_ms, columns={"outcome": outcome}))
    for button in page.findChildren(QToolButton, "view"):
        button.click()
        qtbot.waitUntil(lambda: not page.busy)
    settle(qtbot, page)
    said = [str(each.reading) for each in page.tiles.tiles.values()] + [str(page.details.table.texts)]
    assert "nan" not in " ".join(said).lower()
    assert np.isfinite(
        [*page.plots["latency"].canvas.y_range, *page.plots["percentiles"].canvas.y_range]
    ).all()


def test_a_live_run_is_followed_and_a_freeze_shows_before_any_reply(qtbot, page, show):
    recorder = Recorder(
        RunWriter(None, RunInfo(name="live", loop="open", spans=lay_out(Load(duration_s=10))))
    )
    recorder.add(rows_of(np.full(200, 10.0)))
    recorder.write(2 * 10**9)
    recorder.show(29)  # ticks run ahead of the saved tallies
    show(Run(recorder.file))
    assert tile(page, "Throughput").value == "100/s"
    assert page.plots["latency"].canvas.x_range == (0, 10)
    recorder.ticks(29, 40)["oldest_ms"] = np.linspace(1000, 2000, 11)
    recorder.show(40)
    qtbot.waitUntil(lambda: page.plots["latency"].mark("oldest pending") is not None, timeout=20_000)
    assert np.nanmax(page.plots["latency"].mark("oldest pending").y) == 2000
    recorder.write_all()
    recorder.file.finish(status="failed", failure="the worker died", end_s=4)
    qtbot.waitUntil(lambda: not page.view.live, timeout=20_000)
    assert "the worker died" in page.banner.findings[0].message


def test_nothing_is_clipped_in_a_small_window(show):
    page = show(make_run(STEP, name="<b>long</b> " * 30, warmup_s=1))
    assert (page.width(), page.height()) == (960, 600)
    assert page.grid.verticalScrollBar().maximum() == page.grid.horizontalScrollBar().maximum() == 0


def test_journeys_and_set_up_have_their_tables(show):
    steps = [("create", 0, lambda _: 0.01), ("read", 0.5, lambda _: 0.02)]
    login = SetupRecord(name="login", requests=3, failed=1, captures=("token",), max_ms=7.0)
    load = {"rate": 50, "duration": 2}
    page = show(simulate_journeys(steps, load, fails=lambda step, index: index % 10 == 0, setup=(login,)))
    page.details.topic.pick("Journeys")
    assert page.details.table.texts == [["buy", "100", "90", "30.0 ms", "30.0 ms"]]
    page.details.topic.pick("Set-up")
    assert page.details.table.texts == [["login", "token", "3", "1", "7.00 ms"]]


def test_the_picker_keeps_naming_cache_hits_for_a_request_that_has_none(qtbot, show):
    request = np.arange(1000) % 2
    columns = {"request": request, "label": np.where(request, 0, HIT)}
    page = show(make_run(STEP, columns=columns, request_names=("page", "api"), scenario=None))
    page.bar.label.pick("Cache hits")
    settle(qtbot, page).bar.request.pick("api")
    assert settle(qtbot, page).view.summary.requests.ok == 0
    assert page.bar.label.isVisible() and page.bar.label.currentText() == "Cache hits"
