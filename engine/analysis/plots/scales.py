"""How values lie along an axis, where its ticks fall and how they read."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ...model.units import format_bytes, format_count, format_ms, format_rate, format_seconds, format_share
from ...stats.robust import Floats
from ..run.distributions import nines

Range = tuple[float, float]  # of places on an axis
Ticks = list[tuple[float, str]]
_LOG_ABOVE = 12  # the ratio of the largest value to the smallest


@dataclass(frozen=True)
class Scale:
    """A linear axis. `name` heads its column in a CSV file."""

    floor: ClassVar[float] = -math.inf  # only values above this have a place

    name: str
    text: Callable[[float], str]
    tick_text: Callable[[float], str] | None = None
    from_zero: bool = True
    least: float = 0.0  # the axis reaches at least this far
    limit: float = math.inf  # no ticks past this
    whole: bool = False  # no ticks between whole numbers
    spare: float = 0.03  # the share of an x axis that is left free after the data
    fixed_ticks: tuple[tuple[float, str], ...] = ()

    def place(self, values: ArrayLike) -> Floats:
        return np.asarray(values, float)

    def value(self, place: float) -> float:
        return place

    def fit(self, low: float, high: float, margin: float) -> Range:
        """A range around these places, with `margin` of it to spare above."""
        low, high = (min(low, 0.0) if self.from_zero else low), max(high, self.least)
        size = high - low or abs(high) or 1.0
        return (low if self.from_zero and not low else low - size * 0.04), max(
            high + size * margin, low + size
        )

    def ticks(self, span: Range, most: int) -> Ticks:
        if self.fixed_ticks:
            placed = [(float(self.place(value)), text) for value, text in self.fixed_ticks]
        else:
            text = self.tick_text or self.text
            placed = [
                (float(self.place(value)), text(value))
                for value in self._tick_values(span, most)
                if value <= self.limit
            ]
        # Zoomed far in, three digits no longer tell neighbours apart.
        distinct = {
            text: place for place, text in reversed(placed) if span[0] - 1e-9 <= place <= span[1] + 1e-9
        }
        inside = sorted((place, text) for text, place in distinct.items())
        return inside[:: max(math.ceil(len(inside) / (most + 1)), 1)]

    def labelled(self, ticks: Sequence[tuple[float, str]]) -> "Scale":
        """With these ticks and no others, as for categories."""
        return replace(self, fixed_ticks=tuple(ticks), from_zero=False)

    def _tick_values(self, span: Range, most: int) -> list[float]:
        low, high = map(self.value, span)
        step = self._step((high - low) / most)
        return [round(n * step, 12) for n in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]

    def _step(self, least: float) -> float:
        power = 10.0 ** math.floor(math.log10(least))
        return max(next(size * power for size in (1, 2, 5, 10) if size * power >= least), float(self.whole))


class LogScale(Scale):
    floor = 0.0

    def place(self, values: ArrayLike) -> Floats:
        values = np.asarray(values, float)
        return np.log10(np.where(values > 0, values, np.nan))

    def value(self, place: float) -> float:
        return 10**place

    def fit(self, low: float, high: float, margin: float) -> Range:
        spare = max(0.3 - (high - low), 0) / 2  # a steady line should look steady
        size = high - low + 2 * spare
        return low - spare - size * min(margin, 0.06), high + spare + size * margin

    def _tick_values(self, span: Range, most: int) -> list[float]:
        if span[1] - span[0] < 0.8:
            return super()._tick_values(span, most)
        powers, inside = range(math.floor(span[0]), math.ceil(span[1]) + 1), []
        for sizes in ((1, 2, 5), (1, 3), (1,)):
            values = (size * 10.0**power for power in powers for size in sizes)
            inside = [value for value in values if span[0] <= math.log10(value) <= span[1]]
            if len(inside) <= most:
                break
        return inside


class TimeScale(Scale):
    def _step(self, least: float) -> float:
        if least <= 10:
            return super()._step(least)
        steps_s = (15, 30, 60, 120, 300, 600, 900, 1800, 3600)
        return next((step for step in steps_s if step >= least), 3600 * super()._step(least / 3600))


class PercentileScale(Scale):
    """Each further nine takes as much room as the last."""

    def place(self, values: ArrayLike) -> Floats:
        return nines(np.asarray(values, float))

    def value(self, place: float) -> float:
        return 100 * (1 - 10**-place)

    def _tick_values(self, span: Range, most: int) -> list[float]:
        halfway = [50.0] if most >= 1.1 * (span[1] - span[0]) else []
        return [*halfway, *(self.value(count) for count in range(1, 7))]


class _ValueScale(Scale):
    """Its labels are short, so twice as many fit."""

    def ticks(self, span: Range, most: int) -> Ticks:
        return super().ticks(span, 2 * most)


class _LogValueScale(_ValueScale, LogScale):
    pass


def value_scale(name: str, values: Sequence[float]) -> Scale:
    """With a tick at each value. Values that multiply get even steps."""
    kind = _LogValueScale if min(values) > 0 and max(values) / min(values) > _LOG_ABOVE else _ValueScale
    scale = kind(name, lambda value: f"{name} {format_count(value)}")
    return scale.labelled([(value, format_count(value)) for value in values])


def category_scale(names: Sequence[str], stand_ins: Sequence[str]) -> Scale:
    """Names at 0, 1, 2 …. Long ones keep their ends, where URLs differ; if those clash, the stand-ins show."""
    most = max(34 // len(names), 4)
    short = [name if len(name) <= most else "…" + name[1 - most :] for name in names]
    scale = _ValueScale("variant", lambda place: names[min(max(round(place), 0), len(names) - 1)])
    return scale.labelled(list(enumerate(short if len(set(short)) == len(short) else stand_ins)))


def _percentile_text(percent: float) -> str:
    places = max(math.ceil(float(nines(np.array(percent))) - 1e-6) - 1, 0)
    return "max" if percent >= 99.9999 - 1e-9 else f"{round(percent, places):g}%"


def _short_ms(milliseconds: float) -> str:
    return format_ms(milliseconds, keep_zeros=False)


def _clock(seconds: float) -> str:
    return (
        f"{seconds:g} s" if seconds < 60 or seconds % 15 else format_seconds(seconds).replace("60 s", "1 min")
    )


SECONDS = TimeScale("time_s", format_seconds, _clock, least=1.0, spare=0.0)
LATENCY = LogScale("latency_ms", format_ms, _short_ms)
LATENCY_LINEAR = Scale("latency_ms", format_ms, _short_ms)
RATE = Scale("per_s", format_rate, lambda per_s: format_count(per_s) + "/s", least=1.0)
COUNT = Scale("count", format_count, least=2.0, whole=True)
BYTES = Scale("bytes", format_bytes)
BYTE_RATE = Scale("bytes_per_s", lambda per_s: format_bytes(per_s) + "/s")
SHARE = Scale("share", format_share, limit=1.0)  # of 1
WHOLE_SHARE = Scale("share", format_share, least=1.0, limit=1.0)
PERCENT = Scale("percent", lambda percent: format_share(percent / 100), least=100.0)
PERCENTILE = PercentileScale("percentile", _percentile_text, least=2.0, spare=0.0)
RATIO = LogScale("ratio", lambda ratio: format_count(ratio) + "×")
