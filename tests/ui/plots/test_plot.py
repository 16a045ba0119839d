import csv
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent, QImage
from PySide6.QtWidgets import QApplication

from loadlens.ui.look import theme
from loadlens.ui.plots import export
from loadlens.ui.plots.marks import Line
from loadlens.ui.plots.plot import Plot, link
from loadlens.ui.plots.scales import LATENCY, SECONDS
from loadlens.ui.widgets.grid import PlotGrid
from support.plots import drag, pixel_at, shown

X = np.arange(11.0)


def two_lines(name="slow"):
    plot = Plot("Latency", SECONDS, LATENCY)
    plot.draw([Line("quick", X, X + 1, 0, width=4), Line(name, X, np.full(11, 1000.0), 1, width=4)])
    return plot


def colour_at(plot, x, y):
    return plot.canvas.grab().toImage().pixelColor(plot.canvas.frame.point(x, y).toPoint()).name()


def test_a_line_is_painted_where_the_axes_say_in_the_colour_of_each_theme(qtbot):
    plot = shown(qtbot, two_lines())
    seen = set()
    for mode in ("dark", "light", "system"):
        theme.apply(mode)
        assert colour_at(plot, 5, 6) == theme.run_colour(0)
        assert colour_at(plot, 5, 1000) == theme.run_colour(1)
        seen.add(theme.run_colour(0))
    assert len(seen) == 2


def test_a_hidden_series_leaves_the_plot_and_its_range(qtbot):
    plot = shown(qtbot, two_lines())
    plot.legend.toggle("slow")
    assert plot.mark("slow") is None
    assert 11 < 10 ** plot.canvas.y_range[1] < 20


def test_a_long_legend_wraps_above_the_data(qtbot):
    plot = shown(qtbot, Plot("Latency", SECONDS, LATENCY), 400, 400)
    plot.draw([Line(f"a long name {n}", X, X + 1, n) for n in range(12)])
    qtbot.waitUntil(lambda: plot.legend.height() > 3 * plot.title.fontMetrics().height())
    qtbot.waitUntil(lambda: plot.legend.geometry().bottom() < plot.canvas.y())


def test_linked_plots_share_the_crosshair_and_the_zoom(qtbot):
    first, second = two_lines(), two_lines()
    link([first, second])
    grid = shown(qtbot, PlotGrid([[first, second]]))
    drag(qtbot, first, 2, 6)
    assert second.canvas.x_range == pytest.approx((2, 6), abs=0.05)
    qtbot.mouseMove(first.canvas.viewport(), pixel_at(first, 4))
    assert [(each.name, each.y) for each in second.canvas.readings] == [("slow", 1000), ("quick", 5)]
    qtbot.keyClick(first.canvas, Qt.Key.Key_Right)
    assert second.canvas.crosshair == pytest.approx(4.08, abs=0.02)
    grid.grab()
    qtbot.mouseDClick(second.canvas.viewport(), Qt.MouseButton.LeftButton)
    assert first.canvas.x_range[1] >= 10


def test_one_plot_can_take_the_whole_grid_and_give_it_back(qtbot):
    first, second = two_lines(), two_lines()
    grid = shown(qtbot, PlotGrid([[first], [second]]))
    second.enlarger.click()
    qtbot.waitUntil(lambda: second.width() == grid.viewport().width())
    assert not first.isVisible()
    second.enlarger.click()
    assert first.isVisible()


def test_copied_data_holds_the_points_and_no_formula(qtbot):
    plot = shown(qtbot, two_lines("=1+1"))
    at = pixel_at(plot, 5)
    QApplication.sendEvent(plot.canvas.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Mouse, at, at))
    menu = QApplication.activePopupWidget()
    menu.hide()
    next(action for action in menu.actions() if action.text() == "Copy data").trigger()
    rows = list(csv.reader(io.StringIO(QApplication.clipboard().text())))
    assert rows[0] == ["series", "time_s", "latency_ms"]
    assert rows[3] == ["quick", "2", "3"]
    assert rows[-1] == ["'=1+1", "10", "1000"]


def test_saved_pictures_hold_the_lines_and_the_names_as_text(qtbot, tmp_path):
    plot = shown(qtbot, two_lines("<b>slow</b>"))
    plot.keyed = False  # as on a page with one legend for all
    plot.redraw()
    export.save(plot, tmp_path / "plot.png", "png")
    export.save(plot, tmp_path / "plot.svg", "svg")
    at = (plot.canvas.frame.point(5, 1000).toPoint() + plot.canvas.pos()) * 2
    assert QImage(tmp_path / "plot.png").pixelColor(at).name() == theme.run_colour(1)
    drawing = ElementTree.parse(tmp_path / "plot.svg").getroot()
    assert {"Latency", "<b>slow</b>", "100 ms"} <= {text.strip() for text in drawing.itertext()}
    assert theme.run_colour(1) in {element.get("stroke") for element in drawing.iter()}
