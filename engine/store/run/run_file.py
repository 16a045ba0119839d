"""Reads a run file, and follows one that another process is still writing."""

import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from msgspec.structs import replace

from ...model.errors import InputError, LockedError, RunError
from ...model.run.records import DTYPES, METRICS, ROW, TICK_NS, Outcome, Series, Tally, blank, merge_tallies
from ...model.run.run import NamedData, Run, RunInfo
from ..atomic import replacing
from . import chunks, lost_requests, run_meta, schema, tally_rows
from .run_meta import WriterState

T = TypeVar("T")

_EDIT_WAIT_S = 0.25  # readers are kept out meanwhile
_CLOSE_WAIT_S = 5
_LOOK_EVERY_S = 0.02


class RunFile:
    """The `Recording` in one SQLite database."""

    def __init__(
        self, db: sqlite3.Connection, path: Path | None, info: RunInfo, progress: WriterState | None
    ) -> None:
        self._lock = threading.RLock()
        self._path, self._info, self._progress = path, info, progress
        self._ticks: np.ndarray | None = None
        self._pending: np.ndarray | None = None
        self._version = schema.version_of(db)
        self._use(db)

    def _use(self, db: sqlite3.Connection) -> None:
        self._db = db
        lock = self._lock

        def close() -> None:
            # At exit a background thread may still be reading, and closing under it crashes the process.
            if lock.acquire(timeout=_CLOSE_WAIT_S):
                try:
                    db.close()
                finally:
                    lock.release()

        self._close = weakref.finalize(self, close)

    @property
    def info(self) -> RunInfo:
        return self._info

    @property
    def path(self) -> Path | None:
        return self._path

    def series(self, name: Series, start_s: float = 0.0, end_s: float | None = None) -> np.ndarray:
        """Ticks always come whole, so that row i is tick i."""
        if name == "ticks":
            if self._ticks is None:
                self._ticks = self._read_series(name, DTYPES[name], 0.0, None)
            return lost_requests.in_ticks(self._ticks, lost) if len(lost := self._lost()) else self._ticks
        rows = self._read_series(name, DTYPES[name], start_s, end_s)
        scenario = self._info.scenario
        if name == "samples" or (name == "raw" and scenario and scenario.engine.raw):
            slots, size = chunks.slots_between(name, start_s, end_s), chunks.slot_ticks(name)
            if len(lost := self._lost(slots.start * size, slots.stop * size)):
                return lost_requests.in_rows(rows, lost, thin=name == "samples")
        return rows

    def tallies(self, start_tick: int, end_tick: int, metrics: Sequence[str] = METRICS) -> list[Tally]:
        with schema.reading(self._path):
            with self._held() as db:
                settled = self._progress.settled_tick if self._progress else end_tick
                rows = tally_rows.fetch(db, self._version, range(start_tick, end_tick), settled, metrics)
                interrupted = self._info.status == "interrupted"
            tallies = tally_rows.unpack(rows, metrics, self._info)
        if interrupted and len(lost := self._lost(start_tick, end_tick)):
            return merge_tallies([*tallies, *lost_requests.tallies_of(lost, self._info, set(metrics))])
        return tallies

    def names(self, kind: NamedData, prefix: str = "") -> list[str]:
        # A step through the index for each name, where DISTINCT would visit every row.
        query = f"SELECT min(name) FROM {kind} WHERE name > ?"
        found = [""]
        with schema.reading(self._path), self._held() as db:
            while self._version > 1 and (name := db.execute(query, found[-1:]).fetchone()[0]):
                found.append(name)
            own = (*DTYPES, lost_requests.SERIES) if kind == "series" else ()
            return [name for name in found[1:] if name.startswith(prefix) and name.rstrip("+") not in own]

    def named_series(
        self, name: str, dtype: np.dtype, start_s: float = 0.0, end_s: float | None = None
    ) -> np.ndarray:
        rows = self._read_series(name, dtype, start_s, end_s)
        rows = rows[(rows["at_s"] >= start_s) & (rows["at_s"] < (np.inf if end_s is None else end_s))]
        return rows[rows["at_s"].argsort(kind="stable")]

    def named_list(self, name: str, kind: type[T]) -> list[T]:
        query = "SELECT first, data FROM lists WHERE name = ? ORDER BY first"
        with schema.reading(self._path):
            with self._held() as db:
                parts = db.execute(query, (name,)).fetchall() if self._version > 1 else []
            return chunks.unpack_list(parts, kind)

    def save_as(self, path: Path, **changes: Any) -> None:
        """`changes` are to fields of the copy's `RunInfo`."""
        try:
            with replacing(path) as draft, closing(sqlite3.connect(draft)) as copy:
                with schema.reading(self._path), self._held() as db:
                    db.execute("SELECT 1 FROM meta").fetchall()  # a backup would wait for a lock for ever
                    try:
                        db.backup(copy)
                    except sqlite3.Error as error:
                        raise RunError(f"{path} could not be written: {error}") from error
                    info, progress = self._info, self._progress
                # Nobody will go on writing to the copy.
                ended = run_meta.interrupted(info, progress) if info.status == "running" else info
                if (changed := replace(ended, **changes)) != info:
                    with copy:
                        run_meta.change_info(copy, info, changed)
        except sqlite3.Error as error:
            raise RunError(f"{path} could not be written: {error}") from error

    @contextmanager
    def _held(self) -> Iterator[sqlite3.Connection]:
        """The database, which agrees with `_info` and `_progress` until the block ends."""
        with self._lock, schema.snapshot(self._db):
            yield self._db

    def _lost(self, start_tick: int = 0, end_tick: int = schema.MOST_TICKS) -> np.ndarray:
        """What was pending when the writer died, of the requests that were due in these ticks."""
        if self._info.status != "interrupted":
            return np.empty(0, ROW)
        if self._pending is None:
            self._pending = self._read_series(lost_requests.SERIES, ROW, 0.0, None)
        ticks = self._pending["due_ns"] // TICK_NS
        return self._pending[(ticks >= start_tick) & (ticks < end_tick) & (self._pending["count"] > 0)]

    def _read_series(self, name: str, dtype: np.dtype, start_s: float, end_s: float | None) -> np.ndarray:
        with schema.reading(self._path):
            with self._held() as db:
                slots = chunks.slots_between(name, start_s, end_s)
                fetched = chunks.fetch_series(db, self._version, name, slots)
            rows = chunks.unpack_series(name, fetched, dtype)
            if dtype == ROW and len(rows):
                self._check_rows(rows)
        rows.flags.writeable = False
        return rows

    def _check_rows(self, rows: np.ndarray) -> None:
        sizes = {"request": self._info.request_names, "label": self._info.labels, "outcome": Outcome}
        if any(rows[column].max() >= len(values) for column, values in sizes.items()):
            raise ValueError("its requests do not fit its description")


