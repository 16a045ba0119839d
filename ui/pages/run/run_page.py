"""One run, whether live, saved or imported: its headline figures, findings and plots."""

from dataclasses import replace

import msgspec
from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from ....engine.analysis.plots.charts.over_time import OVER_TIME
from ....engine.analysis.plots.charts.spread import SPREAD
from ....engine.analysis.plots.frame import extents
from ....engine.analysis.plots.run_view import Question, RunView, read_run
from ....engine.analysis.plots.scales import Range
from ....engine.analysis.run.selection import WHOLE, Selection
from ....engine.analysis.run.stalls.effects import stored_window
from ....engine.analysis.run.stalls.stall import stall_near
from ....engine.model.run.records import TICK_S
from ....engine.model.run.run import Run
from ....engine.model.units import format_seconds
from ...look import theme
from ...plots.plot import Plot, link
from ...runtime.background import Latest
from ...state.evidence import EVIDENCE, Exhibit
from ...state.headline import HELP, headline
from ...widgets.card import Card, link_button, view_button
from ...widgets.findings_banner import FindingsBanner
from ...widgets.grid import GAP_PX, PlotGrid
from .live_feed import LiveFeed
from .profile_view import ProfileView
from .run_details import RunDetails
from .selection_bar import SelectionBar
from .tiles import Tiles

_LEAST_HEIGHTS_PX, _LEAST_HEIGHT_PX = {"latency": 90, "histogram": 80}, 48
_FOUR_ROWS_PX = 540  # with less, the hit ratio and the machine take turns in one card's room


