"""What a plot can draw, in the units of its data. Legend, readout and CSV all come from these.

Marks with one name share a legend entry, which hides and shows them. A mark with no name has none.
Along a time axis, x ascends.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from ...stats.robust import Floats
from .colours import Colour

Stroke = Literal["solid", "dash", "dot"]


@dataclass(frozen=True, eq=False)
class Line:
    """NaN leaves a gap. With one more x than y, it is the outline of bars."""

    name: str
    x: Floats
    y: Floats
    colour: Colour = 0
    _: KW_ONLY
    width: float = 1.6
    stroke: Stroke = "solid"
    opacity: float = 1.0
    fill: float = 0.0  # opacity of the area below

    @property
    def stepped(self) -> bool:
        return len(self.x) == len(self.y) + 1


@dataclass(frozen=True, eq=False)
class Dots:
    name: str
    x: Floats
    y: Floats
    colour: Colour = 0
    _: KW_ONLY
    size: float = 7.0
    opacity: float = 1.0
    hollow: bool = False
    read_out: bool = True


@dataclass(frozen=True, eq=False)
class Area:
    name: str
    x: Floats
    low: Floats
    high: Floats
    colour: Colour = 0
    opacity: float = 0.18


@dataclass(frozen=True, eq=False)
class Cells:
    """`counts[row, column]`, between edges that are evenly spaced on their axes."""

    name: str
    x: Floats
    y: Floats
    counts: Floats
    colour: Colour = 0


@dataclass(frozen=True)
class Rule:
    """A line across the plot, at a value of one axis. With `in_view`, the axis stretches to reach it."""

    axis: Literal["x", "y"]
    at: float
    label: str = ""
    colour: Colour = "muted"
    _: KW_ONLY
    stroke: Stroke = "dash"
    in_view: bool = False
    name: str = ""


@dataclass(frozen=True)
class Shade:
    """A stretch of the x axis."""

    start: float
    end: float
    label: str = ""
    colour: Colour = "muted"
    name: str = ""
    opacity: float = 0.11


@dataclass(frozen=True)
class Note:
    """Text just above a point or, with no y, at the top. Those with no x are listed in the lower right corner."""

    x: float | None
    y: float | None
    label: str
    colour: Colour = "text"
    name: str = ""


Series = Line | Dots | Area | Cells
Mark = Series | Rule | Shade | Note


@dataclass(frozen=True)
class Key:
    """An entry of a legend. Without a stroke, its sample is a dot."""

    name: str
    colour: Colour
    stroke: Stroke | None = None
    opacity: float = 1.0
    hollow: bool = False


def keys_of(marks: Sequence[Mark]) -> list[Key]:
    keys: dict[str, Key] = {}
    for mark in marks:
        if isinstance(mark, Line):
            if mark.name not in keys or not keys[mark.name].stroke:
                keys[mark.name] = Key(mark.name, mark.colour, mark.stroke, mark.opacity)
        else:
            stroke = mark.stroke if isinstance(mark, Rule) else None
            hollow = isinstance(mark, Dots) and mark.hollow
            keys.setdefault(mark.name, Key(mark.name, mark.colour, stroke, hollow=hollow))
    return [key for key in keys.values() if key.name]
