"""The base of the plots that share a run's time axis."""

from collections.abc import Sequence

from ...engine.model.run.run import RunInfo
from ..state.run_view import RunView
from .marks import Mark, Rule, Shade
from .plot import Plot
from .scales import SECONDS, Scale


class TimePlot(Plot):
    """Shows the warm-up, stages, markers and stalls behind its own marks. Only the top plot names them."""

    names_events = False

    def __init__(self, title: str, y: Scale, empty: str, help: str, views: Sequence[str] = ()) -> None:
        super().__init__(title, SECONDS, y, empty, help, views)
        self._empty = empty
        self.canvas.selectable = True

    def marks_of(self, view: RunView) -> list[Mark]:
        raise NotImplementedError

    def show_view(self, view: RunView | None) -> None:
        self.canvas.empty = self._empty
        if not view:
            self.draw([])
            return
        if not view.live:
            self.canvas.empty = (
                "A summary has no data over time." if view.info.reported else "Not in this run."
            )
        self.canvas.x_reach = (0.0, view.axis_end_s)
        self.draw([*event_marks(view.info, self.names_events), *self.marks_of(view)])


def event_marks(info: RunInfo, named: bool) -> list[Mark]:
    stages = [span for span in info.spans if not span.warmup]
    marks: list[Mark] = [Shade(0, info.warmup_s, "warm-up" * named)] if info.warmup_s else []
    marks += [Rule("x", marker.at_s, marker.text * named, "text") for marker in info.markers]
    if len(stages) > 1:
        marks += [Rule("x", stage.start_s, stage.name * named, stroke="dot") for stage in stages]
    longest = max(info.stalls, key=lambda stall: stall.duration_s, default=None)
    for stall in info.stalls:
        label = "engine paused" * (named and stall is longest)
        marks.append(Shade(stall.start_s, stall.start_s + stall.duration_s, label, "warning"))
    return marks
