"""Ways to show a page or a plot, and to work it with the mouse."""

from PySide6.QtCore import QPoint, Qt

from loadlens.ui.look import theme


def shown(qtbot, widget, width=960, height=600):
    theme.apply()
    qtbot.addWidget(widget)
    widget.resize(width, height)
    widget.show()
    qtbot.waitExposed(widget)
    return widget


def settle(qtbot, page):
    """Waits for the page's figures, and paints them."""
    qtbot.waitUntil(lambda: not page.busy, timeout=40_000)
    page.grab()
    return page


def pixel_at(plot, x):
    frame = plot.canvas.frame
    return QPoint(round(frame.x_px(float(frame.x.place(x)))), round(frame.box.top + frame.box.height / 2))


def drag(qtbot, plot, start, end):
    area = plot.canvas
    qtbot.mousePress(area, Qt.MouseButton.LeftButton, pos=pixel_at(plot, start))
    qtbot.mouseMove(area, pixel_at(plot, end))
    qtbot.mouseRelease(area, Qt.MouseButton.LeftButton, pos=pixel_at(plot, end))


def labels(plot):
    """Of the rules, shades and notes on show."""
    return [mark.label for mark in plot.canvas.chart.marks if getattr(mark, "label", "")]
