"""The arguments of `loadlens profile`."""

from typing import Annotated

import typer

from .shared import AsJson, RunName


def command(
    reference: RunName,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="From here; 0 is the start of warm-up.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="Up to here.")] = None,
    against: Annotated[
        str | None, typer.Option(metavar="RUN", help="Compare with the same time of this run, per request.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show which functions the server's time went to, in a run that was made with --profile."""
    from ..work.profile import execute

    execute(reference, start, end, against, as_json)
