"""The plots that share one run's time axis."""

import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from ....model.run.run import RunInfo
from ....model.units import format_ms
from ...run.timeline import ServerSeries
from ..chart import Chart, ChartKind
from ..colours import Colour
from ..marks import Area, Cells, Dots, Line, Mark, Note, Rule, Shade
from ..run_view import RunView
from ..scales import BYTE_RATE, BYTES, COUNT, LATENCY, PERCENT, RATE, SECONDS, WHOLE_SHARE, Scale
from .limits import requirement_rules
from .streams import event_rate, event_times, has_events

_LEAST_PENDING_MS = 100  # anything younger shows in the percentiles within a tick
_PROCESS_COLOURS = (1, 2, 3, 5, 4, 6, 7, 8, 9)
_STALL_COLOUR, _MOST_STALLS = 5, 150
_WORKER_COLOURS = (0, 2, 3, 4, 5, 6, 7, 8, 9)


def _chart(view: RunView, y: Scale, marks: Sequence[Mark], *, names_events: bool = False) -> Chart:
    """With the warm-up, stages, markers, pauses and stalls behind the marks. Only the top plot names them."""
    ended = "A summary has no data over time." if view.info.reported else "Not in this run."
    marks = [*_events(view.info, names_events), *_stalls(view, names_events), *marks]
    return Chart(SECONDS, y, marks, x_reach=(0.0, view.axis_end_s), empty="" if view.live else ended)


def _events(info: RunInfo, named: bool) -> list[Mark]:
    stages = [span for span in info.spans if not span.warmup]
    marks: list[Mark] = [Shade(0, info.warmup_s, "warm-up" * named)] if info.warmup_s else []
    marks += [Rule("x", marker.at_s, marker.text * named, "text") for marker in info.markers]
    if len(stages) > 1:
        marks += [Rule("x", stage.start_s, stage.name * named, stroke="dot") for stage in stages]
    longest = max(info.pauses, key=lambda pause: pause.duration_s, default=None)
    for pause in info.pauses:
        label = "engine paused" * (named and pause is longest)
        marks.append(Shade(pause.start_s, pause.start_s + pause.duration_s, label, "warning"))
    return marks


def _stalls(view: RunView, named: bool) -> list[Mark]:
    """Only the longest of very many, which would hide the plot."""
    from_s, to_s = view.question.zoom_s or (0.0, math.inf)
    shown = [stall for stall in view.stalls if stall.end_s > from_s and stall.start_s < to_s]
    shown = sorted(heapq.nlargest(_MOST_STALLS, shown, key=lambda stall: stall.duration_s))
    return [Shade(stall.start_s, stall.end_s, "", _STALL_COLOUR, "stall" * named, 0.17) for stall in shown]


def _latency(view: RunView, marks: list[Mark]) -> Chart:
    pending = view.timeline.pending
    # Only a wait that still goes on: one that has ended shows in the percentiles.
    waiting = np.logical_and.accumulate(pending.oldest_ms[::-1] >= _LEAST_PENDING_MS)[::-1]
    if view.live and waiting.any():
        marks.append(Line("oldest pending", pending.time_s[waiting], pending.oldest_ms[waiting], 3, width=2))
    if view.summary.settled_s:
        marks.append(Rule("x", view.summary.settled_s, "settled", "warning"))
    marks += [
        Rule("x", step.at_s, f"step to {format_ms(step.after_ms)}", "warning")
        for step in view.summary.step_changes
    ]
    return _chart(view, LATENCY, marks + requirement_rules(view, "y"), names_events=True)


def _lines(view: RunView) -> Chart:
    chart = _latency(view, _percentiles(view) + (_trend(view) if view.trend and view.trend.drifting else []))
    pooled_s = view.timeline.latency.pooled_s
    return replace(chart, title=f"Latency, each {pooled_s:g} s") if pooled_s else chart


def _heatmap(view: RunView) -> Chart:
    """The heatmap and the samples are read only once they are asked for. Until then the lines stay."""
    cells = view.heatmap
    return (
        _latency(view, [Cells("requests", cells.edges_s, cells.edges_ms, cells.counts)])
        if cells
        else _lines(view)
    )


def _single_requests(view: RunView) -> Chart:
    return _latency(view, _samples(view) + _trend(view)) if view.samples else _lines(view)


