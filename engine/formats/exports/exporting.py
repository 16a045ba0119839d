"""A run, or a set of trials, as files for other programs. Each is written whole or not at all."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TextIO

from ...analysis.profile.profile import why_no_profile
from ...analysis.summary import summarize
from ...model.errors import InputError, RunError
from ...model.json_text import json_bytes
from ...model.run.run import Run
from ...store.atomic import replacing
from ...store.library import Library
from ...store.scenario_file import write_scenario
from ..raw_rows import raw_rows
from ..results import hgrm, hlog
from . import csv_export, stack_exports
from .export_formats import FORMATS

Writer = Callable[[Run, TextIO], None]


def _write_summary(run: Run, out: TextIO) -> None:
    out.write(json_bytes(summarize(run)).decode() + "\n")


_WRITERS: dict[str, Writer] = {
    "json": _write_summary,
    "csv": csv_export.write_intervals,
    "raw-csv": csv_export.write_requests,
    "hlog": hlog.write,
    "hgrm": hgrm.write,
    "speedscope": stack_exports.write_speedscope,
    "folded": stack_exports.write_folded,
}


def obstacle(run: Run, key: str) -> str:
    """Why this run cannot be written in this format; empty if it can."""
    info = run.info
    if key not in FORMATS:
        return f"{key!r} is not one of {', '.join(FORMATS)}"
    if key == "toml" and not info.scenario:
        return f"{info.title} {info.scenario_problem or f'has no scenario, as it was imported from {info.source}'}"
    if info.reported and key not in ("llrun", "json"):
        return f"{info.title} holds only the summary that {info.source} printed; export it as json or llrun"
    if key == "raw-csv" and next(raw_rows(run), None) is None:
        return f"{info.title} did not keep each request; make the run with --raw"
    return why_no_profile(run) if key in ("speedscope", "folded") else ""


def export_run(run: Run, key: str, path: Path) -> None:
    if problem := obstacle(run, key):
        raise InputError(problem)
    if key == "llrun":
        if not _is_file_of(run, path):
            run.data.save_as(path)
    elif key == "toml" and run.info.scenario:
        keep_run_file(run, path)
        write_scenario(run.info.scenario, path)
    else:
        write_text(run, _WRITERS[key], path)


def export_trials(runs: Sequence[Run], key: str, folder: Path) -> list[Path]:
    """A file for each run. `compare` takes a folder of run files as one set of trials."""
    if problem := next(filter(None, (obstacle(run, key) for run in runs)), ""):
        raise InputError(problem)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RunError(f"the folder {folder} could not be made: {error.strerror}") from error
    paths = [Library(folder).path_for(run.info).with_suffix(FORMATS[key].suffix) for run in runs]
    for run, path in zip(runs, paths, strict=True):
        if path.parent != folder:
            raise InputError(f"the id of {run.info.title} is malformed")
        export_run(run, key, path)
    return paths


def write_text(run: Run, writer: Writer, path: Path) -> None:
    keep_run_file(run, path)
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as out:
        writer(run, out)


def keep_run_file(run: Run, path: Path) -> None:
    if _is_file_of(run, path):
        raise InputError(f"{path} is the run's own file, which would be lost; name another one")


def _is_file_of(run: Run, path: Path) -> bool:
    return run.path is not None and run.path.exists() and path.exists() and path.samefile(run.path)
