"""Latency at each percentile, with the tail spread out."""

from ....engine.analysis.run.distributions import Curve
from ...look.theme import Colour
from ...plots.marks import Dots, Line, Mark
from ...plots.plot import Plot
from ...plots.scales import LATENCY, PERCENTILE
from ...state.run_view import RunView
from .latency_plot import requirement_rules

_HELP = (
    "Response time counts from when a request was due, and service time from when it was sent: a gap between "
    "them is time spent waiting to be sent. A dotted line rests on fewer than ten requests."
)


class PercentilePlot(Plot):
    def __init__(self) -> None:
        super().__init__("Percentiles", PERCENTILE, LATENCY, "The tail of the latencies appears here.", _HELP)

    def show_view(self, view: RunView | None) -> None:
        if not view:
            self.draw([])
            return
        marks: list[Mark] = []
        if view.baseline:
            marks += curve_marks("baseline", view.baseline.trials.curve, "faint", 1.2)
        for name, curve, colour in zip(("hits", "misses"), view.cache_curves or (), (2, 1), strict=False):
            marks += curve_marks(name, curve, colour, 1.2)
        marks += curve_marks("service", view.service, 3, 1.4) + curve_marks("response", view.response, 0)
        self.draw(marks + requirement_rules(view, "y"))


def curve_marks(name: str, curve: Curve, colour: Colour, width: float = 1.9) -> list[Mark]:
    """Dotted where it rests on too few samples. The points of a summary are never joined."""
    if not len(curve.percent):
        return []
    if curve.points:
        return [Dots(name, curve.percent, curve.ms, colour)]
    steady = max(int((curve.percent <= curve.steady_percent).sum()), 1)
    return [
        Line(name, curve.percent[:steady], curve.ms[:steady], colour, width=width),
        Line(name, curve.percent[steady - 1 :], curve.ms[steady - 1 :], colour, width=width, stroke="dot"),
    ]
