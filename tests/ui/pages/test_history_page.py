from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from loadlens.engine.analysis.plots.marks import Rule
from loadlens.engine.model.run.environment import Environment
from loadlens.engine.model.run.records import Outcome
from support.synthetic import make_run
from support.window import make_window, until

LEVELS_MS = [10, 10.1, 9.9, 10, 10.05, 10, 15, 15.1, 14.9, 15, 15.1, 15]


def test_a_step_is_marked_beside_the_canaries_and_a_click_opens_its_run(qtbot, home):
    runs = [
        make_run(
            np.full(100, level),
            folder=home,
            started=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day),
            environment=Environment(canaries={"empty_loop_ns": 20.0}),
        )
        for day, level in enumerate(LEVELS_MS)
    ]
    other = make_run(np.full(100, 99), 50, folder=home, started=datetime(2025, 1, 1, tzinfo=UTC))
    window = make_window(qtbot)
    window.show_page("history")
    page = window.views.page("history")
    until(qtbot, lambda: len(page.table.texts) == len(runs))
    [line] = [
        mark for mark in page.plots["latency"].chart.marks if mark.name == "p50" and hasattr(mark, "stroke")
    ]
    assert line.y == pytest.approx(LEVELS_MS, rel=0.01)
    assert (6.5, "p50 50% higher") in [
        (mark.at, mark.label) for mark in page.plots["latency"].chart.marks if isinstance(mark, Rule)
    ]
    assert list(page.plots["canaries"].mark("Empty loop").y) == [1] * len(runs)
    assert "worse at run 7" in page.sentences.findings[0].message

    canvas = page.plots["latency"].canvas
    qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=QPointF(*canvas.frame.point(7, 15)).toPoint())
    assert window.page == "run" and window.shown_run().info.id == runs[6].info.id

    window.show_run(other)
    window.show_page("history")
    until(qtbot, lambda: len(page.table.texts) == 1)
    assert "Not enough data" in page.sentences.findings[0].message


def test_with_no_run_it_says_what_to_do(qtbot):
    window = make_window(qtbot)
    window.show_page("history")
    page = window.views.page("history")
    page.open_run(0)
    assert window.page == "history" and "Choose a run" in page.caption.text()


def test_the_readout_of_a_run_that_mostly_failed_has_no_figure_of_its_neighbours(qtbot, home):
    for day, (level, outcome) in enumerate(((10, Outcome.OK), (1, Outcome.HTTP_ERROR), (30, Outcome.OK)), 1):
        started = datetime(2026, 1, day, tzinfo=UTC)
        make_run(np.full(100, level), folder=home, started=started, columns={"outcome": outcome})
    window = make_window(qtbot)
    window.show_page("history")
    canvas = window.views.page("history").plots["latency"].canvas
    until(qtbot, lambda: canvas.has_data)
    canvas.point_at(2)
    assert [(each.name, round(each.y)) for each in canvas.readings] == [("mostly failed", 1)]
