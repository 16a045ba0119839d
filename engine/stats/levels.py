"""Sudden, lasting changes of level in a series over time, whose neighbours may resemble each other."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from .robust import Floats, block_medians, known_points

MIN_POINTS = 10  # at each level
MIN_RATIO = 1.25
_MAX_POINTS = 300
_EDGE_POINTS = 3
_MOST_CANDIDATES = 30


@dataclass(frozen=True)
class Jump:
    """`at` lies between the last point of one level and the first of the next. The levels are medians."""

    at: float
    before: float
    after: float


def find_jumps(x: ArrayLike, y: ArrayLike, min_change: float = 0.0) -> list[Jump]:
    """In order of `x`, which ascend. A slope is no jump, nor is a peak that falls off again."""
    all_x, all_y = known_points(x, y)
    xs, ys = block_medians(all_x, all_y, _MAX_POINTS)
    if len(ys) < 2 * MIN_POINTS:
        return []
    cuts = _sudden_changes(ys, min_change)
    while cuts:
        parts = np.split(ys, cuts)
        flaws = [_flaw(parts[n], parts[n + 1], min_change) for n in range(len(cuts))]
        if max(flaws) <= 1:
            levels = [float(np.median(part)) for part in parts]
            return [
                Jump(_place(all_x, all_y, xs[cut - 2], xs[cut + 1], *levels[n : n + 2]), *levels[n : n + 2])
                for n, cut in enumerate(cuts)
            ]
        del cuts[int(np.argmax(flaws))]
    return []


def _sudden_changes(ys: Floats, min_change: float) -> list[int]:
    """Where the level changes, and most of that within a few points."""
    cuts = np.arange(MIN_POINTS, len(ys) - MIN_POINTS + 1)
    wide, near = (np.median(sliding_window_view(ys, size), axis=1) for size in (MIN_POINTS, _EDGE_POINTS))
    before, after = wide[cuts - MIN_POINTS], wide[cuts]
    change = after - before
    sudden = (near[cuts] - near[cuts - _EDGE_POINTS]) * np.sign(change) >= 0.7 * np.abs(change)
    large = np.abs(change) >= np.maximum((MIN_RATIO - 1) * np.minimum(before, after), max(min_change, 1e-9))
    # Medians tie over a few places; the points' own sides of the middle do not.
    sides = np.sign(sliding_window_view(ys, 2 * MIN_POINTS) - ((before + after) / 2)[:, None])
    fit = np.abs(sides[:, MIN_POINTS:].sum(axis=1) - sides[:, :MIN_POINTS].sum(axis=1))
    kept: list[int] = []
    for index in np.lexsort((-np.abs(change), -fit)):
        if sudden[index] and large[index] and all(abs(cuts[index] - cut) >= MIN_POINTS for cut in kept):
            kept.append(int(cuts[index]))
    return sorted(kept[:_MOST_CANDIDATES])


def _flaw(before: Floats, after: Floats, min_change: float) -> float:
    """Above 1 unless both sides are level, far apart, and hardly overlap."""
    lower, upper = sorted((before, after), key=lambda side: float(np.median(side)))
    low, high = float(np.median(lower)), float(np.median(upper))
    drift = max(np.ptp([np.median(third) for third in np.array_split(side, 3)]) for side in (lower, upper))
    gap = np.percentile(upper, 15) - np.percentile(lower, 85)
    change = max(high - low, 1e-12)
    return float(max((MIN_RATIO - 1) * low, min_change, 3 * drift, 1.25 * (change - gap)) / change)


def _place(x: Floats, y: Floats, start: float, end: float, before: float, after: float) -> float:
    """The cut between `start` and `end` that leaves the fewest points on the wrong side."""
    near = (x >= start) & (x <= end)
    x, new = x[near], np.abs(y[near] - after) < np.abs(y[near] - before)
    cut = int(np.argmin(np.cumsum(np.where(new, 1, -1))[:-1]))
    return float(x[cut] + x[cut + 1]) / 2
