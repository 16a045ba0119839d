"""What the commands that make several runs have in common."""

import tempfile
from contextlib import suppress
from pathlib import Path

import typer

from ....engine.model.errors import RunError
from ....engine.model.run.run import Run
from ....engine.runner.batches.batch import BatchRunner
from ....engine.store.library import Library
from ....engine.store.run.run_file import open_run
from ..exit_codes import INTERRUPTED
from ..terminal.output import print_note


def on_disk(runner: BatchRunner) -> list[Run]:
    """The runs made. One that the library refused would end with this process, so it is saved elsewhere."""
    for index, run in enumerate(runner.runs):
        for folder in () if run.path else (Path.cwd, lambda: Path(tempfile.gettempdir())):
            with suppress(RunError, OSError):
                path = Library(folder()).path_for(run.info)
                run.data.save_as(path)
                runner.notes.append(f"The run was saved as {path} instead.")
                runner.runs[index] = open_run(path)
                break
    return runner.runs


def conclude(runner: BatchRunner, interrupted: bool) -> None:
    """After the results are printed: exits non-zero if the work failed, was cut short or was not saved."""
    infos = [run.info for run in on_disk(runner)]
    # To a capacity search, a server that dies is an answer.
    failures = [i.failure for i in infos if i.failure and not (i.batch and i.batch.kind == "capacity")]
    for note in runner.notes:
        print_note(note)
    if problem := next(iter([*failures, *runner.problems]), ""):
        raise RunError(problem)
    if interrupted:
        raise typer.Exit(INTERRUPTED)