def _stream(view: RunView) -> Chart:
    marks = event_times(view) + requirement_rules(view, "y", of_streams=True)
    return _chart(view, LATENCY, marks, names_events=True)


def _event_rate(view: RunView) -> Chart:
    return _chart(view, RATE, event_rate(view))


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
    if view.trend and len(view.trend.spike_x) and not latency.pooled_s:  # else they are single requests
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
        ("request", ~found.failed & ~found.paused, 0),
        ("engine paused", ~found.failed & found.paused, "warning"),
        ("failed", found.failed, "failure"),
    )
    size, opacity = (4.5, 0.8) if few else (3.2, 0.5)
    return [
        Dots(name, found.time_s[which], found.response_ms[which], colour, size=size, opacity=opacity)
        for name, which, colour in kinds
        if which.any()
    ]


def _trend(view: RunView) -> list[Mark]:
    """None across a step, which no line describes."""
    if not (view.trend and view.summary.window_s) or view.summary.step_changes:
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


def _requests(view: RunView) -> Chart:
    rates, time_s = view.timeline.rates, view.timeline.rates.time_s
    ok = "replies" if "outcomes" in view.info.unrecorded else "ok"
    marks: list[Mark] = []
    if view.baseline and len((before := view.baseline.timeline.rates).time_s):
        shared = before.time_s <= view.axis_end_s
        marks.append(Line("baseline", before.time_s[shared], before.ok_per_s[shared], width=1.2, opacity=0.3))
    if view.summary.rate.sent is not None:
        marks.append(Line("sent", time_s, rates.sent_per_s, 1, width=1.2))
    if (rates.ok_high_per_s > rates.ok_low_per_s).any():
        marks.append(Area(ok, time_s, rates.ok_low_per_s, rates.ok_high_per_s))
    marks.append(Line(ok, time_s, rates.ok_per_s, width=1.9, fill=0.09))
    if np.isfinite(rates.target_per_s).any():
        marks.append(Line("target", time_s, rates.target_per_s, "text", width=1, stroke="dash", opacity=0.7))
    if rates.unsent_per_s.any():
        marks.append(Line("unsent", time_s, rates.unsent_per_s, 3))
    if rates.failed_per_s.any():
        marks.append(Line("failed", time_s, rates.failed_per_s, "failure", fill=0.12))
    return _chart(view, RATE, marks + requirement_rules(view, "y", of_latency=False))


def _counts_bytes(view: RunView) -> bool:
    return view.summary.bytes.received is not None


def _bytes(view: RunView) -> Chart:
    rates = view.timeline.rates
    return _chart(
        view, BYTE_RATE, [Line("received", rates.time_s, rates.bytes_per_s, fill=0.1)] * _counts_bytes(view)
    )


def _hit_ratio(view: RunView) -> Chart:
    hits = view.timeline.hit_ratio
    return _chart(view, WHOLE_SHARE, [Line("hits", hits.time_s, hits.ratio, 2, width=1.9, fill=0.1)])


def _cpu(view: RunView) -> Chart:
    workers, watched = view.timeline.workers, _watched(view)
    colours = [each for each in _WORKER_COLOURS if each not in _PROCESS_COLOURS[: len(watched)]]
    marks: list[Mark] = []
    for number, worker in enumerate(workers):
        cpu, busy = (f"CPU {number + 1}", f"busy {number + 1}") if len(workers) > 1 else ("engine", "busy")
        colour = colours[number % len(colours)]
        if not worker.host:
            marks.append(Line(cpu, worker.time_s, worker.cpu_percent, colour, width=1.2, opacity=0.4))
        marks.append(
            Line(worker.host or busy, worker.time_s, worker.busy_percent, colour, fill=0.09 / len(workers))
        )
    marks += [Line(name, each.time_s, each.cpu_percent, colour) for name, each, colour in watched]
    return _chart(view, PERCENT, marks)


def _of_known(view: RunView, y: Scale, *lines: Line) -> Chart:
    return _chart(view, y, [line for line in lines if np.isfinite(line.y).any()])


