"""What a page may ask of the window that holds it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Literal, Protocol

from PySide6.QtCore import Signal

from ...engine.model.run.run import Run
from ...engine.model.scenario.scenario import Scenario
from ...engine.store.library import Library
from ..panels.library_panel import LibraryPanel
from ..panels.notices import Action
from ..runtime.jobs import Jobs, JobT
from ..runtime.once_sender import OnceSender
from ..runtime.run_shelf import RunShelf
from ..runtime.shared_draft import SharedDraft

Page = Literal["start", "run", "compare", "experiment", "history", "scenario", "library", "demo", "doctor"]


class Shell(Protocol):
    shown_changed: ClassVar[Signal]

    @property
    def runs(self) -> RunShelf: ...

    @property
    def library(self) -> LibraryPanel: ...

    @property
    def jobs(self) -> Jobs: ...

    @property
    def shared(self) -> SharedDraft: ...

    @property
    def once(self) -> OnceSender: ...

    def scenario(self) -> Scenario | None:
        """The form's scenario, or None after showing the user what is wrong with it."""
        ...

    def set_scenario(self, scenario: Scenario) -> None: ...

    def start(
        self,
        scenario: Scenario,
        make_job: Callable[[Mapping[str, str], Library], JobT],
        on_done: Callable[[JobT, Any], object] | None = None,
        again: Callable[[], object] | None = None,
    ) -> JobT | None:
        """Asks for the secrets and consent that `scenario` needs, then executes the job on a thread.

        None if the user declined or another job is running. Once a job has started, its server commands have
        been accepted. `on_done` gets the job and its result, or None after an error, which the shell reports.
        `again` starts the same job afresh, and is offered if it fails.
        """
        ...

    def set_live_actions(self, actions: Sequence[Action], title: str = "") -> None:
        """Buttons, and a title in place of the URL, to show until the current job ends."""
        ...

    def shown_run(self) -> Run | None:
        """The run on the Run page. `shown_changed` tells when it is another."""
        ...

    def show_run(self, run: Run) -> None: ...

    def compare(self, runs: Sequence[Run]) -> None:
        """Ticks these runs and no others, and shows them overlaid."""
        ...

    def report(self, sets: Sequence[Sequence[Run]]) -> None:
        """Asks where, and writes an HTML report of these sets of trials."""
        ...

    def run_demo(self, name: str, stepped: bool = False) -> None:
        """With its usual settings, on the Demo page."""
        ...

    def set_bare(self, bare: bool) -> None:
        """Gives the page in view the whole window, below the menus."""
        ...

    def show_page(self, page: Page) -> None: ...

    def notify(self, text: str, *actions: Action, error: bool = False) -> None:
        """A line of plain text above the pages."""
        ...
