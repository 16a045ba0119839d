"""A chart's shapes as SVG paths and labels. The template writes them out, and escapes every text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from ...analysis.plots.chart import ChartKind
from ...analysis.plots.colours import Colour
from ...analysis.plots.frame import Box, Lettering, frame_of, ranges_of
from ...analysis.plots.marks import Key, Mark, keys_of
from ...analysis.plots.shapes import (
    DASHES,
    HEAT_LEVELS,
    Discs,
    Drawn,
    Label,
    Mosaic,
    Polygon,
    Polyline,
    axis_shapes,
    mark_shapes,
)
from ...stats.robust import Floats

T = TypeVar("T")
SIZE = (540, 260)
SHADES = 30  # of the series colours, before they repeat
_LETTERING = Lettering(15, lambda text: 7.0 * len(text))  # the reader's font is not known


class SvgPath(NamedTuple):
    classes: str  # its kind, and its colour
    d: str
    width: float = 0.0
    opacity: float = 1.0
    dashes: str = ""


@dataclass(frozen=True)
class SvgChart:
    title: str
    caption: str
    box: Box
    axes: list[SvgPath | Label]
    marks: list[SvgPath | Label]
    keys: list[Key]


def colour_class(colour: Colour) -> str:
    return f"c{colour % SHADES}" if isinstance(colour, int) else colour


def svg_charts(kinds: Iterable[ChartKind[T]], data: T, behind: Sequence[Mark] = ()) -> Iterator[SvgChart]:
    """The views that each kind names for the report, unless they are empty."""
    for kind in kinds:
        for view in kind.reported:
            chart = kind.chart(data, view)
            chart = replace(chart, marks=[*behind, *(m for m in chart.marks if m.name not in kind.hidden)])
            if ranges := ranges_of(chart):
                frame = frame_of(chart, ranges, SIZE, _LETTERING)
                yield SvgChart(
                    title=chart.title or ": ".join(filter(None, (kind.title, view))),
                    caption=kind.about if view == kind.reported[0] else kind.captions.get(view, ""),
                    box=frame.box,
                    axes=list(_written(axis_shapes(frame, _LETTERING))),
                    marks=list(_written(mark_shapes(chart.marks, frame, _LETTERING))),
                    keys=keys_of(chart.marks) if kind.keyed else [],
                )


def _written(shapes: Iterable[Drawn]) -> Iterator[SvgPath | Label]:
    for shape in shapes:
        match shape:
            case Polyline():
                dashes = " ".join(f"{length * shape.width:g}" for length in DASHES[shape.stroke])
                classes = f"line {colour_class(shape.colour)}"
                yield SvgPath(classes, _through(shape.x, shape.y), shape.width, shape.opacity, dashes)
            case Polygon():
                yield SvgPath(
                    f"area {colour_class(shape.colour)}", _through(shape.x, shape.y), 0, shape.opacity
                )
            case Discs():
                r = shape.size / 2
                disc = f"m{-r:g} 0a{r:g} {r:g} 0 1 0 {2 * r:g} 0a{r:g} {r:g} 0 1 0 {-2 * r:g} 0"
                d = "".join(f"M{x:.1f} {y:.1f}{disc}" for x, y in zip(shape.x, shape.y, strict=True))
                classes = f"{'rings' if shape.hollow else 'discs'} {colour_class(shape.colour)}"
                yield SvgPath(classes, d, 1.4 * shape.hollow, shape.opacity)
            case Mosaic():
                yield from _cells(shape)
            case Label():
                yield shape


def _through(x: Floats, y: Floats) -> str:
    known = np.isfinite(x) & np.isfinite(y)
    joined = np.concatenate(([False], known))[:-1]
    steps = zip(x[known].round(1).tolist(), y[known].round(1).tolist(), joined[known].tolist(), strict=True)
    return "".join(f"{'L' if line else 'M'}{a:g} {b:g}" for a, b, line in steps)


def _cells(mosaic: Mosaic) -> Iterator[SvgPath]:
    box, (rows, columns) = mosaic.box, mosaic.levels.shape
    width, height = box.width / columns, box.height / rows
    cell = f"h{width:.2f}v{height:.2f}h{-width:.2f}"
    for level in range(1, HEAT_LEVELS + 1):
        if len(places := np.argwhere(mosaic.levels == level)):
            corners = (
                f"M{box.left + column * width:.2f} {box.top + row * height:.2f}" for row, column in places
            )
            yield SvgPath(f"cells h{level}", cell.join(corners) + cell)
