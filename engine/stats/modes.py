"""The modes of a latency distribution: peaks of a kernel density estimate on a log scale."""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .robust import Floats, weighted_quantile

MIN_SAMPLES = 30
# With millions of samples every ripple is significant, so a mode must also be large and well apart.
MIN_SHARE = 0.01
_MAX_VALLEY = 0.65  # of the lower of the two peaks
_MIN_Z = 3.8
_MIN_BANDWIDTH = 0.02  # in natural-log units: 2%
_BANDWIDTH_FACTORS = (1, 2, 4, 8, 16)
_CELLS_PER_BANDWIDTH = 4
_KERNEL = np.exp(-0.5 * (np.arange(-16, 17) / _CELLS_PER_BANDWIDTH) ** 2)
# Scaled so that a smoothed count has the variance of a Poisson count of that size.
_KERNEL *= _KERNEL.sum() / (_KERNEL**2).sum()
# Whole ms or µs, or the lowest bins of a coarse HdrHistogram.
_ROUNDING_STEPS_NS = (1e6, *(2.0**bits for bits in range(19, 9, -1)), 1e3)

_CountBelow = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Peak:
    """Its values lie between the valleys at `low_ns` and `high_ns`."""

    center_ns: float
    share: float
    low_ns: float = 0.0
    high_ns: float = math.inf


def find_modes(values_ns: ArrayLike, counts: ArrayLike) -> list[Peak]:
    """Modes from fastest to slowest, or none if there are too few samples. `values_ns` ascend."""
    values, weights = np.asarray(values_ns, float), np.asarray(counts, float)
    total = float(weights.sum())
    if total < MIN_SAMPLES:
        return []
    if len(values) == 1:
        return [Peak(float(values[0]), 1.0)]
    step_ns = rounding_step_ns(values)
    count_below = _smoothed_ranks(values, weights, step_ns) if step_ns else _exact_ranks(values, weights)
    floor_ns = max(step_ns / 20, 1.0)
    logs = np.log(np.maximum(values, floor_ns))
    low, high = math.log(max(values[0] - step_ns, floor_ns)), math.log(max(values[-1] + step_ns, floor_ns))

    # A narrow fast mode and a broad slow one need different bandwidths: keep the finest that shows most.
    narrowest = _bandwidth(logs, weights)
    best: list[Peak] = []
    for factor in _BANDWIDTH_FACTORS:
        peaks = _peaks_at(narrowest * factor, low, high, count_below, total)
        if len(peaks) > len(best):
            best = peaks
    return [
        replace(peak, center_ns=float(np.clip(peak.center_ns, values[0], values[-1])))
        for peak in best
        if peak is best[0] or not _is_even(peak, values, weights)
    ]


def merge_close(peaks: Sequence[Peak], least_gap_ns: Callable[[Peak], float]) -> list[Peak]:
    """Joins each chain of near neighbours under its largest. The smaller of two decides what is near."""
    chains: list[list[Peak]] = []
    for peak in peaks:
        last = chains[-1][-1] if chains else None
        if last and peak.center_ns - last.center_ns < least_gap_ns(min(last, peak, key=lambda p: p.share)):
            chains[-1].append(peak)
        else:
            chains.append([peak])
    return [
        Peak(
            max(chain, key=lambda peak: peak.share).center_ns,
            sum(peak.share for peak in chain),
            chain[0].low_ns,
            chain[-1].high_ns,
        )
        for chain in chains
    ]


def rounding_step_ns(values_ns: Floats) -> float:
    """The unit to which every value was rounded, as by a tool that reports whole milliseconds; or 0."""
    for step_ns in _ROUNDING_STEPS_NS:
        off_grid = np.abs(values_ns - np.round(values_ns / step_ns) * step_ns)
        # The histogram itself moves a value by up to 0.1%, which hides any step finer than that.
        if values_ns[0] < 250 * step_ns and np.all(off_grid <= 0.0011 * values_ns + 1):
            return step_ns
    return 0.0


