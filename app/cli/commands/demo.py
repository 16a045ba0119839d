"""The arguments of `loadlens demo`."""

from typing import Annotated

import typer

from .shared import AsJson, Settings, read_settings


def command(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Without it, lists the demos.")] = None,
    settings: Settings = None,
    step: Annotated[
        bool, typer.Option("--step", help="As a talk: set-up, question, run, lesson. Enter moves on.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run a demo against its built-in server, save its runs and explain them."""
    from ..work.demo import execute

    execute(name, read_settings(settings), step, as_json)
