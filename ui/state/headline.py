"""What the headline tiles say."""

from dataclasses import dataclass
from typing import Literal

from ...engine.analysis.compare.trial_groups import Figure
from ...engine.analysis.compare.verdicts import describe_change
from ...engine.analysis.plots.run_view import RunView
from ...engine.analysis.run.figures import Distribution
from ...engine.model.units import NO_DATA, format_ms, format_rate, format_share

Tone = Literal["text", "muted", "good", "warning", "failure"]

HELP = {
    "Throughput": "Good replies each second.",
    "p50": "The median response time, counted from when each request was due.",
    "p90": "Nine requests in ten were answered within this time.",
    "p99": "99 requests in 100 were answered within this time.",
    "Max": "The slowest request. ≥ marks a lower bound: some requests got no reply.",
    "First event": "The median time from when a request was due to the first event of its stream.",
    "Event gap": "The median time between two events of one stream.",
    "Events": "The events of all streams each second. Comments and keep-alives do not count.",
    "Errors": "Requests that failed, timed out or could not be sent.",
    "Engine busy": "The share of time that the load generator had work to do. Near 100% it is the limit.",
}
_OF_STREAMS = ("First event", "Event gap", "Events")


@dataclass(frozen=True)
class Reading:
    value: str = NO_DATA
    note: str = ""
    tone: Tone = "text"
    note_tone: Tone = "muted"


def headline(view: RunView | None) -> dict[str, Reading]:
    """The tiles to show, by their keys in `HELP`. Those of streams take the room of p90 and Max."""
    if not view:
        return {name: Reading() for name in HELP if name not in _OF_STREAMS}
    readings = {
        "Throughput": _throughput(view),
        "p50": _latency(view, "p50"),
        "p99": _latency(view, "p99"),
        "Errors": _errors(view),
        "Engine busy": _engine(view),
    }
    if not (stream := view.summary.stream):
        return readings | {"p90": _latency(view, "p90"), "Max": _slowest(view)}
    note, tone = _change(view, "events_per_s") or (f"{stream.events:,} in all", "muted")
    return readings | {
        "First event": _event_time(view, stream.first_event_ms, "first_event.p50", "p95"),
        "Event gap": _event_time(view, stream.gap_ms, "gap.p50", "p99"),
        "Events": Reading(format_rate(stream.events_per_s), note, note_tone=tone),
    }


def _event_time(view: RunView, times: Distribution, median: Figure, tail: str) -> Reading:
    note, tone = _change(view, median) or (f"{tail} {_figure(times, tail)}" if times.count else "", "muted")
    return Reading(_figure(times, "p50"), note, note_tone=tone)


def _change(view: RunView, name: Figure) -> tuple[str, Tone] | None:
    change = view.against.changes.get(name)
    if not change or change.ratio is None:
        return None
    words = describe_change(name, change.ratio)
    if not change.decided:
        return words + " (noise)" * (words != "unchanged"), "muted"
    return words, "good" if change.verdict == "better" else "warning"


def _throughput(view: RunView) -> Reading:
    rate, change = view.summary.rate, _change(view, "throughput")
    note: tuple[str, Tone] = ("closed loop" if view.info.loop == "closed" else "", "muted")
    if rate.target and rate.completed is not None:  # set by the user, so a change in it is no result
        note = f"of {format_rate(rate.target)}", "warning" if rate.completed < 0.9 * rate.target else "muted"
    elif change:
        note = change
    return Reading(format_rate(rate.completed), note[0], note_tone=note[1])


def _figure(times: Distribution, name: str) -> str:
    return "≥ " * (name in times.at_least) + format_ms(times.figure(name))


def _latency(view: RunView, name: Figure) -> Reading:
    summary = view.summary
    note: tuple[str, Tone] = ("", "muted")
    if name in summary.response_ms.at_least:
        note = "at least", "warning"
    elif change := _change(view, name):
        note = change
    elif name in summary.few_samples:
        note = "few samples", "muted"
    elif view.info.loop == "closed":
        note = "closed loop", "muted"
    elif (service_ms := summary.service_ms.figure(name)) is not None:
        note = f"service {format_ms(service_ms)}", "muted"
    return Reading(_figure(summary.response_ms, name), note[0], note_tone=note[1])


def _slowest(view: RunView) -> Reading:
    response = view.summary.response_ms
    if "max" in response.at_least:
        return Reading(_figure(response, "max"), "at least", note_tone="warning")
    return Reading(
        _figure(response, "max"), "" if response.mean is None else f"mean {format_ms(response.mean)}"
    )


def _errors(view: RunView) -> Reading:
    counts = view.summary.requests
    if counts.error_share is None:
        return Reading(note=f"{counts.scheduled:,} requests" if counts.scheduled else "")
    if not counts.failed:
        return Reading("0", f"of {counts.scheduled:,}")
    return Reading(format_share(counts.error_share), f"{counts.failed:,} of {counts.scheduled:,}", "failure")


def _engine(view: RunView) -> Reading:
    summary = view.summary
    if summary.engine.busy_percent is None:
        return Reading()
    value = f"{summary.engine.busy_percent:.0f}%"
    if summary.limited_by == "engine":
        return Reading(value, "the limit", "warning", "warning")
    lag_ms = summary.send_lag_ms.p99
    return Reading(value, f"lag p99 {format_ms(lag_ms)}" if lag_ms else "")
