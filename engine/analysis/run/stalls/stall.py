"""A stall, and what several have in common."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ....model.units import format_ms, format_seconds
from ....stats.robust import Floats

_BEAT = 0.1  # of the period: how far a regular stall may be from its time
_MOST_SKIPPED = 3


class Stall(NamedTuple):
    """Requests that were due from `held_from_s` to `recovered_s` felt it: a queue takes time to drain."""

    start_s: float
    end_s: float
    held_from_s: float
    recovered_s: float
    whole: bool = True  # else replies kept coming, from other workers or at a crawl

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


class StallFigures(Struct, frozen=True):
    count: int
    duration_ms: float  # the median
    period_s: float | None  # None unless they are regular
    windows_s: tuple[tuple[float, float], ...]


def stall_near(stalls: Sequence[Stall], at_s: float, reach_s: float) -> Stall | None:
    """Also from a little beside it, as a short one is hardly a pixel wide."""
    nearest = min(stalls, key=lambda each: max(each.start_s - at_s, at_s - each.end_s), default=None)
    return nearest if nearest and nearest.start_s - reach_s <= at_s <= nearest.end_s + reach_s else None


def figures_of(stalls: Sequence[Stall]) -> StallFigures | None:
    if not stalls:
        return None
    starts_s = np.array([stall.start_s for stall in stalls])
    period_s, regular = rhythm_of(starts_s)
    return StallFigures(
        count=len(stalls),
        duration_ms=round(1000 * float(np.median([stall.duration_s for stall in stalls])), 1),
        period_s=round(period_s, 3) if regular.any() else None,
        windows_s=tuple((stall.start_s, stall.end_s) for stall in stalls),
    )


def describe_stalls(figures: StallFigures) -> str:
    """`300 ms every 3.0 s, 6 times`, to the two digits that they are good for."""
    duration = _about(figures.duration_ms)
    each_ms = [1000 * (end_s - start_s) for start_s, end_s in figures.windows_s]
    longest = f", once for {_about(max(each_ms))}" * (max(each_ms) > 2 * figures.duration_ms)
    if period_s := figures.period_s:
        period = f"{period_s:.1f} s" if 0.995 <= period_s < 9.95 else format_seconds(float(f"{period_s:.2g}"))
        return f"{duration} every {period}, {figures.count:,} times{longest}"
    if figures.count > 2:
        return f"{duration}, {figures.count:,} times at irregular intervals{longest}"
    starts = [format_seconds(round(start_s, 1)) for start_s, _ in figures.windows_s]
    if max(each_ms) > 1.3 * min(each_ms):  # the median of two would be neither's
        return " and ".join(f"{_about(ms)} at {start}" for ms, start in zip(each_ms, starts, strict=True))
    return f"{duration} at {' and at '.join(starts)}"


def _about(duration_ms: float) -> str:
    return format_ms(float(f"{duration_ms:.2g}"), keep_zeros=False)


def rhythm_of(starts_s: Floats) -> tuple[float, np.ndarray]:
    """The period of these rising times, and which of them keep it: none, if they are not regular.

    A few may be off the beat, and a few beats may be missed.
    """
    none = 0.0, np.zeros(len(starts_s), bool)
    if len(starts_s) < 3:
        return none
    gaps_s = np.diff(starts_s)
    guess_s = float(np.quantile(gaps_s, 0.5, method="higher" if len(gaps_s) > 3 else "lower"))
    # Few times are evenly spaced by chance quite often.
    slack_s = guess_s * _BEAT / (1 if len(starts_s) > 5 else 2)
    regular, periods_s = none[1].copy(), []
    for beats in range(1, _MOST_SKIPPED + 1):
        wanted_s = starts_s + beats * guess_s
        following = np.minimum(starts_s.searchsorted(wanted_s - slack_s), len(starts_s) - 1)
        kept = np.abs(starts_s[following] - wanted_s) <= slack_s
        if beats == 1:
            periods_s = (starts_s[following] - starts_s)[kept]
        else:
            kept &= following == np.arange(len(starts_s)) + 1
        regular[kept] = regular[following[kept]] = True
    beats_spanned = (starts_s[-1] - starts_s[0]) / guess_s
    if regular.mean() < 0.8 or len(periods_s) < max(2, 0.6 * len(gaps_s), 0.4 * beats_spanned):
        return none
    return float(np.mean(periods_s)), regular
