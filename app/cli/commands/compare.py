"""The arguments of `loadlens compare`."""

from typing import Annotated

import typer

from ....engine.model.figure_names import ALL_FIGURES
from .shared import AsJson, HtmlFile


def command(
    references: Annotated[
        list[str],
        typer.Argument(
            metavar="BASE OTHER...", help="Runs. A folder, or the name of a repeated run, is a set of trials."
        ),
    ],
    margin: Annotated[
        str, typer.Option(metavar="PERCENT", help="Changes within this count as the same.")
    ] = "5%",
    fail_if_worse: Annotated[
        list[str] | None,
        typer.Option(
            metavar="METRIC",
            help=f"Exit 1 if this got worse: {', '.join(ALL_FIGURES)}, capacity. Repeatable.",
        ),
    ] = None,
    html: HtmlFile = None,
    request: Annotated[
        str | None, typer.Option(metavar="NAME", help="Plot only this request of a mix in the HTML report.")
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")] = False,
    as_json: AsJson = False,
) -> None:
    """Compare runs with the first one, and say which changes are more than noise.

    Name one probe each of two capacity searches to compare the searches.
    """
    from ..work.compare import execute

    execute(references, margin, fail_if_worse, html, as_json, request, markdown)
