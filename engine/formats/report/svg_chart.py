"""The geometry of the report's charts. The template turns it into SVG, and escapes every text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...stats.robust import Floats

WIDTH, HEIGHT = 540, 280
LEFT, TOP, RIGHT, BOTTOM = 62, 12, WIDTH - 24, HEIGHT - 42
_MOST_TICKS = 7


@dataclass(frozen=True)
class Series:
    """`colour` names one of the template's classes. A band fills from `y` to `high`; NaN is a gap."""

    name: str
    colour: str
    x: Floats
    y: Floats
    kind: Literal["line", "dashed", "points", "area", "band"] = "line"
    high: Floats | None = None


@dataclass(frozen=True)
class Axis:
    """A linear axis starts at 0. `ticks` replaces the round values that it would choose."""

    text: Callable[[float], str]
    title: str = ""
    log: bool = False
    ticks: Sequence[float] = ()
    end: float = 0.0  # a linear axis reaches at least this


@dataclass(frozen=True)
class Mark:
    """A named moment, or with `end` a shaded stretch, on the x axis."""

    text: str
    start: float
    end: float | None = None


@dataclass(frozen=True)
class Chart:
    """In the SVG's coordinates."""

    title: str
    caption: str
    x_title: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    paths: list[tuple[Series, str]]
    marks: list[Mark]


class _Scale:
    def __init__(self, axis: Axis, values: Floats, start: float, end: float, headroom: float) -> None:
        self._axis, self._start, self._end = axis, start, end
        if axis.log:
            logs = self._flat(values)
            margin = max(headroom * float(np.ptp(logs)), (0.4 - float(np.ptp(logs))) / 2)
            self._low, self._high = logs.min() - margin, logs.max() + margin
        else:
            self._low, self._high = 0.0, max(float(values.max()), axis.end) * (1 + headroom) or 1.0

    def _flat(self, values: Floats) -> Floats:
        return np.log10(np.maximum(values, 1e-4)) if self._axis.log else values

    def place(self, values: Floats) -> Floats:
        shares = (self._flat(values) - self._low) / (self._high - self._low)
        return (self._start + shares.clip(0, 1) * (self._end - self._start)).round(1)

    def ticks(self) -> list[tuple[float, str]]:
        values = self._within(self._axis.ticks) if self._axis.ticks else self._round_values()
        return list(zip(self.place(values).tolist(), map(self._axis.text, values.tolist()), strict=True))

    def _within(self, values: Sequence[float] | np.ndarray) -> Floats:
        flat = self._flat(np.array(values, float))
        return np.array(values, float)[(flat >= self._low) & (flat <= self._high * (1 + 1e-9) + 1e-9)]

    def _round_values(self) -> Floats:
        if not self._axis.log:
            power = 10.0 ** math.floor(math.log10(self._high / _MOST_TICKS))
            step = next(
                size * power for size in (1, 2, 5, 10, 20) if self._high / (size * power) < _MOST_TICKS
            )
            return self._within(np.arange(_MOST_TICKS + 1) * step)
        decades = 10.0 ** np.arange(math.floor(self._low), math.ceil(self._high) + 1)
        for sizes in ((1, 1.5, 2, 3, 4, 5, 7), (1, 2, 5), (1, 3)):
            if len(values := self._within(np.outer(decades, sizes).ravel())) <= _MOST_TICKS:
                return values
        return self._within(decades)[:: math.ceil(len(decades) / (_MOST_TICKS + 2))]


def chart(
    title: str, x: Axis, y: Axis, series: Sequence[Series], caption: str = "", marks: Sequence[Mark] = ()
) -> Chart | None:
    """None if there is nothing to draw."""
    drawn = [each for each in series if np.isfinite(each.y).any()]
    if not drawn:
        return None
    xs = np.concatenate([each.x for each in drawn])
    ys = np.concatenate([side for each in drawn for side in (each.y, each.high) if side is not None])
    across = _Scale(x, xs[np.isfinite(xs)], LEFT, RIGHT, 0.02)
    up = _Scale(y, ys[np.isfinite(ys)], BOTTOM, TOP, 0.08)
    placed = []
    for mark in marks:
        start, end = across.place(np.array([mark.start, mark.end or 0])).tolist()
        placed.append(Mark(mark.text, start, end if mark.end else None))
    paths = [(each, _path(each, across, up)) for each in drawn]
    return Chart(title, caption, x.title, across.ticks(), up.ticks(), paths, placed)


def _path(series: Series, across: _Scale, up: _Scale) -> str:
    x, y = across.place(series.x), up.place(series.y)
    if series.high is not None:
        x, y = np.concatenate((x, x[::-1])), np.concatenate((y, up.place(series.high)[::-1]))
    known = np.isfinite(x) & np.isfinite(y)
    joined = np.concatenate(([False], known[:-1])) & (series.kind != "points")
    # With round caps, a stroke of no length is a dot, so a lone value shows too.
    steps = zip(x[known].tolist(), y[known].tolist(), joined[known].tolist(), strict=True)
    return "".join(f"L{a:g} {b:g}" if line else f"M{a:g} {b:g}h0" for a, b, line in steps)
