"""`loadlens serve`."""

import time
from typing import Annotated

import typer

from ...engine.demo.process import DemoServer
from ...engine.demo.settings import SERVERS
from ...engine.model.errors import RunError
from .batches import Settings, read_pairs
from .output import AsJson, print_json, print_note


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of: {', '.join(SERVERS)}.")],
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 0,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Start a built-in server on loopback, print its URL, and serve until Ctrl+C."""
    with DemoServer(name.strip().lower(), read_pairs(settings), port) as server:
        kind = SERVERS[server.name]
        if as_json:
            print_json({"name": server.name, "url": server.origin + kind.path, "port": server.port})
        else:
            print(server.origin + kind.path, flush=True)
        print_note(f"This server {kind.description}. Ctrl+C stops it.")
        while not (death := server.death()):
            time.sleep(0.2)
        raise RunError(death)
