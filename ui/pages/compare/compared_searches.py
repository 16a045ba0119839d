"""Capacity searches against the first of them: capacity against capacity, and latency over load."""

from collections.abc import Sequence

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from ....engine.analysis.briefings import comparison_briefing
from ....engine.analysis.compare.capacity import requirements_of
from ....engine.analysis.compare.verdicts import describe_change
from ....engine.analysis.plots.charts.capacity import SEARCHES, watched_latency
from ....engine.analysis.plots.marks import Key
from ....engine.analysis.plots.search_sides import SearchedSide
from ....engine.formats.exports.markdown import searches_markdown
from ....engine.model.run.capacity_range import describe_level, describe_range
from ....engine.model.units import NO_DATA, format_ms, format_rate
from ...look import theme
from ...plots.legend import Legend
from ...plots.plot import Plot, link
from ...widgets.card import Card, CopyLink
from ...widgets.change_table import TONES
from ...widgets.findings_banner import FindingsBanner
from ...widgets.grid import GAP_PX, PlotGrid
from ...widgets.table import Cell, FigureTable, Row, Table
from .compare_tables import differences_table


class ComparedSearches(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.sides: Sequence[SearchedSide] = ()
        self.legend, self.banner = Legend(1.0), FindingsBanner()
        self.plots = {name: Plot(kind) for name, kind in SEARCHES.items()}
        link(list(self.plots.values()))
        for plot in self.plots.values():
            plot.keyed, plot.legend.hidden = False, self.legend.hidden
            self.legend.toggled.connect(plot.redraw)
        self.table = FigureTable("Capacity of the compared searches")
        self.copy = CopyLink(lambda: searches_markdown([s.comparison for s in self.sides if s.comparison]))
        self.tables = Card("Capacity", views=tuple(_TABLES))
        self.tables.title.hide()
        self.tables.header.insertWidget(0, self.tables.views)
        self.tables.header.addWidget(self.copy)
        self.tables.body.addWidget(self.table)
        self.tables.views.changed.connect(self._fill)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 4, 0, 0)
        column.setSpacing(GAP_PX)
        column.addWidget(self.legend)
        column.addWidget(self.banner)
        column.addWidget(PlotGrid([[plot] for plot in self.plots.values()]), 1)
        column.addWidget(self.tables)
        theme.changed.connect(self._fit)

    def show_sides(self, sides: Sequence[SearchedSide]) -> None:
        keys = [Key(side.search.name, side.colour) for side in sides]
        self.sides, latency = sides, self.plots["latency"]
        if keys != self.legend.keys:
            self.legend.hidden.clear()
            self.legend.set_keys(keys)
            latency.canvas.zoomed.emit(None)
            probes = sides[0].search.probes if sides else ()
            if probes and (required := watched_latency(probes[0])[0]) in latency.kind.views:
                latency.views.choose(required)
        for plot in self.plots.values():
            plot.show_data(sides or None)
        self.banner.set_findings(comparison_briefing([side.comparison for side in sides if side.comparison]))
        self._fill()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fill(self) -> None:
        self.table.set_rows(*_TABLES[self.tables.views.current](self.sides))
        self._fit()

    def _fit(self) -> None:
        """The plots keep most of the room."""
        self.table.setFixedHeight(min(self.table.full_height(), max(self.height() // 3, 100)))


def _name(side: SearchedSide) -> Cell:
    return Cell(side.search.name, dot=side.colour)


def _capacities(sides: Sequence[SearchedSide]) -> Table:
    rows: list[Row] = []
    for side in sides:
        result, change = side.search.result, side.comparison and side.comparison.change
        said = (describe_change("capacity", change.ratio), change.verdict) if change else ("", "")
        rows.append(
            [
                _name(side),
                Cell(", ".join(requirements_of(result)), "muted"),
                Cell(describe_range(result), bold=True),
                *(Cell(text, TONES[change.verdict], change.decided) if change else "" for text in said),
                Cell(result.limited_by or NO_DATA, "muted"),
                Cell(str(len(side.search.probes)), "muted"),
            ]
        )
    return ("", "required", "capacity", "change", "verdict", "limited by", "probes"), rows, 2


def _loads(sides: Sequence[SearchedSide]) -> Table:
    points = sorted(
        ((point, side) for side in sides for point in side.search.points), key=lambda p: p[0].load
    )
    rows: list[Row] = [
        [
            describe_level(side.search.result.by, point.load),
            _name(side),
            Cell("met", "good") if point.met else Cell("failed", "failure"),
            *map(format_ms, (point.p50, point.p95, point.p99)),
            format_rate(point.throughput),
        ]
        for point, side in points
    ]
    return ("load", "", "", "p50", "p95", "p99", "throughput"), rows, 3


def _differences(sides: Sequence[SearchedSide]) -> Table:
    return differences_table([(_name(s), s.comparison.differences, ()) for s in sides if s.comparison])


_TABLES = {"Capacity": _capacities, "Each load": _loads, "What differed": _differences}
