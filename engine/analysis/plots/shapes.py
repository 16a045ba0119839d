"""A chart as a few kinds of shape, in pixels. The window paints them, and the report writes them as SVG."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ...stats.robust import Floats
from .colours import Colour
from .frame import Box, Frame, Lettering, label_middle_px
from .marks import Area, Cells, Dots, Line, Mark, Note, Rule, Series, Shade, Stroke
from .scales import Range

HEAT_LEVELS = 32
DASHES: dict[Stroke, tuple[float, ...]] = {"solid": (), "dash": (4, 3), "dot": (1.5, 2)}  # in line widths


class Polyline(NamedTuple):
    """NaN leaves a gap."""

    x: Floats
    y: Floats
    colour: Colour
    width: float = 1.0
    stroke: Stroke = "solid"
    opacity: float = 1.0


class Polygon(NamedTuple):
    x: Floats
    y: Floats
    colour: Colour
    opacity: float


class Discs(NamedTuple):
    x: Floats
    y: Floats
    colour: Colour
    size: float
    opacity: float = 1.0
    hollow: bool = False


class Mosaic(NamedTuple):
    """Cells that fill the box, the top row first. A level goes up to `HEAT_LEVELS`, and 0 is empty."""

    box: Box
    levels: np.ndarray


class Label(NamedTuple):
    text: str
    box: Box
    colour: Colour
    align: Literal["middle", "end"] = "middle"
    backed: bool = False


Drawn = Polyline | Polygon | Discs | Mosaic | Label


def axis_shapes(frame: Frame, lettering: Lettering) -> Iterator[Drawn]:
    """The grid and the ticks' labels."""
    box, line_px = frame.box, lettering.line_px
    for place, text in frame.x_ticks:
        x = _crisp(frame.x_px(place))
        yield _segment(x, box.top, x, box.bottom, "grid")
        half = lettering.width_of(text) / 2 + 1
        x = label_middle_px(frame, place, text, lettering)
        yield Label(text, Box(x - half, box.bottom + 4, x + half, box.bottom + 4 + line_px), "muted")
    for place, text in frame.y_ticks:
        y = _crisp(frame.y_px(place))
        yield _segment(box.left, y, box.right, y, "grid")
        yield Label(text, Box(0, y - line_px / 2, box.left - 5, y + line_px / 2), "muted", "end")
    yield _segment(box.left, _crisp(box.bottom), box.right, _crisp(box.bottom), "border")


def mark_shapes(
    marks: Sequence[Mark], frame: Frame, lettering: Lettering, within_s: Range | None = None
) -> Iterator[Drawn]:
    """From back to front, to be clipped to the frame.

    On a time axis, what is far from `within_s` may be left out.
    """
    from_s, to_s = within_s or (-math.inf, math.inf)
    near = (mark for mark in marks if isinstance(mark, Shade) and mark.start <= to_s and mark.end >= from_s)
    for mark in near:
        if area := frame.stretch(mark.start, mark.end):
            x, y = (
                (area.left, area.right, area.right, area.left),
                (area.top, area.top, area.bottom, area.bottom),
            )
            yield Polygon(np.array(x), np.array(y), mark.colour, mark.opacity)
    for mark in marks:
        if isinstance(mark, Series) and len(mark.x):
            yield from _series(mark, frame, within_s)
    yield from _annotations(marks, frame, lettering)


def _series(mark: Series, frame: Frame, within_s: Range | None) -> Iterator[Drawn]:
    near = slice(None)
    # Cut short, a dashed line would have its dashes elsewhere.
    if within_s and (isinstance(mark, Area) or (isinstance(mark, Line) and mark.stroke == "solid")):
        first, end = mark.x.searchsorted(within_s).tolist()
        near = slice(max(first - 2, 0), end + 2)
    x = frame.x_px(frame.x.place(mark.x[near]))

    def up(values: Floats) -> Floats:
        return frame.y_px(frame.y.place(values[near]))

    match mark:
        case Line() if mark.stepped:
            yield from _bars(mark, x, up(mark.y)[: len(x) - 1], frame.box.bottom)
        case Line():
            yield from _line(mark, x, up(mark.y), frame.box.bottom)
        case Dots():
            y, reach = up(mark.y), 2 * mark.size
            left, right = map(frame.x_px, within_s or frame.x_range)
            shown = np.isfinite(y) & (x > left - reach) & (x < right + reach)
            yield Discs(x[shown], y[shown], mark.colour, mark.size, mark.opacity, mark.hollow)
        case Area():
            yield _band(x, up(mark.low), up(mark.high), mark.colour, mark.opacity)
        case Cells():
            # On a log scale, so that a few slow requests show beside thousands of quick ones.
            shares = np.log1p(mark.counts) / np.log1p(max(mark.counts.max(), 1))
            y = up(mark.y)
            yield Mosaic(Box(x[0], y[-1], x[-1], y[0]), np.ceil(shares * HEAT_LEVELS).astype(np.uint8)[::-1])


