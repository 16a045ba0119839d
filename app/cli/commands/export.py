"""The arguments of `loadlens export`."""

from typing import Annotated

import typer

from ....engine.formats.exports.export_formats import FORMATS
from .shared import AsJson


def command(
    reference: Annotated[str, typer.Argument(metavar="RUN", help="A file, an id or a name in the library.")],
    out: Annotated[
        str, typer.Option(metavar="PATH", help="A file; or a folder, for all the trials of a repeated run.")
    ],
    key: Annotated[
        str,
        typer.Option("--format", metavar="|".join(FORMATS), help="By default, what the file's name ends in."),
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Write a run's data or scenario to a file, or a set of trials to a folder.

    csv has a row for each second, and raw-csv one for each request of a run made with --raw.
    """
    from ..work.export import execute

    execute(reference, out, key, as_json)
