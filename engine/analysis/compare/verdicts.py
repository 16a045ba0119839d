"""Whether one figure changed, given how much it can vary by chance."""

from collections.abc import Callable, Sequence
from statistics import fmean, geometric_mean
from typing import Literal

from msgspec import Struct

from ...model.figure_names import is_rate, plain_figure
from ...stats.trials import DEFAULT_MARGIN, MIN_TRIALS, Ratio, Verdict, chance_difference, ratio_of_trials
from .floors import FLOORS
from .trial_groups import Figure

Basis = Literal["trials", "repeats", "floor"]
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
) -> MetricChange:
    """Each side has one value for each trial. `repeats` and `own_noise` count when they are too few."""
    before, after = typical_value(baseline), typical_value(candidate)
    if not before or after is None or (not after and not is_rate(name)):
        return MetricChange(before, after)
    repeats = [value for value in repeats if value > 0]
    basis = basis_of(len(baseline), len(candidate), len(repeats))
    if basis == "floor" or min(*baseline, *candidate) <= 0:
        ratio = Ratio.within(after / before, max(FLOORS[plain_figure(name)], own_noise()))
    elif basis == "trials":
        ratio = ratio_of_trials(baseline, candidate)
    else:
        by_chance = chance_difference(repeats, len(baseline), len(candidate))
        ratio = Ratio.within(after / before, max(by_chance, own_noise()))
    verdict = ratio.verdict(margin, higher_is_better=is_rate(name))
    return MetricChange(before, after, *map(_rounded, (ratio.value, ratio.low, ratio.high)), verdict=verdict)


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
