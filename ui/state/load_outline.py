"""A planned load as a shape and a sentence, for the preview."""

from dataclasses import dataclass

from msgspec.structs import replace

from ...engine.model import limits
from ...engine.model.scenario.scenario import Load
from ...engine.model.scenario.schedule import Schedule
from ...engine.model.scenario.span import lay_out
from ...engine.model.units import format_count, format_rate, format_seconds


@dataclass(frozen=True)
class Outline:
    points: tuple[tuple[float, float], ...]  # shares of the width and of the peak
    warmup_share: float
    peak: str
    caption: str


def outline_of(load: Load, noun: str = "requests") -> Outline:
    spans, closed = lay_out(load), load.loop == "closed"
    end_s, count = spans[-1].end_s, load.requests
    if not closed:
        # Even spacing gives the expected count, without drawing random times.
        schedule = Schedule([replace(span, arrival="constant") for span in spans], requests=load.requests)
        end_s = schedule.end_ns / 1e9
        count = schedule.total - schedule.count_before(round(load.warmup_s * 1e9))
    endless = end_s >= limits.RUN_S
    width_s = max(spans[-1].start_s * 4, 1.0) if endless else end_s
    points = []
    for span in spans:
        if span.start_s < width_s:
            first, last = span.users or span.from_per_s, span.users or span.to_per_s
            stop_s = min(span.end_s, width_s)
            reached = first + (last - first) * (stop_s - span.start_s) / (span.end_s - span.start_s)
            points += [(span.start_s / width_s, first), (stop_s / width_s, reached)]
    peak = max(height for _, height in points)
    length = format_seconds(end_s - load.warmup_s)
    if endless:
        caption = f"{format_count(load.requests)} {noun}" if load.requests else "until stopped"
    elif closed:
        caption = f"{length}, or {format_count(count)} {noun}" if count else f"for {length}"
    else:
        caption = f"{format_count(count)} {noun} in {length}"
    return Outline(
        tuple((x, height / (peak or 1)) for x, height in points),
        load.warmup_s / width_s,
        f"{peak:,.0f} user{'s' * (peak != 1)}, closed loop" if closed else format_rate(peak),
        caption,
    )
