"""One small plot for each run, all on the same axes."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtWidgets import QGridLayout, QScrollArea, QWidget

from ....engine.analysis.plots.charts.overlays import OVERLAYS
from ....engine.analysis.plots.frame import extents
from ....engine.analysis.plots.scales import Range
from ....engine.analysis.plots.sides import Side
from ...plots.plot import Plot, link
from ...widgets.grid import GAP_PX

_LEAST_HEIGHT_PX = 140


class SideBySide(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.plots: list[Plot[Sequence[Side]]] = []
        self._shown: tuple[list[str], int] | None = None
        self.setWidgetResizable(True)

    def show_sides(self, sides: Sequence[Side], kinds: list[str]) -> None:
        """With several kinds each has a row, and each run a column."""
        if self._shown != (kinds, len(sides)):
            self._shown = kinds, len(sides)
            self._build(kinds, len(sides))
        for index, plot in enumerate(self.plots):
            side = sides[index % len(sides)]
            plot.heading = side.name if index < len(sides) else ""
            plot.show_data([side])
        self._match_axes()

    def _build(self, kinds: list[str], count: int) -> None:
        inside = QWidget()
        inside.setObjectName("clear")
        grid = QGridLayout(inside)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(GAP_PX)
        across = count if count <= 3 else 2 if count == 4 else 3
        self.plots = []
        for kind in kinds:
            row, top = [Plot(OVERLAYS[kind]) for _ in range(count)], grid.rowCount() if self.plots else 0
            link(row)
            chooser = row[across - 1]  # at the top right
            for index, plot in enumerate(row):
                plot.keyed = False
                plot.setMinimumHeight(_LEAST_HEIGHT_PX)
                if plot is not chooser:
                    plot.views.hide()
                    chooser.views.changed.connect(plot.views.choose)
                grid.addWidget(plot, top + index // across, index % across)
                grid.setColumnStretch(index % across, 1)
            chooser.views.changed.connect(self._match_axes)
            self.plots += row
        self.setWidget(inside)

    def _match_axes(self) -> None:
        for kind in {plot.kind for plot in self.plots}:
            row = [plot for plot in self.plots if plot.kind is kind]
            x, y = map(_span, zip(*(extents(plot.canvas.chart) for plot in row), strict=True))
            for plot in row:
                plot.draw(replace(plot.chart, x_reach=x, y_reach=y))


def _span(ranges: Sequence[Range | None]) -> Range | None:
    known = [extent for extent in ranges if extent]
    return (min(low for low, _ in known), max(high for _, high in known)) if known else None
