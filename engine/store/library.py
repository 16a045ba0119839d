"""The folder in which runs are saved."""

import os
import platform
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import platformdirs

from ..model.errors import InputError, RunError
from ..model.run.run import Run, RunInfo, new_id, trial_key
from .run.run_file import open_run, read_info
from .run.schema import SUFFIX, journal_of

_TRASH_DAYS = 30
_SHORTEST_PREFIX = 6  # a shorter word, such as "a" or "beef", is more likely a name


def home_folder() -> Path:
    """Holds the library, and the window's settings and log."""
    chosen = os.environ.get("LOADLENS_HOME")
    return Path(chosen).expanduser().absolute() if chosen else platformdirs.user_data_path("loadlens", False)


def is_from_elsewhere(info: RunInfo) -> bool:
    """Whether its scenario may be anyone's. A file that was copied in by hand has no mark, but names its machine."""
    made_here = info.environment and info.environment.host == platform.node()
    return info.from_elsewhere or bool(info.scenario and not made_here)


@dataclass(frozen=True)
class Entry:
    path: Path
    info: RunInfo


@dataclass(frozen=True)
class Listing:
    entries: tuple[Entry, ...]  # newest first
    problems: tuple[str, ...]  # a message for each file that could not be read


class Library:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or home_folder()
        self._known: dict[Path, tuple[tuple[int, int], Entry]] = {}

    def scan(self) -> Listing:
        """Reads only the files that changed since the last scan."""
        known, problems = {}, []
        for path in self.folder.glob(f"*{SUFFIX}"):
            try:
                stat = path.stat()
                stamp = (stat.st_mtime_ns, stat.st_size)
                seen, entry = self._known.get(path, (None, None))
                if not entry or seen != stamp or entry.info.status == "running":
                    entry = Entry(path, read_info(path))
                known[path] = (stamp, entry)
            except InputError as error:
                problems.append(str(error))
            except OSError:
                continue  # another instance deleted it just now
        self._known = known
        entries = sorted((entry for _, entry in known.values()), key=_started, reverse=True)
        return Listing(tuple(entries), tuple(sorted(problems)))

    def path_for(self, info: RunInfo) -> Path:
        """A file name that no other run has."""
        words = re.sub(r"[^\w.=-]+", "-", f"{info.name} {info.variant or ''}").strip("-.")
        return self.folder / f"{words[:50] or 'run'}-{info.id[:10]}{SUFFIX}"

    def add(self, run: Run) -> Path:
        """Copies a run in. If it is here already, only a copy that came further takes its place."""
        known = next((entry for entry in self.scan().entries if entry.info.id == run.info.id), None)
        if known and _progress(known.info) >= _progress(run.info):
            return known.path
        if not re.fullmatch(r"[\w-]+", run.info.id):
            raise InputError("this run's id is malformed")
        with suppress(OSError):  # save_as names the cause
            self.folder.mkdir(parents=True, exist_ok=True)
        path = known.path if known else self.path_for(run.info)
        run.data.save_as(path, from_elsewhere=bool(run.info.scenario or run.info.scenario_problem))
        return path

    def delete(self, path: Path) -> Path:
        """Moves a run to the trash, where it stays for 30 days; returns what `restore` takes."""
        trash = self.folder / "trash"
        try:
            trash.mkdir(exist_ok=True)
            for old in trash.glob(f"*{SUFFIX}"):
                if time.time() - old.stat().st_mtime > _TRASH_DAYS * 86400:
                    old.unlink(missing_ok=True)
            os.utime(path)
            trashed = path.replace(_free(trash / path.name))
            journal_of(path).unlink(missing_ok=True)
        except OSError as error:
            raise RunError(f"{path} could not be deleted: {error.strerror}") from error
        return trashed

    def restore(self, trashed: Path) -> Path:
        try:
            return trashed.replace(_free(self.folder / trashed.name))
        except OSError as error:
            raise RunError(f"{trashed} could not be restored: {error.strerror}") from error

    def find(self, reference: str) -> Run:
        """A file, else an id or its prefix, else the newest run with this name or variant."""
        return open_run(Path(reference) if os.path.isfile(reference) else self._entry(reference)[0].path)

    def find_trials(self, reference: str) -> list[Run]:
        """Like `find`, but a folder, or the name of a repeated run, gives all its trials, oldest first."""
        if os.path.isfile(reference):
            return [open_run(Path(reference))]
        if os.path.isdir(reference) and (paths := sorted(Path(reference).glob(f"*{SUFFIX}"))):
            return sorted((open_run(path) for path in paths), key=_started)
        entry, by_name = self._entry(reference)
        return [open_run(trial.path) for trial in (self.trials_of(entry) if by_name else [entry])]

    def trials_of(self, entry: Entry) -> list[Entry]:
        """The runs of the same batch and variant, oldest first."""
        key = trial_key(entry.info)
        return [other for other in reversed(self.scan().entries) if trial_key(other.info) == key] or [entry]

    def _entry(self, reference: str) -> tuple[Entry, bool]:
        entries = self.scan().entries
        by_id = {e.info.id: e for e in entries if reference and e.info.id.startswith(reference.lower())}
        by_name = [
            entry
            for entry in entries
            if reference in (entry.info.name, entry.info.variant, f"{entry.info.name}/{entry.info.variant}")
        ]
        if by_name and (not by_id or len(reference) < _SHORTEST_PREFIX):
            return by_name[0], True
        if len(by_id) > 1:
            raise InputError(f"{len(by_id)} runs have an id that starts {reference!r}; type more of it")
        if by_id:
            return by_id.popitem()[1], False
        if os.path.isdir(reference):
            if inner := min(Path(reference).glob(f"*/*{SUFFIX}"), default=None):
                raise InputError(
                    f"{reference} holds several sets of trials; name one, such as {inner.parent}"
                )
            raise InputError(f"{reference} is a folder; name a {SUFFIX} file, or in compare a folder of them")
        raise InputError(f"{reference!r} is not a file, nor the id or name of a run in the library")


def _free(path: Path) -> Path:
    """Files that were copied in by hand may all be called alike."""
    return path.with_stem(f"{path.stem[:50]}-{new_id()[:10]}") if path.exists() else path


def _progress(info: RunInfo) -> int:
    """A copy that was made during a run is `interrupted`."""
    return {"interrupted": 0, "running": 1}.get(info.status, 2)


def _started(run: Entry | Run) -> datetime:
    return run.info.started or datetime.min.replace(tzinfo=UTC)
