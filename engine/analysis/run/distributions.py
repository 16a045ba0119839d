"""Arrays for the plots of distributions, in ms. The window and the HTML report both draw from these.

With no data the arrays are empty. Latencies are above 0, so that they fit a log axis.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...model.run.records import LEVELS, TICK_S, Metric
from ...model.run.run import Run
from ...stats.histogram import Histogram
from ...stats.modes import rounding_step_ns
from ...stats.robust import Floats
from .patterns import samples_needed
from .selection import WHOLE, Selected, Selection, last_due_s
from .timeline import round_step

_LEAST_MS = 0.001
_LEAST_TEETH = 8  # fewer distinct values are no comb
_NONE = np.empty(0)


@dataclass(frozen=True)
class Bars:
    """`edges_ms` has one more entry than `counts` and `shares`."""

    edges_ms: Floats
    counts: Floats
    shares: Floats


@dataclass(frozen=True)
class Curve:
    """Latency at each percent: a CDF or, over `nines(percent)`, a percentile plot.

    `points` says that a summary gave only these, so no line may join them. Above `steady_percent` the
    curve rests on fewer than ten samples.
    """

    percent: Floats
    ms: Floats
    points: bool = False
    steady_percent: float = 100.0


@dataclass(frozen=True)
class RatioCurve:
    """Candidate over baseline."""

    percent: Floats
    ratio: Floats
    points: bool = False


@dataclass(frozen=True)
class Band:
    """The least, median and greatest of several trials at each `x`."""

    x: Floats
    low: Floats
    median: Floats
    high: Floats


@dataclass(frozen=True)
class Heatmap:
    """`counts[row, column]`. Rows are evenly spaced on a log axis and columns evenly in time."""

    edges_s: Floats
    edges_ms: Floats
    counts: Floats


def nines(percent: Floats) -> Floats:
    """The axis of a percentile plot: 90% is 1, 99% is 2. 100% is drawn at 6."""
    return -np.log10(np.maximum(1 - np.asarray(percent) / 100, 1e-6))


def log_edges(histograms: Sequence[Histogram], bars: int | None = None) -> Floats:
    """Edges that cover all of these, so that overlaid bars line up. Fewer samples get fewer bars."""
    filled = [histogram for histogram in histograms if histogram.count]
    if not filled:
        return _NONE
    low = max(min(histogram.values_ns[0] for histogram in filled) / 1e6, _LEAST_MS)
    high = max(max(histogram.values_ns[-1] for histogram in filled) / 1e6, low)
    bars = bars or int(np.clip(2 * math.sqrt(max(histogram.count for histogram in filled)), 20, 120))
    pad = max(1.02, math.sqrt(1.5 * low / high))
    return np.geomspace(low / pad, high * pad, bars + 1)


def histogram_bars(histogram: Histogram, edges_ms: Floats | None = None) -> Bars:
    edges_ms = log_edges([histogram]) if edges_ms is None else edges_ms
    if not histogram.count or not len(edges_ms):
        return Bars(_NONE, _NONE, _NONE)
    step_ns = rounding_step_ns(histogram.values_ns) if len(histogram.bins) >= _LEAST_TEETH else 0.0
    counts = _unrounded(histogram, edges_ms, step_ns) if step_ns else _binned(histogram, edges_ms)
    return Bars(edges_ms, counts, counts / histogram.count)


def curve_of(histogram: Histogram) -> Curve:
    """Fine enough for both a CDF and a percentile plot. It ends where the slowest sample is reached."""
    if not histogram.count:
        return Curve(_NONE, _NONE)
    percent = _percents(histogram.count)
    steady = max(100 - samples_needed(0) * 100 / histogram.count, 0.0)
    return Curve(percent, _at(histogram, percent), False, steady)


def latency_curve(selected: Selected, metric: Metric = "response") -> Curve:
    """`curve_of` a selection, or the points of an imported summary."""
    reported = selected.run.info.reported
    if not reported:
        return curve_of(selected.histogram(metric))
    known = {"response": reported.percentiles_ms, "service": reported.service_percentiles_ms}.get(metric, ())
    percent, ms = np.array(known, float).reshape(-1, 2).T
    return Curve(percent, np.maximum(ms, _LEAST_MS), points=True)


def ratio_curve(baseline: Curve, candidate: Curve) -> RatioCurve:
    """At the percents that both sides know."""
    if not len(baseline.percent) or not len(candidate.percent):
        return RatioCurve(_NONE, _NONE)
    if baseline.points and candidate.points:
        percent = np.intersect1d(baseline.percent, candidate.percent)
    else:
        percent = candidate.percent if candidate.points else baseline.percent
    reach = min(100 if side.points else side.percent[-1] for side in (baseline, candidate))
    percent = percent[(percent > 0) & (percent <= reach)]
    before, after = (np.interp(percent, side.percent, side.ms) for side in (baseline, candidate))
    return RatioCurve(percent, after / before, baseline.points or candidate.points)


def percentile_band(histograms: Sequence[Histogram]) -> Band:
    """`x` is the percent, as far as the smallest trial reaches."""
    filled = [histogram for histogram in histograms if histogram.count]
    if not filled:
        return Band(_NONE, _NONE, _NONE, _NONE)
    percent = _percents(min(histogram.count for histogram in filled))
    return _band(percent, [_at(histogram, percent) for histogram in filled])


def time_band(series: Sequence[tuple[Floats, Floats]]) -> Band:
    """From one (time, value) line of each trial's timeline, over the time that they share."""
    known = [(x[np.isfinite(y)], y[np.isfinite(y)]) for x, y in series if np.isfinite(y).any()]
    if not known:
        return Band(_NONE, _NONE, _NONE, _NONE)
    times = max((x for x, _ in known), key=len)
    times = times[(times >= max(x[0] for x, _ in known)) & (times <= min(x[-1] for x, _ in known))]
    return _band(times, [np.interp(times, x, y) for x, y in known])


