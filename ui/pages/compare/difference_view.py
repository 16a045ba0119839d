"""One profiled run against a profiled baseline, as a differential flame graph."""

from collections.abc import Sequence

from ....engine.analysis.plots.flames import flame_difference, profiled_trial
from ....engine.analysis.plots.sides import Side
from ....engine.analysis.run.selection import WHOLE, Selection
from ...plots.flame_cards import FlameCard
from ...widgets.grid import PlotGrid
from ...widgets.picker import Picker


def candidates(sides: Sequence[Side]) -> list[int]:
    """The places of those that can be held against the first."""
    profiled = [place for place, side in enumerate(sides) if profiled_trial(side)]
    return profiled[1:] if 0 in profiled else []


class DifferenceView(PlotGrid):
    def __init__(self) -> None:
        card = FlameCard()
        super().__init__([[card], [card.functions]], (3, 2))
        self.card, self.side = card, Picker("The run to hold against the baseline")
        self._sides: Sequence[Side] = ()
        self._selection = WHOLE
        card.header.insertWidget(card.header.count() - 1, self.side)
        self.side.activated.connect(lambda: self.show_sides(self._sides, self._selection))

    def show_sides(self, sides: Sequence[Side], selection: Selection) -> None:
        if [side.name for side in sides] != [side.name for side in self._sides]:
            self.card.reset()
        self._sides, self._selection = sides, selection
        self.side.set_choices([(place, sides[place].name) for place in candidates(sides)], self.side.value)
        if (place := self.side.value) is not None:
            self.card.show_graph(
                lambda idle: flame_difference(sides[place], sides[0], selection, idle=idle),
                "One of the runs sent no requests while it was profiled in this time.",
            )
