"""Small estimators that outliers do not move, shared by the other statistics."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

_MAD_TO_SIGMA = 1.4826


def robust_sigma(values: Floats) -> float:
    """The deviation of normal data, from the median absolute deviation."""
    return _MAD_TO_SIGMA * float(np.median(np.abs(values - np.median(values))))


def weighted_quantile(values: Floats, counts: Floats, share: float) -> float:
    """Nearest rank, rounded up. `values` ascend and are not empty."""
    ranks = np.cumsum(counts)
    return float(values[min(int(np.searchsorted(ranks, share * ranks[-1])), len(values) - 1)])


def known_points(x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    """The series without its gaps, which are NaN."""
    xs, ys = np.asarray(x, float), np.asarray(y, float)
    known = np.isfinite(xs) & np.isfinite(ys)
    return xs[known], ys[known]


def block_medians(x: Floats, y: Floats, limit: int) -> tuple[Floats, Floats]:
    """At most `limit` points, each the median of a stretch of neighbours."""
    if len(x) <= limit:
        return x, y
    size = -(-len(x) // limit)
    whole = len(x) // size * size
    return np.median(x[:whole].reshape(-1, size), axis=1), np.median(y[:whole].reshape(-1, size), axis=1)
