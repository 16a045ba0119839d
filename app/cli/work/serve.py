"""`loadlens serve`."""

import time

from ....engine.demo.process import DemoServer
from ....engine.demo.settings import SERVERS
from ....engine.model.errors import RunError
from ..terminal.output import print_json, print_note


def execute(name: str, port: int, settings: dict[str, str], as_json: bool) -> None:
    with DemoServer(name.strip().lower(), settings, port) as server:
        kind = SERVERS[server.name]
        if as_json:
            print_json({"name": server.name, "url": server.origin + kind.path, "port": server.port})
        else:
            print(server.origin + kind.path, flush=True)
        print_note(f"This server {kind.description}. Ctrl+C stops it.")
        while not (death := server.death()):
            time.sleep(0.2)
        raise RunError(death)
