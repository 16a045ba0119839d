"""One bar for each request of a run. Those that a closed loop never sent are outlines."""

from collections.abc import Sequence

import numpy as np

from ....engine.analysis.plots.chart import Chart
from ....engine.analysis.plots.marks import Area, Line, Mark, Shade
from ....engine.analysis.plots.request_timeline import RequestBars
from ....engine.analysis.plots.scales import LATENCY_LINEAR, SECONDS
from ....engine.stats.robust import Floats
from ...plots.plot import Plot
from .demo_plots import plot_of

_THICKNESS = 0.75  # of the usual time between requests


def request_bars(lanes: Sequence[RequestBars]) -> list[Plot]:
    help = (
        "A bar stands where its request was due, and is as tall as the wait for the reply. Drag to zoom in."
    )
    return [
        plot_of(f"Each request of the {lane.run.info.title}", chart, help)
        for lane, chart in zip(lanes, lane_charts(lanes), strict=True)
    ]


def lane_charts(lanes: Sequence[RequestBars]) -> list[Chart]:
    """All on the same axes."""
    end_s = max((float(lane.start_s[-1]) for lane in lanes), default=0.0)
    slowest_ms = max((float((lane.end_s - lane.start_s).max()) * 1000 for lane in lanes), default=0.0)
    return [
        Chart(
            SECONDS,
            LATENCY_LINEAR,
            _marks(lane, colour),
            x_reach=(0.0, end_s),
            y_reach=(0.0, slowest_ms * 1.16),
        )
        for colour, lane in enumerate(lanes)
    ]


def _marks(lane: RequestBars, colour: int) -> list[Mark]:
    took_ms, omitted = (lane.end_s - lane.start_s) * 1000, lane.omitted
    sent, never_sent = int((~omitted).sum()), int(omitted.sum())
    width_s = _THICKNESS * _pitch_s(lane.start_s[~omitted])
    x, y = _outlines(lane.start_s[~omitted], took_ms[~omitted], width_s)
    name = f"{sent:,} sent"
    marks: list[Mark] = [Area(name, x, np.zeros(len(x)), y, colour, 1.0)]
    if never_sent:
        # Neighbours share a side, which keeps narrow outlines hollow.
        outline = _outlines(lane.start_s[omitted], took_ms[omitted], _pitch_s(lane.start_s[omitted]))
        marks.insert(0, Line(f"{never_sent:,} never sent", *outline, "muted", width=0.7, opacity=0.45))
        # The request just before each run of omitted ones is the one that held them back.
        waits = np.flatnonzero(~omitted[:-1] & omitted[1:])
        waits = waits[took_ms[waits] > took_ms[waits].max(initial=0) / 4]
        marks += [
            Shade(lane.start_s[n], lane.end_s[n], "waiting for one reply", colour) for n in map(int, waits)
        ]
        stems = _stems(lane.start_s[waits] + width_s / 2, took_ms[waits])
        marks.append(Line("", *stems, colour, width=2.4))
    elif lane.run.info.loop == "closed":  # its few slow requests may be narrower than a pixel
        slow = took_ms > max(took_ms.max() / 4, 10 * float(np.median(took_ms)))
        marks.append(Line("", *_stems(lane.start_s[slow] + width_s / 2, took_ms[slow]), colour, width=2.4))
    return marks


def _pitch_s(start_s: Floats) -> float:
    return float(np.median(np.diff(start_s))) if len(start_s) > 1 else 0.01


def _outlines(start_s: Floats, height: Floats, width_s: float) -> tuple[Floats, Floats]:
    floor = np.zeros(len(height))
    x = np.column_stack((start_s, start_s, start_s + width_s, start_s + width_s))
    return x.ravel(), np.column_stack((floor, height, height, floor)).ravel()


def _stems(at_s: Floats, height: Floats) -> tuple[Floats, Floats]:
    """Lines, which stay visible however narrow a bar becomes."""
    ends = np.column_stack((np.zeros(len(height)), height, np.full(len(height), np.nan)))
    return np.repeat(at_s, 3), ends.ravel()
