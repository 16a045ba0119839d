"""Statistics whose unit is a whole run. Ratios are worked out on logarithms, so all values are above 0."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import NormalDist, fmean, geometric_mean, median, variance
from typing import Literal

Verdict = Literal["better", "worse", "same", "inconclusive"]

MIN_TRIALS = 3
MAX_TRIALS = 100
DEFAULT_MARGIN = 0.05
ALPHA = 0.05  # the chance that an interval misses
_MOST_SHUFFLES = 15_000  # eight trials a side; with more, Welch's interval holds by itself


@dataclass(frozen=True)
class Ratio:
    """Candidate over baseline, with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def within(cls, value: float, share: float) -> "Ratio":
        """A ratio that may be off by `share` either way: a doubling and a halving are both 100%."""
        return cls(value, value / (1 + share), value * (1 + share))

    def verdict(self, margin: float = DEFAULT_MARGIN, *, higher_is_better: bool = False) -> Verdict:
        if self.low >= 1 - margin and self.high <= 1 + margin:
            return "same"
        if self.low <= 1 <= self.high:
            return "inconclusive"
        return "better" if (self.low > 1) == higher_is_better else "worse"


@dataclass(frozen=True)
class Anova:
    """`explained` is the share of the variance that lies between the groups."""

    p_value: float
    explained: float


def ratio_of_trials(baseline: Sequence[float], candidate: Sequence[float], alpha: float = ALPHA) -> Ratio:
    """The ratio of geometric means with Welch's interval. Each side has at least two trials.

    Trials are rarely normal, so the interval is stretched to include 1 if a permutation test does not agree.
    """
    errors = [_log_variance(side) / len(side) for side in (baseline, candidate)]
    ratio = geometric_mean(candidate) / geometric_mean(baseline)
    if sum(errors) < 1e-24:
        return Ratio.within(ratio, 0.0)
    freedom = sum(errors) ** 2 / (
        errors[0] ** 2 / (len(baseline) - 1) + errors[1] ** 2 / (len(candidate) - 1)
    )
    if alpha < ALPHA and len(baseline) == len(candidate):
        # Student's, which is exact when nothing changed. This far out, Welch's two degrees would hide a doubling.
        freedom = 2 * len(baseline) - 2
    found = Ratio.within(ratio, _reach(freedom, math.sqrt(sum(errors)), alpha))
    if not found.low <= 1 <= found.high and _arises_by_shuffling(baseline, candidate):
        return Ratio(ratio, min(found.low, 1.0), max(found.high, 1.0))
    return found


def noise(values: Sequence[float]) -> float | None:
    """(max − min) / median, or None for fewer than two values."""
    if len(values) < 2 or median(values) <= 0:
        return None
    return (max(values) - min(values)) / median(values)


def chance_difference(
    repeats: Sequence[float], baseline_trials: int = 1, candidate_trials: int = 1, alpha: float = ALPHA
) -> float:
    """The change that two sides as noisy as `repeats` can show with nothing changed.

    Two further runs often differ by more than the range of a few trials, so this is never less than
    the 95% prediction interval.
    """
    error = math.sqrt(_log_variance(repeats) * (1 / baseline_trials + 1 / candidate_trials))
    return max(noise(repeats) or 0.0, _reach(len(repeats) - 1, error, alpha))


def widened(share: float, alpha: float) -> float:
    """A change that has a 5% chance, made into one that has the chance `alpha`."""
    return share if alpha == ALPHA else (1 + share) ** (z_quantile(alpha) / z_quantile(ALPHA)) - 1


def trials_needed(baseline: Sequence[float], candidate: Sequence[float], margin: float) -> int | None:
    """Trials a side that would give a verdict if ratio and noise stayed as they are; None past 100."""
    ratio = geometric_mean(candidate) / geometric_mean(baseline)
    spread = _log_variance(baseline) + _log_variance(candidate)
    for trials in range(max(min(len(baseline), len(candidate)) + 1, MIN_TRIALS), MAX_TRIALS + 1):
        reach = _reach(2 * trials - 2, math.sqrt(spread / trials), ALPHA)
        if Ratio.within(ratio, reach).verdict(margin) != "inconclusive":
            return trials
    return None


def one_way_anova(groups: Sequence[Sequence[float]]) -> Anova | None:
    """Whether the groups' means differ. None without two groups, a repeat within one, and some variance."""
    groups = [group for group in groups if len(group)]
    values = [value for group in groups for value in group]
    if len(groups) < 2 or len(values) <= len(groups) or min(values) == max(values):
        return None
    overall, means = fmean(values), [fmean(group) for group in groups]
    between = sum(len(group) * (mean - overall) ** 2 for group, mean in zip(groups, means, strict=True))
    within = sum((value - mean) ** 2 for group, mean in zip(groups, means, strict=True) for value in group)
    if not within:
        return Anova(0.0, 1.0)
    from scipy.special import fdtrc

    freedom = len(groups) - 1, len(values) - len(groups)
    f_ratio = (between / freedom[0]) / (within / freedom[1])
    return Anova(float(fdtrc(*freedom, f_ratio)), between / (between + within))


def _arises_by_shuffling(baseline: Sequence[float], candidate: Sequence[float]) -> bool:
    """Whether over 5% of the ways to deal the trials to two sides differ as much. The widest gap never does."""
    logs, size = [math.log(value) for value in (*baseline, *candidate)], len(baseline)
    ways = math.comb(len(logs), size)
    if ways > _MOST_SHUFFLES:
        return False
    even = size * fmean(logs)
    seen = abs(sum(logs[:size]) - even) * (1 - 1e-9)
    return sum(abs(sum(side) - even) >= seen for side in combinations(logs, size)) > max(0.05 * ways, 2)


def _log_variance(values: Sequence[float]) -> float:
    return variance([math.log(value) for value in values])


def _reach(freedom: float, log_error: float, alpha: float) -> float:
    return math.expm1(min(t_quantile(freedom, alpha) * log_error, 20))


def z_quantile(alpha: float) -> float:
    return NormalDist().inv_cdf(1 - alpha / 2)


def t_quantile(freedom: float, alpha: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - alpha / 2))
