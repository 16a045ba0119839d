"""Where more load stops paying, in a sweep ordered by rising load."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

MIN_POINTS = 3
_LEVEL_WITHIN = 0.1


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


def find_plateau(throughput: ArrayLike, load: Sequence[float] = ()) -> int | None:
    """The first index that no later one beats by more than 10%, or None if it is still rising.

    Small steps of `load` give small gains, so it also rises while it gains over half as much as the load.
    """
    rates = np.asarray(throughput, float)
    known = np.flatnonzero(np.isfinite(rates))
    if not (rates > 0).any():
        return None
    first, last = known[np.argmax(rates[known] * (1 + _LEVEL_WITHIN) >= rates[known].max())], known[-1]
    keeps_up = load and rates[last] / rates[first] > (1 + load[last] / load[first]) / 2
    return None if first == last or keeps_up else int(first)