class _FollowedFile(RunFile):
    """A run that was being recorded when it was opened. It keeps up until the writer finishes or dies."""

    def __init__(
        self, db: sqlite3.Connection, path: Path, info: RunInfo, progress: WriterState | None
    ) -> None:
        super().__init__(db, path, info, progress)
        self._room = blank(DTYPES["ticks"], 0)
        self._ticks = self._room
        self._seen_commit = self._seen_chunk = -1
        self._looked_s = 0.0
        with schema.snapshot(db):
            self._catch_up()

    @property
    def info(self) -> RunInfo:
        self._look()
        return self._info

    def series(self, name: Series, start_s: float = 0.0, end_s: float | None = None) -> np.ndarray:
        self._look()
        return super().series(name, start_s, end_s)

    @contextmanager
    def _held(self) -> Iterator[sqlite3.Connection]:
        with super()._held() as db:
            if self._info.status == "running":
                self._catch_up()
            yield db

    def _look(self) -> None:
        """Never waits and never raises, as the window calls it: what cannot be read now is read next time."""
        if self._info.status != "running" or time.monotonic() - self._looked_s < _LOOK_EVERY_S:
            return
        if not self._lock.acquire(blocking=False):
            return
        try:
            with schema.reading(self._path), schema.without_waiting(self._db), schema.snapshot(self._db):
                self._catch_up()
        except LockedError:
            pass
        except InputError:
            self._note_death()
        finally:
            self._looked_s = time.monotonic()
            self._lock.release()

    def _catch_up(self) -> None:
        [(commit,)] = self._db.execute("PRAGMA data_version")
        if commit == self._seen_commit:
            self._note_death()
            return
        info, progress = run_meta.read(self._db)
        self._read_new_ticks()
        self._progress, self._seen_commit = progress, commit
        if info != self._info:
            self._info = info

    def _note_death(self) -> None:
        if not (self._progress and self._progress.writer_is_alive()):
            self._info = run_meta.interrupted(self._info, self._progress)

    def _read_new_ticks(self) -> None:
        """A chunk that is added or replaced gets a higher rowid, also an old one that a late reply changed."""
        assert self._ticks is not None
        query = "SELECT max(rowid), min(slot) FROM chunks NOT INDEXED WHERE rowid > ? AND series = 'ticks'"
        [(newest, first_slot)] = self._db.execute(query, (self._seen_chunk,))
        if newest is None:
            return
        size = chunks.slot_ticks("ticks")
        slots = chunks.slots_between("ticks", 0.0, None)[max(min(first_slot, len(self._ticks) // size), 0) :]
        fetched = chunks.fetch_series(self._db, self._version, "ticks", slots)
        rows = chunks.unpack_series("ticks", fetched, self._room.dtype)
        start = slots.start * size
        end = start + len(rows)
        if end > len(self._room):
            self._room = np.concatenate((self._room, blank(rows.dtype, end + end // 4 - len(self._room))))
        self._room[start:end] = rows
        shown = self._room[:end]
        shown.flags.writeable = False
        self._ticks, self._seen_chunk = shown, newest


def open_run(path: Path, *, wait_s: float = schema.WAIT_S) -> Run:
    """Opens a run file, and changes nothing in it. Raises InputError if it is not a sound one.

    `wait_s` is for a lock that another program holds at this moment. Later reads wait the usual time.
    """
    with schema.reading(path):
        db = schema.connect(path, wait_s=wait_s)
        try:
            with schema.snapshot(db):
                info, progress = run_meta.read(db)
            if info.status != "running":
                file = RunFile(db, path, info, progress)
                schema.wait_for_locks(db, schema.WAIT_S)
                return Run(file)
            db.close()
            db = schema.connect(path, writable=True)  # its writer may yet die in mid-commit
            return Run(_FollowedFile(db, path, info, progress))
        except BaseException:
            db.close()
            raise


def read_info(path: Path) -> RunInfo:
    """What a run is, without its data."""
    with schema.reading(path), closing(schema.connect(path)) as db, schema.snapshot(db):
        return run_meta.read(db)[0]


def edit_info(path: Path, **changes: Any) -> RunInfo:
    """Changes fields of `RunInfo`, such as the name, tags or note. A `Run` that is open keeps the old ones.

    Raises LockedError after a short wait if another program is using the file; the caller may try again.
    """
    with schema.reading(path), closing(schema.connect(path, writable=True, wait_s=_EDIT_WAIT_S)) as db:
        try:
            db.execute("BEGIN IMMEDIATE")
            before = run_meta.read(db)[0]
            if before.status == "running":
                raise InputError("this run is still being recorded; change it when it has ended")
            info = replace(before, **changes)
            run_meta.change_info(db, before, info)
            db.commit()
        except sqlite3.OperationalError as error:
            if schema.is_locked(error):
                raise
            raise RunError(f"{path} could not be changed: {error}") from error
    return info
