"""A plot's axes and marks as a picture, of which only what has changed is painted again."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRect, QSize
from PySide6.QtGui import QPainter, QPixmap

from ...engine.analysis.plots.frame import Frame, Lettering
from ...engine.analysis.plots.marks import Area, Dots, Line, Mark
from ...engine.analysis.plots.scales import Range
from ...engine.analysis.plots.shapes import ALL_PX, axis_shapes, mark_shapes
from ..look import theme
from .painting import SMALL, paint_shapes, rect_of

_MARGIN_PX = 3  # a line's corner reaches this far past its point


class Layer:
    def __init__(self) -> None:
        self._frame: Frame | None = None
        self._marks: Sequence[Mark] = ()
        self._axes, self._whole = QPixmap(), QPixmap()
        self._stale: Range | None = None  # pixels across

    def clear(self) -> None:
        self._frame, self._marks = None, ()
        self._axes, self._whole = QPixmap(), QPixmap()

    def change(self, frame: Frame, marks: Sequence[Mark], size: QSize) -> QRect:
        """Returns the part that will look different."""
        if frame != self._frame:
            self.clear()
        changed = _changed_px(self._marks, marks, frame) if self._frame else ALL_PX
        self._frame, self._marks = frame, marks
        if not changed:
            return QRect()
        low, high = self._stale or changed
        self._stale = min(low, changed[0]), max(high, changed[1])
        return _strip(changed, size)

    def picture(self, size: QSize, sharpness: float, lettering: Lettering) -> QPixmap:
        """`sharpness` is the number of device pixels to one of the layout."""
        frame = self._frame
        assert frame
        if self._axes.size() != size * sharpness:
            self._axes = QPixmap(size * sharpness)
            self._axes.setDevicePixelRatio(sharpness)
            self._axes.fill(theme.colour("surface"))
            with QPainter(self._axes) as painter:
                paint_axes(painter, frame, lettering)
            self._whole, self._stale = self._axes.copy(), ALL_PX
        if self._stale:
            strip, self._stale = _strip(self._stale, size), None
            with QPainter(self._whole) as painter:
                painter.setClipRect(strip)
                painter.drawPixmap(0, 0, self._axes)
                paint_marks(painter, frame, self._marks, lettering, strip)
        return self._whole


def paint_axes(painter: QPainter, frame: Frame, lettering: Lettering) -> None:
    painter.setFont(theme.font(SMALL))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    paint_shapes(painter, axis_shapes(frame, lettering))


def paint_marks(
    painter: QPainter, frame: Frame, marks: Sequence[Mark], lettering: Lettering, part: QRect
) -> None:
    painter.setFont(theme.font(SMALL))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setClipRect(rect_of(frame.box).toAlignedRect() & part)
    within_px = part.left() - _MARGIN_PX, part.right() + 1 + _MARGIN_PX
    paint_shapes(painter, mark_shapes(marks, frame, lettering, within_px))


def _strip(across_px: Range, size: QSize) -> QRect:
    left, right = math.floor(max(across_px[0], 0)), math.ceil(min(across_px[1], size.width()))
    return QRect(left, 0, max(right - left, 0), size.height())


def _changed_px(before: Sequence[Mark], after: Sequence[Mark], frame: Frame) -> Range | None:
    """Where across the frame two lists of marks differ."""
    if len(before) != len(after):
        return ALL_PX
    spans: list[Range] = []
    for old, new in zip(before, after, strict=True):
        if old == new:
            continue
        if type(old) is not type(new) or not isinstance(old, Line | Dots | Area):
            return ALL_PX
        assert isinstance(new, Line | Dots | Area)
        if (start := _first_difference(old, new)) is None:
            continue
        # The point before it too, as the segment from there moves.
        x = np.concatenate((old.x[max(start - 1, 0) :], new.x[max(start - 1, 0) :]))
        px = frame.x_px(frame.x.place(x))
        if len(px := px[np.isfinite(px)]):
            margin = (_MARGIN_PX + max(getattr(each, "size", 0) for each in (old, new))) * theme.scale()
            spans.append((float(px.min()) - margin, float(px.max()) + margin))
    return (min(low for low, _ in spans), max(high for _, high in spans)) if spans else None


def _first_difference(old: Line | Dots | Area, new: Line | Dots | Area) -> int | None:
    """The first point that differs; with another style, that is all of them."""
    first = math.inf
    for a, b in zip(vars(old).values(), vars(new).values(), strict=True):
        if not isinstance(a, np.ndarray):
            first = first if a == b else 0
        elif a is not b:
            shared = min(len(a), len(b))
            differs = np.flatnonzero(
                (a[:shared] != b[:shared]) & ~(np.isnan(a[:shared]) & np.isnan(b[:shared]))
            )
            first = min(first, differs[0] if len(differs) else shared if len(a) != len(b) else math.inf)
    return None if first == math.inf else int(first)