def heatmap(
    run: Run,
    selection: Selection = WHOLE,
    view_s: tuple[float, float] | None = None,
    most_columns: int = 200,
    rows: int = 48,
) -> Heatmap:
    """Covers `view_s`, or all. Of the selection only request, outcome and label apply."""
    counts = run.data.series("ticks")["count"]
    end = min(len(counts), math.ceil(last_due_s(run) / TICK_S - 1e-6))
    first, end = (
        (max(math.floor(view_s[0] / TICK_S), 0), min(math.ceil(view_s[1] / TICK_S), end))
        if view_s
        else (0, end)
    )
    gaps = np.diff(np.flatnonzero(counts[first : max(end, first)]))
    # Columns narrower than the time between samples would be stripes.
    width = max(
        round_step(end - first, most_columns), round_step(int(np.median(gaps)) if len(gaps) else 1, 1)
    )
    if end > run.info.fine_ticks:
        width = max(width, LEVELS[1])
    starts = range(first - first % width, end, width)
    columns = []
    for tick in starts:
        tallies = [
            t for t in run.data.tallies(tick, tick + width, ("response",)) if selection.admits(t.group)
        ]
        columns.append(Selected(run, selection, tick * TICK_S, (tick + width) * TICK_S, tallies).histogram())
    edges_ms = log_edges(columns, rows)
    if not len(edges_ms):
        return Heatmap(_NONE, _NONE, np.empty((0, 0)))
    edges_s = (starts[0] + width * np.arange(len(starts) + 1, dtype=np.float64)) * TICK_S
    return Heatmap(edges_s, edges_ms, np.column_stack([_binned(column, edges_ms) for column in columns]))


def _percents(count: int) -> Floats:
    depth = min(math.log10(max(count, 2)), 6)
    tail = 100 * (1 - 10 ** -np.linspace(0, depth, math.ceil(40 * depth) + 1))
    # Just past the last rank but one, so that the curve reaches the maximum.
    tail[-1] += (100 - tail[-1]) * 1e-3
    percent = np.union1d(np.arange(0, 100, 0.5), tail)
    return percent[percent <= tail[-1]]


def _at(histogram: Histogram, percent: Floats) -> Floats:
    return np.maximum(histogram.percentiles(percent) / 1e6, _LEAST_MS)


def _binned(histogram: Histogram, edges_ms: Floats) -> Floats:
    """Values outside the edges count in the end bars."""
    ranks = np.concatenate(([0], histogram.counts.cumsum()))
    below = ranks[np.searchsorted(histogram.values_ns, edges_ms[1:-1] * 1e6)]
    return np.diff(np.concatenate(([0], below, ranks[-1:]))).astype(float)


def _unrounded(histogram: Histogram, edges_ms: Floats, step_ns: float) -> Floats:
    """Bars finer than another tool's rounding would draw a comb, so each value fills its whole step."""
    steps, index = np.unique(np.round(histogram.values_ns / step_ns), return_inverse=True)
    ranks = np.concatenate(([0], np.bincount(index, histogram.counts).cumsum()))
    sides_ns = np.column_stack((steps - 0.5, steps + 0.5)).ravel() * step_ns
    below = np.interp(edges_ms[1:-1] * 1e6, sides_ns, ranks.repeat(2)[1:-1]).round()
    return np.diff(np.concatenate(([0], below, ranks[-1:])))


def _band(x: Floats, lines: list[Floats]) -> Band:
    return Band(x, np.min(lines, axis=0), np.median(lines, axis=0), np.max(lines, axis=0))
