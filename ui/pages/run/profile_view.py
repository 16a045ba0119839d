"""The flame graph as a further view of the card about the machine. It follows the selected time."""

from PySide6.QtCore import QObject, Signal

from ....engine.analysis.plots.flames import exact_window, flame_graph
from ....engine.analysis.profile.profile import has_profile
from ....engine.analysis.run.selection import Selection
from ....engine.model.run.run import Run
from ...plots.flame_cards import FlameCard
from ...widgets.card import Card, view_button

_PROFILE = "Profile"


class ProfileView(QObject):
    """A run with a profile opens on it, until the user chooses the other view."""

    switched = Signal()

    def __init__(self, machine: Card, *others: Card) -> None:
        """`others` may stand in the machine's place."""
        super().__init__(machine)
        self._other_view = machine.title.text()
        self.card = FlameCard((_PROFILE, self._other_view))
        self.openers = [view_button(_PROFILE) for _ in (machine, *others)]
        self._offered = False
        self._asked: object = None
        for card, opener in zip((machine, *others), self.openers, strict=True):
            opener.setCheckable(False)
            opener.setToolTip("Where the server spent the selected time")
            opener.clicked.connect(self.bring_up)
            card.header.insertWidget(card.header.count() - 1, opener)
        self.card.views.changed.connect(self.switched)

    def bring_up(self) -> None:
        self.card.views.choose(_PROFILE)

    def put_away(self) -> None:
        self.card.views.choose(self._other_view)

    @property
    def shown(self) -> bool:
        return self._offered and self.card.views.current == _PROFILE

    def follow(self, run: Run | None, selection: Selection) -> None:
        """Reads only what is on show, and of a live run only when new stacks have come."""
        self._offered = bool(run and has_profile(run))
        for opener in self.openers:
            opener.setVisible(self._offered)
        time = selection.from_s, selection.to_s, selection.span
        asked = (run, run.info.profiling, run.info.status, time) if run and self.shown else None
        if asked != self._asked or not (self.card.graph or self.card.busy):
            self._asked = asked
            self.card.show_graph(
                (lambda idle: flame_graph(run, [exact_window(run, selection)], idle=idle))
                if run and asked
                else None
            )