def _is_even(peak: Peak, values: Floats, weights: Floats) -> bool:
    """Values spread evenly up from the valley, as by a stall, rise to a peak on a log scale alone."""
    inside = (values >= peak.low_ns) & (values < peak.high_ns)
    if not inside.any():
        return False
    shares = np.array([0.1, 0.25, 0.5, 0.75, 0.98])
    reach = (
        np.array([weighted_quantile(values[inside], weights[inside], each) for each in shares]) - peak.low_ns
    )
    wide = reach[-1] > 2 * peak.low_ns
    return bool(wide and np.abs(reach / reach[-1] - shares / shares[-1]).max() < 0.1)


def _exact_ranks(values: Floats, weights: Floats) -> _CountBelow:
    ranks = np.concatenate(([0.0], np.cumsum(weights)))
    return lambda x: ranks[np.searchsorted(values, x, side="right")]


def _smoothed_ranks(values: Floats, weights: Floats, step_ns: float) -> _CountBelow:
    """Spreads each rounded value over a triangle that reaches its neighbours, so no comb is left."""
    steps, index = np.unique(np.round(values / step_ns), return_inverse=True)
    merged = np.bincount(index, weights)
    ranks = np.cumsum(merged)
    edges = np.column_stack((steps - 0.5, steps + 0.5)).ravel() * step_ns
    ranks_at_edges = np.column_stack((ranks - merged, ranks)).ravel()
    shifts = np.linspace(-0.5, 0.5, 33)[1::2, None] * step_ns
    return lambda x: np.interp(x + shifts, edges, ranks_at_edges).mean(axis=0)


def _bandwidth(logs: Floats, weights: Floats) -> float:
    """Half of Silverman's rule, which smooths too much when there are several modes."""
    deviation = math.sqrt(np.average((logs - np.average(logs, weights=weights)) ** 2, weights=weights))
    quartile_range = weighted_quantile(logs, weights, 0.75) - weighted_quantile(logs, weights, 0.25)
    return max(0.45 * min(deviation, quartile_range / 1.34) * float(weights.sum()) ** -0.2, _MIN_BANDWIDTH)


def _peaks_at(
    bandwidth: float, low: float, high: float, count_below: _CountBelow, total: float
) -> list[Peak]:
    cell = bandwidth / _CELLS_PER_BANDWIDTH
    margin = len(_KERNEL) * cell
    edges = np.arange(low - margin, high + margin, cell)
    ranks = count_below(np.exp(edges))
    density = np.convolve(np.maximum(np.diff(ranks), 0), _KERNEL, mode="same")
    tops = np.flatnonzero((density[1:-1] > density[:-2]) & (density[1:-1] >= density[2:])) + 1
    if not len(tops):
        return []
    kept = _distinct(density, tops)
    cut_between = cache(lambda left, right: left + int(density[left:right].argmin()))
    while True:
        cuts = [cut_between(left, right) for left, right in pairwise(kept)]
        shares = np.diff([0.0, *ranks[cuts], total]) / total
        if shares.min() >= MIN_SHARE:
            bounds = pairwise([0.0, *np.exp(edges[cuts]).tolist(), math.inf])
            return [
                Peak(math.exp(edges[top] + cell * (0.5 + _offset(density, top))), float(share), *between)
                for top, share, between in zip(kept, shares, bounds, strict=True)
            ]
        del kept[int(np.argmin(shares))]


def _distinct(density: Floats, tops: NDArray[np.intp]) -> list[int]:
    """The peaks that a clear, deep valley parts from every higher one."""
    by_height = tops[np.argsort(-density[tops], kind="stable")].tolist()
    kept = by_height[:1]
    for top in by_height[1:]:
        height = density[top]
        if 2 * height < _MIN_Z**2:
            break
        # The shallowest valley lies towards the nearest higher peak on one side or the other.
        place = bisect(kept, top)
        valley = max(density[min(top, n) : max(top, n)].min() for n in kept[max(place - 1, 0) : place + 1])
        # The square root of a Poisson count has a variance of 1/4.
        z = math.sqrt(2) * (math.sqrt(height) - math.sqrt(valley))
        if valley <= _MAX_VALLEY * height and z >= _MIN_Z:
            kept.insert(place, top)
    return kept


def _offset(density: Floats, top: int) -> float:
    """Where a parabola through three cells peaks, in cells from the middle one."""
    before, at, after = density[top - 1 : top + 2]
    curvature = before - 2 * at + after
    return float(0.5 * (before - after) / curvature) if curvature else 0.0
