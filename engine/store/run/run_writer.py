"""Writes a run file while it can be read, and carries on in memory if the disk fails."""

import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from ...model.errors import InputError, RunError
from ...model.run.records import DTYPES, TICK
from ...model.run.run import RunInfo
from ...model.scenario.secrets import without_secrets
from . import chunks, lost_requests, run_meta, schema, tally_rows
from .chunks import Chunk
from .run_file import RunFile
from .run_meta import WriterState
from .tally_rows import Slot


class RunWriter(RunFile):
    """If `problem` is set, the file could not be written; `path` is then None and `save_as` still works."""

    def __init__(self, path: Path | None, info: RunInfo) -> None:
        """If `path` is taken, the file gets a name beside it."""
        self.problem = ""
        self._partial: Path | None = None
        self._layouts: dict[str, np.dtype] = {}
        self._new_rows: dict[str, list[np.ndarray]] = {}
        self._new_entries: list[tuple[str, int, bytes]] = []
        self._list_sizes: Counter[str] = Counter()
        self._part = 0
        if info.scenario:
            info = replace(info, scenario=without_secrets(info.scenario))
        # Made under another name, so that no reader meets it half described.
        draft = path.with_name(f".{info.id[:12]}.draft") if path else None
        try:
            db = self._begin(draft, info)
            if path and draft:
                db.close()
                path = _claim(draft, path, info.id)
                db = schema.connect(path, writable=True)
                db.executescript("PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = OFF")
        except (OSError, sqlite3.Error, InputError) as error:
            self.problem = _problem(path, error)
            db, path = self._begin(None, info), None
        if draft:
            _remove(draft)
        super().__init__(db, path, info, WriterState.of_this_process())
        self._ticks = np.zeros(0, TICK)

    @staticmethod
    def _begin(path: Path | None, info: RunInfo) -> sqlite3.Connection:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()  # SQLite would say only "unable to open"
        db = schema.create(path)
        with db:
            run_meta.write_info(db, info)
            run_meta.write_scenario(db, info)
            run_meta.write(db, "progress", WriterState.of_this_process())
        return db

    def update(self, **changes: Any) -> None:
        """Changes fields of `info`, other than the scenario."""
        with self._lock:
            self._info = replace(self._info, **changes)
            self._commit(lambda db: run_meta.write_info(db, self._info))

    def show_ticks(self, ticks: np.ndarray) -> None:
        """Lets readers in this process see ticks before they are written."""
        self._ticks = ticks

    def add_rows(self, series: str, rows: np.ndarray) -> None:
        """Adds to a named series, from any thread and for any time. It is saved by the next write.

        The rows have numeric fields, always the same ones, among them `at_s`. Those before 0 are left out.
        """
        if series.removesuffix("+") in (*DTYPES, lost_requests.SERIES, ""):
            raise ValueError(f"{series!r} cannot name a series")
        with self._lock:
            if self._layouts.setdefault(series, rows.dtype) != rows.dtype:
                raise ValueError(f"the series {series} has other fields")
            self._new_rows.setdefault(series, []).append(rows[rows["at_s"] >= 0])

    def add_entries(self, name: str, entries: Sequence[object]) -> int:
        """Adds to a named list, and returns the index of the first. They are saved with the next rows."""
        with self._lock:
            first = self._list_sizes[name]
            if entries:
                self._new_entries.append((name, first, chunks.pack_entries(entries)))
                self._list_sizes[name] += len(entries)
        return first

    def write(self, changed: Iterable[Chunk], slots: Sequence[Slot], settled_tick: int) -> None:
        """Adds or replaces data in one transaction."""
        insert_data = self._packed(changed, slots)
        assert self._progress and self._ticks is not None
        progress = replace(self._progress, ticks=len(self._ticks), settled_tick=settled_tick)

        def statements(db: sqlite3.Connection) -> None:
            insert_data(db)
            run_meta.write(db, "progress", progress)

        with self._lock:
            self._commit(statements)
            self._progress = progress

    def finish(self, **changes: Any) -> None:
        """Makes the last changes to `info`, and leaves one file, safely on disk."""
        insert_data = self._packed((), ())

        def statements(db: sqlite3.Connection) -> None:
            db.executescript("PRAGMA journal_mode = DELETE; PRAGMA synchronous = FULL")
            insert_data(db)
            run_meta.write_info(db, self._info)
            db.execute("DELETE FROM meta WHERE key = 'progress'")
            db.execute("DELETE FROM chunks WHERE series = ?", (lost_requests.SERIES,))
            db.execute("DELETE FROM series WHERE name = ?", (lost_requests.SERIES,))

        with self._lock:
            self._info = replace(self._info, **changes)
            self._commit(statements)
            self._progress = None

    def move_to(self, path: Path) -> None:
        """Gives a finished file another name, in place of any file that has it."""
        with self._lock:
            assert self._path
            self._close()
            try:
                self._path.replace(path)
                self._path = path
            except OSError as error:
                raise RunError(f"{_problem(path, error)}. The run is in {self._path}") from error
            finally:
                self._use(schema.connect(self._path))

    def discard(self) -> None:
        """Removes the file of a run that never happened."""
        with self._lock:
            self._move_to_memory()
            if self._partial:
                _remove(self._partial)

    def _packed(
        self, changed: Iterable[Chunk], slots: Sequence[Slot]
    ) -> Callable[[sqlite3.Connection], None]:
        """Statements that save these, and all that was added by name. Packing keeps no reader waiting."""
        with self._lock:
            new_rows, self._new_rows = self._new_rows, {}
            entries, self._new_entries = self._new_entries, []
            self._part += 1
        added = (
            chunk
            for series, parts in new_rows.items()
            for chunk in chunks.timed_chunks(series, self._part, np.concatenate(parts))
        )
        packed, described = chunks.pack((*changed, *added))
        tallies = tally_rows.pack(slots)

        def statements(db: sqlite3.Connection) -> None:
            db.executemany("INSERT OR REPLACE INTO chunks VALUES (?, ?, ?, ?)", packed)
            db.executemany("INSERT OR IGNORE INTO series VALUES (?, ?)", described.items())
            db.executemany("INSERT INTO lists VALUES (?, ?, ?)", entries)
            tally_rows.insert(db, tallies)

        return statements

    def _commit(self, statements: Callable[[sqlite3.Connection], None]) -> None:
        try:
            with self._db:
                statements(self._db)
        except sqlite3.Error as error:
            if not self._path:
                raise
            self.problem = _problem(self._path, error)
            self._move_to_memory()
            self._commit(statements)

    def _move_to_memory(self) -> None:
        if not self._path:
            return
        memory = sqlite3.connect(":memory:", check_same_thread=False)
        try:
            self._db.backup(memory)
        except sqlite3.Error as error:
            raise RunError(f"{self._path} can no longer be read or written: {error}") from error
        self._close()
        self._use(memory)
        self._partial, self._path = self._path, None


def _claim(draft: Path, path: Path, run_id: str) -> Path:
    """A link fails if the name is taken, where a rename would replace a run that began in the same instant."""
    try:
        os.link(draft, path)
    except OSError:  # or the file system has no links
        path = path.with_stem(f"{path.stem}-{run_id[:10]}") if path.exists() else path
        draft.rename(path)
    else:
        draft.unlink()
    return path


def _problem(path: Path | None, error: Exception) -> str:
    if getattr(error, "sqlite_errorname", "") == "SQLITE_READONLY_DBMOVED":
        return f"{path} was moved, replaced or deleted during the run"
    return f"{path} could not be written: {getattr(error, 'strerror', None) or error}"


def _remove(path: Path) -> None:
    for file in (path, schema.journal_of(path)):
        with suppress(OSError):
            file.unlink()
