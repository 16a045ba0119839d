"""Writes a run file while it can be read, and carries on in memory if the disk fails."""

import sqlite3
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..model.errors import InputError, RunError
from ..model.run.records import METRICS, TICK, Series, Tally
from ..model.run.run import RunInfo
from ..model.scenario.secrets import without_secrets
from ..stats import histogram_codec
from . import schema
from .run_file import RunFile

Chunk = tuple[Series, int, int, np.ndarray]  # series, slot, part, rows
Slot = tuple[int, int, Tally]  # level, slot, tally

_TALLY_COLUMNS = 2 + len(schema.KEY_COLUMNS) + len(schema.COUNT_COLUMNS) + len(METRICS)
_counts_of = attrgetter(*schema.COUNT_COLUMNS)


class RunWriter(RunFile):
    """If `problem` is set, the file could not be written; `path` is then None and `save_as` still works."""

    def __init__(self, path: Path | None, info: RunInfo) -> None:
        """`path` must not exist yet."""
        self.problem = ""
        self._partial: Path | None = None
        if info.scenario:
            info = replace(info, scenario=without_secrets(info.scenario))
        # Made under another name, so that no reader meets it half described.
        draft = path.with_name(f".{info.id[:12]}.draft") if path else None
        try:
            db = self._begin(draft, info)
            if path and draft:
                db.close()
                draft.rename(path)
                db = schema.connect(path, writable=True)
                db.executescript("PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = OFF")
        except (OSError, sqlite3.Error, InputError) as error:
            self.problem = _problem(path, error)
            db, path = self._begin(None, info), None
        if draft:
            _remove(draft)
        super().__init__(db, path, info, schema.WriterState.of_this_process())
        self._ticks = np.zeros(0, TICK)

    @staticmethod
    def _begin(path: Path | None, info: RunInfo) -> sqlite3.Connection:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()  # SQLite would say only "unable to open"
        db = schema.create(path)
        with db:
            schema.write_info(db, info)
            schema.write_scenario(db, info)
            schema.write_meta(db, "progress", schema.WriterState.of_this_process())
        return db

    def update(self, **changes: Any) -> None:
        """Changes fields of `info`, other than the scenario."""
        with self._lock:
            self._info = replace(self._info, **changes)
            self._commit(lambda db: schema.write_info(db, self._info))

    def show_ticks(self, ticks: np.ndarray) -> None:
        """Lets readers in this process see ticks before they are written."""
        self._ticks = ticks

    def write(self, chunks: Iterable[Chunk], slots: Iterable[Slot], settled_tick: int) -> None:
        """Adds or replaces data in one transaction."""
        packed = [(*key, zlib.compress(rows.tobytes(), 1)) for *key, rows in chunks]
        encoded = _tally_rows(list(slots))
        assert self._progress and self._ticks is not None
        progress = replace(self._progress, ticks=len(self._ticks), settled_tick=settled_tick)

        def statements(db: sqlite3.Connection) -> None:
            db.executemany("INSERT OR REPLACE INTO chunks VALUES (?, ?, ?, ?)", packed)
            db.executemany(
                f"INSERT OR REPLACE INTO tallies VALUES ({','.join('?' * _TALLY_COLUMNS)})", encoded
            )
            schema.write_meta(db, "progress", progress)

        with self._lock:
            self._commit(statements)
            self._progress = progress

    def finish(self, **changes: Any) -> None:
        """Makes the last changes to `info`, and leaves one file, safely on disk."""

        def statements(db: sqlite3.Connection) -> None:
            db.executescript("PRAGMA journal_mode = DELETE; PRAGMA synchronous = FULL")
            schema.write_info(db, self._info)
            db.execute("DELETE FROM meta WHERE key = 'progress'")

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


def _tally_rows(slots: list[Slot]) -> list[tuple[Any, ...]]:
    columns = []
    for metric in METRICS:
        found = [tally.histograms.get(metric) for _, _, tally in slots]
        blobs = iter(histogram_codec.encode_all([histogram for histogram in found if histogram is not None]))
        columns.append([None if histogram is None else next(blobs) for histogram in found])
    return [
        (level, slot, *map(int, tally.group), *_counts_of(tally), *blobs)
        for (level, slot, tally), *blobs in zip(slots, *columns, strict=True)
    ]


def _problem(path: Path | None, error: Exception) -> str:
    return f"{path} could not be written: {getattr(error, 'strerror', None) or error}"


def _remove(path: Path) -> None:
    for file in (path, schema.journal_of(path)):
        with suppress(OSError):
            file.unlink()
