"""The run file's tables, and how to open one without trusting it. docs/file-formats.md describes them."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import msgspec
import psutil
from msgspec.structs import replace

from ..model import limits
from ..model.errors import InputError
from ..model.run.records import METRICS, TICK_S
from ..model.run.run import RunInfo
from ..model.scenario.scenario import Scenario
from ..model.scenario.secrets import without_secrets
from ..model.scenario.tables import from_data, to_data

SUFFIX = ".llrun"
APPLICATION_ID = 0x4C4C524E  # "LLRN"
VERSION = 1
# Sending, then a wait in our queue, then a wait for the reply.
MOST_TICKS = round((limits.RUN_S + 2 * limits.TIMEOUT_S + 100) / TICK_S)
_MOST_VALUE_BYTES = 128 * 2**20

KEY_COLUMNS = ("span", "request", "outcome", "status", "label")
COUNT_COLUMNS = (
    "count",
    "sent",
    "bytes_sent",
    "bytes_received",
    "first_done_ns",
    "last_done_ns",
    "last_sent_ns",
)
_TABLES = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE chunks (series TEXT, slot INTEGER, part INTEGER, data BLOB NOT NULL,"
    " PRIMARY KEY (series, slot, part))",
    "CREATE TABLE tallies (level INTEGER, slot INTEGER, "
    + "".join(f"{name} INTEGER NOT NULL, " for name in (*KEY_COLUMNS, *COUNT_COLUMNS))
    + "".join(f"{metric} BLOB, " for metric in METRICS)
    + f"PRIMARY KEY (level, slot, {', '.join(KEY_COLUMNS)}))",
)


class WriterState(msgspec.Struct, frozen=True):
    """Present until the run is finished: who writes it, and how far the data is."""

    pid: int
    process_age_s: float  # from boot, so that a change of the wall clock does not disown the run
    ticks: int = 0
    settled_tick: int = 0  # the 10 s and 100 s slots before this are written

    @classmethod
    def of_this_process(cls) -> "WriterState":
        return cls(os.getpid(), psutil.Process().create_time() - psutil.boot_time())

    def writer_is_alive(self) -> bool:
        try:
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - psutil.boot_time() - self.process_age_s) < 2
            return same and process.status() != psutil.STATUS_ZOMBIE
        except (psutil.Error, ValueError, OverflowError):
            return False


def create(path: Path | None) -> sqlite3.Connection:
    """An empty run file; in memory without a path."""
    db = sqlite3.connect(path or ":memory:", check_same_thread=False, timeout=10)
    try:
        # A rollback journal, not WAL: after a crash the data is in the file itself.
        db.execute("PRAGMA journal_mode = TRUNCATE")
        db.execute("PRAGMA synchronous = OFF")
        db.executescript(
            f"BEGIN; PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};"
            f"{';'.join(_TABLES)}; COMMIT"
        )
    except sqlite3.Error:
        db.close()
        raise
    return db


def connect(path: Path, *, writable: bool = False) -> sqlite3.Connection:
    """Opens a run file after checking that it is one. Call it inside `reading`."""
    if not path.is_file():
        raise InputError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
    # Only SQLite may open the file: closing any other descriptor would drop a live writer's lock on it.
    if not (size := path.stat().st_size):
        raise InputError(f"{path} is empty")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path} cannot be read: Permission denied")
    # A writer that died in mid-commit left a journal, which only a writable connection can roll back.
    journal = journal_of(path)
    mode = "rw" if writable or journal.exists() else "ro"
    db = sqlite3.connect(
        f"{path.absolute().as_uri()}?mode={mode}", uri=True, check_same_thread=False, timeout=10
    )
    try:
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MOST_VALUE_BYTES)
        application_id, version, page_size = (
            db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version", "page_size")
        )
        if application_id != APPLICATION_ID:
            raise InputError(f"{path} is not a Loadlens run file")
        if version > VERSION:
            raise InputError(
                f"{path} has format {version}, from a newer Loadlens; this one reads up to {VERSION}"
            )
        # A view or trigger in place of our tables could compute for ever.
        found = [sql for (sql,) in db.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL LIMIT 9")]
        if sorted(found) != sorted(_TABLES):
            raise ValueError("its tables are not those of a run")
        if size % page_size:  # SQLite itself notices whole pages that are missing
            raise ValueError("it is cut short")
    except BaseException:
        db.close()
        raise
    return db


def journal_of(path: Path) -> Path:
    return path.with_name(path.name + "-journal")


@contextmanager
def reading(path: Path | None) -> Iterator[None]:
    """Turns whatever a damaged file causes into a refusal that names it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except (sqlite3.Error, ValueError, TypeError, RecursionError, msgspec.MsgspecError) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise InputError(f"{path} is locked by another program") from error
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
            raise InputError(f"{path} is not a Loadlens run file") from error
        raise InputError(f"{path} is damaged or cut short: {error}") from error


def write_meta(db: sqlite3.Connection, key: str, value: object) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, msgspec.json.encode(value).decode()))


def write_info(db: sqlite3.Connection, info: RunInfo) -> None:
    write_meta(db, "info", replace(info, scenario=None))


def write_scenario(db: sqlite3.Connection, info: RunInfo) -> None:
    if info.scenario:
        write_meta(db, "scenario", to_data(without_secrets(info.scenario)))


@lru_cache(maxsize=32)  # most runs in a library repeat a few scenarios
def _scenario_of(text: str) -> Scenario:
    return from_data(msgspec.json.decode(text, type=dict))


def read_info(db: sqlite3.Connection) -> tuple[RunInfo, WriterState | None]:
    meta = dict(db.execute("SELECT key, value FROM meta WHERE key IN ('info', 'scenario', 'progress')"))
    if "info" not in meta:
        raise ValueError("it describes no run")
    info = msgspec.json.decode(meta["info"], type=RunInfo)
    if "scenario" in meta:
        try:
            info = replace(info, scenario=_scenario_of(meta["scenario"]))
        except InputError as error:
            raise ValueError(f"its scenario is wrong: {error}") from error
    progress = msgspec.json.decode(meta["progress"], type=WriterState) if "progress" in meta else None
    if info.status == "running" and not (progress and progress.writer_is_alive()):
        info = interrupted(info, progress)
    times_s = [info.end_s or 0, *(edge for span in info.spans for edge in (span.start_s, span.end_s))]
    if (
        not all(0 <= at_s <= MOST_TICKS * TICK_S for at_s in times_s)
        or not 0 <= info.fine_ticks <= MOST_TICKS
    ):
        raise ValueError("its times are impossible")
    if info.started and info.started.tzinfo is None:
        raise ValueError("its start has no time zone")
    return info, progress


def interrupted(info: RunInfo, progress: WriterState | None) -> RunInfo:
    reached_s = round(progress.ticks * TICK_S, 1) if progress else 0.0
    planned_s = info.spans[-1].end_s if info.spans else reached_s
    return replace(info, status="interrupted", end_s=min(reached_s, info.end_s or planned_s))
