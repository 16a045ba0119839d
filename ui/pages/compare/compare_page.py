"""Runs, or sets of trials, against the first of them: overlaid or side by side, above their figures."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QSplitter, QStackedWidget, QVBoxLayout, QWidget

from ....engine.analysis.briefings import comparison_briefing
from ....engine.analysis.compare.comparison import Comparison
from ....engine.analysis.plots.charts.overlays import OVERLAYS
from ....engine.analysis.plots.marks import Key
from ....engine.analysis.plots.search_sides import SearchedSide, only_as_searches, read_searches
from ....engine.analysis.plots.sides import Group, Side, read_sides
from ....engine.analysis.run.selection import WHOLE, Selection
from ....engine.formats.exports.markdown import comparison_markdown
from ....engine.model.run.records import TICK_S
from ....engine.model.units import format_seconds
from ....engine.store.library import Entry
from ...plots.legend import Legend
from ...plots.plot import Plot, link
from ...runtime.background import Latest
from ...widgets.card import CopyLink, ViewSwitch, link_button
from ...widgets.controls import plain_label
from ...widgets.findings_banner import FindingsBanner
from ...widgets.grid import GAP_PX, PlotGrid
from ...widgets.picker import Picker
from .compare_tables import CompareTables
from .compared_searches import ComparedSearches
from .difference_view import DifferenceView, candidates
from .side_by_side import SideBySide

_OVERVIEW, _PROFILE = "overview", "Profile"
_VIEWS = [(_OVERVIEW, "All plots"), *((key, kind.title) for key, kind in OVERLAYS.items())]
_ALONE = "Tick another run to compare it with this one."
_EMPTY = "Tick runs in the library to lay them over each other.\nThe first one is the baseline."
_MOST_IN_TWO_ROWS = 3  # runs, side by side


class ComparePage(QWidget):
    more_trials = Signal(object, int)  # the sets of trials, and how many to add to each

    def __init__(self) -> None:
        super().__init__()
        self.sides: list[Side] = []
        self.selection = WHOLE
        self.request: str | None = None  # by its name, as each run numbers its own
        self._groups: Sequence[Group] = ()
        self._library: Sequence[Entry] = ()
        self._work = Latest(self)

        self.legend = Legend(1.0)
        self.reset = link_button("", lambda: self.select(WHOLE))
        self.arrangement = ViewSwitch(("Overlay", "Side by side", _PROFILE))
        self.shown = Picker("Plots to show")
        self.shown.set_choices(_VIEWS, None)
        self.requests = Picker("The request that the plots and figures cover")
        self.banner = FindingsBanner()
        self.plots = plots = {name: Plot(kind) for name, kind in OVERLAYS.items()}
        in_order = list(plots.values())
        self.grid = PlotGrid([in_order[n : n + 2] for n in range(0, len(plots), 2)], (6, *[5] * len(plots)))
        self.apart, self.difference = SideBySide(), DifferenceView()
        self.searches: ComparedSearches | None = None  # built when first needed
        self.tables = CompareTables()
        self.offer = link_button("", self._ask_for_trials)
        self.copy = CopyLink(self._markdown)
        self.tables.header.addWidget(self.offer)
        self.tables.header.addWidget(self.copy)
        self.empty = plain_label(_EMPTY, "quiet", wrap=True)
        self.empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._lay_out()

        link([plots["latency"], plots["throughput"]])
        link([plots["percentiles"], plots["ratio"]])
        for kind, plot in plots.items():
            plot.keyed, plot.legend.hidden = False, self.legend.hidden
            self.legend.toggled.connect(plot.redraw)
            plot.enlarge_asked.connect(self._name_enlarged)
            if kind in ("latency", "throughput"):
                plot.canvas.selectable = True
                plot.canvas.dragged.connect(self.select_time)
        self.arrangement.changed.connect(self._arrange)
        self.shown.activated.connect(self._arrange)
        self.requests.activated.connect(lambda: self.pick_request(self.requests.value))
        self.tables.request_clicked.connect(
            lambda name: self.pick_request(None if name == self.request else name)
        )
        self._draw([])

    def _lay_out(self) -> None:
        top = QHBoxLayout()
        top.setContentsMargins(2, 0, 0, 0)
        top.addWidget(self.legend, 1)
        for widget in (self.reset, self.arrangement, self.requests, self.shown):
            top.addWidget(widget, 0, Qt.AlignmentFlag.AlignTop)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.grid)
        self._stack.addWidget(self.apart)
        self._stack.addWidget(self.difference)
        self.splitter = QSplitter(Qt.Orientation.Vertical, handleWidth=GAP_PX, childrenCollapsible=False)
        self.splitter.addWidget(self._stack)
        self.splitter.addWidget(self.tables)
        self.splitter.setStretchFactor(0, 1)
        self.splitter.splitterMoved.connect(lambda: setattr(self, "_fit_tables", False))
        self._fit_tables = True  # until the user has moved the divider
        self._content = QWidget()
        column = QVBoxLayout(self._content)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(GAP_PX - 1)
        column.addLayout(top)
        column.addWidget(self.banner)
        column.addWidget(self.splitter, 1)
        self._whole = whole = QVBoxLayout(self)
        whole.setContentsMargins(GAP_PX, 6, GAP_PX, GAP_PX)
        whole.addWidget(self.empty)
        whole.addWidget(self._content)

    @property
    def busy(self) -> bool:
        return self._work.busy or self.difference.card.busy

    def set_runs(self, groups: Sequence[Group]) -> None:
        """Each group is a colour and its trials. The others are compared with the first."""
        before = _ids(self._groups)
        self._groups = [(colour, list(runs)) for colour, runs in groups if runs]
        # A run that was renamed, or has just ended, is still the same run.
        if _ids(self._groups) != before:
            self.selection, self.request = WHOLE, None
        self.select(self.selection)

    def set_library(self, entries: Sequence[Entry]) -> None:
        """Where to look for repeats of the baseline and further probes, from the next `set_runs` on."""
        self._library = entries

    def select(self, selection: Selection) -> None:
        self.selection, groups, library = selection, self._groups, self._library
        if only_as_searches(groups):
            self._work.run(lambda: read_searches(groups, library), self._draw_searches, self._fail)
        elif groups:
            request = self.request
            self._work.run(
                lambda: read_sides(groups, selection, library, request=request), self._draw, self._fail
            )
        else:
            self._work.cancel()
            self._draw([])

    def pick_request(self, name: str | None) -> None:
        self.request = name
        if name is not None and self.arrangement.current == _PROFILE:
            self.arrangement.choose("Overlay")
        self.select(self.selection)

    def select_time(self, from_s: float, to_s: float) -> None:
        from_s = round(max(from_s, 0.0), 1)
        self.select(Selection(from_s=from_s, to_s=round(max(to_s, from_s + TICK_S), 1)))

    def _draw_searches(self, sides: list[SearchedSide]) -> None:
        self._draw([])
        if not self.searches:
            self.searches = ComparedSearches()
            self._whole.addWidget(self.searches)
        self.empty.hide()
        self.searches.show()
        self.searches.show_sides(sides)

    def _draw(self, sides: list[Side]) -> None:
        if self.searches:
            self.searches.hide()
        if others := [side.name for side in sides] != [side.name for side in self.sides]:
            self.legend.hidden.clear()
            for plot in self.plots.values():
                plot.canvas.zoom = None
        self.sides = sides
        self.empty.setText(_EMPTY)
        self.empty.setVisible(not sides)
        self._content.setVisible(bool(sides))
        self.legend.set_keys([Key(side.name, side.colour) for side in sides])
        from_s, to_s = self.selection.from_s, self.selection.to_s
        window_s = None if from_s is None or to_s is None else (from_s, to_s)
        self.reset.setText(f"{self._window_text()}: show all")
        self.reset.setVisible(bool(window_s))
        for plot in self.plots.values():
            plot.canvas.select(window_s if plot.canvas.selectable else None)
            plot.show_data(sides or None)
        names = dict.fromkeys(name for side in sides for name in side.runs[0].info.request_names if name)
        choices = [(name, name) for name in names] if len(names) > 1 else []
        self.requests.set_choices([(None, "All requests"), *choices], self.request)
        self.tables.show_sides(sides, self.request, first_look=others)
        briefing = comparison_briefing(self._comparisons(), sides[0].report) if sides else ()
        self.banner.set_findings(briefing, _ALONE)
        count = self._trials_wanted()
        self.offer.setText(f"Run {count} more trial{'s' * (count != 1)} of each")
        self.offer.setVisible(count > 0)
        self.copy.setVisible(len(sides) > 1)
        self._arrange()
        if self._fit_tables and sides:
            wanted = self.tables.table.full_height() + self.tables.header.sizeHint().height() + 12
            height = min(max(wanted, 110), max(self.height() // 3, 190))
            self.splitter.setSizes([max(self.splitter.height() - height - GAP_PX, 1), height])

    def _fail(self, why: str) -> None:
        self._draw([])
        self.empty.setText(why)

    def _arrange(self) -> None:
        profiled = bool(candidates(self.sides))
        if self.arrangement.current == _PROFILE and self.sides and not profiled:
            self.arrangement.choose("Overlay")
        self.arrangement.offer(_PROFILE, profiled)
        self.shown.setEnabled(self.arrangement.current != _PROFILE)
        if self.arrangement.current == _PROFILE and self.request is not None:
            self.request = None  # a stack does not say which request it served
            self.select(self.selection)
            return
        if self.arrangement.current == _PROFILE:
            self.difference.show_sides(self.sides, self.selection)
            self._stack.setCurrentWidget(self.difference)
            return
        view, apart = self.shown.value, self.arrangement.current != "Overlay"
        self.grid.enlarge(self.plots.get(view))
        if apart and self.sides:
            overview = ["latency", "histogram"] if len(self.sides) <= _MOST_IN_TWO_ROWS else ["latency"]
            self.apart.show_sides(self.sides, overview if view == _OVERVIEW else [view])
        self._stack.setCurrentWidget(self.apart if apart else self.grid)

    def _name_enlarged(self) -> None:
        self.shown.setCurrentIndex([None, *self.plots.values()].index(self.grid.enlarged))

    def _comparisons(self) -> list[Comparison]:
        return [side.of_mix for side in self.sides if side.of_mix]

    def _markdown(self) -> str:
        """A reader must not take a part of the runs for the whole."""
        part = f"Only {self._window_text()} of each run.\n\n" * (self.selection != WHOLE)
        return part + comparison_markdown(self._comparisons())

    def _window_text(self) -> str:
        return " to ".join(format_seconds(at_s or 0) for at_s in (self.selection.from_s, self.selection.to_s))

    def _trials_wanted(self) -> int:
        """None are offered unless every run can be made again."""
        if not all(side.runs[0].info.scenario for side in self.sides):
            return 0
        return max((each.more_trials or 0 for each in self._comparisons()), default=0)

    def _ask_for_trials(self) -> None:
        self.more_trials.emit([list(side.runs) for side in self.sides], self._trials_wanted())


def _ids(groups: Sequence[Group]) -> set[str]:
    return {run.info.id for _, runs in groups for run in runs}
