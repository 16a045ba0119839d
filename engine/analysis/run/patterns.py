"""What averages hide in one run: modes, drift, a slow start, and percentiles that rest on too little."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from msgspec import Struct

from ...model.run.records import HIT, MISS, NO_LABEL, TICK_S, Outcome
from ...model.units import format_ms, format_seconds, format_share
from ...stats.histogram import Histogram
from ...stats.levels import Jump, find_jumps
from ...stats.modes import Peak, find_modes, merge_close
from ...stats.robust import Floats
from ...stats.trend import MIN_DRIFT, TrendLine, fit_trend
from ...stats.warmup import Settling, find_warmup
from .figures import PERCENTILES
from .selection import Selected
from .stalls.effects import felt
from .stalls.search import stalls_of
from .step_growth import medians_by_request, mix_settled_s
from .timeline import median_line

_LEAST_BEYOND = 10  # samples above a percentile
_TIMER_MS = 1.0  # event loops round their waits to this
TURN_MS = 10.0  # a process that has to wait its turn for a core loses a few slices of 3 or 4 ms
# Of the engine's time spent waiting for a core: single requests feel it, it is worth telling, the median moves.
_BUSY_WAITING_PERCENT, CONTENDED_PERCENT, _CROWDED_WAITING_PERCENT = 2, 10, 30


class ModeFigures(Struct, frozen=True):
    center_ms: float
    share: float


class TrendFigures(Struct, frozen=True):
    """The line through the median. The intercept is at time 0 of the run."""

    slope_ms_per_s: float
    intercept_ms: float
    drifting: bool


class StepChange(Struct, frozen=True):
    """The median moved at once, and stayed."""

    at_s: float
    before_ms: float
    after_ms: float


class Patterns:
    """Each is worked out when it is first asked for."""

    def __init__(self, selected: Selected) -> None:
        self._selected = selected

    @cached_property
    def noise_ms(self) -> float:
        """How far this machine alone may have moved single latencies, going by how it treated the engine."""
        busy = self._selected.waiting_percent >= _BUSY_WAITING_PERCENT
        return max(TURN_MS if busy else 0.0, self._median_noise_ms)

    @cached_property
    def _median_noise_ms(self) -> float:
        """The same for the median, which moves only while most requests have to wait."""
        waiting = self._selected.worker_readings["waiting_percent"]
        waiting = waiting[np.isfinite(waiting)]
        worst = max(map(np.mean, np.array_split(waiting, 10))) if len(waiting) >= 10 else 0.0
        lag_ms = (self._selected.histogram("lag_engine").percentile(90) or 0) / 1e6
        crowded = min(float(worst) / _CROWDED_WAITING_PERCENT, 1)
        return max(_TIMER_MS, crowded * TURN_MS, min(2 * lag_ms, 5 * TURN_MS))

    @cached_property
    def peaks(self) -> list[Peak]:
        if not has_answers(self._selected):
            return []
        histogram = self._selected.histogram()
        peaks = find_modes(histogram.values_ns, histogram.counts)
        if len(peaks) > 1 and _is_first_tick(histogram, *peaks[:2]):
            peaks[:2] = merge_close(peaks[:2], lambda _: math.inf)
        return peaks[:1] + [peak for peak in peaks[1:] if not _left_together(self._selected, peak)]

    @property
    def modes(self) -> tuple[ModeFigures, ...]:
        return _modes_of(self.peaks)

    @cached_property
    def line(self) -> TrendLine | None:
        """None when the load itself changes. A step is no drift."""
        line = fit_trend(*self._medians, self._median_noise_ms)
        return replace(line, drifting=False) if line and line.drifting and self._jumps else line

    @property
    def trend(self) -> TrendFigures | None:
        line = self.line
        return line and TrendFigures(round(line.slope, 6), round(line.intercept, 6), line.drifting)

    @cached_property
    def settling(self) -> Settling | None:
        selected, jumps = self._selected, self._jumps
        stepped_later = jumps and jumps[-1].at > selected.start_s + selected.duration_s / 3
        if stepped_later or selected.start_s > selected.run.info.warmup_s:
            return None
        return find_warmup(*self._medians, self._median_noise_ms)

    @property
    def settled_s(self) -> float | None:
        """Where a slow start ends."""
        return round(self.settling.end + TICK_S / 2, 1) if self.settling else None

    @property
    def steps(self) -> tuple[StepChange, ...]:
        jumps = [] if self.settling else self._jumps
        return tuple(StepChange(round(j.at, 1), round(j.before, 4), round(j.after, 4)) for j in jumps)

    @cached_property
    def _jumps(self) -> list[Jump]:
        return find_jumps(*self._medians, self._median_noise_ms)

    @cached_property
    def _medians(self) -> tuple[Floats, Floats]:
        selected = self._selected
        medians = _steady_medians(selected) if has_answers(selected) else (np.empty(0), np.empty(0))
        if stalls := stalls_of(selected.run):  # what a stall does to the median is no step or drift
            calm = ~felt(stalls, medians[0] - TICK_S / 2, medians[0] + TICK_S / 2)
            medians = medians[0][calm], medians[1][calm]
        if not selected.run.info.journeys or selected.selection.request is not None:
            return medians
        settled = medians[0] > mix_settled_s(selected)
        medians = medians[0][settled], medians[1][settled]
        # Two steps of a journey are half the requests each, so the median may be either's, by a hair.
        if self._move(medians) and not any(
            max(each) - min(each) > max(MIN_DRIFT * min(each), self._median_noise_ms)
            for each in medians_by_request(selected, 10).values()
        ):
            return np.empty(0), np.empty(0)
        return medians

    def _move(self, medians: tuple[Floats, Floats]) -> bool:
        noise_ms = self._median_noise_ms
        line = fit_trend(*medians, noise_ms)
        return bool(
            (line and line.drifting) or find_jumps(*medians, noise_ms) or find_warmup(*medians, noise_ms)
        )


def has_answers(selected: Selected) -> bool:
    """The latency of nothing but failures says little of the server, unless that is what was picked."""
    return selected.count(Outcome.OK) > 0 or selected.selection.outcome is not None


def _modes_of(peaks: Sequence[Peak]) -> tuple[ModeFigures, ...]:
    return tuple(ModeFigures(float(f"{peak.center_ns / 1e6:.6g}"), round(peak.share, 4)) for peak in peaks)


def notable_peaks(peaks: Sequence[Peak], noise_ms: float = 0.0) -> list[Peak]:
    """Joins those that a timer or the scheduler alone puts side by side, and that come and go between runs."""

    def least_gap_ns(peak: Peak) -> float:
        floor_ms = 2.5 * _TIMER_MS if peak.share >= 0.1 else TURN_MS
        return max(max(floor_ms, noise_ms) * 1e6, 0.1 * peak.center_ns)

    return merge_close(peaks, least_gap_ns)


def notable_modes(modes: tuple[ModeFigures, ...], noise_ms: float = 0.0) -> tuple[ModeFigures, ...]:
    return _modes_of(notable_peaks([Peak(mode.center_ms * 1e6, mode.share) for mode in modes], noise_ms))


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


def describe_modes(modes: tuple[ModeFigures, ...]) -> str:
    return ", ".join(_describe_mode(mode) for mode in modes)


def describe_steps(steps: Sequence[StepChange]) -> str:
    """`steps from 5 ms to 20 ms at 5 s, and to 5 ms at 8 s`."""
    told = [f"to {format_ms(step.after_ms)} at {format_seconds(step.at_s)}" for step in steps[:3]]
    told += [f"{len(steps) - 3} more time{'s' * (len(steps) > 4)}"] * (len(steps) > 3)
    listed = f"{', '.join(told[:-1])}, and {told[-1]}" if len(told) > 1 else told[0]
    return f"steps from {format_ms(steps[0].before_ms)} {listed}"


def _describe_mode(mode: ModeFigures) -> str:
    return f"{format_share(mode.share)} near {format_ms(mode.center_ms)}"


def _is_first_tick(histogram: Histogram, peak: Peak, hump: Peak) -> bool:
    """A timer rounds the shortest waits of a wide hump up to one tick, and a log scale shows that as a peak."""
    reach_ns = 2.5 * _TIMER_MS * 1e6
    return (
        _TIMER_MS * 1e6 <= peak.center_ns <= reach_ns
        and hump.center_ns - peak.center_ns >= TURN_MS * 1e6
        and histogram.count_between(peak.high_ns, peak.high_ns + reach_ns) > peak.share * histogram.count
    )


def _left_together(selected: Selected, peak: Peak) -> bool:
    """Requests that a stall held all end at about one time, so the later they came, the less they took."""
    if selected.run.info.loop == "closed":
        return False
    rows = selected.samples
    response_ns = rows["done_ns"] - rows["due_ns"]
    inside = (response_ns >= peak.low_ns) & (response_ns < peak.high_ns)
    first, end = np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2).T
    fall_ns, span_ns = (
        response_ns[first] - response_ns[end - 1],
        rows["due_ns"][end - 1] - rows["due_ns"][first],
    )
    draining = (end - first >= 4) & (fall_ns > 0.3 * span_ns)
    return bool((end - first)[draining].sum() >= max(8, 0.7 * inside.sum()))


def _steady_medians(selected: Selected) -> tuple[Floats, Floats]:
    """The median over time; empty if the load changes, for then latency is meant to."""
    ticks = selected.ticks
    if not selected.has_steady_load:
        return np.empty(0), np.empty(0)
    if selected.selection.narrows_requests:
        time_s, p50_ms = median_line(selected.run, selected.selection, (selected.start_s, selected.end_s))
        inside = (time_s > selected.start_s) & (time_s < selected.end_s)
        return time_s[inside], p50_ms[inside]
    return (selected.tick_range.start + np.arange(len(ticks)) + 0.5) * TICK_S, ticks["p50_ms"].astype(float)
