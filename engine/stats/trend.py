"""A robust line through latency over time. RANSAC sets spikes aside; Theil–Sen fits the rest."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .robust import Floats, block_medians, known_points, robust_sigma

MIN_POINTS = 10
MIN_DRIFT = 0.2  # change from start to end, as a share of the lower end
_MAX_POINTS = 200  # Theil–Sen looks at every pair
_RANSAC_DRAWS = 64
_OUTLIER_SIGMAS = 3.5
_SPIKE_FACTOR = 2.0
_Z_99 = 2.576
_MIN_INDEPENDENT_POINTS = 5


@dataclass(frozen=True)
class TrendLine:
    """`slope_low` and `slope_high` bound the slope with 99% confidence."""

    slope: float
    intercept: float
    slope_low: float
    slope_high: float
    drifting: bool
    spike_x: Floats
    spike_y: Floats


def fit_trend(x: ArrayLike, y: ArrayLike, min_change: float = 0.0) -> TrendLine | None:
    """The line through a series whose `x` ascend, or None if it has too few points.

    It drifts when the slope is clear and the change is large: `MIN_DRIFT`, and at least `min_change`.
    """
    all_x, all_y = known_points(x, y)
    if len(all_x) < MIN_POINTS or all_x[0] == all_x[-1]:
        return None
    xs, ys = _inliers(*block_medians(all_x, all_y, _MAX_POINTS))
    first, second = np.triu_indices(len(xs), 1)
    apart = xs[first] != xs[second]
    if not apart.any():
        return None
    slopes = np.sort((ys[second] - ys[first])[apart] / (xs[second] - xs[first])[apart])
    slope = float(np.median(slopes))
    intercept = float(np.median(ys - slope * xs))

    # Sen's interval, from the variance of Kendall's tau for as many points as are really independent.
    n = _independent_points(ys - intercept - slope * xs)
    reach = min(_Z_99 * math.sqrt(2 * (2 * n + 5) / (9 * n * (n - 1))), 0.9) / 2
    low, high = (float(bound) for bound in np.quantile(slopes, [0.5 - reach, 0.5 + reach]))

    change = abs(slope) * (xs[-1] - xs[0])
    lower_end = min(intercept + slope * xs[0], intercept + slope * xs[-1])
    drifting = (low > 0 or high < 0) and change >= max(MIN_DRIFT * lower_end, min_change)

    expected = np.maximum(intercept + slope * all_x, all_y.min())
    excess = all_y - expected
    spikes = (all_y > _SPIKE_FACTOR * expected) & (excess > max(6 * robust_sigma(excess), min_change))
    return TrendLine(slope, intercept, low, high, bool(drifting), all_x[spikes], all_y[spikes])


def _inliers(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The points near the best of many lines through two random points: that of least median residual."""
    first, second = np.random.default_rng(0).integers(len(x), size=(2, _RANSAC_DRAWS))
    run = x[second] - x[first]
    slopes = np.divide(y[second] - y[first], run, out=np.zeros(_RANSAC_DRAWS), where=run != 0)
    residuals = y - y[first, None] - slopes[:, None] * (x - x[first, None])
    best = residuals[np.argmin(np.median(np.abs(residuals), axis=1))]
    # The floor keeps rounded or noiseless data from turning every other level into outliers.
    near = np.abs(best) <= max(_OUTLIER_SIGMAS * robust_sigma(best), 0.1 * abs(float(np.median(y))))
    return x[near], y[near]


def _independent_points(residuals: Floats) -> float:
    """The effective sample size of noise in which each point resembles the one before."""
    n = len(residuals)
    centered = residuals - residuals.mean()
    power = float(centered @ centered)
    lag_one = float(centered[1:] @ centered[:-1]) / power if power else 0.0
    # Fitting a line to a short series hides part of its correlation.
    lag_one = min(max(lag_one + (2 + 5 * lag_one) / n, 0.0), 1.0)
    return max(n * (1 - lag_one) / (1 + lag_one), _MIN_INDEPENDENT_POINTS)
