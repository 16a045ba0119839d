"""Saves the names, tags and notes of runs. What cannot be written yet is kept, also over a restart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from ...engine.model.errors import LoadlensError, LockedError
from ...engine.model.run.run import Run, RunInfo
from ...engine.store.library import Entry
from ...engine.store.run.run_file import edit_info, open_run
from ..dialogs.describe_run import DescribeRun
from ..panels.notices import Notices
from ..runtime.background import Latest
from ..runtime.run_shelf import RunShelf
from ..state.preferences import Description

_RETRY_MS = 1500
_TOPIC = "description"


@dataclass
class _Attempt:
    saved: list[Run] = field(default_factory=list)
    locked: list[Path] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # why, by run id


class Descriptions(QObject):
    changed = Signal()  # those that are not saved yet

    def __init__(
        self, parent: QWidget, shelf: RunShelf, unsaved: dict[str, Description], notices: Notices
    ) -> None:
        super().__init__(parent)
        self._parent, self._shelf, self._unsaved, self._notices = parent, shelf, unsaved, notices
        self._failed: set[str] = set()  # not tried again until the user asks
        self._locked: list[Path] = []
        self._told = False  # of the lock
        self._work = Latest(self)
        self._timer = QTimer(self, interval=_RETRY_MS)
        self._timer.timeout.connect(self._save)
        self._timer.start()

    def edit(self, entries: Sequence[Entry]) -> None:
        info = entries[0].info
        typed = replace(info, **_fields(info, self._unsaved.get(info.id, {})))
        dialog = DescribeRun(self._parent, typed, len(entries))
        if dialog.ask():
            for entry in entries:
                self._unsaved[entry.info.id] = self._unsaved.get(entry.info.id, {}) | dialog.changes()
            self.changed.emit()
            self._try_again()

    def close(self) -> None:
        self._timer.stop()
        self._work.finish()

    def _try_again(self) -> None:
        self._failed.clear()
        self._told = False
        self._save()

    def _save(self) -> None:
        due = {run_id: typed for run_id, typed in self._unsaved.items() if run_id not in self._failed}
        entries = [entry for run_id in due if (entry := self._shelf.entry(run_id))]
        if entries and not self._work.busy:
            self._work.run(lambda: _write(entries, due), lambda attempt: self._take(attempt, due))

    def _take(self, attempt: _Attempt, written: Mapping[str, Description]) -> None:
        if attempt.saved:
            for run_id in (run.info.id for run in attempt.saved):
                if self._unsaved.get(run_id) == written[run_id]:  # else it was edited again meanwhile
                    del self._unsaved[run_id]
            self._shelf.swap_in(*attempt.saved)
            self.changed.emit()
        self._failed.update(attempt.failed)
        if attempt.failed:
            text = f"{next(iter(attempt.failed.values()))}. What you typed is kept."
            actions = (("Try again", self._try_again), ("Discard it", self._discard))
            self._notices.post(text, *actions, error=True, topic=f"{_TOPIC} failed")
        if attempt.locked and not self._told:
            self._told = True
            text = (
                f"Another program is using {attempt.locked[0].name}. "
                "What you typed is kept, and will be saved as soon as the file is free."
            )
            self._notices.post(text, error=True, topic=_TOPIC)
        elif self._locked and not attempt.locked:
            self._notices.clear(_TOPIC)
            if attempt.saved:
                self._notices.post(f"Saved what you typed in {self._locked[0].name}.", topic=_TOPIC)
        self._locked = attempt.locked

    def _discard(self) -> None:
        for run_id in self._failed:
            self._unsaved.pop(run_id, None)
        self.changed.emit()


def _write(entries: Sequence[Entry], typed: Mapping[str, Description]) -> _Attempt:
    attempt = _Attempt()
    for entry in entries:
        try:
            edit_info(entry.path, **_fields(entry.info, typed[entry.info.id]))
            attempt.saved.append(open_run(entry.path))
        except LockedError:
            attempt.locked.append(entry.path)
        except LoadlensError as error:
            attempt.failed[entry.info.id] = str(error)
    return attempt


def _fields(info: RunInfo, typed: Description) -> dict[str, Any]:
    """The title is the variant's name for a run that has one."""
    names = {"title": "variant" if info.variant else "name"}
    return {names.get(key, key): value for key, value in typed.items()}