class RunPage(QWidget):
    drawn = Signal()  # new figures, which a live run has about once a second

    def __init__(self) -> None:
        super().__init__()
        self.run: Run | None = None
        self.view: RunView | None = None
        self.selection = WHOLE
        self._baseline: Run | None = None
        self._zoom_s: Range | None = None
        self._work = Latest(self)
        self._feed = LiveFeed(self)
        self._feed.grew.connect(self._draw_timeline)
        self._feed.summed.connect(self._draw)
        self._feed.failed.connect(self._fail)

        self.bar, self.tiles, self.banner = SelectionBar(), Tiles(HELP), FindingsBanner()
        self.skip_start = link_button("", self._leave_out_start)
        self.bar.row.insertWidget(self.bar.row.indexOf(self.bar.zoom), self.skip_start)
        self.banner.list.followed.connect(self._show_evidence)
        self.plots = {
            name: Plot(kind, _LEAST_HEIGHTS_PX.get(name, _LEAST_HEIGHT_PX))
            for name, kind in (OVER_TIME | SPREAD).items()
        }
        self.details = RunDetails()
        self._time_plots, spreads = ([self.plots[name] for name in kinds] for kinds in (OVER_TIME, SPREAD))
        self._turn = "hit_ratio"
        self.turn_to = {"machine": view_button("Machine"), "hit_ratio": view_button("Cache")}
        for (name, button), other in zip(self.turn_to.items(), reversed(self.turn_to), strict=True):
            button.setCheckable(False)
            button.clicked.connect(lambda _=False, name=name: self._bring_up(name))
            self.plots[other].header.insertWidget(self.plots[other].header.count() - 1, button)
        self.profile = ProfileView(self.plots["machine"], self.plots["hit_ratio"])
        (latency, *lower), (histogram, *others) = self._time_plots, [*spreads, self.details]
        self._under_profile = [*lower, *others]
        columns = [latency, self.profile.card, *lower], [histogram, self.profile.card.functions, *others]
        self.grid = PlotGrid(columns, (3, 2), (7, 11, *[5] * len(self.plots)))
        column = QVBoxLayout(self)
        column.setContentsMargins(GAP_PX, 6, GAP_PX, GAP_PX)
        column.setSpacing(GAP_PX - 1)
        for widget in (self.bar, self.tiles, self.banner):
            column.addWidget(widget)
        column.addWidget(self.grid, 1)

        link(self._time_plots)
        for plot in self._time_plots:
            plot.canvas.selectable = True
            plot.canvas.dragged.connect(self.select_time)
            plot.canvas.zoomed.connect(self._zoomed)
            plot.clicked.connect(self._select_stall)
        self.plots["latency"].views.changed.connect(self.refresh)
        self.profile.switched.connect(self._switch)
        self.grid.resized.connect(self._place_cards)
        self.bar.picked.connect(self.select)
        self.bar.zoom_asked.connect(self._toggle_zoom)
        self._draw(None)

    @property
    def busy(self) -> bool:
        return self._work.busy or self.profile.card.busy

    def show_run(self, run: Run | None) -> None:
        """Follows a live run until it ends. A newer copy of the run on show keeps its selection."""
        same = run and self.run and run.info.id == self.run.info.id
        self.run = run
        if not same:
            self.selection, self._zoom_s = WHOLE, None
            self.profile.card.reset()
            self.banner.unfold(False)
            for plot in self.plots.values():
                plot.canvas.zoom = None
        self.refresh()

    def set_baseline(self, run: Run | None) -> None:
        if run is not self._baseline:
            self._baseline = run
            self.refresh()

    def select(self, selection: Selection) -> None:
        self.selection = selection
        self.refresh()

    def select_time(self, from_s: float, to_s: float) -> None:
        from_s = round(max(from_s, 0.0), 1)
        to_s = round(max(to_s, from_s + TICK_S), 1)
        self.select(msgspec.structs.replace(self.selection, from_s=from_s, to_s=to_s, span=None))

    def refresh(self) -> None:
        self._feed.follow(None)
        if not self.run:
            self._work.cancel()
            self._draw(None)
            return
        shown = self.plots["latency"].views.current
        question = Question(self.run, self.selection, self._zoom_s, self._baseline)
        question = replace(question, heatmap=shown == "Heatmap", samples=shown == "Samples")
        before = self.view
        self.profile.follow(self.run, self.selection)  # by itself, so that it need not wait for the figures
        self._work.run(lambda: read_run(question, before), self._begin, self._fail)

    def showEvent(self, event: QShowEvent) -> None:
        self._feed.watched = True

    def hideEvent(self, event: QHideEvent) -> None:
        """Also when the window is minimised."""
        self._feed.watched = False

    def _begin(self, view: RunView | None) -> None:
        self._feed.follow(view)
        self._draw(view)

    def _draw_timeline(self, view: RunView) -> None:
        self.view = view
        for plot in self._time_plots:
            if plot.isVisible():  # the others catch up with the next figures
                plot.show_data(view)

    def _draw(self, view: RunView | None) -> None:
        self.view = view
        for plot in self.plots.values():
            plot.show_data(view)
        self.profile.follow(view and view.question.run, self.selection)
        self._place_cards()
        picked = view and (
            view.question.selection.from_s,
            view.question.selection.to_s,
            view.question.selection.span,
        )
        window_s = view.summary.window_s if view and picked != (None, None, None) else None
        for plot in self._time_plots:
            plot.canvas.select(window_s)
        self.bar.show_view(view)
        self.details.show_view(view)
        self.tiles.set_readings(headline(view))
        settled_s = view and not view.warming_up and view.summary.settled_s
        self.skip_start.setText(f"Leave out the first {format_seconds(settled_s or 0)}")
        self.skip_start.setVisible(bool(settled_s))
        if view:
            self.banner.list.evidence = {
                code: each.about for code, each in EVIDENCE.items() if self._shows(each)
            }
            calm = "Nothing stands out so far." if view.live else "Nothing stands out."
            self.banner.set_findings(view.briefing, calm, steady=view.live)
        else:
            self.banner.set_findings((), "Start a run, or pick one from the library.")
        self.drawn.emit()

    def _place_cards(self) -> None:
        """The profile takes the room of all but the first row."""
        flames = (self.profile.card, self.profile.card.functions)
        absent = set[Card](self._under_profile if self.profile.shown else flames)
        absent |= {plot for plot in self.plots.values() if plot.kind.optional and not extents(plot.chart)[0]}
        in_turn = self.plots["hit_ratio"] not in absent and self.grid.height() < _FOUR_ROWS_PX * theme.scale()
        for name, button in self.turn_to.items():
            button.setVisible(in_turn)
            if in_turn and name != self._turn:
                absent.add(self.plots[name])
        for card in sorted(
            (*self.plots.values(), self.details, *flames), key=lambda card: card not in absent
        ):
            self.grid.set_present(card, card not in absent)

    def _card(self, name: str) -> Card:
        return self.plots.get(name, self.details)

    def _bring_up(self, name: str) -> None:
        """From behind the profile, an enlarged card, or the one with which it takes turns."""
        if name in self.turn_to:
            self._turn = name
        if self.profile.shown and self._card(name) in self._under_profile:
            self.profile.put_away()
        if self.grid.enlarged not in (None, self._card(name)):
            self.grid.enlarge(None)
        self._switch()

    def _topic(self, evidence: Exhibit) -> str:
        return evidence.view if evidence.view in self.details.topics else evidence.otherwise

    def _shows(self, evidence: Exhibit) -> bool:
        if evidence.card == "details":
            return self._topic(evidence) in self.details.topics
        return bool(self.view and not self.view.info.reported and extents(self.plots[evidence.card].chart)[0])

    def _show_evidence(self, code: str) -> None:
        evidence = EVIDENCE[code]
        self.banner.unfold(False)
        if evidence.card == "details":
            self.details.topic.pick(self._topic(evidence))
        elif evidence.view:
            self.plots[evidence.card].views.choose(evidence.view)
        self._bring_up(evidence.card)
        self._card(evidence.card).point_out()
        if code == "stalls" and self.view and (figures := self.view.summary.stalls):
            start_s, end_s = min(
                figures.windows_s, key=lambda each: abs(each[1] - each[0] - figures.duration_ms / 1000)
            )
            self.profile.bring_up()
            self._select_stall((start_s + end_s) / 2)

    def _switch(self) -> None:
        if self.view:
            self._draw(self.view)

    def _select_stall(self, at_s: float) -> None:
        if self.view and (stall := stall_near(self.view.stalls, at_s, self.plots["latency"].canvas.reach)):
            self.select_time(*stored_window(self.view.info, stall))

    def _fail(self, why: str) -> None:
        self._draw(None)
        self.banner.set_findings((), why, "error")

    def _zoomed(self, span: Range | None) -> None:
        self._zoom_s = span
        self.refresh()

    def _toggle_zoom(self) -> None:
        window_s = self.plots["latency"].canvas.selected
        wide = window_s and window_s[0] < window_s[1]
        self.plots["latency"].canvas.zoomed.emit(window_s if wide and not self._zoom_s else None)

    def _leave_out_start(self) -> None:
        if self.view:
            self.select(msgspec.structs.replace(self.selection, from_s=self.view.summary.settled_s))
