"""A run file's table `meta`: what the run is, its scenario, and how far its writer has come."""

import os
import sqlite3
from functools import lru_cache
from typing import Any

import msgspec
import psutil
from msgspec.structs import replace

from ...model.errors import InputError
from ...model.run.records import TICK_S
from ...model.run.run import RunInfo
from ...model.scenario.scenario import Scenario
from ...model.scenario.secrets import without_secrets
from ...model.scenario.syntax.requirement import parse_requirement
from ...model.scenario.tables import from_data, to_data
from .schema import MOST_TICKS, version_of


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


def write(db: sqlite3.Connection, key: str, value: object) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, msgspec.json.encode(value).decode()))


def write_info(db: sqlite3.Connection, info: RunInfo) -> None:
    write(db, "info", _stored(info))


def write_scenario(db: sqlite3.Connection, info: RunInfo) -> None:
    if info.scenario:
        write(db, "scenario", to_data(without_secrets(info.scenario)))


def change_info(db: sqlite3.Connection, before: RunInfo, after: RunInfo) -> None:
    """Stores only what differs, so that the fields of another version stay as they are."""
    [(text,)] = db.execute("SELECT value FROM meta WHERE key = 'info'")
    write(db, "info", _patched(msgspec.json.decode(text), _stored(before), _stored(after)))


def read(db: sqlite3.Connection) -> tuple[RunInfo, WriterState | None]:
    """Call it in a transaction, lest the writer finish and exit between reading and looking for it."""
    meta = dict(db.execute("SELECT key, value FROM meta WHERE key IN ('info', 'scenario', 'progress')"))
    if "info" not in meta:
        raise ValueError("it describes no run")
    info = msgspec.json.decode(meta["info"], type=RunInfo)
    if "scenario" in meta:
        try:
            info = replace(info, scenario=_scenario_of(meta["scenario"]))
        except InputError as error:
            if version_of(db) == 1:
                raise ValueError(f"its scenario is wrong: {error}") from error
            # Without the keys that a later version added, it would be another test under the same name.
            problem = f"was made by Loadlens {info.version}, and this one cannot read its scenario ({error})"
            info = replace(info, scenario=None, scenario_problem=problem)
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
    if info.started and not 1970 <= info.started.year < 3000:  # it could not be shown in local time
        info = replace(info, started=None)
    return info, progress


def interrupted(info: RunInfo, progress: WriterState | None) -> RunInfo:
    reached_s = round(progress.ticks * TICK_S, 1) if progress else 0.0
    planned_s = info.spans[-1].end_s if info.spans else reached_s
    return replace(info, status="interrupted", end_s=min(reached_s, info.end_s or planned_s))


@lru_cache(maxsize=32)  # most runs in a library repeat a few scenarios
def _scenario_of(text: str) -> Scenario:
    scenario = from_data(msgspec.json.decode(text, type=dict))
    for expression in scenario.require:
        parse_requirement(expression)
    return scenario


def _stored(info: RunInfo) -> dict[str, Any]:
    fields = msgspec.to_builtins(replace(info, scenario=None), str_keys=True)
    del fields["scenario_problem"]
    return fields


def _patched(stored: Any, before: Any, after: Any) -> Any:
    if before == after:
        return stored
    if isinstance(stored, dict) and isinstance(before, dict) and isinstance(after, dict):
        kept = {key: value for key, value in stored.items() if key in after or key not in before}
        changed = (key for key, value in after.items() if key not in before or before[key] != value)
        return kept | {key: _patched(stored.get(key), before.get(key), after[key]) for key in changed}
    if isinstance(stored, list) and isinstance(before, tuple) and isinstance(after, tuple):
        return [stored[before.index(item)] if item in before else item for item in after]
    return after
