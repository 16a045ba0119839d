"""For each demo, the plots and figures that make its point."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QVBoxLayout, QWidget

from ....engine.analysis.demo_measures import MEASURES
from ....engine.analysis.plots.chart import ChartKind
from ....engine.analysis.plots.charts.limits import limit_rules
from ....engine.analysis.plots.charts.over_time import OVER_TIME
from ....engine.analysis.plots.charts.overlays import OVERLAYS, TRIALS
from ....engine.analysis.plots.charts.spread import SPREAD
from ....engine.analysis.plots.run_view import RunView
from ....engine.analysis.plots.scales import LATENCY_LINEAR, RATE
from ....engine.analysis.plots.sides import Side
from ...look import theme
from ...plots.plot import Plot, link
from ...state.demo_reading import DemoReading
from ...widgets.bar_table import BarTable, Column
from ...widgets.card import Card
from ...widgets.change_table import figures_table
from ...widgets.grid import GAP_PX, PlotGrid
from ...widgets.table import Cell, FigureTable, Row
from . import demo_plots
from .request_bars import request_bars
from .stall_hunt import stall_hunt

Rows = list[tuple[int, list[Card]]]  # a share of the height, or 0 for what it needs; and the cards


class DemoView(QWidget):
    """`cards` go by their titles."""

    def __init__(self, reading: DemoReading) -> None:
        super().__init__()
        self.cards: dict[str, Card] = {}
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(GAP_PX)
        for share, cards in _VIEWS[reading.name](reading):
            self.cards |= {card.title.text(): card for card in cards}
            column.addWidget(PlotGrid([[card] for card in cards]) if len(cards) > 1 else cards[0], share)


class Figures(Card):
    """A table that takes the height of its rows."""

    def __init__(self, headings: Sequence[str], rows: Sequence[Row], text_columns: int = 1) -> None:
        super().__init__("Figures")
        self.title.hide()
        self.table = FigureTable("Figures")
        self.table.set_rows(headings, rows, text_columns)
        self.body.addWidget(self.table)
        theme.changed.connect(self._fit)

    def showEvent(self, event: object) -> None:
        self._fit()

    def _fit(self) -> None:
        self.table.setFixedHeight(self.table.full_height())


def _figures(reading: DemoReading, *names: str) -> Card:
    rows = [
        (
            Cell(view.info.title, dot=colour),
            *(MEASURES[name].text_of(view.summary) for name in names),
        )
        for colour, view in enumerate(reading.views)
    ]
    return Figures(("", *names), rows)


def _bars(reading: DemoReading, title: str, *names: str, alike: int = 1) -> Card:
    """Each `alike` variants in a row share a colour."""
    table = BarTable(title)
    columns = [
        Column(name, [MEASURES[name].of(view.summary) for view in reading.views], MEASURES[name].text)
        for name in names
    ]
    table.set_rows(
        [view.info.title for view in reading.views],
        [row // alike for row in range(len(reading.views))],
        columns,
    )
    return table


def _overlay(reading: DemoReading, kind: ChartKind[Sequence[Side]]) -> Card:
    plot = Plot(kind)
    plot.views.hide()
    plot.show_data(reading.sides)
    return plot


def _of_last_run(reading: DemoReading, kind: ChartKind[RunView]) -> Plot[RunView]:
    plot = Plot(kind)
    plot.heading = f"{kind.title} of the last run" * (len(reading.views) > 1)
    plot.views.hide()
    plot.show_data(reading.views[-1])
    return plot


def _omission(reading: DemoReading) -> Rows:
    plots = request_bars(reading.lanes)
    link(plots)
    lanes: Rows = [(4, [plot]) for plot in plots]
    figures = _figures(reading, "Samples", "Median", "p90", "p95", "p99", "Max")
    return [*lanes, (4, [_overlay(reading, OVERLAYS["percentiles"])]), (0, [figures])]


def _stall_hunt(reading: DemoReading) -> Rows:
    latency, flames = stall_hunt(reading.views)
    figures = _figures(reading, "Stalls", "Median", "p90", "p99", "Max")
    return [(3, [latency]), (4, [flames or _overlay(reading, OVERLAYS["percentiles"])]), (0, [figures])]


def _caching(reading: DemoReading) -> Rows:
    return [
        (2, [_bars(reading, "Throughput and latency", "Throughput", "Mean", "p99")]),
        (3, [_overlay(reading, OVERLAYS["percentiles"])]),
    ]


def _cache_proxy(reading: DemoReading) -> Rows:
    return [
        (3, [_bars(reading, "Throughput and latency", "Throughput", "Median", "p99")]),
        (4, [_of_last_run(reading, SPREAD["histogram"])]),
        (4, [_of_last_run(reading, OVER_TIME["hit_ratio"])]),
    ]


def _twins(reading: DemoReading) -> Rows:
    return [
        (0, [_figures(reading, "Samples", "Mean", "Median", "Deviation")]),
        (3, [_overlay(reading, OVERLAYS["histogram"])]),
        (2, [_overlay(reading, OVERLAYS["cdf"])]),
    ]


def _trend(reading: DemoReading) -> Rows:
    latency = _of_last_run(reading, OVER_TIME["latency"])
    latency.views.choose("Samples")
    latency.set_linear(True)
    return [(2, [_of_last_run(reading, SPREAD["histogram"])]), (3, [latency])]


def _blocking(reading: DemoReading) -> Rows:
    rate = demo_plots.by_users("Throughput by users", RATE, reading.views, MEASURES["Throughput"].of)
    wait = demo_plots.by_users(
        "p95 by users", LATENCY_LINEAR, reading.views, MEASURES["p95"].of, *limit_rules(["p95<1s"])
    )
    bars = _bars(reading, "Throughput and latency", "Throughput", "p95", alike=3)
    return [(4, [rate, wait]), (3, [bars])]


def _compression(reading: DemoReading) -> Rows:
    return [
        (1, [_bars(reading, "Throughput and size", "Throughput", "Bytes per reply")]),
        (1, [demo_plots.size_against_speed(reading.views)]),
    ]


def _engine_limit(reading: DemoReading) -> Rows:
    help = "Good replies each second, against the ramp."
    rate = demo_plots.plot_of("Throughput", demo_plots.against_target(reading.views), help)
    help = "The share of time that the worker had work to do. Near 100%, the engine is the limit."
    busy = demo_plots.plot_of("Engine busy", demo_plots.engine_busy(reading.views), help)
    link((rate, busy))
    return [(3, [rate]), (2, [busy])]


def _noise(reading: DemoReading) -> Rows:
    return [(1, [_overlay(reading, TRIALS)]), (0, [Figures(*figures_table(reading.sides))])]


_VIEWS: dict[str, Callable[[DemoReading], Rows]] = {
    "find-the-stall": _stall_hunt,
    "coordinated-omission": _omission,
    "stall": _omission,
    "caching": _caching,
    "cache-proxy": _cache_proxy,
    "same-statistics": _twins,
    "hidden-trend": _trend,
    "blocking-vs-async": _blocking,
    "compression": _compression,
    "engine-limit": _engine_limit,
    "noise": _noise,
}
