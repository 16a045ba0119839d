"""What a finding is given: a run, or a part of it, with what several findings need worked out once."""

from collections.abc import Callable, Iterable
from functools import cached_property

from ...model.run.finding import Finding
from ...model.run.run import EnginePause
from ..run.figures import main_figures
from ..run.hosts import HostSelection, host_parts
from ..run.patterns import Patterns
from ..run.selection import Selected
from ..run.stalls.effects import stalls_in

Finder = Callable[["Examination"], Iterable[Finding]]


class Examination:
    """The run may be live, saved by an older version, or imported with nothing but a summary."""

    def __init__(self, selected: Selected) -> None:
        self.selected, self.info = selected, selected.run.info
        self.counts, self.rates, self.response = main_figures(selected)
        self.patterns, self.pauses = Patterns(selected), pauses_in(selected)
        self.stalls = stalls_in(selected)
        self._found: dict[Finder, tuple[Finding, ...]] = {}

    def found(self, *finders: Finder) -> tuple[Finding, ...]:
        """What these others say. One cause gives one finding, so a symptom asks for its causes first."""
        for finder in finders:
            if finder not in self._found:
                self._found[finder] = tuple(finder(self))
        return tuple(finding for finder in finders for finding in self._found[finder])

    @cached_property
    def hosts(self) -> list[HostSelection]:
        return host_parts(self.selected)

    @property
    def is_ours(self) -> bool:
        """Of an import, nothing is known about the tool that sent the load."""
        return bool(self.info.transport)


def pauses_in(selected: Selected) -> list[EnginePause]:
    return [
        pause
        for pause in selected.run.info.pauses
        if pause.start_s < selected.end_s and pause.start_s + pause.duration_s > selected.start_s
    ]
