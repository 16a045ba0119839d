"""Cards in columns, any of which can take the whole space."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from .card import Card

GAP_PX = 8


class PlotGrid(QScrollArea):
    """Scrolls only when the cards cannot fit. `widths` and `heights` are shares, by column and by row."""

    resized = Signal()

    def __init__(
        self, columns: Sequence[Sequence[Card]], widths: Sequence[int] = (), heights: Sequence[int] = ()
    ) -> None:
        super().__init__()
        self._columns = [(QWidget(), cards) for cards in columns]
        self._absent: set[Card] = set()
        self.enlarged: Card | None = None
        inside = QWidget()
        inside.setObjectName("clear")
        row = QHBoxLayout(inside)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(GAP_PX)
        for across, (holder, cards) in enumerate(self._columns):
            column = QVBoxLayout(holder)
            column.setContentsMargins(0, 0, 0, 0)
            column.setSpacing(GAP_PX)
            row.addWidget(holder, widths[across] if widths else 1)
            for down, card in enumerate(cards):
                column.addWidget(card, heights[down] if heights else 1)
                card.enlarger.show()
                card.enlarge_asked.connect(self._toggle)
        self.setWidgetResizable(True)
        self.setWidget(inside)

    def enlarge(self, card: Card | None) -> None:
        self.enlarged = card
        self._arrange()

    def set_present(self, card: Card, present: bool) -> None:
        if present == (card in self._absent):
            self._absent ^= {card}
            self.enlarge(None if self.enlarged in self._absent else self.enlarged)

    def resizeEvent(self, arg__1: QResizeEvent) -> None:
        self.resized.emit()
        super().resizeEvent(arg__1)

    def _toggle(self) -> None:
        card = self.sender()
        self.enlarge(card if isinstance(card, Card) and card is not self.enlarged else None)

    def _arrange(self) -> None:
        for holder, cards in self._columns:
            for card in cards:
                card.enlarger.setChecked(card is self.enlarged)
                card.setVisible(card is self.enlarged or not (self.enlarged or card in self._absent))
            holder.setVisible(not all(card.isHidden() for card in cards))
