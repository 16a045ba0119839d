"""Where a flame graph's boxes lie. The window paints them, and the report writes them as SVG."""

from collections.abc import Sequence
from typing import NamedTuple

from ..profile.profile import Function
from .flames import Flame

CallPath = tuple[Function, ...]  # from the root, which is not in it
LEAST_BOX_PX = 2.0
_GOES_ON = 0.9  # of a library call's time: with this much in one further library call, both are one box


class FlameBox(NamedTuple):
    """`left` and `right` are shares of the width, and `row` counts up from the root.

    `folded` are the library calls that lead to `flame` and have no box of their own.
    """

    flame: Flame
    path: CallPath
    left: float
    right: float
    row: int
    caller: int  # its place among the boxes; -1 for the root
    folded: tuple[Flame, ...] = ()

    @property
    def label(self) -> str:
        name = " ".join(self.flame.function.name.split())
        return f"{name}  (through {len(self.folded)} more)" if self.folded else name

    @property
    def first(self) -> Flame:
        """The call whose time the width shows."""
        return self.folded[0] if self.folded else self.flame


def fitted(root: Flame, width_px: float, rows: int, zoom: CallPath = ()) -> list[FlameBox]:
    """With runs of library calls folded, if it needs more than these rows otherwise."""
    boxes = lay_out(root, width_px, zoom, most_rows=rows + 1)
    return boxes if rows_of(boxes) <= rows else lay_out(root, width_px, zoom, fold=True)


def rows_of(boxes: Sequence[FlameBox]) -> int:
    return max((box.row + 1 for box in boxes), default=0)


def lay_out(
    root: Flame, width_px: float, zoom: CallPath = (), *, fold: bool = False, most_rows: int | None = None
) -> list[FlameBox]:
    """Callers come before their calls, which go from left to right. Boxes too narrow to see are left out.

    As much of `zoom` as the graph has takes the whole width.
    """
    boxes: list[FlameBox] = []
    waiting = [FlameBox(root, (), 0.0, 1.0, 0, -1)] if root.weight else []
    while waiting:
        box = waiting.pop()
        calls = _calls(box.flame, box.path, zoom)
        if fold and box.path:
            box, calls = _folded(box, calls, zoom)
        boxes.append(box)
        if box.row + 1 == most_rows:
            break
        zoomed = len(box.path) < len(zoom) and len(calls) == 1 and calls[0][1] == zoom[: len(box.path) + 1]
        whole = calls[0][0] if zoomed else _widest_of(box, zoom)
        scale, left, found = (box.right - box.left) / whole.weight, box.left, []
        for flame, path in calls:
            width = flame.weight * scale
            if width * width_px >= LEAST_BOX_PX:
                found.append(FlameBox(flame, path, left, left + width, box.row + 1, len(boxes) - 1))
            left += width
        waiting += reversed(found)
    return boxes


def _calls(flame: Flame, path: CallPath, zoom: CallPath) -> list[tuple[Flame, CallPath]]:
    children = flame.children
    if len(path) < len(zoom) and path == zoom[: len(path)]:
        children = [child for child in children if child.function == zoom[len(path)]] or children
    return [(child, (*path, child.function)) for child in children]


def _widest_of(box: FlameBox, zoom: CallPath) -> Flame:
    """The call that fills the box: on the way to a zoomed one, the others are left out."""
    first_depth = len(box.path) - len(box.folded)
    shared = next((n for n, (a, b) in enumerate(zip(box.path, zoom, strict=False)) if a != b), None)
    shared = min(len(box.path), len(zoom)) if shared is None else shared
    return (*box.folded, box.flame)[max(shared - first_depth, 0)]


def _folded(
    box: FlameBox, calls: list[tuple[Flame, CallPath]], zoom: CallPath
) -> tuple[FlameBox, list[tuple[Flame, CallPath]]]:
    """The few calls that branch off on the way stand on the folded box, so that none is hidden."""
    flame, path, folded, aside = box.flame, box.path, list[Flame](), list[tuple[Flame, CallPath]]()
    while calls and not flame.function.own:
        main = max(calls, key=lambda call: call[0].weight)
        if main[0].function.own or main[0].weight < _GOES_ON * flame.weight:
            break
        aside += [call for call in calls if call is not main]
        folded.append(flame)
        flame, path = main
        calls = _calls(flame, path, zoom)
    return box._replace(flame=flame, path=path, folded=tuple(folded)), calls + aside
