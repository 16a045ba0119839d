"""How far the luck of the draw moves a figure. Short runs and rare requests have few samples, and vary far more."""

import math

from ...model.figure_names import FIGURES, Figure, is_rate, plain_figure
from ...stats import sampling
from ...stats.histogram import Histogram
from ...stats.trials import MIN_TRIALS, Ratio
from ..run.figures import PERCENTILES
from ..run.streams import stream_latency
from .trial_groups import TrialSet


def with_luck(name: Figure, ratio: Ratio, baseline: TrialSet, candidate: TrialSet, alpha: float) -> Ratio:
    """Never a narrower interval. Trials show that luck themselves, so for one request of theirs it is only the minimum."""
    has_trials = min(len(baseline.trials), len(candidate.trials)) >= MIN_TRIALS
    if has_trials and not baseline.trials[0].mix:
        return ratio
    if not (bounds := _by_luck(name, ratio.value, baseline, candidate, alpha)):
        return ratio
    low, high = bounds
    if not has_trials:
        low, high = _with_both(ratio.value, low, ratio.low), _with_both(ratio.value, high, ratio.high)
    return Ratio(ratio.value, min(ratio.low, low), max(ratio.high, high))


def _with_both(ratio: float, first: float, second: float) -> float:
    """Where two independent errors, which alone reach these ends of an interval, reach together."""
    reaches = [math.log(end / ratio) for end in (first, second)]
    return ratio * math.exp(math.copysign(math.hypot(*reaches), reaches[1]))


def _by_luck(
    name: Figure, ratio: float, baseline: TrialSet, candidate: TrialSet, alpha: float
) -> sampling.Bounds | None:
    """None where another tool reported only a summary."""
    sides = baseline, candidate
    if is_rate(name):
        before, after = (sum(trial.counts.ok or 0 for trial in side.trials) for side in sides)
        return sampling.rate_bounds(ratio, before, after, alpha) if before and after else None
    first, second = (_histogram(name, side) for side in sides)
    if not (first.count and second.count):
        return None
    if name == "mean":
        return sampling.mean_bounds(first, second, alpha)
    return sampling.percentile_bounds(first, second, PERCENTILES[plain_figure(name)], alpha)


def _histogram(name: Figure, side: TrialSet) -> Histogram:
    if name in FIGURES:
        return side.histogram
    kind = "gap" if name.startswith("gap") else "first_event"
    return Histogram.merged(stream_latency(trial.selected, kind).whole for trial in side.trials)
