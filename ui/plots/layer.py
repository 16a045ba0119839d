"""A plot's axes and marks as a picture, of which only what has changed is painted again."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRect, QSize
from PySide6.QtGui import QPainter, QPixmap

from ...engine.analysis.plots.frame import Frame, Lettering
from ...engine.analysis.plots.marks import Area, Dots, Line, Mark
from ...engine.analysis.plots.scales import SECONDS, Range
from ...engine.analysis.plots.shapes import axis_shapes, mark_shapes
from ..look import theme
from .painting import SMALL, paint_shapes, rect_of

_ALL_PX = (-math.inf, math.inf)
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
        changed = _changed_px(self._marks, marks, frame) if self._frame else _ALL_PX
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
            self._whole, self._stale = self._axes.copy(), _ALL_PX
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
    margin = _MARGIN_PX * theme.scale()
    within_s = frame.x_at(part.left() - margin), frame.x_at(part.right() + 1 + margin)
    paint_shapes(painter, mark_shapes(marks, frame, lettering, within_s if frame.x is SECONDS else None))


def _strip(across_px: Range, size: QSize) -> QRect:
    left, right = math.floor(max(across_px[0], 0)), math.ceil(min(across_px[1], size.width()))
    return QRect(left, 0, max(right - left, 0), size.height())


def _changed_px(before: Sequence[Mark], after: Sequence[Mark], frame: Frame) -> Range | None:
    """Where across the frame two lists of marks differ. Only along a time axis is that less than everywhere."""
    if len(before) != len(after):
        return _ALL_PX
    first_s, last_s, size = math.inf, -math.inf, 0.0
    for old, new in zip(before, after, strict=True):
        if old == new:
            continue
        if type(old) is not type(new) or not isinstance(old, Line | Dots | Area):
            return _ALL_PX
        assert isinstance(new, Line | Dots | Area)
        if (start := _first_difference(old, new)) is None:
            continue
        if frame.x is not SECONDS:
            return _ALL_PX
        for x in (old.x, new.x):
            if len(x):  # from the point before, as the segment that starts there moves too
                first_s, last_s = min(first_s, x[max(start - 1, 0)]), max(last_s, x[-1])
        size = max(size, getattr(old, "size", 0), getattr(new, "size", 0))
    margin = (_MARGIN_PX + size) * theme.scale()
    return (frame.x_px(first_s) - margin, frame.x_px(last_s) + margin) if first_s <= last_s else None


def _first_difference(old: Line | Dots | Area, new: Line | Dots | Area) -> int | None:
    """The first point that differs; with another style, that is all of them."""
    first = None
    for a, b in zip(vars(old).values(), vars(new).values(), strict=True):
        if a is b:
            continue
        if not isinstance(a, np.ndarray):
            if a != b:
                return 0
            continue
        shared = min(len(a), len(b))
        # As bytes, NaN equals NaN.
        ours, theirs = a[:shared].tobytes(), b[:shared].tobytes()
        if a.dtype != b.dtype:
            return 0
        if ours != theirs:
            shared = (
                int((np.frombuffer(ours, np.uint8) != np.frombuffer(theirs, np.uint8)).argmax()) // a.itemsize
            )
        elif len(a) == len(b):
            continue
        first = shared if first is None else min(first, shared)
    return first
