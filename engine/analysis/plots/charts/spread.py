"""How one run's response times are spread: the modes that an average would hide, and the tail."""

import numpy as np

from ....model.units import format_ms, format_share
from ...run.distributions import Curve
from ...run.patterns import notable_modes
from ...run.server_timing import REST, REST_AT_LEAST, WHOLE_RESPONSE
from ..chart import Chart, ChartKind
from ..colours import Colour
from ..marks import Dots, Line, Mark, Note, Rule, Shade
from ..run_view import RunView
from ..scales import LATENCY, PERCENTILE, SHARE
from .limits import requirement_rules

_AVERAGES = "averages"


def _histogram(view: RunView) -> Chart:
    marks = _bars(view) if len(view.bars.shares) else []
    return Chart(LATENCY, SHARE, marks, empty="A summary has no histogram." if view.info.reported else "")


def _bars(view: RunView) -> list[Mark]:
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


def _percentiles(view: RunView) -> Chart:
    marks: list[Mark] = []
    if view.baseline:
        marks += curve_marks("baseline", view.baseline.trials.curve, "faint", 1.2)
    for name, curve, colour in zip(("hits", "misses"), view.cache_curves or (), (2, 1), strict=False):
        marks += curve_marks(name, curve, colour, 1.2)
    marks += curve_marks("service", view.service, 3, 1.4) + curve_marks("response", view.response, 0)
    return Chart(PERCENTILE, LATENCY, marks + requirement_rules(view, "y"))


def _has_timings(view: RunView) -> bool:
    return bool(view.timing_curves)


def _server_timing(view: RunView) -> Chart:
    fixed: dict[str, Colour] = {REST: "muted", REST_AT_LEAST: "muted", WHOLE_RESPONSE: 0}
    marks = [
        mark
        for place, (name, curve) in enumerate(view.timing_curves.items())
        for mark in curve_marks(name, curve, fixed.get(name, place + 1), 1.9 if name in fixed else 1.4)
    ]
    return Chart(PERCENTILE, LATENCY, marks, empty="No reply had a Server-Timing header.")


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


# From the top down, on the Run page and in the report.
SPREAD: dict[str, ChartKind[RunView]] = {
    "histogram": ChartKind(
        "Histogram",
        _histogram,
        about="The share of requests at each response time, on a logarithmic axis. Each peak is named with its "
        "share.",
        hint="Click “averages” to draw the median, the mean and the standard deviation.",
        empty="The spread of response times appears here.",
        hidden=(_AVERAGES,),
    ),
    "percentiles": ChartKind(
        "Percentiles",
        {"Response": _percentiles, "Server-Timing": _server_timing},
        about="Response time counts from when a request was due, and service time from when it was sent: a gap "
        "between them is time spent waiting to be sent. A dotted line rests on fewer than ten requests.",
        empty="The tail of the latencies appears here.",
        offers={"Response": _has_timings, "Server-Timing": _has_timings},
        captions={
            "Server-Timing": "The largest entries of the Server-Timing header, beside the response time and the part of it that they leave unexplained."
        },
        reported=("", "Server-Timing"),
    ),
}
