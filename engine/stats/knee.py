"""Where more load stops paying, in a sweep ordered by rising load."""

import numpy as np
from numpy.typing import ArrayLike

MIN_POINTS = 3


def find_knee(throughput: ArrayLike, latency: ArrayLike) -> int | None:
    """The index with the most throughput per unit of latency (Kleinrock's power).

    None if that is the last point, since the knee then lies beyond the sweep. Gaps are NaN.
    """
    rates, latencies = np.asarray(throughput, float), np.asarray(latency, float)
    known = np.flatnonzero((rates > 0) & (latencies > 0))
    if len(known) < MIN_POINTS:
        return None
    best = known[np.argmax(rates[known] / latencies[known])]
    return None if best == known[-1] else int(best)


def find_plateau(throughput: ArrayLike, tolerance: float = 0.1) -> int | None:
    """The first index that no later one beats by more than `tolerance`, or None if it is still rising."""
    rates = np.asarray(throughput, float)
    known = np.flatnonzero(rates > 0)
    if len(known) < 2:
        return None
    first = known[np.argmax(rates[known] * (1 + tolerance) >= rates[known].max())]
    return None if first == known[-1] else int(first)