def _line(mark: Line, x: Floats, y: Floats, floor_px: float) -> Iterator[Drawn]:
    gapless = len(x) > 1 and math.isfinite(y.sum())
    if mark.fill:
        top = y if gapless else np.where(np.isfinite(y), y, floor_px)
        edge = np.concatenate((x[:1], x, x[-1:])), np.concatenate(([floor_px], top, [floor_px]))
        yield Polygon(*edge, mark.colour, mark.fill)
    if not gapless:
        known = np.concatenate(([False], np.isfinite(y), [False]))
        if (alone := known[1:-1] & ~known[:-2] & ~known[2:]).any():  # a line needs two points
            yield Discs(x[alone], y[alone], mark.colour, 2.2 * mark.width, mark.opacity)
    elif mark.stroke != "solid" and (y == y[0]).all():  # as a steady target is, and quicker to dash
        x, y = x[:: len(x) - 1], y[:2]
    yield Polyline(x, y, mark.colour, mark.width, mark.stroke, mark.opacity)


def _bars(mark: Line, edges: Floats, tops: Floats, floor_px: float) -> Iterator[Drawn]:
    x, y = np.repeat(edges, 2), np.concatenate(([floor_px], np.repeat(tops, 2), [floor_px]))
    if mark.fill:
        yield Polygon(x, np.where(np.isfinite(y), y, floor_px), mark.colour, mark.fill)
    empty = y >= floor_px - 1e-6  # empty bars leave no line along the axis
    y = np.where(empty & np.roll(empty, 1) & np.roll(empty, -1), np.nan, y)
    yield Polyline(x, y, mark.colour, mark.width, mark.stroke, mark.opacity)


def _band(x: Floats, low: Floats, high: Floats, colour: Colour, opacity: float) -> Polygon:
    known = np.isfinite(x + low + high)
    x, low, high = x[known], low[known], high[known]
    return Polygon(np.concatenate((x, x[::-1])), np.concatenate((high, low[::-1])), colour, opacity)


def _annotations(marks: Sequence[Mark], frame: Frame, lettering: Lettering) -> Iterator[Drawn]:
    box, labels = frame.box, _Labels(frame.box, lettering)
    for mark in marks:
        if isinstance(mark, Rule):
            x, y = frame.point(mark.at, mark.at)
            if mark.axis == "x" and box.left <= x <= box.right:
                yield _segment(_crisp(x), box.top, _crisp(x), box.bottom, mark.colour, mark.stroke, 0.8)
                labels.put(mark.label, mark.colour, (x + 2, box.top), 0, 0)
            elif mark.axis == "y" and box.top <= y <= box.bottom:
                yield _segment(box.left, _crisp(y), box.right, _crisp(y), mark.colour, mark.stroke, 0.8)
                labels.put(mark.label, mark.colour, (box.right, y - 1), 1, 1)
        elif isinstance(mark, Shade) and mark.label and (area := frame.stretch(mark.start, mark.end)):
            labels.put(mark.label, mark.colour, (area.left, area.top), 0, 0, backed=mark.colour == "warning")
        elif isinstance(mark, Note) and mark.x is not None:
            x, y = frame.point(mark.x, mark.y or 0)
            if box.left <= x <= box.right:
                labels.put(
                    mark.label,
                    mark.colour,
                    (x, y - 3 if math.isfinite(y) and mark.y is not None else box.top),
                    0.5,
                    1,
                )
    listed = [mark for mark in marks if isinstance(mark, Note) and mark.x is None]
    for row, mark in enumerate(reversed(listed)):
        labels.put(mark.label, mark.colour, (box.right, box.bottom - 2 - row * (lettering.line_px + 2)), 1, 1)
    yield from labels.placed


class _Labels:
    """Keeps labels inside the plot and off each other. One that finds no room is left out."""

    def __init__(self, box: Box, lettering: Lettering) -> None:
        self._box, self._lettering = box, lettering
        self.placed: list[Label] = []

    def put(
        self,
        text: str,
        colour: Colour,
        at: tuple[float, float],
        across: float,
        down: float,
        backed: bool = True,
    ) -> None:
        """`across` and `down` say which point of the label, from 0 to 1, lies `at`."""
        if not text:
            return
        box, width_of, text = self._box, self._lettering.width_of, " ".join(text.split())
        while len(text) > 2 and (share := 0.9 * box.width / max(width_of(text), 1)) < 1:
            text = text[: max(int(len(text) * share) - 2, 1)] + "…"
        width, height = width_of(text) + 8, self._lettering.line_px + 1
        left, first = (
            max(min(at[0] - width * across, box.right - width), box.left),
            max(at[1] - height * down, box.top),
        )
        for top in (first + height * row for row in (0, 1, -1, 2)):
            area = Box(left, top, left + width, top + height)
            if top >= box.top and not any(area.meets(other.box) for other in self.placed):
                self.placed.append(Label(text, area, colour, backed=backed))
                return


def _crisp(px: float) -> float:
    return round(px) + 0.5


def _segment(
    x0: float, y0: float, x1: float, y1: float, colour: Colour, stroke: Stroke = "solid", opacity: float = 1.0
) -> Polyline:
    return Polyline(np.array((x0, x1), float), np.array((y0, y1), float), colour, 1.0, stroke, opacity)
