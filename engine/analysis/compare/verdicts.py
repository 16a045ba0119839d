"""Whether one figure changed, given how much it can vary by chance."""

from collections.abc import Callable, Sequence
from statistics import fmean, geometric_mean
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ...model.figure_names import FIGURES, Figure, is_rate, plain_figure
from ...stats.trials import (
    ALPHA,
    DEFAULT_MARGIN,
    MIN_TRIALS,
    Ratio,
    Verdict,
    chance_difference,
    ratio_of_trials,
    widened,
)
from .floors import FLOORS, own_noise
from .luck import with_luck
from .trial_groups import TrialSet

Basis = Literal["trials", "repeats", "floor"]
_TOGETHER_MS = 0.5  # between events that left together, this is only the time that we take to read them
SERVER_CPU = "server CPU/request"  # its row in a table of changes


class MetricChange(Struct, frozen=True):
    """In ms, or per second. `ratio` is candidate over baseline, and `low` to `high` its 95% interval."""

    baseline: float | None
    candidate: float | None
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: Verdict = "inconclusive"

    @property
    def decided(self) -> bool:
        return self.verdict in ("better", "worse")


def basis_of(baseline: int, candidate: int, repeats: int) -> Basis:
    """From the number of trials on each side, and in a group of repeats."""
    if min(baseline, candidate) >= MIN_TRIALS:
        return "trials"
    return "repeats" if repeats >= MIN_TRIALS else "floor"


def judge(
    name: Figure,
    baseline: Sequence[float],
    candidate: Sequence[float],
    margin: float = DEFAULT_MARGIN,
    repeats: Sequence[float] = (),
    own_noise: Callable[[], float] = lambda: 0.0,
    alpha: float = ALPHA,
) -> MetricChange:
    """Each side has one value for each trial. `repeats` and `own_noise` count when they are too few."""
    before, after = typical_value(baseline), typical_value(candidate)
    if not before or after is None or (not after and not is_rate(name)):
        return MetricChange(before, after)
    repeats = [value for value in repeats if value > 0]
    basis = basis_of(len(baseline), len(candidate), len(repeats))
    floor = widened(FLOORS[plain_figure(name)], alpha)
    if basis == "floor" or min(*baseline, *candidate) <= 0:
        ratio = Ratio.within(after / before, max(floor, own_noise()))
    elif basis == "trials":
        ratio = ratio_of_trials(baseline, candidate, alpha)
    else:
        by_chance = chance_difference(repeats, len(baseline), len(candidate))
        # A few repeats say little this far out, so there the floor is the most that they ask.
        if alpha < ALPHA:
            strict = chance_difference(repeats, len(baseline), len(candidate), alpha)
            by_chance = max(by_chance, min(strict, floor))
        ratio = Ratio.within(after / before, max(by_chance, own_noise()))
    return _change_of(name, before, after, ratio, margin)


def _change_of(
    name: Figure, before: float | None, after: float | None, ratio: Ratio, margin: float
) -> MetricChange:
    verdict = ratio.verdict(margin, higher_is_better=is_rate(name))
    return MetricChange(before, after, *map(_rounded, (ratio.value, ratio.low, ratio.high)), verdict=verdict)


def judge_sets(
    name: Figure,
    baseline: TrialSet,
    candidate: TrialSet,
    margin: float = DEFAULT_MARGIN,
    repeats: TrialSet | None = None,
    alpha: float = ALPHA,
) -> MetricChange:
    change = at_face_value(name, baseline, candidate, margin, repeats, alpha)
    if not (change.ratio and change.low and change.high):
        return change
    ratio = with_luck(name, Ratio(change.ratio, change.low, change.high), baseline, candidate, alpha)
    return _change_of(name, change.baseline, change.candidate, ratio, margin)


def at_face_value(
    name: Figure,
    baseline: TrialSet,
    candidate: TrialSet,
    margin: float,
    repeats: TrialSet | None = None,
    alpha: float = ALPHA,
) -> MetricChange:
    """As if the figures came from any number of requests."""
    return judge(
        name,
        baseline.values(name),
        candidate.values(name),
        margin,
        repeats.values(name) if repeats else (),
        lambda: own_noise(name, baseline.trials, candidate.trials),
        alpha,
    )


def trusted(name: Figure, change: MetricChange, baseline: TrialSet, candidate: TrialSet) -> MetricChange:
    """Without a verdict that cannot be trusted, and if a side failed, without its ratio too."""
    if can_be_trusted(name, change, baseline, candidate):
        return change
    if baseline.all_failed or candidate.all_failed:
        return MetricChange(change.baseline, change.candidate)
    return replace(change, verdict="inconclusive")


def can_be_trusted(name: Figure, change: MetricChange, baseline: TrialSet, candidate: TrialSet) -> bool:
    """Neither a lower bound nor quick failures may make a side look good."""
    if baseline.is_tiny or candidate.is_tiny:
        return False
    if baseline.all_failed or candidate.all_failed:
        fell_short = is_rate(name) or candidate.at_least(name)
        return not baseline.all_failed and change.verdict == "worse" and fell_short
    if is_rate(name):
        return True
    if name.startswith("gap") and max(change.baseline or 0, change.candidate or 0) < _TOGETHER_MS:
        return False
    flattered = {"better": (candidate,), "worse": (baseline,)}.get(change.verdict, (baseline, candidate))
    if any(side.at_least(name) for side in flattered):
        return False
    if change.verdict != "worse":
        return not candidate.fails_more(baseline)
    if not baseline.fails_more(candidate) or name not in FIGURES:
        return True
    # The baseline's quick failures must not be all that the candidate is slower than.
    good = [value for trial in baseline.trials if (value := trial.ok_response.figure(name))]
    return (change.low or 0) * (change.baseline or 0) > (typical_value(good) or 0)


def format_change(ratio: float | None) -> str:
    """`−62%`, `+3.1%`, `12×`."""
    if ratio is None:
        return "–"
    if ratio >= 3:
        return _times(ratio)
    percent = round((ratio - 1) * 100, 1)
    return (
        f"{percent:+.{0 if abs(percent) >= 10 and not -100 < percent <= -99 else 1}f}%".replace("-", "−")
        if percent
        else "0%"
    )


def describe_change(name: str, ratio: float | None) -> str:
    """`62% lower`, `2.6× slower`, `3.0× higher`: words that cannot be read the wrong way round."""
    if ratio is None:
        return "–"
    is_time = not is_rate(name) and name != SERVER_CPU  # less CPU need not be faster
    if ratio >= 2:
        return f"{_times(ratio)} {'slower' if is_time else 'higher'}"
    if is_time and 0 < ratio <= 0.1:
        return f"{_times(1 / ratio)} faster"
    size = format_change(ratio)
    return "unchanged" if size == "0%" else f"{size[1:]} {'higher' if ratio > 1 else 'lower'}"


def format_interval(change: MetricChange) -> str:
    return "–" if change.low is None else f"{format_change(change.low)} to {format_change(change.high)}"


def typical_value(values: Sequence[float]) -> float | None:
    if len(values) <= 1:
        return values[0] if values else None
    return _rounded(geometric_mean(values) if min(values) > 0 else fmean(values))


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×"


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
