"""The run file's tables, and how to open one without trusting it. docs/file-formats.md describes them."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from ...model import limits
from ...model.errors import InputError, LockedError
from ...model.run.records import TICK_S

SUFFIX = ".llrun"
APPLICATION_ID = 0x4C4C524E  # "LLRN"
VERSION = 2
# Sending, then a wait in our queue, then a wait for the reply.
MOST_TICKS = round((limits.RUN_S + 2 * limits.TIMEOUT_S + 100) / TICK_S)
_MOST_VALUE_BYTES = 128 * 2**20
WAIT_S = 10.0

# Saved files are compared with this SQL as text, so neither it nor these columns may ever change.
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
HISTOGRAM_COLUMNS = (
    "response",
    "service",
    "lag_engine",
    "lag_connection",
    "wait",
    "transfer",
    "connect",
    "tls",
)
_GROUP = (
    "span INTEGER NOT NULL, request INTEGER NOT NULL, outcome INTEGER NOT NULL, status INTEGER NOT NULL,"
    " label INTEGER NOT NULL"
)
_FORMAT_1 = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE chunks (series TEXT, slot INTEGER, part INTEGER, data BLOB NOT NULL,"
    " PRIMARY KEY (series, slot, part))",
    f"CREATE TABLE tallies (level INTEGER, slot INTEGER, {_GROUP}, count INTEGER NOT NULL,"
    " sent INTEGER NOT NULL, bytes_sent INTEGER NOT NULL, bytes_received INTEGER NOT NULL,"
    " first_done_ns INTEGER NOT NULL, last_done_ns INTEGER NOT NULL, last_sent_ns INTEGER NOT NULL,"
    " response BLOB, service BLOB, lag_engine BLOB, lag_connection BLOB, wait BLOB, transfer BLOB,"
    " connect BLOB, tls BLOB, PRIMARY KEY (level, slot, span, request, outcome, status, label))",
)
_FORMAT_2 = (
    *_FORMAT_1,
    f"CREATE TABLE histograms (name TEXT NOT NULL, level INTEGER, slot INTEGER, {_GROUP},"
    " data BLOB NOT NULL, PRIMARY KEY (name, level, slot, span, request, outcome, status, label))",
    "CREATE TABLE series (name TEXT PRIMARY KEY, fields TEXT NOT NULL)",
    "CREATE TABLE lists (name TEXT, first INTEGER, data BLOB NOT NULL, PRIMARY KEY (name, first))",
)
_TABLES = {1: _FORMAT_1, 2: _FORMAT_2}


def create(path: Path | None) -> sqlite3.Connection:
    """An empty run file; in memory without a path."""
    db = sqlite3.connect(path or ":memory:", check_same_thread=False, timeout=WAIT_S)
    try:
        # A rollback journal, not WAL: after a crash the data is in the file itself.
        db.execute("PRAGMA journal_mode = TRUNCATE")
        db.execute("PRAGMA synchronous = OFF")
        db.executescript(
            f"BEGIN; PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};"
            f"{';'.join(_TABLES[VERSION])}; COMMIT"
        )
    except sqlite3.Error:
        db.close()
        raise
    return db


def connect(path: Path, *, writable: bool = False, wait_s: float = WAIT_S) -> sqlite3.Connection:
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
        f"{path.absolute().as_uri()}?mode={mode}", uri=True, check_same_thread=False, timeout=wait_s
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
        if not found or sorted(found) != sorted(_TABLES.get(version, ())):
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
        if is_locked(error):
            raise LockedError(f"{path} is locked by another program") from error
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
            raise InputError(f"{path} is not a Loadlens run file") from error
        raise InputError(f"{path} is damaged or cut short: {error}") from error


def version_of(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def is_locked(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


@contextmanager
def snapshot(db: sqlite3.Connection) -> Iterator[None]:
    """All reads in the block see one state of the file. Its writer waits meanwhile, so keep it short."""
    db.execute("BEGIN")
    try:
        yield
    finally:
        db.rollback()


def wait_for_locks(db: sqlite3.Connection, wait_s: float) -> None:
    db.execute(f"PRAGMA busy_timeout = {wait_s * 1000:.0f}")


@contextmanager
def without_waiting(db: sqlite3.Connection) -> Iterator[None]:
    wait_for_locks(db, 0)
    try:
        yield
    finally:
        wait_for_locks(db, WAIT_S)
