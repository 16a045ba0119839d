"""The end of warm-up: where latency first settles at the level that it then keeps."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from .robust import block_medians, known_points, robust_sigma

MIN_POINTS = 20
_MAX_POINTS = 600
_SMOOTHING_POINTS = 5
_MIN_EXCESS = 0.5  # the start is at least this much slower than the steady level
_SETTLED_WITHIN = 0.1
_BRIEF_FACTOR = 5  # a start of only a few points must be this much slower


@dataclass(frozen=True)
class Settling:
    end: float
    start_level: float
    steady_level: float


def find_warmup(x: ArrayLike, y: ArrayLike, min_change: float = 0.0) -> Settling | None:
    """Where a slow start ends, if that is in the first half and the second half is steady."""
    xs, ys = block_medians(*known_points(x, y), _MAX_POINTS)
    if len(xs) < MIN_POINTS:
        return None
    half = len(ys) // 2
    steady, sigma = float(np.median(ys[half:])), robust_sigma(ys[half:])
    start = float(np.median(ys[:3]))
    # What also happens later is no warm-up.
    later = float(np.median(sliding_window_view(ys[half:], 3), axis=1).max()) - steady
    if start - steady <= max(_MIN_EXCESS * steady, 5 * sigma, 2 * later, min_change):
        return None
    third_quarter, last_quarter = (float(np.median(part)) for part in np.array_split(ys[half:], 2))
    if third_quarter - last_quarter > 0.15 * (start - steady):
        return None  # still falling: that is a trend
    level = steady + max(_SETTLED_WITHIN * steady, sigma)
    ahead = np.median(sliding_window_view(ys, _SMOOTHING_POINTS), axis=1)
    settled = np.flatnonzero((ahead[:half] <= level) & (ys[:half] <= level))
    if (
        not len(settled)
        or not settled[0]
        or (settled[0] < _SMOOTHING_POINTS and start < _BRIEF_FACTOR * steady)
    ):
        return None
    return Settling(float(xs[settled[0]]), start, steady)
