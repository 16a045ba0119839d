"""How far the luck of the draw alone can move a ratio between two samples of requests.

Requests are not independent, so these are the least that an interval may be, and never evidence of a change.
`alpha` is the chance of a miss, both ways together.
"""

import math

from .histogram import Histogram
from .trials import t_quantile, z_quantile

Bounds = tuple[float, float]
_NEARLY_NORMAL = 500  # degrees of freedom, from which Student's t is not worth the import of scipy


def percentile_bounds(baseline: Histogram, candidate: Histogram, percent: float, alpha: float) -> Bounds:
    """From ranks alone, so they hold for any shape, also where a percentile falls between two modes."""
    share, z = percent / 100, z_quantile(alpha)
    return _least_ratio(baseline, candidate, share, z), 1 / _least_ratio(candidate, baseline, share, z)


def mean_bounds(baseline: Histogram, candidate: Histogram, alpha: float) -> Bounds:
    """The wider spread counts for both, as a small sample may have missed the slow requests altogether."""
    means = [max(side.mean or 0, 1) for side in (baseline, candidate)]
    spread = max((baseline.stdev or 0) / means[0], (candidate.stdev or 0) / means[1])
    error = spread * math.sqrt(1 / baseline.count + 1 / candidate.count)
    freedom = max(min(baseline.count, candidate.count) - 1, 1)
    quantile = t_quantile(freedom, alpha) if freedom < _NEARLY_NORMAL else z_quantile(alpha)
    return _around(means[1] / means[0], quantile * error)


def rate_bounds(ratio: float, baseline_count: int, candidate_count: int, alpha: float) -> Bounds:
    """For counts that vary as Poisson's do."""
    return _around(ratio, z_quantile(alpha) * math.sqrt(1 / baseline_count + 1 / candidate_count))


def share_rose(before: int, of_before: int, after: int, of_after: int, alpha: float) -> bool:
    """By Fisher's exact test."""
    count, total = before + after, of_before + of_after
    chance = 0.0
    for drawn in range(after, min(count, of_after) + 1):
        term = math.exp(
            _log_ways(of_after, drawn) + _log_ways(of_before, count - drawn) - _log_ways(total, count)
        )
        chance += term
        if term <= chance * 1e-6 or chance > alpha:
            break
    return after * of_before > before * of_after and chance <= alpha


def _log_ways(of: int, chosen: int) -> float:
    return math.lgamma(of + 1) - math.lgamma(chosen + 1) - math.lgamma(of - chosen + 1)


def _least_ratio(below: Histogram, above: Histogram, share: float, z: float) -> float:
    """Of `above` to `below`, at ranks that are as far apart as a test of two proportions allows."""
    total = below.count + above.count
    # A sample too small to have a rank above the percentile is judged at the highest one that does.
    share = min(share, 1 / (1 + z**2 * above.count / (total * below.count)))
    gap = z * math.sqrt(share * (1 - share) * total / (below.count * above.count))
    high = below.percentile(100 * min(share + gap * above.count / total, 1))
    low = above.percentile(100 * max(share - gap * below.count / total, 0))
    return max(low or 0, 1) / max(high or 0, 1)


def _around(ratio: float, log_reach: float) -> Bounds:
    reach = math.exp(min(log_reach, 20))
    return ratio / reach, ratio * reach
