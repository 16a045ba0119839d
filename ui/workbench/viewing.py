"""Which runs are in view: one on the Run page, the baseline behind it, and the ticked ones on the Compare page."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal

from ...engine.model.errors import InputError
from ...engine.model.run.run import Run
from ...engine.store.library import Entry
from ..panels.library_list import LibraryList
from ..panels.notices import Notices
from ..runtime.run_shelf import RunShelf, start_of
from ..state.library_rows import LibraryRow
from ..state.preferences import Preferences


class Viewing(QObject):
    shown_changed = Signal()
    baseline_changed = Signal()
    sets_changed = Signal()
    chosen = Signal()  # the user picked a run in the library
    page_asked = Signal(str)

    def __init__(
        self, shelf: RunShelf, runs: LibraryList, preferences: Preferences, notices: Notices
    ) -> None:
        super().__init__(runs)
        self._shelf, self._list, self._preferences, self._notices = shelf, runs, preferences, notices
        self.ticks = runs.ticks
        self.shown: Run | None = None
        self.baseline: Run | None = None
        self.sets: list[tuple[int, list[Run]]] = []  # each with its colour
        self.follows_live = True  # until the user picks another run during a job
        self._live_ticked: list[Run] = []  # compared again once they end
        self._first_id = ""
        self._wants_latest = False
        runs.ticked.connect(self._tick)
        runs.chosen.connect(self._choose)
        shelf.changed.connect(self._renew)

    def show_latest(self) -> None:
        """Once the library has been listed."""
        self._wants_latest = True
        self._renew()

    def show_run(self, run: Run) -> None:
        """Any run, listed or not, on the Run page."""
        self._shelf.hold(run)
        self._select(run)
        self.page_asked.emit("run")

    def show_demo(self, runs: Sequence[Run]) -> None:
        """Runs of one demo, listed or not, on its page."""
        self._shelf.hold(*runs)
        self._select(runs[-1])
        self.page_asked.emit("demo")

    def batch_of_shown(self) -> list[Run]:
        """The listed runs that were made together with the one shown, in the order that they began."""
        batch = self.shown and self.shown.info.batch
        infos = (entry.info for entry in self._shelf.entries)
        own = [info for info in infos if batch and info.batch and info.batch.id == batch.id]
        return [run for info in sorted(own, key=start_of) if (run := self._open(info.id))]

    def show_live(self, run: Run) -> None:
        self._shelf.swap_in(run)
        if self.follows_live:
            self._select(run)

    def compare(self, runs: Sequence[Run]) -> None:
        """Ticks these runs and no others."""
        self._shelf.hold(*runs)
        self.ticks.clear()
        self.add_trials(runs, "")

    def compare_listed(self, entries: Sequence[Entry]) -> None:
        """Ticks these runs and no others, as the user would one by one."""
        self.ticks.clear()
        self._tick_all(entries)
        self.page_asked.emit("compare")

    def add_trials(self, runs: Sequence[Run], beside: str) -> None:
        for run in runs:
            self.ticks.tick(run.info, beside)
        self._renew()
        self.page_asked.emit("compare")

    def put_first(self, entries: Sequence[Entry]) -> None:
        self._first_id = entries[0].info.id
        self._tick_all(entries)
        self.page_asked.emit("compare")

    def untick_all(self) -> None:
        self.ticks.clear()
        self._renew()

    def is_pinned(self, entries: Sequence[Entry]) -> bool:
        return any(entry.info.id == self._preferences.baseline_id for entry in entries)

    def toggle_pin(self, entries: Sequence[Entry]) -> None:
        self.pin("" if self.is_pinned(entries) else entries[-1].info.id)

    def pin(self, run_id: str) -> None:
        self._preferences.baseline_id = run_id
        self._renew()

    def _select(self, run: Run | None) -> None:
        self._wants_latest = False
        if run:
            self._list.select_run(run.info.id)
        self._show(run)

    def _show(self, run: Run | None) -> None:
        if run is not self.shown:
            self.shown = run
            self.shown_changed.emit()

    def _choose(self, row: LibraryRow) -> None:
        if run := self._open(row.entries[-1].info.id):
            self.follows_live = run.info.status == "running"
            self._select(run)
            self.chosen.emit()

    def _tick(self, row: LibraryRow, on: bool) -> None:
        if not on:
            self.ticks.untick(row.ids)
            self._renew()
            return
        self._tick_all(row.entries)
        if len(self.sets) > 1:
            self.page_asked.emit("compare")

    def _tick_all(self, entries: Sequence[Entry]) -> None:
        """Changes are told against the run that the user named, else the baseline, else the oldest."""
        for entry in entries:
            self.ticks.tick(entry.info)
        oldest_first = (entry.info.id for entry in reversed(self._shelf.entries))
        ticked = {run_id for _, ids in self.ticks.sets for run_id in ids}
        candidates = (self._first_id, self._preferences.baseline_id, *oldest_first)
        self.ticks.put_first(next((run_id for run_id in candidates if run_id in ticked), ""))
        self._renew()

    def _open(self, run_id: str) -> Run | None:
        entry = self._shelf.entry(run_id)
        try:
            return self._shelf.open(entry) if entry else None
        except InputError as error:
            self._notices.post(str(error), error=True)
            return None

    def _renew(self) -> None:
        """Brings the view in line with the library: runs come, go, end and are renamed."""
        entries = self._shelf.entries
        if self._wants_latest and entries:
            self._select(self._open(entries[0].info.id))
        elif self.shown:
            self._show(self._open(self.shown.info.id))
        baseline = self._open(self._preferences.baseline_id)
        if baseline is not self.baseline:
            self.baseline = baseline
            self.baseline_changed.emit()
        opened = {run_id: self._open(run_id) for _, ids in self.ticks.sets for run_id in ids}
        self.ticks.untick(run_id for run_id, run in opened.items() if not run)
        sets = [(colour, [run for i in ids if (run := opened[i])]) for colour, ids in self.ticks.sets]
        live = [run for run in opened.values() if run and run.info.status == "running"]
        if (sets, live) != (self.sets, self._live_ticked):
            self.sets, self._live_ticked = sets, live
            self.sets_changed.emit()
        self._list.baseline_id = self._preferences.baseline_id
        self._list.show_ticks()


def demo_of(run: Run | None) -> str:
    """Its name, if this version has that demo."""
    if not (run and run.info.batch and run.info.batch.demo):
        return ""
    from ...engine.runner.batches.demos import DEMOS

    return run.info.batch.demo if run.info.batch.demo in DEMOS else ""
