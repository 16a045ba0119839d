"""Makes a saved run again: as it was, after editing it, or as further trials."""

from collections.abc import Sequence

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from ...engine.model.run.follow_ups import again
from ...engine.model.run.run import Run, RunInfo
from ...engine.model.scenario.naming import default_name
from ...engine.model.scenario.scenario import Scenario
from ...engine.store.library import is_from_elsewhere
from ..panels.notices import Notices
from ..runtime.run_shelf import RunShelf
from .editor import Editor
from .launcher import Launcher
from .viewing import Viewing


class Reruns:
    def __init__(
        self,
        parent: QWidget,
        launcher: Launcher,
        editor: Editor,
        viewing: Viewing,
        shelf: RunShelf,
        notices: Notices,
    ) -> None:
        self._parent, self._launcher, self._editor = parent, launcher, editor
        self._viewing, self._shelf, self._notices = viewing, shelf, notices

    def edit(self, info: RunInfo) -> None:
        self._editor.replace(_for_form(info))
        self._editor.setup_asked.emit()

    def run_again(self, info: RunInfo, *, profile: bool = False) -> None:
        scenario = _for_form(info)
        if profile:
            scenario = replace(scenario, engine=replace(scenario.engine, profile=True))
        self._editor.replace(scenario)
        if self._is_foreign(info):
            # Someone else's scenario may name files and variables of this machine.
            self._editor.setup_asked.emit()
            text = "This scenario came from elsewhere. Check what it sends, and where, before you run it."
            self._notices.post(text, ("Run", self._launcher.run), topic="scenario")
        else:
            self._launcher.run()

    def more_trials(self, sets: Sequence[Sequence[Run]], trials: int) -> None:
        from ..dialogs.more_trials import MoreTrials

        if any(self._is_foreign(runs[0].info) for runs in sets):
            self._notices.post(
                "Runs from elsewhere get no more trials here. Library > Edit its scenario shows what one sends.",
                topic="scenario",
            )
            return
        dialog = MoreTrials(self._parent, [runs[0].info for runs in sets], trials)
        if dialog.ask():
            self._add_trials(
                [runs for runs, on in zip(sets, dialog.ticked(), strict=True) if on], dialog.trials.value()
            )

    def _is_foreign(self, info: RunInfo) -> bool:
        listed = self._shelf.entry(info.id)  # a page may still show the file that was added
        return info.id in self._shelf.visitor_ids or is_from_elsewhere(listed.info if listed else info)

    def _add_trials(self, waiting: list[Sequence[Run]], trials: int) -> None:
        if not waiting:
            return
        earlier, info = waiting[0], waiting[0][0].info

        def join(runs: Sequence[Run]) -> None:
            complete = [run for run in runs if run.info.status == "complete"]
            self._viewing.add_trials(complete, info.id)
            if len(complete) == trials and not self._launcher.was_stopped:
                self._add_trials(waiting[1:], trials)

        self._launcher.run_scenario(replace(again(info, trials), name=info.name), join, earlier)


def _for_form(info: RunInfo) -> Scenario:
    """A name that only came from the URL is left out, so that it follows the URL again."""
    scenario = again(info)
    nameless = replace(scenario, name="")
    return nameless if default_name(nameless) == scenario.name else scenario
