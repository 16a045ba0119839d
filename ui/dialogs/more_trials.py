"""Asks which of the compared sets should get more trials."""

from collections.abc import Sequence

from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from ...engine.analysis.plots.sides import distinct_names
from ...engine.model.run.run import RunInfo
from ...engine.model.scenario.effective import work_of
from ..widgets.controls import plain_item
from ..widgets.field_row import Row
from .dialog import Dialog

_MOST_TRIALS = 50


class MoreTrials(Dialog):
    """A set starts unticked if a later one has its scenario: the server was changed in between."""

    def __init__(self, parent: QWidget, sets: Sequence[RunInfo], trials: int) -> None:
        text = (
            "New trials meet the server as it is now. Tick only the runs that were made against it in this "
            "state; for the others, change it back and come here again."
        )
        super().__init__(parent, "Run more trials", text, "Run")
        self.boxes: list[QCheckBox] = []
        for info, name in zip(sets, distinct_names(sets), strict=True):
            box = QCheckBox(plain_item(name))
            box.setEnabled(bool(info.scenario))
            box.setChecked(bool(info.scenario) and not any(_replaces(other, info) for other in sets))
            box.toggled.connect(lambda: self.accept_button.setEnabled(any(self.ticked())))
            self.boxes.append(box)
            self.body.addWidget(box)
        self.trials = QSpinBox(minimum=1, maximum=_MOST_TRIALS, value=trials)
        self.body.addWidget(Row("Trials of each", self.trials, "How many more runs to make of each."))
        self.accept_button.setEnabled(any(self.ticked()))

    def ticked(self) -> list[bool]:
        return [box.isChecked() for box in self.boxes]


def _replaces(later: RunInfo, earlier: RunInfo) -> bool:
    a, b = later.scenario, earlier.scenario
    if not (a and b and later.started and earlier.started and later.started > earlier.started):
        return False
    return (work_of(a), a.load, a.vars, a.server) == (work_of(b), b.load, b.vars, b.server)
