"""Paints a slide as large as the room that it has, so that it reads the same on any projector."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from ....engine.analysis.demo_measures import MEASURES
from ....engine.analysis.plots.chart import Chart
from ....engine.analysis.plots.frame import frame_of, ranges_of
from ....engine.analysis.plots.marks import keys_of
from ...look import theme
from ...plots.layer import paint_axes, paint_marks
from ...plots.painting import lettering
from .slide_parts import CENTRE, LEFT, paint_card, paint_set_up, write
from .slides import Score, Slide

_WIDE, _HIGH = 50, 26  # the least that a slide has, in heights of a line
_MARGIN, _GAP, _HEADING, _CAPTION, _TILES = 0.8, 0.4, 2.6, 2.9, 9.5
_MOST_TILED = 2  # more variants than this are ranked as bars
_DOTS_GAP = 0.75


class SlideView(QWidget):
    """`place` is the step of a talk and how many it has."""

    def __init__(self) -> None:
        super().__init__()
        self.slide, self.place = Slide(""), (0, 0)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        theme.changed.connect(self.update)

    def show_slide(self, slide: Slide) -> None:
        self.slide = slide
        self.setAccessibleName(slide.heading)
        self.setAccessibleDescription(slide.spoken())
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        line, slide = QFontMetricsF(theme.font()).height(), self.slide
        zoom = min(self.width() / (_WIDE * line), self.height() / (_HIGH * line))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.scale(zoom, zoom)
            body = QRectF(0, 0, self.width() / zoom, self.height() / zoom)
            body.adjust(_MARGIN * line, 0.2 * line, -_MARGIN * line, -0.2 * line)
            self._paint_head(painter, _cut_top(body, _HEADING * line), line)
            if slide.caption:
                write(painter, _cut_bottom(body, _CAPTION * line), slide.caption, 1.15)
            if slide.actors:
                asked = _cut_bottom(body, body.height() * (0.36 if slide.question else 0.1))
                paint_set_up(painter, body, slide.actors, line)
                write(
                    painter,
                    asked.adjusted(3 * line, 0, -3 * line, 0),
                    slide.question,
                    2.2,
                    "accent",
                    CENTRE,
                    True,
                )
            else:
                _paint_results(painter, body, slide, line)

    def _paint_head(self, painter: QPainter, box: QRectF, line: float) -> None:
        at, steps = self.place
        painter.setPen(Qt.PenStyle.NoPen)
        for step in range(steps):
            painter.setBrush(theme.colour("accent") if step == at else theme.colour("faint", 0.45))
            middle = QPointF(box.right() - (steps - step - 0.5) * _DOTS_GAP * line, box.center().y())
            painter.drawEllipse(middle, 0.22 * line, 0.22 * line)
        room = box.adjusted(0, 0, -(steps + 1) * _DOTS_GAP * line, 0)
        write(painter, room, self.slide.heading, 1.7, bold=True)


def _cut_top(box: QRectF, height: float) -> QRectF:
    """Takes it from `box`."""
    part = QRectF(box.left(), box.top(), box.width(), height)
    box.setTop(part.bottom())
    return part


def _cut_bottom(box: QRectF, height: float) -> QRectF:
    box.setBottom(box.bottom() - height)
    return QRectF(box.left(), box.bottom(), box.width(), height)


def _split(box: QRectF, count: int, gap: float, *, across: bool = False) -> list[QRectF]:
    step = ((box.width() if across else box.height()) + gap) / max(count, 1)
    if across:
        return [QRectF(box.left() + n * step, box.top(), step - gap, box.height()) for n in range(count)]
    return [QRectF(box.left(), box.top() + n * step, box.width(), step - gap) for n in range(count)]


def _paint_results(painter: QPainter, body: QRectF, slide: Slide, line: float) -> None:
    gap, ranked = _GAP * line, len(slide.scores) > _MOST_TILED
    if ranked:
        height = (1.9 * len(slide.scores) + 2.2) * line if slide.charts else body.height()
        _paint_bars(painter, _cut_top(body, height), slide, line)
        _cut_top(body, gap)
    elif slide.scores:
        body.setRight(body.right() - _TILES * line - gap)
        side = QRectF(body.right() + gap, body.top(), _TILES * line, body.height())
        for score, box in zip(slide.scores, _split(side, len(slide.scores), gap), strict=True):
            _paint_tile(painter, box, score, slide.measures, line)
    for chart, box in zip(slide.charts, _split(body, len(slide.charts), gap, across=ranked), strict=True):
        _paint_chart(painter, box, chart, line)


def _paint_chart(painter: QPainter, box: QRectF, chart: Chart, line: float) -> None:
    paint_card(painter, box, line)
    box = box.adjusted(0.3 * line, 0.2 * line, -0.2 * line, 0)
    head, ranges = _cut_top(box, 1.5 * line).adjusted(0.3 * line, 0, 0, 0), ranges_of(chart)
    taken = write(painter, head, chart.title, 1.1, "text" if ranges else "faint", bold=True)
    for key in keys_of(chart.marks):
        head.setLeft(head.left() + taken + line)
        taken = write(
            painter, head, f"{'○' if key.colour == 'muted' else '●'} {key.name}", 1.1, key.colour, bold=True
        )
    if ranges:
        letters = lettering()
        frame = frame_of(chart, ranges, (box.width(), box.height()), letters)
        painter.save()
        painter.translate(box.topLeft())
        paint_axes(painter, frame, letters)
        paint_marks(painter, frame, chart.marks, letters, QRect(0, 0, int(box.width()), int(box.height())))
        painter.restore()


def _paint_tile(painter: QPainter, box: QRectF, score: Score, measures: Sequence[str], line: float) -> None:
    paint_card(painter, box, line)
    box = box.adjusted(0.7 * line, 0.2 * line, -0.5 * line, -0.4 * line)
    if score.name:
        named = score.name * bool(score.summary)  # before the run, it could give the answer away
        write(painter, _cut_top(box, 1.5 * line), named, 1.1, score.colour, bold=True)
    for name, cell in zip(measures, _split(box, len(measures), 0), strict=True):
        spare = max(cell.height() - 3.7 * line, 0) / 2
        cell.adjust(0, spare, 0, -spare)
        write(painter, _cut_top(cell, min(1.1 * line, 0.4 * cell.height())), name, 1, "muted")
        text = MEASURES[name].text_of(score.summary) if score.summary else "?"
        write(painter, cell, text, 2.4, score.colour if score.summary else "faint", bold=True)


def _paint_bars(painter: QPainter, box: QRectF, slide: Slide, line: float) -> None:
    paint_card(painter, box, line)
    box = box.adjusted(0.7 * line, 0.3 * line, -0.3 * line, -0.4 * line)
    names = QFontMetricsF(theme.font(1.25))
    names_px = max(names.horizontalAdvance(score.name) for score in slide.scores) + line
    head = _cut_top(box, 1.5 * line)
    rows = _split(box, len(slide.scores), 0)
    for score, row in zip(slide.scores, rows, strict=True):
        write(painter, row, score.name, 1.25, "text" if score.summary else "faint")
    head.setLeft(head.left() + names_px)
    for name, column in zip(slide.measures, _split(head, len(slide.measures), 0, across=True), strict=True):
        write(painter, column, name, 1.1, "muted")
        measure = MEASURES[name]
        values = [score.summary and measure.of(score.summary) for score in slide.scores]
        most = max(value or 0 for value in values) or 1
        for score, value, row in zip(slide.scores, values, rows, strict=True):
            length = max(value / most * (column.width() - 6.4 * line), 2) if value else 0
            bar = QRectF(column.left(), row.top() + 0.17 * row.height(), length, 0.66 * row.height())
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour(score.colour))
            painter.drawRoundedRect(bar, 2, 2)
            beside = QRectF(bar.right() + 0.3 * line, row.top(), 6 * line, row.height())
            text = measure.text(value) if score.summary else "?"
            write(painter, beside, text, 1.35, "text" if score.summary else "faint", LEFT, True)
