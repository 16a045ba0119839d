"""The arguments of `loadlens report`."""

from typing import Annotated

import typer

from .shared import AsJson, HtmlFile, RunName


def command(
    reference: RunName,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Count from here; 0 is the start of warm-up.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="Count up to here.")] = None,
    request: Annotated[
        str | None, typer.Option(metavar="NAME", help="Count only this request of a mix.")
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="EXPR", help="Exit 1 unless this holds, such as 'p99<50ms'. Repeatable."),
    ] = None,
    html: HtmlFile = None,
    as_json: AsJson = False,
) -> None:
    """Show a run's figures and findings, for all of it or for a time window."""
    from ..work.report import execute

    execute(reference, start, end, request, require, html, as_json)
