"""How far apart two distributions are. An effect size, never a test: requests are not independent."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .robust import Floats, weighted_quantile

Distribution = tuple[ArrayLike, ArrayLike]
"""Ascending values and the count of each."""


@dataclass(frozen=True)
class Gap:
    """The Kolmogorov–Smirnov distance, the value at which it is reached, and each CDF there."""

    distance: float
    at: float
    first_share: float
    second_share: float


def ks_distance(first: Distribution, second: Distribution, *, scaled: bool = False) -> Gap | None:
    """The largest gap between two CDFs; with `scaled`, after dividing each side by its median."""
    sides: list[tuple[Floats, Floats]] = []
    for raw_values, raw_counts in (first, second):
        values, counts = np.asarray(raw_values, float), np.asarray(raw_counts, float)
        if not counts.sum():
            return None
        unit = weighted_quantile(values, counts, 0.5) if scaled else 1.0
        if unit <= 0:
            return None
        sides.append((values / unit, np.concatenate(([0.0], np.cumsum(counts) / counts.sum()))))
    grid = np.union1d(sides[0][0], sides[1][0])
    a, b = (shares[np.searchsorted(values, grid, side="right")] for values, shares in sides)
    widest = int(np.argmax(np.abs(a - b)))
    return Gap(float(abs(a[widest] - b[widest])), float(grid[widest]), float(a[widest]), float(b[widest]))
