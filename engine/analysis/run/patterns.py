"""What averages hide in one run: modes, drift, a slow start, and percentiles that rest on too little."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from ...model.run.finding import Finding
from ...model.run.records import HIT, MISS, NO_LABEL, TICK_S, Outcome
from ...model.units import format_ms, format_seconds, format_share
from ...stats.histogram import Histogram
from ...stats.modes import MIN_SAMPLES, find_modes
from ...stats.robust import Floats
from ...stats.trend import TrendLine, fit_trend
from ...stats.warmup import Settling, find_warmup
from .figures import PERCENTILES
from .selection import Selected
from .timeline import timeline

_LEAST_BEYOND = 10  # samples above a percentile
JITTER_MS = 0.25  # a core that changes its clock or its sleep state moves latency this much


class ModeFigures(Struct, frozen=True):
    center_ms: float
    share: float


class TrendFigures(Struct, frozen=True):
    """The line through the median. The intercept is at time 0 of the run."""

    slope_ms_per_s: float
    intercept_ms: float
    drifting: bool


@dataclass(frozen=True)
class Patterns:
    modes: tuple[ModeFigures, ...]
    trend: TrendFigures | None
    settled_s: float | None  # where a slow start ends
    findings: list[Finding]


def patterns_of(selected: Selected) -> Patterns:
    if not has_answers(selected):
        return Patterns((), None, None, [])
    modes = modes_of(selected.histogram())
    medians = _steady_medians(selected)
    line = fit_trend(*medians, JITTER_MS)
    from_start = selected.start_s <= selected.run.info.warmup_s
    settling = find_warmup(*medians, JITTER_MS) if from_start else None
    settled_s = round(settling.end + TICK_S / 2, 1) if settling else None
    findings = []
    if len(notable_modes(modes)) > 1:
        findings.append(_multimodal(modes, selected))
    if line and line.drifting:
        findings.append(_drift(line, selected))
    if settling and settled_s:
        findings.append(_slow_start(settling, settled_s))
    trend = line and TrendFigures(round(line.slope, 6), round(line.intercept, 6), line.drifting)
    return Patterns(modes, trend, settled_s, findings)


def has_answers(selected: Selected) -> bool:
    """The latency of nothing but failures says little of the server, unless that is what was picked."""
    return selected.count(Outcome.OK) > 0 or selected.selection.outcome is not None


def modes_of(histogram: Histogram) -> tuple[ModeFigures, ...]:
    peaks = find_modes(histogram.values_ns, histogram.counts)
    return tuple(ModeFigures(float(f"{peak.center_ns / 1e6:.4g}"), round(peak.share, 4)) for peak in peaks)


def notable_modes(modes: tuple[ModeFigures, ...]) -> tuple[ModeFigures, ...]:
    """Without those that scheduling alone puts beside the main mode, and that come and go between runs."""
    main = max(modes, key=lambda mode: mode.share, default=None)
    return tuple(
        mode
        for mode in modes
        if mode is main
        or (main and abs(mode.center_ms - main.center_ms) >= (0.1 if mode.share >= 0.1 else 2))
    )


def trend_line(selected: Selected) -> TrendLine | None:
    """The line of `TrendFigures` with its spikes, in ms over s. None when the load itself changes."""
    return fit_trend(*_steady_medians(selected), JITTER_MS) if has_answers(selected) else None


def cache_parts(selected: Selected) -> tuple[Selected, Selected]:
    """Hits and misses. `Age` comes only with hits, so there a reply without it is a miss."""
    by_age = selected.run.info.split_header.lower() == "age"
    return (
        selected.where(lambda group: group.label == HIT),
        selected.where(lambda g: g.label == MISS or (by_age and g.label == NO_LABEL and g.status > 0)),
    )


def samples_needed(percent: float) -> int:
    return round(_LEAST_BEYOND * 100 / (100 - percent))


def thin_percentiles(count: int | None) -> tuple[str, ...]:
    """The percentiles with fewer than ten samples above them."""
    return tuple(name for name, percent in PERCENTILES.items() if count and count < samples_needed(percent))


def few_samples(count: int | None, ok: int | None) -> list[Finding]:
    """p99.9 alone raises nothing, since most short runs would then carry this."""
    if count is None or (count >= samples_needed(99) and ok != 0):
        return []
    if not count or ok == 0:
        message = "Not enough data: no request succeeded here, so there is nothing to analyse."
        return [Finding("few_samples", "warning", message)]
    thin = [name for name in thin_percentiles(count) if name != "p99.9"]
    problem = f"Not enough data for {', '.join(thin)}" + (" or modes" if count < MIN_SAMPLES else "")
    message = (
        f"{problem}: a steady p99 takes {samples_needed(99):,} requests and this has {count:,}; "
        "run for longer or at a higher rate."
    )
    return [Finding("few_samples", "warning" if "p90" in thin else "info", message)]


def describe_modes(modes: tuple[ModeFigures, ...]) -> str:
    return ", ".join(_describe_mode(mode) for mode in modes)


def _describe_mode(mode: ModeFigures) -> str:
    return f"{format_share(mode.share)} near {format_ms(mode.center_ms)}"


def _steady_medians(selected: Selected) -> tuple[Floats, Floats]:
    """The median over time; empty if the load changes, for then latency is meant to."""
    ticks = selected.ticks
    # The first and last tick may be only partly inside.
    planned = np.fmax(ticks["target_per_s"], ticks["users"])[1:-1]
    planned = planned[np.isfinite(planned)]
    loads = {
        (rate, span.users)
        for span in selected.run.info.spans
        if span.start_s < selected.end_s and span.end_s > selected.start_s
        for rate in (span.from_per_s, span.to_per_s)
    }
    if len(loads) > 1 or (len(planned) and planned.max() > 1.01 * planned.min()):
        return np.empty(0), np.empty(0)
    if selected.selection.narrows_requests:
        latency = timeline(selected.run, selected.selection, (selected.start_s, selected.end_s)).latency
        inside = (latency.time_s > selected.start_s) & (latency.time_s < selected.end_s)
        return latency.time_s[inside], latency.p50_ms[inside]
    return (selected.tick_range.start + np.arange(len(ticks)) + 0.5) * TICK_S, ticks["p50_ms"].astype(float)


def _multimodal(modes: tuple[ModeFigures, ...], selected: Selected) -> Finding:
    parts = [_describe_mode(mode) for mode in modes]
    advice = "an average describes none of them, so look for a cache, a slow path or a pause"
    hits, misses = cache_parts(selected)
    if hits.count() and misses.count():
        for part, name in ((hits, "cache hits"), (misses, "misses")):
            median_ms = (part.histogram().percentile(50) or 1) / 1e6
            nearest = int(np.argmin([abs(np.log(max(mode.center_ms, 1e-6) / median_ms)) for mode in modes]))
            if abs(modes[nearest].share - part.count() / selected.count()) <= 0.25 * modes[nearest].share:
                parts[nearest] += f" ({name})"
                advice = "read hits and misses apart"
    number = {2: "Two", 3: "Three"}.get(len(modes), len(modes))
    return Finding("multimodal", "info", f"{number} modes: {', '.join(parts)}; {advice}.")


def _drift(line: TrendLine, selected: Selected) -> Finding:
    start, end = (max(line.intercept + line.slope * at_s, 0) for at_s in (selected.start_s, selected.end_s))
    verb, advice = (
        ("rises", "look for a growing queue or a leak, and run for longer")
        if line.slope > 0
        else ("falls", "add a warm-up, or run for longer")
    )
    return Finding(
        "trend",
        "warning",
        f"The median {verb} by {format_ms(abs(line.slope))} each second, from {format_ms(start)} to "
        f"{format_ms(end)}, so the figures depend on the length of the run; {advice}.",
    )


def _slow_start(settling: Settling, settled_s: float) -> Finding:
    return Finding(
        "not_warmed_up",
        "warning",
        f"The median starts at {format_ms(settling.start_level)} and settles at "
        f"{format_ms(settling.steady_level)} after {format_seconds(settled_s)}; leave that time out "
        f"(--from {settled_s:g}s) or add a warm-up.",
    )
