"""Text that fits its box, and the picture of a set-up. `line` is the height of a line of text."""

from collections.abc import Sequence
from itertools import pairwise

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter, QPainterPath, QPen, QPolygonF

from ....engine.analysis.plots.colours import Colour
from ....engine.runner.batches.demo_scripts import Actor
from ...look import theme

LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft
CENTRE = Qt.AlignmentFlag.AlignCenter
_TOP = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop
_LEAST_SIZE = 0.7
_ENDLESS_PX = 10_000
_MOST_USERS = 10


def write(
    painter: QPainter,
    box: QRectF,
    text: str,
    size: float,
    colour: Colour = "text",
    align: Qt.AlignmentFlag = LEFT,
    bold: bool = False,
) -> float:
    """Text shrinks rather than is cut. Returns its width."""
    flags = align | Qt.TextFlag.TextWordWrap | Qt.TextFlag.TextDontClip
    # A little narrower, since a scaled painter may break a line that only just fits.
    room = QRectF(0, 0, 0.97 * box.width(), _ENDLESS_PX)
    while True:
        painter.setFont(theme.font(size, bold=bold))
        taken = QFontMetricsF(painter.font()).boundingRect(room, Qt.TextFlag.TextWordWrap, text)
        if size <= _LEAST_SIZE or (taken.height() <= box.height() + 1 and taken.width() <= box.width() + 1):
            break
        size = round(size - 0.05, 2)
    painter.setPen(theme.colour(colour))
    painter.drawText(box, flags, text)
    return taken.width()


def paint_card(painter: QPainter, box: QRectF, line: float) -> None:
    painter.setPen(QPen(theme.colour("border"), 0.05 * line))
    painter.setBrush(theme.colour("surface"))
    painter.drawRoundedRect(box, 0.45 * line, 0.45 * line)


def paint_set_up(painter: QPainter, box: QRectF, actors: Sequence[Actor], line: float) -> None:
    """From the load on the left to the server on the right."""
    width, height = box.width() * (0.33 if len(actors) < 3 else 0.255), min(box.height() - line, 12.5 * line)
    step = (box.width() - width) / (len(actors) - 1)
    cards = [
        QRectF(box.left() + n * step, box.center().y() - height / 2 + 0.5 * line, width, height)
        for n in range(len(actors))
    ]
    for actor, card in zip(actors, cards, strict=True):
        paint_card(painter, card, line)
        inside = card.adjusted(0.6 * line, 0, -0.6 * line, -0.3 * line)
        painter.save()
        painter.translate(card.center().x(), card.top() + 3.2 * line)
        painter.scale(line, line)
        _paint_symbol(painter, actor)
        painter.restore()
        name = QRectF(inside.left(), card.top() + 5.9 * line, inside.width(), 2.1 * line)
        write(painter, name, actor.name, 1.7, "text", CENTRE, True)
        inside.setTop(name.bottom() + 0.2 * line)
        write(painter, inside, actor.does, 1.3, "muted", _TOP)
    for number, (left, right) in enumerate(pairwise(cards)):
        ends = left.right() + 0.6 * line, right.left() - 0.6 * line
        _paint_link(painter, ends, left.center().y(), actors[number], line)


def _paint_symbol(painter: QPainter, actor: Actor) -> None:
    """About the origin, in lines."""
    ink = theme.colour({"cache": 2, "server": "muted"}.get(actor.kind, "accent"))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(ink)
    if actor.kind == "users":
        count = min(actor.users, _MOST_USERS)
        across = min(count, _MOST_USERS // 2)
        size, rows = (2.0 if count == 1 else 1.0), -(-count // across)
        for row, place in (divmod(n, across) for n in range(count)):
            x, y = (place - (across - 1) / 2) * 1.9, (row - (rows - 1) / 2) * 2.3
            painter.drawEllipse(QPointF(x, y - 0.5 * size), 0.42 * size, 0.42 * size)
            painter.drawChord(QRectF(x - 0.8 * size, y + 0.05 * size, 1.6 * size, 1.8 * size), 0, 180 * 16)
    elif actor.kind == "schedule":
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(QPen(ink, 0.35, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin))
        painter.drawEllipse(QPointF(0, 0), 1.9, 1.9)
        painter.drawPolyline([QPointF(0, -1.15), QPointF(0, 0), QPointF(0.85, 0.5)])
    elif actor.kind == "cache":
        bolt = ((0.6, -2.1), (-1.4, 0.35), (-0.15, 0.35), (-0.6, 2.1), (1.4, -0.45), (0.15, -0.45))
        painter.drawPolygon(QPolygonF([QPointF(*point) for point in bolt]))
    else:
        for top in (-2.0, -0.6, 0.8):
            unit = QPainterPath()
            unit.addRoundedRect(QRectF(-2.2, top, 4.4, 1.2), 0.25, 0.25)
            unit.addEllipse(QPointF(1.5, top + 0.6), 0.2, 0.2)
            painter.drawPath(unit)


def _paint_link(painter: QPainter, ends: tuple[float, float], y: float, sender: Actor, line: float) -> None:
    """A closed loop is a round trip with a request for each user on it; an open one is a stream."""
    (left, right), closed = ends, sender.kind == "users"
    ink, out_y = theme.colour("muted" if sender.kind == "cache" else "accent"), y - 0.9 * line * closed
    stroke = Qt.PenStyle.DotLine if sender.kind == "cache" else Qt.PenStyle.SolidLine
    for start, end, at in [(left, right, out_y), (right, left, y + 0.9 * line)][: 1 + closed]:
        back = 0.7 * line * (1 if start > end else -1)
        painter.setPen(QPen(ink, 0.14 * line, stroke))
        painter.drawLine(QLineF(start, at, end + back, at))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(ink)
        tip = (end, at), (end + back, at - 0.4 * line), (end + back, at + 0.4 * line)
        painter.drawPolygon(QPolygonF([QPointF(*point) for point in tip]))
    room = int((right - left - line) / (1.15 * line))
    count = {"users": min(sender.users, room), "schedule": room}.get(sender.kind, 0)
    for n in range(count):
        x = left + (right - left - 0.8 * line) * (n + 0.5) / count
        painter.drawEllipse(QPointF(x, out_y), 0.36 * line, 0.36 * line)
    label = {"users": "request", "schedule": "requests", "cache": "misses"}[sender.kind]
    write(painter, QRectF(left, out_y - 2 * line, right - left, 1.5 * line), label, 1.1, "muted", CENTRE)
    if closed:
        write(painter, QRectF(left, y + 1.4 * line, right - left, 1.5 * line), "reply", 1.1, "muted", CENTRE)
