"""Flame graphs for the report, laid out as in the window. The template writes them out, and escapes every text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...analysis.plots.flame_layout import FlameBox, fitted, rows_of
from ...analysis.plots.flames import FlameGraph, Tint, exact_window, flame_difference, flame_graph, place_of
from ...analysis.plots.frame import Box
from ...analysis.plots.run_view import RunView
from ...analysis.plots.sides import Side
from ...analysis.run.selection import Selection

_WIDTH_PX, _ROW_PX, _LETTER_PX = 1100, 21, 7.2  # the reader's font is not known
_UNFOLDED_ROWS, _MOST_FUNCTIONS = 24, 12
_LEAST_BOX_SHARE = 0.003  # each box costs some hundred bytes


class SvgFlame(NamedTuple):
    box: Box
    tint: Tint
    own: bool
    name: str  # as much as fits, and likewise the next two
    place: str
    figure: str
    tip: str


@dataclass(frozen=True)
class SvgFlames:
    graph: FlameGraph
    size: tuple[int, int]
    flames: list[SvgFlame]
    functions: Sequence[tuple[str, str, object, Sequence[str]]]  # name, place, colour and figures


def flames_of_run(view: RunView) -> Iterator[SvgFlames]:
    """Of its stalls, if it has any, and of all the time that the figures cover."""
    run, stalls = view.question.run, view.summary.stalls
    if stalls and (graph := flame_graph(run, stalls.windows_s, title="Profile during the stalls")):
        yield _drawn(graph)
    if graph := flame_graph(run, [exact_window(run, view.question.selection)]):
        yield _drawn(graph)


def flames_of_sides(sides: Sequence[Side], selection: Selection) -> Iterator[SvgFlames]:
    for side in sides[1:]:
        if graph := flame_difference(side, sides[0], selection):
            yield _drawn(graph)


def _drawn(graph: FlameGraph) -> SvgFlames:
    boxes = [
        box
        for box in fitted(graph.root, _WIDTH_PX, _UNFOLDED_ROWS)
        if box.right - box.left >= _LEAST_BOX_SHARE
    ]
    height = rows_of(boxes) * _ROW_PX
    functions = [
        (row.function.name, place_of(row.function, row.line), row.colour, row.figures)
        for row in graph.rows(_MOST_FUNCTIONS)
    ]
    return SvgFlames(graph, (_WIDTH_PX, height), [_flame(box, height) for box in boxes], functions)


def _flame(box: FlameBox, height: int) -> SvgFlame:
    function, line, top = box.flame.function, box.flame.line, height - (box.row + 1) * _ROW_PX
    area = Box(round(box.left * _WIDTH_PX), top + 1, round(box.right * _WIDTH_PX) - 1, top + _ROW_PX)
    letters, figure, place = int((area.width - 10) / _LETTER_PX), box.first.figure, place_of(function, line)
    name = box.label if len(box.label) <= letters else (box.label[: letters - 1] + "…") * (letters > 3)
    spare = letters - len(box.label) - len(figure) - 1
    tip = "\n".join(filter(None, (function.name, place_of(function, line, whole=True), box.flame.figures)))
    return SvgFlame(
        area, box.first.tint, function.own, name, place * (spare > len(place)), figure * (spare >= 0), tip
    )
