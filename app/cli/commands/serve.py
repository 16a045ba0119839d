"""The arguments of `loadlens serve`."""

from typing import Annotated

import typer

from ....engine.demo.settings import SERVERS
from .shared import AsJson, Settings, read_settings


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of: {', '.join(SERVERS)}.")],
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 0,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Start a built-in server on loopback, print its URL, and serve until Ctrl+C."""
    from ..work.serve import execute

    execute(name, port, read_settings(settings), as_json)
