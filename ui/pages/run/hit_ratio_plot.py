"""The share of replies that came from a cache."""

from ...plots.marks import Line, Mark
from ...plots.scales import WHOLE_SHARE
from ...plots.time_plot import TimePlot
from ...state.run_view import RunView


class HitRatioPlot(TimePlot):
    def __init__(self) -> None:
        help = "The share of replies whose headers say that they came from a cache."
        super().__init__("Cache hit ratio", WHOLE_SHARE, "Appears when replies carry a cache header.", help)

    def marks_of(self, view: RunView) -> list[Mark]:
        return [
            Line(
                "hits", view.timeline.hit_ratio.time_s, view.timeline.hit_ratio.ratio, 2, width=1.9, fill=0.1
            )
        ]
