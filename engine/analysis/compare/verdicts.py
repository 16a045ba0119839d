"""Whether one figure changed, given how much it can vary by chance."""

from collections.abc import Sequence
from statistics import fmean, geometric_mean
from typing import Literal

from msgspec import Struct

from ...stats.trials import DEFAULT_MARGIN, MIN_TRIALS, Ratio, Verdict, chance_difference, ratio_of_trials
from .trial_groups import Figure

Basis = Literal["trials", "repeats", "floor"]

# How far apart single runs of one unchanged server can be.
FLOORS: dict[Figure, float] = {
    "p50": 0.25,
    "p90": 0.4,
    "p95": 0.4,
    "p99": 1.0,
    "mean": 0.25,
    "throughput": 0.25,
}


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
) -> MetricChange:
    """Each side has one value for each trial. `repeats` gives the noise when they are too few."""
    before, after = typical_value(baseline), typical_value(candidate)
    if not before or after is None or (not after and name != "throughput"):
        return MetricChange(before, after)
    repeats = [value for value in repeats if value > 0]
    basis = basis_of(len(baseline), len(candidate), len(repeats))
    if basis == "floor" or min(*baseline, *candidate) <= 0:
        ratio = Ratio.within(after / before, FLOORS[name])
    elif basis == "trials":
        ratio = ratio_of_trials(baseline, candidate)
    else:
        ratio = Ratio.within(after / before, chance_difference(repeats, len(baseline), len(candidate)))
    verdict = ratio.verdict(margin, higher_is_better=name == "throughput")
    return MetricChange(before, after, *map(_rounded, (ratio.value, ratio.low, ratio.high)), verdict=verdict)


def format_change(ratio: float | None) -> str:
    """`−62%`, `+3.1%`, `12×`."""
    if ratio is None:
        return "–"
    if ratio >= 3:
        return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×"
    percent = round((ratio - 1) * 100, 1)
    return (
        f"{percent:+.{0 if abs(percent) >= 10 and percent > -99 else 1}f}%".replace("-", "−")
        if percent
        else "0%"
    )


def format_interval(change: MetricChange) -> str:
    return "–" if change.low is None else f"{format_change(change.low)} to {format_change(change.high)}"


def typical_value(values: Sequence[float]) -> float | None:
    if len(values) <= 1:
        return values[0] if values else None
    return _rounded(geometric_mean(values) if min(values) > 0 else fmean(values))


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
