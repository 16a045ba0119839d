"""How response times are spread, with the modes that an average would hide."""

import numpy as np

from ....engine.analysis.run.patterns import notable_modes
from ....engine.model.units import format_ms, format_share
from ...plots.marks import Line, Mark, Note, Rule, Shade
from ...plots.plot import Plot
from ...plots.scales import LATENCY, SHARE
from ...state.run_view import RunView
from .latency_plot import requirement_rules

_HELP = (
    "The share of requests at each response time, on a logarithmic axis. Each peak is named with its share. "
    "Click “averages” to draw the median, the mean and the standard deviation."
)
_AVERAGES = "averages"
_EMPTY = "The spread of response times appears here."


class HistogramPlot(Plot):
    least_height_px = 110

    def __init__(self) -> None:
        super().__init__("Histogram", LATENCY, SHARE, _EMPTY, _HELP)
        self.legend.hidden = {_AVERAGES}

    def show_view(self, view: RunView | None) -> None:
        summary_only = view and view.info.reported
        self.canvas.empty = "A summary has no histogram." if summary_only else _EMPTY
        self.draw(_marks(view) if view and len(view.bars.shares) else [])


def _marks(view: RunView) -> list[Mark]:
    bars, response, marks = view.bars, view.summary.response_ms, list[Mark]()
    if (before := view.baseline_bars) and len(before.shares):
        marks.append(
            Line("baseline", before.edges_ms, before.shares, "faint", width=1, opacity=0.6, fill=0.14)
        )
    if view.cache_bars:
        for name, part, colour in zip(("hits", "misses"), view.cache_bars, (2, 1), strict=True):
            marks.append(
                Line(name, part.edges_ms, part.counts / bars.counts.sum(), colour, width=1.3, fill=0.35)
            )
    else:
        marks.append(Line("requests", bars.edges_ms, bars.shares, width=1.3, fill=0.3))
    modes = notable_modes(view.summary.modes)
    for mode in modes:
        index = int(np.searchsorted(bars.edges_ms, mode.center_ms))
        top = float(bars.shares[max(index - 4, 0) : index + 3].max(initial=0))
        share = f"{format_share(round(mode.share, 2) or mode.share)} near " if len(modes) > 1 else ""
        marks.append(Note(mode.center_ms, top, share + format_ms(mode.center_ms)))
    if response.p50 and response.mean and response.stdev is not None:
        low = max(response.mean - response.stdev, float(bars.edges_ms[0]))
        marks += [
            Rule("x", response.p50, f"median {format_ms(response.p50)}", "text", name=_AVERAGES),
            Rule("x", response.mean, f"mean {format_ms(response.mean)}", 3, name=_AVERAGES),
            Shade(low, response.mean + response.stdev, f"±{format_ms(response.stdev)}", 3, name=_AVERAGES),
        ]
    return marks + requirement_rules(view, "x")