def _send_lag(view: RunView) -> Chart:
    latency = view.timeline.latency
    p99 = Line("p99", latency.time_s, latency.lag_p99_ms, 1, width=1.4)
    return _of_known(view, LATENCY, p99, Line("p50", latency.time_s, latency.lag_p50_ms, 0))


def _in_flight(view: RunView) -> Chart:
    pending = view.timeline.pending
    lines = [
        Line("connections", pending.time_s, pending.connections, "faint", width=1.2),
        Line("in flight", pending.time_s, pending.in_flight, 0, fill=0.1),
    ]
    if (pending.backlog > 0).any():
        lines.append(Line("waiting", pending.time_s, pending.backlog, 3))
    return _of_known(view, COUNT, *lines)


def _watched(view: RunView) -> list[tuple[str, ServerSeries, Colour]]:
    """A server alone is called that. Among several processes, each has its name."""
    server, others = view.timeline.server, view.timeline.processes
    name = view.info.server_name if others else "server"
    found = [(name, server)] * (len(server.time_s) > 0) + list(others.items())
    return [(*each, colour) for each, colour in zip(found, cycle(_PROCESS_COLOURS))]


def _watches_server(view: RunView) -> bool:
    return bool(_watched(view))


def _of_watched(view: RunView, y: Scale, values: Callable[[ServerSeries], np.ndarray]) -> Chart:
    watched = _watched(view)
    fill = 0.1 * (len(watched) == 1)
    return _of_known(
        view, y, *(Line(name, each.time_s, values(each), colour, fill=fill) for name, each, colour in watched)
    )


def _memory(view: RunView) -> Chart:
    return _of_watched(view, BYTES, lambda each: each.memory_bytes)


def _threads(view: RunView) -> Chart:
    return _of_watched(view, COUNT, lambda each: each.threads)


def _of_all(name: str, draw: Callable[[RunView], Chart]) -> Callable[[RunView], Chart]:
    """For what cannot be told apart by request, so that it is not taken for the one that is picked."""

    def titled(view: RunView) -> Chart:
        narrowed = view.question.selection.narrows_requests
        return replace(draw(view), title=f"{name} of all requests") if narrowed else draw(view)

    return titled


# From the top down, on the Run page and in the report.
OVER_TIME: dict[str, ChartKind[RunView]] = {
    "latency": ChartKind(
        "Latency",
        {"Lines": _lines, "Heatmap": _heatmap, "Samples": _single_requests, "Stream": _stream},
        about="Response time, by when each request was due.",
        hint="Drag across a stretch of time to get the figures for it alone, or click a stall. Ctrl with the wheel zooms; a "
        "double click zooms out.",
        empty="Latency percentiles appear here while a run goes on.",
        offers={"Stream": has_events},
        captions={
            "Stream": "The median and the slowest time to a stream's first event, by when its request was due; the median and the longest gap between events, by when it ended."
        },
        reported=("", "Heatmap", "Stream"),
    ),
    "throughput": ChartKind(
        "Throughput",
        {"Requests": _requests, "Bytes": _bytes, "Events": _event_rate},
        about="Requests each second: asked for (target), sent, answered well (ok) and failed, by when that "
        "happened.",
        empty="The rates asked for, sent and answered appear here.",
        offers={"Bytes": _counts_bytes, "Events": has_events},
        captions={"Events": "The events of all streams each second, by when they came."},
        reported=("", "Events"),
    ),
    "hit_ratio": ChartKind(
        "Cache hit ratio",
        _hit_ratio,
        about="The share of replies whose headers say that they came from a cache.",
        empty="Appears when replies carry a cache header.",
        optional=True,
    ),
    "machine": ChartKind(
        "Machine",
        {
            "CPU": _of_all("CPU", _cpu),
            "Send lag": _send_lag,
            "In flight": _of_all("In flight", _in_flight),
            "Memory": _of_all("Memory", _memory),
            "Threads": _of_all("Threads", _threads),
        },
        about="CPU is in percent of one core. Busy is the share of time that a worker had work to do: near "
        "100%, the engine is the limit. In flight is counted at the end of each 100 ms.",
        hint="Send lag is how late requests left. Memory and threads are the server's.",
        empty="The load on the engine, and on a local server, appears here.",
        offers={"Memory": _watches_server, "Threads": _watches_server},
        reported=("CPU", "In flight"),
    ),
}
