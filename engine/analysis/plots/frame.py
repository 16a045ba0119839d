"""Where a chart lies on a page or a screen: its ranges, its ticks, and the pixel of each value."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from ...stats.robust import Floats
from .chart import Chart
from .marks import Area, Note, Rule, Series
from .scales import Range, Scale, Ticks

Places = TypeVar("Places", float, Floats)
_LEAST_STRETCH_PX = 1.5


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom

    def meets(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


class Lettering(NamedTuple):
    """The room that text takes."""

    line_px: float
    width_of: Callable[[str], float]


class Ranges(NamedTuple):
    whole: Range  # of the x axis, zoomed out
    x: Range
    y: Range


@dataclass(frozen=True)
class Frame:
    """`box` holds the data. Ranges and ticks are places on an axis."""

    box: Box
    x: Scale
    y: Scale
    x_range: Range
    y_range: Range
    x_ticks: Ticks
    y_ticks: Ticks

    def x_px(self, place: Places) -> Places:
        low, high = self.x_range
        return self.box.left + (place - low) * (self.box.width / (high - low))

    def y_px(self, place: Places) -> Places:
        low, high = self.y_range
        return self.box.bottom - (place - low) * (self.box.height / (high - low))

    def x_at(self, px: float) -> float:
        return float(np.interp(px, (self.box.left, self.box.right), self.x_range))

    def y_at(self, px: float) -> float:
        return float(np.interp(px, (self.box.top, self.box.bottom), self.y_range[::-1]))

    def point(self, x: float, y: float) -> tuple[float, float]:
        """The pixel of two values."""
        return self.x_px(float(self.x.place(x))), self.y_px(float(self.y.place(y)))

    def stretch(self, start: float, end: float) -> Box | None:
        """What is in view between two values of x."""
        box, (left, right) = self.box, (self.x_px(float(self.x.place(value))) for value in (start, end))
        left, right = max(left, box.left), min(max(right, left + _LEAST_STRETCH_PX), box.right)
        return Box(left, box.top, right, box.bottom) if left < right else None


def extents(chart: Chart, within: Range | None = None) -> tuple[Range | None, Range | None]:
    """The places that the marks cover on each axis, on y only `within` these of x. None without data."""
    xs: list[Floats] = []
    ys: list[Floats] = []
    for mark in chart.marks:
        if isinstance(mark, Series):
            for y in (mark.low, mark.high) if isinstance(mark, Area) else (mark.y,):
                if np.fmax.reduce(y, initial=-np.inf) > chart.y.floor:
                    xs.append(mark.x)
                    if within and len(mark.x) == len(y):
                        x = chart.x.place(mark.x)
                        y = y[(x >= within[0]) & (x <= within[1])]
                    ys.append(y)
    if not xs:
        return None, None
    for mark in chart.marks:
        if isinstance(mark, Rule) and mark.in_view:
            (xs if mark.axis == "x" else ys).append(np.array([mark.at]))
    return _extent(chart.x, xs), _extent(chart.y, ys)


def ranges_of(chart: Chart, zoom: Range | None = None) -> Ranges | None:
    """None if there is nothing to draw."""
    x, y = extents(chart, zoom)
    y = y or (x and extents(chart)[1])  # zoomed into a gap
    if not x or not y:
        return None
    whole = chart.x.fit(*_union(x, chart.x_reach), chart.x.spare)
    noted = chart.headroom or any(isinstance(mark, Note) for mark in chart.marks)
    return Ranges(
        whole, zoom or whole, _rounded_out(chart.y.fit(*_union(y, chart.y_reach), 0.2 if noted else 0.06))
    )


def frame_of(chart: Chart, ranges: Ranges, size: tuple[float, float], lettering: Lettering) -> Frame:
    """The margins depend on the lettering alone, so that stacked plots line up."""
    line_px, (width, height) = lettering.line_px, size
    left, top = round(line_px * 3.7), line_px // 2
    box = Box(left, top, max(width - line_px, left + 1), max(height - line_px - 6, top + 1))
    across = min(max(int(box.width / line_px / 3.6), 2), 14)
    down = min(max(int(box.height / line_px / 1.45), 2), 8)
    ticks = chart.x.ticks(ranges.x, across), chart.y.ticks(ranges.y, down)
    frame = Frame(box, chart.x, chart.y, ranges.x, ranges.y, *ticks)
    while _crowded(frame, lettering):
        frame = replace(frame, x_ticks=frame.x_ticks[::2])
    while any(
        frame.y_px(low) - frame.y_px(high) < 0.85 * line_px for (low, _), (high, _) in pairwise(frame.y_ticks)
    ):
        frame = replace(frame, y_ticks=frame.y_ticks[::2])
    return frame


def label_middle_px(frame: Frame, place: float, text: str, lettering: Lettering) -> float:
    """Under its tick on the x axis, unless it would reach past the margin."""
    return min(
        round(frame.x_px(place)) + 0.5, frame.box.right + lettering.line_px - lettering.width_of(text) / 2 - 1
    )


def _crowded(frame: Frame, lettering: Lettering) -> bool:
    middles = [(label_middle_px(frame, place, text, lettering), text) for place, text in frame.x_ticks]
    return any(
        right - left < (lettering.width_of(first) + lettering.width_of(second)) / 2 + 3
        for (left, first), (right, second) in pairwise(middles)
    )


def _extent(scale: Scale, parts: list[Floats]) -> Range | None:
    values = np.concatenate(parts)
    values = values[(values > scale.floor) & (values < np.inf)]
    return tuple(scale.place((values.min(), values.max())).tolist()) if len(values) else None


def _rounded_out(span: Range) -> Range:
    """So that a live axis keeps still while its data changes a little."""
    step = 2.0 ** math.floor(math.log2((span[1] - span[0]) / 8))
    return math.floor(span[0] / step) * step, math.ceil(span[1] / step) * step


def _union(first: Range, second: Range | None) -> Range:
    return (min(first[0], second[0]), max(first[1], second[1])) if second else first
