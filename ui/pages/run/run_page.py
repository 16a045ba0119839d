"""One run, whether live, saved or imported: its headline figures, findings and plots."""

from dataclasses import replace

import msgspec
from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from ....engine.analysis.run.selection import WHOLE, Selection
from ....engine.model.run.finding import Finding
from ....engine.model.run.records import TICK_S
from ....engine.model.run.run import Run
from ....engine.model.units import format_seconds
from ...plots.plot import link
from ...plots.time_plot import TimePlot
from ...runtime.background import Latest
from ...state.frame_pacer import FramePacer
from ...state.headline import HELP, headline
from ...state.run_view import Question, RunView, Span, read_run
from ...widgets.card import link_button
from ...widgets.findings_banner import FindingsBanner
from ...widgets.grid import GAP_PX, PlotGrid
from .histogram_plot import HistogramPlot
from .hit_ratio_plot import HitRatioPlot
from .latency_plot import LatencyPlot
from .percentile_plot import PercentilePlot
from .resource_plot import ResourcePlot
from .run_details import RunDetails
from .selection_bar import SelectionBar
from .throughput_plot import ThroughputPlot
from .tiles import Tiles

_BETWEEN_CARDS_MS = 12


class RunPage(QWidget):
    drawn = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.run: Run | None = None
        self.view: RunView | None = None
        self.selection = WHOLE
        self._baseline: Run | None = None
        self._zoom_s: Span | None = None
        self._work = Latest(self)
        self._pacer = FramePacer()
        self._next_frame = QTimer(self, singleShot=True)
        self._next_frame.timeout.connect(self._follow)
        self._undrawn: list[TimePlot | HistogramPlot | PercentilePlot | RunDetails] = []
        self._next_part = QTimer(self, singleShot=True, interval=_BETWEEN_CARDS_MS)
        self._next_part.timeout.connect(self._draw_parts)

        self.bar, self.tiles, self.banner = SelectionBar(), Tiles(HELP), FindingsBanner()
        self.skip_start = link_button("", self._leave_out_start)
        self.banner.row.insertWidget(1, self.skip_start)
        self.latency, self.throughput = LatencyPlot(), ThroughputPlot()
        self.hit_ratio, self.resources = HitRatioPlot(), ResourcePlot()
        self.histogram, self.percentiles, self.details = HistogramPlot(), PercentilePlot(), RunDetails()
        self._time_plots = (self.latency, self.throughput, self.hit_ratio, self.resources)
        spreads = (self.histogram, self.percentiles, self.details)
        self.grid = PlotGrid([self._time_plots, spreads], widths=(3, 2), heights=(7, 5, 5, 5))
        column = QVBoxLayout(self)
        column.setContentsMargins(GAP_PX, 6, GAP_PX, GAP_PX)
        column.setSpacing(GAP_PX - 1)
        for widget in (self.bar, self.tiles, self.banner):
            column.addWidget(widget)
        column.addWidget(self.grid, 1)

        link(self._time_plots)
        for plot in self._time_plots:
            plot.canvas.dragged.connect(self.select_time)
            plot.canvas.zoomed.connect(self._zoomed)
            plot.views.changed.connect(self.refresh)
        self.bar.picked.connect(self.select)
        self.bar.zoom_asked.connect(self._toggle_zoom)
        self._draw(None)

    @property
    def busy(self) -> bool:
        return self._work.busy or bool(self._undrawn)

    def show_run(self, run: Run | None) -> None:
        """Follows a live run until it ends. A newer copy of the run on show keeps its selection."""
        same = run and self.run and run.info.id == self.run.info.id
        self.run = run
        if not same:
            self.selection, self._zoom_s = WHOLE, None
            for plot in (*self._time_plots, self.histogram, self.percentiles):
                plot.canvas.zoom = None
        self.refresh()

    def set_baseline(self, run: Run | None) -> None:
        if run is not self._baseline:
            self._baseline = run
            self.refresh()

    def show_view(self, name: str) -> None:
        """By the name on its button, such as Heatmap, Samples or Send lag."""
        next(plot for plot in self._time_plots if name in plot.views.buttons).views.choose(name)

    def select(self, selection: Selection) -> None:
        self.selection = selection
        self.refresh()

    def select_time(self, from_s: float, to_s: float) -> None:
        from_s = round(max(from_s, 0.0), 1)
        to_s = round(max(to_s, from_s + TICK_S), 1)
        self.select(msgspec.structs.replace(self.selection, from_s=from_s, to_s=to_s, span=None))

    def refresh(self) -> None:
        self._next_frame.stop()
        if not self.run:
            self._work.cancel()
            self._draw(None)
            return
        shown = self.latency.views.current
        question = Question(self.run, self.selection, self._zoom_s, self._baseline)
        question = replace(question, heatmap=shown == "Heatmap", samples=shown == "Samples")
        self._work.run(lambda: read_run(question), self._draw, self._fail)

    def showEvent(self, event: QShowEvent) -> None:
        if self.view and self.view.live:
            self.refresh()

    def _follow(self) -> None:
        if self.isVisible() or (self.run and self.run.info.status != "running"):
            self.refresh()
        else:
            self._next_frame.start()

    def _draw(self, view: RunView | None) -> None:
        before, self.view = self.view, view
        following = bool(
            view and before and view.live and view.question == before.question and not self._undrawn
        )
        picked = view and (
            view.question.selection.from_s,
            view.question.selection.to_s,
            view.question.selection.span,
        )
        window_s = view.summary.window_s if view and picked != (None, None, None) else None
        self.grid.set_present(self.hit_ratio, bool(view and len(view.timeline.hit_ratio.time_s)))
        for plot in self._time_plots:
            plot.canvas.selected = window_s
        self.bar.show_view(view)
        self.tiles.set_readings(headline(view) if view else {})
        settled_s = view and not view.warming_up and view.summary.settled_s
        self.skip_start.setText(f"Leave out the first {format_seconds(settled_s or 0)}")
        self.skip_start.setVisible(bool(settled_s))
        if view:
            self.banner.set_findings(
                _findings(view), "Nothing stands out so far." if view.live else "Nothing stands out."
            )
        else:
            self.banner.set_findings((), "Start a run, or pick one from the library.")
        self._undrawn = list(self._time_plots)
        # Distributions change only when the tallies do, about once a second.
        if not (view and before and following and view.summary.requests == before.summary.requests):
            self._undrawn += [self.histogram, self.percentiles, self.details]
        self._draw_parts(1 if following else len(self._undrawn))

    def _draw_parts(self, count: int = 1) -> None:
        """A live frame is drawn a card at a time, so that the window answers in between."""
        parts, self._undrawn = self._undrawn[:count], self._undrawn[count:]
        for part in parts:
            part.show_view(self.view)
        if self._undrawn:
            self._next_part.start()
            return
        self._next_part.stop()
        if self.view and self.view.live and not self._work.busy:
            self._next_frame.start(round(1000 * self._pacer.pause_s()))
        self.drawn.emit()

    def _fail(self, why: str) -> None:
        self._draw(None)
        self.banner.set_findings([Finding("unreadable", "error", why)])

    def _zoomed(self, span: Span | None) -> None:
        self._zoom_s = span
        self.refresh()

    def _toggle_zoom(self) -> None:
        window_s = self.latency.canvas.selected
        wide = window_s and window_s[0] < window_s[1]
        self.latency.canvas.zoomed.emit(window_s if wide and not self._zoom_s else None)

    def _leave_out_start(self) -> None:
        if self.view:
            self.select(msgspec.structs.replace(self.selection, from_s=self.view.summary.settled_s))


def _findings(view: RunView) -> list[Finding]:
    """What went wrong with the run itself comes before what its figures show."""
    info, found = view.info, list[Finding]()
    if view.warming_up:
        return [Finding("warming_up", "info", "Warming up. The figures start afresh when that is over.")]
    if info.failure:
        found.append(Finding("failed", "error", f"The run failed: {info.failure}"))
    if not view.live and (unmet := [each.expression for each in view.summary.requirements if not each.met]):
        found.append(Finding("requirement", "error", f"Not met: {', '.join(unmet)}."))
    found += view.summary.findings
    if info.source != "loadlens" and info.note:
        found.append(Finding("imported", "info", info.note))
    return found
