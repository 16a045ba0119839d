"""Latency over time: percentiles, a heatmap, or single requests."""

from typing import Literal

import numpy as np

from ....engine.model.units import format_ms
from ...look.theme import Colour
from ...plots.marks import Cells, Dots, Line, Mark, Note, Rule
from ...plots.scales import LATENCY
from ...plots.time_plot import TimePlot
from ...state.run_view import RunView

_HELP = (
    "Response time, by when each request was due. Drag across a stretch of time to get the figures for it "
    "alone. Ctrl with the wheel zooms; a double click zooms out."
)
_LEAST_PENDING_MS = 100  # anything younger shows in the percentiles within a tick


class LatencyPlot(TimePlot):
    names_events = True
    least_height_px = 125

    def __init__(self) -> None:
        empty = "Latency percentiles appear here while a run goes on."
        super().__init__("Latency", LATENCY, empty, _HELP, ("Lines", "Heatmap", "Samples"))

    def marks_of(self, view: RunView) -> list[Mark]:
        if view.heatmap:
            marks: list[Mark] = [
                Cells("requests", view.heatmap.edges_s, view.heatmap.edges_ms, view.heatmap.counts)
            ]
        elif view.samples:
            marks = [*_samples(view), *_trend(view)]
        else:
            marks = [*_percentiles(view), *(_trend(view) if view.trend and view.trend.drifting else ())]
        pending = view.timeline.pending
        # Only a wait that still goes on: one that has ended shows in the percentiles.
        waiting = np.logical_and.accumulate(pending.oldest_ms[::-1] >= _LEAST_PENDING_MS)[::-1]
        if view.live and waiting.any():
            marks.append(
                Line("oldest pending", pending.time_s[waiting], pending.oldest_ms[waiting], 3, width=2)
            )
        if view.summary.settled_s:
            marks.append(Rule("x", view.summary.settled_s, "settled", "warning"))
        return marks + requirement_rules(view, "y")


def requirement_rules(view: RunView, axis: Literal["x", "y"]) -> list[Mark]:
    """The limits on latency, red where they are not met."""
    return [
        Rule(
            axis,
            each.limit,
            each.expression,
            "good" if result.met else "failure",
            in_view=True,
        )
        for each, result in zip(view.requirements, view.summary.requirements, strict=True)
        if each.is_latency and each.limit > 0
    ]


def _percentiles(view: RunView) -> list[Mark]:
    latency, marks = view.timeline.latency, list[Mark]()
    if view.baseline and len((before := view.baseline.timeline.latency).time_s):
        shared = before.time_s <= view.axis_end_s
        marks += [
            Line("baseline", before.time_s[shared], values[shared], colour, width=1.2, opacity=0.3)
            for values, colour in ((before.p50_ms, 0), (before.p99_ms, 1))
        ]
    marks += [
        Line("max", latency.time_s, latency.max_ms, "faint", width=1, opacity=0.7),
        Line("p99", latency.time_s, latency.p99_ms, 1, width=1.4),
        Line("p90", latency.time_s, latency.p90_ms, 2, width=1.4),
        Line("p50", latency.time_s, latency.p50_ms, 0, width=1.9),
    ]
    if view.trend and len(view.trend.spike_x):
        x, y = view.trend.spike_x, view.trend.spike_y
        episodes = np.split(np.arange(len(x)), np.flatnonzero(np.diff(x) > view.axis_end_s / 50) + 1)
        peaks = [episode[y[episode].argmax()] for episode in episodes]
        marks.append(Dots("spike", x[peaks], y[peaks], "text", hollow=True, read_out=False))
    return marks


def _samples(view: RunView) -> list[Mark]:
    assert view.samples
    found = view.samples
    few = len(found.time_s) < 500
    kinds: tuple[tuple[str, np.ndarray, Colour], ...] = (
        ("request", ~found.failed & ~found.stalled, 0),
        ("engine paused", ~found.failed & found.stalled, "warning"),
        ("failed", found.failed, "failure"),
    )
    size, opacity = (4.5, 0.8) if few else (3.2, 0.5)
    return [
        Dots(name, found.time_s[which], found.response_ms[which], colour, size=size, opacity=opacity)
        for name, which, colour in kinds
        if which.any()
    ]


def _trend(view: RunView) -> list[Mark]:
    if not (view.trend and view.summary.window_s):
        return []
    slope, intercept = view.trend.slope, view.trend.intercept
    time_s = np.linspace(*view.summary.window_s, 41)  # a straight line bends on a log axis
    line_ms = intercept + slope * time_s
    lowest_ms = np.nanmin(view.timeline.latency.p50_ms, initial=np.inf)
    line_ms[line_ms < lowest_ms / 2] = np.nan
    label = f"{format_ms(intercept)} {'−' if slope < 0 else '+'} {format_ms(abs(slope))} each second"
    label = f"{'trend' if view.trend.drifting else 'no clear drift'}: {label}"
    note = Note(time_s[20], None, label, name="trend")
    return [Line("trend", time_s, line_ms, "text", stroke="dash", width=1.3), note]
