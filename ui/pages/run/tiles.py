"""A row of headline figures."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QSizePolicy, QWidget

from ....engine.analysis.plots.colours import Role
from ...look import theme
from ...state.headline import Reading
from ...widgets.controls import plain_tip
from ...widgets.grid import GAP_PX

_SIZES = (0.9, 1.65, 0.9)  # of the name, the value and the note
_MARGIN_PX = 11


class Tile(QFrame):
    def __init__(self, name: str, help: str) -> None:
        super().__init__()
        self.name, self.reading = name, Reading()
        self.setObjectName("card")
        self.setToolTip(plain_tip(help))
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._fit()
        theme.changed.connect(self._fit)

    def set_reading(self, reading: Reading) -> None:
        if reading != self.reading:
            self.reading = reading
            self.setAccessibleDescription(f"{reading.value} {reading.note}")
            self.update()

    def _fit(self) -> None:
        self.setFixedHeight(sum(QFontMetrics(theme.font(size)).height() for size in _SIZES) + 11)

    def paintEvent(self, arg__1: QPaintEvent) -> None:
        super().paintEvent(arg__1)
        reading, top, room_px = self.reading, 6, self.width() - _MARGIN_PX - 6
        tones: tuple[Role, ...] = ("muted", reading.tone, reading.note_tone)
        with QPainter(self) as painter:
            for text, tone, size in zip((self.name, reading.value, reading.note), tones, _SIZES, strict=True):
                font = theme.font(size, bold=size > 1, tabular=size > 1)
                height, width = QFontMetrics(font).height(), QFontMetrics(font).horizontalAdvance(text)
                if width > room_px > 0:  # a figure shrinks rather than loses digits
                    font.setPointSizeF(font.pointSizeF() * room_px / width)
                painter.setFont(font)
                painter.setPen(theme.colour(tone))
                painter.drawText(_MARGIN_PX, top, self.width(), height, Qt.AlignmentFlag.AlignVCenter, text)
                top += height


class Tiles(QWidget):
    def __init__(self, help_by_name: dict[str, str]) -> None:
        super().__init__()
        self.tiles = {name: Tile(name, help) for name, help in help_by_name.items()}
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(GAP_PX)
        for tile in self.tiles.values():
            row.addWidget(tile, 1)

    def set_readings(self, readings: dict[str, Reading]) -> None:
        """Only the tiles that have one are shown."""
        for name, tile in self.tiles.items():
            tile.setVisible(name in readings)
            tile.set_reading(readings.get(name, Reading()))
