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

    def __init__(self, machine: Card) -> None:
        super().__init__(machine)
        self.card = FlameCard((_PROFILE, machine.title.text()))
        self.opener = view_button(_PROFILE)
        self.opener.setCheckable(False)
        self.opener.setToolTip("Where the server spent the selected time")
        self._offered = False
        self._asked: object = None
        machine.header.insertWidget(machine.header.count() - 1, self.opener)
        self.opener.clicked.connect(lambda: self.card.views.choose(_PROFILE))
        self.card.views.changed.connect(self.switched)

    @property
    def shown(self) -> bool:
        return self._offered and self.card.views.current == _PROFILE

    def follow(self, run: Run | None, selection: Selection) -> None:
        """Reads only what is on show, and of a live run only when new stacks have come."""
        self._offered = bool(run and has_profile(run))
        self.opener.setVisible(self._offered)
        time = selection.from_s, selection.to_s, selection.span
        asked = (run, run.info.profiling, run.info.status, time) if run and self.shown else None
        if asked != self._asked or not (self.card.graph or self.card.busy):
            self._asked = asked
            self.card.show_graph(
                (lambda idle: flame_graph(run, [exact_window(run, selection)], idle=idle))
                if run and asked
                else None
            )
