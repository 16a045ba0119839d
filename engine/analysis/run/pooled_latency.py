"""Percentiles over intervals of several ticks, for rates at which one tick holds only a handful of requests."""

import math

import numpy as np

from ...model.run.records import LEVELS, TICK_S
from ...model.run.run import Run
from ...stats.robust import Floats
from .figures import SEND_LAG
from .selection import Selected, Selection

_ENOUGH = 17.5  # requests in an interval: twenty, so that two lie above the p90, less the jitter of a rate
_WIDTHS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
_LEAST_POINTS, _MOST_POINTS = 10, 300
_ROWS = 7  # the time, four response times and two send lags


def typical_count(counts: np.ndarray) -> float:
    """Of requests in a tick. The median, where there is one, is not moved by a stall."""
    if not len(counts):
        return 0.0
    counts = counts[:: 1 + len(counts) // 5000]
    median = float(np.median(counts))
    return median if median >= 5 else float(counts.mean())


def pooled_width(per_tick: float, ticks: int, least: int, *, fine: bool) -> int:
    """The ticks in an interval, for a view of so many; 0 if `least` ticks hold enough, or if there is no room."""
    if not per_tick or per_tick * least >= _ENOUGH:
        return 0
    stored = [width for width in _WIDTHS if (fine or width >= LEVELS[1]) and width * _MOST_POINTS >= ticks]
    fitting = [width for width in stored if width > least and width * _LEAST_POINTS <= ticks]
    return next((width for width in fitting if width * per_tick >= _ENOUGH), max(fitting, default=0))


def saved_points(run: Run, selection: Selection, start: int, end: int, width: int) -> Floats:
    """Exact, from the histograms of each interval that starts before the tick `end`."""
    starts = range(start, end, width)
    points = np.empty((_ROWS, len(starts)))
    for point, tick in zip(points.T, starts, strict=True):
        every = run.data.tallies(tick, tick + width, ("response", *SEND_LAG))
        part = Selected(run, selection, 0, 0, [tally for tally in every if selection.admits(tally.group)])
        point[0] = (tick + min(tick + width, end)) / 2 * TICK_S
        point[1:5] = part.histogram().percentiles((50, 90, 99, 100)) / 1e6
        point[5:] = part.histogram(*SEND_LAG).percentiles((50, 99)) / 1e6
    return points


def latest_points(ticks: np.ndarray, start: int, width: int) -> Floats:
    """Of a live run's last moments, whose histograms are not saved yet: estimates from the ticks' own percentiles."""
    points = []
    for tick in range(start, len(ticks), width):
        rows = ticks[tick : tick + width]
        time_s, rows = (tick + len(rows) / 2) * TICK_S, rows[np.isfinite(rows["max_ms"])]
        if len(rows):
            medians_ms, most_ms = np.sort(rows["p50_ms"]), np.sort(rows["max_ms"])
            # The slowest of n requests is below the p90 in 0.9ⁿ of the ticks.
            rank = math.ceil(len(rows) * 0.9 ** float(rows["count"].mean()))
            p50_ms, lag_ms = (
                medians_ms[(len(rows) - 1) // 2],
                np.sort(rows["lag_p50_ms"])[(len(rows) - 1) // 2],
            )
            p90_ms = max(most_ms[max(rank - 1, 0)], p50_ms)
            points.append(
                (time_s, p50_ms, p90_ms, most_ms[-1], most_ms[-1], lag_ms, np.fmax.reduce(rows["lag_p99_ms"]))
            )
    return np.array(points, float).reshape(-1, _ROWS).T
