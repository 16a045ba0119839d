"""Opens whatever was named, picked or dropped: scenarios, runs, request lists and other tools' results."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...engine.model.errors import InputError
from ...engine.model.run.run import Run
from ...engine.store.run_file import open_run
from ...engine.store.schema import SUFFIX
from ..dialogs.waiting import Waiting

if TYPE_CHECKING:
    from ...engine.formats.requests.request_lists import ListedRequest
    from ..window.main_window import MainWindow

_KINDS = (
    "All that Loadlens reads (*);;Runs (*.llrun);;Scenarios (*.toml);;HAR files and URL lists (*.har *.txt);;"
    "Other tools' results (*.csv *.tsv *.jtl *.json *.jsonl *.txt *.hlog *.hgrm)"
)


class Opener:
    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        self._in_order = False

    def choose(self) -> None:
        self.open(self._window.files.to_open("Open", _KINDS))

    def open(self, paths: Sequence[Path], *, in_order: bool = False) -> None:
        """One bad file is reported and the rest open. Several runs are compared with the oldest, or the first."""
        self._in_order = in_order
        files: list[Path] = []
        for path in (path.absolute() for path in paths):
            files += (path.is_dir() and sorted(path.glob(f"*{SUFFIX}"))) or [path]
        self._next(files, [])

    def _next(self, waiting: list[Path], runs: list[Run]) -> None:
        window = self._window
        while waiting:
            path = waiting.pop(0)
            try:
                if path.suffix.lower() == ".toml":
                    window.editor.open(path)
                elif path.suffix.lower() == SUFFIX:
                    runs.append(open_run(path))
                else:
                    self._import(path, waiting, runs)
                    return
                window.preferences.remember_file(path)
            except InputError as error:
                self._refuse(path, str(error))
        self._show(runs)

    def _import(self, path: Path, waiting: list[Path], runs: list[Run]) -> None:
        window = self._window
        dialog = Waiting(window, f"Reading {path.name}")

        def read() -> "Run | list[ListedRequest]":
            from ...engine.formats.requests.request_lists import is_request_list, read_entries
            from ...engine.formats.results.importing import import_results

            if is_request_list(path):
                return read_entries(path)
            return import_results(path, library=window.runs.library, progress=dialog.report)

        def take(result: "Run | list[ListedRequest]") -> None:
            window.preferences.remember_file(path)
            if isinstance(result, Run):
                runs.append(result)
                window.notices.post(f"Imported {path.name} from {result.info.source} into the library.")
            else:
                window.editor.pick_requests(result, path.name)
            self._next(waiting, runs)

        def refuse(why: str) -> None:
            self._refuse(path, why)
            self._next(waiting, runs)

        dialog.begin(read, take, refuse)

    def _refuse(self, path: Path, why: str) -> None:
        self._window.notices.post(why if path.name in why else f"{path.name}: {why}", error=True)

    def _show(self, runs: list[Run]) -> None:
        window = self._window
        for run in runs:
            window.runs.hold(run)
        if len(runs) > 1:
            # A file dialog or a drop gives its files in any order.
            window.compare(runs if self._in_order else sorted(runs, key=_age))
        elif runs:
            window.show_run(runs[0])
        if visitors := [run for run in runs if run.info.id in window.runs.visitor_ids]:
            what = f"These {len(visitors)} runs are" if len(visitors) > 1 else f"{visitors[0].info.title} is"
            add = ("Add to the library", lambda: window.run_edits.add(visitors))
            window.notices.post(f"{what} not in your library. Nothing was copied.", add, topic="visitors")


def _age(run: Run) -> float:
    return run.info.started.timestamp() if run.info.started else 0.0
