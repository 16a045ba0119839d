import csv
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QImage
from PySide6.QtWidgets import QApplication

from loadlens.engine.analysis.plots.chart import Chart, ChartKind
from loadlens.engine.analysis.plots.marks import Area, Dots, Line, Rule, Shade
from loadlens.engine.analysis.plots.scales import LATENCY, SECONDS
from loadlens.ui.look import theme
from loadlens.ui.plots import export, layer
from loadlens.ui.plots.plot import Plot, link
from loadlens.ui.widgets.grid import PlotGrid
from support.plots import drag, pixel_at, shown

X = np.arange(11.0)
LINES = ChartKind("Latency", lambda marks: Chart(SECONDS, LATENCY, marks))


def two_lines(name="slow"):
    plot = Plot(LINES)
    plot.show_data([Line("quick", X, X + 1, 0, width=4), Line(name, X, np.full(11, 1000.0), 1, width=4)])
    return plot


def colour_at(plot, x, y):
    return plot.canvas.grab().toImage().pixelColor(QPointF(*plot.canvas.frame.point(x, y)).toPoint()).name()


def test_a_line_is_painted_where_the_axes_say_in_the_colour_of_each_theme(qtbot):
    plot = shown(qtbot, two_lines())
    seen = set()
    for mode in ("dark", "light", "system"):
        theme.apply(mode)
        assert colour_at(plot, 5, 6) == theme.current().of(0)
        assert colour_at(plot, 5, 1000) == theme.current().of(1)
        seen.add(theme.current().of(0))
    assert len(seen) == 2


def test_a_hidden_series_leaves_the_plot_and_its_range(qtbot):
    plot = shown(qtbot, two_lines())
    plot.legend.toggle("slow")
    assert plot.mark("slow") is None
    assert 11 < 10 ** plot.canvas.y_range[1] < 20


def test_a_long_legend_wraps_above_the_data(qtbot):
    plot = shown(qtbot, Plot(LINES), 400, 400)
    plot.show_data([Line(f"a long name {n}", X, X + 1, n) for n in range(12)])
    qtbot.waitUntil(lambda: plot.legend.height() > 3 * plot.title.fontMetrics().height())
    qtbot.waitUntil(lambda: plot.legend.geometry().bottom() < plot.canvas.y())


def test_linked_plots_share_the_crosshair_and_the_zoom(qtbot):
    first, second = two_lines(), two_lines()
    link([first, second])
    grid = shown(qtbot, PlotGrid([[first, second]]))
    drag(qtbot, first, 2, 6)
    assert second.canvas.x_range == pytest.approx((2, 6), abs=0.05)
    qtbot.mouseMove(first.canvas, pixel_at(first, 4))
    assert [(each.name, each.y) for each in second.canvas.readings] == [("slow", 1000), ("quick", 5)]
    qtbot.keyClick(first.canvas, Qt.Key.Key_Right)
    assert second.canvas.crosshair == pytest.approx(4.08, abs=0.02)
    grid.grab()
    qtbot.mouseDClick(second.canvas, Qt.MouseButton.LeftButton)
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
    QApplication.sendEvent(plot.canvas, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, at, at))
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
    at = (QPointF(*plot.canvas.frame.point(5, 1000)).toPoint() + plot.canvas.pos()) * 2
    assert QImage(tmp_path / "plot.png").pixelColor(at).name() == theme.current().of(1)
    drawing = ElementTree.parse(tmp_path / "plot.svg").getroot()
    assert {"Latency", "<b>slow</b>", "100 ms"} <= {text.strip() for text in drawing.itertext()}
    assert theme.current().of(1) in {element.get("stroke") for element in drawing.iter()}


def pixels(widget):
    picture = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    return np.frombuffer(picture.constBits(), np.uint8).astype(int)


@pytest.fixture
def painted(monkeypatch):
    """The width of each part of a layer in which marks were painted."""
    widths, paint = [], layer.paint_marks
    monkeypatch.setattr(
        layer, "paint_marks", lambda *given: (widths.append(given[-1].width()), paint(*given))
    )
    return widths


def test_the_crosshair_and_a_drag_paint_no_curve(qtbot, painted):
    plot = shown(qtbot, two_lines())
    plot.canvas.selectable = True
    plain = pixels(plot.canvas)
    painted.clear()
    plot.canvas.point_at(4)
    pointed = pixels(plot.canvas)
    qtbot.mousePress(plot.canvas, Qt.MouseButton.LeftButton, pos=pixel_at(plot, 2))
    qtbot.mouseMove(plot.canvas, pixel_at(plot, 6))
    swept = pixels(plot.canvas)
    qtbot.mouseRelease(plot.canvas, Qt.MouseButton.LeftButton, pos=pixel_at(plot, 6))
    assert (pointed != plain).any() and (swept != plain).any() and (swept != pointed).any()
    assert (pixels(plot.canvas) == plain).all() and not painted


def test_growing_lines_are_painted_only_where_they_changed_and_look_the_same(qtbot, painted):
    x, y = np.linspace(0, 10, 200), 5 + np.sin(np.arange(200) / 9)
    y[60:70] = np.nan
    kind = ChartKind("Live", lambda marks: Chart(SECONDS, LATENCY, marks, x_reach=(0, 10), y_reach=(0, 1.5)))

    def marks(count, late=0.0):
        values = y[:count] + late * (np.arange(count) == 20)
        return [
            Area("band", x[:count], values - 1, values + 1),
            Line("line", x[:count], values, fill=0.1),
            Line("target", x[:count], np.full(count, 9.0), stroke="dash"),
            Dots("dots", x[:count:10], values[::10] - 2, hollow=True),
            Rule("y", 7, "limit"),
            Shade(4, 6, "long"),
            Shade(8, 8.001),
        ]

    grown, whole = shown(qtbot, Plot(kind)), shown(qtbot, Plot(kind))
    for count in range(30, 200, 3):
        grown.show_data(marks(count))
        grown.grab()
    assert np.median(painted) < grown.width() / 8
    grown.show_data(marks(200, late=2.0))  # a late reply changes an old point
    whole.show_data(marks(200, late=2.0))
    assert np.abs(pixels(grown.canvas) - pixels(whole.canvas)).max() < 48  # of 255, at antialiased edges
    painted.clear()
    grown.show_data(marks(200, late=2.0))
    grown.grab()
    assert not painted
