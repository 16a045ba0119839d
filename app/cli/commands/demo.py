"""The arguments of `loadlens demo`."""

from typing import Annotated

import typer

from .shared import AsJson, Settings


def command(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Without it, lists the demos.")] = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Run a demo against its built-in server, save its runs and explain them."""
    from ..work.demo import execute

    execute(name, settings, as_json)
