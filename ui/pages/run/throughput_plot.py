"""Requests, or bytes, per second."""

import numpy as np

from ...plots.marks import Area, Line, Mark, Rule
from ...plots.scales import BYTE_RATE, RATE, SECONDS
from ...plots.time_plot import TimePlot
from ...state.run_view import RunView

_HELP = (
    "Requests each second: asked for (target), sent, answered well (ok) and failed, by when that happened."
)


class ThroughputPlot(TimePlot):
    def __init__(self) -> None:
        empty = "The rates asked for, sent and answered appear here."
        super().__init__("Throughput", RATE, empty, _HELP, ("Requests", "Bytes"))

    def marks_of(self, view: RunView) -> list[Mark]:
        rates, time_s = view.timeline.rates, view.timeline.rates.time_s
        self.views.offer("Bytes", view.summary.bytes.received is not None)
        self.set_scales(SECONDS, BYTE_RATE if self.views.current == "Bytes" else RATE)
        if self.views.current == "Bytes":
            known = view.summary.bytes.received is not None
            return [Line("received", time_s, rates.bytes_per_s, fill=0.1)] if known else []
        ok = "replies" if "outcomes" in view.info.unrecorded else "ok"
        marks: list[Mark] = []
        if view.baseline and len((before := view.baseline.timeline.rates).time_s):
            shared = before.time_s <= view.axis_end_s
            marks.append(
                Line("baseline", before.time_s[shared], before.ok_per_s[shared], width=1.2, opacity=0.3)
            )
        if view.summary.rate.sent is not None:
            marks.append(Line("sent", time_s, rates.sent_per_s, 1, width=1.2))
        if (rates.ok_high_per_s > rates.ok_low_per_s).any():
            marks.append(Area(ok, time_s, rates.ok_low_per_s, rates.ok_high_per_s))
        marks.append(Line(ok, time_s, rates.ok_per_s, width=1.9, fill=0.09))
        if np.isfinite(rates.target_per_s).any():
            marks.append(
                Line("target", time_s, rates.target_per_s, "text", width=1, stroke="dash", opacity=0.7)
            )
        if rates.unsent_per_s.any():
            marks.append(Line("unsent", time_s, rates.unsent_per_s, 3))
        if rates.failed_per_s.any():
            marks.append(Line("failed", time_s, rates.failed_per_s, "failure", fill=0.12))
        return marks + [
            Rule("y", each.limit, each.expression, "good" if result.met else "failure", in_view=True)
            for each, result in zip(view.requirements, view.summary.requirements, strict=True)
            if each.metric == "throughput"
        ]
