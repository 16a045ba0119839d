"""The arguments of `loadlens history`."""

from typing import Annotated

import typer

from .shared import AsJson


def command(
    reference: Annotated[
        str, typer.Argument(metavar="NAME", help="A name, an id or its prefix, or a run file.")
    ],
    as_json: AsJson = False,
) -> None:
    """Show all runs with this run's requests and load, oldest first, and where the results changed."""
    from ..work.history import execute

    execute(reference, as_json)
