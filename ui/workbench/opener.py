"""Opens whatever was named, picked or dropped: scenarios, runs, files of requests and other tools' results."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ...engine.model.errors import InputError, LoadlensError
from ...engine.model.run.run import Run
from ...engine.store.run.run_file import open_run
from ...engine.store.run.schema import SUFFIX
from ..dialogs.files import FileChooser
from ..dialogs.waiting import Waiting
from ..panels.notices import Notices
from ..runtime.run_shelf import RunShelf, start_of
from ..state.draft import BLANK
from ..state.pasted import with_load_of
from .document import Document
from .editor import Editor
from .viewing import Viewing, demo_of

if TYPE_CHECKING:
    from ...engine.formats.requests.listing import RequestListing, RequestSource
    from ...engine.formats.requests.mix import ImportedMix

_KINDS = (
    "All that Loadlens reads (*);;Runs (*.llrun);;Scenarios (*.toml);;"
    "OpenAPI, Postman, access logs, HAR files and URL lists (*.json *.yaml *.yml *.log *.log.* *.gz *.har *.txt);;"
    "Other tools' results (*.csv *.tsv *.jtl *.json *.jsonl *.txt *.hlog *.hgrm)"
)


class Opener(QObject):
    add_asked = Signal(object)  # runs from elsewhere, for the library

    def __init__(
        self,
        parent: QWidget,
        editor: Editor,
        document: Document,
        viewing: Viewing,
        shelf: RunShelf,
        files: FileChooser,
        notices: Notices,
    ) -> None:
        super().__init__(parent)
        self._parent, self._editor, self._document, self._viewing = parent, editor, document, viewing
        self._shelf, self._files, self._notices = shelf, files, notices
        self._in_order = False

    def recent(self) -> list[Path]:
        return self._files.recent()

    def choose(self) -> None:
        self.open(self._files.to_open("Open", _KINDS))

    def open(self, paths: Sequence[Path], *, in_order: bool = False) -> None:
        """One bad file is reported and the rest open. Several runs are compared with the oldest, or the first."""
        self._in_order = in_order
        files: list[Path] = []
        for path in (path.absolute() for path in paths):
            files += (os.path.isdir(path) and sorted(path.glob(f"*{SUFFIX}"))) or [path]
        self._next(files, [])

    def _next(self, waiting: list[Path], runs: list[Run]) -> None:
        while waiting:
            path = waiting.pop(0)
            try:
                if path.suffix.lower() == ".toml":
                    self._document.open(path)
                elif path.suffix.lower() == SUFFIX:
                    runs.append(open_run(path))
                else:
                    self._import(path, waiting, runs)
                    return
                self._files.remember(path)
            except InputError as error:
                self._refuse(path, str(error))
        self._show(runs)

    def _import(self, path: Path, waiting: list[Path], runs: list[Run]) -> None:
        dialog = Waiting(self._parent, f"Reading {path.name}")

        def read() -> "Run | tuple[RequestSource, RequestListing]":
            from ...engine.formats.requests.sources import read_requests
            from ...engine.formats.results.importing import import_results

            if source := read_requests(path, dialog.report):
                return source, source.listed({}, False)
            return import_results(path, library=self._shelf.library, progress=dialog.report)

        def take(result: "Run | tuple[RequestSource, RequestListing]") -> None:
            self._files.remember(path)
            if isinstance(result, Run):
                runs.append(result)
                self._notices.post(f"Imported {path.name} from {result.info.source} into the library.")
            else:
                self._pick(*result, path)
            self._next(waiting, runs)

        def refuse(why: str) -> None:
            self._refuse(path, why)
            self._next(waiting, runs)

        dialog.begin(read, take, refuse)

    def _pick(self, source: "RequestSource", listing: "RequestListing", path: Path) -> None:
        from ...engine.formats.requests.mix import with_secrets
        from ..dialogs.request_picker import RequestPicker

        picker = RequestPicker(self._parent, source, path.name, listing)
        if not picker.ask() or not (mix := picker.mix):
            return
        scenario = with_load_of(self._editor.as_typed() or BLANK, mix.scenario)
        if mix.paths:
            self._save(replace(mix, scenario=scenario), path)
        else:
            self._editor.replace(with_secrets(scenario, picker.listing.secrets))
            self._editor.setup_asked.emit()
        if len(scenario.requests) > 1:
            self._editor.shared.page_asked.emit()

    def _save(self, mix: "ImportedMix", imported: Path) -> None:
        """Its paths need a file, and that goes beside the scenario's."""
        name = imported.name.partition(".")[0]
        if not (path := self._files.to_save("Save the scenario, with its paths beside it", name, ".toml")):
            return
        try:
            data_file = mix.save(path, imported)
            self._document.open(path)
        except LoadlensError as error:
            self._notices.post(str(error), error=True)
            return
        self._files.remember(path)
        self._notices.post(f"Saved {path.name}, and its paths in {data_file and data_file.name} beside it.")

    def _refuse(self, path: Path, why: str) -> None:
        self._notices.post(why if path.name in why else f"{path.name}: {why}", error=True)

    def _show(self, runs: list[Run]) -> None:
        if len({run.info.batch and run.info.batch.id for run in runs}) == 1 and demo_of(runs[0]):
            self._viewing.show_demo(runs)
        elif len(runs) > 1:
            # A file dialog or a drop gives its files in any order.
            self._viewing.compare(
                runs if self._in_order else sorted(runs, key=lambda run: start_of(run.info))
            )
        elif runs:
            self._viewing.show_run(runs[0])
        if visitors := [run for run in runs if run.info.id in self._shelf.visitor_ids]:
            what = f"These {len(visitors)} runs are" if len(visitors) > 1 else f"{visitors[0].info.title} is"
            add = ("Add to the library", lambda: self.add_asked.emit(visitors))
            self._notices.post(f"{what} not in your library. Nothing was copied.", add, topic="visitors")
