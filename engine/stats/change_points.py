"""Steps in a series of run results, by binary segmentation on a log scale."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from .robust import Floats, robust_sigma

MIN_SEGMENT = 3


@dataclass(frozen=True)
class Step:
    """`index` is the first value at the new level. The levels are medians."""

    index: int
    before: float
    after: float


def find_change_points(values: ArrayLike, min_change: float = 0.05) -> list[Step]:
    """Steps of at least `min_change` that last `MIN_SEGMENT` values. Gaps (NaN) and zeros are skipped."""
    positions, logs = _known(values)
    if len(logs) < 2 * MIN_SEGMENT:
        return []
    sigma = _noise(logs)
    # Longer series offer more places for a chance step; shorter ones know their noise less well.
    threshold = sigma * (math.sqrt(2 * math.log(len(logs))) + 1 + 12 / len(logs))
    calm = _without_lone_outliers(logs, 4 * sigma)

    cuts: list[int] = []
    pending = [(0, len(logs))]
    while pending:
        start, end = pending.pop()
        cut = _best_cut(calm[start:end], threshold)
        if cut is not None:
            cuts.append(start + cut)
            pending += [(start, start + cut), (start + cut, end)]
    cuts.sort()

    while cuts:
        levels = [float(np.median(logs[start:end])) for start, end in pairwise([0, *cuts, len(logs)])]
        sizes = np.abs(np.diff(levels))
        if sizes.min() >= math.log1p(min_change):
            return [
                Step(int(positions[cut]), math.exp(before), math.exp(after))
                for cut, (before, after) in zip(cuts, pairwise(levels), strict=True)
            ]
        del cuts[int(np.argmin(sizes))]
    return []


def suspect_step(values: ArrayLike, min_change: float) -> Step | None:
    """For a series with no step: one that anybody would see in it, though chance may have made it.

    Its sides do not overlap, or one's level is twice the other's.
    """
    positions, logs = _known(values)
    if len(logs) < 2 * MIN_SEGMENT:
        return None
    cut, _ = _likeliest_cut(logs)
    before, after = logs[:cut], logs[cut:]
    levels = float(np.median(before)), float(np.median(after))
    apart = before.max() < after.min() or after.max() < before.min()
    if abs(levels[1] - levels[0]) < math.log1p(min_change if apart else 1):
        return None
    return Step(int(positions[cut]), math.exp(levels[0]), math.exp(levels[1]))


def _known(values: ArrayLike) -> tuple[NDArray[np.intp], Floats]:
    """The places and logarithms of the values above zero."""
    series = np.asarray(values, float)
    positions = np.flatnonzero(np.isfinite(series) & (series > 0))
    return positions, np.log(series[positions])


def _noise(logs: Floats) -> float:
    """From the differences of neighbours, leaving out the few that are steps or outliers."""
    # Among a handful, a step would not stand out: it would pass for noise, and so hide itself.
    differences = np.delete(np.diff(logs), _likeliest_cut(logs)[0] - 1)
    usual = np.abs(differences) <= max(
        5 * robust_sigma(differences), 3 * np.quantile(np.abs(differences), 0.7)
    )
    return max(math.sqrt(float(np.mean(differences[usual] ** 2)) / 2), 1e-6) if usual.any() else 1e-6


def _without_lone_outliers(logs: Floats, reach: float) -> Floats:
    around = np.median(sliding_window_view(np.pad(logs, 2, mode="reflect"), 5), axis=1)
    return np.where(np.abs(logs - around) > reach, around, logs)


def _sums_and_cuts(logs: Floats) -> tuple[Floats, NDArray[np.intp]]:
    sums = np.concatenate(([0.0], np.cumsum(logs - logs.mean())))
    return sums, np.arange(MIN_SEGMENT, len(logs) - MIN_SEGMENT + 1)


def _likeliest_cut(logs: Floats) -> tuple[int, float]:
    """Where one step fits best, and its score, which for noise alone is about the noise's deviation."""
    n, (sums, cuts) = len(logs), _sums_and_cuts(logs)
    scores = np.abs(sums[cuts]) / np.sqrt(cuts * (n - cuts) / n)
    return int(cuts[np.argmax(scores)]), float(scores.max())


def _best_cut(logs: Floats, threshold: float) -> int | None:
    """An end of the stretch that differs most from the rest, so that a change later undone is found too."""
    n = len(logs)
    if n < 2 * MIN_SEGMENT:
        return None
    cut, score = _likeliest_cut(logs)
    if score > threshold:
        return cut
    sums, cuts = _sums_and_cuts(logs)
    best, best_score = None, 1.15 * threshold
    for length in np.unique(np.geomspace(MIN_SEGMENT, n, 24).astype(int)):
        starts = cuts[cuts + length <= n - MIN_SEGMENT]
        if len(starts):
            scores = np.abs(sums[starts + length] - sums[starts]) / math.sqrt(length * (n - length) / n)
            if scores.max() > best_score:
                best, best_score = int(starts[np.argmax(scores)]), float(scores.max())
    return best
