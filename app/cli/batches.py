"""What the commands that make several runs have in common."""

from typing import TYPE_CHECKING, Annotated

import typer

from ...engine.model.errors import InputError, RunError
from .drive import describe_session
from .exit_codes import INTERRUPTED
from .output import print_note

if TYPE_CHECKING:
    from ...engine.runner.batch import BatchProgress, BatchRunner
    from ...engine.runner.session import Session

Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
]


def read_pairs(pairs: list[str] | None) -> dict[str, str]:
    if not all("=" in pair for pair in pairs or ()):
        raise InputError("write it as KEY=VALUE", "--set")
    split = (pair.partition("=") for pair in pairs or ())
    return {key.strip().lower().replace("-", "_"): value.strip() for key, _, value in split}


def describe_batch(progress: "BatchProgress", session: "Session | None") -> str:
    return f"{progress.text}  {describe_session(session)}"


def conclude(runner: "BatchRunner", interrupted: bool, failure: str = "") -> None:
    """After the results are printed: exits non-zero if the work was cut short or not saved."""
    for note in runner.notes:
        print_note(note)
    if problem := failure or next(iter(runner.problems), ""):
        raise RunError(problem)
    if interrupted:
        raise typer.Exit(INTERRUPTED)
